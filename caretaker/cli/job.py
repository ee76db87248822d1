"""`caretaker job`: triage the issue in ISSUE_DETAILS."""

import logging
import os

from caretaker.cli.logs import start_logging
from caretaker.cli.process import stop_on_sigterm
from caretaker.domain.errors import CaretakerError, describe
from caretaker.domain.issue.payload import Payload, decode_details
from caretaker.setup.wiring import Wiring
from caretaker.worker.launch import prepare_job

log = logging.getLogger(__name__)


def job_main() -> int:
    start_logging()
    stop_on_sigterm()
    try:
        payload = decode_details(os.environ.get("ISSUE_DETAILS", ""))
        wiring = Wiring()
        start_logging(wiring.settings.secrets)
        return 0 if _work(wiring, payload) else 1
    except (CaretakerError, OSError) as error:
        log.error("%s", describe(error))
    except KeyboardInterrupt:
        log.error("Stopped by a signal. The next run or `caretaker sweep` carries on.")
    return 1


def _work(wiring: Wiring, payload: Payload) -> bool:
    """Run the job. False after a failure that is worth one more run."""
    wiring.require_checkout_of([payload.issue.ref.repository])
    worker = wiring.worker
    wiring.earlier_issues.is_one_shot = True
    try:
        issue = payload.issue if payload.stored else prepare_job(wiring.intake, payload)
        return worker.work(issue.ref, issue, stored=payload.stored, wait=True)
    finally:
        worker.stop()
