"""`caretaker similar` and `labels`: what a repository's earlier issues say about one."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from math import inf

from caretaker.cli.console import notice, say
from caretaker.cli.search import answer_each
from caretaker.cli.widgets import show_table
from caretaker.domain.config import Config
from caretaker.domain.errors import InputError
from caretaker.domain.issue.github_shapes import read_events
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.threads import as_filed
from caretaker.issues.sources import InputRow
from caretaker.issues.templates import Templates, read_templates
from caretaker.repo.checkout import Folder
from caretaker.search.answers import labels_json, similar_json
from caretaker.search.labels.model import LabelModel, Suggestion
from caretaker.search.threads.similar import Similar, SimilarIndex
from caretaker.setup.inputs import Inputs
from caretaker.triage.exported_issues import of_repository
from caretaker.triage.labelling import as_triage_would
from caretaker.triage.stages.quality import at_a_glance


def similar(inputs: Inputs, issues: str | None, top: int, as_json: bool) -> int:
    wiring, (export, status) = inputs.wiring, inputs.earlier(issues)

    @cache
    def index_of(repository: str) -> SimilarIndex:
        threads = None if export is None else [row.thread for row in export]
        earlier = _issues_of(repository, threads, lambda name: wiring.issue_cache.with_threads(name).issues)
        return wiring.earlier_issues.index(earlier)

    def matches(row: InputRow, issue: Issue) -> list[Similar]:
        return index_of(issue.ref.repository.lower()).rank(issue, top)

    return answer_each(inputs.rows(), matches, similar_json if as_json else None, _show_similar) or status


def labels(inputs: Inputs, issues: str | None, top: int, as_json: bool) -> int:
    wiring, (export, status) = inputs.wiring, inputs.earlier(issues)
    exported = None if export is None else [row.thread for row in export]
    rows, models = list(inputs.rows()), dict[str, tuple[LabelModel, Config, Templates]]()

    def learn(repository: str, row: InputRow) -> tuple[LabelModel, Config, Templates]:
        asked = (each.issue.ref for each in rows if each.issue)
        first = min(ref.number or inf for ref in asked if ref.repository.lower() == repository)
        earlier = [each for each in _issues_of(repository, exported, wiring.learner.history) if each.ref.number < first]
        folder = inputs.folder_for(row)
        # An export is read with no request to GitHub.
        config = wiring.configs.find(folder, repository if inputs.remote else None) or Config()
        model = wiring.learner.learn(earlier, config, repository if export is None else None)
        if model.caveat:
            notice(model.caveat)
        elif not (as_json or config.learned_labels.apply):
            notice("Triage sets the labels marked `apply` only once the config has `learned_labels.apply = true`.")
        # The folder may be any that the user is in, and listing it would be slow.
        templates = read_templates(Folder(folder)) if folder and (folder / ".github").is_dir() else Templates()
        return model, config, templates

    def taken_off(issue: Issue) -> list[str]:
        # Without credentials, a backlog's events would use up the hour's requests.
        if not (issue.is_open and inputs.remote and (inputs.remote.number or wiring.has_github)):
            return []
        events = read_events(wiring.github.events(issue.ref))
        return [each.label for each in events if each.kind == "unlabeled"]

    def suggestions(row: InputRow, issue: Issue) -> list[Suggestion]:
        if (repository := issue.ref.repository.lower()) not in models:
            models[repository] = learn(repository, row)
        model, config, templates = models[repository]
        # A closed issue is asked about to compare with how it was labelled.
        asked = issue if issue.is_open else as_filed(issue)
        found = at_a_glance(asked, config, templates)
        return as_triage_would(model, asked, found, config, top, cache(partial(taken_off, issue)))

    return answer_each(rows, suggestions, labels_json if as_json else None, _show_labels) or status


def _issues_of(repository: str, export: list[Issue] | None, fetch: Callable[[str], list[Issue]]) -> Sequence[Issue]:
    if export is not None:
        return of_repository(export, repository)
    if repository.startswith("local/"):
        raise InputError("The issue names no repository. Give --issues an export of earlier ones.")
    return fetch(repository)


def _show_similar(matches: list[Similar]) -> None:
    strong = [match for match in matches if match.strong]
    for match in strong:
        ending = "closed with no fix" if match.issue.is_declined else "closed: related, perhaps a regression"
        closed = "" if match.issue.is_open else f"  ({ending})"
        say(f"  #{match.issue.ref.number}  {match.score:.2f}  {match.issue.title}{closed}")
    if not strong:
        say("  No earlier issue is a strong match." + (" --json lists the weak ones." if matches else ""))


def _show_labels(suggestions: list[Suggestion]) -> None:
    show_table(("apply" if each.apply else "", f"{each.score:.0%}", each.name, each.why) for each in suggestions)
    if not suggestions:
        say("  No earlier issue has a label to learn from.")
