"""One vector for a text, from those of its tokens.

mean:      Σ v / n
weighted:  Σ w·(z + g·s), scaled to length one, where for each token
           z is its vector, centred and whitened over running text,
           w = log(1 + 0.02 / (p + 10⁻⁶)) falls with its share p of the corpus,
           s is a fixed random direction for its stem or its Chinese characters (`lexical`), and
           g is how much of that a text of this length takes.

Users keep these vectors, so a change to any of this needs a new name for the pooling.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import Embedding, Pooling
from covec.contract.errors import BadInputError
from covec.model.cancellation import check_cancelled
from covec.model.exact import Matrix, unit
from covec.model.lazy import lazy
from covec.model.lexical import (
    CharacterDirections,
    StemDirections,
    hashed_directions,
    rarity_weights,
)
from covec.model.spelling import Spelling
from covec.model.sums import weighted_sums
from covec.model.tables import Tables
from covec.model.text_batches import batches
from covec.model.vocabulary import MISSING
from covec.model.whitening import fit_whitening, frequencies, whitening_of
from covec.text.bulk import Split

_SENTENCE_TOKENS, _STEM_WEIGHT = 10, 1.25  # where stems count most, and how much
_STAND_IN_LENGTH = 0.7  # of the direction that stands for a token with no vector

_FLOATS_AT_ONCE = 1 << 20  # in a matrix with a row for each text, or for each distinct token
_ROWS_AT_ONCE = 8192


class TokenWeight(NamedTuple):
    token: str
    weight: float  # its share of the text; the shares add up to one
    known: bool
    spelled: bool


class _Tokens(NamedTuple):
    """Texts as places in a table of their distinct tokens."""

    keys: list[str]
    places: NDArray[np.int32]
    starts: NDArray[np.int64]  # text i has places[starts[i] : starts[i + 1]]
    ids: NDArray[np.int64]  # from here on, one for each key
    vectors: Matrix  # zeros for a key that is neither known nor spelled
    known: NDArray[np.bool_]
    spelled: NDArray[np.bool_]

    def counts(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        """How many tokens each text has: in all, known, and spelled."""
        return np.diff(self.starts), self._count(self.known), self._count(self.spelled)

    def _count(self, marked: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How many tokens of each text have a marked key."""
        return np.diff(np.searchsorted(np.flatnonzero(marked[self.places]), self.starts))

    def total(self, rows: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """For each text, the weighted sum of its tokens' rows."""
        return weighted_sums(rows, self.places, self.starts, weights[self.places])


class _Sums(NamedTuple):
    """For each text, sums over its tokens. Those of a text's parts add up to its own."""

    tokens: NDArray[np.int64]
    known: NDArray[np.int64]
    spelled: NDArray[np.int64]
    vectors: NDArray[Any]  # Σ v, or Σ w·z
    stems: NDArray[Any]  # Σ w·s, if weighted

    def plus(self, other: "_Sums") -> "_Sums":
        return _Sums(*map(np.add, self, other))


def _key_ranges(split: Split, most_keys: int) -> Iterator[Split]:
    """The same texts several times, each time with only the tokens of some of the keys."""
    keys, places, starts = split
    if len(keys) <= most_keys:
        yield split
        return
    for first in range(0, len(keys), most_keys):
        at = np.flatnonzero((places >= first) & (places < first + most_keys))
        yield Split(keys[first : first + most_keys], places[at] - first, at.searchsorted(starts))


def _stem_weights(tokens: NDArray[np.int64]) -> Matrix:
    """Most for a sentence: a word or two asks for a meaning, and many stems add up to noise."""
    length = tokens / _SENTENCE_TOKENS
    return (_STEM_WEIGHT * 2 * length / (1 + length**2)).astype(np.float32)


class Pooler:
    def __init__(self, tables: Tables, space: str) -> None:
        self._tables, self._space = tables, space

    def warm(self) -> None:
        _ = self._weights, self._whitening, self._characters

    def embed(self, texts: list[str], pooling: Pooling, spelling: bool) -> Embedding:
        speller, version = self._speller(pooling, spelling), self._tables.version
        add_up = self._mean_sums if pooling == "mean" else self._weighted_sums
        vocabulary, most_rows = self._tables.vocabulary, _FLOATS_AT_ONCE // version.dim
        vectors = np.empty((len(texts), version.dim), np.float32)
        sizes, known, spelled = np.empty((3, len(texts)), np.int64)
        for rows, parts in batches(texts, most_rows, vocabulary.tokenizer):
            splits = (each for part in parts for each in _key_ranges(self._split(part), most_rows))
            sums = reduce(_Sums.plus, (add_up(self._look_up(each, speller)) for each in splits))
            sizes[rows], known[rows], spelled[rows] = sums.tokens, sums.known, sums.spelled
            if pooling == "mean":
                vectors[rows] = sums.vectors / np.maximum(sums.known + sums.spelled, 1)[:, None]
            else:
                vectors[rows] = unit(
                    sums.stems * _stem_weights(sums.tokens)[:, None] + sums.vectors
                )
        return Embedding(vectors, known > 0, sizes, known, spelled, version.number, self._space)

    def word_rows(self, words: list[str]) -> Matrix:
        """What each of these keys adds to the weighted vector of a sentence: w·(z + g·s)."""
        places = np.arange(len(words) + 1)
        split = Split(words, places[:-1].astype(np.int32), places)
        sums = self._weighted_sums(self._look_up(split, None))
        return sums.vectors + np.float32(_STEM_WEIGHT) * sums.stems

    def weigh(self, text: str, pooling: Pooling, spelling: bool) -> list[TokenWeight]:
        speller, split = self._speller(pooling, spelling), self._split([text])
        ids = np.array(self._tables.vocabulary.token_ids(split.keys), np.int64)
        known = (ids != MISSING).tolist()
        spelled = [
            not is_known and speller is not None and speller.can_spell(key)
            for key, is_known in zip(split.keys, known, strict=True)
        ]
        weights = np.logical_or(known, spelled) if pooling == "mean" else self._weights[ids]
        total = float(weights[split.places].sum()) or 1
        return [
            TokenWeight(split.keys[i], float(weights[i]) / total, known[i], spelled[i])
            for i in split.places.tolist()
        ]

    def _speller(self, pooling: Pooling, spelling: bool) -> Spelling | None:
        if pooling not in get_args(Pooling):
            raise BadInputError(f"there is no pooling {pooling!r}; use mean or weighted")
        is_wanted = spelling or (pooling == "weighted" and self._tables.has_spelling)
        return self._tables.spelling if is_wanted else None

    def _split(self, texts: list[str]) -> Split:
        return self._tables.vocabulary.split_texts(texts)

    def _look_up(self, split: Split, speller: Spelling | None) -> _Tokens:
        check_cancelled()
        keys, places, starts = split
        ids = np.array(self._tables.vocabulary.token_ids(keys), np.int64)
        vectors, known = self._tables.vectors.take(ids, axis=0), ids != MISSING
        vectors[~known], spelled = 0, np.zeros_like(known)
        if speller and len(unknown := np.flatnonzero(~known)):
            vectors[unknown], spelled[unknown] = speller.vectors(
                [keys[i] for i in unknown.tolist()]
            )
        return _Tokens(keys, places, starts, ids, vectors, known, spelled)

    def _mean_sums(self, tokens: _Tokens) -> _Sums:
        # In float32, the sum of a long text would lose digits.
        sums = tokens.total(tokens.vectors, np.ones(len(tokens.keys), np.float64))
        return _Sums(*tokens.counts(), sums, np.zeros(()))

    def _weighted_sums(self, tokens: _Tokens) -> _Sums:
        matrix, centre, dim = self._whitening[:-1], self._whitening[-1], self._tables.version.dim
        rows, weights = (tokens.vectors - centre) @ matrix, self._weights[tokens.ids]
        # Equal names and numbers still match. The space parts these from the stems' directions.
        bare = np.flatnonzero(~(tokens.known | tokens.spelled))
        names = [f" {tokens.keys[place]}" for place in bare.tolist()]
        rows[bare] = _STAND_IN_LENGTH * hashed_directions(names, dim)
        directions = self._stems.of(tokens.keys, tokens.ids)
        if self._characters:
            has_characters, sums = self._characters.of(tokens.keys)
            directions[has_characters] = sums / weights[has_characters, None]
        stems = tokens.total(directions, weights)
        return _Sums(*tokens.counts(), tokens.total(rows, weights), stems)

    @lazy
    def _stems(self) -> StemDirections:
        return StemDirections(self._tables.version.size, self._tables.version.dim)

    @lazy
    def _characters(self) -> CharacterDirections | None:
        vocabulary, version = self._tables.vocabulary, self._tables.version
        if not vocabulary.tokenizer.segments:
            return None
        return CharacterDirections(vocabulary.words, frequencies(version), version.dim)

    @lazy
    def _weights(self) -> Matrix:
        """For each word, and last, where MISSING leads, for an unknown one."""
        return rarity_weights(frequencies(self._tables.version))

    @lazy
    def _whitening(self) -> Matrix:
        version, vectors = self._tables.version, self._tables.vectors
        chunks = np.split(vectors, range(_ROWS_AT_ONCE, len(vectors), _ROWS_AT_ONCE))
        if self._tables.reported.is_stored:
            return whitening_of(version, chunks).astype(np.float32)
        return fit_whitening(chunks, frequencies(version)).astype(np.float32)
