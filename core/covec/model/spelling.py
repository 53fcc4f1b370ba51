"""Vectors for unknown words, from their character n-grams."""

import math

import numpy as np

from covec.model.exact import Matrix

_SIZES = range(3, 7)


def ngrams_of(word: str) -> list[str]:
    """The distinct slices of 3 to 6 characters, with marks for the word's ends."""
    marked = f"<{word}>"
    slices = (marked[i : i + size] for size in _SIZES for i in range(len(marked) - size + 1))
    return list(dict.fromkeys(slices))


class Spelling:
    def __init__(self, ngrams: list[str], vectors: Matrix, weight: float) -> None:
        self._ids = {ngram: place for place, ngram in enumerate(ngrams)}
        self._vectors = vectors
        self.weight = weight

    def predicted(self, word: str) -> Matrix | None:
        """The word's row of A·G: an estimate of its unit vector. None without a known n-gram."""
        ids = [self._ids[ngram] for ngram in ngrams_of(word) if ngram in self._ids]
        return self._vectors[ids].sum(axis=0) / np.float32(math.sqrt(len(ids))) if ids else None

    def vector(self, word: str) -> Matrix | None:
        """On the scale of the known words, U + β·A·G, with the estimate standing in for U."""
        predicted = self.predicted(word)
        return None if predicted is None else predicted * np.float32(1 + self.weight)
