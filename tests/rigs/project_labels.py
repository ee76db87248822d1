"""A project on the fake GitHub whose closed issues teach its labels."""

import random

from tests.rigs import repos
from tests.rigs.github import MAINTAINER

TOPICS = {"area:printing": "printer paper toner", "area:search": "query index accent", "area:themes": "dark font hue"}
PRINTING = "The printer runs out of paper and toner."
LEARNED = "learned_labels.apply = true\n"


def past(github, count=150, login=MAINTAINER):
    chance = random.Random(0)
    for _ in range(count):
        label = chance.choice(list(TOPICS))
        words = TOPICS[label].split() + chance.sample(repos.BODY.split(), 2)
        issue = github.open(" ".join(chance.sample(words, 4)), " ".join(words), state="closed")
        issue.set_label(label, login=login)
        issue.created_at = issue.updated_at = "2020-01-01T00:00:00Z"


def printing(world, words=""):
    return world.github.open("printer paper toner total", f"{repos.BODY} {PRINTING} {PRINTING} {words}")
