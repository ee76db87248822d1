"""Find the credentials in a text: by their shape, in an address, or by the name that they are given.

The shapes and the names come from detect-secrets. Only its patterns are used, so nothing is verified over the network.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from importlib import import_module
from typing import NamedTuple


class Risk(IntEnum):
    DOUBTFUL = 1
    """As likely a placeholder, a test's password or a constant in code."""
    SLIGHT = 2
    """Short-lived, or of use only on the writer's own machine."""
    REAL = 3


class Credential(NamedTuple):
    start: int
    end: int
    risk: Risk


# The library's other detectors match ordinary words, public ids or whole lines.
_DETECTORS = (
    "aws.AWSKeyDetector",
    "discord.DiscordBotTokenDetector",
    "github_token.GitHubTokenDetector",
    "gitlab_token.GitLabTokenDetector",
    "jwt.JwtTokenDetector",
    "mailchimp.MailchimpDetector",
    "pypi_token.PypiTokenDetector",
    "sendgrid.SendGridDetector",
    "slack.SlackDetector",
    "square_oauth.SquareOAuthDetector",
    "stripe.StripeDetector",
    "telegram_token.TelegramBotTokenDetector",
)
_SHAPES_IT_LACKS = (
    r"gh[pousr]_(?:[A-Za-z0-9]{1,40}_)?eyJ[\w-]{10,}(?:\.[\w-]+){0,2}",  # an App's id, and a JWT
    r"github_pat_\w{40}",
    r"AIza[\w-]{35}",
    r"AQ\.(?=[\w-]{0,60}\d)[\w-]{30}",
    r"ya29\.[\w-]{40}",
    r"sk-(?:(?:ant|proj|svcacct|admin|or-v1)-[\w-]{32}|[A-Za-z0-9]{32})",
    r"(?:npm|hf)_[A-Za-z0-9]{34}",
)
_NAMES_IT_LACKS = ("secret_?(?:access_?)?key(?:_base)?", "passphrase", "_pass", "token")

_KEY_START = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
PRIVATE_KEY = re.compile(_KEY_START + r"(?:\s|\\n|\\r)++(?:[\w-]++: .{0,80}\s++){0,3}[A-Za-z0-9+/]{20}")
_WHOLE_KEY = re.compile(PRIVATE_KEY.pattern + r"[\w+/=\s\\]*(?:-----END [A-Z ]+-----)?", re.ASCII)

_LONG_WORD = re.compile(r"[\w-]{20,}", re.ASCII)
_HASH_OR_NAME = re.compile(r"[0-9a-f]+|(?:[_-]*+(?:[A-Z]?[a-z]{2,15}+(?![a-z])|[A-Z]{2,12}+(?![A-Za-z])))++_*")
_TOKEN_START = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%3D)|(?<=%20)|(?<=/bot))(?=[A-Za-z0-9][\w.:/-]{19})", re.ASCII
)
_REST_OF_TOKEN = re.compile(r"[\w-]*(?:\.[\w-]{20,})*", re.ASCII)
# Some of the library's patterns take quadratic time, so each is shown only this much at once.
_WINDOW = 300
# A signed link names its key, which is no secret.
_KEY_OF_LINK = re.compile(r"(?<=Credential=)|(?<=[?&;]AWSAccessKeyId=)|\w{20}(?:/|%2F|%252F)\d{8}", re.I)

_IN_ADDRESS = re.compile(
    r"""://[^\s:/?#\[\]"'<>]{0,200}+:(?!\d+[?#,])(?P<value>[^\s/\[\]"'`]{1,300})@(?P<host>[\w.\[-]{1,200})""", re.ASCII
)
_LOCAL = re.compile(r"localhost|\b(?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d|\.(?:local|internal)\b")
_IN_REQUEST = re.compile(
    r"""(?:[?&;](?:jwt|sig|(?:x-amz-|x-goog-)?signature)=|x-amz-signature=|\bbearer\ (?=[\w.-]{0,40}\d)
         | authorization["']?[:=]\ ?["']?(?:basic|token)\ (?=[\w.+/-]{0,40}[\d=]))
        (?P<value>[\w.%+/~-]{12,}+=*+)""",
    re.ASCII | re.I | re.X,
)
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{1,80}+)(?:(?<=key)|(?<=pass)|(?<=word)|(?<=wd)|(?<=secret)|(?<=token)|(?<=ase))
        (?:\\?["']\]?)?(?P<sign>[\ \t]{0,20}+(?:=>|:=|=(?!=)|:(?!:))[\ \t]{0,20}+|(?<=password)\ (?=["']))
        (?:\\?(?P<quote>["'])(?P<quoted>[^\s"'\\]{4,}+)\\?(?P=quote)
          | (?P<bare>(?:[^\s"'`,;&()<>\[\]{}\\]|&(?![\w-]{1,40}=|&)){4,}+)(?P<call>[(\[<])?)""",
    re.ASCII | re.I | re.X,
)
_STANDS_FOR_ONE = re.compile(
    r"""\$[A-Za-z_{(][A-Za-z_]|%[(sA-Z]|[{<\[]|[*.x]+$|~?\.{0,2}/[a-z.]+(?:/|$)|[A-Z]:|\w+://|[A-Z]+(?:_[A-Z]+)+$
      | (?i:true|false|none|null|undefined)$""",
    re.X,
)
_CODE = re.compile(
    r"""[&*!]?[A-Za-z_]\w*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)++!?
      | (?:[a-z]++\d{0,3}+)?(?:_[a-z]++\d{0,3}+|[A-Z][a-z]++\d*+)++(?<!\d\d)""",
    re.X,
)
_PLACEHOLDER = re.compile(r"(?i)x{8}|0{12}|example|redacted")
_MADE_UP = re.compile(r"(?i)pass|secret|token|test|dummy|fake|sample|change|your|insecure|12345|xxx|\.\.\.")


def credentials_in(text: str) -> Iterator[Credential]:
    """The credentials in a text, in no order. They may overlap."""
    for key in _WHOLE_KEY.finditer(text):
        yield Credential(*key.span(), Risk.DOUBTFUL if _PLACEHOLDER.search(key[0][:120]) else Risk.REAL)
    yield from _by_shape(text)
    yield from _in_addresses(text)
    lower = text.lower()
    # These two are tried at every character, and most text has none of their words.
    if any(word in lower for word in ("jwt=", "sig=", "signature=", "bearer ", "authorization")):
        yield from (Credential(*match.span("value"), Risk.SLIGHT) for match in _IN_REQUEST.finditer(text))
    if any(word in lower for word in ("key", "pass", "pwd", "secret", "token")):
        yield from _by_name(text)


def _by_shape(text: str) -> Iterator[Credential]:
    if all(map(_HASH_OR_NAME.fullmatch, _LONG_WORD.findall(text))):
        return  # without loading the library
    shapes, done = _shapes(), 0
    for start in (match.start() for match in _TOKEN_START.finditer(text)):
        if start < done or not (token := shapes.match(text, start, start + _WINDOW)):
            continue
        rest = _REST_OF_TOKEN.match(text, token.end())
        done = rest.end() if rest else token.end()
        if _KEY_OF_LINK.match(text, start) or _HASH_OR_NAME.fullmatch(text, start, done):
            continue
        is_slight = token[0].startswith("eyJ") or _PLACEHOLDER.search(token[0][:120])
        yield Credential(start, done, Risk.SLIGHT if is_slight else Risk.REAL)


def _in_addresses(text: str) -> Iterator[Credential]:
    for match in _IN_ADDRESS.finditer(text):
        value, host = match["value"], match["host"]
        if _STANDS_FOR_ONE.match(value):
            continue
        if _MADE_UP.search(value) or len(value) < 8:
            risk = Risk.DOUBTFUL
        elif "." not in host or _LOCAL.search(host) or _PLACEHOLDER.search(match[0]) or value.isalpha():
            risk = Risk.SLIGHT
        else:
            risk = Risk.REAL
        yield Credential(*match.span("value"), risk)


def _by_name(text: str) -> Iterator[Credential]:
    for match in _ASSIGNMENT.finditer(text):
        part = "quoted" if match["quote"] else "bare"
        name, value = match["name"].replace("-", "_"), match[part]
        if match["call"] or value.lower() == name.lower() or _STANDS_FOR_ONE.match(value):
            continue
        before = text[max(match.start() - 100, 0) : match.start()].rpartition("\n")[2]
        # As in a shell, a connection string or a command's option, where a bare word is no variable.
        is_setting = match["sign"] == "=" and (name.isupper() or name.startswith("__") or before.endswith((";", "?")))
        risk = _risk_of(name, value, is_literal=part == "quoted" or is_setting, is_local=bool(_LOCAL.search(before)))
        if risk and _names().search(name):
            yield Credential(*match.span(part), risk)


def _risk_of(name: str, value: str, is_literal: bool, is_local: bool) -> Risk | None:
    if _is_random(value):
        # Outside the environment, most tokens are a session's, a page's or a request's.
        return Risk.SLIGHT if is_local or (name.lower().endswith("token") and not name.isupper()) else Risk.REAL
    if _CODE.fullmatch(value) and not is_literal:
        return None
    if re.search(r"(?i)pass|pwd|secret$", name):
        return Risk.DOUBTFUL if is_literal or _is_mixed(value) else None
    may_be_key = _is_mixed(value) or (is_literal and name.isupper() and value.isalnum())
    return Risk.DOUBTFUL if may_be_key and len(value) >= 12 else None


def _is_mixed(value: str) -> bool:
    """Whether it has letters and digits, unlike a type or a word. A variable such as `password2` is left out."""
    has_both = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return bool(has_both) and len(value) >= 6 and not re.fullmatch(r"[a-z_]*(?:pass(?:word|wd)?|pwd?|secret)\d", value)


def _is_random(value: str) -> bool:
    """Whether a service, and not a person, seems to have made it."""
    if not re.fullmatch(r"[\w+/=.~-]{16,}", value) or _MADE_UP.search(value) or _PLACEHOLDER.search(value):
        return False
    return len(re.findall(r"\d[A-Za-z]|[a-z][A-Z](?![a-z]{2})", value)) >= 3


@cache
def _shapes() -> re.Pattern[str]:
    places = (name.split(".") for name in _DETECTORS)
    detectors = (getattr(import_module(f"detect_secrets.plugins.{module}"), name) for module, name in places)
    # One that holds a quote takes in the name too, and `_by_name` finds its value.
    theirs = [each for detector in detectors for each in detector.denylist if '"' not in each.pattern]
    patterns = (f"(?i:{each.pattern})" if each.flags & re.I else each.pattern for each in theirs)
    return re.compile("|".join([*_SHAPES_IT_LACKS, *patterns]), re.ASCII)


@cache
def _names() -> re.Pattern[str]:
    from detect_secrets.plugins.keyword import DENYLIST

    return re.compile(f"(?:{'|'.join([*DENYLIST, *_NAMES_IT_LACKS])})$", re.I)
