"""Write a commented config with what the repository's recent issues bear out."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jinja2 import Template

from caretaker.disk.files import replacing
from caretaker.domain.config import CONFIG_PATH, Config, parse_config
from caretaker.domain.errors import CaretakerError, InputError
from caretaker.domain.issue.issue import Issue, split_repository
from caretaker.domain.issue.labels import label_key, usually_holds
from caretaker.domain.text.wording import Notify
from caretaker.domain.verdict.table import VERDICTS
from caretaker.issues.templates import read_templates
from caretaker.repo.checkout import Checkout, Folder
from caretaker.repo.kinds import FileKind, kind_of
from caretaker.repo.remotes import checkout_root, remotes_of
from caretaker.search.labels.model import LabelModel
from caretaker.search.labels.proposal import EFFORTS, match_labels, propose_groups, spaced
from caretaker.search.labels.trials import LabelTrial
from caretaker.setup.evidence import Evidence, is_proven, quoted
from caretaker.setup.wiring import Wiring
from caretaker.triage.exported_issues import of_repository

_TEMPLATE = Path(__file__).parent / "caretaker.toml.j2"
_LEGAL_NAME = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,50}")
_CONTAINERS = {"src", "packages", "crates", "apps", "libs", "lib", "pkg", "internal", "modules", "services"}


class Written(NamedTuple):
    path: Path
    model: LabelModel | None
    learned: list[LabelTrial]
    """The learned labels that are turned on."""


class _Project(NamedTuple):
    labels: dict[str, str]
    """Each with its description."""
    types: list[str]
    issues: Sequence[Issue]
    model: LabelModel | None


def write_config(
    wiring: Wiring, repo_dir: Path | None, repository: str | None, export: Sequence[Issue], force: bool, notify: Notify
) -> Written:
    checkout = Folder(repo_dir or checkout_root(Path.cwd()))
    checkout.require_files()
    path = checkout.root / CONFIG_PATH
    if path.exists() and not force:
        raise InputError(f"{path} exists already. Edit it, or add --force to replace it.")
    repository = "/".join(split_repository(repository)) if repository else next(iter(remotes_of(checkout.root)), None)
    labels, types, issues, model = (
        _from_export(wiring, export, repository) if export else _from_github(wiring, repository, notify)
    )
    evidence = Evidence(issues, read_templates(checkout))
    kinds = evidence.kinds(labels, types)
    typed = {key.removesuffix(".type"): each.value for key, each in kinds.items() if each.is_on and ".type" in key}
    chosen = evidence.labels(labels, typed.values())
    turned_off = {key for key, each in chosen.items() if not each.value}
    areas: dict[str, list[str]] = {}
    for folder in _areas(checkout):
        name = folder.rpartition("/")[2]
        label = next(iter(match_labels(labels, re.escape(spaced(name)))), f"area/{name}"[:50])
        areas.setdefault(label, []).append(f"/{folder}/")
    render = partial(
        Template(_TEMPLATE.read_text("utf-8"), trim_blocks=True, keep_trailing_newline=True).render,
        defaults=Config().model_dump(),
        verdicts=VERDICTS,
        evidence=evidence,
        chosen=chosen,
        kinds=kinds,
        unmarked=[key for key in ("feature", "question") if key in turned_off and key not in typed],
        plans_go_unmarked=not turned_off.isdisjoint(EFFORTS),
        areas=areas,
        # An export lacks the labels that no issue has, and a list would stop those from holding a plan.
        knows_all_labels=not export,
        holding=[name for name in labels if usually_holds(name) and name not in (c.value for c in chosen.values())],
        groups=propose_groups(labels, model),
        toml=quoted,
    )
    config = parse_config(render(), CONFIG_PATH)
    learned = [trial for trial in (model.trials if model else ()) if trial.name in labels and is_proven(trial, config)]
    with replacing(path, private=False) as file:
        file.write(render(learned=learned).encode(errors="replace"))
    return Written(path, model, learned)


def _from_export(wiring: Wiring, export: Sequence[Issue], repository: str | None) -> _Project:
    issues = of_repository(export, repository or "")
    labels = {label_key(name): name for issue in issues for name in issue.labels if _LEGAL_NAME.fullmatch(name)}
    types = sorted({issue.type for issue in issues if _LEGAL_NAME.fullmatch(issue.type)})
    return _Project(dict.fromkeys(sorted(labels.values()), ""), types, issues, wiring.learner.learn(issues, Config()))


def _from_github(wiring: Wiring, repository: str | None, notify: Notify) -> _Project:
    known = _Project({}, [], [], None)
    if repository is None:
        notify("No remote names a repository. Run it again with --force, and --repository owner/repo or --issues FILE.")
        return known
    try:
        known = _Project(wiring.github.labels(repository), wiring.github.issue_types(repository), [], None)
        notify(f"Reading the issues of {repository}…")
        model = wiring.learner.refresh(repository, Config())
        return known._replace(issues=wiring.learner.labelled_by_people(repository), model=model)
    except CaretakerError as error:
        notify(f"The labels or issues of {repository} could not be read, so no choice can be checked. {error}")
        return known


def _areas(checkout: Checkout) -> list[str]:
    """The main folders of source, looking inside one that only holds packages."""
    sources = [path.split("/")[:-1] for path in checkout.files if kind_of(path) is FileKind.SOURCE and "/" in path]
    tops = Counter(parts[0] for parts in sources)
    holders = {top for top, count in tops.items() if top in _CONTAINERS or count > 0.8 * len(sources)}
    sizes = Counter("/".join(parts[: 1 + (parts[0] in holders)]) for parts in sources if parts[0][0] != ".")
    return sorted(folder for folder, _ in sizes.most_common(20))
