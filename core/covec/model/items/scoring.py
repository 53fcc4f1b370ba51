"""The score of item j after a history, whose items i have shares h_i that sum to one.

    Σ h_i · w_i·c_j                 the factors
  + prior · p_j                     j's fitted bias, less most of its popularity
  + popularity · log n_j            its events
  + recent · log(r_j + ½)           the same, fading with their age
  + followers · Σ h_i log(1 + X_ij) the counts, where j is on i's short list of followers
  + likeness · Σ h_i cos(F_i, F_j)  the catalogue's attributes

The first four lines are one inner product, which an index can search. The last two are sparse.
An event's share is its weight over a power of its age, where the last event has age 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import Horizon
from covec.model.exact import LATER_SCALE, Ids, Matrix, NextItemSpace
from covec.model.items.attributes import Attributes, Sparse
from covec.store.items import ItemScoring, ScoreWeights

# A fitted log count holds about 0.75 log n of an item that occurs n times. With all of that, the
# best sellers would follow everything, so a prediction keeps 15%.
_POPULARITY_IN_COUNTS, _POPULARITY_KEPT = 0.75, 0.15
# Those powers, for the factors, the followers and likeness: a taste outlasts a direct sequel.
_AGE_POWERS = np.array([[1.0], [1.5], [0.5]])
_EXPLAINED_EVENTS = 50  # of a long history, those with the largest shares


def _floored(values: NDArray[Any]) -> NDArray[Any]:
    return np.maximum(values, values[values > 0].min() if values.any() else 1)


def item_priors(biases: NDArray[Any], column_sums: NDArray[Any]) -> NDArray[np.float64]:
    excess = _POPULARITY_KEPT - bool(biases.any())  # without biases, a score is a PMI
    return biases + excess * _POPULARITY_IN_COUNTS * np.log(_floored(column_sums))


def item_terms(
    priors: NDArray[Any], counts: NDArray[Any], recent: NDArray[Any] | None
) -> NDArray[np.float64]:
    """(V, 3): the terms that no history changes. A new item is as popular as the rarest."""
    faded = np.zeros(len(priors)) if recent is None else np.log(recent + 0.5)
    terms = priors, np.log(_floored(counts)), faded
    # Centred, or an index would see all points in one direction.
    return np.column_stack([term - term.mean() for term in terms])


def item_biases(terms: NDArray[np.float64], scoring: ItemScoring | None) -> NDArray[np.float64]:
    """The last columns of a `NextItemSpace`'s points."""
    if scoring is None:
        return terms[:, :1]
    for_next, for_later = (
        terms @ [weights.prior, weights.popularity, weights.recent]
        for weights in (scoring.next, scoring.later)
    )
    return np.column_stack([for_next, (for_later - for_next) / LATER_SCALE])


class Followers(NamedTuple):
    ids: NDArray[np.int32]  # (V, K); -1 pads
    scores: NDArray[np.float16]  # 0 pads


class HistoryQuery(NamedTuple):
    """A history, ready to be scored."""

    items: Ids  # distinct
    shares: Matrix  # (3, items): for the factors, the followers and likeness
    point: Matrix  # in the `NextItemSpace`
    weights: ScoreWeights
    followers: Sparse | None
    profile: Sparse | None  # over attributes


@dataclass(frozen=True)
class Scorer:
    space: NextItemSpace
    scoring: ItemScoring | None = None
    followers: Followers | None = None
    attributes: Attributes | None = None

    def query(
        self, ids: Sequence[int], weights: Sequence[float] | None, horizon: Horizon
    ) -> HistoryQuery:
        """The history is oldest first."""
        items, places = np.unique(ids, return_inverse=True)
        by_event = np.divide(
            1 if weights is None else weights, np.arange(len(ids), 0, -1) ** _AGE_POWERS
        )
        shares = np.array([np.bincount(places, row / row.sum()) for row in by_event], np.float32)
        followers = profile = None
        if self.followers is not None:
            scores = self.followers.scores[items] * shares[1, :, None]
            followers = Sparse.summed(self.followers.ids[items][scores > 0], scores[scores > 0])
        if self.attributes is not None:
            profile = self.attributes.profile(items, shares[2])
        point = self.space.query(items, shares[0], is_later=horizon == "later")
        used = self.scoring.weights(horizon) if self.scoring else ScoreWeights()
        return HistoryQuery(items, shares, point, used, followers, profile)

    def all_scores(self, queries: Sequence[HistoryQuery]) -> Matrix:
        """(queries, V)"""
        scores = np.array([query.point for query in queries]) @ self.space.points.T
        for row, query in zip(scores, queries, strict=True):
            if query.followers is not None:
                row[query.followers.ids] += query.weights.followers * query.followers.values
            if self.attributes and query.profile is not None and query.weights.likeness:
                row += query.weights.likeness * self.attributes.likeness(query.profile)
        return scores

    def sparse_terms(self, query: HistoryQuery, ids: Ids) -> tuple[Matrix, Matrix]:
        """These items' terms for followers and for likeness, without their weights."""
        followers = likeness = np.zeros(len(ids), np.float32)
        if query.followers is not None:
            followers = query.followers.at(ids)
        if self.attributes and query.profile is not None:
            likeness = self.attributes.likeness(query.profile, ids)
        return followers, likeness

    def scores(self, query: HistoryQuery, ids: Ids) -> Matrix:
        followers, likeness = self.sparse_terms(query, ids)
        products = self.space.points.take(ids, axis=0) @ query.point
        return products + query.weights.followers * followers + query.weights.likeness * likeness

    def sparse_candidates(
        self, query: HistoryQuery, allowed: NDArray[np.bool_] | None, most: int
    ) -> Ids:
        """Items that a sparse term may lift above those that the index finds."""
        terms = [] if query.followers is None else [query.followers]
        if self.attributes and query.profile is not None and query.weights.likeness:
            terms.append(self.attributes.alike(query.profile))
        found = [np.empty(0, np.int64)]
        for ids, values in terms:
            if allowed is not None:
                ids, values = ids[allowed[ids]], values[allowed[ids]]
            found.append(ids if len(ids) <= most else ids[np.argpartition(-values, most)[:most]])
        return np.concatenate(found)

    def contributions(self, query: HistoryQuery, hits: Ids) -> tuple[Ids, Matrix]:
        """The history's items, and (items, hits): what each adds to each hit's score."""
        order = np.argsort(-query.shares[0], kind="stable")[:_EXPLAINED_EVENTS]
        items, W = query.items[order], self.space.W
        weights = query.shares[:, order].T * [1, query.weights.followers, query.weights.likeness]
        added = W[items] @ self.space.points[hits, : W.shape[1]].T
        for row, item, own in zip(added, items.tolist(), weights, strict=True):
            row[:] = own @ [row, *self.sparse_terms(self.query([item], None, "next"), hits)]
        return items, added
