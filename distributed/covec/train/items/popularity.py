"""What is popular now: each item's events, by their weights, fading with their age."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.events.cells import Integers
from covec.settings.events import parse_duration
from covec.store.arrays import ArrayRef
from covec.store.files import Store
from covec.train.cluster.tasks import Runner
from covec.train.ingest.selection import WEIGHT_UNIT, EventSelection, PlacedPiece, SelectedLog
from covec.train.ingest.sessions import item_ids_of

_USUAL_HALF_LIFE = 7 * 86_400  # seconds
_PRECISION = 1024  # of an event's faded weight; whole numbers sum alike in any order


class Fading(NamedTuple):
    now: int
    half_life: float  # in the unit of the log's times; infinite where those are no real times

    def counts(self, items: Integers, times: Integers, weights: Integers, size: int) -> Integers:
        """By item, in the units that `as_events` undoes."""
        ages = np.maximum(self.now - times.astype(np.float64), 0)
        faded = np.rint(np.exp2(-ages / self.half_life) * weights * _PRECISION)
        return np.bincount(items, faded, size).astype(np.int64)


def as_events(faded: Integers) -> NDArray[np.float32]:
    return (faded / (WEIGHT_UNIT * _PRECISION)).astype(np.float32)


def fading_of(log: SelectedLog, half_life: str | None) -> Fading:
    ticks = log.ticks_per_second
    if half_life is None:
        return Fading(log.now, _USUAL_HALF_LIFE * ticks if ticks else math.inf)
    amount, is_seconds = parse_duration(half_life, "half_life")
    if is_seconds and ticks is None:
        raise BadInputError(
            f"--half-life {half_life} needs dates or counts since 1970, and the log has neither; "
            "give it as a bare number in the unit of --order-by"
        )
    return Fading(log.now, float(amount * (ticks if is_seconds and ticks else 1)))


def _fade(
    store: Store,
    pieces: list[PlacedPiece],
    selection: EventSelection,
    fading: Fading,
    words: ArrayRef,
) -> Integers:
    items, totals = item_ids_of(store, words), np.zeros(words.length, np.int64)
    for placed in pieces:
        events = selection.read(store, placed)
        weights = selection.relative_weights(events) * ~events.is_suspect
        places, _, times, _ = events.columns
        sums = fading.counts(places, times, weights, len(events.item_hashes))
        ids, sums = items.ids(events.item_hashes[sums > 0]), sums[sums > 0]
        np.add.at(totals, ids[ids >= 0], sums[ids >= 0])
    return totals


def recent_counts(
    runner: Runner, log: SelectedLog, fading: Fading, words: ArrayRef
) -> NDArray[np.float32] | None:
    """For each of the words. None where they would be the plain counts, or all zero."""
    if fading.half_life == math.inf and log.selection.mean_weight is None:
        return None
    calls = [(batch, log.selection, fading, words) for batch in log.batches()]
    with runner.progress.stage("popularity"):
        runner.progress.expect(len(calls))
        totals = sum(runner.run(_fade, calls), np.zeros(words.length, np.int64))
    return as_events(totals) if totals.any() else None
