"""The searches that need no model. Each answers row by row, with None for a row that holds no issue."""

import os
from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING

from caretaker.disk.home import index_folder
from caretaker.domain.errors import InputError, SettingsError
from caretaker.domain.issue.github_shapes import reopened_in
from caretaker.domain.issue.issue import Issue
from caretaker.issues.sources import InputRow
from caretaker.repo.checkout import Checkout
from caretaker.search.files.leads import Leads
from caretaker.setup.inputs import Inputs

if TYPE_CHECKING:
    from caretaker.search.files.locator import Locator
    from caretaker.search.fixes.finder import FixFinder
    from caretaker.search.fixes.found import Fixes
    from caretaker.search.labels.model import Suggestion
    from caretaker.search.threads.similar import Similar


class _Searched:
    """A checkout, ready for any number of issues."""

    def __init__(self, inputs: Inputs, row: InputRow) -> None:
        from caretaker.issues.templates import read_templates
        from caretaker.search.files.locator import Locator

        whole = inputs.checkout_for(row)
        whole.require_files()
        self.checkout, self.cache_dir = whole.without(_excluded(inputs, whole)), index_folder(whole.root)
        self.locator, self._templates = Locator(self.checkout, self.cache_dir), read_templates(whole)

    def read(self, issue: Issue) -> tuple[str, str]:
        from caretaker.issues.report import read_report

        report = read_report(issue.title, issue.body, self._templates)
        return report.title, report.with_replies(issue.replies)


def locate(inputs: Inputs, top: int) -> Iterator[tuple[InputRow, Leads | None]]:
    opened = {}
    for row in inputs.rows():
        if row.issue is None:
            yield row, None
            continue
        if (place := inputs.place_of(row)) not in opened:
            opened[place] = _Searched(inputs, row)
        yield row, opened[place].locator.locate(*opened[place].read(row.issue), top)


def fixed(inputs: Inputs, top: int) -> Iterator[tuple[InputRow, "Fixes | None"]]:
    from caretaker.search.fixes.finder import FixFinder

    rows, opened = list(inputs.rows()), {}
    for row in rows:
        if (issue := row.issue) is None:
            yield row, None
            continue
        if (place := inputs.place_of(row)) not in opened:
            searched = _Searched(inputs, row)
            finder = FixFinder(searched.checkout, searched.cache_dir)
            finder.prepare(each.issue for each in rows if each.issue and inputs.place_of(each) == place)
            opened[place] = searched, finder
        searched, finder = opened[place]
        yield row, fixes_of(inputs, issue, *searched.read(issue), searched.locator, finder, top)


def fixes_of(
    inputs: Inputs, issue: Issue, title: str, text: str, locator: "Locator", finder: "FixFinder", top: int
) -> "Fixes":
    leads = locator.locate(title, text)
    found = finder.find(issue, title, text, leads, top)
    # The timeline costs a request, so it is read only where it can change the answer.
    if inputs.remote and (found.strong or issue.reopened_at):
        reopened = reopened_in(inputs.wiring.github.events(issue.ref)) or issue.reopened_at
        if reopened != issue.reopened_at:
            return finder.find(replace(issue, reopened_at=reopened), title, text, leads, top)
    return found


def _excluded(inputs: Inputs, checkout: Checkout) -> list[str]:
    # Checked by name first, since reading a config slows the start.
    if not (os.environ.get("CARETAKER_CONFIG", "").strip() or ".github/caretaker.toml" in checkout.files):
        return []
    from caretaker.triage.workspace import setup_in

    try:
        return (inputs.wiring.operator_setup or setup_in(checkout))[0].exclude
    except SettingsError as error:
        inputs.notify(f"No path is left out, because the config cannot be used. {error}")
        return []


def similar(
    inputs: Inputs, export: list[InputRow] | None, top: int
) -> Iterator[tuple[InputRow, "list[Similar] | None"]]:
    indexes = {}
    for row in inputs.rows():
        if row.issue is None:
            yield row, None
            continue
        if (repository := row.issue.ref.repository.lower()) not in indexes:
            indexes[repository] = inputs.wiring.earlier_issues.index(
                _past_issues(inputs, export, repository, whole=True)
            )
        yield row, indexes[repository].rank(row.issue, top)


def labels(
    inputs: Inputs, export: list[InputRow] | None, top: int
) -> Iterator[tuple[InputRow, "list[Suggestion] | None"]]:
    rows, models = list(inputs.rows()), {}
    asked = [row.issue for row in rows if row.issue]
    for row in rows:
        if row.issue is None:
            yield row, None
            continue
        if (repository := row.issue.ref.repository.lower()) not in models:
            first = min(each.ref.number or inf for each in asked if each.ref.repository.lower() == repository)
            earlier = [each for each in _past_issues(inputs, export, repository) if each.ref.number < first]
            on_github = repository if export is None else None
            model = models[repository] = inputs.wiring.earlier_issues.learn(earlier, inputs.config_for(row), on_github)
            if model.caveat:
                inputs.notify(model.caveat)
        # Its own labels would only hide their rivals, and the command is often used to compare with them.
        yield row, models[repository].suggest(replace(row.issue, labels=()), top)


def _past_issues(inputs: Inputs, export: list[InputRow] | None, repository: str, whole: bool = False) -> list[Issue]:
    if export is not None:
        known = [row.issue for row in export if row.issue]
        # An export of several repositories is narrowed to the issue's own.
        return [issue for issue in known if issue.ref.repository.lower() == repository] or known
    if repository.startswith("local/"):
        raise InputError("The issue names no repository. Give --issues an export of earlier ones.")
    earlier_issues = inputs.wiring.earlier_issues
    return earlier_issues.cache.issues(repository) if whole else earlier_issues.history(repository)
