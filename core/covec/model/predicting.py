"""The likeliest next items after a history.

The query q is the mean of the history's rows of W, weighted by 1/age. Item j scores
q·c_j + b̃_j, the fitted log count of j after such an item, less most of j's own popularity.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from covec.contract.answers import Hit, Horizon, Prediction
from covec.contract.arguments import listed_keys
from covec.contract.errors import BadInputError
from covec.contract.histories import WeightedHistory
from covec.model.exact import QUERIES_PER_BLOCK, Ids, Matrix, NextItemSpace, Ranking, top
from covec.model.filters import Selection
from covec.model.lazy import lazy
from covec.model.search import HITS_PER_BLOCK, Searcher
from covec.model.tables import Tables
from covec.model.vocabulary import MISSING

_SCORES_AT_ONCE = 1 << 22


class _Asked(NamedTuple):
    ids: list[int]  # of the known items, oldest first
    weights: list[float]  # one for each of those; an item of weight 0 is left out of both
    known: list[int]  # with those of weight 0
    unknown: list[str]


class Ranks(NamedTuple):
    """Where each sequence's last item stands among all items, from 1. 0 if it cannot be given."""

    predicted: Ids
    popular: Ids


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


def _rank(scores: Matrix, target: int, seen: list[int]) -> int:
    if target == MISSING or target in seen:
        return 0
    ahead = scores > scores[target]
    ahead[:target] = scores[:target] >= scores[target]  # the lower id wins a tie, as in a search
    ahead[seen] = False
    return 1 + int(np.count_nonzero(ahead))


class Predictor:
    def __init__(self, tables: Tables, searcher: Searcher) -> None:
        self._tables, self._searcher = tables, searcher

    def warm(self) -> None:
        _ = self._shares

    def predict(
        self,
        histories: Sequence[WeightedHistory],
        selection: Selection,
        *,
        keep_seen: bool = False,
        horizon: Horizon = "next",
        explain: bool = False,
    ) -> list[Prediction]:
        if horizon != "next" or explain:
            raise BadInputError("this version predicts only the next item, without explanations")
        space, asked = self._tables.next_item, list(map(self._ask, histories))
        find_all = self._tables.vocabulary.find_all
        seen = [
            {*find_all(list(history.exclude)), *(() if keep_seen else each.known)}
            for history, each in zip(histories, asked, strict=True)
        ]
        found: dict[int, list[Hit]] = {}
        known = [place for place, each in enumerate(asked) if each.ids]
        depths = [selection.k + len(seen[place]) for place in known]
        for block in _blocks(depths):
            places = [known[at] for at in block]
            queries = space.queries(
                [asked[at].ids for at in places], [asked[at].weights for at in places]
            )
            ranking = self._searcher.rank(space, queries, "predict", depths[block[-1]], selection)
            for row, place in enumerate(places):
                found[place] = self._hits(ranking, row, seen[place])[: selection.k]
        if strangers := [place for place, each in enumerate(asked) if not each.ids]:
            popular = self._popular(selection, selection.k + max(len(seen[at]) for at in strangers))
            found |= {at: self._hits(popular, 0, seen[at])[: selection.k] for at in strangers}
        words, version = self._tables.vocabulary.words, self._tables.version
        return [
            Prediction(
                found[place],
                version=version.number,
                space=self._tables.reported.space,
                keys=(words[item] for item in each.known),
                unknown=each.unknown,
                popular=not each.ids,
            )
            for place, each in enumerate(asked)
        ]

    def ranks(self, sequences: list[list[str]], keep_seen: bool) -> Ranks:
        space: NextItemSpace = self._tables.next_item
        given = (WeightedHistory(listed_keys(each[:-1], "a history")) for each in sequences)
        histories = [self._ask(history).ids for history in given]
        targets = self._tables.vocabulary.find_all([sequence[-1] for sequence in sequences])
        ranks = Ranks(*np.zeros((2, len(sequences)), np.int64))
        step = max(16, _SCORES_AT_ONCE // len(space.points))
        for start in range(0, len(sequences), step):
            block = histories[start : start + step]
            scores = iter(space.queries([ids for ids in block if ids]) @ space.points.T)
            for place, ids in enumerate(block, start):
                question = targets[place], [] if keep_seen else ids
                ranks.popular[place] = popular = _rank(self._shares, *question)
                ranks.predicted[place] = _rank(next(scores), *question) if ids else popular
        return ranks

    @lazy
    def _shares(self) -> Matrix:
        counts = self._tables.counts
        return (counts / max(counts.sum(), 1)).astype(np.float32)

    def _ask(self, history: WeightedHistory) -> _Asked:
        ids = self._tables.vocabulary.find_all(history.items)
        unknown = (item for item, found in zip(history.items, ids, strict=True) if found == MISSING)
        events = zip(ids, history.weights or [1.0] * len(ids), strict=True)
        used = [(found, weight) for found, weight in events if found != MISSING and weight]
        return _Asked(
            [found for found, _ in used],
            [weight for _, weight in used],
            [found for found in ids if found != MISSING],
            list(dict.fromkeys(unknown)),
        )

    def _popular(self, selection: Selection, depth: int) -> Ranking:
        among = len(self._shares) if selection.allowed is None else selection.allowed.ids
        return top(lambda rows: self._shares[None, rows], 1, among, depth)

    def _hits(self, ranking: Ranking, row: int, seen: set[int]) -> list[Hit]:
        words, ids = self._tables.vocabulary.words, ranking.ids[row]
        columns = ids.tolist(), ranking.scores[row].tolist(), self._tables.counts[ids].tolist()
        return [
            Hit(words[item], score, count)
            for item, score, count in zip(*columns, strict=True)
            if item != MISSING and item not in seen
        ]
