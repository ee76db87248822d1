"""Where the inbox's issues come from: a saved run, the store, or the marks that the Action has left on GitHub."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from caretaker.backlog.adopt import is_settled
from caretaker.backlog.dry_run import in_parallel
from caretaker.backlog.proposals import Operator, Proposal
from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.config import Config
from caretaker.domain.errors import Undeliverable
from caretaker.domain.issue.github_shapes import Json, comment_events, login, read_events, read_issue
from caretaker.domain.issue.history import RECEIPT, SENT, THE_ISSUE
from caretaker.domain.issue.issue import Issue, digest, is_app
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record.commands import without_commands
from caretaker.domain.record.decision import is_rehearsal
from caretaker.domain.record.record import ActionKind, Record
from caretaker.domain.record.waiting import Group
from caretaker.domain.text.marker import ASKING, marker_in, token_and_kind, without_marker
from caretaker.domain.text.replies import is_only_thanks, reporters_text
from caretaker.domain.verdict.plan import hand_over_plan
from caretaker.inbox.item import NO_PLAN, Comment, Item, as_left, from_record, from_run
from caretaker.worker.approve import operator_name
from caretaker.worker.history import with_thread
from caretaker.worker.ports import GitHub
from caretaker.worker.roles import with_true_author

_READERS = 6
"""Each issue that waits takes a few requests, which one reader would make for minutes."""


@dataclass
class Sources:
    config_of: Callable[[str], Config]
    operator: Operator
    server_url: str
    github: GitHub | None
    scores: list[dict[str, Any]] = field(default_factory=list)
    _corrections: dict[str, list[str]] = field(default_factory=dict, init=False)
    _comments: dict[str, list[Json]] = field(default_factory=dict, init=False)

    def of_record(self, record: Record, seen: Issue | None = None) -> Item:
        config = self.config_of(record.ref.repository)
        return self.with_corrections(from_record(record, config, self.operator, self.server_url, seen))

    def with_corrections(self, item: Item) -> Item:
        return replace(item, corrections=self._corrections.get(item.key, ()))

    def add_score(self, score: dict[str, Any]) -> None:
        self.scores.append(score)
        for each in score["corrections"]:
            self._corrections.setdefault(each["issue"].lower(), []).append(f"{each['by']} {each['what']}.")

    def of_run(
        self, proposals: Sequence[Proposal], records: Sequence[Record], to_outbox: Collection[ActionKind]
    ) -> Iterator[Item]:
        """The run's issues. One that has been decided or triaged since is shown as its record has it."""
        known = {record.ref.key: record for record in records}
        for proposal in proposals:
            record = known.get(proposal.entry.issue.ref.key)
            if record and record.caretaker.decided and _has_read_more(proposal.entry, record):
                yield replace(from_run(proposal, record), earlier_labels=tuple(record.caretaker.labelled))
            elif record and (is_settled(record, to_outbox) or _is_inboxs(record, to_outbox)):
                yield from_record(record, proposal.config, self.operator, self.server_url)
            else:
                yield from_run(proposal, record)

    def of_store(self, records: Sequence[Record]) -> Iterator[Item]:
        """The records' issues as GitHub has them now, at one request for every hundred open issues."""
        assert self.github
        for repository in {record.ref.repository.lower() for record in records}:
            listed = {raw["number"]: raw for raw in self.github.issues(repository, state="open")}
            for record in (each for each in records if each.ref.repository.lower() == repository):
                if (raw := listed.get(record.ref.number)) is None:
                    yield self.of_record(record, replace(as_left(record), is_open=False))
                    continue
                issue = read_issue(raw, record.ref.repository)
                item = self.of_record(record, replace(issue, replies=as_left(record).replies))
                if item.group:
                    issue, comments = self._with_thread(issue, raw)
                    item = replace(item, issue=without_commands(issue, record), thread=_thread(issue, comments))
                yield item

    def of_repository(self, repository: str, records: Sequence[Record]) -> Iterator[Item]:
        """The open issues that the Action has handed to a person, or planned and not sent. None is triaged yet.

        `records` tell what was decided here. The Action cannot put back a label that such a decision took off.
        """
        assert self.github
        config, known = self.config_of(repository), {record.ref.number: record for record in records}

        def read(raw: Json) -> Item | None:
            return self._from_marks(read_issue(raw, repository), raw, config, known.get(raw["number"]))

        return filter(None, in_parallel(read, self.github.issues(repository, state="open"), _READERS))

    def _from_marks(self, issue: Issue, raw: Json, config: Config, record: Record | None) -> Item | None:
        is_labelled = has_label(issue.labels, label := config.labels["needs_human"])
        is_held = not is_labelled and self._is_held(issue, raw, config)
        if not (is_labelled or is_held or (record and _may_have_news(record, raw))):
            return None
        issue, comments = self._with_thread(issue, raw)
        is_objected_to = not is_held and self._is_objected_to(issue, comments, config)
        if not (is_labelled or is_held or is_objected_to or (record and record.undelivered)):
            return None
        entry = SavedTriage(issue=issue, repository_url=f"{self.server_url}/{issue.ref.repository}")
        group, plan, command = Group.PLANS, NO_PLAN, "approve"
        if not is_held:
            group = Group.OBJECTIONS if is_objected_to else Group.DECISIONS
            plan, command = hand_over_plan("", label if is_labelled else ""), "triage"
        proposal, origin = Proposal(entry, config, self.operator, plan), digest(command, reporters_text(issue))
        item = Item(
            proposal, issue, group, origin, record=record, earlier_labels=plan.labels, thread=_thread(issue, comments)
        )
        has_action = is_held or RECEIPT in self._marks(issue, raw)
        return replace(item, is_from_marks=True, for_action=command if has_action else "")

    def thread_of(self, issue: Issue) -> list[Comment]:
        assert self.github
        return _thread(issue, self.github.comments(issue.ref))

    def _is_objected_to(self, issue: Issue, comments: list[Json], config: Config) -> bool:
        """Whether the reporter has replied to a finding of ours that asked nothing, and no maintainer has since."""
        assert self.github
        has_replied = False
        for raw, (event, is_ours) in reversed(list(zip(comments, comment_events(issue, comments), strict=True))):
            if is_ours:
                return has_replied and token_and_kind(marker_in(raw["body"]) or "")[1] not in ASKING
            if event.by_member and not event.by_reporter:
                return False
            has_replied |= event.by_reporter and not is_only_thanks(raw.get("body") or "")
        # A finding that is only a label comes off again when the reporter objects.
        findings = config.verdict_labels - {*config.effort_labels, config.labels["needs_human"]}
        events = read_events(self.github.events(issue.ref)) if has_replied else ()
        return any(each.kind == "unlabeled" and is_app(each.actor) and each.changes(*findings) for each in events)

    def _is_held(self, issue: Issue, raw: Json, config: Config) -> bool:
        labels = {name for name in config.verdict_labels if has_label(issue.labels, name)}
        # Where an effort has no label, a bug's plan leaves only its receipt.
        is_bare = not labels and kind_named([issue.type, *issue.labels]) in (None, "bug")
        may_have_plan = not labels.isdisjoint(config.effort_labels) or (len(config.effort_labels) < 3 and is_bare)
        return may_have_plan and self._marks(issue, raw) & {RECEIPT, SENT} == {RECEIPT}

    def _marks(self, issue: Issue, raw: Json) -> set[str]:
        """The Action's reactions on the issue."""
        assert self.github
        with suppress(Undeliverable):
            reactions = (
                self.github.reactions(issue.ref, THE_ISSUE) if raw.get("reactions", {}).get(RECEIPT, True) else []
            )
            by = ((login(each.get("user")), each["content"]) for each in reactions)
            return {mark for who, mark in by if is_app(who) or who == operator_name(self.github)}
        return set()

    def _with_thread(self, issue: Issue, raw: Json) -> tuple[Issue, list[Json]]:
        assert self.github
        if (key := f"{issue.ref} {issue.updated_at} {raw.get('comments')}") not in self._comments:
            self._comments[key] = self.github.comments(issue.ref) if raw.get("comments") != 0 else []
        comments = self._comments[key]
        return with_thread(self.github, with_true_author(self.github, issue), comments), comments


def _has_read_more(entry: SavedTriage, record: Record) -> bool:
    """Whether the run has triaged the issue again since the decision, as after the answer to its questions."""
    is_later = entry.result and entry.saved_at and record.updated_at and entry.saved_at > record.updated_at
    return bool(is_later) and reporters_text(entry.issue) != record.caretaker.conversation.basis.text


def _is_inboxs(record: Record, to_outbox: Collection[ActionKind]) -> bool:
    """Whether its round is a decision that went, or is still to go, where this inbox sends."""
    decided = record.caretaker.decided
    return bool(decided and decided.ruling and decided.is_rehearsal == is_rehearsal(to_outbox))


def _thread(issue: Issue, comments: list[Json]) -> list[Comment]:
    return [
        Comment(event.actor + ", through Caretaker," * is_ours, without_marker(event.comment.body))
        for event, is_ours in comment_events(issue, comments)
        if event.comment and event.comment.body
    ]


def _may_have_news(record: Record, raw: Json) -> bool:
    ours = record.caretaker
    known = len(ours.conversation.comments) + sum(
        each.role != "bot" for each in (ours.issue.replies if ours.issue else ())
    )
    return bool(record.undelivered) or raw.get("comments", 0) > known
