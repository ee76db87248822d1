"""The inbox, as `caretaker review` with its page in a browser, or in the test's own process with none."""

import os
import subprocess

from playwright.sync_api import expect

from caretaker.inbox.choice import Choice
from caretaker.setup.inbox import open_inbox
from caretaker.setup.review_target import Target
from caretaker.setup.settings import Settings
from tests.rigs.processes import CARETAKER, ROOT, eventually

KEY = "acme/shop#1"
HOSTILE = '</template></script><img src="http://127.0.0.1:9/x" onerror="document.title=1"> {{ 7*7 }}'


class Inbox:
    def __init__(self, context, arguments, variables):
        self._arguments, self.problems, self.page = [*map(str, arguments), "--no-browser"], [], context.new_page()
        self.page.on("request", lambda each: each.url.startswith(self.url) or self.problems.append(each.url))
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.start(**variables)

    def start(self, **variables):
        quick = {"CARETAKER_UNDO_SECONDS": "0", "CARETAKER_RETRY_SECONDS": "1", "PYTHONPATH": str(ROOT)}
        self.process = subprocess.Popen(
            [*CARETAKER, "review", *self._arguments],
            env=os.environ | quick | variables,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self.process.stdout.readline().strip()
        self.page.goto(self.url)

    def kill(self):
        self.page.goto("about:blank")
        self.process.kill()
        self.process.communicate()

    def row(self, issue):
        return self.page.locator(f'#rows li[data-key$="#{issue.number}"]')

    def open(self, issue):
        if not self.row(issue).is_visible():
            self.page.fill("#search", f"#{issue.number}")
        with self.page.expect_response(lambda each: "/issue?" in each.url):
            self.row(issue).click()
        expect(self.page.locator(f'article[data-key$="#{issue.number}"]')).to_be_focused()

    def press(self, *keys):
        for key in keys:
            self.read()
            self.page.keyboard.press(key)

    def read(self):
        """The page takes no decision on an issue that has only just appeared."""
        eventually(lambda: self.page.evaluate("performance.now() > unreadUntil && !isBusy"))

    def write(self, key, text):
        """Go to a field by its key, and type over what it holds."""
        self.press(key, "Control+a")
        self.page.keyboard.insert_text(text)

    def accept(self, issue, fate="sent", why=""):
        self.press("Escape", "a")
        self.says(issue, fate, why)

    def says(self, issue, fate, why=""):
        expect(self.row(issue)).to_have_attribute("data-fate", fate)
        expect(self.row(issue)).to_contain_text(why)

    def previews(self, words):
        expect(self.page.locator("#preview")).to_contain_text(words)

    def counts(self, *numbers):
        """Of the five groups that wait."""
        expect(self.page.locator("#groups [data-waits] strong")).to_have_text(list(map(str, numbers)))


class Headless:
    """An inbox with no browser, whose sender runs only when it is told to."""

    def __init__(self, run=None, repository=""):
        self.what, self.core = (run, repository), None
        self.restart()

    def restart(self):
        if self.core:
            self.core.board.journal._lock.release(force=True)
        self.core = open_inbox(Target(Settings.from_environment(), *self.what, print), None)
        self.refresh()

    def refresh(self):
        self.core.refresh(-1)
        eventually(lambda: not self.core.is_listing)

    @property
    def row(self):
        return self.core.board.row(KEY)

    def accept(self, **choice):
        if choice:
            self.core.edit(KEY, Choice(**choice))
        self.core.accept(KEY, self.row.item.stamp)

    def send(self):
        self.core.outgoing.send_next(float("inf"))

    def decide(self, **choice):
        self.accept(**choice)
        self.send()
        return self.row.fate.word

    def triage(self):
        self.core.triage_again(KEY)
        eventually(lambda: self.row.fate.word != "triaging")

    def before_delivery(self, what):
        """Do something once, when the decision is stored and has not left, as in the wait for the write limit."""
        courier = self.core.sender.courier
        deliver = courier.deliver

        def once(ref):
            courier.deliver = deliver
            what()
            return deliver(ref)

        courier.deliver = once
