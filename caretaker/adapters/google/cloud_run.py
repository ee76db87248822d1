"""Start one execution of the Cloud Run Job. One REST call does not earn another SDK."""

from urllib.parse import urlsplit

import google.auth
import requests
from google.auth.transport.requests import AuthorizedSession

from caretaker.adapters.google.errors import explained
from caretaker.domain.errors import SetupError, Unavailable


class CloudRunJob:
    def __init__(self, name: str, api_url: str) -> None:
        """Prepare to start the job whose `name` is projects/P/locations/L/jobs/J."""
        self._name = name
        self._url = f"{api_url}/v2/{name}:run"
        self._session = requests.Session()
        # Plain HTTP means a local stand-in, and credentials never travel in the clear.
        if urlsplit(api_url).scheme == "https":
            with explained("Cloud Run"):
                credentials, _ = google.auth.default(["https://www.googleapis.com/auth/cloud-platform"])
            self._session = AuthorizedSession(credentials)  # type: ignore[no-untyped-call]

    def start(self, issue_details: str) -> None:
        overrides = {"containerOverrides": [{"env": [{"name": "ISSUE_DETAILS", "value": issue_details}]}]}
        with explained("Cloud Run"):
            response = self._session.post(self._url, json={"overrides": overrides}, timeout=30)
        if response.status_code in (401, 403, 404):
            raise SetupError(
                f"Cloud Run answered {response.status_code} for {self._name}. Check CARETAKER_JOB, "
                "and that this account has roles/run.jobsExecutorWithOverrides on it."
            )
        if not response.ok:
            raise Unavailable(f"Cloud Run answered {response.status_code}: {response.text[:200]}")
