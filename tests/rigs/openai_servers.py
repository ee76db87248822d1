"""The servers that speak OpenAI's protocols, each with its own refusals, in its own words.

The start of the model's name picks one: `gpt-4`, `gpt-6`, `claude`, `gemini`, `vllm` or `ollama`. A name that ends in
`-proxied` has no Responses API, and one that ends in `-no-parser` was started without tool calling.
"""

import json

from tests.rigs.http import Response

SIGNATURE = {"google": {"thought_signature": "c2lnbmF0dXJl"}}
PHASE = "commentary"
REASONING = {"type": "reasoning", "id": "rs_1", "encrypted_content": "c2VhbGVk", "summary": []}


def refusal(message, status=400, type="invalid_request_error", code=None):
    return Response(status, {"error": {"message": message, "type": type, "code": code}})


def schema_and_brief(body):
    tool = body["tools"][-1]
    brief = (body.get("messages") or body["input"])[1]["content"]
    return tool.get("function", tool)["parameters"], brief if isinstance(brief, str) else brief[0]["text"]


def check(request, body, context):
    if not request.path.endswith("/responses"):
        problem = next(_chat_problems(body, context), None)
    elif body["model"].startswith("gpt-") and not body["model"].endswith("-proxied"):
        problem = next(_responses_problems(body), None)
    else:
        return refusal("Not Found", 404)
    return problem and refusal(problem)


def _tokens(value):
    return len(json.dumps(value)) // 4


def _chat_problems(body, context):
    name, messages, effort = body["model"], body["messages"], body.get("reasoning_effort")
    asked = [each for message in messages for each in message.get("tool_calls", [])]
    try:
        if not all(isinstance(json.loads(each["function"]["arguments"]), dict) for each in asked):
            yield "The history has arguments that are not an object."
    except ValueError:
        yield "The history has arguments that are not JSON."
    if [each["id"] for each in asked] != [message["tool_call_id"] for message in messages if message["role"] == "tool"]:
        yield "Tool calls and their answers do not match."
    if {key for message in messages for key in message} - {"role", "content", "tool_calls", "tool_call_id"}:
        yield "A message has an unknown field."
    if "max_tokens" in body and "max_completion_tokens" in body:
        yield "max_tokens and max_completion_tokens cannot both be set"

    if name.startswith("gpt-4") and effort:
        yield "Unrecognized request argument supplied: reasoning_effort"
    if name.startswith("gpt-6"):
        if "max_tokens" in body:
            yield "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        if effort == "none" and "astra" in name:
            yield "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
        if effort != "none":
            yield (
                f"Function tools with reasoning_effort are not supported for {name} in /v1/chat/completions. "
                "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
            )
    if name.startswith("claude") and body.get("tool_choice", "auto") not in ("auto", "none"):
        yield 'tool_choice: type "tool" and "any" are not supported for this model.'
    if name.startswith("gemini"):
        if any(each["tool_calls"][0].get("extra_content") != SIGNATURE for each in messages if "tool_calls" in each):
            yield "Function call is missing a thought_signature in functionCall parts."
        if "response_format" in body:
            yield "Function calling with a response mime type: 'application/json' is unsupported"
    if name.startswith("ollama") and effort:
        yield f'"{name}" does not support thinking'
    if name.endswith("-no-parser") and body.get("tool_choice") == "required":
        yield 'tool_choice="required" requires --tool-call-parser to be set'
    if name.endswith("-no-parser") and body.get("tool_choice", "auto") == "auto":
        yield '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
    if name.startswith("vllm"):
        prompt, cap = _tokens([messages, body["tools"]]), body.get("max_completion_tokens", body.get("max_tokens", 0))
        limit = f"This model's maximum context length is {context} tokens and your request has {prompt} input tokens"
        if prompt >= context:
            yield f"{limit}. Please reduce the length of the input messages."
        if prompt + cap > context:
            yield f"'max_tokens' or 'max_completion_tokens' is too large: {cap}. {limit}."


def _responses_problems(body):
    items = body["input"]
    for name in set(body) - {
        "model",
        "input",
        "tools",
        "tool_choice",
        "reasoning",
        "store",
        "include",
        "max_output_tokens",
    }:
        yield f"Unknown parameter: '{name}'."
    if any(tool.get("strict") is not False or "name" not in tool for tool in body["tools"]):
        yield "Invalid schema for function: 'additionalProperties' is required to be supplied and to be false."
    parts = [part for item in items if isinstance(item.get("content"), list) for part in item["content"]]
    if any(part["type"] not in ("input_text", "input_image", "output_text") for part in parts):
        yield "Invalid value for a content part's type."
    if any(not isinstance(part.get("image_url", ""), str) for part in parts):
        yield "Invalid type for 'image_url': expected a string."
    if any(item.get("role") == "tool" or "tool_calls" in item or None in item.values() for item in items):
        yield "Unknown parameter in 'input'."
    asked, answered = (
        [item["call_id"] for item in items if item.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    if asked != answered:
        yield "No tool output found for function call."
    if asked and REASONING not in items:
        yield "Item of type 'function_call' was provided without its required 'reasoning' item."


def reply(step, body, context):
    text = step if isinstance(step, str) else None
    functions = [
        {
            "name": each.name,
            "arguments": each.arguments if isinstance(each.arguments, str) else json.dumps(each.arguments),
        }
        for each in (step if text is None else [])
    ]
    if "input" in body:
        output = [{"type": "function_call", "id": f"fc_{i}", "call_id": f"c{i}", **f} for i, f in enumerate(functions)]
        if text is not None:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            output = [{"type": "message", "id": "msg_1", "role": "assistant", "content": content, "phase": PHASE}]
        usage = {"input_tokens": _tokens(body), "input_tokens_details": {"cached_tokens": 7}, "output_tokens": 50}
        return Response(200, {"status": "completed", "output": [REASONING, *output], "usage": usage})

    message = {"role": "assistant", "content": text}
    if functions:
        message["tool_calls"] = [{"id": f"c{i}", "type": "function", "function": f} for i, f in enumerate(functions)]
        if body["model"].startswith("gemini"):
            message["tool_calls"][0]["extra_content"] = SIGNATURE
    usage = {"prompt_tokens": _tokens_read(body, context), "completion_tokens": 50}
    return Response(200, {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage})


def _tokens_read(body, context):
    """Ollama drops the oldest messages, then keeps half a context of what is still too long, and reports no error."""
    system, *messages = body["messages"]
    while (count := _tokens([system, messages, body["tools"]])) > context and body["model"].startswith("ollama"):
        if len(messages) == 1:
            return context // 2 + 2
        del messages[0]
    return count
