"""Gemini, through google-genai, with an API key or on Vertex AI."""

import math
import re
import ssl
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx2
from google import genai
from google.auth.exceptions import GoogleAuthError, TransportError
from google.genai import errors, types

from caretaker.adapters.models.failures import MISSHAPEN, by_status, shortened
from caretaker.agent.model import ToolCall, ToolSpec, Turn, count_tokens, portable
from caretaker.domain.config import ModelChoice
from caretaker.domain.errors import CaretakerError, ModelUnavailable, NoAnswer, SetupError
from caretaker.issues.attachments import Picture

# Daily quotas reset at a time that the error does not give, so the worker looks again every hour.
DAILY_QUOTA_WAIT = 3600
SHORTEST_DEADLINE = 10

_COMPLETE = {"STOP", "FINISH_REASON_UNSPECIFIED"}
_CUT_SHORT = {"MAX_TOKENS", "CONTINUATION"}
_REFUSED = {"SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "MODEL_ARMOR", "LANGUAGE"}

# The SDK warns about finish reasons newer than itself, which are handled below like any other.
warnings.filterwarnings("ignore", message=r".* is not a valid \w+Reason")


class Gemini:
    def __init__(self, name: str, api_key: str = "", project: str = "", location: str = "") -> None:
        """Connect with the key, or with a `project` through Vertex AI, as the account that Google's libraries find."""
        self.name = name
        on_vertex = bool(project)
        self._refused_thinking: dict[str, set[str]] = defaultdict(set)
        options = types.HttpOptions(
            # The `-latest` aliases exist only in v1beta.
            api_version=None if on_vertex else "v1beta",
            # A redirect would take the key along to any host.
            client_args={"follow_redirects": False},
            # No call is async. Without this, the SDK loads every certificate authority twice more.
            async_client_args={"ssl": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)},
        )
        # Left to read the variables itself, the SDK sends one service's credentials to the other's address.
        account: dict[str, Any] = {"project": project, "location": location} if on_vertex else {"api_key": api_key}
        try:
            self._client = genai.Client(vertexai=on_vertex, http_options=options, **account)
        except (ValueError, GoogleAuthError) as error:
            raise SetupError(f"Gemini is not set up: {error} See docs/settings.md.") from None

    def start(self, system: str, tools: Sequence[ToolSpec], choice: ModelChoice) -> "GeminiChat":
        declarations = [
            types.FunctionDeclaration(
                name=t.name, description=t.description, parameters_json_schema=portable(t.parameters)
            )
            for t in tools
        ]
        config = types.GenerateContentConfig(
            system_instruction=system,
            tools=[types.Tool(function_declarations=declarations)],
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            automatic_continuation=False,
            store=None if self._client.vertexai else False,
        )
        name = choice.name or self.name
        return GeminiChat(self._client, name, config, choice.thinking or "default", self._refused_thinking[name])


@dataclass
class GeminiChat:
    client: genai.Client
    model: str
    config: types.GenerateContentConfig
    thinking: str
    refused: set[str]
    """The ways of thinking that this model has turned down, in any chat."""
    history: list[Any] = field(default_factory=list)

    def say(self, text: str, images: Sequence[Picture] = ()) -> None:
        shown = [types.Part.from_bytes(data=image.data, mime_type=image.media_type) for image in images]
        self.history.append(types.Content(role="user", parts=[types.Part(text=text), *shown]))

    def answer(self, outputs: Sequence[str]) -> None:
        calls = [part.function_call for part in self.history[-1].parts if part.function_call]
        responses = [
            types.FunctionResponse(id=call.id, name=call.name, response={"output": output})
            for call, output in zip(calls, outputs, strict=True)
        ]
        self.history.append(types.Content(role="user", parts=[types.Part(function_response=r) for r in responses]))

    def reply(self, must_finish: bool, timeout: float) -> Turn:
        calling = types.FunctionCallingConfig(
            mode=types.FunctionCallingConfigMode.ANY, allowed_function_names=["finish"] if must_finish else None
        )
        self.config.tool_config = types.ToolConfig(function_calling_config=calling)
        # The SDK would send our own timeout as the server's deadline, and a short one is refused.
        deadline = {"X-Server-Timeout": str(max(math.ceil(timeout), SHORTEST_DEADLINE))}
        self.config.http_options = types.HttpOptions(timeout=max(int(timeout * 1000), 1), headers=deadline)
        try:
            return self._read(self._generate())
        except errors.APIError as error:
            raise _explain(error, self.model, self.client.vertexai) from None
        except (httpx2.HTTPError, TransportError, OSError) as error:
            raise NoAnswer(f"Gemini did not answer ({type(error).__name__}: {error}).") from None
        except GoogleAuthError as error:
            raise SetupError(f"Vertex AI has no working credentials: {error}") from None
        except MISSHAPEN:
            raise NoAnswer("The answer was not Gemini's JSON. Check the base URL and any proxy.") from None

    def _generate(self) -> types.GenerateContentResponse:
        """Ask, with less thinking until it is accepted: Gemini 2.5 takes no level, and some models do not think."""
        ways = [way for way in dict.fromkeys([self.thinking, "default", "unsaid"]) if way not in self.refused]
        refused: set[str] = set()
        for way in ways:
            level = types.ThinkingLevel(way.upper()) if way not in ("default", "unsaid") else None
            thinking = types.ThinkingConfig(include_thoughts=True, thinking_level=level)
            self.config.thinking_config = None if way == "unsaid" else thinking
            try:
                response = self.client.models.generate_content(
                    model=self.model, contents=self.history, config=self.config
                )
                break
            except errors.ClientError as error:
                if way == "unsaid" or error.code != 400 or "thinking" not in str(error.message).lower():
                    raise
                refused.add(way)
        # Only now, since an error may quote the issue and so say anything.
        self.refused |= refused
        return response

    def _read(self, response: types.GenerateContentResponse) -> Turn:
        usage = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
        tokens = count_tokens(
            (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0),
            usage.cached_content_token_count,
            (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
        )
        if not response.candidates:
            blocked = response.prompt_feedback and response.prompt_feedback.block_reason
            problem = f"the prompt was blocked ({blocked.value})" if blocked else "the reply was empty"
            return Turn(tokens, problem=problem, blocked=bool(blocked))

        candidate = response.candidates[0]
        parts = (candidate.content and candidate.content.parts) or []
        text = "".join(part.text or "" for part in parts if not part.thought)
        thoughts = "".join(part.text or "" for part in parts if part.thought)
        calls = [part.function_call for part in parts if part.function_call]
        reason = candidate.finish_reason.value if candidate.finish_reason else "STOP"
        if reason == "PUP_LIMITED_DISABLED":
            raise SetupError("Google has limited or disabled this account under its use policy. Ask Google about it.")
        if reason in _CUT_SHORT:
            # Thinking counts against the output limit, so the next try does less of it.
            self.thinking = "low"
        if reason not in _COMPLETE or not (calls or text.strip()):
            problem = "the reply was empty" if reason in _COMPLETE else f"the reply ended with {reason}"
            return Turn(tokens, text=text, thoughts=thoughts, problem=problem, blocked=reason in _REFUSED)
        # Unchanged, because the parts carry the thought signatures.
        self.history.append(candidate.content)
        return Turn(tokens, [ToolCall(call.name or "", call.args or {}) for call in calls], text, thoughts)


def _explain(error: errors.APIError, model: str, on_vertex: bool) -> CaretakerError:
    summary = f"{error.code} {shortened(error.message or error.status)}"
    details = str(error.details)
    if error.code == 429 and ("PerDay" in details or re.search(r"limit: 0\b", details)):
        return ModelUnavailable(f"Gemini's daily quota for {model} is used up ({summary}).", DAILY_QUOTA_WAIT)
    if error.code in (401, 403) or error.status == "FAILED_PRECONDITION" or "'API_KEY_INVALID'" in details:
        if on_vertex:
            return SetupError(
                f"Vertex AI refused the account ({summary}). Check GOOGLE_CLOUD_PROJECT, enable "
                "aiplatform.googleapis.com there, and grant the account roles/aiplatform.user."
            )
        return SetupError(f"Gemini refused the key ({summary}). Check GEMINI_API_KEY; GOOGLE_API_KEY overrides it.")
    if error.code == 404:
        where = " or GOOGLE_CLOUD_LOCATION" if on_vertex else ""
        return SetupError(f"Gemini has no model {model} ({summary}). Correct CARETAKER_MODEL{where}.")
    delay = re.search(r"retryDelay': '(\d+(?:\.\d+)?)s", details)
    cure = "Check CARETAKER_MODEL and the config's models and label groups."
    return by_status("Gemini", error.code, summary, details, float(delay[1]) if delay else 0, cure)
