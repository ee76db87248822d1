"""Settings of the process itself."""

import atexit
import gc
import signal


def stop_on_sigterm() -> None:
    """Treat SIGTERM as Ctrl-C, so that one path releases the locks for both."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def collect_less_garbage() -> None:
    """Imports make a great many objects and almost no garbage, and none need be searched at exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
