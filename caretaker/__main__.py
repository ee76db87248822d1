"""The `caretaker` command, and `python -m caretaker`."""

from caretaker.cli.process import collect_less_garbage, exit_130_on_interrupt


def start() -> None:
    exit_130_on_interrupt()
    collect_less_garbage()
    from caretaker.cli.main import main

    main()


if __name__ == "__main__":
    start()
