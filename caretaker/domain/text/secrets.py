"""Hide credentials, in text that comes in and in text that goes out."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from caretaker.domain.issue.issue import Issue
from caretaker.domain.text.credentials import Credential, Risk, credentials_in
from caretaker.domain.text.escapes import COLOUR
from caretaker.domain.text.invisible import printable

MASK = "[redacted]"
# Stored text has only this to say that a real secret was pasted. People type the other mask themselves.
SECRET_MASK = "[secret masked by Caretaker]"


def mask_incoming(text: str) -> str:
    """Hide whatever may be a credential in what a person wrote. Doing it again changes nothing."""
    while (masked := _hide(text, Risk.DOUBTFUL, SECRET_MASK)) != text:
        text = masked
    return text


def mask_issue(issue: Issue) -> Issue:
    """Mask an issue that did not come through `read_text`, such as one that an earlier release stored."""
    replies = tuple(replace(reply, body=mask_incoming(reply.body)) for reply in issue.replies)
    return replace(issue, title=mask_incoming(issue.title), body=mask_incoming(issue.body), replies=replies)


def holds_secret(text: str) -> bool:
    """Whether a real secret is in the text, or was before it was masked."""
    return SECRET_MASK in text or any(each.risk is Risk.REAL for each in _credentials(text))


def mask(text: str, known: Collection[str] = ()) -> str:
    """Hide the `known` values and credentials in what we write. Doubtful ones stay, so that quoted code is exact."""
    for secret in known:
        text = _without(secret, text)
    return _hide(text, Risk.SLIGHT, MASK)


def mask_json(value: Any, known: Collection[str] = ()) -> Any:
    if isinstance(value, str):
        return mask(value, known)
    if isinstance(value, dict):
        return {key: mask_json(item, known) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_json(item, known) for item in value]
    return value


def _without(secret: str, text: str) -> str:
    """Hide one known secret. A local model server's key may be a word, such as `ollama`, that is also in prose."""
    if secret not in text or len(secret) < (16 if secret.isalpha() else 8):
        return text
    if len(secret) >= (12 if re.search(r"\d", secret) else 24):
        return text.replace(secret, MASK)
    return re.sub(rf"(?<![\w/.-]){re.escape(secret)}(?![\w/#-]|\.\w)", MASK, text)


def _hide(text: str, least: Risk, mask_of_real: str) -> str:
    stretches: list[Credential] = []
    for each in sorted(each for each in _credentials(text) if each.risk >= least):
        if stretches and each.start < (last := stretches[-1]).end:
            stretches[-1] = Credential(last.start, max(last.end, each.end), max(last.risk, each.risk))
        else:
            stretches.append(each)
    parts, done = [], 0
    for start, end, risk in stretches:
        parts += [text[done:start], mask_of_real if risk is Risk.REAL else MASK]
        done = end
    return "".join([*parts, text[done:]])


def _credentials(text: str) -> Iterator[Credential]:
    """The credentials in a text, also those that a terminal's colours or invisible characters split."""
    yield from credentials_in(text)
    if printable(text) != text:
        unseen = {char for char in set(text) if not printable(char)}
        blanked = COLOUR.sub(lambda colour: "\x1b" * len(colour[0]), text)
        places = [at for at, char in enumerate(blanked) if char not in unseen]
        for start, end, risk in credentials_in("".join(text[at] for at in places)):
            yield Credential(places[start], places[end - 1] + 1, risk)
