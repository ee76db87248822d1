"""What the stages are shown of a project's guides, manual and tests, and what makes no lead."""

from datetime import date

import pytest

from caretaker.agent.budget import Budget
from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.repo.checkout import Folder
from caretaker.triage.case import Case, EarlierIssues, Settled
from caretaker.triage.context import code, docs
from caretaker.triage.context.section import message
from caretaker.triage.stages.effort import Effort
from caretaker.triage.workspace import Workspace
from tests.rigs.repos import write

FORM = ("Problem", "Ed version (ed -v)", "Vi behaves the same?", "$TERM environment variable")
FILES = {
    "CONTRIBUTING.md": "Try `ed --clean` first.\n\n- Bugs in `syntax/` go upstream.\n  - Ask Vi.\n- Be kind.\n",
    "MAINTAIN.md": "## Vendored\n\n* `src/klib/`: Klib\n* `src/xdiff/`: from git\n",
    "src/net/AGENTS.md": "Use tabs.\n\nNever change the wire format.\n",
    "doc/options.txt": (
        "*options.txt*  Ed\n\n\t*'textwidth'* *'tw'*\nLonger lines are broken.\n\n\t*:write*\nSaves the buffer.\n"
        "\t*--clean*\nSkips the config.\n"
    ),
    "docs/cli.md": "# Use\n\n- `--dry-run`: writes nothing.\n- `--loud`: says more.\n\nAdd --no-swap on NFS.\n",
    "docs/api.rst": "Proxy settings\n====\n\nSet them at home.\n\n.. function:: ed.get_lines(n)\n\n   From 0 on.\n",
    "docs/releases/1.0.md": "- `--loud` is new here.\n",
    "syntax/cobol.vim": "syn keyword cobolDivision perform\n",
    "src/xdiff/patience.c": "int patience(void) { return 1; }\n",
    "src/net/socket.c": "int handshake(void) { return 1; }\n",
    "src/fold.lua": "function fold_close(level)\n  return level - 1\nend\n",
    "src/grammar.lua": "function with(x)\n  return x\nend\n",
    "src/version.c": 'void banner(void) { puts("Build type: Release, LuaJIT"); }\n',
    "src/health.lua": "function check()\n  ok('Clipboard tool found')\n  ok('Provider installed')\nend\n",
    "src/vi.c": "// Behaves the same in an xterm, whatever the problem or environment variable.\n",
    "src/meta.lua": "-- DO NOT EDIT\nfunction fold_close(level) end\n",
    "src/table.lua": "function fold_close(level) end\n",
    ".gitattributes": "src/table.lua linguist-generated\nsrc/fold.lua linguist-generated=false\n",
    ".github/ISSUE_TEMPLATE/bug.yml": "body:\n" + "".join(f"- attributes:\n    label: {label}\n" for label in FORM),
    "test/fold_spec.lua": "describe('x', f)\n  it('opens', function() end)\n  it('closes a fold', function() end)\n",
}


@pytest.fixture(scope="module")
def case_of(tmp_path_factory):
    workspace = Workspace(Folder(write(tmp_path_factory.mktemp("docs"), FILES)), setup=(Config(), ()))

    def case(title, body=""):
        issue, budget = Issue(IssueRef("acme", "ed", 1), title, body), Budget(workspace.config.budgets)
        return Case(issue, workspace, budget, print, date(2026, 1, 1), EarlierIssues(), Settled())

    return case


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("cobol: perform has no colour", "## CONTRIBUTING.md\n3| - Bugs in `syntax/` go upstream.\n4|   - Ask Vi."),
        ("patience is slow", "## MAINTAIN.md\n1| ## Vendored\n\n## MAINTAIN.md\n4| * `src/xdiff/`: from git"),
        ("The handshake hangs", "## src/net/AGENTS.md\n3| Never change the wire format."),
        ("textwidth is ignored", "## doc/options.txt\n3| \t*'textwidth'* *'tw'*\n4| Longer lines are broken."),
        (":write hangs", "## doc/options.txt\n6| \t*:write*\n7| Saves the buffer."),
        ("--dry-run deletes", "## docs/cli.md\n3| - `--dry-run`: writes nothing."),
        ("--loud is quiet", "## docs/cli.md\n4| - `--loud`: says more.\n6| Add --no-swap on NFS."),
        ("--no-swap hangs", "## docs/cli.md\n6| Add --no-swap on NFS."),
        ("get_lines is off by one", "## docs/api.rst\n6| .. function:: ed.get_lines(n)\n8|    From 0 on."),
        ("Where are the proxy settings?", "## docs/api.rst\n1| Proxy settings\n4| Set them at home."),
        ("I write, and a fold closes", ""),
    ],
)
def test_only_the_passages_that_bear_on_the_issue_are_shown(case_of, title, shown):
    assert docs.passages.text(case_of(title, "It happens under --clean too.")) == shown


@pytest.mark.parametrize(
    "body",
    [
        "It fails with that.",
        "".join(
            f"### {label}\n\n{said}\n\n" for label, said in zip(FORM, ("Bad", "LuaJIT", "vi no", "xterm"), strict=True)
        ),
        "```\nED v0.10.1\nBuild type: Release\nLuaJIT\n```",
        "```\n$ ed --version\nBuild type: Release\n```",
        "```\n- OK Clipboard tool found\n- OK Provider installed\n```",
    ],
)
def test_boilerplate_common_words_and_generated_files_make_no_leads(case_of, body):
    leads = case_of("`fold_close` skips a level", body).leads.files
    assert [lead.path for lead in leads if lead.path.endswith((".c", ".lua"))] == ["src/fold.lua"]


def test_a_report_about_the_health_check_still_leads_to_it(case_of):
    case = case_of("doctor lies", "```\n- OK Clipboard tool found\n- OK Provider installed\n```")
    assert case.leads.files[0].path == "src/health.lua"


@pytest.mark.parametrize("named", ["test/fold_spec.lua", "test/new_spec.lua", "N/A"])
def test_the_plan_is_shown_the_nearest_test_case(case_of, named):
    case = case_of("A fold does not close")
    case.found["test_file"] = named
    assert code.nearest_test.text(case) == "## test/fold_spec.lua\n3|   it('closes a fold', function() end)"


def test_effort_is_sent_the_gist_and_the_findings_alone(case_of):
    case = case_of("A fold does not close", "Only on Windows. " + "It is so. " * 900 + "\n```\npasted_log\n```")
    case.found.update(exploration_notes="Off by one.", evidence=[{"path": "src/fold.lua", "line": 2, "quote": "level"}])
    sent = message(Effort.sections, case)
    assert "Only on Windows" in sent
    assert "Off by one" in sent
    assert len(sent) < 1300
