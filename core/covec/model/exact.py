"""Exact search: the best rows for many queries, a tile of scores at a time.

The selection is our own because the lower id must win a tie, which neither `np.argpartition`
nor FAISS's `knn` gives. On a batch both are also several times slower.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model.cancellation import check_cancelled

Matrix = NDArray[np.float32]
Ids = NDArray[np.int64]
Rows = slice | Ids

# The scores held at once: 4 MB stays in the cache between the product and the selection.
_TILE_CELLS = 1 << 20
_TILE_ROWS = 1 << 16
QUERIES_PER_BLOCK = 256
_COSMUL_EPSILON = 1e-6
LATER_SCALE = 4  # keeps a column of biases small, or it would decide an index's cells


class Ranking(NamedTuple):
    """For each query, word ids and their scores, best first. Id -1 pads a short row."""

    ids: Ids
    scores: Matrix

    def only(self, kept: NDArray[np.bool_], depth: int) -> "Ranking":
        """The first `depth` of each row's kept hits."""
        order = (~kept).argsort(kind="stable")[:, :depth]
        ids = np.take_along_axis(np.where(kept, self.ids, -1), order, axis=1)
        return Ranking(ids, np.take_along_axis(self.scores, order, axis=1))


def _merge(best: Ranking, rows: Ids, scores: Matrix, thresholds: Matrix, first_id: int) -> None:
    """Put into these rows of `best` their scores that reach their thresholds."""
    count, depth = len(rows), best.ids.shape[1]
    cells = np.flatnonzero(scores >= thresholds[:, None])
    query_rows, columns = np.divmod(cells, scores.shape[1])
    query_rows = np.concatenate([np.repeat(np.arange(count), depth), query_rows])
    ids = np.concatenate([best.ids[rows].ravel(), columns + first_id])
    values = np.concatenate([best.scores[rows].ravel(), scores.ravel()[cells]])
    order = np.lexsort((-values, query_rows))  # stable, so the lower id wins a tie
    kept = order[np.searchsorted(query_rows[order], np.arange(count))[:, None] + np.arange(depth)]
    best.ids[rows], best.scores[rows] = ids[kept], values[kept]


def _thresholds(scores: Matrix, depth: int) -> Matrix:
    """For each row, a score that at least `depth` of it reach, and seldom many more."""
    count, width = scores.shape
    # A maximum is far cheaper than a selection, so select among the maxima of small groups.
    group = max(1, min(16, width // (8 * depth)))
    maxima = scores[:, : width - width % group].reshape(count, group, -1).max(axis=1)
    return np.partition(maxima, -depth)[:, -depth]


def top(score: Callable[[Rows], Matrix], count: int, among: int | Ids, depth: int) -> Ranking:
    """The `depth` best of the given rows, or of so many rows, for each of `count` queries."""
    size = among if isinstance(among, int) else len(among)
    depth = min(depth, size)
    width = max(depth, min(_TILE_ROWS, _TILE_CELLS // count))
    best = Ranking(np.full((count, depth), -1), np.full((count, depth), -np.inf, np.float32))
    for start in range(0, size, width):
        check_cancelled()
        tile = slice(start, start + width)
        scores = score(tile if isinstance(among, int) else among[tile])
        if not start:
            _merge(best, np.arange(count), scores, _thresholds(scores, depth), start)
        # Only a score that beats the worst one kept can matter, and after one tile few do.
        elif len(rows := np.flatnonzero(scores.max(axis=1) > best.scores[:, -1])):
            _merge(best, rows, scores[rows], best.scores[rows, -1], start)
    return best if isinstance(among, int) else Ranking(among[best.ids], best.scores)


def _rows(points: Matrix, tile: Rows) -> Matrix:
    # `take` gathers a set's rows several times faster than indexing does.
    return points[tile] if isinstance(tile, slice) else points.take(tile, axis=0)


def lengths(vectors: Matrix) -> NDArray[np.float64]:
    # In float64, since the squares of finite float32 values can overflow or vanish.
    return np.sqrt(np.einsum("...d,...d->...", vectors, vectors, dtype=np.float64))


def unit(vectors: Matrix) -> Matrix:
    """Vectors of length one. A zero vector stays zero."""
    return (vectors / np.maximum(lengths(vectors), 1e-300)[..., None]).astype(np.float32)


@dataclass(frozen=True)
class _ProductSpace:
    """Scores a word by its inner product with the query."""

    points: Matrix

    def rank(self, queries: Matrix, depth: int, among: Ids | None = None) -> Ranking:
        rows = len(self.points) if among is None else among
        return top(lambda tile: queries @ _rows(self.points, tile).T, len(queries), rows, depth)

    def score(self, queries: Matrix, ids: Ids) -> Matrix:
        return np.matmul(self.points.take(ids, axis=0), queries[:, :, None])[:, :, 0]


@dataclass(frozen=True)
class CosineSpace(_ProductSpace):
    """Its points and queries have length one, or zero."""

    name: Literal["cosine"] = "cosine"

    def rank_cosmul(self, triples: Matrix, depth: int, among: Ids | None = None) -> Ranking:
        """By cos(x, b)·cos(x, c) / cos(x, a), each shifted into [0, 1]. `triples` is (n, 3, d)."""
        # Questions share most of their words, so each distinct one is multiplied once.
        terms, places = np.unique(np.concatenate(triples), axis=0, return_inverse=True)
        a, b, c = places.reshape(-1, 3).T

        def score(tile: Rows) -> Matrix:
            shifted = np.maximum((terms @ _rows(self.points, tile).T + 1) / 2, 0)
            scores = shifted[b]
            scores *= shifted[c]
            scores /= (shifted + _COSMUL_EPSILON)[a]
            return scores

        return top(score, len(triples), len(self.points) if among is None else among, depth)


@dataclass(frozen=True)
class NextItemSpace(_ProductSpace):
    """Its points are (c, bias) and its queries (q, 1), where q is a mean of rows of W.

    Where it serves later items too, a last column holds the difference of their bias.
    """

    W: Matrix
    name: Literal["next-item"] = "next-item"

    def query(self, ids: Ids, shares: NDArray[np.floating], *, is_later: bool = False) -> Matrix:
        dim, query = self.W.shape[1], np.ones(self.points.shape[1], np.float32)
        query[:dim] = shares @ self.W.take(ids, axis=0)
        query[dim + 1 :] = is_later * LATER_SCALE
        return query

    def queries(self, histories: Ids, *, is_later: bool = False) -> Matrix:
        """For histories of one length, each oldest first."""
        shares = 1 / np.arange(histories.shape[1], 0, -1)
        return np.array(
            [self.query(h, shares / shares.sum(), is_later=is_later) for h in histories]
        )

    def later_queries(self, histories: Ids) -> Matrix:
        return self.queries(histories, is_later=True)


@dataclass(frozen=True)
class PassageSpace(_ProductSpace):
    """Its points are passages' unit vectors."""

    queries: Callable[[Ids], Matrix]  # makes a typical query from each of these passages
    name: Literal["passages"] = "passages"


@dataclass(frozen=True)
class GaugeFreeSpace:
    """Scores a word by minus its distance from the query, which is a spread of score rows."""

    points: Matrix  # (V, d): W·L, centred, where L·Lᵀ is the covariance of the context vectors
    half_squares: Matrix  # (V,): ½‖point‖²
    name: Literal["gauge-free"] = "gauge-free"

    def rank(self, queries: Matrix, depth: int, among: Ids | None = None) -> Ranking:
        def score(tile: Rows) -> Matrix:
            scores = queries @ _rows(self.points, tile).T
            scores -= self.half_squares[tile]
            return scores

        rows = len(self.points) if among is None else among
        # That expansion of the distance cancels badly near zero, so measure the winners again.
        return rescored(self, queries, top(score, len(queries), rows, depth).ids)

    def score(self, queries: Matrix, ids: Ids) -> Matrix:
        offsets = self.points.take(ids, axis=0) - queries[:, None]
        return -np.sqrt(np.einsum("nkd,nkd->nk", offsets, offsets))


Space = CosineSpace | GaugeFreeSpace | NextItemSpace | PassageSpace


def rescored(space: Space, queries: Matrix, ids: Ids) -> Ranking:
    scores = space.score(queries, ids)
    scores[ids < 0] = -np.inf
    return best_first(ids, scores)


def best_first(ids: Ids, scores: Matrix) -> Ranking:
    order = (-scores).argsort(kind="stable")
    if len(ids) > 1:
        order += np.arange(len(ids))[:, None] * ids.shape[1]
    return Ranking(ids.take(order), scores.take(order))
