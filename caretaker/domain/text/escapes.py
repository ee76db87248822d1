"""Keep text from steering what shows it: a terminal, a log, or the runner of GitHub Actions."""

import re

COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_OTHER_LINE_END = re.compile(r"[\u2028\u2029]")
# The runner obeys ##[name] anywhere, and ::name at the start of a line, where wrapping may put any word.
# Its string comparison may skip invisible characters, so those neither hide a command nor break one.
_UNSEEN = r"[^\w\s!-~]*+"
_RUNNER_COMMAND = re.compile(
    rf"#{_UNSEEN}#(?={_UNSEEN}\[)"
    rf"|(?<![!-~]):{_UNSEEN}(?=:(?:[a-z]++-[a-z]|(?:debug|echo|endgroup|error|group|notice|warning)\b))",
    re.IGNORECASE,
)
_RAW_IN_JSON = re.compile(rf"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]|#(?={_UNSEEN}#{_UNSEEN}\[)")


def without_controls(text: str) -> str:
    """The text with no control character but the tab and the line feed."""
    return _CONTROL.sub("", _OTHER_LINE_END.sub("\n", text))


def disarm(text: str) -> str:
    return _RUNNER_COMMAND.sub(r"\g<0> ", without_controls(text))


def disarm_json(text: str) -> str:
    """The same JSON value, with escapes for what `disarm` would change."""
    return _RAW_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
