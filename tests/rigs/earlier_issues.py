"""A few earlier issues, and a report that repeats one of them."""

from caretaker.domain.issue.issue import Issue, IssueRef

TEXTS = [
    ("Crash when saving an empty file", "Saving a file with no content raises IndexError in write_buffer."),
    ("Dark theme has unreadable links", "Links are dark blue on black in the preview pane."),
    ("Search ignores accents", "Looking for cafe does not find café."),
    ("导出表格时中文乱码", "导出的表格文件里中文全部变成乱码。"),
    ("Printing cuts off the last line", "The last line of each page is missing on paper."),
    ("Slow start with many plugins", "With forty plugins the window takes a minute to appear."),
]


def issue(number, title, body=""):
    return Issue(IssueRef("acme", "editor", number), title, body)


ISSUES = [issue(number, *text) for number, text in enumerate(TEXTS, 1)]
AGAIN = ("Saving empty files crashes", "I get an IndexError from write_buffer if the file is empty.")


def numbers(matches):
    return [match.issue.ref.number for match in matches]
