"""Who counts on an issue. GitHub shows a private member of an organisation as a stranger, so roles are asked for."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from caretaker.domain.errors import CaretakerError
from caretaker.domain.issue.github_shapes import comment_events
from caretaker.domain.issue.issue import Activity, Command, Issue
from caretaker.domain.record.commands import command_in
from caretaker.domain.record.record import Record
from caretaker.domain.verdict.status import TRIAGED
from caretaker.worker.ports import GitHub

# Each costs a request, and a popular issue has hundreds of bystanders.
MAX_ROLES_ASKED = 20
_VOUCHED = "COLLABORATOR"


def may_command(github: GitHub | None, repository: str, user: str, otherwise: bool) -> bool:
    """Whether the user may give a command. `otherwise` is the answer where GitHub gives none."""
    role = github.can_triage(repository, user, fresh=True) if github else None
    return otherwise if role is None else role


def hidden_members(github: GitHub | None, activities: Iterable[Activity]) -> set[str]:
    """The maintainers among the latest commenters who pass for bystanders."""
    unknown = [a for a in activities if a.comment and not (a.by_reporter or a.by_member or a.by_bot)]
    latest = list(dict.fromkeys((a.issue.ref.repository, a.actor) for a in reversed(unknown)))[:MAX_ROLES_ASKED]
    return {user for repository, user in latest if github and github.can_triage(repository, user)}


def with_true_author(github: GitHub | None, issue: Issue) -> Issue:
    """The issue, marked as a maintainer's if its author is a private member. Triage can do without the answer."""
    if github and issue.author and not (issue.by_maintainer or issue.by_app):
        with suppress(CaretakerError):
            if github.can_triage(issue.ref.repository, issue.author):
                return replace(issue, association=_VOUCHED)
    return issue


def with_comments_since_plan(github: GitHub | None, record: Record | None, command: Command) -> Command:
    """An approval, with the maintainers' comments that the plan was not made from. Other commands stay as they are."""
    if command.name != "approve" or not (record and record.status == TRIAGED and (issue := record.caretaker.issue)):
        return command
    read = record.caretaker.conversation.basis.read_up_to
    replies = [reply for reply in issue.replies if reply.role == "maintainer" and reply.number > read]
    if github:  # a stored reply does not say who wrote it, and a member of the organisation may have no role here
        listed = comment_events(issue, github.comments(issue.ref))
        since = [a for a, is_ours in listed if not (is_ours or a.by_bot) and a.comment and a.comment.number > read]
        known = {each.actor: each.by_member for each in since if each.by_member or each.by_reporter}
        maintainers = {user for user, guess in known.items() if may_command(github, issue.ref.repository, user, guess)}
        maintainers |= hidden_members(github, since)
        replies = [each.comment for each in since if each.comment and each.actor in maintainers]
    return replace(
        command, said=(*command.said, *(reply.body for reply in reversed(replies) if reply.id != command.id))
    )


def vetted(github: GitHub | None, activities: Iterable[Activity]) -> list[Activity]:
    """The activities without the comments of bystanders and bots, and with maintainers' commands read."""
    activities = [each for each in activities if not (each.comment and each.by_bot)]
    members, counted = hidden_members(github, activities), []
    roles: dict[str, bool] = {}
    for each in activities:
        each = replace(each, association=_VOUCHED) if each.actor in members else each
        if each.comment and each.kind == "commented" and (command := command_in(each.comment.body)):
            if each.actor not in roles and (each.by_member or each.by_reporter):
                roles[each.actor] = may_command(github, each.issue.ref.repository, each.actor, each.by_member)
            if roles.get(each.actor):
                reply = each.comment
                given = Command(command, each.actor, reply.id, reply.updated_at, int(reply.id), (reply.body,))
                each = replace(each, command=given)
                each = each if command == "triage" else replace(each, kind="commanded", comment=None)
        if each.comment is None or each.command or each.by_reporter or each.by_member:
            counted.append(each)
    return counted
