"""Warnings about a file that do not stop it being read.

They are logged at once, unless they are being collected: a worker's log does not reach the user.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notice:
    place: str  # the first file, or line, that it is about
    text: str
    files: int = 1


_collected: ContextVar[tuple[list[Notice], bool] | None] = ContextVar("notices", default=None)


def notify(place: str, text: str) -> None:
    collected, logs_first = _collected.get() or ([], True)
    if logs_first and all(notice.text != text for notice in collected):
        report([Notice(place, text)])
    collected[:] = merged([*collected, Notice(place, text)])


@contextmanager
def collecting(*, logs_first: bool = False) -> Iterator[list[Notice]]:
    """Gives the list that this thread's notices go to."""
    token = _collected.set((collected := list[Notice](), logs_first))
    try:
        yield collected
    finally:
        _collected.reset(token)


@contextmanager
def once_each() -> Iterator[None]:
    """Logs each notice at once for its first file, and for the others only their number."""
    with collecting(logs_first=True) as collected:
        yield
    for notice in collected:
        if notice.files > 1:
            log.warning("What was said of %s holds for %d more", notice.place, notice.files - 1)


def merged(notices: Iterable[Notice]) -> list[Notice]:
    """One for each text, so that a folder of like files costs one line."""
    by_text: dict[str, Notice] = {}
    for notice in notices:
        first = by_text.get(notice.text)
        by_text[notice.text] = replace(first, files=first.files + notice.files) if first else notice
    return list(by_text.values())


def report(notices: Iterable[Notice]) -> None:
    for notice in merged(notices):
        more = f" (and {notice.files - 1:,} more)" if notice.files > 1 else ""
        log.warning("%s%s: %s", notice.place, more, notice.text)
