"""Credentials and invisible characters: what is hidden, what stops triage, and what is left as it was typed."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caretaker.domain.issue.payload import read_text
from caretaker.domain.text.secrets import holds_secret, mask
from tests.conftest import one_store
from tests.rigs.repos import BODY, TITLE

RANDOM = "q7Lm2Zx9Vb4Kt8Rw3Nc6" + "Hy5Jd1Fg0PsUeAoXiMzB"
TOKEN = "ghp_" + RANDOM[:36]


def arrived(text):
    return read_text(text, "body")


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("postgres://shop:{}@db.acme.com:5432/shop", "Zx9!Vb4@Kt8"),
        ("redis://:{}@cache.acme.com", RANDOM),
        ("export AWS_SECRET_ACCESS_KEY={}", RANDOM[:20] + "/+" + RANDOM[22:]),
        ("aws_secret_access_key = {}", RANDOM),
        ('{{\\"clientSecret\\": \\"{}\\"}}', RANDOM),
        ("AccountName=shop;AccountKey={};", RANDOM * 2 + "abcdef=="),
        ("x-api-key: {}", RANDOM),
        ("key {}.", f"SG.{RANDOM[:22]}.{RANDOM}abc"),
        ("{}", "gldt-" + RANDOM[:20]),
        ("{}", f"https://hooks.slack.com/services/T0001/B0001/{RANDOM[:24]}"),
        ("\x1b[31m{}\x1b[0m", TOKEN),
        ('"log": "failed\\n{}"', TOKEN),
        ("my\u200b{}", TOKEN),
        ("{}", "\u200b\u00ad".join(TOKEN)),
    ],
    ids=range(14),
)
def test_a_real_secret_is_masked_whole_and_still_known_to_have_been_there(place, value):
    stored = arrived(place.format(value))
    assert stored == place.format("[secret masked by Caretaker]")
    assert holds_secret(stored)
    assert mask(place.format(value)) == place.format("[redacted]")


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("postgres://user:{}@host", "password"),
        ("mysql://root:{}@localhost/shop", RANDOM),
        ("amqp://shop:{}@rabbit:5672", RANDOM),
        ("POSTGRES_PASSWORD={}", "postgres"),
        ("AWS_SECRET_ACCESS_KEY={}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        ("Server=db;Password={};Pooling=true", "swordfish"),
        ("mysql --password={} shop", "swordfish"),
        ("  password: {}", "hunter2"),
        ("login(password='{}')", "letmein"),
        ("http://localhost:8888/?token={}&next=1", RANDOM),
        ("Authorization: Bearer {}", RANDOM),
        ("it sends {}.", f"eyJhbGciOiJIUzI1NiJ9.eyJ{RANDOM * 20}.{RANDOM}"),
    ],
    ids=range(12),
)
def test_a_placeholder_or_a_local_password_is_masked_and_stops_nothing(place, value):
    stored = arrived(place.format(value))
    assert stored == place.format("[redacted]")
    assert not holds_secret(stored)


def test_ordinary_code_is_untouched():
    code = """
        token = get_token(); password: str; secret: Uint8Array; password: Utf8String; password=password1
        connect(password=self.password, api_key=settings.API_KEY_V2, token=oauth2_token, secret=b64decode(raw))
        API_KEY=$OPENAI_API_KEY PASSWORD=${DB_PASSWORD} TOKEN=<yours> PWD=/home/me/shop2 SECRET_KEY=os.environ["K"]
        token = "identifier"; cache_key = "q7Lm2Zx9Vb4Kt8Rw3Nc6"; if password == "": Token::Ident2; USE_TOKEN=true
        postgres://{user}:{password}@{host} ssh://git@host:22/a@b http://localhost:3000/@vite/client
        src/auth/password.py:120:5 password_reset.py ghs_is_the_prefix_of_an_installation_token_in_github
        https://registry.test:443?user=a@b.test Bearer authentication [redacted] max_token=4096
        private_key: Ed25519PrivateKey; ID_TOKEN = "request-type/id"
    """
    assert arrived(code) == code
    assert not holds_secret(code)


def test_a_quote_of_the_code_keeps_its_test_passwords():
    quote = 'connect("postgres://user:password@host", password="letmein")'
    assert mask(quote) == quote


PIECES = [TOKEN, RANDOM, "password", "API_KEY", "=", ": ", '"', "://u:", "@a.com", " ", "\n", "\u200b", "&", "bearer "]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_text_that_arrives_twice_is_masked_once(text):
    assert arrived(arrived(text)) == arrived(text)


@one_store
def test_a_password_reaches_no_model_and_triage_goes_on(world):
    issue = world.open("It connects to postgres://shop:letmein@localhost/shop.")
    world.run(issue)
    assert issue.labels == ["effort/small"]
    assert "postgres://shop:[redacted]@localhost" in str(world.model.seen)
    assert "letmein" not in str(world.model.seen)


@one_store
def test_a_token_is_stored_nowhere_and_its_issue_goes_to_a_person(world, cli, tmp_path):
    issue = world.open(f"My token is {TOKEN}")
    world.run(issue)
    assert (issue.labels, world.model.count) == (["needs-human"], 0)
    assert cli("similar", "acme/shop#1").code == 0
    assert cli("triage", "acme/shop#1", "--save", tmp_path / "run.jsonl").code == 0
    assert TOKEN not in cli("status", "acme/shop#1", "--json").out + str(world.record(issue))
    assert [path for path in tmp_path.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()] == []


@one_store
def test_an_issue_cache_with_unmasked_text_is_rebuilt(world, cli, tmp_path):
    world.open(), world.open()
    cli("similar", "acme/shop#1")
    (path,) = tmp_path.rglob("issues/*/acme/shop.json")
    cached = json.loads(path.read_text())
    cached["issues"].append(
        cached["issues"][0] | {"ref": {"owner": "acme", "repo": "shop", "number": 9}, "body": TOKEN}
    )
    path.write_text(json.dumps(cached | {"version": 1}))
    assert cli("similar", "acme/shop#1").code == 0
    assert TOKEN not in path.read_text()


@pytest.mark.parametrize("key", ["ollama", "lm-studio", "anything", "text-generation-webui"])
def test_a_key_that_is_a_word_corrupts_no_path_or_name(key):
    text = f"{key}/{key}#1 src/{key}/client.py {key}.py test_{key}"
    assert mask(text, [key]) == text


@pytest.mark.parametrize("key", ["open-sesame", "hunter22", RANDOM])
def test_our_own_secret_is_masked(key):
    assert mask(f"The key {key} was refused.", [key]) == "The key [redacted] was refused."


@one_store
def test_invisible_characters_reach_neither_the_model_nor_the_brief(world, cli):
    unseen = "\u200b\u200c\u200d\u2060\u2062\ufeff\u00ad\u3164\u180e\ufe00\ufe0f\U000e0100\U000e0041"
    seen = "❤\ufe0f 1\ufe0f\u20e3 👩🏽\u200d💻 🏳\ufe0f\u200d🌈 می\u200cخواهم क्\u200dष ශ්\u200dරී"
    text = f"{''.join(f'a{char}' for char in unseen)} {seen} 👍\ufe0f\ufe0f\U000e0100."
    row = {"number": 7, "title": TITLE, "body": f"{BODY}\n{text}", "user": "me"}
    row["comments"] = [{"body": f"It still fails: {text}", "user": "me"}]
    brief = cli("brief", "-", stdin=json.dumps(row).encode()).out
    wanted = f"{'a' * len(unseen)} {seen} 👍\ufe0f."
    assert brief.count(wanted) == 2
    assert str(world.model.seen[0]).count(repr(wanted)[1:-1]) == 2
