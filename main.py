"""The Cloud Run Job's entry point."""

import sys

from caretaker.cli.job import run_job

if __name__ == "__main__":
    sys.exit(run_job())
