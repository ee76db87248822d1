"""`caretaker review` in a process of its own, and its page in a browser."""

import os
import subprocess

from playwright.sync_api import expect

from tests.rigs.processes import CARETAKER, ROOT, eventually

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
