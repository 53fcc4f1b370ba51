"""Lets `finally` blocks run before SIGTERM ends the process, which by default it does at once."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def cleaning_up_on_termination() -> Iterator[None]:
    """A signal unwinds the block, and then ends the process as it would have.

    A handler of the program's own stays in place. Only the main thread can set one.
    """
    is_main = threading.current_thread() is threading.main_thread()
    handled = [each for each in _SIGNALS if is_main and signal.getsignal(each) == signal.SIG_DFL]
    received = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second one must not interrupt the cleaning
            raise SystemExit(128 + number)

    try:
        for each in handled:
            signal.signal(each, unwind)
        yield
    finally:
        for each in handled:
            signal.signal(each, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
