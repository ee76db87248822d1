"""Treat SIGTERM as Ctrl-C, so that one path releases the locks for both."""

import signal


def stop_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
