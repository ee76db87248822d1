"""Made-up issues whose labels follow from their words."""

import random

from caretaker.domain.issue.issue import Issue, IssueRef

AREAS = {
    "area:printing": ("printer", "paper", "margin", "toner"),
    "area:search": ("query", "index", "results", "accent"),
    "area:themes": ("colour", "dark", "contrast", "font"),
}
FILLER = ("window", "click", "open", "after", "wrong", "menu", "update", "file", "button", "again", "slow", "list")
PRINTING = "printer paper margin"


def issue(number, title, *labels, body=""):
    return Issue(IssueRef("acme", "editor", number), title, body, labels=labels)


def history(count=240, seed=0):
    chance, issues = random.Random(seed), []
    for number in range(1, count + 1):
        area, crashes = chance.choice(list(AREAS)), chance.random() < 0.3
        title = " ".join(chance.sample(AREAS[area], 3) + chance.sample(FILLER, 2) + ["segfault"] * crashes)
        issues.append(issue(number, title, area, *["crash"] * crashes, body=" ".join(chance.sample(FILLER, 5))))
    return issues
