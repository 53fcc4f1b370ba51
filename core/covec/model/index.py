"""Approximate search with FAISS: which index suits a size, and how hard it must look."""

import math
from collections.abc import Iterator
from typing import Any, TypedDict

import numpy as np

from covec.model.exact import QUERIES_PER_BLOCK, Ids, Matrix, Ranking, Space, rescored, unit

EXACT_BELOW = 10_000  # words; a scan of fewer is about as quick as any index
GRAPH_BELOW = 200_000  # a graph of more takes minutes to build
MAX_DEPTH = 256  # hits; beyond that a search is exact

_K = 10
_TARGET_RECALL = 0.96  # at two standard errors below the mean, on each group of sample queries
_SAMPLE = QUERIES_PER_BLOCK
_OWN_WORDS = {"neighbors": 1, "3cosadd": 3, "gauge-free": 3}


class Tuning(TypedDict):
    effort: int | None  # efSearch or nprobe; None where only exact search reaches the target
    recall: float  # at 10 hits, against exact search


def kind_for(size: int) -> str:
    return "exact" if size < EXACT_BELOW else "hnsw" if size < GRAPH_BELOW else "ivf"


def query_kinds(space_name: str) -> list[str]:
    return ["neighbors", "3cosadd"] if space_name == "cosine" else ["gauge-free"]


class Index:
    def __init__(self, space: Space, structure: Any, tunings: dict[str, Tuning]) -> None:
        import faiss

        self.space, self.structure, self.tunings = space, structure, tunings
        self.kind = "hnsw" if isinstance(structure, faiss.IndexHNSW) else "ivf"

    def rank(self, queries: Matrix, depth: int, kind: str) -> Ranking | None:
        """None where exact search is the better way."""
        effort = self.tunings[kind]["effort"]
        if effort is None or depth > MAX_DEPTH:
            return None
        # The tuning is for 10 hits, and those further down are harder to find.
        growth = math.sqrt(max(1, depth / (_K + _OWN_WORDS[kind])))
        return self._search(queries, depth, round(effort * growth))

    def _search(self, queries: Matrix, depth: int, effort: int) -> Ranking:
        import faiss

        if self.kind == "hnsw":
            parameters = faiss.SearchParametersHNSW(efSearch=max(effort, depth))
        else:
            parameters = faiss.SearchParametersIVF(nprobe=effort)
        _, ids = self.structure.search(queries, depth, params=parameters)
        return rescored(self.space, queries, ids)

    def _efforts(self) -> Iterator[int]:
        effort, limit = (16, 1024) if self.kind == "hnsw" else (4, self.structure.nlist // 2)
        while effort <= limit:
            yield effort
            effort = math.ceil(effort * 1.25)

    def calibrate(self, kind: str) -> None:
        """Find the least effort at which this kind of query agrees enough with exact search."""
        depth = _K + _OWN_WORDS[kind]
        efforts, groups = self._efforts(), []
        effort = next(efforts, None)
        for own in _sample_words(self.space, kind):
            queries = _queries(self.space, kind, own)
            groups.append((queries, own, self.space.rank(queries, depth)))
        for queries, own, truth in groups:
            while effort:
                recalls = _recalls(self._search(queries, depth, effort), truth, own)
                if recalls.mean() - 2 * recalls.std() / math.sqrt(len(recalls)) >= _TARGET_RECALL:
                    break
                effort = next(efforts, None)
        recall = 1.0
        if effort:
            recalls = [_recalls(self._search(q, depth, effort), t, own) for q, own, t in groups]
            recall = round(float(np.mean(recalls)), 3)
        self.tunings[kind] = Tuning(effort=effort, recall=recall)


def _sample_words(space: Space, kind: str) -> list[Ids]:
    """Groups of queries, as rows of word ids, for each of which the target must hold."""
    rng, size = np.random.default_rng(0), len(space.points)
    shape = _SAMPLE, _OWN_WORDS[kind]
    # Ids are in order of frequency, and people mostly ask about common words.
    groups = [rng.integers(limit, size=shape) for limit in (size // 50, size // 7, size)]
    return [group[space.points[group].any(axis=(1, 2))] for group in groups]


def _queries(space: Space, kind: str, own: Ids) -> Matrix:
    if kind == "neighbors":
        return space.points[own[:, 0]]
    a, b, c = space.points[own.T]
    return unit(b - a + c) if kind == "3cosadd" else b - a + c


def _recalls(found: Ranking, truth: Ranking, own: Ids) -> Matrix:
    """For each query, the share of its hits that score as well as the exact search's last."""

    def best(ranking: Ranking) -> Matrix:
        is_own = (ranking.ids[:, :, None] == own[:, None]).any(axis=2)
        return np.sort(np.where(is_own, -np.inf, ranking.scores))[:, -_K:]

    # By score, since among equal vectors one is as right as another.
    last = best(truth)[:, :1]
    return (best(found) >= last - 1e-6 * np.abs(last)).mean(axis=1)


def build(space: Space) -> Index:
    import faiss

    size, dim = space.points.shape
    metric = faiss.METRIC_INNER_PRODUCT if space.name == "cosine" else faiss.METRIC_L2
    if kind_for(size) == "hnsw":
        structure = faiss.index_factory(dim, "HNSW32", metric)
    else:
        structure = faiss.index_factory(dim, f"IVF{round(math.sqrt(size))},SQ8", metric)
    structure.train(space.points)
    structure.add(space.points)
    index = Index(space, structure, {})
    for kind in query_kinds(space.name):
        index.calibrate(kind)
    return index
