"""Kept events: a log's rows in the order in which they were read, under `tokens/<id>/`.

A piece of events is a piece of tokens, the items, with each one's group and time beside it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.events.survey import LogStatistics, TimeInterpretation
from covec.io.notices import Notice
from covec.settings.events import Events
from covec.store.arrays import ArrayRef, read_array, write_array
from covec.store.files import Store
from covec.store.tokens import KeptSource, Piece, manifest_of

PIECE_EVENTS = 1 << 20  # so that the smallest worker can sort a piece


@dataclass(frozen=True, kw_only=True)
class EventPiece(Piece):
    hashes: ArrayRef  # int64, for each of `words`: far quicker to look up than they are
    keys: ArrayRef  # as `write_columns` stores them: the groups' hashes, then those of `Times`


@dataclass(frozen=True)
class KeptEvents:
    """The manifest of a source's events, or what one task adds to it."""

    FORMAT: ClassVar[int] = 2

    pieces: tuple[EventPiece, ...]
    survey: LogStatistics
    notices: tuple[Notice, ...]

    @classmethod
    def joined(cls, parts: Iterable["KeptEvents"]) -> "KeptEvents":
        listed = list(parts)
        return cls(
            tuple(piece for part in listed for piece in part.pieces),
            sum((part.survey for part in listed), LogStatistics()),
            tuple(notice for part in listed for notice in part.notices),
        )


class KeptLog(NamedTuple):
    pieces: tuple[EventPiece, ...]
    survey: LogStatistics
    clock: TimeInterpretation


def open_log(store: Store, sources: list[KeptSource], settings: Events) -> KeptLog:
    """The events of `Counts.sources`. Refuses times that cannot be put in one order."""
    kept = KeptEvents.joined(manifest_of(store, source, KeptEvents) for source in sources)
    return KeptLog(kept.pieces, kept.survey, TimeInterpretation.of(kept.survey, settings))


def write_columns(store: Store, key: str, columns: Sequence[NDArray[np.integer]]) -> ArrayRef:
    """Columns of one length as the rows of one array, without the last ones if they are zero."""
    used = max((at for at, column in enumerate(columns) if column.any()), default=0) + 1
    return write_array(store, key, np.stack(columns[:used], dtype=np.int64))


def read_columns(store: Store, array: ArrayRef, count: int) -> list[NDArray[np.int64]]:
    stored = read_array(store, array)
    return [*stored, *np.zeros((count - len(stored), stored.shape[1]), np.int64)]
