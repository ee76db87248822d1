"""Hold a model's answers against themselves and the checkout. Slips with one possible meaning are mended in place."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from caretaker.domain.record.messages import MAX_READY_BYTES
from caretaker.domain.text.encoding import encode
from caretaker.domain.verdict.result import NO_TEST, Evidence, Exploration, Spec
from caretaker.repo.checkout import Checkout, Unreadable, is_private
from caretaker.repo.frameworks import detect_framework
from caretaker.repo.history import Past
from caretaker.repo.kinds import is_test
from caretaker.search.files.index.logic import logic_of

# The rest of the ready event: names, ids and the commit.
_ENVELOPE_BYTES = 1000
_STOCK = """
as async await begin break case catch class const continue def default do elif else end err error except exception
false finally fn for func function if import in let new nil none not null ok pass private public raise return self
static super switch then this throw true try undefined var void while with yield
"""
_STOCK_WORDS = frozenset(_STOCK.split())
# An import at any depth, or the head of an error handler.
_SCAFFOLD = re.compile(
    r"^[ \t}]*+(?:(?:from \S+ )?import |except\b[^:\n]*+:[ \t]*+(?:#|$)|(?:catch|rescue)\b[^{\n]*+\{?[ \t]*+$).*", re.M
)
# A value that is spelled with keywords or signs alone, where it is assigned, compared or passed.
_VALUE = re.compile(r"""(?:[=:,(]|\bis(?: not)?)\s*(?:(?i:true|false|none|null|nil|undefined)\b|\[\]|\{\}|""|'')""")
# The kinds that each quality rules out. Spam can pose as anything, and OK or NEEDS_INFO says nothing of a question.
_RULED_OUT = {
    "EMPTY": ("bug", "feature", "question", "task", "elsewhere"),
    "FEATURE": ("bug", "question", "task", "elsewhere"),
    "NEEDS_INFO": ("feature",),
    "OK": ("feature",),
}
_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", "tox.ini", "pom.xml", "build.gradle", "go.mod")


def check_judgement(answer: dict[str, Any], is_last_try: bool) -> list[str]:
    """Send back a quality and a kind that rule each other out. If they stay so, a person decides."""
    quality, kind = answer["quality"], answer["kind"]
    if kind == "none":
        del answer["kind"]
    if kind not in _RULED_OUT.get(quality, ()) or answer.get("sensitive"):
        return []
    if not is_last_try:
        return [f"quality {quality} contradicts kind `{kind}`. Decide which is right, and change the other."]
    answer.update(quality="NEEDS_INFO", kind=None, confident=False, contradictory=True)
    answer["reasoning"] = f"The model contradicted itself, with {quality} and kind {kind}. {answer['reasoning']}"
    return []


def check_exploration(checkout: Checkout, found: Exploration, is_last_try: bool) -> list[str]:
    errors: list[str] = []
    primary = _existing(checkout, found["primary_source_files"], "primary_source_files", errors)
    related = _existing(checkout, found["related_files"], "related_files", errors)
    found["primary_source_files"] = primary
    found["related_files"] = [path for path in related if path not in primary]
    found["test_file"] = _test_file(checkout, found["test_file"], errors)
    if found["test_file"] in primary and is_test(found["test_file"]) and not all(map(is_test, primary)):
        errors.append(f"primary_source_files: {found['test_file']} is the test; it belongs in test_file alone.")
    # What follows costs a repair while there is one. After that it costs the answer its claim.
    doubts = [*_check_quotes(checkout, found), *_check_outcome(checkout, found)]
    if found["outcome"] in ("found", "suspected") and not primary and not errors:
        doubts.append("primary_source_files: name the files to change, or give the outcome not_found.")
    if doubts and not is_last_try:
        return [*errors, *doubts]
    if found["outcome"] in ("found", "suspected") and not primary:
        found["outcome"] = "not_found"
    elif found["outcome"] == "found" and (doubts or found.get("alternatives")):
        found["outcome"] = "suspected"
    return errors


def _is_telling(checkout: Checkout, evidence: Evidence) -> bool:
    """Whether a quote could show a cause: its lines that do work hold two names or values at least.

    Comments, imports and the heads of error handlers do no work, and keywords are no names.
    """
    lines = logic_of(evidence["path"], checkout.read(evidence["path"])).split("\n")[evidence["line"] - 1 :]
    pairs = zip(evidence["quote"].split("\n"), lines, strict=False)
    work = "\n".join(quoted for quoted, line in pairs if line.strip() and not _SCAFFOLD.match(line))
    names = [word for word in re.findall(r"\w+", work) if word.lower() not in _STOCK_WORDS]
    return len(names) > 1 or bool(names and _VALUE.search(work))


def _check_quotes(checkout: Checkout, found: Exploration) -> Iterator[str]:
    """Keeps only the quotes that are real."""
    claimed, found["evidence"] = found["evidence"], []
    for evidence in claimed:
        try:
            if _find_quote(checkout, evidence):
                found["evidence"].append(evidence)
            else:
                yield f"evidence: {evidence['quote'][:60]!r} is not in {evidence['path']}. Copy the text exactly."
        except Unreadable as error:
            yield f"evidence: {error}"


def _check_outcome(checkout: Checkout, found: Exploration) -> Iterator[str]:
    named = found.pop("fix_commit", "").strip()
    if found["outcome"] == "already_fixed" and named.upper() not in ("", NO_TEST):
        if commit := Past(checkout).resolve(named):
            found["fix_commit"] = commit
        else:
            yield f"fix_commit: {named[:64]} is not in this history. Take one from search_history, or leave it out."
    quoted = {evidence["path"] for evidence in found["evidence"] if _is_telling(checkout, evidence)}
    for path in found["primary_source_files"] if found["outcome"] == "found" else ():
        if path not in quoted:
            yield (
                f"evidence: `found` needs a quote from {path} that shows the fault, as an import, a comment or a lone "
                "name cannot. Add one, or say `suspected`."
            )


def check_spec(checkout: Checkout, found: Exploration, spec: Spec, is_last_try: bool) -> list[str]:
    errors: list[str] = []
    plan, testing = spec["implementation_plan"], spec["testing_strategy"]
    plan["files_to_modify"] = _existing(checkout, plan["files_to_modify"], "files_to_modify", errors)
    for path in plan["files_to_modify"]:
        if is_test(path) and path not in found["primary_source_files"]:
            errors.append(f"files_to_modify: {path} is a test. Name it in testing_strategy.test_file instead.")
    testing["test_file"] = _test_file(checkout, testing["test_file"], errors)
    if not errors and testing["test_file"] != NO_TEST:
        testing["framework"] = _framework(
            checkout, plan["files_to_modify"][0], testing["test_file"], testing["framework"]
        )
    named = [*found["primary_source_files"], *found["related_files"]]
    if found["outcome"] == "found" and (strays := [path for path in plan["files_to_modify"] if path not in named]):
        if is_last_try:
            found["outcome"] = "suspected"
        else:
            errors.append(f"files_to_modify: the findings do not name {', '.join(strays)}. Keep to their files.")
    excess = len(encode([spec, found["evidence"]])) + _ENVELOPE_BYTES - MAX_READY_BYTES
    if excess > 0:
        errors.append(f"The plan is too long for the ready event. Shorten it by at least {excess:,} bytes.")
    return errors


def _existing(checkout: Checkout, paths: list[str], field: str, errors: list[str]) -> list[str]:
    kept = []
    for path in paths:
        try:
            path = checkout.normalise(path)
        except Unreadable as error:
            errors.append(f"{field}: {error}")
            continue
        if path in checkout.files:
            kept.append(path)
        else:
            alike = [file for file in checkout.files if posixpath.basename(file) == posixpath.basename(path)]
            hint = f" Did you mean {' or '.join(alike[:3])}?" if alike else ""
            errors.append(f"{field}: {path} is not a file in the repository.{hint}")
    return list(dict.fromkeys(kept))


def _test_file(checkout: Checkout, path: str, errors: list[str]) -> str:
    if path.strip().upper() == NO_TEST:
        return NO_TEST
    try:
        path = checkout.normalise(path)
    except Unreadable as error:
        errors.append(f"test_file: {error}")
        return path
    folder, name = posixpath.split(path)
    is_new = folder in checkout.folders and path not in checkout.folders and re.fullmatch(r"[\w.+-]+\.\w+", name)
    if path not in checkout.files and (not is_new or is_private(path)):
        errors.append(f"test_file: {path} must be an existing file, a new file in an existing folder, or N/A.")
    return path


def _find_quote(checkout: Checkout, evidence: Evidence) -> bool:
    """Set the line and the quote to the nearest real occurrence, ignoring how white space was copied."""
    text = checkout.read(evidence["path"])
    evidence["path"] = checkout.normalise(evidence["path"])
    for quote in (evidence["quote"], re.sub(r"(?m)^\s*\d+\| ?", "", evidence["quote"])):
        pattern = r"\s+".join(map(re.escape, quote.split()))
        matches = [match for match, _ in zip(re.finditer(pattern, text), range(500), strict=False)]
        if pattern and matches:
            places = [(text.count("\n", 0, match.start()) + 1, _aligned(text, match)) for match in matches]
            evidence["line"], evidence["quote"] = min(places, key=lambda place: abs(place[0] - evidence["line"]))
            return True
    return False


def _aligned(text: str, match: re.Match[str]) -> str:
    """A quote of several lines keeps the first one's indentation, or the rest would not line up."""
    before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
    return before + match[0] if before.isspace() and "\n" in match[0] else match[0]


def _framework(checkout: Checkout, source: str, test: str, claimed: str) -> str:
    """The model's answer if the repository bears it out, else what is detected there."""
    detected = detect_framework(checkout, source, test)
    word = claimed.split()[0].lower()
    folders = ["/".join(test.split("/")[:depth]) for depth in range(test.count("/") + 1)]
    nearby = [test, *(posixpath.join(folder, name) for folder in folders for name in _MANIFESTS)]
    if detected == NO_TEST or word in detected.lower():
        return claimed
    return claimed if any(word in text.lower() for _, text in checkout.read_many(nearby)) else detected
