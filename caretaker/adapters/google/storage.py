"""Traces in a Cloud Storage bucket. The SDK loads at the first use."""

from functools import cached_property
from typing import Any

from caretaker.adapters.google.errors import explained

_TIMEOUT = 10


class Bucket:
    def __init__(self, name: str, project: str | None) -> None:
        self._name = name.removeprefix("gs://").rstrip("/")
        self._project = project

    def write(self, name: str, data: bytes) -> None:
        with explained(f"The bucket {self._name}"):
            # Create-only and not retried: a trace is not worth holding up a job for.
            self._bucket.blob(name).upload_from_string(
                data, "application/json", if_generation_match=0, timeout=_TIMEOUT, retry=None
            )

    def read(self, name: str) -> bytes | None:
        from google.api_core.exceptions import NotFound

        with explained(f"The bucket {self._name}"):
            try:
                return bytes(self._bucket.blob(name).download_as_bytes(timeout=_TIMEOUT, retry=None))
            except NotFound:
                return None

    @cached_property
    def _bucket(self) -> Any:
        from google.cloud.storage import Client

        return (Client(project=self._project) if self._project else Client()).bucket(self._name)
