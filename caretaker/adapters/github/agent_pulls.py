"""Find the pull request that a coding agent has left."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import takewhile

from caretaker.adapters.github.api import GitHubApi
from caretaker.domain.issue.closing import closed_by
from caretaker.domain.issue.github_shapes import Json, moment_of
from caretaker.domain.record.record import Handover


def with_pulls(
    github: GitHubApi, repository: str, handovers: list[Handover], is_agents: Callable[[Json], bool]
) -> list[Handover]:
    """Give each hand-over the first pull request since its start that is from its run, or says it closes its issue."""
    if not handovers:
        return []
    since = min(each.at for each in handovers)
    listed = github.connection.pages(f"/repos/{repository}/pulls", state="all", sort="created", direction="desc")
    by_issue, by_run = defaultdict[int, list[Json]](list), dict[int, Json]()
    for pull in takewhile(lambda pull: moment_of(pull).at >= since, listed):
        if is_agents(pull):
            for number in closed_by(f"{pull['title']}\n{pull['body']}", repository):
                by_issue[number].insert(0, pull)
            by_run |= {int(run): pull for run in re.findall(r"^caretaker/(\d+)-", pull["head"]["ref"])}

    def pull_of(handover: Handover) -> Json | None:
        closing = (pull for pull in by_issue[handover.issue] if moment_of(pull).at >= handover.at)
        return by_run.get(handover.run_id or 0) or next(closing, None)

    return [with_pull(each, pull) if (pull := pull_of(each)) else each for each in handovers]


def with_pull(handover: Handover, pull: Json) -> Handover:
    state = "merged" if pull["merged_at"] else pull["state"]
    return handover.model_copy(update={"state": state, "pull": pull["number"], "pull_url": pull["html_url"]})
