"""The `caretaker` command, and `python -m caretaker`."""

import sys

from caretaker.cli.process import exit_130_on_interrupt, start_sooner


def start() -> None:
    exit_130_on_interrupt()
    start_sooner(is_job=sys.argv[1:] == ["job"])
    from caretaker.cli.main import main

    main()


if __name__ == "__main__":
    start()
