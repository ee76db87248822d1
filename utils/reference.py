"""Write the manual's reference tables from the code: make reference

A table stands between `<!-- make reference: NAME -->` and `<!-- end -->`, and the rest of its page is written by hand.
Keys and settings are described by their fields' docstrings, which Python discards, so a job pays nothing for them.
"""

import ast
import inspect
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel
from typer.main import get_group

from caretaker.cli.main import COMMANDS_BY_JOB, app
from caretaker.domain.config import Config
from caretaker.domain.verdict.status import OUR_STATUSES, state_in_words
from caretaker.domain.verdict.table import VERDICTS
from caretaker.setup.settings import Settings

ROOT = Path(__file__).parent.parent
_MARKED = re.compile(r"(?s)(<!-- make reference: (\w+) -->\n).*?(<!-- end -->)")
_SET_BY_CLOUD_RUN = "Set by Cloud Run"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(cells)} |\n" for cells in (heads, *rows))
    return "".join([head, "|---" * len(heads), "|\n", *body])


def code(names: Iterable[str], between: str = ", ") -> str:
    return between.join(f"`{name}`" for name in names)


def meaning(model: type[BaseModel], name: str) -> str:
    """A field's docstring, and its default where that is not empty or off."""
    body = ast.parse(inspect.getsource(model)).body[0].body  # type: ignore[attr-defined]
    for field, after in pairwise(body):
        if isinstance(field, ast.AnnAssign) and ast.unparse(field.target) == name and isinstance(after, ast.Expr):
            text, default = " ".join(ast.literal_eval(after.value).split()), model.model_fields[name].default
            if not default or isinstance(default, dict):
                return text
            return f"{text} Default: `{default if isinstance(default, str) else format(default, 'g')}`."
    raise SystemExit(f"Describe {model.__name__}.{name} in a docstring under the field.")


def options_of(command: Any) -> list[Any]:
    return [param for param in command.params if param.param_type_name == "option"]


def commands() -> str:
    rows, group = [], get_group(app)
    for name in (name for names in COMMANDS_BY_JOB.values() for name in names):
        command = group.commands[name]
        words = [
            (param.metavar or str(param.name).upper()).join(("", "") if param.required else "[]")
            for param in command.params
            if param.param_type_name == "argument"
        ]
        flags = code((option.opts[0] for option in options_of(command)), " ")
        rows.append((f"`{' '.join([name, *words])}`", command.get_short_help_str(200), flags))
    return table(("Command", "Use it to", "Options"), rows)


def options() -> str:
    users: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, command in get_group(app).commands.items():
        for option in options_of(command):
            users[code(option.opts)][option.help].append(name)
    rows = []
    for flags, helps in sorted(users.items()):
        usual, *others = sorted(helps, key=lambda text: -len(helps[text]))
        rows.append((flags, " ".join([usual, *(f"For {code(helps[text])}: {text}" for text in others)])))
    return table(("Option", "Meaning"), rows)


def _keys(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, field in model.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from _keys(field.annotation, f"{name}.")
        elif not prefix and name == "labels":
            named = (key + (f" = {json.dumps(label)}" if label else "") for key, label in field.default.items())
            yield "`labels`", f"{meaning(model, name)} The keys are {code(named)}."
        elif name == "comments":
            yield "`comments`", f"{meaning(model, name)} The keys are {code(field.default)}."
        else:
            yield f"`{prefix}{name}`", meaning(model, name)


def config() -> str:
    return table(("Key", "Meaning"), _keys(Config))


def findings() -> str:
    rows = ((each.title, f"`{each.name}`", code(each.handlings)) for each in VERDICTS if each.handlings)
    others = ", ".join(f"{each.title} (`{each.name}`)" for each in VERDICTS if not each.handlings)
    return f"{table(('Finding', 'Key under `verdicts`', 'Choices'), rows)}\nThe other findings are {others}.\n"


def states() -> str:
    return table(("`status`", "The issue is"), ((f"`{each}`", state_in_words(each)) for each in OUR_STATUSES))


def settings() -> str:
    sections = []
    for heading, source in re.findall(r"(?m)^    # (.+)\n((?:    .*\n)+)", inspect.getsource(Settings)):
        names = [name for name in Settings.model_fields if f"\n    {name}:" in f"\n{source}"]
        if heading == _SET_BY_CLOUD_RUN:
            sections.append(f"Cloud Run itself sets {code(map(str.upper, names))}.\n")
        else:
            rows = ((f"`{name.upper()}`", meaning(Settings, name)) for name in names)
            sections.append(f"## {heading}\n\n{table(('Variable', 'Meaning'), rows)}")
    return "\n".join(sections)


def action() -> str:
    described = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
    inputs = (
        (f"`{name}`", each["description"] + (f" Default: `{each['default']}`." if "default" in each else ""))
        for name, each in described["inputs"].items()
    )
    outputs = ((f"`{name}`", each["description"]) for name, each in described["outputs"].items())
    return f"{table(('Input', 'Meaning'), inputs)}\n{table(('Output', 'Meaning'), outputs)}"


TABLES: dict[str, Callable[[], str]] = {
    each.__name__: each for each in (commands, options, config, findings, states, settings, action)
}


def refreshed(page: str) -> str:
    return _MARKED.sub(lambda marked: f"{marked[1]}\n{TABLES[marked[2]]()}\n{marked[3]}", page)


def main() -> None:
    for path in ROOT.glob("docs/*.md"):
        path.write_text(refreshed(path.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
