"""Fixed random directions for what texts share literally: stems, and Chinese characters.

Word vectors hardly tell `cat` from `dog`. Adding these makes equal words count for more than
related ones. The directions are the same on every machine and in every release.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.model.exact import Matrix
from covec.model.sums import weighted_sums
from covec.text.bulk import gathered
from covec.text.segmentation import ideographs

Bits = NDArray[np.uint8]  # a row of packed bits for each name

_COMMON, _RARE = 0.02, 1e-6  # the shares of the corpus between which a weight changes most
_STEM_LENGTH = 4


def rarity_weights(shares: NDArray[np.float64]) -> Matrix:
    """For each share of the corpus, and last for something as rare as the rarest."""
    rarest = shares[shares > 0].min() if shares.any() else 0
    return np.log1p(_COMMON / (np.append(shares, 0).clip(rarest) + _RARE)).astype(np.float32)


def _signs(names: Iterable[str], dim: int) -> Bits:
    size = -(-dim // 8)
    digests = [hashlib.shake_128(name.encode(errors="replace")).digest(size) for name in names]
    return np.frombuffer(b"".join(digests), np.uint8).reshape(-1, size)


def _with_signs(signs: Bits, dim: int) -> Matrix:
    directions = np.unpackbits(signs, axis=1, count=dim) - np.float32(0.5)
    directions *= 2 / dim**0.5
    return directions


def hashed_directions(names: Iterable[str], dim: int) -> Matrix:
    """A unit vector for each name."""
    return _with_signs(_signs(names, dim), dim)


def _stem(key: str) -> str:
    # Numbers, codes and phrases differ at their ends, so they stay whole.
    return key[:_STEM_LENGTH].lower() if key.isalpha() else key


class StemDirections:
    """Remembers the hashes of the vocabulary's words, as they are met."""

    def __init__(self, words: int, dim: int) -> None:
        # The last row, where an unknown word's id of -1 leads, is never filled.
        self._signs = np.zeros((words + 1, -(-dim // 8)), np.uint8)
        self._is_hashed, self._dim = np.zeros(words + 1, np.bool_), dim

    def of(self, keys: list[str], ids: NDArray[np.int64]) -> Matrix:
        new = np.flatnonzero(~self._is_hashed[ids])
        signs = self._signs[ids]
        signs[new] = _signs((_stem(keys[place]) for place in new.tolist()), self._dim)
        new = new[ids[new] >= 0]
        self._signs[ids[new]] = signs[new]
        self._is_hashed[ids[new]] = True  # last, for other threads
        return _with_signs(signs, self._dim)


class CharacterDirections:
    """A word's Chinese characters stand in for its stem, each weighted by its own rarity."""

    def __init__(self, words: list[str], shares: NDArray[np.float64], dim: int) -> None:
        totals: Counter[Any] = Counter()
        for word, share in zip(words, shares.tolist(), strict=True):
            for character in ideographs(word):
                totals[character] += share
        self._ids, self._dim = {character: at for at, character in enumerate(totals)}, dim
        self._weights = rarity_weights(np.fromiter(totals.values(), float))

    def of(self, keys: list[str]) -> tuple[NDArray[np.bool_], Matrix]:
        """Which keys have such characters, and for each of those the weighted sum of them."""
        found = list(map(ideographs, keys))
        characters, places, starts = gathered(list(filter(None, found)))
        weights = self._weights[[self._ids.get(character, -1) for character in characters]]
        directions = hashed_directions(characters, self._dim)
        sums = weighted_sums(directions, places, starts, weights[places])
        return np.fromiter(map(bool, found), np.bool_, len(keys)), sums
