"""A scripted model behind Gemini's and OpenAI's protocols. It proves the protocol, never a verdict's quality.

Unscripted, it answers each stage plausibly: the verdict is the last `VERDICT=X` in the thread, else OK.
`KIND=x`, `OUTCOME=x`, `REPLY=x` and `FIX_COMMIT=x` set those fields. Under OpenAI's protocols, the start of the
model's name chooses whose rules apply; see `tests/rigs/openai_servers.py`.
"""

import base64
import json
import random
import re
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from itertools import pairwise

from tests.rigs import openai_servers
from tests.rigs.http import Response, Server

KEY = "test-gemini-key"
ACCOUNT_TOKEN = "test-account-token"
PRICES = '[prices."gemini-flash-latest"]\ninput = 100.0\noutput = 400.0\n'
# Words in an issue that steer the usual answer.
HELD, DRAFTED, UNSETTLED = "OUTCOME=suspected", "OUTCOME=intended REPLY=Deliberate", "OUTCOME=not_found"
FEATURE, THIN = "VERDICT=FEATURE", "VERDICT=NEEDS_INFO"
_STAGES = {
    "quality": "quality",
    "primary_source_files": "code_explorer",
    "effort_estimate": "effort",
    "summary": "spec_generator",
    "answer": "judge",
}
_SCHEMA_KEYWORDS = {
    *("type", "format", "title", "description", "enum", "items", "prefixItems", "minItems", "maxItems", "minimum"),
    *("maximum", "anyOf", "oneOf", "properties", "additionalProperties", "required", "propertyOrdering"),
}


@dataclass
class Call:
    name: str
    arguments: object


@dataclass
class Seen:
    stage: str
    body: dict
    size: int
    path: str
    at: float

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def brief(self):
        return self.body["contents"][0]["parts"][0]["text"]

    @property
    def images(self):
        """Each as (media type, bytes), in either protocol."""
        if "contents" in self.body:
            blobs = [part["inlineData"] for part in self.body["contents"][0]["parts"][1:]]
            return [(b.get("mimeType") or b["mime_type"], base64.urlsafe_b64decode(b["data"])) for b in blobs]
        content = self.body["messages"][1]["content"]
        addresses = [] if isinstance(content, str) else [part["image_url"]["url"] for part in content[1:]]
        found = (re.fullmatch("data:(.+);base64,(.+)", address) for address in addresses)
        return [(match[1], base64.b64decode(match[2], validate=True)) for match in found]

    @property
    def outputs(self):
        """What the tools answered to the turn before."""
        return [part["functionResponse"]["response"]["output"] for part in self.body["contents"][-1]["parts"]]

    @property
    def offered(self):
        return [tool["name"] for tool in self.body["tools"][0]["functionDeclarations"]]

    @property
    def is_forced(self):
        return self.body["toolConfig"]["functionCallingConfig"].get("allowedFunctionNames") == ["finish"]


def call(tool, **arguments):
    return Call(tool, arguments)


def finish(**changes):
    """The stage's usual answer, with these fields changed."""
    return lambda stage, brief: Call("finish", usual_answer(stage, brief) | changes)


def error(status, message="Something went wrong", details=(), name="UNAVAILABLE"):
    return Response(status, {"error": {"code": status, "message": message, "status": name, "details": list(details)}})


def ended(reason, parts=None):
    return Response(200, {"candidates": [{"finishReason": reason, **({"content": {"parts": parts}} if parts else {})}]})


def _asked_for(field, brief):
    said = re.findall(rf"{field.upper()}=(\w+)", brief.partition("# Earlier issues")[0])
    return {field: said[-1]} if said else {}


def usual_answer(stage, brief):
    if stage == "quality":
        verdict = (re.findall(r"VERDICT=(\w+)", brief.partition("# Earlier issues")[0]) or ["OK"])[-1]
        asked = brief.count("Our earlier questions")
        comment = f"Which version? (round {asked + 1})" if verdict == "NEEDS_INFO" else ""
        return {"quality": verdict, "reasoning": "Scripted.", "comment": comment} | _asked_for("kind", brief)
    if stage == "judge":
        return {"answer": "same", "reason": "Scripted."}
    if stage == "effort":
        size = (re.findall(r"EFFORT=(\w+)", brief) or ["SMALL"])[-1]
        return {"effort_estimate": size, "effort_reasoning": "Scripted."}
    if stage == "code_explorer":
        leads = brief.partition("# Leads from the index")[2]
        code = r"(?!(?:from|import|except)\b)(?=\w.*(?:\w\(| = ))(?=.{0,40}\w{4}\W+\w{4}).{1,60}"
        telling = rf"^## (\S+).*\n(?:(?:\d+\|.*|…)\n)*?(\d+)\| *({code})"
        path, line, quote = (
            re.search(telling, leads, re.MULTILINE) or re.search(telling, brief, re.MULTILINE)
        ).groups()
        return {
            "primary_source_files": [path],
            "related_files": [],
            "test_file": "N/A",
            "exploration_notes": "Scripted.",
            "evidence": [{"path": path, "line": int(line), "quote": quote}],
            "outcome": "found",
            **_asked_for("outcome", brief),
            **_asked_for("fix_commit", brief),
            **_asked_for("reply", brief),
        }
    found = json.loads(re.search(r'^\{"primary_source_files".*', brief, re.MULTILINE)[0])
    return {
        "summary": {"problem": "It fails.", "root_cause": "A wrong sum.", "context": "None."},
        "implementation_plan": {"files_to_modify": found["primary_source_files"], "steps": ["Mend the sum."]},
        "testing_strategy": {
            "test_file": found["test_file"],
            "expected_behavior": "It works.",
            "verification_steps": ["Run it."],
            "framework": "N/A",
        },
    }


class ScriptedModel(Server):
    def __init__(self, delay=0.0, failure_rate=0.0, keep=True):
        super().__init__()
        self.delay, self.failure_rate, self.keep = delay, failure_rate, keep
        self.outage = None
        self.poison = {}
        """A request that holds one of these texts always gets its Response."""
        self.context = 1_000_000
        self.refused = []
        self.seen = []
        self.count = 0
        self._random = random.Random(1)
        self._scripts = defaultdict(deque)

    @property
    def environment(self):
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.url}

    def as_vertex(self, folder):
        """The variables for Vertex AI at this server, as an account whose token never needs renewing."""
        account = {"type": "authorized_user", "token": ACCOUNT_TOKEN, "expiry": "2999-01-01T00:00:00Z"}
        unused = dict.fromkeys(["refresh_token", "client_id", "client_secret"], "unused")
        (folder / "account.json").write_text(json.dumps(account | unused))
        return {
            "GOOGLE_GENAI_USE_ENTERPRISE": "true",
            "GOOGLE_CLOUD_PROJECT": "shop-project",
            "GOOGLE_VERTEX_BASE_URL": self.url,
            "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "account.json"),
        }

    def script(self, stage, *steps):
        """A step is a Call, a list of them, text, a Response, or a function of (stage, brief) that gives one."""
        self._scripts[stage].extend(steps)

    def of(self, stage):
        return [seen for seen in self.seen if seen.stage == stage]

    def handle(self, request):
        body, is_openai = request.json, request.path.endswith(("/chat/completions", "/responses"))
        if problem := openai_servers.check(request, body, self.context) if is_openai else _check_gemini(request, body):
            self.refused.append(problem)
            return problem
        if is_openai:
            schema, brief = openai_servers.schema_and_brief(body)
        else:
            schema = _schema(body["tools"][0]["functionDeclarations"][-1])
            brief = body["contents"][0]["parts"][0]["text"]
        stage = next((_STAGES[name] for name in schema["properties"] if name in _STAGES), "other")
        if brief.startswith("This is a test"):
            stage = "rehearsal"
        self.count += 1
        if self.keep:
            self.seen.append(Seen(stage, body, len(request.body), request.path, time.monotonic()))
        time.sleep(self.delay)
        if self.outage or self._random.random() < self.failure_rate:
            return self.outage or error(503)
        for text, response in self.poison.items():
            if text.encode() in request.body:
                return response
        step = self._scripts[stage].popleft() if self._scripts[stage] else None
        if callable(step):
            step = step(stage, brief)
        if step is None and stage == "rehearsal":
            word = re.search(rb"The word is (\w+)", request.body)
            step = call("finish", word=word[1].decode()) if word else call("read_note")
        if step is None:
            step = Call("finish", {} if stage == "other" else usual_answer(stage, brief))
        if isinstance(step, Response):
            return step
        step = [step] if isinstance(step, Call) else step
        return openai_servers.reply(step, body, self.context) if is_openai else _gemini_reply(step, request)


def _schema(declaration):
    return declaration.get("parametersJsonSchema") or declaration["parameters_json_schema"]


def _gemini_reply(step, request):
    if isinstance(step, str):
        parts = [{"text": step}]
    else:
        parts = [{"functionCall": {"id": f"c{i}", "name": c.name, "args": c.arguments}} for i, c in enumerate(step)]
        parts[0]["thoughtSignature"] = "c2lnbmF0dXJl"
    usage = {"promptTokenCount": len(request.body) // 4, "candidatesTokenCount": 50, "thoughtsTokenCount": 10}
    content = {"role": "model", "parts": [{"text": "A private thought.", "thought": True}, *parts]}
    return Response(200, {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage})


def _check_gemini(request, body):
    if "/publishers/google/" in request.path:
        if request.headers.get("authorization") != f"Bearer {ACCOUNT_TOKEN}" or "x-goog-api-key" in request.headers:
            return error(401, "API keys are not supported by this API.", name="UNAUTHENTICATED")
    elif request.headers.get("x-goog-api-key") != KEY:
        return error(400, "API key not valid.", [{"reason": "API_KEY_INVALID"}], "INVALID_ARGUMENT")
    if "/models/gemini-" not in request.path or ("-latest" in request.path and "/v1beta" not in request.path):
        return error(404, "That model is not found.", name="NOT_FOUND")
    config, contents = body.get("generationConfig", {}), body["contents"]
    problems = [
        name for name in ("temperature", "topP", "topK", "candidateCount", "responseJsonSchema") if name in config
    ]
    problems += [k for tool in body["tools"][0]["functionDeclarations"] for k in _keywords(_schema(tool))]
    if (deadline := int(request.headers.get("x-server-timeout", 10))) < 10:
        problems.append(f"Manually set deadline {deadline}s is too short. Minimum allowed deadline is 10s.")
    if "/gemini-2.5" in request.path and re.search("thinking_?level", json.dumps(config), re.IGNORECASE):
        problems.append("Thinking level is not supported for this model.")
    if contents[-1]["role"] != "user":
        problems.append("history ends in a model turn")
    for turn, following in pairwise(contents):
        calls = [part for part in turn["parts"] if "functionCall" in part]
        if calls and calls[0].get("thoughtSignature") != "c2lnbmF0dXJl":
            problems.append("missing thought_signature")
        asked = [(part["functionCall"]["id"], part["functionCall"]["name"]) for part in calls]
        responses = [part.get("functionResponse", {}) for part in following["parts"]]
        if calls and asked != [(each.get("id"), each.get("name")) for each in responses]:
            return ended("STOP")
    return error(400, ", ".join(problems), name="INVALID_ARGUMENT") if problems else None


def _keywords(schema):
    yield from set(schema) - _SCHEMA_KEYWORDS
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from _keywords(inner)
