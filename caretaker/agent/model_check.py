"""A two-turn tool call with no issue in it. What goes wrong here is the set-up's fault."""

from collections.abc import Callable, Sequence
from secrets import token_hex
from typing import NamedTuple

from caretaker.agent.arguments import call_in_text, calls_in, is_garbage
from caretaker.agent.model import FINISH, ChatModel, ToolSpec, Turn
from caretaker.domain.config import ModelChoice
from caretaker.domain.errors import RequestRejected, SetupError

_READ_NOTE = ToolSpec(
    "read_note", "Read a note.", {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
)
_FINISH = ToolSpec(
    FINISH, "End the test.", {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
)
# About 12,000 tokens, so that a context which is too small for triage shows here too.
_FILLER = "one two six ten " * 3000
_MESSAGE = (
    f"This is a test of the connection. The next line is filler.\n{_FILLER}\n"
    "Call read_note for the note named test. Then call finish with the word that the note gives."
)


class ModelReport(NamedTuple):
    """How a model did in the test."""

    shortcoming: str = ""
    is_useless: bool = False
    """It gave nothing or garbage even when told to finish. A model that is only weak still triages some issues."""


def try_model(
    model: ChatModel,
    choice: ModelChoice,
    timeout: float,
    also_offer: Sequence[ToolSpec] = (),
    count: Callable[[Turn], None] = lambda turn: None,
) -> ModelReport:
    """Put the model to the test. Raises SetupError if the server rejects either turn."""
    chat = model.start("Do as the message asks.", [*also_offer, _READ_NOTE, _FINISH], choice)

    def ask(must_finish: bool) -> Turn:
        try:
            turn = chat.reply(must_finish, timeout)
        except RequestRejected as error:
            raise SetupError(f"{error} This was a test with no issue in it. {error.cure}") from None
        count(turn)
        return turn

    chat.say(_MESSAGE)
    first, word = ask(must_finish=False), token_hex(4)
    if first.problem:
        return ModelReport(f"gave no usable reply ({first.problem})", is_useless=True)
    if first.calls:
        chat.answer([f"The word is {word}."] * len(first.calls))
    else:
        chat.say(f"The word is {word}. Call finish with it.")
    second = ask(must_finish=True)
    if second.problem:
        return ModelReport(f"gave no usable reply ({second.problem})", is_useless=True)
    calls = calls_in(second)
    is_useless = is_garbage(calls, [_READ_NOTE, _FINISH])
    if not (first.calls or call_in_text(first.text)):
        return ModelReport("called no tool", is_useless)
    if not any(word in str(call.arguments) for call in calls):
        return ModelReport("did not repeat what a tool told it", is_useless)
    return ModelReport()
