"""Settings of the process itself. This is imported before all else, so it imports next to nothing."""

import atexit
import gc
import signal
import sys


def exit_130_on_interrupt() -> None:
    """End with no traceback on Ctrl-C. It stays a KeyboardInterrupt, so that locks are released."""

    def interrupt(*_: object) -> None:
        # For any error, since a library that is interrupted while it loads may raise one of its own.
        sys.excepthook = lambda *_: sys.exit(130)
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt

    # A shell tells a background job to ignore it.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)


def stop_on_sigterm() -> None:
    """Treat SIGTERM as Ctrl-C, so that one path releases the locks for both."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def collect_less_garbage() -> None:
    """Collect seldom, and not at exit: imports make a great many objects and almost no garbage."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
