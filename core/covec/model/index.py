"""Approximate search: an inverted file in FAISS, and its calibration against exact search.

Words are grouped into cells, and each coordinate's offset from its cell's centre is kept in four
bits. A query scans the nearest cells for a shortlist, which is then scored exactly. On word
vectors this is as quick as HNSW at equal recall, a tenth of the size and quicker to build.
"""

import functools
import math
from typing import Any, NamedTuple, TypedDict

import numpy as np

from covec.model.exact import QUERIES_PER_BLOCK, Matrix, Ranking, Space, rescored, unit

EXACT_BELOW = 10_000  # words; a scan of fewer is about as quick as an index

_MAX_DEPTH = 256  # hits; a search for more is exact
_MAX_SHORTLIST = 1024
_TRAINING_WORDS_PER_CELL = 64
_ONE_QUERY_AT_A_TIME = 10  # FAISS would otherwise group queries by cell, which slows single ones
_K = 10
_TARGET_RECALL = 0.955  # at two standard errors below the mean, on each sample
_SAMPLE_QUERIES = 2 * QUERIES_PER_BLOCK
_OWN_WORDS = {"neighbors": 1, "3cosadd": 3, "gauge-free": 3}


class Tuning(TypedDict):
    """How hard a kind of query must look for 10 hits, and the recall that this gave."""

    probes: int  # cells scanned
    shortlist: int  # words scored exactly
    recall: float


def query_kinds(space_name: str) -> list[str]:
    return ["neighbors", "3cosadd"] if space_name == "cosine" else ["gauge-free"]


@functools.cache  # making these costs a tenth of a search
def _parameters(probes: int) -> Any:
    import faiss

    return faiss.SearchParametersIVF(nprobe=probes)


class Index(NamedTuple):
    space: Space
    cells: Any  # a faiss.IndexIVFPQFastScan
    tunings: dict[str, Tuning]  # without the kinds for which no effort reached the target

    def rank(self, queries: Matrix, depth: int, kind: str) -> Ranking | None:
        """The `depth` best that it finds, or None where the search should be exact."""
        tuning = self.tunings.get(kind)
        if tuning is None or depth > _MAX_DEPTH:
            return None
        # Hits further down than the tuning's ten are harder to find.
        growth = max(1, depth / (_K + _OWN_WORDS[kind]))
        probes, shortlist = round(tuning["probes"] * growth**0.5), tuning["shortlist"] * growth
        ids, scores = self.search(
            queries, probes, max(depth, min(round(shortlist), _MAX_SHORTLIST))
        )
        return Ranking(ids[:, :depth], scores[:, :depth])

    def search(self, queries: Matrix, probes: int, shortlist: int) -> Ranking:
        _, ids = self.cells.search(queries, shortlist, params=_parameters(probes))
        return rescored(self.space, queries, ids)


class _Sample:
    """Queries made of random words below a given id, with their exact answers."""

    def __init__(self, index: Index, kind: str, limit: int) -> None:
        self._index, points = index, index.space.points
        shape = _SAMPLE_QUERIES, _OWN_WORDS[kind]
        self._own = np.random.default_rng(0).integers(limit, size=shape)
        if kind == "neighbors":
            self._queries = points[self._own[:, 0]]
        else:
            a, b, c = points[self._own.T]
            self._queries = unit(b - a + c) if kind == "3cosadd" else b - a + c
        last = self._best(index.space.rank(self._queries, _K + _OWN_WORDS[kind]))[:, :1]
        # Hits are judged by score, since among equal vectors one is as right as another.
        self._needed = last - 1e-6 * abs(last)
        self._needed[~self._queries.any(axis=1)] = -np.inf  # a zero query has no answer to miss

    def recall(self, probes: int, shortlist: int) -> tuple[float, float]:
        """The mean recall, and a bound two standard errors below it."""
        found = self._best(self._index.search(self._queries, probes, shortlist))
        shares = (found >= self._needed).mean(axis=1)
        return shares.mean(), shares.mean() - 2 * shares.std() / math.sqrt(len(shares))

    def _best(self, ranking: Ranking) -> Matrix:
        is_own = (ranking.ids[:, :, None] == self._own[:, None]).any(axis=2)
        return np.sort(np.where(is_own, -np.inf, ranking.scores))[:, -_K:]


def _calibrate(index: Index, kind: str) -> Tuning | None:
    """Raise whichever of the probes and the shortlist helps more, until the recall is enough."""
    size = len(index.space.points)
    # Ids are in order of frequency, and common words lie differently from the many rare ones.
    samples = [_Sample(index, kind, limit) for limit in (size // 20, size)]
    probes, shortlist = min(8, index.cells.nlist), 2 * _K
    for sample in samples:
        _, bound = sample.recall(probes, shortlist)
        while bound < _TARGET_RECALL:
            steps = [(min(math.ceil(probes * 1.2), index.cells.nlist), shortlist)]
            steps += [(probes, min(math.ceil(shortlist * 1.4), _MAX_SHORTLIST))]
            tried = [(sample.recall(*step), step) for step in steps if step != (probes, shortlist)]
            if not tried:
                return None
            (_, bound), (probes, shortlist) = max(tried)
    recall = np.mean([sample.recall(probes, shortlist)[0] for sample in samples])
    return Tuning(probes=probes, shortlist=shortlist, recall=round(float(recall), 3))


def build(space: Space) -> Index:
    import faiss

    size, dim = space.points.shape
    count = min(round(1.5 * math.sqrt(size)), size // _TRAINING_WORDS_PER_CELL)
    metric = faiss.METRIC_INNER_PRODUCT if space.name == "cosine" else faiss.METRIC_L2
    index = Index(space, faiss.index_factory(dim, f"IVF{count},PQ{dim}x4fsr", metric), {})
    chosen = np.random.default_rng(0).choice(size, count * _TRAINING_WORDS_PER_CELL, replace=False)
    index.cells.train(space.points[chosen])
    index.cells.add(space.points)
    index.cells.implem = _ONE_QUERY_AT_A_TIME
    for kind in query_kinds(space.name):
        if tuning := _calibrate(index, kind):
            index.tunings[kind] = tuning
    return index
