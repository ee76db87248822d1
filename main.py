"""The Cloud Run Job's entry point."""

import sys

from caretaker.cli.process import collect_less_garbage, exit_130_on_interrupt

if __name__ == "__main__":
    exit_130_on_interrupt()
    collect_less_garbage()
    from caretaker.cli.job import job_main

    sys.exit(job_main())
