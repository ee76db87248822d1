"""Which powers a backtest's evidence supports. A power is earned by a lower bound, so a handful earns none."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.config import Config
from caretaker.domain.verdict.result import has_only_leads
from caretaker.domain.verdict.table import VERDICTS
from caretaker.evaluate.endings import is_real_bug, is_unwanted
from caretaker.evaluate.grading import Grade, Move, hold_against
from caretaker.evaluate.rates import interval, with_interval

FEWEST = 20
_PLANS_RIGHT, _UNWANTED_SPARED, _REFUSALS_RIGHT, _BUGS_SPARED = 0.5, 0.5, 0.8, 0.9

Case = tuple[SavedTriage, Grade]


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
        return f"{with_interval(self.hits, self.total)} {self.words}, where {self.least:.0%} is needed"


class Power(NamedTuple):
    name: str
    bars: list[Bar]
    on: str
    off: str = ""
    """Only for one that the run had switched on."""


def advise(cases: Sequence[Case]) -> list[dict[str, Any]]:
    """For each power that the run could have used: `on`, `off` or `more` cases, why, and any line that does it."""
    if not cases:
        return []
    config, rows = cases[-1][0].saved_config, []
    for power in (*_agents(cases, config), *_closing(cases, config), *_replies(cases, config), *_labels(cases, config)):
        if power.bars[0].total:
            advice = min((bar.advice for bar in power.bars), key=("off", "more", "on").index)
            why = "; ".join(str(bar) for bar in power.bars if bar.advice == advice)
            line = {"on": power.on, "off": power.off}.get(advice, "")
            rows.append({"power": power.name, "advice": advice, "why": why, "line": line})
    return rows


def _agents(cases: Sequence[Case], config: Config) -> Iterator[Power]:
    def could_go(entry: SavedTriage) -> bool:
        """No setting sends a plan whose cause a model only suspects."""
        assert entry.result
        return entry.ready or has_only_leads(entry.result) or entry.result["triage_metadata"]["outcome"] == "found"

    plans = [(entry, graded) for entry, graded in cases if graded.move.act == "plan" and could_go(entry)]
    unwanted = sum(is_unwanted(graded.truth) for _, graded in cases)
    spared = unwanted - sum(is_unwanted(graded.truth) for _, graded in plans)
    bars = [
        _agreement(plans, _PLANS_RIGHT, "plans were wanted and went to the right place"),
        Bar(spared, unwanted, _UNWANTED_SPARED, "unwanted issues got no agent"),
    ]
    is_on = any(entry.ready for entry, _ in plans)
    if any(entry.result and has_only_leads(entry.result) for entry, _ in plans):
        on, off = "CARETAKER_OFFLINE_READY=true", "CARETAKER_OFFLINE_READY=false"
    else:
        on, off = "CARETAKER_APPROVAL=never", 'verdicts.ok = "label"'
    on = on if config.verdicts["ok"] == "ready" else 'verdicts.ok = "ready"'
    yield Power("Sending agents without approval", bars, on, off if is_on else "")


def _closing(cases: Sequence[Case], config: Config) -> Iterator[Power]:
    for row in (row for row in VERDICTS if "auto-close" in row.handlings):
        closed = [
            (e, hold_against(Move("close", row.name), graded.truth))
            for e, graded in cases
            if graded.move.finding == row.name and _is_sure(e)
        ]
        off = f'verdicts.{row.name} = "label"' if config.verdicts[row.name] == "auto-close" else ""
        yield Power(
            f'Auto-close for "{row.title}"', _refusals(closed, cases), f'verdicts.{row.name} = "auto-close"', off
        )


def _replies(cases: Sequence[Case], config: Config) -> Iterator[Power]:
    drafts = [case for case in cases if case[1].move.act == "reply"]
    rows = [row for row in VERDICTS if row.draft]
    bars = {row.draft: _refusals([case for case in drafts if case[1].move.finding == row.name], cases) for row in rows}
    # They share one key, so each gets the line for all of them.
    kept = [kind for kind in config.replies.post if all(bar.advice != "off" for bar in bars[kind])]
    earned = [kind for kind, each in bars.items() if all(bar.advice == "on" for bar in each)]
    line = f"replies.post = {json.dumps(list(dict.fromkeys([*kept, *earned])))}"
    for row in rows:
        yield Power(
            f'Posting drafts for "{row.title}"', bars[row.draft], line, line * (row.draft in config.replies.post)
        )


def _labels(cases: Sequence[Case], config: Config) -> Iterator[Power]:
    truths = [graded.truth.labels for _, graded in cases if graded.truth.labels]
    right = [truth.was_set(name) for truth in truths for name in truth.applied]
    bar = Bar(sum(right), len(right), config.learned_labels.precision, "were set by the maintainers too")
    off = "learned_labels.apply = false" if config.learned_labels.apply else ""
    yield Power("Applying learned labels", [bar], "learned_labels.apply = true", off)


def _refusals(chosen: Sequence[Case], cases: Sequence[Case]) -> list[Bar]:
    bugs = sum(is_real_bug(graded.truth) for _, graded in cases)
    spared = bugs - sum(graded.turns_away_real_bug for _, graded in chosen)
    agreement = _agreement(chosen, _REFUSALS_RIGHT, "agree with the ending")
    return [agreement, Bar(spared, bugs, _BUGS_SPARED, "real bugs were not turned away")]


def _agreement(chosen: Sequence[Case], least: float, words: str) -> Bar:
    """The judge can overrule a right file, and settle what the ending leaves open. It cannot overrule an ending."""
    marks = []
    for entry, graded in chosen:
        answer = entry.opinion.answer if entry.opinion and graded.move.act != "close" else ""
        is_settled = answer == "same" and graded.mark == "unknown"
        marks.append("wrong" if answer == "different" else "right" if is_settled else graded.mark)
    if marks != [graded.mark for _, graded in chosen]:
        words += " (partly model-judged)"
    return Bar(marks.count("right"), len(marks), least, words, marks.count("unknown"))


def _is_sure(entry: SavedTriage) -> bool:
    """Whether `auto-close` would be set, if the config asked for it."""
    return bool(entry.result and entry.result["triage_metadata"]["confident"] and not entry.issue.by_maintainer)
