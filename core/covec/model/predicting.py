"""The likeliest items after a history, by the score in `items/scoring.py`.

Candidates come from the index and from the sparse terms' short lists, and are then scored in full.
Without an index every item is scored.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import Hit, Horizon, Prediction
from covec.contract.errors import BadInputError
from covec.contract.histories import WeightedHistory, checked_history
from covec.model.cancellation import check_cancelled
from covec.model.exact import QUERIES_PER_BLOCK, Ids, Matrix
from covec.model.filters import Selection
from covec.model.items.scoring import Followers, HistoryQuery, Scorer
from covec.model.lazy import lazy
from covec.model.search import HITS_PER_BLOCK, Searcher
from covec.model.tables import Tables
from covec.model.vocabulary import MISSING
from covec.store.items import scoring_of

CUTOFF = 10  # of the lists that `ranks` reports on

_SCORES_AT_ONCE = 1 << 22
_NARROW_SET = 4096  # so few allowed items are all candidates
_SPARSE_CANDIDATES = 200  # from each sparse term, beside k
_REASONS = 3
_LEAST_REASON = 0.25  # as a share of what the strongest one adds

Scored = tuple[Ids, Matrix]  # items and their scores


class _History(NamedTuple):
    """A history as the version knows it."""

    query: HistoryQuery | None  # None if it has no known item of any weight
    known: list[int]  # oldest first
    unknown: list[str]
    hidden: Ids  # the items that must not be predicted


class Ranks(NamedTuple):
    """Where each history's next item stands among all items, from 1. 0 if it cannot be given."""

    predicted: Ids
    popular: Ids
    recent: Ids | None  # by what is popular now, if the version knows that
    listed: int  # the distinct items among the first CUTOFF of all predictions


def _blocks(depths: list[int]) -> Iterator[list[int]]:
    """Places of like depth together, since a block is searched as deep as its deepest."""
    block: list[int] = []
    for place in sorted(range(len(depths)), key=depths.__getitem__):
        is_full = len(block) >= min(QUERIES_PER_BLOCK, HITS_PER_BLOCK // depths[place])
        if block and (is_full or depths[place] > 2 * depths[block[0]]):
            yield block
            block = []
        block.append(place)
    if block:
        yield block


def best_places(scores: Matrix, depth: int) -> Ids:
    """Where the highest scores are, best first. The lower place wins a tie."""
    if len(scores) <= depth:
        return np.argsort(-scores, kind="stable")
    places = np.flatnonzero(scores >= np.partition(scores, -depth)[-depth])
    return places[np.argsort(-scores[places], kind="stable")[:depth]]


def _best(ids: Ids | None, scores: Matrix, depth: int) -> Scored:
    """`ids` are ascending, or None for all."""
    places = best_places(scores, depth)
    return places if ids is None else ids[places], scores[places]


def _rank(scores: Matrix, target: int, hidden: Ids) -> int:
    if target == MISSING or target in hidden:
        return 0
    ahead = scores > scores[target]
    ahead[:target] = scores[:target] >= scores[target]  # the lower id wins a tie, as in a search
    ahead[hidden] = False
    return 1 + int(np.count_nonzero(ahead))


def _shares(counts: np.ndarray) -> Matrix:
    return (counts / (counts.sum() or 1)).astype(np.float32)


class Predictor:
    def __init__(self, tables: Tables, searcher: Searcher) -> None:
        self._tables, self._searcher = tables, searcher

    def warm(self) -> None:
        if "next-item" in self._tables.space_names:
            _ = self._popular_order, self._is_blank, self._tables.titles
            if attributes := self._scorer.attributes:
                _ = attributes.postings

    def predict(
        self,
        histories: Sequence[WeightedHistory],
        selection: Selection,
        *,
        keep_seen: bool = False,
        horizon: Horizon = "next",
        explain: bool = False,
    ) -> list[Prediction]:
        self._require(horizon)
        predictions: list[Prediction] = []
        for start in range(0, len(histories), QUERIES_PER_BLOCK):
            block = histories[start : start + QUERIES_PER_BLOCK]
            read = [self._read(history, keep_seen, horizon) for history in block]
            found = self._search([each for each in read if each.query], selection, horizon)
            for each in read:
                check_cancelled()
                scored = next(found) if each.query else self._popular(each, selection)
                predictions.append(self._prediction(each, scored, selection.k, explain))
        return predictions

    def ranks(self, sequences: list[list[Any]], keep_seen: bool) -> Ranks:
        """Each sequence is a history, as `predict` takes one, and then its next item."""
        tables = self._tables
        targets = tables.vocabulary.find_all([sequence[-1] for sequence in sequences])
        predicted, popular, recent = np.zeros((3, len(sequences)), np.int64)
        all_time, now = _shares(tables.counts), self._popular_now
        is_listed = np.zeros(len(now), np.bool_)
        for start in range(0, len(sequences), QUERIES_PER_BLOCK):
            block = sequences[start : start + QUERIES_PER_BLOCK]
            read = [self._read(checked_history(each[:-1]), keep_seen, "next") for each in block]
            rows = self._all_scores([each.query for each in read if each.query])
            for place, each in enumerate(read, start):
                scores, question = next(rows) if each.query else now, (targets[place], each.hidden)
                predicted[place] = _rank(scores, *question)
                popular[place] = _rank(all_time, *question)
                if tables.recent_counts is not None:
                    recent[place] = _rank(now, *question)
                first = best_places(scores, CUTOFF + len(each.hidden))
                is_listed[first[~np.isin(first, each.hidden, kind="sort")][:CUTOFF]] = True
        has_recent = tables.recent_counts is not None
        return Ranks(predicted, popular, recent if has_recent else None, int(is_listed.sum()))

    @lazy
    def _scorer(self) -> Scorer:
        tables, version, followers = self._tables, self._tables.version, None
        if "follower_ids" in version.arrays:
            followers = Followers(version.read("follower_ids"), version.read("follower_scores"))
        return Scorer(tables.next_item, scoring_of(version), followers, tables.catalog.attributes)

    @lazy
    def _is_blank(self) -> NDArray[np.bool_]:
        """The items that have neither events nor attributes, and so say nothing of a history."""
        catalog = self._tables.catalog
        return (
            catalog.is_new & catalog.attributes.is_empty if catalog.attributes else catalog.is_new
        )

    @lazy
    def _popular_now(self) -> Matrix:
        recent = self._tables.recent_counts
        return _shares(self._tables.counts if recent is None else recent)

    @lazy
    def _popular_order(self) -> Ids:
        return np.argsort(-self._popular_now, kind="stable")

    def _require(self, horizon: str) -> None:
        if horizon not in get_args(Horizon):
            raise BadInputError(f"the horizon must be next or later, not {horizon!r}")
        if self._scorer.scoring is None and horizon == "later":
            raise BadInputError(
                f"version {self._tables.version.number} predicts only the next item; for later "
                "ones, train on sequences with this release, as by `covec train --store STORE`"
            )

    def _read(self, history: WeightedHistory, keep_seen: bool, horizon: Horizon) -> _History:
        find_all = self._tables.vocabulary.find_all
        ids = find_all(history.items)
        unknown = (item for item, found in zip(history.items, ids, strict=True) if found == MISSING)
        events = zip(ids, history.weights or [1.0] * len(ids), strict=True)
        used = [(found, weight) for found, weight in events if found != MISSING and weight]
        query = None
        if not all(self._is_blank[found] for found, _ in used):
            query = self._scorer.query([i for i, _ in used], [w for _, w in used], horizon)
        known = [found for found in ids if found != MISSING]
        hidden = {*find_all(list(history.exclude)), *(() if keep_seen else known)} - {MISSING}
        return _History(query, known, list(dict.fromkeys(unknown)), np.fromiter(hidden, np.int64))

    def _all_scores(self, queries: list[HistoryQuery]) -> Iterator[Matrix]:
        step = max(16, _SCORES_AT_ONCE // self._tables.version.size)
        for start in range(0, len(queries), step):
            check_cancelled()
            yield from self._scorer.all_scores(queries[start : start + step])

    def _search(
        self, histories: list[_History], selection: Selection, horizon: Horizon
    ) -> Iterator[Scored]:
        """For each history its best items, with enough to spare for those that it hides."""
        scorer, allowed = self._scorer, selection.allowed
        queries = [each.query for each in histories if each.query]
        depths = [selection.k + len(each.hidden) for each in histories]
        kind = "predict-later" if horizon == "later" else "predict"
        if allowed is not None and allowed.count <= _NARROW_SET:
            candidates = [allowed.ids] * len(queries)
        elif not self._searcher.uses_index(kind, selection):
            ids = selection.allowed_ids
            for scores, depth in zip(self._all_scores(queries), depths, strict=True):
                yield _best(ids, scores if ids is None else scores[ids], depth)
            return
        else:
            candidates = self._candidates(queries, depths, selection, kind)
        for query, own, depth in zip(queries, candidates, depths, strict=True):
            yield _best(own, scorer.scores(query, own), depth)

    def _candidates(
        self, queries: list[HistoryQuery], depths: list[int], selection: Selection, kind: str
    ) -> list[Ids]:
        scorer, found = self._scorer, {}
        mask = None if selection.allowed is None else selection.allowed.mask
        if scorer.attributes:  # a common attribute lifts items that no short list holds
            depths = [depth + selection.k for depth in depths]
        for block in _blocks(depths):
            points = np.array([queries[at].point for at in block])
            ranking = self._searcher.rank(scorer.space, points, kind, depths[block[-1]], selection)
            for at, ids in zip(block, ranking.ids, strict=True):
                lifted = scorer.sparse_candidates(
                    queries[at], mask, _SPARSE_CANDIDATES + depths[at]
                )
                found[at] = np.union1d(ids[: depths[at]][ids[: depths[at]] != MISSING], lifted)
        return [found[at] for at in range(len(queries))]

    def _popular(self, history: _History, selection: Selection) -> Scored:
        depth, order = selection.k + len(history.hidden), self._popular_order
        if selection.allowed is not None:
            # Twice as far down as a set of this size is likely to need; else all the way.
            head = order[: 2 * depth * len(order) // max(selection.allowed.count, 1)]
            head = head[selection.allowed.mask[head]]
            order = head if len(head) >= depth else order[selection.allowed.mask[order]]
        return order[:depth], self._popular_now[order[:depth]]

    def _prediction(self, history: _History, scored: Scored, k: int, explain: bool) -> Prediction:
        tables = self._tables
        words, titles = tables.vocabulary.words, tables.titles
        is_shown = ~np.isin(scored[0], history.hidden, kind="sort")
        ids, scores = scored[0][is_shown][:k], scored[1][is_shown][:k]
        reasons: list[tuple[str, ...]] = [()] * len(ids)
        if explain and history.query:
            reasons = self._reasons(history.query, ids)
        columns = ids.tolist(), scores.tolist(), tables.counts[ids].tolist(), reasons
        return Prediction(
            (
                Hit(words[item], score, count, title=(titles and titles[item]) or None, because=why)
                for item, score, count, why in zip(*columns, strict=True)
            ),
            version=tables.version.number,
            space=tables.reported.space,
            keys=(words[item] for item in history.known),
            unknown=history.unknown,
            popular=history.query is None,
        )

    def _reasons(self, query: HistoryQuery, hits: Ids) -> list[tuple[str, ...]]:
        """For each hit, the history's items that add most to its score."""
        words, (items, added) = (
            self._tables.vocabulary.words,
            self._scorer.contributions(query, hits),
        )
        reasons = []
        for column in added.T:
            first = best_places(column, _REASONS)
            strong = first[column[first] > max(0, _LEAST_REASON * column[first[0]])]
            reasons.append(tuple(words[item] for item in items[strong].tolist()))
        return reasons
