"""Run one skill: call the model and its tools until it finishes with an answer that passes the checks."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from caretaker.agent.arguments import calls_in, coerce, is_garbage, schema_errors
from caretaker.agent.budget import Budget
from caretaker.agent.events import Listener, ModelReplied, Prompted, Retried, ToolCalled
from caretaker.agent.model import FINISH, Chat, ChatModel, Schema, ToolCall, ToolSpec, Turn
from caretaker.agent.model_check import try_model
from caretaker.agent.policy import Policy
from caretaker.agent.toolbox import Tool
from caretaker.domain.config import ModelChoice
from caretaker.domain.errors import (
    CaretakerError,
    ModelUnavailable,
    NoAnswer,
    PromptFailed,
    RequestRejected,
    Stalled,
    TriageFailed,
)
from caretaker.issues.attachments import Picture

Output = dict[str, Any]

MAX_REPAIRS = 2
MAX_REPEATS = 2
MAX_RETRIES = 2
MAX_RETRY_WAIT = 60
MAX_PARALLEL_CALLS = 12
_ONLY_FINISH = "Only `finish` can be called now."
_FINISH_NOW = "Exploring is over. Call `finish` now with what you have."
# llama.cpp and Ollama say this with a 500, and some gateways with a 404.
_NO_VISION = re.compile(r"image input|not a multimodal|support (?:image|vision)", re.IGNORECASE)


class ImagesRefused(TriageFailed):
    """The model refused a request with images, and may take it without them."""


class NoUsableReply(PromptFailed):
    """The model gave nothing, garbage or a refusal. That is the issue's doing only if a test request goes better."""


@dataclass(frozen=True)
class Task:
    """One conversation to hold: what the model is told, what it may call and how its answer is checked."""

    stage: str
    system: str
    message: str
    schema: Schema
    check: Callable[[Output, bool], list[str]]
    """Returns what is wrong with a well-formed answer, and may mend it in place. It is told when no repair is left."""
    tools: Sequence[Tool]
    turns: int
    choice: ModelChoice
    images: Sequence[Picture] = ()

    @property
    def offered(self) -> list[ToolSpec]:
        finish = ToolSpec(FINISH, "Give your answer and end this stage.", self.schema)
        return [*(tool.spec for tool in self.tools), finish]


class Handled(NamedTuple):
    """What came of one call."""

    output: str
    refused: bool = False
    answer: Output | None = None
    faults: Sequence[str] = ()
    """What was wrong, if it costs a repair."""


@dataclass(frozen=True)
class Agent:
    """Runs tasks with one model, under one policy."""

    model: ChatModel
    policy: Policy
    timeout: float = 120
    sleep: Callable[[float], None] = time.sleep

    def run(self, task: Task, budget: Budget, emit: Listener) -> Output:
        task = replace(task, tools=[tool for tool in task.tools if self.policy.allows(tool.spec.name)])
        try:
            return self._converse(task, budget, emit)
        except RequestRejected as rejection:
            self._test_model(task, budget)
            raise PromptFailed(f"{rejection} It does take a test request.") from None
        except NoUsableReply:
            self._test_model(task, budget)
            raise
        except NoAnswer as outage:
            try:
                self._test_model(task, budget)
            except CaretakerError:
                raise outage from None
            raise Stalled(f"{outage} It does answer a test request.") from None

    def _test_model(self, task: Task, budget: Budget) -> None:
        """Tell the issue's fault from the set-up's, by asking the same model, with the same schemas, without it."""
        model = task.choice.name or self.model.name
        specs = [*(tool.spec for tool in task.tools), ToolSpec("unused", "Do not call this.", task.schema)]
        report = try_model(
            self.model, task.choice, self.timeout, specs, lambda turn: budget.calls.append((model, turn.tokens))
        )
        if report.is_useless:
            raise ModelUnavailable(
                f"{model} {report.shortcoming}, even in a test with no issue in it. "
                "If that lasts, check the server or choose another model."
            )

    def _converse(self, task: Task, budget: Budget, emit: Listener) -> Output:
        chat = self._open(task, emit)
        made: Counter[str] = Counter()
        repairs, must_finish = 0, _must_finish(task, task.turns, budget, made)
        for turns_left in reversed(range(task.turns)):
            turn = self._ask(chat, task, must_finish, budget, emit)
            calls = calls_in(turn)
            failure = NoUsableReply if is_garbage(calls, task.offered) else TriageFailed
            is_last_try = repairs == MAX_REPAIRS or not turns_left
            handled = [_handle(call, index, task, made, must_finish, is_last_try) for index, call in enumerate(calls)]
            for call, each in zip(calls, handled, strict=True):
                emit(ToolCalled(task.stage, call.name, call.arguments or {}, each.output, each.refused))

            if answers := [each.answer for each in handled if each.answer is not None]:
                return answers[-1]
            if faults := [fault for each in handled for fault in each.faults]:
                if repairs == MAX_REPAIRS:
                    raise failure(f"{task.stage} was still wrong after {MAX_REPAIRS} repairs: {faults[0]}")
                repairs += 1

            must_finish = _must_finish(task, turns_left, budget, made)
            outputs = [each.output for each in handled]
            if must_finish and task.tools:
                outputs[-1] += f"\n\n{_FINISH_NOW}"
            if turn.calls:
                chat.answer(outputs)
            else:
                chat.say(outputs[0])
        raise failure(f"{task.stage} did not finish in {task.turns} turns.")

    def _open(self, task: Task, emit: Listener) -> Chat:
        chat = self.model.start(task.system, task.offered, task.choice)
        chat.say(task.message, task.images)
        emit(Prompted(task.stage, task.system, task.message))
        return chat

    def _ask(self, chat: Chat, task: Task, must_finish: bool, budget: Budget, emit: Listener) -> Turn:
        """One usable reply, trying again after an outage or an empty or broken one."""
        model = task.choice.name or self.model.name
        for retries in range(MAX_RETRIES + 1):
            budget.check()
            started = budget.seconds
            try:
                turn = chat.reply(must_finish, min(self.timeout, budget.seconds_left))
            except CaretakerError as error:
                if task.images and (isinstance(error, TriageFailed) or _NO_VISION.search(str(error))):
                    raise ImagesRefused(str(error)) from None
                if not isinstance(error, ModelUnavailable):
                    raise
                if budget.calls and not retries:
                    budget.check()  # a call that our own deadline cut short is no outage
                wait = max(error.retry_after, 2**retries)
                if retries == MAX_RETRIES or wait > min(MAX_RETRY_WAIT, budget.seconds_left):
                    raise
                emit(Retried(task.stage, str(error)))
                self.sleep(wait)
                continue
            budget.calls.append((model, turn.tokens))
            emit(ModelReplied(task.stage, model, turn.text, turn.thoughts, turn.tokens, budget.seconds - started))
            if not turn.problem:
                return turn
            if turn.blocked or retries == MAX_RETRIES:
                break
            emit(Retried(task.stage, turn.problem))
        failure = ImagesRefused if task.images else NoUsableReply
        raise failure(f"The model gave no usable reply in {task.stage}: {turn.problem}.")


def _must_finish(task: Task, turns_left: int, budget: Budget, made: Counter[str]) -> bool:
    """Whether the model may now call only `finish`. The last turns are kept for that and its repairs."""
    is_stuck = made.total() - len(made) >= MAX_REPEATS
    return not task.tools or turns_left <= 1 + MAX_REPAIRS or budget.is_nearly_spent or is_stuck


def _handle(
    call: ToolCall, index: int, task: Task, made: Counter[str], must_finish: bool, is_last_try: bool
) -> Handled:
    if index >= MAX_PARALLEL_CALLS:
        return _refusal(f"At most {MAX_PARALLEL_CALLS} calls are run in one turn.")
    if call.name == FINISH:
        return _check_answer(call, task, is_last_try)
    made[signature := json.dumps([call.name, call.arguments], sort_keys=True)] += 1
    if (tool := next((tool for tool in task.tools if tool.spec.name == call.name), None)) is None:
        names = ", ".join(spec.name for spec in task.offered)
        return _refusal(f"`{call.name[:60]}` is not allowed. The tools are: {names}.")
    if must_finish:
        return _refusal(_ONLY_FINISH, faults=[_ONLY_FINISH])
    if made[signature] > 1:
        return _refusal("You have made this exact call already; its answer is above.")
    return _run_tool(call, tool)


def _run_tool(call: ToolCall, tool: Tool) -> Handled:
    if call.arguments is None:
        return _refusal("The arguments are not a JSON object.")
    arguments = coerce(call.arguments, tool.spec.parameters)
    if errors := schema_errors(arguments, tool.spec.parameters):
        return _refusal("; ".join(errors))
    try:
        return Handled(tool.run(**arguments))
    except CaretakerError as error:
        return _refusal(str(error))


def _check_answer(call: ToolCall, task: Task, is_last_try: bool) -> Handled:
    if call.arguments is None:
        faults = [f"Call `finish` with a JSON object that has {', '.join(task.schema['required'])}."]
    else:
        answer = coerce(call.arguments, task.schema)
        if not (faults := schema_errors(answer, task.schema) or task.check(answer, is_last_try)):
            return Handled("Accepted.", answer=answer)
    return _refusal("Not accepted. Correct this and call `finish` again:\n- " + "\n- ".join(faults), faults)


def _refusal(reason: str, faults: Sequence[str] = ()) -> Handled:
    return Handled(f"Error: {reason}", refused=True, faults=faults)
