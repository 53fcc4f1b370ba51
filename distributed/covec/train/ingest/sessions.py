"""From kept events to pieces of tokens with a line for each session: a sample sort on the store.

Events are spread over ranges of their order, again and again, until a task can sort a range. The
first ranges divide the groups' hashes evenly. Later ones follow a sample of a range that proved too
large, so they also divide a huge group, whose line then goes on from one piece into the next.
"""

import itertools
import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covec.contract.errors import BadInputError
from covec.events.cells import Integers
from covec.events.ids import hashes
from covec.events.ordering import EventColumns, is_after, sequence_starts, sorting_order
from covec.store.arrays import ArrayRef, write_array
from covec.store.events import read_columns, write_columns
from covec.store.files import Store, unique_name
from covec.store.tokens import LINE_END, Dictionary, Piece, Tokens, manifest_key, read_words
from covec.text.blocks import from_packed
from covec.text.packed import UNKNOWN
from covec.train.cluster.cache import cache_of
from covec.train.cluster.tasks import Runner, batched
from covec.train.ingest.selection import WEIGHT_UNIT, EventSelection, PlacedPiece, SelectedLog
from covec.train.ingest.tokenising import save_tokens

MOST_EVENTS = 4_000_000  # in a task; larger sorts only miss the processor's cache more
_FAN_OUT = 32
_FILL = 0.8  # of a task's room, on average, so that few ranges overflow
_SAMPLES = 64  # for as many events as a task has room for
_PIECE_TOKENS = 2_500_000
_SALTS = 1 << 32
_COLUMNS = len(EventColumns._fields)

Keys = tuple[int, ...]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Share:
    """Some events of one range."""

    range: int
    columns: ArrayRef  # those of `EventColumns`, and any weights
    sample: tuple[Keys, ...]


@dataclass(frozen=True)
class _Spread:
    shares: tuple[_Share, ...]


@dataclass(frozen=True)
class _Sorted:
    """A range's pieces. Whether its last line ends depends on the next range's first event."""

    pieces: tuple[Piece, ...]
    first: Keys  # a row of `EventColumns`
    last: Keys
    events: int = 0


class _Source(NamedTuple):
    """How kept events become `EventColumns`."""

    vocabulary: Dictionary
    selection: EventSelection


Inputs = list[PlacedPiece | _Share]


def _length(events: PlacedPiece | _Share) -> int:
    return events.piece.ids.length if isinstance(events, PlacedPiece) else events.columns.shape[1]


class ItemIds:
    """The vocabulary, by its items' hashes."""

    def __init__(self, store: Store, words: ArrayRef) -> None:
        known = hashes(from_packed(read_words(store, words)))
        self.hashes = np.pad(known, (0, -UNKNOWN))  # by id; UNKNOWN indexes from the end
        self._ids = np.argsort(known)
        self._sorted = known[self._ids]

    def ids(self, wanted: Integers) -> Integers:
        places = np.minimum(np.searchsorted(self._sorted, wanted), len(self._sorted) - 1)
        return np.where(self._sorted[places] == wanted, self._ids[places], UNKNOWN)


def item_ids_of(store: Store, words: ArrayRef) -> ItemIds:
    """From the worker's cache."""
    return cache_of(f"order {words.key}").latest("items", None, lambda: ItemIds(store, words))


def _read(
    store: Store, events: PlacedPiece | _Share, items: ItemIds, selection: EventSelection
) -> list[Integers]:
    is_weighted = selection.mean_weight is not None
    if isinstance(events, _Share):
        return read_columns(store, events.columns, _COLUMNS + is_weighted)
    read = selection.read(store, events)
    places, *keys = read.columns
    weights = [selection.relative_weights(read)] if is_weighted else []
    return [items.ids(read.item_hashes)[places], *keys, *weights]


def _load(store: Store, inputs: Inputs, source: _Source) -> tuple[list[Integers], list[Integers]]:
    """The events' columns, and the keys of their order."""
    items = item_ids_of(store, source.vocabulary.words)
    parts = [_read(store, each, items, source.selection) for each in inputs]
    columns = list(map(np.concatenate, zip(*parts, strict=True)))
    return columns, [*EventColumns(*columns[:_COLUMNS]).keys(items.hashes), *columns[_COLUMNS:]]


def _spread(
    store: Store, folder: str, inputs: Inputs, source: _Source, bounds: list[Keys], stride: int
) -> _Spread:
    columns, keys = _load(store, inputs, source)
    # A last, random key divides even copies of one event. Which copy goes where cannot matter.
    salts = np.random.default_rng(list(folder.encode())).integers(_SALTS, size=len(keys[0]))
    ranges = np.zeros(len(salts), np.uint8)
    for bound in bounds:
        ranges += is_after([*keys, salts], bound)
    shares = []
    for number in range(len(bounds) + 1):
        if len(places := np.flatnonzero(ranges == number)):
            stored = write_columns(store, f"{folder}/{unique_name()}", [c[places] for c in columns])
            sample = zip(*(key[places[::stride]].tolist() for key in keys), strict=True)
            shares.append(_Share(number, stored, tuple(sample)))
    return _Spread(tuple(shares))


def _bounds(inputs: Inputs, limit: int) -> list[Keys]:
    count = min(_FAN_OUT, math.ceil(sum(map(_length, inputs)) / (_FILL * limit)))
    sample = sorted(keys for each in inputs if isinstance(each, _Share) for keys in each.sample)
    if not sample:
        return [(2**64 * at // count - 2**63,) for at in range(1, count)]
    return [(*sample[len(sample) * at // count], _SALTS * at // count) for at in range(1, count)]


def write_sessions(
    store: Store, folder: str, ids: Integers, weights: Integers | None, vocabulary: Dictionary
) -> Piece:
    prefix, stored = f"{folder}/{unique_name()}", None
    if weights is not None:
        stored = write_array(store, f"{prefix}/weights", (weights / WEIGHT_UNIT).astype(np.float32))
    return Piece(
        ids=write_array(store, f"{prefix}/ids", ids.astype(np.int32)),
        words=vocabulary.words,
        frequencies=vocabulary.frequencies,
        lines=int(np.count_nonzero(ids == LINE_END)),
        is_translated=True,
        weights=stored,
    )


def _sort(store: Store, folder: str, inputs: Inputs, source: _Source) -> _Sorted:
    columns, keys = _load(store, inputs, source)
    order = sorting_order(keys)
    del keys
    columns = [column[order] for column in columns]
    events = EventColumns(*columns[:_COLUMNS])
    starts = sequence_starts(events, source.selection.clock.gap)
    ids = np.insert(events.items, starts, LINE_END)
    is_known = ids != UNKNOWN  # only now, as such an item still keeps a session going
    ids = ids[is_known]
    weights = np.insert(columns[-1], starts, 0)[is_known] if columns[_COLUMNS:] else None
    spans = (slice(start, start + _PIECE_TOKENS) for start in range(0, len(ids), _PIECE_TOKENS))
    pieces = (
        write_sessions(
            store, folder, ids[at], None if weights is None else weights[at], source.vocabulary
        )
        for at in spans
    )
    first, last = (tuple(int(column[at]) for column in events) for at in (0, -1))
    return _Sorted(tuple(pieces), first, last, len(order))


def _ranges(
    runner: Runner, scratch: str, unsorted: Inputs, source: _Source, limit: int
) -> list[Inputs]:
    """The events in consecutive ranges, none empty and none above the limit."""
    ranges, stride = [unsorted], max(1, limit // _SAMPLES)
    for level in itertools.count():
        large = {at: each for at, each in enumerate(ranges) if sum(map(_length, each)) > limit}
        if not large:
            break
        calls, owners = [], []
        for at, inputs in large.items():
            bounds = _bounds(inputs, limit)
            for batch in batched(inputs, _length, limit):
                calls.append((f"{scratch}/{level}", batch, source, bounds, stride))
                owners.append(at)
        found: dict[tuple[int, int], Inputs] = {
            (at, 0): each for at, each in enumerate(ranges) if at not in large
        }
        for at, spread in zip(owners, runner.run_once(_spread, calls), strict=True):
            for share in spread.shares:
                found.setdefault((at, share.range), []).append(share)
        ranges = [found[place] for place in sorted(found)]
    return ranges


def order_events(
    runner: Runner, tokens_id: str, selected: SelectedLog, vocabulary: Dictionary
) -> list[Piece]:
    """Keep a log's sessions as `tokens/<tokens_id>/`, unless they are there already."""
    store, folder, scratch = runner.store, f"tokens/{tokens_id}", f"{runner.scratch}/ranges"
    if finished := store.find(manifest_key(tokens_id), Tokens):
        return list(finished.pieces)
    unsorted: Inputs = list(selected.pieces)
    lengths, clock = list(map(_length, unsorted)), selected.selection.clock
    limit = min(MOST_EVENTS, runner.budget.sorting_events(vocabulary.words.length, max(lengths)))
    source = _Source(vocabulary, selected.selection)
    with runner.progress.stage("order"):
        calls = [
            (folder, each, source) for each in _ranges(runner, scratch, unsorted, source, limit)
        ]
        ranges = runner.run_once(_sort, calls)
        line_end = write_sessions(store, folder, np.array([LINE_END]), None, vocabulary)
        ordered: list[Piece] = []
        for each, following in zip(ranges, [*ranges[1:], None], strict=True):
            ordered += each.pieces
            seam = following and EventColumns(*np.array([each.last, following.first], np.int64).T)
            if not seam or len(sequence_starts(seam, clock.gap)):
                ordered.append(line_end)
        sessions = sum(piece.lines for piece in ordered)
        events = sum(each.events for each in ranges) or sum(lengths)  # an older job's lack it
        log.info("%s", f"{events:,} events in {sessions:,} sequences")
        if sessions == events:
            raise BadInputError(
                "no sequence has two events, so no item follows another; "
                "check --group-by, and any --session-gap"
            )
        tokens = sum(piece.ids.length for piece in ordered) - sessions
        runner.progress.confirm()
        saved = save_tokens(store, tokens_id, [Tokens(tuple(ordered), tokens)])
        store.discard(scratch)
    return list(saved.pieces)
