"""What people have already made of an issue. It outranks the engine."""

from dataclasses import replace

from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.kinds import IssueKind, kind_named
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record.commands import has_command
from caretaker.domain.verdict.result import Judgement
from caretaker.issues.templates import Templates, gist


def reason_to_skip(issue: Issue, config: Config, is_asked_for: bool = False) -> str:
    """Why the config skips the issue. Empty if it does not, or a maintainer has asked for triage all the same."""
    reason = "" if is_asked_for else config.skip.reason_for(issue)
    asks = (reply for reply in issue.replies if reply.role == "maintainer" or issue.by_maintainer)
    return "" if reason and any(has_command(reply.body) for reply in asks) else reason


def set_by_people(issue: Issue, templates: Templates) -> list[str]:
    """The type and the labels, less those that a template may have set with no maintainer looking."""
    is_seen = issue.by_maintainer or any(reply.role == "maintainer" for reply in issue.replies)
    return [name for name in (issue.type, *issue.labels) if name and (is_seen or gist(name) not in templates.labels)]


def kind_set_by_people(issue: Issue, config: Config, templates: Templates) -> IssueKind | None:
    names = set_by_people(issue, templates)
    configured = [kind for kind in ("feature", "question", "task") if has_label(names, config.labels[kind])]
    return kind_named([*names, *configured])


def defer(judgement: Judgement, issue: Issue, known: IssueKind | None) -> Judgement:
    """The judgement, made not to contradict people. Spam stays spam, since it may be giving instructions."""
    quality = judgement.quality
    if issue.by_maintainer and quality in ("SPAM", "EMPTY"):
        return replace(judgement, quality="NEEDS_INFO", kind=known or "task")
    if known is None or quality == "SPAM":
        return judgement
    if known != "bug":
        return replace(judgement, quality="FEATURE" if known == "feature" else "NEEDS_INFO", kind=known)
    if quality == "EMPTY":
        return replace(judgement, quality="NEEDS_INFO", kind=known)
    return judgement if judgement.kind == known else replace(judgement, quality="OK", kind=known)
