"""Which of a log's kept events a job uses, and at what weight.

Those from --until on are left out, and so are the earlier events of a group that is far larger than
the rest, such as a crawler. Such groups are found in a sample, which is drawn by a hash of each
event, so that it is the same however the log is divided.
"""

import itertools
import logging
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.events.cells import Integers
from covec.events.moments import Moment, moment_of, ticks_per_second
from covec.events.ordering import EventColumns, is_after, sorting_order
from covec.events.survey import TimeInterpretation
from covec.settings.events import Events
from covec.store.arrays import ArrayRef, read_array, write_array
from covec.store.events import EventPiece, KeptLog, read_columns, write_columns
from covec.store.files import Store, unique_name
from covec.store.tokens import MAX_RELATIVE_WEIGHT
from covec.train.cluster.tasks import Runner, batched

WEIGHT_UNIT = 1000  # an average event's weight, as weights are sorted and summed as integers

_SAMPLE_EVENTS = 1_000_000
_TASK_EVENTS = 8_000_000
# By default a group may have this many times the median's events, or else the next two shares.
_MEDIANS = 100
_SHARE_OF_LOG = 1e-4
_SHARE_OF_SMALL_LOG, _SMALL_LOG_LIMIT = 0.05, 1000
_LEAST_SAMPLED = 10  # events of a group, for its size to be known well enough
_NOW_QUANTILE = 0.999  # so that a few wrong dates in the future do not age all else
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93], np.uint64).view(np.int64)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlacedPiece:
    piece: EventPiece
    first_row: int


class PieceEvents(NamedTuple):
    """The selected events of a piece."""

    columns: EventColumns  # its items are places in `item_hashes`
    item_hashes: Integers
    weights: NDArray[np.float32] | None  # as in the log
    is_suspect: NDArray[np.bool_]  # of a group that seems to be no person

    def hashes(self) -> Integers:
        """Even bits that depend on all of each event."""
        _, groups, whole, nanos = self.columns
        mixed = (self.item_hashes[self.columns.items] ^ groups) * _MIXERS[0] + whole
        mixed = (mixed ^ (mixed >> 32)) * _MIXERS[1] + nanos
        return (mixed ^ (mixed >> 32)) * _MIXERS[0]


@dataclass(frozen=True)
class EventSelection:
    clock: TimeInterpretation
    until: Moment | None = None
    # For each large group, ascending: its hash, and the time and hash of its last unused event.
    cuts: ArrayRef | None = None
    suspects_large: bool = False  # as the default limit does, and the user's own does not
    mean_weight: float | None = None  # None for a log without weights

    def read(self, store: Store, placed: PlacedPiece) -> PieceEvents:
        piece = placed.piece
        groups, whole, nanos, shifts = read_columns(store, piece.keys, 4)
        whole = self.clock.settled(whole, shifts, placed.first_row)
        columns = EventColumns(read_array(store, piece.ids), groups, whole, nanos)
        weights = read_array(store, piece.weights) if piece.weights else None
        is_large = np.zeros(len(groups), np.bool_)
        events = PieceEvents(columns, read_array(store, piece.hashes), weights, is_large)
        is_used = ~is_large if self.until is None else self.until.follows(whole, nanos)
        if self.cuts:
            large, *last = read_columns(store, self.cuts, 4)
            at = np.minimum(np.searchsorted(large, groups), len(large) - 1)
            own = np.flatnonzero(np.equal(large[at], groups, out=is_large))
            hashes = events._replace(columns=columns.take(own)).hashes()
            bounds = [column[at[own]] for column in last]
            is_used[own[~is_after([whole[own], nanos[own], hashes], bounds)]] = False
            is_large &= self.suspects_large
        if is_used.all():
            return events
        weights = None if weights is None else weights[is_used]
        return PieceEvents(
            columns.take(np.flatnonzero(is_used)), events.item_hashes, weights, is_large[is_used]
        )

    def relative_weights(self, events: PieceEvents) -> Integers:
        """In WEIGHT_UNITs."""
        if events.weights is None or self.mean_weight is None:
            return np.full(len(events.columns.items), WEIGHT_UNIT)
        scaled = np.rint(events.weights.astype(np.float64) * (WEIGHT_UNIT / self.mean_weight))
        return scaled.clip(1, MAX_RELATIVE_WEIGHT * WEIGHT_UNIT).astype(np.int64)


@dataclass(frozen=True)
class SelectedLog:
    pieces: list[PlacedPiece]
    selection: EventSelection
    events: int  # about as many as are selected
    now: int  # the whole time at which it ends
    ticks_per_second: int | None  # None unless its times are dates, or counts since 1970

    def batches(self) -> list[list[PlacedPiece]]:
        return _batches(self.pieces)


def _batches(pieces: list[PlacedPiece]) -> list[list[PlacedPiece]]:
    return batched(pieces, lambda placed: placed.piece.ids.length, _TASK_EVENTS)


def is_sampled(hashes: Integers, stride: int) -> NDArray[np.bool_]:
    """About one in `stride`."""
    return (hashes >> 16) % stride == 0


@dataclass(frozen=True)
class _Sample:
    events: ArrayRef  # columns: group, whole, nanos, hash, and the bits of a float32 weight
    groups: ArrayRef  # columns: a sampled group, and its events in one piece


def _sample(
    store: Store, folder: str, pieces: list[PlacedPiece], selection: EventSelection, stride: int
) -> _Sample:
    sampled, sizes = [], []
    for placed in pieces:
        events = selection.read(store, placed)
        hashes, groups = events.hashes(), events.columns.groups
        weights = np.ones(len(groups), np.float32) if events.weights is None else events.weights
        kept = np.flatnonzero(is_sampled(hashes, stride))
        sampled.append([c[kept] for c in (*events.columns[1:], hashes, weights.view(np.int32))])
        sizes.append(np.unique(groups[is_sampled(groups, stride)], return_counts=True))
    first, second = (
        write_columns(store, f"{folder}/{unique_name()}", list(np.concatenate(parts, axis=1)))
        for parts in (sampled, sizes)
    )
    return _Sample(first, second)


def _group_limit(sizes: Integers, events: int) -> float:
    """`sizes` are those of a sample of the groups."""
    if not len(sizes):
        return math.inf
    by_share = max(_SHARE_OF_LOG * events, min(_SHARE_OF_SMALL_LOG * events, _SMALL_LOG_LIMIT))
    return max(_MEDIANS * float(np.median(sizes)), by_share)


def _last_unused(groups: Integers, stride: int, limit: float, is_chosen: bool) -> Integers:
    """In a sample that is in order, the place of each large group's last event to be left out."""
    _, starts, sampled = np.unique(groups, return_index=True, return_counts=True)
    limit = max(limit, _LEAST_SAMPLED * stride) if stride > 1 else limit
    is_large = sampled * stride > limit
    starts, sizes = starts[is_large], sampled[is_large] * stride
    # The further a group is past the default limit, the less it looks like a person.
    kept = np.full(len(sizes), limit) if is_chosen else limit**2 / sizes
    places = starts + (sizes - kept) // stride - 1
    rows = np.maximum(places, starts).astype(np.int64)
    if len(rows):
        log.warning(
            "%s group(s) of over %s events made %.0f%% of the log; only the latest %s of their "
            "%s events are used, so that no crawler sways the model (--max-group-events)",
            *(f"{len(rows):,}", f"{limit:,.0f}", 100 * sizes.sum() / (len(groups) * stride)),
            *(f"{kept.sum():,.0f}", f"{sizes.sum():,}"),
        )
    return rows


def select_events(runner: Runner, kept: KeptLog, settings: Events) -> SelectedLog:
    store, folder = runner.store, f"{runner.scratch}/selection"
    lengths = [piece.ids.length for piece in kept.pieces]
    pieces = list(map(PlacedPiece, kept.pieces, itertools.accumulate(lengths, initial=0)))
    selection, stride = EventSelection(kept.clock), math.ceil(sum(lengths) / _SAMPLE_EVENTS)
    if settings.until is not None:
        until = moment_of(settings.until, "--until", kept.survey, kept.clock)
        selection = replace(selection, until=until)
    with runner.progress.stage("select"):
        samples = runner.run_once(
            _sample, [(folder, b, selection, stride) for b in _batches(pieces)]
        )
    *keys, weights = np.concatenate([read_columns(store, s.events, 5) for s in samples], axis=1)
    if not len(weights) and settings.until is not None:
        raise BadInputError(f"the log has no events before --until {settings.until}")
    order = sorting_order(keys) if len(weights) else np.arange(0)
    keys, weights = [key[order] for key in keys], weights[order].astype(np.int32).view(np.float32)

    names, parts = np.concatenate([read_columns(store, s.groups, 2) for s in samples], axis=1)
    sizes = np.bincount(np.unique(names, return_inverse=True)[1], parts).astype(np.int64)
    chosen = settings.max_group_events
    limit = _group_limit(sizes, len(weights) * stride) if chosen is None else chosen or math.inf
    if len(rows := _last_unused(keys[0], stride, limit, chosen is not None)):
        cuts = write_columns(store, f"{folder}/{unique_name()}", [key[rows] for key in keys])
        cuts = store.settle(f"{folder}/cuts.json", cuts)
        selection = replace(selection, cuts=cuts, suspects_large=chosen is None)
    is_ordinary = ~(np.isin(keys[0], keys[0][rows]) & selection.suspects_large)
    times, weights = (c[is_ordinary] if is_ordinary.any() else c for c in (keys[1], weights))
    if any(piece.weights for piece in kept.pieces):
        mean = math.fsum(weights.tolist()) / len(weights) if len(weights) else 1.0
        selection = replace(selection, mean_weight=mean)
    now = int(np.quantile(times, _NOW_QUANTILE, method="higher")) if len(times) else 0
    return SelectedLog(
        pieces, selection, len(times) * stride, now, ticks_per_second(kept.survey, now)
    )


@dataclass(frozen=True)
class _Recounted:
    pieces: tuple[EventPiece, ...]


def _recount(
    store: Store, folder: str, pieces: list[PlacedPiece], selection: EventSelection
) -> _Recounted:
    def recounted(placed: PlacedPiece) -> EventPiece:
        items = selection.read(store, placed).columns.items
        counts = np.bincount(items, minlength=placed.piece.size)
        return replace(
            placed.piece, frequencies=write_array(store, f"{folder}/{unique_name()}", counts)
        )

    return _Recounted(tuple(map(recounted, pieces)))


def selected_pieces(runner: Runner, selected: SelectedLog) -> list[EventPiece]:
    """The log's pieces, with their items' frequencies among the selected events alone."""
    selection, folder = selected.selection, f"{runner.scratch}/selection"
    if selection.until is None and selection.cuts is None:
        return [placed.piece for placed in selected.pieces]
    with runner.progress.stage("select"):
        found = runner.run_once(
            _recount, [(folder, each, selection) for each in selected.batches()]
        )
    return [piece for each in found for piece in each.pieces]
