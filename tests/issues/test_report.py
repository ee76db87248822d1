"""Reading a report: templates, boilerplate and the verdicts that need no model."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caretaker.issues.markdown import plain_text, split_blocks
from caretaker.issues.report import read_report
from caretaker.issues.templates import Templates, read_templates
from caretaker.repo.checkout import Folder
from caretaker.triage.certain import certain_verdict

SEEDED = settings(derandomize=True, max_examples=100, deadline=None, database=None)

BODY = """\
Thanks for helping to make Kettle better. We read every report.

<!-- Tell us everything.
Screenshots are welcome too. -->
## Your brew
Explain which tea you were making and for how long

## Kettle output
```text
the whistle goes here, verbatim
```
- Firmware:
- [ ] I descaled it first
"""
TEMPLATE = f"---\nname: Bug\nabout: Something is off\ntitle: 'Kettle trouble report: '\n---\n{BODY}"
FORM = """\
name: Bug
title: "[Bug]: "
body:
  - type: markdown
    attributes: {value: Never shown in an issue}
  - type: textarea
    attributes:
      label: What went on in the kitchen
      value: Something boiled over somewhere!
  - type: dropdown
    attributes:
      label: Model
      options: [Stovetop deluxe edition, Electric]
  - type: textarea
    attributes: {label: Whistle, render: shell, value: copy the whistle of the kettle}
  - type: checkboxes
    attributes:
      label: Terms
      options: [{label: I agree to follow the Code of Conduct}]
"""
UNFILLED_FORM = """\
### What went on in the kitchen

Something boiled over somewhere!

### Model

Stovetop deluxe edition

### Whistle

```shell
copy the whistle of the kettle
```

### Terms

- [X] I agree to follow the Code of Conduct
"""
GITHUB_DEFAULT = """\
**Describe the bug**
A clear and concise description of what the bug is.

**To Reproduce**
Steps to reproduce the behavior:
1. Go to '...'
2. Click on '....'
3. Scroll down to '....'
4. See error

**Screenshots**
If applicable, add screenshots to help explain your problem.

**Desktop (please complete the following information):**
 - OS: [e.g. iOS]
 - Browser [e.g. chrome, safari]

**Additional context**
Add any other context about the problem here.
"""
REPORTS = [
    "The lid pops open once the water passes ninety degrees.",
    "水温超过九十度时盖子会自己弹开。",
    "Кришка відкривається, щойно вода нагрівається до дев'яноста градусів.",
    "पानी नब्बे डिग्री से ऊपर जाते ही ढक्कन खुल जाता है।",
]


def templates_of(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    return read_templates(Folder(root))


@pytest.fixture
def templates(tmp_path):
    files = {".github/ISSUE_TEMPLATE/bug.md": TEMPLATE, ".github/ISSUE_TEMPLATE/form.yml": FORM}
    return templates_of(tmp_path, files)


def verdict(title, body, templates=None):
    judgement = certain_verdict(read_report(title, body, templates or Templates()))
    return judgement and judgement.quality


def text(body):
    return read_report("Title", body, Templates()).text


@pytest.mark.parametrize(
    "path",
    [
        ".github/ISSUE_TEMPLATE/bug.md",
        ".github/issue_template.md",
        "docs/ISSUE_TEMPLATE.md",
        "ISSUE_TEMPLATE",
    ],
)
def test_an_untouched_template_is_empty_wherever_it_is_kept(tmp_path, path):
    templates = templates_of(tmp_path, {path: TEMPLATE})
    assert verdict("Kettle trouble report:", BODY.replace("\n", "\r\n"), templates) == "EMPTY"
    assert verdict("bug", BODY) is None


@pytest.mark.parametrize(("title", "body"), [("Broken", "I get an error"), ("Error 500", "")])
def test_plain_words_about_an_error_are_not_empty(title, body):
    assert verdict(title, body) is None


def test_an_untouched_form_is_empty(templates):
    assert verdict("[Bug]: ", UNFILLED_FORM, templates) == "EMPTY"


@pytest.mark.parametrize(
    "broken",
    ["body: [", "- a list", "body: 3", "body: [{attributes: {options: 1}}]", "[" * 50_000, "a: &a [*a]"],
    ids=range(6),
)
def test_a_broken_form_is_passed_over(tmp_path, broken):
    files = {".github/ISSUE_TEMPLATE/a.yaml": broken, ".github/ISSUE_TEMPLATE/b.yml": FORM}
    assert verdict("bug", UNFILLED_FORM, templates_of(tmp_path, files)) == "EMPTY"


@pytest.mark.parametrize("report", REPORTS)
@pytest.mark.parametrize("before", ["Thanks for", "Screenshots are", "## Kettle output", "the whistle", "- [ ]"])
def test_a_report_typed_anywhere_in_a_template_is_read(templates, report, before):
    body = BODY.replace(before, f"{report}\n{before}")
    assert verdict("bug", body, templates) is None
    assert report in read_report("bug", body, templates).text


@pytest.mark.parametrize(
    "body",
    [
        "",
        " \n\t\n",
        GITHUB_DEFAULT,
        "ADD A DESCRIPTION HERE\nPlease describe the expected outcome!",
        "<!-- Please describe the problem -->\n### Logs\n\n_No response_\n\n- [ ] I searched the issues",
        "Does it happen in safe mode?: Yes/No\n\n- App version: 1.2\n- OS:\n\nSteps to Reproduce:\n\n1.\n2.",
        "### 问题描述\n\n### 复现步骤\n1.\n2.\n\n### 日志\n```\n```",
    ],
)
def test_generic_boilerplate_needs_no_template(body):
    assert verdict("Bug report", body) == "EMPTY"


@pytest.mark.parametrize(
    "title", ["Typo in docs", "Login broken", "Error on startup", "parse()", "对话丢失", "Sovellus kaatuu"]
)
def test_a_real_title_is_never_empty(title):
    assert verdict(title, GITHUB_DEFAULT) is None


@pytest.mark.parametrize(
    "body",
    [
        "![Image](https://example.com/a)",
        '### Version\n<img width="300" src="https://example.com/a">',
        "https://github.com/user-attachments/assets/0a1b",
        "https://ci.example.com/run/7",
        "## The app crashes on save",
        "**保存时崩溃**",
        "<!-- The app crashes as soon as I save a file -->",
        "- [ ] saving a file crashes the app",
        "```\n###\n```",
        "Your app crashes here",
        "OS: it freezes on Fedora",
    ],
)
def test_anything_the_reporter_gave_is_not_empty(body):
    assert verdict("bug", body) is None


def test_filled_sections_keep_their_headings_and_empty_ones_go():
    body = "### What happened?\n\nIt leaks.\n\n### Logs\n\n_No response_\n\n### Version\n\n2.1\n<!-- hint -->"
    assert text(body) == "### What happened?\n\nIt leaks.\n\n### Version\n\n2.1"


@pytest.mark.parametrize("around", ["{}", "<details>\n{}\n</details>", "1. Run\n\n{}"])
def test_code_is_never_stripped(templates, around):
    code = "```html\n<!-- keep me -->\n\n## Your brew\n- [ ] box\n_No response_\n```"
    assert code in read_report("Title", around.format(code), templates).text


def test_inline_indented_and_unfenced_code_are_kept():
    body = "A `<!-- note -->` vanishes:\n\n    <!-- here -->\n\ndef main():\n# first\nelse:"
    assert text(body) == body


def test_generated_inventories_go_but_the_platform_stays():
    rows = "\n".join(f"plugin-{n}|someone|1.{n}" for n in range(40))
    body = (
        "It leaks.\n\nOS version: Linux 6.1\n<details><summary>System Info</summary>\n\n|Item|Value|\n|---|---|\n"
        f"|CPUs|8|\n|Load|2|\n</details><details><summary>Plugins (40)</summary>\n\n{rows}\n</details>\n"
        "<details><summary>More</summary>\n\nOnly | when full\n</details>"
    )
    assert text(body).split("\n\n") == [
        "It leaks.",
        "OS version: Linux 6.1",
        "**System Info**",
        "|CPUs|8|",
        "**More**",
        "Only | when full",
    ]


@pytest.mark.parametrize(
    "place", ["{}", "<!-- {} -->", "```\n" + "x = 1\n" * 3000 + "{}\n" + "x = 1\n" * 3000], ids=range(3)
)
def test_a_pasted_secret_goes_to_a_person_even_where_it_is_stripped(place):
    judgement = certain_verdict(read_report("bug", place.format("ghp_" + "a1B2" * 9), Templates()))
    assert (judgement.quality, judgement.sensitive) == ("NEEDS_INFO", True)


def test_a_plain_report_loads_no_heavy_library():
    script = (
        "import sys; from caretaker.issues import report, templates; from caretaker.triage import certain;"
        "certain.certain_verdict(report.read_report('Crash', 'It crashes.', templates.Templates()));"
        "print(sorted({'numpy', 'yaml', 'markdown_it'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


MARKUP = [
    "\n",
    "\n\n",
    "\r\n",
    "```",
    "~~~",
    "<!--",
    "-->",
    "# ",
    "- [ ] ",
    "    ",
    "> ",
    "<details>",
    "**",
    "|",
]
markdown = st.lists(st.sampled_from([*MARKUP, "<summary>", "</summary>"]) | st.text(max_size=8)).map("".join)


@SEEDED
@given(markdown)
def test_blocks_join_back_into_the_text(body):
    assert "\n".join(block.text for block in split_blocks(plain_text(body))) == plain_text(body)


@SEEDED
@given(markdown)
def test_a_sentence_survives_whatever_follows_it(body):
    report = read_report("bug", f"{REPORTS[0]}\n\n{body}", Templates())
    assert report.text.startswith(REPORTS[0])
    assert certain_verdict(report) is None


@SEEDED
@given(markdown)
def test_a_code_block_survives_whatever_it_holds(content):
    code = "``````\nrun()\n" + plain_text(content).replace("``````", "") + "\n``````"
    assert code in text(f"<!-- hint -->\n{code}")


@pytest.mark.parametrize(
    "code",
    [
        "class Cart:\n    def total(self):\n        ...",
        "import shop\n\n...\n\n\nshop.total()",
        ">>> for item in cart:\n...     print(item)\n...\n>>>",
        "# Set up\n# the cart\ncart = Cart()\n#\n# TODO\n# Done",
        "kind: Cart\n---\nkind: Shop\n...",
        '<div class="total"><b>0</b></div>\n/// <summary>Adds up.</summary>',
    ],
    ids=range(6),
)
def test_code_without_a_fence_is_kept_as_typed(code):
    body = f"The total is wrong when I run this.\n\n{code}"
    assert read_report("Wrong total", body, Templates()).text == body
