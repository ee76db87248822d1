"""`caretaker job`: triage the issue in ISSUE_DETAILS."""

import logging
import os

from caretaker.cli.logs import start_logging
from caretaker.cli.process import collect_less_garbage, stop_on_sigterm
from caretaker.domain.errors import CaretakerError, describe
from caretaker.domain.issue.payload import decode_details
from caretaker.setup.facade import Caretaker

log = logging.getLogger(__name__)


def job_main() -> int:
    collect_less_garbage()
    start_logging()
    stop_on_sigterm()
    try:
        payload = decode_details(os.environ.get("ISSUE_DETAILS", ""))
        app = Caretaker()
        start_logging(app.secrets)
        return 0 if app.job(payload) else 1
    except (CaretakerError, OSError) as error:
        log.error("%s", describe(error))
    except KeyboardInterrupt:
        log.error("Stopped by a signal. The next run or `caretaker sweep` carries on.")
    return 1
