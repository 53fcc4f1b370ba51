"""The words and cells of a corpus, from how they grow within its sample.

Distinct words grow as a power of the text, whose exponent falls as it does in the sample. That
gives the frequencies of the whole. Were words independent, those would give the cells; real text
has the cells of fewer independent pairs, and the sample shows how many fewer, and the trend.
So a capped vocabulary or a small catalogue fills up, as no power of the tokens would.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.settings.training import Counting
from covec.store.cells import Cells
from covec.store.counts import cut_rows
from covec.text.blocks import Ids, renumber
from covec.text.tokenizer import LINE_END
from covec.train.counting.pair_kernels import count_rows, grouped_positions
from covec.train.forecast.sample import Sample

Reals = NDArray[np.float64]

_CHUNKS = 128  # a smaller sample is some of these, as a smaller corpus is some of the documents
_SMALLER = 4  # how many times smaller the sample that shows a trend is
_SURE_COUNT = 5  # from which a word's count in the sample tells its frequency
_MOST_PAIRS = 50_000_000  # that are counted, however wide the window
_SCATTERED = 1.05  # runs of rows for each group, from which a log is not sorted by group
_UNKNOWN = -2


class Size(NamedTuple):
    tokens: int
    words: int
    cells: int  # of one matrix: asymmetric counts also keep its transpose
    pairs: int  # that the windows hold, for that matrix


class _Spectrum(NamedTuple):
    """A vocabulary, as classes of words with about the same frequency."""

    words: Reals
    frequencies: Reals

    @property
    def tokens(self) -> float:
        return float(self.words @ self.frequencies)

    def cells(self, pairs: float) -> float:
        """The distinct ones among so many pairs of independent words."""
        shares = self.frequencies / self.tokens
        return float(self.words @ -np.expm1(-pairs * np.outer(shares, shares)) @ self.words)


def _solve(rising: Callable[[float], float], value: float, low: float, high: float) -> float:
    for _ in range(40):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if rising(middle) < value else (low, middle)
    return high


def _frequencies(ids: Ids) -> NDArray[np.int64]:
    return np.bincount(ids[ids != LINE_END])


def count_blocks(ids: Ids, words: int, weights: NDArray[np.int64]) -> Iterator[Cells]:
    """The counts of the commonest words. Each block is overwritten by the next."""
    frequencies = _frequencies(ids)
    order = np.argsort(-frequencies, kind="stable")[:words]
    ranks = np.full(len(frequencies), _UNKNOWN)
    ranks[order] = np.arange(words)
    tokens = renumber(ids, ranks)
    tokens = np.pad(tokens[tokens != _UNKNOWN], 1, constant_values=LINE_END)
    starts = np.append(0, np.cumsum(frequencies[order]))
    positions, sums = grouped_positions(tokens, 0, len(tokens), starts), np.zeros(words, np.int64)
    bounds = np.minimum(words, weights.size * frequencies[order])
    blocks = list(itertools.pairwise(cut_rows(bounds)))
    room = max(bounds[start:stop].sum() for start, stop in blocks) + 1
    columns, values = np.empty(room, np.int32), np.empty(room, np.int64)
    for start, stop in blocks:
        indptr, rows = np.empty(stop - start + 1, np.int64), starts[start : stop + 1]
        count_rows(tokens, positions, rows, weights, sums, indptr, columns, values)
        yield Cells(indptr, columns[: indptr[-1]], values[: indptr[-1]])


def _line_lengths(ids: Ids) -> NDArray[np.intp]:
    return np.diff(np.flatnonzero(np.concatenate([[True], ids == LINE_END, [True]]))) - 1


def _reach(lengths: NDArray[np.number], window: int) -> float:
    """The tokens in a window on one side, on average."""
    reached = np.clip(lengths - 1, 0, window)
    return float((reached * (lengths - (reached + 1) / 2)).sum() / max(lengths.sum(), 1))


class _Distinct:
    """The distinct ids in so many times the sample."""

    def __init__(self, chunks: list[NDArray[np.integer]]) -> None:
        spreads = np.bincount(np.concatenate([np.unique(chunk) for chunk in chunks]))
        self._words = np.bincount(spreads)[1:]  # by the number of chunks that they occur in
        self._exponent, earlier = self._slope(1), self._slope(1 / _SMALLER**2)
        fall = math.log(earlier / self._exponent) / math.log(_SMALLER**2) if self._exponent else 0
        self._fall = max(fall, 1e-3)

    def _slope(self, share: float) -> float:
        spreads = np.arange(1, len(self._words) + 1)
        return share * float(self._words @ (spreads * (1 - share) ** (spreads - 1))) / self(share)

    def __call__(self, times: float) -> float:
        if times <= 1:
            return float(self._words @ (1 - (1 - times) ** np.arange(1, len(self._words) + 1)))
        return self(1) * math.exp(self._exponent * (1 - times**-self._fall) / self._fall)


class _Counted(NamedTuple):
    tokens: int
    cells: int
    novelty: float  # the independent pairs that give as many cells, for each real one


class Growth:
    def __init__(self, sample: Sample, counting: Counting, vocab: list[str] | None) -> None:
        if vocab is not None:  # taken for the commonest words
            counting = replace(
                counting, max_vocab=min(len(vocab), counting.max_vocab or len(vocab))
            )
        self._counting, self._tokens = counting, sample.tokens
        self._sides = 2 if counting.earlier_share else 1
        self._ranked = np.sort(_frequencies(sample.ids))[::-1]
        chunks = np.array_split(sample.ids, _CHUNKS)
        self._distinct = _Distinct([chunk[chunk != LINE_END] for chunk in chunks])
        # A word that is seen k times in a text is, on average, new in this share of 1/k of it.
        sure = int(np.count_nonzero(self._ranked >= _SURE_COUNT))
        self._newness = _solve(self._distinct, sure, 0.3 / _SURE_COUNT, 1) * _SURE_COUNT
        lengths = _line_lengths(sample.ids) * _lengthening(sample)
        self._reach = _reach(lengths, counting.window)

        words = round(self._spectrum(sample.corpus_tokens).words.sum())
        order = np.random.default_rng(0).permutation(_CHUNKS)
        pairs = self._tokens * self._sides * self._reach
        most = int(np.clip(_CHUNKS * _MOST_PAIRS / max(pairs, 1), _SMALLER, _CHUNKS))
        self._counted, *parts = (
            self._count(np.concatenate([chunks[at] for at in sorted(places)]), words)
            for places in (order[:most], *np.array_split(order[:most], _SMALLER))
        )
        self._trend = 0.0  # the exponent of novelty
        if all(part.cells for part in parts):
            earlier = sum(part.novelty for part in parts) / _SMALLER
            self._trend = min(0.0, math.log(self._counted.novelty / earlier, _SMALLER))

    def _count(self, ids: Ids, most_words: int) -> _Counted:
        ranked, window = np.sort(_frequencies(ids))[::-1], self._counting.window
        tokens, least = int(ranked.sum()), min(self._counting.min_count, _SURE_COUNT)
        if not len(ranked := ranked[ranked >= least][:most_words]):
            return _Counted(tokens, 0, 1.0)
        weights = np.ones((2, window), np.int64)
        weights[0] = self._sides - 1
        cells = pairs = 0
        for block in count_blocks(ids, len(ranked), weights):
            cells, pairs = cells + len(block.columns), pairs + int(block.values.sum())
        classes = np.unique(np.rint(4 * np.log2(ranked)), return_inverse=True)[1]
        words = np.bincount(classes).astype(np.float64)
        spectrum = _Spectrum(words, np.bincount(classes, ranked) / words)
        novelty = _solve(lambda share: spectrum.cells(share * pairs), cells, 1e-6, 2)
        return _Counted(tokens, cells, novelty)

    def _at_least(self, count: float, times: float) -> float:
        """The words with this count or more in so many times the sample."""
        if times == 1 or count / times >= _SURE_COUNT:
            return float(np.count_nonzero(self._ranked >= count / times))
        newness = 1 + (self._newness - 1) * min(1, math.log(count, _SURE_COUNT))
        return self._distinct(times * newness / count)

    def _spectrum(self, tokens: int) -> _Spectrum:
        times, least = tokens / self._tokens, self._counting.min_count
        steps = np.arange(4 * math.log2(max(self._ranked[0] * times / least, 1)) + 2)
        edges = np.unique(np.ceil(least * 2 ** (steps / 4)))
        above = np.minimum.accumulate([self._at_least(edge, times) for edge in edges])
        words = -np.diff(np.minimum(above, self._counting.max_vocab or math.inf))
        return _Spectrum(words, np.sqrt(edges[:-1] * (edges[1:] - 1)))

    def size(self, tokens: int) -> Size:
        """Of a corpus of this text."""
        return self.part(tokens, tokens)

    def part(self, tokens: int, of: int) -> Size:
        """Of some tokens of a corpus, with the vocabulary of the whole."""
        spectrum, counted = self._spectrum(of), self._counted
        if not (words := round(spectrum.words.sum())):
            return Size(tokens, 0, 0, 0)
        pairs = min(spectrum.tokens, of) * tokens / of * self._sides * self._reach
        if tokens == counted.tokens == of:
            return Size(tokens, words, counted.cells, round(pairs))
        novelty = counted.novelty * (tokens / max(counted.tokens, 1)) ** self._trend
        return Size(tokens, words, round(spectrum.cells(novelty * pairs)), round(pairs))


def _lengthening(sample: Sample) -> float:
    """How many times longer a log's sequences are than the sample has them."""
    if sample.groups is None:
        return 1.0
    groups = np.unique(sample.groups, return_inverse=True)[1]
    if np.count_nonzero(np.diff(groups)) < _SCATTERED * groups.max():
        return 1.0
    times = sample.corpus_tokens / len(groups)
    distinct = _Distinct(np.array_split(groups, _CHUNKS))
    return max(1.0, times * distinct(1) / distinct(times))
