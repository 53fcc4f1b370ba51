"""From the pieces' dictionaries to one vocabulary.

Dictionaries too large for one task are merged in batches and split by word hash, again and again,
until a task can hold all that is known of its words and apply the minimum count.
"""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from covec.settings.training import Counting
from covec.store.arrays import TEXT, ArrayRef, write_array
from covec.store.files import Store, unique_name
from covec.store.tokens import (
    Dictionary,
    Piece,
    read_words,
    word_capitals,
    word_frequencies,
    write_packed_words,
)
from covec.text.blocks import Ids
from covec.text.packed import UNKNOWN, WORD_END, PackedWords, unpack_words, word_starts
from covec.train.cluster.cache import cache_of
from covec.train.cluster.releasing import releasing_memory
from covec.train.cluster.tasks import Runner, batched
from covec.train.counting.word_table import WordTable, add_at, take_words, with_room, word_hashes

_PARTITIONS = 8
_MOST_ENTRIES = 6_000_000  # in a task; with fewer, splitting costs more than it saves
_LEAST_ENTRIES = 1_000_000  # in a task that is cut short to keep threads busy
_ENTRY_BYTES = 16  # a longer word counts as several entries


@dataclass(frozen=True)
class _Parts:
    """Dictionaries that share no word."""

    FORMAT: ClassVar[int] = 2

    dictionaries: list[Dictionary]


def _table_of(store: Store, words: ArrayRef) -> WordTable:
    table = WordTable()
    table.add(read_words(store, words))
    return table


class LazyWordIds:
    """Read on first use, as a log's sessions are translated already."""

    def __init__(self, store: Store, words: ArrayRef) -> None:
        self._store, self._words, self._lock = store, words, threading.Lock()
        self._table: WordTable | None = None

    def __len__(self) -> int:
        return self._words.length

    @property
    def table(self) -> WordTable:
        with self._lock:
            if self._table is None:
                self._table = _table_of(self._store, self._words)
            return self._table

    def translate(self, words: PackedWords, ids: Ids) -> Ids:
        return self.table.translate(words, ids)


def word_ids_of(store: Store, words: ArrayRef) -> LazyWordIds:
    """Each word's id in a finished vocabulary. A worker reads it once."""
    return cache_of(words.key).latest("word ids", None, lambda: LazyWordIds(store, words))


def _entries(dictionary: Dictionary) -> int:
    return max(dictionary.size, dictionary.words.length // _ENTRY_BYTES)


@dataclass(frozen=True)
class _Totals:
    words: PackedWords
    frequencies: NDArray[np.int64]
    capitals: NDArray[np.int64] | None

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return word_starts(self.words)

    def only(self, places: NDArray[np.intp]) -> "_Totals":
        words = take_words(self.words, self.starts, places)
        capitals = None if self.capitals is None else self.capitals[places]
        return _Totals(words, self.frequencies[places], capitals)


def _merged(store: Store, dictionaries: Sequence[Dictionary]) -> _Totals:
    """Each word once."""
    table, frequencies, capitals = WordTable(), np.zeros(0, np.int64), np.zeros(0, np.int64)
    # Counted in some of the text only, capitals would hide its names.
    has_capitals = all(each.capitals for each in dictionaries)
    for each in dictionaries:
        ids = table.add(read_words(store, each.words))
        frequencies, capitals = with_room(frequencies, len(table)), with_room(capitals, len(table))
        add_at(frequencies, ids, word_frequencies(store, each))
        if has_capitals:
            add_at(capitals, ids, word_capitals(store, each))
    size = len(table)
    return _Totals(table.words, frequencies[:size], capitals[:size] if has_capitals else None)


def _write(store: Store, folder: str, totals: _Totals, *, as_text: bool = False) -> Dictionary:
    prefix, packed, capitals = f"{folder}/{unique_name()}", totals.words, totals.capitals
    if as_text:
        words = write_array(store, f"{prefix}/words", np.array(unpack_words(packed), TEXT))
    else:
        words = write_packed_words(store, f"{prefix}/words", packed)
    return Dictionary(
        words=words,
        frequencies=write_array(store, f"{prefix}/frequencies", totals.frequencies),
        capitals=None if capitals is None else write_array(store, f"{prefix}/capitals", capitals),
    )


def _best(totals: _Totals, limit: int | None) -> _Totals:
    # Stanford's tools break ties by signed bytes, with a zero at the end.
    signed = np.where(totals.words == WORD_END, 0, totals.words) ^ 0x80
    buffers = [None, pa.py_buffer(totals.starts), pa.py_buffer(signed)]
    spellings = pa.Array.from_buffers(pa.large_binary(), len(totals.frequencies), buffers)
    order = np.frombuffer(pc.array_sort_indices(spellings).buffers()[1], np.int64, len(spellings))
    return totals.only(order[np.argsort(-totals.frequencies[order], kind="stable")[:limit]])


def _eligible(store: Store, totals: _Totals, min_count: int, allowed: ArrayRef | None) -> _Totals:
    totals = totals.only(np.flatnonzero(totals.frequencies >= min_count))
    if allowed is None:
        return totals
    listed = _table_of(store, allowed).find(totals.words)
    return totals.only(np.flatnonzero(listed != UNKNOWN))


@releasing_memory()
def _partition(store: Store, folder: str, dictionaries: list[Dictionary], level: int) -> _Parts:
    totals = _merged(store, dictionaries)
    homes = word_hashes(totals.words, totals.starts, level + 1) % _PARTITIONS
    parts = (totals.only(np.flatnonzero(homes == home)) for home in range(_PARTITIONS))
    return _Parts([_write(store, folder, part) for part in parts])


@releasing_memory()
def _shortlist(
    store: Store,
    folder: str,
    dictionaries: list[Dictionary],
    settings: Counting,
    allowed: ArrayRef | None,
) -> _Parts:
    totals = _eligible(store, _merged(store, dictionaries), settings.min_count, allowed)
    # In order, which also makes the sort of all shortlists quicker.
    return _Parts([_write(store, folder, _best(totals, settings.max_vocab))])


@releasing_memory()
def _select(
    store: Store,
    folder: str,
    dictionaries: list[Dictionary],
    settings: Counting,
    allowed: ArrayRef | None,
) -> Dictionary:
    totals = _eligible(store, _merged(store, dictionaries), settings.min_count, allowed)
    return _write(store, folder, _best(totals, settings.max_vocab), as_text=True)


def _concatenated(parts: list[_Totals]) -> _Totals:
    words, frequencies, capitals = zip(
        *((part.words, part.frequencies, part.capitals) for part in parts), strict=True
    )
    all_capitals = None if capitals[0] is None else np.concatenate(capitals)
    return _Totals(np.concatenate(words), np.concatenate(frequencies), all_capitals)


@releasing_memory()
def _unite(
    store: Store, folder: str, shortlists: list[Dictionary], limit: int | None
) -> Dictionary:
    held: list[_Totals] = []
    entries = 0
    for each in shortlists:
        capitals = word_capitals(store, each) if each.capitals else None
        words = read_words(store, each.words)
        held.append(_Totals(words, word_frequencies(store, each), capitals))
        entries += each.size
        if each is shortlists[-1] or (limit and entries > 2 * limit):
            held = [_best(_concatenated(held), limit)]
            entries = len(held[0].frequencies)
    return _write(store, folder, held[0], as_text=True)


def _within_limit(
    runner: Runner, scratch: str, dictionaries: Sequence[Dictionary], limit: int
) -> Iterator[Sequence[Dictionary]]:
    """Groups of dictionaries that one task can merge. No word is in two groups."""
    groups, level = [dictionaries], 0
    while groups:
        large = []
        for group in groups:
            if sum(map(_entries, group)) <= limit:
                yield group
            else:
                large.append(_batches(group, limit, runner.budget.cluster_threads))
        calls = [(scratch, batch, level) for batches in large for batch in batches]
        results = runner.each_once(_partition, calls)
        groups, level = [], level + 1
        for batches in large:
            groups += map(list, zip(*(next(results).dictionaries for _ in batches), strict=True))


def _batches(group: Sequence[Dictionary], limit: int, threads: int) -> list[list[Dictionary]]:
    """Of like size, so that no thread waits long for another."""
    total = sum(map(_entries, group))
    count = -(-total // (limit * threads)) * threads
    even = max(total // count + max(map(_entries, group)), _LEAST_ENTRIES)
    return batched(group, _entries, min(limit, even))


def build_vocabulary(
    runner: Runner, folder: str, pieces: list[Piece], settings: Counting, allowed: ArrayRef | None
) -> Dictionary:
    """The `words`, most frequent first, and their `frequencies`, written under `folder`."""
    scratch = f"{runner.scratch}/dictionaries"
    # Splitting takes each entry through two tasks, so it gains nothing on fewer than four threads.
    share = 2 * sum(map(_entries, pieces)) // (runner.budget.cluster_threads // 4 * 4 or 1)
    limit = min(runner.budget.dictionary_entries(), _MOST_ENTRIES, max(share, _LEAST_ENTRIES))
    if 2 * sum(piece.ready for piece in pieces) > sum(p.ids.length - p.lines for p in pieces):
        pieces = [replace(piece, capitals=None) for piece in pieces]  # ids have no names
    groups = list(_within_limit(runner, scratch, pieces, limit))
    if len(groups) == 1:
        return runner.run_once(_select, [(folder, groups[0], settings, allowed)])[0]
    calls = [(scratch, group, settings, allowed) for group in groups]
    shortlists = [parts.dictionaries[0] for parts in runner.each_once(_shortlist, calls)]
    return runner.run_once(_unite, [(folder, shortlists, settings.max_vocab)])[0]
