"""What people do on an issue. A step does it on the fake GitHub, and gives the delivery that GitHub would send."""

from tests.rigs.github import MAINTAINER
from tests.rigs.ways import Action

SMALL, HUMAN = ["effort/small"], ["needs-human"]


def reporter(text):
    return lambda issue: issue.delivery("created", issue.say(text))


def maintainer(text):
    return lambda issue: issue.delivery("created", issue.say(text, MAINTAINER, "OWNER"))


def stranger(text):
    return lambda issue: issue.delivery("created", issue.say(text, "stranger"))


def edits(text):
    return lambda issue: issue.edit(issue.body + text) or issue.delivery("edited")


def closes(login=MAINTAINER):
    return lambda issue: issue.set_state("closed", login) or issue.delivery("closed", sender=login)


def reopens(login=MAINTAINER):
    return lambda issue: issue.set_state("open", login) or issue.delivery("reopened", sender=login)


def removes(label, login=MAINTAINER):
    def step(issue):
        issue.set_label(label, False, login)
        return issue.delivery("unlabeled", sender=login, label={"name": label})

    return step


def play(world, way, issue, steps):
    for step in steps:
        if delivery := step(issue):
            way.tell(issue, delivery)
            way.tell(issue, delivery)
        if isinstance(way, Action):
            issue.grow_older()


command, approve = maintainer("/caretaker triage"), maintainer("/caretaker approve")
