"""What the two servers share: the app, its answers, and its port."""

import logging
import socket
from contextlib import suppress

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from caretaker.domain.errors import SettingsError

log = logging.getLogger(__name__)


def new_app() -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(ClientDisconnect)
    async def hung_up(request: Request, error: ClientDisconnect) -> Response:
        return answer(400, "refused", "The body was cut short.")

    return app


def answer(code: int, status: str, reason: str) -> Response:
    return JSONResponse({"status": status, "reason": reason.encode(errors="replace").decode()}, code)


async def read_body(request: Request, limit: int) -> bytes | None:
    """The body, or None as soon as it is known to pass the limit."""
    if int(request.headers.get("content-length", 0)) > limit:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)


def bind(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another port or address."
        ) from None
    # Inherited by each connection. Without it every answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def listen(app: FastAPI, listener: socket.socket) -> None:
    log.info("Listening on %s:%d", *listener.getsockname()[:2])
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
