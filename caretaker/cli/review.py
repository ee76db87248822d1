"""`caretaker review` and `report`: the inbox, and its read-only copy."""

import signal
import threading
import webbrowser
from pathlib import Path
from secrets import token_urlsafe

from caretaker.cli.console import notice, say
from caretaker.disk.files import replacing
from caretaker.disk.home import home
from caretaker.domain.errors import InputError
from caretaker.domain.text.wording import plural
from caretaker.inbox.board import Row
from caretaker.inbox.outgoing import Outgoing
from caretaker.review.render import Heading, render_page
from caretaker.setup.inbox import open_inbox
from caretaker.setup.review_target import Target
from caretaker.setup.settings import Settings

_HOST = "127.0.0.1"
_BACKLOG = (
    "For issues that Caretaker has not seen, run `caretaker triage owner/repo --save run.jsonl`, and review that."
)


def report(settings: Settings, run: Path | None, output: Path, limit: int) -> None:
    target = Target(settings, run, "", notice, limit)
    if target.run and output.exists() and output.samefile(target.run):
        raise InputError(f"--output would overwrite {target.run}. Name another file.")
    if not (items := target.report_items()):
        raise InputError("The store has no issues yet. Name a run that `triage` or `backtest` saved.")
    page = render_page(map(Row, items), Heading(_title(target), target.remark, scores=target.sources.scores))
    with replacing(output, private=False) as file:
        file.write(page.encode(errors="replace"))
    say(f"Wrote {output}, with {plural(len(items), 'issue')}.")


def review(settings: Settings, what: str | None, repo_dir: Path | None, port: int, opens_browser: bool) -> None:
    from caretaker.review.app import inbox_routes, page_routes, private_app
    from caretaker.server.http import bind, listen

    if what and "://" in what:
        raise InputError("Name the repository as owner/repo, and not by its address.")
    is_run = what and (Path(what).exists() or what.endswith((".jsonl", ".json")) or what.count("/") != 1)
    if repo_dir and not repo_dir.is_dir():
        raise InputError(f"{repo_dir} is not a folder. Give --repo-dir the root of a checkout.")
    target = Target(settings, Path(what) if what and is_run else None, "" if is_run else what or "", notice)
    listener, secret, inbox = bind(_HOST, port), token_urlsafe(24), None
    failures: list[OSError] = []
    if target.is_backtest:
        page = render_page(map(Row, target.report_items()), Heading(_title(target)))
        routes = page_routes(lambda: page)
    else:
        inbox = open_inbox(target, repo_dir)
        title = "Inbox" if target.is_live or target.run else f"Inbox of {target.repository}"
        heading = Heading(
            title, target.remark, "" if target.run else _BACKLOG, target.sources.scores, *_destinations(target)
        )
        routes = inbox_routes(inbox, heading, target.with_trace)
        threading.Thread(target=_send, args=[inbox.outgoing, failures], daemon=True).start()
    port = listener.getsockname()[1]
    print(address := f"http://{_HOST}:{port}/{secret}/", flush=True)
    notice(f"{heading.sends if inbox else 'A backtest has nothing to decide.'} Stop with Ctrl-C.")
    if opens_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    listen(private_app(routes, secret, port), listener)
    if failures:
        raise failures[0]
    if inbox and (left := inbox.outgoing.stop()):
        notice(f"Not yet sent: {plural(left, 'decision')}. The same command sends what is left.")


def _send(outgoing: Outgoing, failures: list[OSError]) -> None:
    try:
        outgoing.send_forever()
    except OSError as error:  # nothing can be noted, so the page must not go on accepting
        failures.append(error)
        signal.raise_signal(signal.SIGINT)


def _title(target: Target) -> str:
    return "Backtest" if target.is_backtest else "Dry run" if target.run else "Live triage"


def _destinations(target: Target) -> tuple[str, str]:
    """Where decisions go, and where plans go."""
    settings = target.wiring.settings
    if target.is_rehearsal:
        needed = "CARETAKER_ACTIONS=github" if target.wiring.has_github else "GITHUB_TOKEN"
        rehearsal = f"This is a rehearsal: what you accept goes to {home() / 'outbox.jsonl'}, and not to GitHub."
        return rehearsal if target.is_local else f"{rehearsal} To send it, set {needed}.", "to the outbox"
    if settings.actions == "file":
        return f"With these settings, what you accept goes to {home() / 'outbox.jsonl'}.", "to the outbox"
    sends = f"What you accept is sent to GitHub, after {settings.caretaker_undo_seconds:g} seconds in which to undo it."
    if settings.caretaker_handoff:
        return sends, f"to {settings.caretaker_handoff}"
    return sends, "on Pub/Sub" if settings.project_id else "to outbox.jsonl (CARETAKER_HANDOFF can start an agent)"
