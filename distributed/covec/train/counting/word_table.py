"""A hash table of words, which needs neither the GIL nor a Python object for each.

Arrow's own tables last for one call, so each use would cost as much as all the words held.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.text.packed import UNKNOWN, WORD_END, PackedWords, word_starts
from covec.text.tokenizer import LINE_END
from covec.train.compiling import kernel, prefetch, read_only

Ids = NDArray[np.int32]
Hashes = NDArray[np.uint32]
Starts = NDArray[np.int64]
Slots = NDArray[np.int64]  # 0, or a word's hash above its id + 1


_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LOW_HALF = (1 << 32) - 1
_AHEAD = 6  # words, so that what one needs has arrived from memory by its turn


@kernel
def _hashes(words: PackedWords, starts: Starts, seed: int) -> Hashes:
    hashes = np.empty(len(starts) - 1, np.uint32)
    for word in range(len(hashes)):
        state = np.uint64(seed + 1) * _MULTIPLIER
        for at in range(starts[word], starts[word + 1]):
            state = (state ^ (state >> _HALF) ^ np.uint64(words[at])) * _MULTIPLIER
        hashes[word] = state >> _HALF
    return hashes


@kernel
def _look_up(
    words: PackedWords,
    starts: Starts,
    hashes: Hashes,
    slots: Slots,
    held: PackedWords,
    held_starts: Starts,
    size: int,
    adds: bool,
) -> tuple[Ids, int]:
    """Each word's id, and the table's new size. If it `adds`, it must have room for all."""
    ids, mask = np.empty(len(hashes), np.int32), len(slots) - 1
    for word in range(len(hashes)):
        if word + 3 * _AHEAD < len(hashes):  # each of these names the next
            prefetch(slots, hashes[word + 3 * _AHEAD] & mask)
            prefetch(held_starts, (slots[hashes[word + 2 * _AHEAD] & mask] & _LOW_HALF) - 1)
            prefetch(held, held_starts[max(slots[hashes[word + _AHEAD] & mask] & _LOW_HALF, 1) - 1])
        start, code, found = starts[word], np.int64(hashes[word]), UNKNOWN
        slot = code & mask
        while slots[slot] and found == UNKNOWN:
            if slots[slot] >> 32 & _LOW_HALF == code:
                candidate = (slots[slot] & _LOW_HALF) - 1
                own, other = start, held_starts[candidate]
                while words[own] == held[other] and words[own] != WORD_END:
                    own, other = own + 1, other + 1
                if words[own] == held[other]:
                    found = candidate
            slot = slot + 1 & mask
        if adds and found == UNKNOWN:
            found, length = size, starts[word + 1] - start
            for at in range(length):
                held[held_starts[found] + at] = words[start + at]
            size += 1
            held_starts[size] = held_starts[found] + length
            slots[slot] = code << 32 | size
        ids[word] = found
    return ids, size


@kernel
def _move(slots: Slots, larger: Slots) -> None:
    mask = len(larger) - 1
    for entry in slots:
        if entry:
            slot = entry >> 32 & mask
            while larger[slot]:
                slot = slot + 1 & mask
            larger[slot] = entry


@kernel
def _renumber(ids: Ids, new_ids: Ids) -> Ids:
    kept, size = np.empty(len(ids), np.int32), np.uint64(0)
    for old in ids:
        kept[size] = new = new_ids[old]
        size += np.uint64(new != UNKNOWN)  # a branch would be mispredicted at each rare word
    return kept[:size]


@kernel
def add_at(totals: NDArray[np.int64], ids: Ids, amounts: NDArray[np.int64]) -> None:
    """As `np.add.at`, which holds the GIL."""
    for at in range(len(ids)):
        totals[ids[at]] += amounts[at]


@kernel
def _take(words: PackedWords, starts: Starts, places: NDArray[np.intp]) -> PackedWords:
    size = 0
    for place in places:
        size += starts[place + 1] - starts[place]
    taken, size = np.empty(size, np.uint8), 0
    for place in places:
        for at in range(starts[place], starts[place + 1]):
            taken[size] = words[at]
            size += 1
    return taken


def take_words(words: PackedWords, starts: Starts, places: NDArray[np.intp]) -> PackedWords:
    return _take(read_only(words), starts, places)


def with_room(values: NDArray[Any], length: int) -> NDArray[Any]:
    """The values, then zeros up to at least this length. Unused room is never paged in."""
    if length <= len(values):
        return values
    larger = np.zeros(2 * length, values.dtype)
    larger[: len(values)] = values
    return larger


def word_hashes(words: PackedWords, starts: Starts, seed: int) -> Hashes:
    """The same on every machine. A `WordTable` has seed 0."""
    return _hashes(read_only(words), starts, seed)


class WordTable:
    """Numbers distinct words as they first appear. Threads may `find` at once, but not `add`."""

    def __init__(self) -> None:
        self._slots, self._starts = np.zeros(2, np.int64), np.zeros(1, np.int64)
        self._held = np.zeros(0, np.uint8)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def words(self) -> PackedWords:
        return self._held[: self._starts[self._size]]

    def add(self, words: PackedWords) -> Ids:
        starts = word_starts(words)
        most = self._size + len(starts)
        self._held = with_room(self._held, len(self.words) + len(words))
        self._starts = with_room(self._starts, most)
        if (needed := most * 3 // 2) > len(self._slots):
            larger = np.zeros(1 << needed.bit_length(), np.int64)
            _move(self._slots, larger)
            self._slots = larger
        ids, self._size = self._look_up(words, starts, adds=True)
        return ids

    def find(self, words: PackedWords) -> Ids:
        """Each word's id, or UNKNOWN."""
        return self._look_up(words, word_starts(words), adds=False)[0]

    def translate(self, words: PackedWords, ids: Ids) -> Ids:
        """From places in `words` to this table's ids. Line ends stay, and unknown words go."""
        # LINE_END indexes the last entry.
        return _renumber(ids, np.append(self.find(words), np.int32(LINE_END)))

    def _look_up(self, words: PackedWords, starts: Starts, *, adds: bool) -> tuple[Ids, int]:
        words, table = read_only(words), (self._slots, self._held, self._starts, self._size)
        return _look_up(words, starts, _hashes(words, starts, 0), *table, adds)
