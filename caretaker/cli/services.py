"""The commands that serve HTTP: `serve` and `relay`."""

import logging

from caretaker.server.http import bind, listen
from caretaker.server.queue import queue_for
from caretaker.server.relay import relay_app
from caretaker.server.webhook import webhook_app
from caretaker.setup.wiring import Wiring

log = logging.getLogger(__name__)


def serve(wiring: Wiring, host: str, port: int) -> None:
    settings = wiring.settings
    secret = settings.require("GITHUB_WEBHOOK_SECRET", "Give it the secret from the webhook's settings on GitHub.")
    queue, listener = queue_for(wiring), bind(host, port)
    if settings.actions == "file" and not settings.project_id:
        log.info("Actions go to outbox.jsonl in CARETAKER_HOME. Set CARETAKER_ACTIONS=github to apply them.")
    with queue.working():
        listen(webhook_app(queue, secret), listener)


def relay(wiring: Wiring, host: str, port: int) -> None:
    listen(relay_app(wiring.relay), bind(host, port))
