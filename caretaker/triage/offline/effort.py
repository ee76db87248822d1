"""Estimate effort without a model. SMALL is a day at most, MEDIUM two or three, LARGE more."""

import re
from collections.abc import Iterable

from caretaker.domain.verdict.result import Effort, Estimate
from caretaker.search.files.leads import Leads
from caretaker.search.files.ranking.cleaning import own_lines
from caretaker.search.files.traces import both_ends

_MEDIUM, _LARGE = 2, 5
"""Points. An obstacle is worth two, so one is enough to rule out SMALL, and a doubt is worth one."""
_LONG_REPORT = 1000
_CLEAR_LEAD = 0.7

_NEARBY = r"[^.\n]{0,60}"
_AT_TIMES = r"\b(?:sometimes|randomly|at random|occasionally|now and then|once in a while)\b"
_FAILS = r"\b(?:fail|crash|hang|freez|error|break|stuck|stop|happen|occur|drop|lose|lost|time[sd] out|not\b)"
_INTERMITTENT = re.compile(
    r"(?i)\b(?:intermittent|sporadic|flak[ey]|non-?deterministic|race condition|data race|deadlock"
    r"|(?:hard|difficult) to reproduce|(?:not|n't) (?:always|reliably|consistently) reproduc"
    r"|\d+ (?:in|out of) \d+ (?:runs|times))"
    rf"|{_AT_TIMES}{_NEARBY}{_FAILS}|{_FAILS}{_NEARBY}{_AT_TIMES}"
)
_PLATFORM = (
    r"\b(?:Windows|(?i:win(?:32|1[01])|(?<=on )windows|wsl2?|mac ?os|os ?x|mac|linux|ubuntu|alpine|freebsd"
    r"|android|ios|arm64|aarch64|apple silicon|powershell|wayland|safari|firefox))\b"
)
_PLATFORM_BOUND = re.compile(
    rf"(?i:\b(?:only|specific to|works?(?: \w+)? (?:on|in)|but not (?:on|in))\b)[^.\n]{{0,30}}{_PLATFORM}"
    rf"|{_PLATFORM}[ -](?:only|specific)|(?:^|\. )(?:On|Under) {_PLATFORM}"
    rf"|(?:fail|crash|hang|break|broken)\w* (?:on|under) {_PLATFORM}",
    re.MULTILINE,
)
_RESOURCES = re.compile(r"(?i)\b(?:memory leak|leaks? memory|out of memory|heap limit|data loss|corrupt(?:s|ion))")
_REDESIGN = re.compile(r"(?i)\b(?:redesign|re-?architect|overhaul|across (?:\w+ )?(?:packages|crates|services))")
_PACKAGE = re.compile(r"(?<![\w/.-])(?:packages|crates|apps|libs|services)/(?:@[\w-]+/)?[\w.-]+(?=/)")


def estimate_effort(title: str, body: str, leads: Leads) -> Estimate:
    lines = list(own_lines(both_ends(body)))
    written = "\n".join([title[:500], *(line for line, outside_code in lines if outside_code)])
    packages = max(_packages([written]), _packages(lead.path for lead in leads.files[: leads.supported]))
    obstacles = _those_that_hold(
        ("the problem comes and goes", _INTERMITTENT.search(written) or re.search(_AT_TIMES, title.lower())),
        ("it depends on the platform", _PLATFORM_BOUND.search(written) or re.search(_PLATFORM, title)),
        ("it spans several packages", packages > 1),
        ("it concerns memory or damaged data", _RESOURCES.search(written)),
        ("it calls for a broad change", _REDESIGN.search(written)),
    )
    doubts = _those_that_hold(
        ("the report takes a lot of explaining", sum(len(line) for line, _ in lines) > _LONG_REPORT),
        ("no one file stands out", not leads.files or leads.files[0].score < _CLEAR_LEAD),
    )
    points = 2 * len(obstacles) + len(doubts)
    if points < _MEDIUM:
        but = f", though {doubts[0]}" if doubts else ""
        reasoning = f"Nothing suggests an intermittent, platform-bound or cross-package problem{but}."
        return Estimate(effort_estimate="SMALL", effort_reasoning=reasoning)
    effort: Effort = "LARGE" if points >= _LARGE else "MEDIUM"
    *first, last = obstacles + doubts
    reasons = f"{', '.join(first)} and {last}" if first else last
    return Estimate(effort_estimate=effort, effort_reasoning=f"{reasons.capitalize()}.")


def _packages(texts: Iterable[str]) -> int:
    return len({package for text in texts for package in _PACKAGE.findall(text)})


def _those_that_hold(*findings: tuple[str, object]) -> list[str]:
    return [finding for finding, holds in findings if holds]
