"""Which powers a backtest's evidence supports. A power is earned by a lower bound, so a handful earns none."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.config import Config
from caretaker.domain.verdict.holds import Facts, why_held
from caretaker.domain.verdict.result import has_only_leads
from caretaker.domain.verdict.table import VERDICTS
from caretaker.evaluate.endings import is_real_bug, is_unwanted
from caretaker.evaluate.grading import Grade, Move, hold_against
from caretaker.evaluate.label_metrics import learned_labels_set
from caretaker.evaluate.rates import interval, with_interval

FEWEST = 20
_PLANS_RIGHT, _UNWANTED_SPARED, _REFUSALS_RIGHT, _BUGS_SPARED = 0.5, 0.5, 0.8, 0.9

Graded = tuple[SavedTriage, Grade]


class Bar(NamedTuple):
    """A rate that a power must reach."""

    hits: int
    total: int
    least: float
    words: str
    unknown: int = 0
    """These earn a power nothing, but neither do they speak against it."""

    @property
    def advice(self) -> str:
        if self.total < FEWEST:
            return "more"
        if (interval(self.hits, self.total) or (0, 1))[0] >= self.least:
            return "on"
        return "off" if (interval(self.hits + self.unknown, self.total) or (0, 1))[1] < self.least else "more"

    def __str__(self) -> str:
        if self.total < FEWEST:
            return f"{self.hits} of {self.total} {self.words}, and it takes {FEWEST} to tell"
        return f"{with_interval(self.hits, self.total)} {self.words}, where {self.least:.0%} is needed"


class Power(NamedTuple):
    name: str
    bars: list[Bar]
    on: list[str]
    off: list[str]
    """The lines that switch it so. `off` has none unless the run had it on."""


def advise(cases: Sequence[Graded]) -> list[dict[str, Any]]:
    """For each power that the run could have used: `on`, `off` or `more` cases, why, and the lines that do it."""
    if not cases:
        return []
    config, rows = cases[-1][0].saved_config, []
    for power in (*_agents(cases, config), *_closing(cases, config), *_replies(cases, config), *_labels(cases, config)):
        if power.bars[0].total:
            advice = min((bar.advice for bar in power.bars), key=("off", "more", "on").index)
            why = "; ".join(str(bar) for bar in power.bars if bar.advice == advice)
            lines = {"on": power.on, "off": power.off}.get(advice, [])
            rows.append({"power": power.name, "advice": advice, "why": why, "lines": lines})
    return rows


def _agents(cases: Sequence[Graded], config: Config) -> Iterator[Power]:
    plans = [(entry, graded) for entry, graded in cases if graded.move.act == "plan" and _would_go(entry, config)]
    unwanted = sum(is_unwanted(graded.truth) for _, graded in cases)
    spared = unwanted - sum(is_unwanted(graded.truth) for _, graded in plans)
    # Or no number of cases would do for a project that links few fixes. Unwanted work is always known, so none hides.
    checked = [(entry, graded) for entry, graded in plans if graded.mark != "unknown"]
    bars = [
        _agreement(checked, _PLANS_RIGHT, "plans that could be checked went to wanted work in the right place"),
        Bar(spared, unwanted, _UNWANTED_SPARED, "unwanted issues got no agent"),
    ]
    on, off = ['verdicts.ok = "ready"'] if config.verdicts["ok"] != "ready" else [], ['verdicts.ok = "label"']
    if any(entry.result and has_only_leads(entry.result) for entry, _ in plans):
        on, off = [*on, "CARETAKER_OFFLINE_READY=true"], ["CARETAKER_OFFLINE_READY=false"]
    is_on = any(entry.ready for entry, _ in plans)
    yield Power("Sending agents without approval", bars, [*on, "CARETAKER_APPROVAL=never"], off if is_on else [])


def _would_go(entry: SavedTriage, config: Config) -> bool:
    """Whether its plan would be sent with the power on. A suspected cause, for one, is held even then."""
    assert entry.result
    result = entry.result | {"run": entry.result["run"] | {"offline_ready": has_only_leads(entry.result)}}
    issue = replace(entry.issue, labels=entry.plan.all_labels)
    return entry.ready or not why_held(Facts(issue, result, hold_labels=config.hold.labels))


def _closing(cases: Sequence[Graded], config: Config) -> Iterator[Power]:
    for row in (row for row in VERDICTS if "auto-close" in row.handlings):
        closed = [
            (e, hold_against(Move("close", row.name), graded.truth))
            for e, graded in cases
            if graded.move.finding == row.name and _is_sure(e)
        ]
        on = [f'verdicts.{row.name} = "auto-close"']
        off = [f'verdicts.{row.name} = "label"'] if config.verdicts[row.name] == "auto-close" else []
        yield Power(f'Auto-close for "{row.title}"', _refusals(closed, cases), on, off)


def _replies(cases: Sequence[Graded], config: Config) -> Iterator[Power]:
    drafts = [case for case in cases if case[1].move.act == "reply" and _is_sure(case[0])]
    rows = [row for row in VERDICTS if row.draft]
    bars = {row.draft: _refusals([case for case in drafts if case[1].move.finding == row.name], cases) for row in rows}
    # They share one key, so each gets the line for all of them.
    kept = [kind for kind in config.replies.post if all(bar.advice != "off" for bar in bars[kind])]
    earned = [kind for kind, each in bars.items() if all(bar.advice == "on" for bar in each)]
    lines = [f"replies.post = {json.dumps(list(dict.fromkeys([*kept, *earned])))}"]
    for row in rows:
        off = lines if row.draft in config.replies.post else []
        yield Power(f'Posting drafts for "{row.title}"', bars[row.draft], lines, off)


def _labels(cases: Sequence[Graded], config: Config) -> Iterator[Power]:
    right, bare = list[bool](), 0
    for entry, graded in cases:
        if truth := graded.truth.labels:
            names = learned_labels_set(entry, truth)
            right += map(truth.was_set, names)
            bare += 0 if truth.actual else len(names)
    words = "were set by the maintainers too" + (f" ({bare} went on issues that nobody labelled)" if bare else "")
    bar = Bar(sum(right), len(right), config.learned_labels.precision, words)
    off = ["learned_labels.apply = false"] if config.learned_labels.apply else []
    yield Power("Applying learned labels", [bar], ["learned_labels.apply = true"], off)


def _refusals(chosen: Sequence[Graded], cases: Sequence[Graded]) -> list[Bar]:
    bugs = sum(is_real_bug(graded.truth) for _, graded in cases)
    spared = bugs - sum(graded.turns_away_real_bug for _, graded in chosen)
    agreement = _agreement(chosen, _REFUSALS_RIGHT, "agreed with the ending")
    return [agreement, Bar(spared, bugs, _BUGS_SPARED, "real bugs were not turned away")]


def _agreement(chosen: Sequence[Graded], least: float, words: str) -> Bar:
    """The judge can overrule a right file, and settle what the ending leaves open. It cannot overrule an ending."""
    marks = []
    for entry, graded in chosen:
        answer = entry.opinion.answer if entry.opinion and graded.move.act != "close" else ""
        is_settled = answer == "same" and graded.mark == "unknown"
        marks.append("wrong" if answer == "different" else "right" if is_settled else graded.mark)
    if marks != [graded.mark for _, graded in chosen]:
        words += " (partly model-judged)"
    if unknown := marks.count("unknown"):
        words += f" ({unknown} could not be checked)"
    return Bar(marks.count("right"), len(marks), least, words, unknown)


def _is_sure(entry: SavedTriage) -> bool:
    """Whether `auto-close` would be set, or the draft posted, if the config asked for it."""
    is_spared = entry.issue.by_maintainer or (entry.issue.by_app and "draft" in (entry.result or ()))
    return bool(entry.result and entry.result["triage_metadata"]["confident"] and not is_spared)
