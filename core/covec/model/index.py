"""Approximate search: an inverted file in FAISS, and its calibration against exact search.

Words are grouped into cells, and each coordinate's offset from its cell's centre is kept in four
bits. A query scans the nearest cells for a shortlist, which is then scored exactly. On word
vectors this is as quick as HNSW at equal recall, a tenth of the size and quicker to build.

The commonest query, for the ten neighbours of a word, is precomputed for the frequent words.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from covec.model.exact import (
    QUERIES_PER_BLOCK,
    Ids,
    Matrix,
    NextItemSpace,
    Ranking,
    Space,
    best_first,
    rescored,
    unit,
)

EXACT_BELOW = 10_000  # words; a scan of fewer is about as quick as an index

_MAX_DEPTH = 256  # hits; a search for more is exact
_MAX_SHORTLIST = 1024
_WORDS_PER_CELL = 500  # at least: with fewer, choosing cells costs more than scanning them
_TRAINING_WORDS_PER_CELL = 64
_ONE_QUERY_AT_A_TIME = 10  # FAISS would otherwise group queries by cell, which slows single ones
_K = 10
_PRECOMPUTED_WORDS = 100_000  # each costs one search when the index is built, and 88 bytes
_PRECOMPUTED_AT_ONCE = 4096
_SAMPLE_QUERIES = 2 * QUERIES_PER_BLOCK

# What the index finds for one word, which is among its own nearest.
PRECOMPUTED = np.dtype([("ids", "<i4", _K + 1), ("scores", "<f4", _K + 1)])


class Tuning(TypedDict):
    """The search parameters of one kind of query for 10 hits, and the recall that they gave."""

    probes: int  # cells scanned
    shortlist: int  # words scored exactly
    recall: float


class _Kind(NamedTuple):
    """A kind of query, for which an index is tuned apart: some are much harder than others."""

    space: str
    words: int  # in a typical query; they are left out of its hits
    queries: Callable[[Any, Ids], Matrix]  # from the space, and the words of each query


def _offsets(space: Space, triples: Ids) -> Matrix:
    a, b, c = space.points[triples.T]
    return b - a + c


_KINDS = {
    "neighbors": _Kind("cosine", 1, lambda space, ids: space.points[ids[:, 0]]),
    "3cosadd": _Kind("cosine", 3, lambda space, ids: unit(_offsets(space, ids))),
    "gauge-free": _Kind("gauge-free", 3, _offsets),
    "predict": _Kind("next-item", 3, NextItemSpace.queries),
    "predict-later": _Kind("next-item", 3, NextItemSpace.later_queries),
    "search": _Kind("passages", 1, lambda space, ids: space.queries(ids)),
}


def space_of(kind: str) -> str | None:
    """The name of the space whose index serves this kind of query, if any index can."""
    return _KINDS[kind].space if kind in _KINDS else None


def query_kinds(space_name: str) -> list[str]:
    return [name for name, kind in _KINDS.items() if kind.space == space_name]


@functools.cache  # making these costs a tenth of a search
def _parameters(probes: int) -> Any:
    import faiss

    return faiss.SearchParametersIVF(nprobe=probes)


def _inner_products(queries: Matrix, points: Matrix, ids: Ids) -> Matrix:
    """(queries[:, None] * points[ids]).sum(-1), without the copy of those rows. Id -1 gives -∞."""
    import faiss

    scores, queries = np.empty(ids.shape, np.float32), np.ascontiguousarray(queries, np.float32)
    arrays = map(faiss.swig_ptr, (scores, queries, points, ids))
    faiss.fvec_inner_products_by_idx(*arrays, points.shape[1], *ids.shape)
    return scores


class Index(NamedTuple):
    space: Space
    cells: Any  # a faiss.IndexIVFPQFastScan
    tunings: dict[str, Tuning]  # without the kinds for which no effort reached the target
    precomputed: NDArray[np.void] = np.empty(0, PRECOMPUTED)  # for the first words

    def covers(self, kind: str, depth: int) -> bool:
        """Whether it reaches its target recall for this kind of query and number of hits."""
        return kind in self.tunings and depth <= _MAX_DEPTH

    def rank_words(self, words: list[int], depth: int) -> Ranking:
        """`rank` for the neighbours of single words, from the precomputed lists if it can."""
        beyond = [place for place, word in enumerate(words) if word >= len(self.precomputed)]
        if depth > _K + 1 or len(beyond) == len(words):
            return self.rank(self.space.points.take(words, axis=0), depth, "neighbors")
        rows = self.precomputed.take(words, mode="clip")
        ids, scores = rows["ids"][:, :depth].astype(np.int64), rows["scores"][:, :depth]
        if beyond:
            ids[beyond], scores[beyond] = self.rank_words([words[at] for at in beyond], depth)
        return Ranking(ids, scores)

    def rank(self, queries: Matrix, depth: int, kind: str) -> Ranking:
        """The `depth` best that it finds, for a search that it `covers`."""
        tuning = self.tunings[kind]
        # Hits further down than the tuning's ten are harder to find.
        growth = max(1, depth / (_K + _KINDS[kind].words))
        probes, shortlist = round(tuning["probes"] * growth**0.5), tuning["shortlist"] * growth
        ids, scores = self.search(
            queries, probes, max(depth, min(round(shortlist), _MAX_SHORTLIST))
        )
        return Ranking(ids[:, :depth], scores[:, :depth])

    def search(self, queries: Matrix, probes: int, shortlist: int) -> Ranking:
        probes = min(probes, self.cells.nlist)  # given more, FAISS scores all wrongly
        _, ids = self.cells.search(queries, shortlist, params=_parameters(probes))
        if self.space.name == "gauge-free":
            return rescored(self.space, queries, ids)
        return best_first(ids, _inner_products(queries, self.space.points, ids))


class _CalibrationSample:
    """Queries made of random words below a given id, with their exact answers."""

    def __init__(self, index: Index, kind: _Kind, limit: int) -> None:
        self._index = index
        self._own = np.random.default_rng(0).integers(limit, size=(_SAMPLE_QUERIES, kind.words))
        self._queries = kind.queries(index.space, self._own)
        last = self._best(index.space.rank(self._queries, _K + kind.words))[:, :1]
        # Hits are judged by score, since among equal vectors one is as right as another.
        self._needed = last - 1e-6 * abs(last)
        self._needed[~self._queries.any(axis=1)] = -np.inf  # a zero query has no answer to miss

    def recall(self, probes: int, shortlist: int) -> tuple[float, float]:
        """The mean recall, and a bound two standard errors below it."""
        found = self._best(self._index.search(self._queries, probes, shortlist))
        shares = (found >= self._needed).mean(axis=1)
        # Even a sample without a miss leaves room for about one.
        error = max(shares.std() / math.sqrt(len(shares)), 1 / found.size)
        return shares.mean(), shares.mean() - 2 * error

    def _best(self, ranking: Ranking) -> Matrix:
        is_own = (ranking.ids[:, :, None] == self._own[:, None]).any(axis=2)
        return np.sort(np.where(is_own, -np.inf, ranking.scores))[:, -_K:]


def _calibrate(index: Index, kind: _Kind, target: float) -> Tuning | None:
    """Raise whichever of the probes and the shortlist helps more, until the recall is above the
    target by two standard errors on each sample."""
    if target > 1 - 2 / (_SAMPLE_QUERIES * _K):
        return None
    size = len(index.space.points)
    # Ids are in order of frequency, and common words lie differently from the many rare ones.
    samples = [_CalibrationSample(index, kind, limit) for limit in (size // 20, size)]
    probes, shortlist = min(8, index.cells.nlist), 2 * _K
    for sample in samples:
        _, bound = sample.recall(probes, shortlist)
        while bound < target:
            factor = min(2, max(1.15, ((1 - bound) / (1 - target)) ** 0.4))  # large while far off
            steps = [(min(math.ceil(probes * factor), index.cells.nlist), shortlist)]
            steps += [(probes, min(math.ceil(shortlist * max(1.4, factor)), _MAX_SHORTLIST))]
            tried = [(sample.recall(*step), step) for step in steps if step != (probes, shortlist)]
            if not tried:
                return None
            (_, bound), (probes, shortlist) = max(tried)
    recall = np.mean([sample.recall(probes, shortlist)[0] for sample in samples])
    return Tuning(probes=probes, shortlist=shortlist, recall=round(float(recall), 3))


def build(space: Space, recall: float) -> Index:
    import faiss

    size, dim = space.points.shape
    count = min(round(1.5 * math.sqrt(size)), max(16, size // _WORDS_PER_CELL))
    count = min(count, size // _TRAINING_WORDS_PER_CELL)
    metric = faiss.METRIC_L2 if space.name == "gauge-free" else faiss.METRIC_INNER_PRODUCT
    index = Index(space, faiss.index_factory(dim, f"IVF{count},PQ{dim}x4fsr", metric), {})
    chosen = np.random.default_rng(0).choice(size, count * _TRAINING_WORDS_PER_CELL, replace=False)
    index.cells.train(space.points[chosen])
    index.cells.add(space.points)
    index.cells.implem = _ONE_QUERY_AT_A_TIME
    for kind in query_kinds(space.name):
        if tuning := _calibrate(index, _KINDS[kind], recall):
            index.tunings[kind] = tuning
    return index._replace(precomputed=_precompute(index)) if "neighbors" in index.tunings else index


def _precompute(index: Index) -> NDArray[np.void]:
    precomputed = np.empty(min(len(index.space.points), _PRECOMPUTED_WORDS), PRECOMPUTED)
    for start in range(0, len(precomputed), _PRECOMPUTED_AT_ONCE):
        rows = slice(start, min(start + _PRECOMPUTED_AT_ONCE, len(precomputed)))
        ranking = index.rank(index.space.points[rows], _K + 1, "neighbors")
        precomputed["ids"][rows], precomputed["scores"][rows] = ranking
    return precomputed
