"""Settings of the process itself. This is imported before all else, so it imports next to nothing."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress

_M_ARENA_MAX = -8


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


def start_sooner(is_job: bool = False) -> None:
    """Save the time that imports lose to the garbage collector, and to pydantic's search for plugins."""
    # Imports make a great many objects and almost no garbage. A job's SDKs make some 300,000.
    gc.set_threshold(500_000 if is_job else 50_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    if is_job:  # one issue's arrays are too small to gain from numpy's threads
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _share_heaps()


def _share_heaps() -> None:
    """glibc gives threads heaps of their own, each of which stays at its peak. A backlog needs far less with two."""
    if sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ:
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
