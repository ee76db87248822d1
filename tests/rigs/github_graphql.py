"""GitHub's GraphQL API, as far as Caretaker asks it: a real executor over that part of the schema, with its limits."""

from functools import cache

from graphql import GraphQLError, build_schema, execute_sync, parse, validate

from tests.rigs.http import Response

POINTS_AN_HOUR = 1000
"""For an Action's token."""

_EVENT = "{ createdAt: DateTime!  actor: Actor }"
_PAGING = "first: Int, last: Int, after: String"
_SCHEMA = f"""
scalar GitObjectID
scalar DateTime
scalar BigInt
type Query {{ repository(owner: String!, name: String!): Repository  nodes(ids: [ID!]!): [Node]! }}
interface Node {{ id: ID! }}
interface Actor {{ login: String! }}
type User implements Actor {{ login: String! }}
type Bot implements Actor {{ login: String! }}
type PageInfo {{ hasNextPage: Boolean!  endCursor: String }}
input IssueFilters {{ since: DateTime }}
input IssueOrder {{ field: IssueOrderField!  direction: OrderDirection! }}
enum IssueOrderField {{ CREATED_AT }}
enum OrderDirection {{ ASC DESC }}
type Repository {{
  nameWithOwner: String!  issue(number: Int!): Issue
  issues({_PAGING}, filterBy: IssueFilters, orderBy: IssueOrder): IssueConnection!
}}
type IssueConnection {{ nodes: [Issue]  pageInfo: PageInfo! }}
enum IssueTimelineItemsItemType {{
  ISSUE_COMMENT LABELED_EVENT UNLABELED_EVENT CLOSED_EVENT REOPENED_EVENT ASSIGNED_EVENT MILESTONED_EVENT
}}
enum ReactionContent {{ THUMBS_UP THUMBS_DOWN LAUGH HOORAY CONFUSED HEART ROCKET EYES }}
type Issue {{
  number: Int!  title: String!  state: String!  stateReason: String  createdAt: DateTime!  lastEditedAt: DateTime
  author: Actor  authorAssociation: String!  repository: Repository!  duplicateOf: Issue
  timelineItems({_PAGING}, itemTypes: [IssueTimelineItemsItemType!]): IssueTimelineItemsConnection!
  reactions({_PAGING}, content: ReactionContent): ReactionConnection!
  userContentEdits({_PAGING}): UserContentEditConnection  comments({_PAGING}): IssueCommentConnection!
  closedByPullRequestsReferences({_PAGING}): PullRequestConnection
}}
enum PullRequestState {{ OPEN CLOSED MERGED }}
type UserContentEditConnection {{ nodes: [UserContentEdit] }}
type UserContentEdit {{ editedAt: DateTime!  editor: Actor }}
type IssueCommentConnection {{ nodes: [IssueComment] }}
type ReactionConnection {{ nodes: [Reaction] }}
type Reaction {{ createdAt: DateTime!  user: User }}
type ReactionGroup {{ content: ReactionContent!  reactors: ReactorConnection! }}
type ReactorConnection {{ totalCount: Int! }}
type IssueTimelineItemsConnection {{ nodes: [IssueTimelineItems]  pageInfo: PageInfo! }}
union IssueTimelineItems =
  IssueComment | LabeledEvent | UnlabeledEvent | ClosedEvent | ReopenedEvent | AssignedEvent | MilestonedEvent
type IssueComment implements Node {{
  id: ID!  createdAt: DateTime!  author: Actor  authorAssociation: String!  body: String!
  reactionGroups: [ReactionGroup!]  fullDatabaseId: BigInt  lastEditedAt: DateTime  editor: Actor  isMinimized: Boolean!
}}
type Label {{ name: String! }}
type LabeledEvent {{ createdAt: DateTime!  actor: Actor  label: Label! }}
type UnlabeledEvent {{ createdAt: DateTime!  actor: Actor  label: Label! }}
type ClosedEvent {{ createdAt: DateTime!  actor: Actor  closer: Closer }}
type ReopenedEvent {_EVENT}
type AssignedEvent {{ createdAt: DateTime!  actor: Actor  assignee: Assignee }}
union Assignee = Bot | User
type MilestonedEvent {_EVENT}
union Closer = Commit | ProjectV2 | PullRequest
type ProjectV2 {{ number: Int! }}
type Commit {{ oid: GitObjectID!  repository: Repository!  associatedPullRequests({_PAGING}): PullRequestConnection }}
type PullRequestConnection {{ nodes: [PullRequest] }}
type PullRequest {{
  number: Int!  state: PullRequestState!  merged: Boolean!  mergeCommit: Commit  repository: Repository!
  commits({_PAGING}): PullRequestCommitConnection!  files({_PAGING}): PullRequestChangedFileConnection
}}
type PullRequestCommitConnection {{ totalCount: Int! }}
type PullRequestChangedFileConnection {{ nodes: [PullRequestChangedFile]  totalCount: Int! }}
type PullRequestChangedFile {{ path: String! }}
"""
_CONTENTS = {"+1": "THUMBS_UP", "-1": "THUMBS_DOWN"}
_KINDS = ("labeled", "unlabeled", "closed", "reopened", "assigned", "milestoned")
_schema = cache(lambda: build_schema(_SCHEMA))


def answer(github, request):
    """Errors come with status 200, beside whatever data could be had."""
    document, problems, points = _checked(request.json["query"])
    if problems:
        return Response(200, {"errors": [{"message": each.message} for each in problems]})
    github.points += points
    if github.points > POINTS_AN_HOUR:
        return Response(200, {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]})

    def nodes(info, ids):
        if len(ids) > 100:
            raise GraphQLError("You may not provide more than 100 node ids.")
        comments = {f"IC_{each['id']}": each for issue in github.issues.values() for each in issue.comments}
        return [_comment(comments[id]) for id in ids]

    root = {"repository": lambda info, owner, name: _repository(github, f"{owner}/{name}".lower()), "nodes": nodes}
    done = execute_sync(_schema(), document, root, variable_values=request.json.get("variables"))
    errors = [{"message": error.message, **(error.extensions or {})} for error in done.errors or ()]
    return Response(200, {"data": done.data} | ({"errors": errors} if errors else {}))


@cache
def _checked(query):
    """A query costs a point for each hundred lists that it may open, however few it does."""
    document = parse(query)
    fragments = {each.name.value: each for each in document.definitions[1:]}

    def lists(node):
        node = fragments[node.name.value] if node.kind == "fragment_spread" else node
        inner = sum(map(lists, node.selection_set.selections)) if node.selection_set else 0
        sizes = [
            each.value.value for each in getattr(node, "arguments", None) or () if each.name.value in ("first", "last")
        ]
        return 1 + int(sizes[0]) * inner if sizes else inner

    problems = validate(_schema(), document)
    return document, problems, 0 if problems else max(round(lists(document.definitions[0]) / 100), 1)


def _not_found(what):
    return GraphQLError(f"Could not resolve to {what}.", extensions={"type": "NOT_FOUND"})


def _repository(github, name):
    kept = {n: each for (repository, n), each in github.issues.items() if repository == name and not each.deleted}
    if not kept:
        raise _not_found("a Repository")

    def issue(info, number):
        if number not in kept:
            raise _not_found("an Issue")
        return _issue(kept[number])

    def issues(info, **asked):
        changed = [each for each in kept.values() if each.updated_at >= asked["filterBy"]["since"]]
        changed.sort(key=lambda each: (each.created_at, each.number), reverse=asked["orderBy"]["direction"] == "DESC")
        page = _connection(changed)(info, **asked)
        return page | {"nodes": list(map(_issue, page["nodes"]))}

    return {"issue": issue, "issues": issues}


def _last_edit(comment, editor):
    is_edited = comment["updated_at"] != comment["created_at"]
    return {
        "fullDatabaseId": str(comment["id"]),
        "lastEditedAt": comment["updated_at"] if is_edited else None,
        "editor": _actor(editor or comment["user"]["login"]) if is_edited else None,
    }


def _issue(issue):
    def timeline(info, **asked):
        happened = [*issue.comments, *(each for each in issue.events if each["event"] in _KINDS and "id" in each)]
        wanted = [
            _event(issue, each) if "event" in each else _comment(each)
            for each in sorted(happened, key=lambda each: (each["created_at"], each["id"]))
            if (f"{each['event'].upper()}_EVENT" if "event" in each else "ISSUE_COMMENT") in asked["itemTypes"]
        ]
        return _connection(wanted)(info, **asked)

    def reactions(info, content, **asked):
        given = [each for each in issue.github.reactions.get(issue.path, ()) if _content(each["content"]) == content]
        return _connection([{"createdAt": each["created_at"], "user": each["user"]} for each in given])(info, **asked)

    return {
        "number": issue.number,
        "title": issue.title,
        "state": issue.state.upper(),
        "stateReason": issue.state_reason and issue.state_reason.upper(),
        "createdAt": issue.created_at,
        "lastEditedAt": issue.edited_at,
        "userContentEdits": {
            "nodes": [{"editedAt": e["created_at"], "editor": _actor(e["login"])} for e in issue.edits]
        },
        "comments": _connection(
            [_comment(each) | _last_edit(each, issue.github.editors.get(each["id"])) for each in issue.comments]
        ),
        "repository": {"nameWithOwner": issue.repository},
        "duplicateOf": lambda info: issue.duplicate_of and _issue(issue.duplicate_of),
        "author": _actor(issue.author),
        "authorAssociation": issue.association,
        "closedByPullRequestsReferences": _connection(issue.linked_pulls),
        "timelineItems": timeline,
        "reactions": reactions,
    }


def _actor(login):
    """An App's name has no `[bot]` here, and a deleted account is null."""
    kind = "Bot" if login.endswith("[bot]") or login == "Copilot" else "User"
    return None if login == "ghost" else {"__typename": kind, "login": login.removesuffix("[bot]")}


def _content(name):
    return _CONTENTS.get(name, name.upper())


def _comment(comment):
    counts = comment.get("reactions", {}).items()
    return {
        "__typename": "IssueComment",
        "id": f"IC_{comment['id']}",
        "createdAt": comment["created_at"],
        "author": _actor(comment["user"]["login"]),
        "authorAssociation": comment["author_association"],
        "body": comment["body"],
        "isMinimized": bool(comment.get("minimized")),
        "reactionGroups": [{"content": _content(name), "reactors": {"totalCount": count}} for name, count in counts],
    }


def _event(issue, event):
    return {
        "__typename": f"{event['event'].title()}Event",
        "createdAt": event["created_at"],
        "actor": _actor(event["actor"]["login"]),
        "label": event.get("label"),
        "assignee": event.get("assignee") and _actor(event["assignee"]["login"]),
        "closer": _closer(issue.github.closers.get(event["id"])),
    }


def _closer(fix):
    if fix is None:
        return None
    commit = {"__typename": "Commit", "oid": fix.commit, "repository": {"nameWithOwner": fix.repository}}
    pull = commit | {"__typename": "PullRequest", "number": fix.pull, "merged": True, "mergeCommit": commit}
    pull |= {"commits": _connection([{}] * fix.commits), "files": _connection([{"path": each} for each in fix.files])}
    commit["associatedPullRequests"] = _connection([pull] if fix.pull else [])
    return commit if fix.by_commit else pull


def _connection(nodes):
    def page(info, first=None, last=None, after=None, **filters):
        if not 0 < (first or last or 0) <= 100:
            raise GraphQLError("You must provide a `first` or `last` value of at most 100.")
        start = int(after or 0) if first else max(len(nodes) - last, 0)
        end = start + (first or last)
        more = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        return {"nodes": nodes[start:end], "totalCount": len(nodes), "pageInfo": more}

    return page
