"""A, the matrix whose row marks a word's character n-grams, in spans of words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.model.spelling import NGRAM_SIZES
from covec.store.arrays import TEXT, ArrayReader, ArrayRef, read_array, write_bare
from covec.store.files import Store, unique_name
from covec.text.segmentation import ideographs
from covec.train.features.ngram_kernels import (
    CHARACTER_BITS,
    NONE,
    Keys,
    Numbers,
    count_words,
    list_by_word,
    numbered,
)
from covec.train.features.regression import FeatureRows, Span

_LEAST_WORDS = 5  # a rarer n-gram would only memorise its words


@dataclass(frozen=True)
class NgramTable:
    """The n-grams that enough words have, and the rows of the words that decided them.

    They are in order of size, and Chinese characters, if they are used, come last.
    """

    keys: ArrayRef
    by_size: list[int]  # how many
    order: ArrayRef  # of the rows: alphabetical, as neighbours then share n-grams and cache lines
    rows: FeatureRows

    @property
    def has_characters(self) -> bool:
        return len(self.by_size) > len(NGRAM_SIZES)

    def read_keys(self, store: Store) -> list[Keys]:
        return np.split(read_array(store, self.keys), np.cumsum(self.by_size[:-1]))

    def spelled_out(self, store: Store) -> NDArray[Any]:
        ngrams, codes, mask = [], np.empty(0), (1 << CHARACTER_BITS) - 1
        by_size = self.read_keys(store)
        for size, keys in zip(NGRAM_SIZES, by_size, strict=False):
            stems = keys >> CHARACTER_BITS
            first = (
                (stems >> CHARACTER_BITS, stems & mask)
                if size == NGRAM_SIZES[0]
                else [codes[stems]]
            )
            codes = np.column_stack([*first, keys & mask])
            text = codes.astype("<i4").tobytes().decode("utf-32-le")
            ngrams += [text[at : at + size] for at in range(0, len(text), size)]
        if self.has_characters:
            ngrams += map(chr, by_size[-1].tolist())
        return np.array(ngrams, TEXT)


class _MarkedWords:
    """Some words in a row, each between the marks for its ends."""

    def __init__(self, own: list[str], with_characters: bool) -> None:
        self._characters = set(ideographs("".join(own))) if with_characters else None
        lengths = np.fromiter(map(len, own), np.int64, len(own)) + 2
        self.codes = np.frombuffer(f"<{'><'.join(own)}>".encode("utf-32-le"), "<i4")
        self.ends = np.cumsum(lengths)
        self.owners = np.repeat(np.arange(len(own), dtype=np.int32), lengths)

    def rows(
        self, store: Store, prefix: str, number: Callable[[int, Keys, Numbers], tuple[Numbers, int]]
    ) -> FeatureRows:
        """`number` takes a size, and the keys and starts of its n-grams. It gives each a number
        or NONE, and says how many numbers the size has.

        Only a common n-gram is extended, since no word has a longer one without it.
        """
        codes = self.codes
        room = (
            (self.ends[self.owners] - np.arange(len(codes))).clip(max=NGRAM_SIZES.stop).astype("i1")
        )
        found = np.full(
            (len(NGRAM_SIZES) + (self._characters is not None), len(codes)), NONE, np.int32
        )
        starts = np.flatnonzero(room >= NGRAM_SIZES[0]).astype(np.int32)
        keys = codes.take(starts).astype(np.int64) << CHARACTER_BITS | codes[1:].take(starts)
        count = cells = 0
        for size, own in zip(NGRAM_SIZES, found, strict=False):
            keys <<= CHARACTER_BITS
            keys |= codes[size - 1 :].take(starts)
            numbers, more = number(size, keys, starts)
            is_common = numbers != NONE
            own[starts] = np.where(is_common, numbers + count, NONE)
            count, cells = count + more, cells + int(np.count_nonzero(is_common))
            goes_on = is_common & (room.take(starts) > size)
            starts, keys = starts.compress(goes_on), numbers.compress(goes_on).astype(np.int64)
        if self._characters is not None:
            is_wanted = np.isin(codes, np.fromiter(map(ord, self._characters), np.int32))
            starts = np.flatnonzero(is_wanted).astype(np.int32)
            numbers, more = number(1, codes[starts].astype(np.int64), starts)
            found[-1, starts] = np.where(numbers != NONE, numbers + count, NONE)
            count, cells = count + more, cells + len(starts)
        indptr, ngrams = np.zeros(len(self.ends) + 1, np.int64), np.empty(cells, np.int32)
        list_by_word(found, self.ends, np.full(count, NONE, np.int32), indptr, ngrams)
        return FeatureRows(
            write_bare(store, f"{prefix}/indptr", indptr),
            write_bare(store, f"{prefix}/ids", ngrams[: indptr[-1]]),
        )


def choose_ngrams(
    store: Store, folder: str, words: ArrayRef, span: Span, with_characters: bool = False
) -> NgramTable:
    own = ArrayReader(store, words).rows(*span).tolist()
    order = sorted(range(len(own)), key=own.__getitem__)
    letters = _MarkedWords([own[at] for at in order], with_characters)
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

    rows = letters.rows(store, prefix, number)
    return NgramTable(
        write_bare(store, f"{prefix}/keys", np.concatenate(chosen)),
        list(map(len, chosen)),
        write_bare(store, f"{prefix}/order", np.array(order, np.int32)),
        rows,
    )


def look_up(
    store: Store, folder: str, words: ArrayRef, span: Span, common: NgramTable
) -> FeatureRows:
    by_size = common.read_keys(store)

    def number(size: int, keys: Keys, _: Numbers) -> tuple[Numbers, int]:
        known = by_size[NGRAM_SIZES.index(size) if size > 1 else -1]
        numbers = numbered(np.concatenate([known, keys]))[0][len(known) :]
        return np.where(numbers < len(known), numbers, NONE), len(known)

    letters = _MarkedWords(ArrayReader(store, words).rows(*span).tolist(), common.has_characters)
    return letters.rows(store, f"{folder}/{unique_name()}", number)
