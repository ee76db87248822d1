"""Write a commented config from the repository's labels, history and layout."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from jinja2 import Template

from caretaker.disk.files import replacing
from caretaker.domain.config import CONFIG_PATH, Config, parse_config
from caretaker.domain.errors import CaretakerError, InputError
from caretaker.domain.issue.issue import split_repository
from caretaker.domain.issue.labels import has_label, usually_holds
from caretaker.domain.text.wording import Notify
from caretaker.domain.verdict.table import VERDICTS
from caretaker.repo.checkout import Checkout, Folder
from caretaker.repo.kinds import FileKind, kind_of
from caretaker.repo.remotes import checkout_root, remotes_of
from caretaker.search.labels.model import LabelModel
from caretaker.search.labels.proposal import (
    match_label,
    propose_groups,
    propose_kinds,
    propose_verdict_labels,
    spaced,
)
from caretaker.setup.wiring import Wiring

_CONTAINERS = {"src", "packages", "crates", "apps", "libs", "lib", "pkg", "internal", "modules", "services"}


class Written(NamedTuple):
    path: Path
    labels_used: int
    model: LabelModel | None
    groups: list[str]
    """The label groups that are turned on."""


def write_config(wiring: Wiring, repo_dir: Path | None, repository: str | None, force: bool, notify: Notify) -> Written:
    checkout = Folder(repo_dir or checkout_root(Path.cwd()))
    checkout.require_files()
    path = checkout.root / CONFIG_PATH
    if path.exists() and not force:
        raise InputError(f"{path} exists already. Edit it, or add --force to replace it.")
    repository = "/".join(split_repository(repository)) if repository else next(iter(remotes_of(checkout.root)), None)
    labels, types, model = _read(wiring, repository, notify)
    found, kinds = propose_verdict_labels(labels), propose_kinds(labels, types)
    areas: dict[str, list[str]] = {}
    for folder in _areas(checkout):
        name = folder.rpartition("/")[2]
        areas.setdefault(match_label(labels, re.escape(spaced(name))) or f"area/{name}"[:50], []).append(f"/{folder}/")
    taken = {*found.values(), *(name for name in labels if has_label(Config().labels.values(), name))}
    groups = propose_groups(labels, taken, model)
    template = Template(
        (Path(__file__).parent / "caretaker.toml.j2").read_text("utf-8"), trim_blocks=True, keep_trailing_newline=True
    )
    text = template.render(
        defaults=Config().model_dump(),
        verdicts=VERDICTS,
        found=found,
        areas=areas,
        existing=labels,
        holding=[name for name in labels if usually_holds(name) and name not in found.values()],
        learned=bool(model and any(trial.applied for trial in model.trials)),
        kinds=kinds,
        groups=groups,
        toml=lambda value: json.dumps(value, ensure_ascii=False).replace("\x7f", ""),
    )
    used = parse_config(text, CONFIG_PATH).all_labels | set(found.values())
    with replacing(path, private=False) as file:
        file.write(text.encode())
    return Written(path, len(used & set(labels)), model, [name for name, each in groups.items() if each.is_on])


def _read(
    wiring: Wiring, repository: str | None, notify: Notify
) -> tuple[dict[str, str], list[str], LabelModel | None]:
    """The labels with their descriptions, the issue types, and what the history teaches."""
    if repository is None:
        notify("No remote names a repository, so its labels are unknown. Use --force --repository owner/repo.")
        return {}, [], None
    try:
        labels, types = wiring.github.labels(repository), wiring.github.issue_types(repository)
    except CaretakerError as error:
        notify(f"The labels of {repository} could not be read, so the default names are used. {error}")
        return {}, [], None
    try:
        notify(f"Reading the issues of {repository}…")
        return labels, types, wiring.learner.refresh(repository, Config())
    except CaretakerError as error:
        notify(f"The issues could not be read, so no labels were learned. {error}")
        return labels, types, None


def _areas(checkout: Checkout) -> list[str]:
    """The main folders of source, looking inside one that only holds packages."""
    sources = [path.split("/")[:-1] for path in checkout.files if kind_of(path) is FileKind.SOURCE and "/" in path]
    tops = Counter(parts[0] for parts in sources)
    holders = {top for top, count in tops.items() if top in _CONTAINERS or count > 0.8 * len(sources)}
    sizes = Counter("/".join(parts[: 1 + (parts[0] in holders)]) for parts in sources if parts[0][0] != ".")
    return sorted(folder for folder, _ in sizes.most_common(20))
