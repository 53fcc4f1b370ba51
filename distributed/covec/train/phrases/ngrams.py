"""Counts word n-grams in an array of word ids, where none may cross a BREAK."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.train.compiling import kernel

MAX_WORDS = 5  # words
BREAK = -1

Ids = NDArray[np.int32]
Keys = NDArray[np.uint64]
Frequencies = NDArray[np.int64]

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BUCKET_SHIFT = np.uint64(44)  # leaves a million buckets


class Ngrams(NamedTuple):
    rows: Ids  # (n, MAX_WORDS): word ids, padded with BREAK
    counts: Frequencies


@kernel
def _extended(key: np.uint64, word: int) -> np.uint64:
    return (key ^ (key >> np.uint64(32)) ^ np.uint64(word + 1)) * _MULTIPLIER


@kernel
def keys_of(rows: Ids) -> Keys:
    """A hash of each row, wide enough to stand for it."""
    keys = np.zeros(len(rows), np.uint64)
    for at in range(len(rows)):
        for word in rows[at]:
            if word != BREAK:
                keys[at] = _extended(keys[at], word)
    return keys


@kernel
def _extend(following: Ids, starts: Ids, edges: Ids, least: int, words: int) -> tuple[Ids, Ids]:
    """From runs to those one word longer that occur `least` times.

    Run r occurs at starts[edges[r] : edges[r + 1]], and `following` is the word after each.
    """
    longer, new_edges = np.empty_like(starts), np.zeros(len(starts) // least + 1, np.int32)
    occurrences, cursors = np.zeros(words + 1, np.int32), np.zeros(words, np.int32)
    found = 0
    for run in range(len(edges) - 1):
        for at in range(edges[run], edges[run + 1]):
            occurrences[following[at]] += 1  # BREAK indexes the last entry
        for at in range(edges[run], edges[run + 1]):
            word = following[at]
            if word != BREAK and occurrences[word] >= least:
                cursors[word] = new_edges[found]
                new_edges[found + 1] = new_edges[found] + occurrences[word]
                found += 1
                occurrences[word] = -1  # it has its room
            if occurrences[word] < 0:
                longer[cursors[word]] = starts[at]
                cursors[word] += 1
        for at in range(edges[run], edges[run + 1]):
            occurrences[following[at]] = 0
    return longer[: new_edges[found]], new_edges[: found + 1]


def repeated(tokens: Ids, words: int, least: int) -> Ngrams:
    """Every run of 2 to MAX_WORDS words that occurs `least` times. `tokens` ends with BREAK."""
    starts, edges = np.arange(len(tokens), dtype=np.int32), np.array([0, len(tokens)], np.int32)
    found = []
    for length in range(1, MAX_WORDS + 1):
        starts, edges = _extend(tokens[length - 1 :][starts], starts, edges, least, words)
        if length > 1:
            rows = np.full((len(edges) - 1, MAX_WORDS), BREAK, np.int32)
            rows[:, :length] = tokens[starts[edges[:-1], None] + np.arange(length)]
            found.append(Ngrams(rows, np.diff(edges).astype(np.int64)))
    return _concatenated(found)


def _concatenated(parts: list[Ngrams]) -> Ngrams:
    return Ngrams(*map(np.concatenate, zip(*parts, strict=True)))


def merged(parts: list[Ngrams]) -> Ngrams:
    """Each run once, in order of key."""
    rows, counts = _concatenated(parts)
    _, firsts, places = np.unique(keys_of(rows), return_index=True, return_inverse=True)
    return Ngrams(rows[firsts], np.bincount(places, counts).astype(np.int64))


def commonest(runs: Ngrams, limit: int) -> Ngrams:
    """In the order that they had."""
    if len(runs.rows) <= limit:
        return runs
    kept = np.sort(np.argsort(-runs.counts, kind="stable")[:limit])
    return Ngrams(runs.rows[kept], runs.counts[kept])


@kernel
def _recount(tokens: Ids, capitalised: NDArray[np.bool_], keys: Keys, buckets: Ids) -> Frequencies:
    counts = np.zeros((len(keys), 2), np.int64)
    for start in range(len(tokens)):
        key, last = _extended(np.uint64(0), tokens[start]), start + 1
        while tokens[start] != BREAK and tokens[last] != BREAK:
            key = _extended(key, tokens[last])
            bucket = np.int64(key >> _BUCKET_SHIFT)
            at, stop = buckets[bucket], buckets[bucket + 1]
            while at < stop and keys[at] != key:
                at += 1
            if at == stop:
                break
            counts[at, 0] += 1
            counts[at, 1] += capitalised[start] and capitalised[last]
            last += 1
    return counts


def recount(tokens: Ids, capitalised: NDArray[np.bool_], rows: Ids) -> Frequencies:
    """(n, 2): how often each run occurs, and how often with a capital at each end.

    The rows are in order of key, and hold the beginnings of each as rows too.
    """
    keys = keys_of(rows)
    sizes = np.bincount((keys >> _BUCKET_SHIFT).astype(int), minlength=1 << 64 - int(_BUCKET_SHIFT))
    return _recount(tokens, capitalised, keys, np.append(0, np.cumsum(sizes)).astype(np.int32))
