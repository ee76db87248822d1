"""What the two servers share."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect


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
    """None as soon as the body is known to pass the limit."""
    if int(request.headers.get("content-length", 0)) > limit:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)
