"""From texts to the terms by which they are found. Training and queries share this definition."""

from __future__ import annotations  # so that SciPy's sparse arrays load only when they are used

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex
import scipy
import Stemmer
from numpy.typing import NDArray

from covec.model.exact import Matrix
from covec.text import bulk
from covec.text.segmentation import CJK_LETTER
from covec.text.tokenizer import MAX_TOKEN_LENGTH, Tokenizer

_BULK_LENGTH = 20_000  # characters; for fewer, the bulk tokeniser costs more than it saves
# A compound is also found by its parts: those of snake_case, and the characters of Chinese.
_PART = regex.compile(rf"{CJK_LETTER}|[^_{CJK_LETTER}]+", regex.V1)
_JOINED = re.compile(r"(?<![0-9A-Za-z])[0-9A-Za-z]++(?:[-./][0-9A-Za-z]++)+")
_DIGIT = re.compile(r"[0-9]")
_CODE_END = re.compile(r"[0-9][A-Za-z]{1,2}$")


class TermCounts(NamedTuple):
    terms: list[str]
    counts: scipy.sparse.csr_array  # (texts, terms)
    split: bulk.Split  # the texts' words
    word_terms: scipy.sparse.csr_array  # (split.keys, terms): each word's terms, its own first


def count_matrix(
    columns: NDArray[np.integer], edges: NDArray[np.integer], width: int
) -> scipy.sparse.csr_array:
    """A matrix whose row i has a one for each of columns[edges[i] : edges[i + 1]]."""
    ones = np.ones(len(columns), np.float32)
    return scipy.sparse.csr_array((ones, columns, edges), shape=(len(edges) - 1, width))


def renumbered(
    counts: scipy.sparse.csr_array, columns: NDArray[np.integer], width: int
) -> scipy.sparse.csr_array:
    """With column j at columns[j], or left out where that is -1."""
    moved = columns[counts.indices]
    kept = moved >= 0
    edges = np.append(0, np.cumsum(kept))[counts.indptr]
    result = scipy.sparse.csr_array(
        (counts.data[kept], moved[kept], edges), shape=(counts.shape[0], width)
    )
    result.sort_indices()  # so that a text's sums do not depend on the texts beside it
    return result


def log_counts(counts: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """The weights of a text's term vectors. The terms' idf is in the vectors."""
    weights = np.log1p(counts.data, dtype=np.float32)
    return scipy.sparse.csr_array((weights, counts.indices, counts.indptr), shape=counts.shape)


def text_vectors(counts: scipy.sparse.csr_array, term_vectors: Matrix) -> Matrix:
    return log_counts(counts) @ term_vectors


@dataclass(frozen=True)
class Analyzer:
    tokenizer: Tokenizer
    language: str  # of Snowball's stemmers, or "none"
    stop_words: tuple[str, ...]

    def terms_of_words(self, words: Sequence[str]) -> list[list[str]]:
        """For each of the tokeniser's words, its stem and those of its parts, or none."""
        if not self.tokenizer.makes_words:
            return [[word] for word in words]
        # One stemmer may not be shared by threads, and they cost little to make.
        stem = str if self.language == "none" else Stemmer.Stemmer(self.language, 0).stemWord
        stop_words, is_code = frozenset(self.stop_words), _CODE_END.search
        return [
            # A stemmer would take the last letter of AB100S for a plural.
            [p if is_code(p) else stem(p) for p in _with_parts(word) if p not in stop_words]
            for word in words
        ]

    def codes(self, text: str) -> list[str]:
        """Such as XJ-100-A and 3.14. Each is a term besides its words, which other codes share."""
        if not (self.tokenizer.makes_words and _DIGIT.search(text)):
            return []
        found = filter(_DIGIT.search, _JOINED.findall(text))
        codes = [code for code in found if len(code) <= MAX_TOKEN_LENGTH]
        return list(map(str.lower, codes)) if self.tokenizer.lowers_case else codes

    def terms(self, text: str) -> list[str]:
        return list(chain.from_iterable(self.terms_of_words(self.tokenizer.split(text))))

    def term(self, word: str) -> str | None:
        """The stem of one word as it is typed. A stop word has none, and nor have two words."""
        tokens = self.tokenizer.split(word)
        return next(iter(self.terms_of_words(tokens)[0]), None) if len(tokens) == 1 else None

    def count(self, texts: list[str]) -> TermCounts:
        if sum(map(len, texts)) > _BULK_LENGTH:
            split = bulk.by_tokenizer(texts, self.tokenizer)
        else:
            split = bulk.gathered(list(map(self.tokenizer.split, texts)))
        listed = [*self.terms_of_words(split.keys), *map(self.codes, texts)]
        (terms, places, starts), words = bulk.gathered(listed), len(split.keys)
        first_code = starts[words]
        word_terms = count_matrix(places[:first_code], starts[: words + 1], len(terms))
        counts = count_matrix(split.places, split.starts, words) @ word_terms
        if first_code < len(places):
            counts += count_matrix(places[first_code:], starts[words:] - first_code, len(terms))
        return TermCounts(terms, counts, split, word_terms)


def _with_parts(word: str) -> list[str]:
    if word.isascii() and "_" not in word:
        return [word]
    parts = _PART.findall(word)
    return [word, *parts] if len(parts) > 1 else parts  # Markdown's _stress_ is one word
