"""Vectors for unknown words, from their character n-grams."""

import math
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from covec.model.cancellation import check_cancelled
from covec.model.exact import Matrix
from covec.model.sums import weighted_sums
from covec.text.segmentation import ideographs

NGRAM_SIZES = range(3, 7)
_WORDS_AT_ONCE = 512  # the longest word has 1,000 n-grams


@lru_cache(maxsize=64)
def _slices(length: int) -> list[slice]:
    return [slice(i, i + size) for size in NGRAM_SIZES for i in range(length - size + 1)]


def ngrams_of(word: str) -> list[str]:
    """The distinct slices of 3 to 6 characters, with marks for the word's ends, and then its
    Chinese characters. Only a version that segments text has vectors for those."""
    marked = f"<{word}>"
    return list(dict.fromkeys([*map(marked.__getitem__, _slices(len(marked))), *ideographs(word)]))


class Spelling:
    def __init__(self, ngrams: list[str], vectors: Matrix, weight: float) -> None:
        self._ids = {ngram: place for place, ngram in enumerate(ngrams)}
        self._vectors = vectors
        self.weight = weight

    def predicted(self, word: str) -> Matrix | None:
        """The word's row of A·G: an estimate of its unit vector. None without a known n-gram."""
        ids = self._ids_of(word)
        return self._vectors[ids].sum(axis=0) / np.float32(math.sqrt(len(ids))) if ids else None

    def vector(self, word: str) -> Matrix | None:
        """On the scale of the known words, U + β·A·G, with the estimate standing in for U."""
        predicted = self.predicted(word)
        return None if predicted is None else predicted * np.float32(1 + self.weight)

    def can_spell(self, word: str) -> bool:
        return any(map(self._ids.__contains__, ngrams_of(word)))

    def vectors(self, words: list[str]) -> tuple[Matrix, NDArray[np.bool_]]:
        """`vector` for many words, with zeros for None, and which words have one."""
        vectors = np.empty((len(words), self._vectors.shape[1]), np.float32)
        is_spelled = np.empty(len(words), np.bool_)
        for start in range(0, len(words), _WORDS_AT_ONCE):
            check_cancelled()
            rows = slice(start, start + _WORDS_AT_ONCE)
            vectors[rows], is_spelled[rows] = self._batch_vectors(words[rows])
        return vectors, is_spelled

    def _batch_vectors(self, words: list[str]) -> tuple[Matrix, NDArray[np.bool_]]:
        ids = list(map(self._ids_of, words))
        sizes, places = np.fromiter(map(len, ids), np.int64), np.fromiter(chain(*ids), np.int64)
        weights = ((1 + self.weight) / np.sqrt(sizes.repeat(sizes))).astype(np.float32)
        starts = np.append(0, sizes.cumsum())
        return weighted_sums(self._vectors, places, starts, weights), sizes > 0

    def _ids_of(self, word: str) -> list[int]:
        return [place for place in map(self._ids.get, ngrams_of(word)) if place is not None]
