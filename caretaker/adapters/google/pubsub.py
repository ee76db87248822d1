"""Publish to a Pub/Sub topic. The SDK loads at the first use, so a job with nothing to send skips it."""

from functools import cached_property
from typing import Any

from caretaker.adapters.google.errors import explained
from caretaker.domain.record.record import Document
from caretaker.domain.text.encoding import encode


class Topic:
    def __init__(self, project: str, topic: str, timeout: float) -> None:
        self._path = topic if topic.startswith("projects/") else f"projects/{project}/topics/{topic}"
        self._timeout = timeout

    def publish(self, message: Document) -> None:
        from google.api_core.retry import Retry

        # The SDK would go on trying for ten minutes, long after the delivery lease has passed to another run.
        limits = {"timeout": self._timeout, "retry": Retry(initial=0.1, timeout=self._timeout)}
        with explained(f"The topic {self._path}"):
            self._client.publish(self._path, encode(message), **limits).result(timeout=2 * self._timeout + 1)

    def check(self) -> None:
        from google.api_core.exceptions import MethodNotImplemented, PermissionDenied

        wanted = {"resource": self._path, "permissions": ["pubsub.topics.publish"]}
        with explained(f"The topic {self._path}"):
            try:
                if not self._client.test_iam_permissions(wanted, timeout=self._timeout, retry=None).permissions:
                    raise PermissionDenied("It needs roles/pubsub.publisher.")  # type: ignore[no-untyped-call]
            except MethodNotImplemented:  # the emulator has no IAM
                self._client.get_topic(topic=self._path, timeout=self._timeout, retry=None)

    @cached_property
    def _client(self) -> Any:
        from google.cloud.pubsub_v1 import PublisherClient

        return PublisherClient()
