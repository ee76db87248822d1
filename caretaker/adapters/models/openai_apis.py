"""OpenAI's two APIs behind one shape. The history is kept for Chat Completions, and translated for Responses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import openai

from caretaker.adapters.models.failures import by_status, shortened
from caretaker.agent.model import count_tokens
from caretaker.domain.errors import SetupError
from caretaker.domain.verdict.result import Tokens

Message = dict[str, Any]

_STATUS_OF_CODE = {"server_error": 500, "rate_limit_exceeded": 429, "insufficient_quota": 429}


@dataclass
class Completion:
    tokens: Tokens
    reason: str = "stop"
    text: str = ""
    thoughts: str = ""
    calls: list[Message] = field(default_factory=list)
    """In the shape of Chat Completions, but with the arguments as they came."""
    items: list[Message] = field(default_factory=list)
    """What the Responses API wants back: its encrypted thoughts, and each message with its phase."""


def ask_chat(client: openai.OpenAI, history: Sequence[Message], tools: Sequence[Message], **options: Any) -> Completion:
    messages = [{name: value for name, value in each.items() if name != "items"} for each in history]
    request: Message = {"messages": messages, "tools": [{"type": "function", "function": tool} for tool in tools]}
    response = _require_api(client, client.chat.completions.create(**request, **options))
    tokens = count_tokens()
    if usage := response.usage:
        cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
        tokens = count_tokens(usage.prompt_tokens, cached, usage.completion_tokens)
    for choice in response.choices or ():
        _raise_any_error(choice)
    if not response.choices or not (message := response.choices[0].message):
        return Completion(tokens)
    inline_thoughts, text = _thoughts_and_text(message.content)
    thoughts = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None) or inline_thoughts
    calls = [
        # Gemini's thought signature travels in `extra_content`.
        _call(call.id, call.function)
        | ({"extra_content": call.extra_content} if hasattr(call, "extra_content") else {})
        for call in message.tool_calls or ()
        if getattr(call, "function", None)
    ]
    return Completion(tokens, response.choices[0].finish_reason, text, str(thoughts), calls)


def ask_responses(
    client: openai.OpenAI, history: Sequence[Message], tools: Sequence[Message], **options: Any
) -> Completion:
    request: Message = {
        "input": [item for message in history for item in _items(message)],
        # Strict is the default here, and it allows no optional parameter.
        "tools": [{"type": "function", "strict": False, **tool} for tool in tools],
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    response = _require_api(client, client.responses.create(**request, **options))
    completion = Completion(count_tokens())
    if usage := response.usage:
        cached = usage.input_tokens_details and usage.input_tokens_details.cached_tokens
        completion.tokens = count_tokens(usage.input_tokens, cached, usage.output_tokens)
    if details := response.incomplete_details:
        completion.reason = "content_filter" if details.reason == "content_filter" else "length"
    for item in response.output or ():
        if item.type == "reasoning":
            completion.items.append(item.to_dict(exclude_none=True))
        elif item.type == "function_call":
            completion.calls.append(_call(item.call_id, item))
        elif item.type == "message":
            text = "".join(part.text for part in item.content if part.type == "output_text")
            phase = {"phase": item.phase} if getattr(item, "phase", None) else {}
            completion.text += text
            completion.items.append({"role": "assistant", "content": text, **phase})
            if any(part.type == "refusal" for part in item.content):
                completion.reason = "content_filter"
    return completion


def _thoughts_and_text(content: object) -> tuple[str, str]:
    """Split off the reasoning that a server with no parser for it leaves in the text. A cut may leave it unclosed."""
    if isinstance(content, list):
        content = "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
    thoughts, _, text = str(content or "").rpartition("</think>")
    return (thoughts + text, "") if text.lstrip().startswith("<think>") else (thoughts, text)


def _call(id: str | None, function: Any) -> Message:
    return {"id": id, "type": "function", "function": {"name": function.name or "", "arguments": function.arguments}}


def _require_api(client: openai.OpenAI, response: object) -> Any:
    if not isinstance(response, openai.BaseModel):
        raise SetupError(f"{client.base_url} is not an OpenAI-compatible API. Its address usually ends in /v1.")
    _raise_any_error(response)
    return response


def _raise_any_error(answer: object) -> None:
    """Raise a failure that came with status 200, as some do from gateways and the Responses API."""
    if not (error := getattr(answer, "error", None)):
        return
    error = error.to_dict() if isinstance(error, openai.BaseModel) else error
    fields = error if isinstance(error, dict) else {"message": error}
    code = str(fields.get("code"))
    status = int(code) if code.isdecimal() else _STATUS_OF_CODE.get(code, 400)
    summary = shortened(fields.get("message") or code)
    raise by_status("The model server", status, summary, str(error), 0, "Check OPENAI_BASE_URL and CARETAKER_MODEL.")


def _items(message: Message) -> Iterator[Message]:
    role, content = message["role"], message["content"]
    if message.get("items"):
        yield from message["items"]
    elif role == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}
    elif isinstance(content, list):
        text, *images = content
        shown = [{"type": "input_image", "image_url": each["image_url"]["url"], "detail": "auto"} for each in images]
        yield {"role": role, "content": [{"type": "input_text", "text": text["text"]}, *shown]}
    elif content:
        yield {"role": role, "content": content}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}
