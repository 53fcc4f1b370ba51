"""A, the matrix whose row marks a word's character n-grams, in stretches of words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.store.arrays import TEXT, ArrayReader, ArrayRef, read_array, write_bare
from covec.store.files import Store, unique_name
from covec.train.features.ngram_kernels import (
    CHARACTER_BITS,
    NONE,
    Keys,
    Numbers,
    count_words,
    list_by_word,
    numbered,
)

_SIZES = range(3, 7)  # as `covec.model.spelling` slices an unknown word
_LEAST_WORDS = 5  # a rarer n-gram would only memorise its words

Span = tuple[int, int]


@dataclass(frozen=True)
class Incidence:
    """A span's rows of A, in CSR form."""

    indptr: ArrayRef
    ngrams: ArrayRef

    def read(self, store: Store) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        return read_array(store, self.indptr), read_array(store, self.ngrams)


@dataclass(frozen=True)
class Common:
    """The common n-grams, shortest first, and the rows of the words that decided them."""

    keys: ArrayRef
    by_size: list[int]  # how many
    order: ArrayRef  # of the rows: alphabetical, as neighbours then share n-grams and cache lines
    rows: Incidence

    def read_keys(self, store: Store) -> list[Keys]:
        return np.split(read_array(store, self.keys), np.cumsum(self.by_size[:-1]))

    def spelled_out(self, store: Store) -> NDArray[Any]:
        ngrams, codes, mask = [], np.empty(0), (1 << CHARACTER_BITS) - 1
        for size, keys in zip(_SIZES, self.read_keys(store), strict=True):
            stems = keys >> CHARACTER_BITS
            first = (stems >> CHARACTER_BITS, stems & mask) if size == _SIZES[0] else [codes[stems]]
            codes = np.column_stack([*first, keys & mask])
            text = codes.astype("<i4").tobytes().decode("utf-32-le")
            ngrams += [text[at : at + size] for at in range(0, len(text), size)]
        return np.array(ngrams, TEXT)


class _Letters:
    """Some words in a row, each between the marks for its ends."""

    def __init__(self, own: list[str]) -> None:
        lengths = np.fromiter(map(len, own), np.int64, len(own)) + 2
        self.codes = np.frombuffer(f"<{'><'.join(own)}>".encode("utf-32-le"), "<i4")
        self.ends = np.cumsum(lengths)
        self.owners = np.repeat(np.arange(len(own), dtype=np.int32), lengths)

    def incidence(
        self, store: Store, prefix: str, number: Callable[[int, Keys, Numbers], tuple[Numbers, int]]
    ) -> Incidence:
        """`number` takes a size, and the keys and starts of its n-grams. It gives each a number
        or NONE, and says how many numbers the size has.

        Only a common n-gram is extended, since no word has a longer one without it.
        """
        codes = self.codes
        room = (self.ends[self.owners] - np.arange(len(codes))).clip(max=_SIZES.stop).astype("i1")
        found = np.empty((len(_SIZES), len(codes)), np.int32)
        starts = np.flatnonzero(room >= _SIZES[0]).astype(np.int32)
        keys = codes.take(starts).astype(np.int64) << CHARACTER_BITS | codes[1:].take(starts)
        count = cells = 0
        for size, own in zip(_SIZES, found, strict=True):
            keys <<= CHARACTER_BITS
            keys |= codes[size - 1 :].take(starts)
            numbers, more = number(size, keys, starts)
            is_common = numbers != NONE
            own.fill(NONE)
            own[starts] = np.where(is_common, numbers + count, NONE)
            count, cells = count + more, cells + int(np.count_nonzero(is_common))
            goes_on = is_common & (room.take(starts) > size)
            starts, keys = starts.compress(goes_on), numbers.compress(goes_on).astype(np.int64)
        indptr, ngrams = np.zeros(len(self.ends) + 1, np.int64), np.empty(cells, np.int32)
        list_by_word(found, self.ends, np.full(count, NONE, np.int32), indptr, ngrams)
        return Incidence(
            write_bare(store, f"{prefix}/indptr", indptr),
            write_bare(store, f"{prefix}/ids", ngrams[: indptr[-1]]),
        )


def _alphabetical(own: list[str]) -> tuple[Numbers, _Letters]:
    order = sorted(range(len(own)), key=own.__getitem__)
    return np.array(order, np.int32), _Letters([own[at] for at in order])


def choose_common(store: Store, folder: str, words: ArrayRef, span: Span) -> Common:
    order, letters = _alphabetical(ArrayReader(store, words).rows(*span).tolist())
    prefix = f"{folder}/{unique_name()}"
    chosen: list[Keys] = []

    def number(_: int, keys: Keys, starts: Numbers) -> tuple[Numbers, int]:
        numbers, distinct = numbered(keys)
        having, last = np.zeros(len(distinct), np.int32), np.full(len(distinct), NONE, np.int32)
        count_words(numbers, letters.owners.take(starts), having, last)
        is_common = having >= _LEAST_WORDS
        chosen.append(distinct[is_common])
        ranks = np.where(is_common, np.cumsum(is_common, dtype=np.int32) - 1, NONE)
        return ranks.take(numbers), len(chosen[-1])

    rows = letters.incidence(store, prefix, number)
    return Common(
        write_bare(store, f"{prefix}/keys", np.concatenate(chosen)),
        list(map(len, chosen)),
        write_bare(store, f"{prefix}/order", order),
        rows,
    )


def look_up(store: Store, folder: str, words: ArrayRef, span: Span, common: Common) -> Incidence:
    by_size = common.read_keys(store)

    def number(size: int, keys: Keys, _: Numbers) -> tuple[Numbers, int]:
        known = by_size[_SIZES.index(size)]
        numbers = numbered(np.concatenate([known, keys]))[0][len(known) :]
        return np.where(numbers < len(known), numbers, NONE), len(known)

    letters = _Letters(ArrayReader(store, words).rows(*span).tolist())
    return letters.incidence(store, f"{folder}/{unique_name()}", number)
