"""Lets a server stop a long query whose caller has left. Outside a server nothing is cancelled."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)


class QueryCancelledError(Exception):
    pass


def check_cancelled() -> None:
    """Call this between the batches of any loop whose length a request decides."""
    if (event := _cancelled.get()) and event.is_set():
        raise QueryCancelledError


def run_cancellable(cancelled: threading.Event, work: Callable[..., T], *arguments: Any) -> T:
    """Run `work` in this thread. Once `cancelled` is set, its next `check_cancelled` raises."""
    token = _cancelled.set(cancelled)
    try:
        check_cancelled()
        return work(*arguments)
    finally:
        _cancelled.reset(token)
