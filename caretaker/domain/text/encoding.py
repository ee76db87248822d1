"""Read and write bytes, base64 and JSON, as tools and people really write them."""

import base64
import json
from typing import Any

from caretaker.domain.errors import InputError
from caretaker.domain.text.escapes import disarm_json

MAX_NESTING = 64

_DECODER = json.JSONDecoder(strict=False)


def encode(message: object) -> bytes:
    return disarm_json(json.dumps(message, ensure_ascii=False, separators=(",", ":"))).encode()


def from_base64(text: str) -> str | None:
    """The text that base64 holds, be it wrapped, unpadded or URL-safe. None if it is not base64."""
    packed = "".join(text.split()).rstrip("=").translate(str.maketrans("-_", "+/"))
    try:
        return to_text(base64.b64decode(packed + "=" * (-len(packed) % 4), validate=True))
    except (ValueError, InputError):
        return None


def to_text(data: bytes, errors: str = "strict") -> str:
    """The one place where bytes become text: UTF-8 or UTF-16, with or without a BOM."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        cure = "Save the file as UTF-8, which a spreadsheet calls CSV UTF-8."
        raise InputError(f"Byte {error.start:,} is not UTF-8 or UTF-16 text. {cure}") from None


def load_json(text: str) -> Any:
    value, end = next_json(text, len(text) - len(text.lstrip()))
    if text[end:].strip():
        raise InputError(f"This is not valid JSON: more follows the value, at character {end:,}.")
    return value


def next_json(text: str, start: int) -> tuple[Any, int]:
    """The JSON value that begins at `start`, and where it ends."""
    too_deep = InputError(f"The JSON is nested more than {MAX_NESTING} deep, which no issue is.")
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"This is not valid JSON: {str(error)[:120]}.") from None
    level = [value]
    for _ in range(MAX_NESTING + 1):
        holders = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [item for holder in holders for item in holder]):
            return value, end
    raise too_deep
