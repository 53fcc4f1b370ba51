"""A sample of a log's groups, parted into events to train on and the latest, to be predicted."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import Horizon
from covec.events.cells import Integers
from covec.events.ordering import EventColumns, Gap, sequence_starts, sorting_order
from covec.store.arrays import TEXT, ArrayRef, write_array
from covec.store.events import read_columns, write_columns
from covec.store.files import Store, unique_name
from covec.store.tokens import LINE_END, Dictionary, Piece
from covec.train.cluster.tasks import Runner
from covec.train.ingest.selection import EventSelection, PlacedPiece, SelectedLog, is_sampled
from covec.train.ingest.sessions import item_ids_of, write_sessions
from covec.train.items.popularity import Fading, as_events

_MOST_EVENTS = 1_000_000  # as many as the smallest worker can sort
_MOST_ITEMS = 100_000
_HELD_SHARE = 0.1
_MOST_EXAMPLES = 6000
_MOST_SCORES = 200_000_000  # as each example scores every item
_LONGEST_HISTORY = 200


@dataclass(frozen=True)
class HeldOut:
    """Items are numbered anew, and their `words` are their ids in the log's own counts."""

    vocabulary: Dictionary
    sessions: Piece  # of the events to train on
    recent_counts: ArrayRef | None  # as they stood before the held events
    events: ArrayRef  # all, in order: item or -1, weight, group's number, session's, is it held


class Example(NamedTuple):
    group: int
    history: Integers
    weights: Integers
    targets: Integers


def _draw(
    store: Store,
    folder: str,
    pieces: list[PlacedPiece],
    selection: EventSelection,
    words: ArrayRef,
    stride: int,
) -> ArrayRef:
    """The sampled groups' events: the four keys of their order, their weights and their items."""
    items, parts = item_ids_of(store, words), []
    for placed in pieces:
        events = selection.read(store, placed)
        is_drawn = is_sampled(events.columns.groups, stride) & ~events.is_suspect
        drawn = events.columns.take(np.flatnonzero(is_drawn))
        weights = selection.relative_weights(events)[is_drawn]
        ids = items.ids(events.item_hashes[drawn.items])
        parts.append([*drawn.keys(events.item_hashes), weights, ids])
    return write_columns(store, f"{folder}/{unique_name()}", list(np.concatenate(parts, axis=1)))


def _numbered(starts: Integers, size: int) -> Integers:
    return np.searchsorted(starts, np.arange(size), side="right")


def _latest(groups: Integers, times: Integers, is_timed: bool) -> NDArray[np.bool_]:
    """The log's latest events or, if its times only order each group's own, each group's."""
    if is_timed:
        return times > np.quantile(times, 1 - _HELD_SHARE, method="lower")
    sizes = np.bincount(groups)
    held = np.maximum(np.rint(_HELD_SHARE * sizes), 1) * (sizes > 1)
    return np.arange(len(groups)) >= (np.cumsum(sizes) - held)[groups]


def _part(
    store: Store,
    folder: str,
    drawn: list[ArrayRef],
    gap: Gap | None,
    half_life: float,
    is_weighted: bool,
) -> HeldOut:
    columns = np.concatenate([read_columns(store, each, 6) for each in drawn], axis=1)
    groups, whole, nanos, _, weights, items = columns[:, sorting_order(list(columns[:5]))]
    ordered, prefix = EventColumns(items, groups, whole, nanos), f"{folder}/{unique_name()}"
    groups, sessions = (_numbered(sequence_starts(ordered, g), len(items)) for g in (None, gap))
    is_held = _latest(groups, whole, half_life < math.inf)

    known, frequencies = np.unique(items[~is_held & (items >= 0)], return_counts=True)
    order = np.argsort(-frequencies, kind="stable")[:_MOST_ITEMS]
    renumbered = np.full(max(items.max(), 0) + 1, -1)
    renumbered[known[order]] = np.arange(len(order))
    items = np.where(items >= 0, renumbered[items.clip(0)], -1)
    vocabulary = Dictionary(
        words=write_array(store, f"{prefix}/words", known[order].astype(TEXT)),
        frequencies=write_array(store, f"{prefix}/frequencies", frequencies[order]),
    )
    used = np.flatnonzero(~is_held & (items >= 0))
    ends = np.append(np.flatnonzero(np.diff(sessions[used])) + 1, len(used))
    tokens, token_weights = (
        np.insert(items[used], ends, LINE_END),
        np.insert(weights[used], ends, 0),
    )
    lines = write_sessions(
        store, folder, tokens, token_weights if is_weighted else None, vocabulary
    )
    recent = None
    if half_life < math.inf:
        fading = Fading(int(whole[~is_held].max()), half_life)
        faded = fading.counts(items[used], whole[used], weights[used], len(order))
        recent = write_array(store, f"{prefix}/recent", as_events(faded))
    events = write_columns(
        store, f"{prefix}/events", [items, weights, groups, sessions, is_held * 1]
    )
    return HeldOut(vocabulary, lines, recent, events)


def hold_out(runner: Runner, log: SelectedLog, fading: Fading, words: ArrayRef) -> HeldOut | None:
    """None if the log's groups are too few, or too large, to be sampled."""
    folder, selection = f"{runner.scratch}/held-out", log.selection
    stride = math.ceil(log.events / _MOST_EVENTS)
    calls = [(folder, batch, selection, words, stride) for batch in log.batches()]
    drawn = runner.run_once(_draw, calls)
    if not 0 < sum(each.shape[1] for each in drawn) <= 1.5 * _MOST_EVENTS:
        return None
    call = folder, drawn, selection.clock.gap, fading.half_life, selection.mean_weight is not None
    held = runner.run_once(_part, [call])[0]
    return held if held.vocabulary.size else None


def examples(
    store: Store, held: HeldOut, ids: NDArray[np.integer], horizon: Horizon
) -> Iterator[Example]:
    """An even sample. `ids` renumbers the vocabulary, with -1 for an item that has no vector."""
    columns = np.array(read_columns(store, held.events, 5))
    columns[0] = np.append(ids, -1)[columns[0]]
    items, weights, groups, sessions, is_held = columns[:, columns[0] >= 0]
    lines = np.ascontiguousarray(sessions if horizon == "next" else groups)
    is_asked = (is_held[1:] > 0) & (lines[1:] == lines[:-1])
    if horizon == "later":
        is_asked &= is_held[:-1] == 0
    places = np.flatnonzero(is_asked) + 1
    most = min(_MOST_EXAMPLES, _MOST_SCORES // len(ids))
    for place in places[:: max(1, math.ceil(len(places) / most))].tolist():
        start, stop = np.searchsorted(lines, [lines[place], lines[place] + 1])
        history = slice(max(start, place - _LONGEST_HISTORY), place)
        targets = items[place : place + 1 if horizon == "next" else stop]
        yield Example(int(groups[place]), items[history], weights[history], targets)
