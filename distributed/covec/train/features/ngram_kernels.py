"""Numbering the character n-grams of words.

An n-gram's key is exact. That of up to three characters holds their code points, and a longer
one's holds the number of the n-gram that it extends, and the last code point.
"""

import numpy as np
from numpy.typing import NDArray

from covec.train.compiling import kernel

CHARACTER_BITS = 21
NONE = -1

Keys = NDArray[np.int64]
Numbers = NDArray[np.int32]

_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing


@kernel
def _number(keys: Keys, slots: Numbers, shift: int, numbers: Numbers, distinct: Keys) -> int:
    count = 0
    for at in range(len(keys)):
        key = keys[at]
        slot = np.int64(np.uint64(key) * _SPREAD >> np.uint64(shift))
        while slots[slot] != NONE and distinct[slots[slot]] != key:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] == NONE:
            slots[slot], distinct[count] = count, key
            count += 1
        numbers[at] = slots[slot]
    return count


def numbered(keys: Keys) -> tuple[Numbers, Keys]:
    """Each key's number, and the distinct keys, in the order in which they first occur."""
    bits = (len(keys) * 3 // 2 + 1).bit_length()
    slots = np.full(1 << bits, NONE, np.int32)
    numbers, distinct = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
    return numbers, distinct[: _number(keys, slots, 64 - bits, numbers, distinct)]


@kernel
def count_words(numbers: Numbers, owners: Numbers, words: Numbers, last: Numbers) -> None:
    """How many words have each n-gram. `owners` ascend, and `last` starts as NONE."""
    for at in range(len(numbers)):
        words[numbers[at]] += last[numbers[at]] != owners[at]
        last[numbers[at]] = owners[at]


@kernel
def list_by_word(found: Numbers, ends: Keys, last: Numbers, indptr: Keys, ngrams: Numbers) -> None:
    """Each word's distinct n-grams in CSR form, from those found at each of its characters."""
    count = start = 0
    for word in range(len(ends)):
        for at in range(start, ends[word]):
            for size in range(len(found)):
                ngram = found[size, at]
                if ngram != NONE:
                    ngrams[count] = ngram
                    count += last[ngram] != word
                    last[ngram] = word
        indptr[word + 1], start = count, ends[word]
