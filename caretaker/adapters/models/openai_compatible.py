"""Any server that speaks OpenAI's protocols: Ollama, llama.cpp, vLLM, a provider's gateway, or OpenAI itself."""

import base64
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import openai

from caretaker.adapters.models.failures import MISSHAPEN, by_status, shortened
from caretaker.adapters.models.openai_apis import Completion, Message, ask_chat, ask_responses
from caretaker.adapters.models.openai_dialects import LARGEST_CAP, Habits, quirk_behind, uses_responses
from caretaker.agent.arguments import first_object
from caretaker.agent.model import ToolCall, ToolSpec, Turn, portable
from caretaker.domain.config import ModelChoice
from caretaker.domain.errors import CaretakerError, NoAnswer, RequestRejected, SetupError
from caretaker.domain.text.encoding import encode
from caretaker.issues.attachments import Picture

_OPENAI = "https://api.openai.com/v1"
_RAISE_CONTEXT = "Give the model a context of 16,384 tokens or more."


class OpenAICompatible:
    def __init__(self, name: str, api_key: str | None, base_url: str | None) -> None:
        self.name = name
        # Local servers want no key, but the SDK insists on one.
        self._client = openai.OpenAI(api_key=api_key or "unused", base_url=base_url or _OPENAI, max_retries=0)
        self._habits: dict[str, Habits] = defaultdict(Habits)

    def start(self, system: str, tools: Sequence[ToolSpec], choice: ModelChoice) -> "OpenAIChat":
        name = choice.name or self.name
        offered = [{**vars(tool), "parameters": portable(tool.parameters)} for tool in tools]
        history = [{"role": "system", "content": system}]
        return OpenAIChat(
            self._client, name, self._habits[name], choice.thinking, offered, history, PromptGauge(system)
        )


class PromptGauge:
    """Notices a server that cuts the prompt and says nothing, by the number of tokens that it reports having read.

    A word is a token at least. The bounds are lower still, since a false alarm would stop all triage.
    """

    def __init__(self, system: str) -> None:
        self._words = self._new_words = self._last_read = 0
        self.add(system)

    def add(self, text: str, keeps_history: bool = False) -> None:
        """Count a message. After a user's, unlike a tool's, a server may rightly drop the model's earlier thoughts."""
        words = len(re.findall(r"\w+", text))
        self._words += words
        self._new_words += words
        self._last_read = self._last_read if keeps_history else 0

    def check(self, read: int, left_out: int) -> None:
        """Raise if too little was read. `left_out` is how many tokens of the last request this one may lack."""
        at_least = max(self._words * 3 // 4, self._last_read + self._new_words // 2 - left_out)
        if 0 < read < at_least:
            raise RequestRejected(
                f"The model server cut the prompt to {read:,} tokens to fit its context, which in Ollama is "
                "OLLAMA_CONTEXT_LENGTH.",
                _RAISE_CONTEXT,
            )
        self._last_read, self._new_words = read, 0


@dataclass
class OpenAIChat:
    client: openai.OpenAI
    model: str
    habits: Habits
    thinking: str | None
    tools: list[Message]
    history: list[Message]
    gauge: PromptGauge

    def say(self, text: str, images: Sequence[Picture] = ()) -> None:
        addresses = (f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}" for image in images)
        shown = [{"type": "image_url", "image_url": {"url": address}} for address in addresses]
        # Servers without vision may take nothing but a string.
        self.history.append({"role": "user", "content": [{"type": "text", "text": text}, *shown] if shown else text})
        self.gauge.add(text)

    def answer(self, outputs: Sequence[str]) -> None:
        for call, output in zip(self.history[-1]["tool_calls"], outputs, strict=True):
            self.history.append({"role": "tool", "tool_call_id": call["id"], "content": output})
            self.gauge.add(output, keeps_history=True)

    def reply(self, must_finish: bool, timeout: float) -> Turn:
        try:
            completion = self._ask(must_finish, timeout)
            self.gauge.check(completion.tokens["input"], left_out=len(encode(self.tools)) if must_finish else 0)
            return self._read(completion)
        except openai.APIStatusError as error:
            raise _explain(error, self.model) from None
        except openai.APIError as error:
            raise NoAnswer(
                f"{self.client.base_url} did not answer ({str(error).rstrip('.')}). "
                "Check OPENAI_BASE_URL; for a slow model, raise CARETAKER_MODEL_TIMEOUT."
            ) from None
        except MISSHAPEN:
            raise NoAnswer(f"{self.client.base_url} did not answer in OpenAI's JSON. Check OPENAI_BASE_URL.") from None

    def _ask(self, must_finish: bool, timeout: float) -> Completion:
        """Ask again without whatever the server refuses. Each quirk is tried once, so this ends."""
        # Offering one tool works everywhere; naming one in `tool_choice` does not.
        tools = [tool for tool in self.tools if not must_finish or tool["name"] == "finish"]
        quirks, schema = self.habits.quirks, tools[0]["parameters"] if must_finish else None
        while True:
            options = {"model": self.model, "timeout": timeout, **self.habits.options(quirks, self.thinking, schema)}
            ask = ask_responses if uses_responses(quirks) else ask_chat
            try:
                completion = ask(self.client, self.history, tools, **options)
            except openai.APIStatusError as error:
                if not (quirk := quirk_behind(error.status_code, error.response.text, quirks, options)):
                    raise
                quirks |= {quirk}
            else:
                self.habits.remember(quirks)
                return completion

    def _read(self, completion: Completion) -> Turn:
        tokens, reason, text, sent = completion.tokens, completion.reason, completion.text, completion.calls
        self.habits.writes_prose |= bool(text.strip()) and not sent
        if reason == "length" and not sent and (answer := first_object(text)):
            reason, text = "stop", encode(answer).decode()  # it answered, and then rambled
        elif reason == "length" and (sent or not text.strip()):
            self.habits.max_tokens = min(self.habits.max_tokens * 4, LARGEST_CAP)
        if reason in ("length", "content_filter") or not (sent or text.strip()):
            problem = f"the reply ended with {reason}" if reason != "stop" else "the reply was empty"
            return Turn(tokens, (), text, completion.thoughts, problem, blocked=reason == "content_filter")

        calls = [ToolCall(each["function"]["name"], _arguments(each["function"]["arguments"])) for each in sent]
        for index, (echo, call) in enumerate(zip(sent, calls, strict=True)):
            echo["id"] = echo["id"] or f"call-{len(self.history)}-{index}"
            # Broken arguments go back as {}, because servers parse the history and would reject it.
            echo["function"]["arguments"] = encode(call.arguments or {}).decode()
        message = {"role": "assistant", "content": text, "items": completion.items}
        self.history.append(message | ({"tool_calls": sent} if sent else {}))
        return Turn(tokens, calls, text, completion.thoughts)


def _arguments(sent: object) -> dict[str, Any] | None:
    return sent if isinstance(sent, dict) else first_object(str(sent or "{}"))


def _explain(error: openai.APIStatusError, model: str) -> CaretakerError:
    status, delay = error.status_code, error.response.headers.get("retry-after", "")
    words = error.body.get("message") if isinstance(error.body, dict) else None
    summary = f"{status} {shortened(words or error.body or '')}"
    if status == 401:
        return SetupError(f"The model server refused the key ({summary}). Check OPENAI_API_KEY.")
    if status == 404:
        return SetupError(f"The server has no model {model} ({summary}). Check CARETAKER_MODEL and OPENAI_BASE_URL.")
    # A 403 may be the key, or a gateway's filter that dislikes this one issue.
    cure = "Check OPENAI_API_KEY." if status == 403 else "Check the model and the server; see docs/models.md."
    cure = _RAISE_CONTEXT if re.search(r"context.(length|size|window)", error.response.text) else cure
    return by_status(
        "The model server", status, summary, error.response.text, int(delay) if delay.isdigit() else 0, cure
    )
