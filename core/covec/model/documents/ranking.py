"""The best passages for one query, at most one of each document.

A passage's hybrid score is

    (BM25 / the collection's best BM25  +  w · cosine · (norm / mean norm) ^ 0.35) / (1 + w)

where `norm` is the length of its vector before that was scaled to one. Without that factor, short
passages would win: with few terms, they come close to a short query by chance. The weight
w is 1.5, or less where the vector knows only a part of the query, as it does beside a rare code.
The best hits' scores are then `smoothed`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model.documents.collection import Collection
from covec.model.exact import Ids, Matrix, PassageSpace
from covec.model.index import Index
from covec.model.index_files import IndexFiles
from covec.model.lazy import lazy
from covec.model.tables import Tables

EXACT_BELOW = 50_000  # passages; a scan of so many takes a few milliseconds

_VECTOR_WEIGHT, _NORM_POWER = 1.5, 0.35
# With an index, a hybrid search scores about so many of the best passages by words and by vectors.
_WORD_CANDIDATES, _VECTOR_CANDIDATES = 6000, 1024
_SAMPLED_EVERY = 32
_GATHERED_AT_ONCE = 256  # vectors, which then stay in the processor's cache
_SMOOTHED, _NEIGHBORS, _NEIGHBORS_SHARE = 30, 5, 0.35

Mask = NDArray[np.bool_]


class ParsedQuery(NamedTuple):
    """It has either part, or both."""

    vector: Matrix | None  # of length one
    word_scores: Matrix | None  # each passage's BM25
    vector_share: float = 1.0  # of its terms' idf, how much is of terms that have a vector


class Ranker:
    def __init__(self, tables: Tables, collection: Collection) -> None:
        self._tables, self._collection = tables, collection
        self._built: Index | None = None

    def index(self, *, build: bool = False, read_only: bool = False) -> Index | None:
        """The passages' index, if their number calls for one. It is built only on request."""
        if build and self._files and self._built is None:
            self._built = self._files.ensure(read_only=read_only)
        return self._built or self._found

    def best(
        self, query: ParsedQuery, k: int, allowed: Mask | None, exact: bool
    ) -> tuple[Ids, Matrix]:
        """Passages and their scores, best first. `allowed` is a mask of passages."""
        if query.vector is None or query.word_scores is None:
            return self._best(query, k, allowed, exact)
        passages, scores = self._best(query, max(k, _SMOOTHED), allowed, exact)
        first = slice(_SMOOTHED)
        scores[first] = smoothed(scores[first], self._collection.vectors[passages[first]])
        order = np.argsort(-scores, kind="stable")[:k]
        return passages[order], scores[order]

    def _best(
        self, query: ParsedQuery, k: int, allowed: Mask | None, exact: bool
    ) -> tuple[Ids, Matrix]:
        if query.vector is None:
            assert query.word_scores is not None
            matches = query.word_scores > 0
            return self._top(query, np.flatnonzero(_both(matches, allowed)), k)
        # An index finds the best of all, which say little about the best of a few.
        is_narrow = allowed is not None and 2 * np.count_nonzero(allowed) < len(allowed)
        if not (exact or is_narrow) and (found := self._candidates(query, k)) is not None:
            passages, scores = self._top(
                query, found if allowed is None else found[allowed[found]], k
            )
            if len(passages) == k:
                return passages, scores
        findable = self._has_vector
        if query.word_scores is not None and not self._all_have_vectors:
            findable = findable | (query.word_scores > 0)
        return self._top(query, np.flatnonzero(_both(findable, allowed)), k)

    def _candidates(self, query: ParsedQuery, k: int) -> Ids | None:
        assert query.vector is not None
        index, vector, word_scores = self.index(), query.vector[None], query.word_scores
        depth = 2 * k  # as some passages may be of one document
        if index is None or not index.covers("search", depth):
            return None
        if word_scores is None:
            nearest = index.rank(vector, depth, "search")
            chosen = np.zeros(len(self._has_vector), np.bool_)
        else:
            nearest = index.search(vector, index.tunings["search"]["probes"], _VECTOR_CANDIDATES)
            # A sample gives the score that about so many reach, far sooner than a selection would.
            sample = word_scores[::_SAMPLED_EVERY]
            sample, wanted = sample[sample > 0], _WORD_CANDIDATES // _SAMPLED_EVERY
            floor = np.partition(sample, -wanted)[-wanted] if len(sample) > wanted else 1e-30
            chosen = word_scores >= floor
        found = nearest.ids[nearest.ids >= 0]
        chosen[found[self._has_vector[found]]] = True
        return np.flatnonzero(chosen)

    def _cosines(self, vector: Matrix, passages: Ids) -> Matrix:
        vectors = self._collection.vectors
        if 4 * len(passages) >= len(vectors):
            return (vectors @ vector)[passages]
        blocks = np.split(passages, range(_GATHERED_AT_ONCE, len(passages), _GATHERED_AT_ONCE))
        return np.concatenate([vectors.take(block, axis=0) @ vector for block in blocks])

    def _scores(self, query: ParsedQuery, passages: Ids) -> Matrix:
        if query.vector is not None:
            cosines = self._cosines(query.vector, passages)
            if query.word_scores is None:
                return cosines
        assert query.word_scores is not None
        scores = query.word_scores[passages]
        if query.vector is None:
            return scores
        scores /= query.word_scores.max() or 1
        weight = _VECTOR_WEIGHT * query.vector_share**2
        scores += weight * cosines * self._norm_factors[passages]
        scores /= 1 + weight
        return scores

    def _top(self, query: ParsedQuery, passages: Ids, k: int) -> tuple[Ids, Matrix]:
        """Of passages in ascending order. The earlier one wins a tie."""
        scores, owners = self._scores(query, passages), self._collection.owners
        depth = k
        while True:
            floor = np.partition(scores, -depth)[-depth] if depth < len(scores) else -np.inf
            places = np.flatnonzero(scores >= floor)
            places = places[np.argsort(-scores[places], kind="stable")]
            firsts = np.unique(owners[passages[places]], return_index=True)[1]
            if len(firsts) >= k or len(places) == len(scores):
                places = places[np.sort(firsts)[:k]]
                return passages[places], scores[places]
            depth *= 8  # some documents had several of these passages

    @lazy
    def _has_vector(self) -> Mask:
        return self._collection.norms > 0

    @lazy
    def _all_have_vectors(self) -> bool:
        return bool(self._has_vector.all())

    @lazy
    def _norm_factors(self) -> Matrix:
        norms = self._collection.norms
        return (norms / norms.mean()) ** _NORM_POWER

    @lazy
    def _files(self) -> IndexFiles | None:
        tables = self._tables
        if tables.version.arrays["passage_vectors"].length < EXACT_BELOW or tables.recall == 1:
            return None
        space = PassageSpace(self._collection.vectors, self._collection.short_queries)
        return IndexFiles(tables.version, tables.reported, space, tables.recall)

    @lazy
    def _found(self) -> Index | None:
        return self._files.find() if self._files else None


def smoothed(scores: Matrix, vectors: Matrix) -> Matrix:
    """Each score, moved towards those of the nearest other hits, as like documents are relevant
    together (Diaz's score regularisation). None falls below the lowest, so later hits stay later.
    """
    if len(scores) <= _NEIGHBORS:
        return scores
    weights = np.maximum(vectors @ vectors.T, 0) ** 3
    np.fill_diagonal(weights, 0)
    weights[weights < np.sort(weights)[:, -_NEIGHBORS, None]] = 0
    pulls = (weights * (scores - scores[:, None])).sum(axis=1) / (weights.sum(axis=1) + 1e-3)
    return scores + _NEIGHBORS_SHARE * pulls


def _both(mask: Mask, other: Mask | None) -> Mask:
    return mask if other is None else mask & other
