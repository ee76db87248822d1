"""Each kind of model server as strict as it really is, and whose fault a failed request is."""

import json

import pytest

from caretaker.adapters.models.openai_compatible import OpenAICompatible
from caretaker.agent.model import ToolSpec
from caretaker.domain.config import ModelChoice
from caretaker.domain.errors import ModelUnavailable, SetupError, TriageFailed
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.issues.attachments import Picture
from caretaker.triage.attachments import Attachments
from tests.conftest import one_store
from tests.rigs import repos
from tests.rigs.http import Response
from tests.rigs.models import Call, call, ended, error
from tests.rigs.openai_servers import PHASE, refusal

pytestmark = one_store

THINKING = "".join(f'models.{skill}.thinking = "high"\n' for skill in ("quality", "code_explorer"))
BARE_FINISH = {"name": "finish", "arguments": "{}"}
VIEW = call("view_file", path="shop/prices.py")


@pytest.fixture
def use(world, env, shop):
    """Choose a model. The function that this returns triages an issue, always in the same process."""

    def use(name, config="", engine="openai", **variables):
        env.update(CARETAKER_ENGINE=engine, CARETAKER_MODEL=name, OPENAI_BASE_URL=f"{world.model.url}/v1", **variables)
        repos.write(shop, {".github/caretaker.toml": config})
        wiring = world.wiring()

        def triage(words=""):
            issue = Issue(IssueRef("acme", "shop", 1), repos.TITLE, f"{repos.BODY} {words}")
            return wiring.triager.decide(issue, wiring.workspace("acme/shop"), lambda event: None).result

        triage.model = wiring.engine.agent.model
        return triage

    return use


def cut_off(content="", reason="length"):
    return Response(200, {"choices": [{"message": {"content": content}, "finish_reason": reason}]})


@pytest.mark.parametrize(
    ("engine", "name", "refusals"),
    [
        ("openai", "gpt-6-astra", 2),
        ("openai", "gpt-6-luna-proxied", 3),
        ("openai", "gpt-4.1", 1),
        ("openai", "claude-opus-5-5", 1),
        ("openai", "gemini-3.8-flash", 0),
        ("openai", "ollama/llama", 1),
        ("gemini", "gemini-2.5-flash", 1),
    ],
)
def test_what_a_server_refuses_is_learned_once(use, model, engine, name, refusals):
    triage = use(name, THINKING, engine)
    for _ in range(2):
        model.script("code_explorer", [VIEW, call("find_file", pattern="*.py")], call("list_directory", path="."))
        result = triage()
        assert result["workable_spec"]
        assert result["run"]["model_calls"] == 6
        assert len(model.refused) == refusals


def test_openais_own_models_keep_their_reasoning_and_store_nothing(use, model):
    triage = use("gpt-6-astra", THINKING)
    cut = Response(200, {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": []})
    model.script("quality", cut, "It looks real.")
    model.script("code_explorer", Call("view_file", "{broken"), VIEW)
    assert triage()["run"]["tokens"]["cached"] == 7 * 7
    last = model.of("code_explorer")[-1]
    assert last.path == "/v1/responses"
    assert "coupon.rate" in last.body["input"][-1]["output"]
    assert (last.body["reasoning"], last.body["store"]) == ({"effort": "high"}, False)
    assert {"role": "assistant", "content": "It looks real.", "phase": PHASE} in model.of("quality")[-1].body["input"]

    model.script("quality", Response(200, {"output": [{"type": "message", "content": [{"type": "refusal"}]}]}))
    with pytest.raises(TriageFailed, match="content_filter"):
        triage()


def test_an_image_reaches_the_responses_api(use, model):
    chat = use("gpt-6-astra").model.start("Look.", [ToolSpec("finish", "End.", {"properties": {}})], ModelChoice())
    chat.say("What is this?", [Picture(media_type="image/png", data=b"png")])
    assert chat.reply(True, 10).calls
    assert model.seen[0].body["input"][1]["content"][1]["image_url"] == "data:image/png;base64,cG5n"


@pytest.mark.parametrize("name", ["claude-opus-5-5", "gemini-3.8-flash"])
def test_one_reply_in_prose_does_not_take_the_tools_away(use, model, name):
    model.script("quality", "It looks real.")
    assert use(name)()["workable_spec"]
    assert model.seen[-1].body.get("tool_choice") != "none"
    assert len(model.refused) == 1


def test_ollama_gets_the_cap_that_it_reads(use, model):
    use("ollama/llama")()
    assert {seen.body.get("max_tokens") for seen in model.seen} == {2048}


def test_a_cap_that_outgrew_the_context_is_given_up(use, model):
    triage, model.context = use("vllm/qwen"), 16_384
    model.script("quality", cut_off(), cut_off())
    assert triage()["workable_spec"]
    assert triage()["workable_spec"]
    assert len(model.refused) == 1


def test_a_thought_that_was_cut_off_is_no_answer_and_earns_more_room(use, model):
    draft = json.dumps({"quality": "SPAM", "reasoning": "An advert.", "comment": ""})
    model.script("quality", cut_off(f"<think>I could say {draft}, but"))
    assert use("vllm/qwen")()["triage_metadata"]["quality"] == "OK"
    assert [seen.body["max_tokens"] for seen in model.of("quality")] == [2048, 8192]


def test_a_reply_may_come_in_parts(use, model):
    answer = json.dumps({"quality": "SPAM", "reasoning": "An advert.", "comment": ""})
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": answer}]
    model.script("quality", cut_off(parts, "stop"))
    assert use("small")()["triage_metadata"]["quality"] == "SPAM"


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("gpt-6-astra", {"status": "failed", "error": {"code": "server_error", "message": "Busy"}, "output": []}),
        ("small", {"choices": [{"message": {}, "finish_reason": "error", "error": {"code": 502, "message": "Busy"}}]}),
    ],
)
def test_an_outage_that_comes_with_status_200_is_an_outage(use, model, name, body):
    model.outage = Response(200, body)
    with pytest.raises(ModelUnavailable, match="Busy"):
        use(name)()


def test_one_long_prompt_does_not_lift_the_cap_for_the_rest(use, model):
    triage = use("vllm/qwen")
    triage("VERDICT=SPAM")
    model.context = model.seen[0].size // 4 + 100
    triage("VERDICT=SPAM")
    model.context = 16_384
    triage("VERDICT=SPAM")
    assert [seen.body.get("max_tokens") for seen in model.seen] == [2048, None, 2048]


def test_a_refusal_that_only_quotes_the_issue_teaches_nothing(use, model):
    triage, model.poison["BANANA"] = use("small"), refusal("Bad input: 'BANANA tool_choice max_tokens API key'")
    with pytest.raises(TriageFailed, match="Bad input"):
        triage("BANANA")
    triage("VERDICT=SPAM")
    assert (model.seen[-1].body["tool_choice"], model.seen[-1].body["max_tokens"]) == ("required", 2048)


def test_gemini_is_given_no_deadline_under_ten_seconds_and_no_level_after_a_cut(use, model):
    model.script("quality", ended("MAX_TOKENS"))
    assert use("gemini-2.5-flash", "budgets.seconds = 9", "gemini")("VERDICT=SPAM")["run"]["model_calls"] == 2
    assert "deadline" not in str(model.refused)


@pytest.mark.parametrize(
    ("name", "cure"), [("ollama/llama", "OLLAMA_CONTEXT_LENGTH"), ("vllm/qwen", "maximum context")]
)
def test_a_small_context_is_a_setting_to_mend(use, model, cli, name, cure):
    triage, model.context = use(name), 4096
    with pytest.raises(SetupError, match=cure):
        triage("The total is wrong for one more cart. " * 400)
    sick = cli("doctor")
    assert sick.code == 1
    assert cure in sick.out


def test_a_search_that_outgrows_a_fair_context_is_not_believed(use, model, shop):
    repos.write(shop, {f"shop/m{n}.py": f"cart_{n} = total(cart, coupon) + rate(item)\n" * 200 for n in range(12)})
    triage, model.context = use("ollama/llama"), 16_384
    model.script("code_explorer", *(call("view_file", path=f"shop/m{n}.py") for n in range(12)))
    with pytest.raises(TriageFailed, match="OLLAMA_CONTEXT_LENGTH"):
        triage()
    *fitting, last = (len(json.dumps([s.body["messages"], s.body["tools"]])) // 4 for s in model.of("code_explorer"))
    assert max(fitting) <= 16_384 < last


@pytest.mark.parametrize(
    ("engine", "name", "outage", "said"),
    [
        ("gemini", "gemini-3.8-flash", error(400, "No such field", name="INVALID_ARGUMENT"), "No such field"),
        ("gemini", "gemini-3.8-flash", ended("PUP_LIMITED_DISABLED"), "limited or disabled"),
        ("gemini", "gemini-3.8-flash", error(429, "Your prepayment credits are depleted."), "billing"),
        ("gemini", "gemini-3.8-flash", error(429, "Your project has exceeded its monthly spending cap."), "billing"),
        ("openai", "small", refusal("No credit", 429, "insufficient_quota", "credit_balance_exhausted"), "billing"),
        ("openai", "small", refusal("Insufficient Balance", 402), "billing"),
        ("openai", "small", refusal("Your credit balance is too low"), "credit balance"),
        ("openai", "small", refusal("Forbidden", 403), "OPENAI_API_KEY"),
        ("openai", "small", refusal("No credit", 200, code=402), "billing"),
        ("openai", "small", Response(200, {"error": "Unexpected endpoint or method."}), "Unexpected endpoint"),
        ("openai", "vllm/qwen-no-parser", None, "--enable-auto-tool-choice"),
    ],
)
def test_a_fault_of_the_set_up_pauses_and_hands_nothing_over(use, world, engine, name, outage, said):
    use(name, engine=engine)
    issue, world.model.outage = world.open(), outage
    assert not world.run(issue)
    world.wait(3601)
    assert not world.resume(issue)
    record = world.record(issue)
    assert (record.status, record.triage_attempts, world.github.writes) == ("UNTRIAGED", 0, [])
    assert said in record.error

    world.model.outage = None
    world.wait(3601)
    assert world.resume(issue, CARETAKER_MODEL=name.removesuffix("-no-parser"))
    assert issue.labels == ["effort/small"]


@pytest.mark.parametrize(
    ("engine", "reply"),
    [
        ("gemini", ended("STOP")),
        ("gemini", ended("STOP", [{"text": "!!!!"}])),
        ("openai", Response(200, {"choices": [{"message": {"tool_calls": [{"id": "1", "function": BARE_FINISH}]}}]})),
        ("gemini", ended("MAX_TOKENS", [{"text": "The"}])),
        ("gemini", ended("SAFETY")),
        ("gemini", Response(200, {"candidates": [7]})),
        ("openai", cut_off("", "stop")),
        ("openai", cut_off('!! {"a": 1}', "stop")),
        ("openai", cut_off("The")),
        ("openai", Response(200, {"choices": ["what"]})),
    ],
)
def test_a_server_with_no_usable_reply_to_anything_is_an_outage(use, world, engine, reply):
    use("gemini-3.8-flash" if engine == "gemini" else "small", engine=engine)
    world.model.outage, issue = reply, world.open("VERDICT=SPAM")
    for _ in range(3):
        assert world.run(issue)
        world.wait(3601)
    record = world.record(issue)
    assert (record.status, record.triage_attempts, world.github.writes) == ("UNTRIAGED", 0, [])

    world.model.outage = None
    assert world.resume(issue)
    assert issue.labels == ["auto-close"]


def test_a_weak_rehearsal_does_not_keep_a_failing_issue_waiting(use, model):
    model.script("quality", *[ended("STOP")] * 3)
    model.script("rehearsal", "Hello.", call("finish", word="guess"))
    with pytest.raises(TriageFailed, match="empty"):
        use("gemini-3.8-flash", engine="gemini")()


def test_an_empty_base_url_means_openais_own(world, env):
    env["OPENAI_BASE_URL"] = ""
    assert OpenAICompatible("gpt-6", "key", None)._client.base_url.host == "api.openai.com"


@pytest.mark.parametrize(("engine", "answer"), [("gemini", "functionResponse"), ("openai", "tool_call_id")])
def test_a_server_that_takes_no_tools_answer_is_the_set_ups_fault(use, model, cli, engine, answer):
    triage = use("gemini-3.8-flash", engine=engine)
    assert "gemini-3.8-flash answered" in cli("doctor").out
    model.poison[answer] = error(400, "The template has no tool role")
    model.script("code_explorer", VIEW)
    with pytest.raises(SetupError, match="no tool role"):
        triage()
    assert "no tool role" in cli("doctor").out


@pytest.mark.parametrize(
    ("steps", "said"), [(["Hello."], "called no tool"), ([None, call("finish", word="guess")], "did not repeat")]
)
def test_doctor_warns_of_a_model_that_cannot_use_a_tool(use, model, cli, steps, said):
    use("small")
    model.script("rehearsal", *steps)
    done = cli("doctor")
    assert done.code == 0
    assert said in done.out


@pytest.mark.parametrize(
    ("engine", "response", "runs"),
    [
        ("gemini", error(400, "Cannot read: 'my API key is wrong'", name="INVALID_ARGUMENT"), 2),
        ("gemini", ended("PROHIBITED_CONTENT"), 2),
        ("gemini", error(500), 5),
        ("gemini", ended("STOP"), 2),
        ("gemini", ended("STOP", [{"text": "!!!!"}]), 2),
        ("gemini", Response(200, b"<html>"), 5),
        ("openai", cut_off("", "stop"), 2),
        ("openai", refusal("Your input was flagged", 403), 2),
        ("openai", refusal("Request too large for small on tokens per min (TPM)", 429), 2),
        ("openai", None, 5),
    ],
)
def test_one_issue_that_always_fails_blocks_no_other_and_goes_to_a_person(use, world, engine, response, runs):
    use("gemini-3.8-flash", engine=engine)
    bad, world.model.poison["BANANA"] = world.open("BANANA"), response
    world.run(bad)
    good = world.open("VERDICT=SPAM")
    assert world.run(good)
    assert good.labels == ["auto-close"]
    for _ in range(runs - 1):
        assert world.record(bad).status == "UNTRIAGED"
        world.wait(3601)
        world.resume(bad)
    assert bad.labels == ["needs-human"]


@pytest.mark.parametrize("images", [0, 1])
def test_an_earlier_issue_that_always_fails_does_not_fail_its_like(world, monkeypatch, images):
    world.open("BANANA")
    issue, world.model.poison["BANANA"] = world.open(), ended("PROHIBITED_CONTENT")
    shots = [("shot.png", Picture(media_type="image/png", data=b"png"))] * images
    monkeypatch.setattr("caretaker.triage.case.Case.attachments", Attachments(images=shots))
    assert world.run(issue)
    assert issue.labels == ["effort/small"]
    assert len(world.model.of("quality")) == 2 + images


def test_one_issue_that_always_fails_does_not_end_a_backlog(world, cli, shop):
    world.model.poison["CHERRY"] = error(500)
    rows = [
        {"number": n, "title": repos.TITLE, "body": f"{repos.BODY} {words}"}
        for n, words in enumerate(["CHERRY", "VERDICT=SPAM"], 1)
    ]
    done = cli("triage", "-", "--repo-dir", shop, "--json", stdin=json.dumps(rows).encode())
    assert done.lines[-1]["triage_metadata"]["quality"] == "SPAM"


def test_an_ordinary_rate_limit_is_not_taken_for_spent_credit(use, model):
    model.outage = error(429, "You exceeded your current quota, please check your plan and billing details.")
    with pytest.raises(ModelUnavailable):
        use("gemini-3.8-flash", engine="gemini")()
    assert not model.of("rehearsal")


def test_a_long_outage_does_not_count_against_an_issue(world):
    issue, world.model.outage = world.open("VERDICT=SPAM"), error(503)
    for _ in range(6):
        world.run(issue)
        world.wait(3601)
    world.model.outage = None
    world.model.script("quality", *[error(503)] * 3)
    assert world.resume(issue)
    assert world.record(issue).triage_attempts == 0
    world.wait(3601)
    assert world.resume(issue)
    assert issue.labels == ["auto-close"]


def test_vertex_names_its_own_cure(use, model, tmp_path):
    model.outage = error(403, "Permission denied on resource", name="PERMISSION_DENIED")
    triage = use("gemini-3.8-flash", "", "gemini", **model.as_vertex(tmp_path))
    with pytest.raises(SetupError, match=r"roles/aiplatform\.user"):
        triage()
