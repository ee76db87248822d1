"""The inbox over HTTP. It answers only its own page: at the secret address, and under this machine's name."""

import hmac
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from pydantic import BaseModel

from caretaker.domain.errors import CaretakerError, describe
from caretaker.domain.record.decision import Refused
from caretaker.domain.text.marker import COMMAND
from caretaker.domain.text.wording import plural
from caretaker.inbox.board import Row
from caretaker.inbox.choice import Choice, Form
from caretaker.inbox.inbox import Inbox
from caretaker.inbox.item import Item
from caretaker.review.render import Heading, render_page, render_part
from caretaker.review.view import View

_MAX_BODY = 8 << 20
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# How old the list may be when the page is loaded, and while it stays open.
_ON_LOAD_SECONDS, _OPEN_SECONDS = 2, 300


class Edit(BaseModel):
    key: str
    choice: Choice


class Shown(BaseModel):
    stamps: dict[str, str]
    """By each issue's key, the stamp of what the page showed of it."""
    choice: Choice | None = None
    """What its form held, where there is one issue."""


def private_app(routes: APIRouter, secret: str, port: int) -> FastAPI:
    app, hosts = FastAPI(openapi_url=None), [f"{name}:{port}" for name in ("127.0.0.1", "localhost")]
    app.include_router(routes, prefix=f"/{secret}")

    @app.middleware("http")
    async def guard(request: Request, handle: Callable[[Request], Awaitable[Response]]) -> Response:
        headers, given = request.headers, request.scope["path"].lstrip("/").partition("/")[0]
        ours, is_read = f"http://{headers.get('host')}", request.method == "GET"
        if headers.get("host") not in hosts or headers.get("origin", ours if is_read else None) != ours:
            return PlainTextResponse("The inbox answers only its own page.", 403)
        if not hmac.compare_digest(given.encode(errors="replace"), secret.encode()):
            return PlainTextResponse("Open the whole address that `caretaker review` printed.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MAX_BODY:
            return PlainTextResponse("That request is too large.", 413)
        response = await handle(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(CaretakerError)
    @app.exception_handler(OSError)
    async def refused(request: Request, error: Exception) -> Response:
        return PlainTextResponse(describe(error), 409)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return PlainTextResponse(f"That was not saved. {error.errors()[0]['msg'].removeprefix('Value error, ')}.", 422)

    return app


def page_routes(page: Callable[[], str]) -> APIRouter:
    routes = APIRouter()
    routes.get("/")(lambda: HTMLResponse(page().encode(errors="replace")))
    return routes


def inbox_routes(inbox: Inbox, heading: Heading, with_trace: Callable[[Item], Item]) -> APIRouter:
    def page() -> str:
        inbox.refresh(_ON_LOAD_SECONDS)
        version, rows = inbox.board.rows()
        return render_page(rows, heading, version)

    def form_of(row: Row) -> str:
        preview = inbox.sender.preview(row.item, row.choice)
        return render_part("decide.html", "form", View(row), Form(row.item, row.choice), preview, heading)

    routes = page_routes(page)

    @routes.get("/rows")
    def rows(since: int, following: str = "") -> dict[str, Any]:
        inbox.refresh(_OPEN_SECONDS)
        if following:
            inbox.look_at(following)
        news = "Checking the list against GitHub…" if inbox.is_listing else inbox.problem
        version, changed = inbox.board.rows(since)
        html = [render_part("issue.html", "row", View(row)) for row in changed]
        return {"version": version, "rows": html, "news": news, "isListing": inbox.is_listing}

    @routes.get("/issue")
    def issue(key: str) -> Response:
        inbox.look_at(key)
        row = inbox.board.row(key)
        view = View(row._replace(item=with_trace(row.item)))
        return HTMLResponse(render_part("issue.html", "article", view, None, form_of(row)).encode(errors="replace"))

    @routes.post("/edit")
    def edit(edit: Edit) -> dict[str, str]:
        inbox.edit(edit.key, edit.choice)
        return {"form": form_of(inbox.board.row(edit.key))}

    @routes.post("/count")
    def count(shown: Shown) -> dict[str, Any]:
        """What accepting all of these would send."""
        counts, stamps = Counter[str](), {}
        for row in map(inbox.board.row, shown.stamps):
            actions, refusal = inbox.sender.preview(row.item, row.choice)
            if not (refusal or row.is_locked or row.fate.word in ("changed", "triaging")):
                stamps[row.item.key] = shown.stamps[row.item.key]
                for action in actions:
                    counts[COMMAND if action.is_for_action else action.kind] += len(action.labels) or 1
        return {"stamps": stamps, "words": _in_words(counts, len(stamps), len(shown.stamps), heading)}

    @routes.post("/{verb}")
    def act(verb: str, shown: Shown) -> Response:
        verbs: dict[str, Callable[[str], None]] = {
            "accept": lambda key: inbox.accept(key, shown.stamps[key], shown.choice),
            "skip": inbox.skip,
            "undo": inbox.undo,
            "triage": inbox.triage_again,
        }
        return JSONResponse(_for_each(verbs[verb], shown.stamps)) if verb in verbs else Response(status_code=404)

    return routes


def _for_each(act: Callable[[str], None], keys: Iterable[str]) -> dict[str, Any]:
    done, refusal = [], ""
    for key in keys:
        try:
            act(key)
            done.append(key)
        except Refused as error:
            refusal = str(error)
    return {"done": done, "refusal": refusal}


def _in_words(counts: Counter[str], accepted: int, shown: int, heading: Heading) -> list[str]:
    plans, left = counts["READY"], shown - accepted
    lines = [
        f"Accepting {plural(accepted, 'issue')} means:",
        f"{plural(counts['COMMENT'], 'comment')} posted",
        f"{plural(counts['LABEL'] + counts['SUGGEST'], 'label')} added, and {counts['UNLABEL']:,} taken off",
        plans and f"{plural(plans, 'plan')} for a coding agent, sent {heading.plans_go}",
        counts[COMMAND] and f"{plural(counts[COMMAND], 'plan')} left to the Action, which may start a coding agent",
        not (plans or counts[COMMAND]) and "No coding agent started",
        counts["CLOSE"] and f"{plural(counts['CLOSE'], 'issue')} closed",
        counts["TYPE"] and f"{plural(counts['TYPE'], 'issue type')} set",
        left
        and f"{plural(left, 'issue')} left for you to open, as each has changed, needs triage or has nothing to send",
    ]
    return [str(line) for line in lines if line]
