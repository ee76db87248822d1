"""The Cloud Run Job's entry point."""

import sys

from caretaker.cli.process import exit_130_on_interrupt, start_sooner

if __name__ == "__main__":
    exit_130_on_interrupt()
    start_sooner(is_job=True)
    from caretaker.cli.job import job_main

    sys.exit(job_main())
