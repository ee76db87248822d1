"""Logs on standard error: JSON lines that Cloud Logging understands, or plain ones on a terminal."""

import json
import logging
import sys
from collections.abc import Collection
from datetime import UTC, datetime

from caretaker.domain.text.escapes import disarm, disarm_json, without_controls
from caretaker.domain.text.secrets import mask


class Formatter(logging.Formatter):
    def __init__(self, secrets: Collection[str], as_json: bool) -> None:
        super().__init__()
        self._secrets = secrets
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message = mask(without_controls(super().format(record)), self._secrets)[:50_000]
        if not self._as_json:
            level = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
            # Indented, a further line cannot pass for an entry of its own.
            return level + disarm(message).replace("\n", "\n    ")
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry: dict[str, object] = {"severity": record.levelname, "message": message, "time": time}
        if issue := getattr(record, "issue", None):
            entry["logging.googleapis.com/labels"] = {"issue": str(issue)}
        return disarm_json(json.dumps(entry))


def start_logging(secrets: Collection[str] = (), *, plain: bool = False, level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(secrets, as_json=not (plain or sys.stderr.isatty())))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("caretaker").setLevel(level)
