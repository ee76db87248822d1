"""Receive GitHub's webhook."""

import hashlib
import hmac
import logging
from urllib.parse import parse_qs

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from caretaker.domain.errors import CaretakerError, InputError
from caretaker.domain.issue.github_shapes import NotForUs, read_delivery
from caretaker.domain.text.encoding import load_json, to_text
from caretaker.server.http import answer, new_app, read_body
from caretaker.server.queue import JobQueue, ThreadQueue

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 5 * 1024 * 1024


def sign(secret: str, body: bytes) -> str:
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def webhook_app(queue: JobQueue | ThreadQueue, secret: str) -> FastAPI:
    app = new_app()

    def receive(event: str, body: bytes, content_type: str) -> Response:
        try:
            record = queue.intake.receive(read_delivery(event, _parse(body, content_type)))
        except NotForUs as reason:
            return answer(200, "ignored", str(reason))
        except InputError as error:
            log.warning("A delivery was refused: %s", error)
            return answer(400, "refused", str(error))
        except CaretakerError as error:
            log.error("A delivery was not stored, and is left to the sweep: %s", error)
            return answer(503, "failed", "The event could not be stored.")
        queue.start(record, event)
        return answer(202, "accepted", f"{record.ref} is queued")

    @app.post("/webhook")
    async def webhook(request: Request) -> Response:
        if (body := await read_body(request, MAX_BODY_BYTES)) is None:
            return answer(413, "refused", f"The body is over {MAX_BODY_BYTES:,} bytes.")
        # As bytes, because compare_digest raises on text that is not ASCII.
        given = request.headers.get("x-hub-signature-256", "").encode()
        if not hmac.compare_digest(given, sign(secret, body).encode()):
            return answer(401, "refused", "The signature does not match GITHUB_WEBHOOK_SECRET.")
        event, content_type = request.headers.get("x-github-event", ""), request.headers.get("content-type", "")
        return await run_in_threadpool(receive, event, body, content_type)

    return app


def _parse(body: bytes, content_type: str) -> object:
    text = to_text(body)
    if content_type.partition(";")[0].strip().lower() != "application/x-www-form-urlencoded":
        return load_json(text)
    if not (fields := parse_qs(text).get("payload")):
        raise InputError("A form delivery needs a `payload` field. Send JSON with the Content-Type application/json.")
    return load_json(fields[0])
