"""Neighbours and analogies: from words to query vectors, through a search, to hits."""

import math
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import Fault, Hits, Method, hits_from
from covec.contract.arguments import (
    Key,
    is_integer,
    is_key,
    key_groups,
    key_of,
    listed,
    listed_keys,
    or_fault,
    require_choice,
)
from covec.contract.errors import BadInputError, UnknownWordError
from covec.contract.scope import Scope
from covec.model.cancellation import check_cancelled
from covec.model.exact import QUERIES_PER_BLOCK, Matrix, Ranking, Space, lengths, unit
from covec.model.filters import Allowed, Selection
from covec.model.index import Index, space_of
from covec.model.spelling import Spelling
from covec.model.tables import Tables
from covec.model.vocabulary import MISSING

Query = Key | Sequence[Key] | Sequence[float] | NDArray[Any]
Answer = Hits | Fault

HITS_PER_BLOCK = 1 << 16  # bounds memory when k is large


class QueryTerms(NamedTuple):
    """What one query adds up: first its positive terms, then its negative ones."""

    ids: list[int]  # MISSING where the term is one of `vectors`
    positives: int
    keys: list[str]
    spelled: list[str]
    vectors: list[Matrix]


class Searcher:
    def __init__(self, tables: Tables, space_id: str) -> None:
        self._tables, self._space_id = tables, space_id

    def neighbors(
        self,
        queries: list[Query],
        negatives: Sequence[Sequence[Key]],
        selection: Selection,
        spelling: bool,
    ) -> list[Answer]:
        if len(queries) != len(negatives):
            raise BadInputError(
                f"give one list of negatives for each of the {len(queries)} queries"
            )
        speller = self._speller(spelling)
        parsed = [
            or_fault(self._query_terms, query, negative, speller)
            for query, negative in zip(queries, negatives, strict=True)
        ]
        return self._answers(parsed, "neighbors", selection)

    def analogies(
        self, triples: Iterable[Sequence[Key]], method: Method, selection: Selection, spelling: bool
    ) -> list[Answer]:
        require_choice(method, Method, "method")
        if method == "gauge-free":
            self._tables.version.require_factors("the gauge-free solver")
            spelling = False  # spelling gives a word no row of scores
        return self._answers(self._group_terms(triples, "triples", 3, spelling), method, selection)

    def similarities(self, pairs: Iterable[Sequence[Key]], spelling: bool) -> list[float | Fault]:
        parsed = self._group_terms(pairs, "pairs", 2, spelling)
        directions = self._directions([pair for pair in parsed if isinstance(pair, QueryTerms)])
        cosines = iter(np.vecdot(directions[0::2], directions[1::2]).clip(-1, 1).tolist())
        return [next(cosines) if isinstance(pair, QueryTerms) else pair for pair in parsed]

    def _speller(self, spelling: bool) -> Spelling | None:
        return self._tables.spelling if spelling else None

    def _group_terms(
        self, groups: Iterable[Sequence[Key]], name: str, size: int, spelling: bool
    ) -> list[QueryTerms | Fault]:
        speller = self._speller(spelling)
        return [
            self._terms(words, speller) if isinstance(words, list) else words
            for words in key_groups(groups, name, size)
        ]

    def _terms(
        self, words: list[str], speller: Spelling | None, positives: int = 1
    ) -> QueryTerms | UnknownWordError:
        check_cancelled()
        vocabulary = self._tables.vocabulary
        terms = QueryTerms(vocabulary.find_all(words), positives, [], [], [])
        for word, word_id in zip(words, terms.ids, strict=True):
            if word_id != MISSING:
                terms.keys.append(vocabulary.words[word_id])
                continue
            key = vocabulary.token(word)
            if speller is None or (vector := speller.vector(key)) is None:
                return UnknownWordError(word)
            terms.keys.append(key)
            terms.spelled.append(word)
            terms.vectors.append(vector)
        return terms

    def _directions(self, block: list[QueryTerms]) -> Matrix:
        """The unit vector of each term of each query, in order."""
        ids = [word_id for terms in block for word_id in terms.ids]
        directions = self._tables.cosine.points.take(ids, axis=0)
        if given := [vector for terms in block for vector in terms.vectors]:
            directions[np.equal(ids, MISSING)] = unit(np.array(given))
        return directions

    def _query_terms(
        self, query: Query, negative: Sequence[Key], speller: Spelling | None
    ) -> QueryTerms | UnknownWordError:
        far = listed_keys(negative, "negative")
        if is_key(query):
            return self._terms([key_of(query), *far], speller)
        is_array = isinstance(query, np.ndarray) and query.ndim
        items: Any = query if is_array else listed(query, "a query")  # type: ignore[arg-type]
        if not len(items):
            raise BadInputError("a query needs a word or a vector")
        if not self._is_vector(items):
            return self._terms([*map(key_of, items), *far], speller, len(items))
        vector = self._checked_vector(items)
        terms = self._terms(far, speller)
        if isinstance(terms, QueryTerms):
            terms.ids.insert(0, MISSING)
            terms.vectors.insert(0, vector)
        return terms

    def _is_vector(self, items: Sequence[Any]) -> bool:
        """Integers are ids, unless there is one for each dimension and they cannot be ids."""
        if not all(map(is_integer, items)):
            return not (isinstance(items[0], str) or all(map(is_key, items)))
        if len(items) != self._tables.version.dim:
            return False
        vocabulary = self._tables.vocabulary
        if vocabulary.of_items or vocabulary.is_mostly_numbers:
            return min(items) < 0 or list(items).count(0) > 1
        return len(set(vocabulary.token_ids(map(str, items))) - {MISSING}) < len(items)

    def _checked_vector(self, values: Any) -> Matrix:
        try:
            vector, dim = np.asarray(values, np.float64), self._tables.version.dim
        except (ValueError, TypeError, OverflowError):
            raise BadInputError("a query must be all words or all numbers") from None
        if vector.shape != (dim,):
            found = len(vector) if vector.ndim == 1 else f"shape {vector.shape}"
            raise BadInputError(f"a query vector must have {dim} values, not {found}")
        largest = np.abs(vector).max()
        if not math.isfinite(largest):
            raise BadInputError("a query vector must not hold NaN or infinity")
        if not largest:
            raise BadInputError("a query vector must not be all zeros: it has no direction")
        return vector / largest

    def _answers(
        self, parsed: list[QueryTerms | Fault], kind: str, selection: Selection
    ) -> list[Answer]:
        known = [terms for terms in parsed if isinstance(terms, QueryTerms)]
        step = max(1, min(QUERIES_PER_BLOCK, HITS_PER_BLOCK // selection.k))
        found: list[Answer] = []
        for start in range(0, len(known), step):
            check_cancelled()
            found += self._search(known[start : start + step], kind, selection)
        in_order = iter(found)
        return [next(in_order) if isinstance(terms, QueryTerms) else terms for terms in parsed]

    def _search(self, block: list[QueryTerms], kind: str, selection: Selection) -> Sequence[Answer]:
        # A query's own words are dropped afterwards, so fetch that many more.
        depth = selection.k + max(len(terms.ids) for terms in block)
        if kind == "gauge-free":
            return self._search_gauge_free(block, depth, selection)
        space, queries = self._tables.cosine, self._directions(block)
        if kind == "3cosmul":
            triples = queries.reshape(len(block), 3, -1)
            return self._hits(
                block, space.rank_cosmul(triples, depth, selection.allowed_ids), selection.k
            )
        if kind == "3cosadd":
            queries = unit(queries[1::3] - queries[0::3] + queries[2::3])
        elif len(queries) > len(block):
            signs = [-1 if i >= t.positives else 1 for t in block for i in range(len(t.ids))]
            starts = np.cumsum([0, *(len(terms.ids) for terms in block[:-1])])
            queries = unit(np.add.reduceat(queries * np.array(signs, np.float32)[:, None], starts))
        is_one_word = not any(len(terms.ids) > 1 or terms.vectors for terms in block)
        words = [terms.ids[0] for terms in block] if is_one_word else None
        ranking = self.rank(space, queries, _tuned_as(kind, is_one_word), depth, selection, words)
        answers = self._hits(block, ranking, selection.k)
        # A zero vector, or terms that cancel, have no direction, so no word is near them.
        for place, hits in enumerate(answers):
            if hits and hits[0].score == 0 and not queries[place].any():
                hits.clear()
        return answers

    def _search_gauge_free(
        self, block: list[QueryTerms], depth: int, selection: Selection
    ) -> list[Answer]:
        space = self._tables.gauge_free
        a, b, c = space.points.take([terms.ids for terms in block], axis=0).swapaxes(0, 1)
        offsets = lengths(b - a).tolist()
        ranking = self.rank(space, b - a + c, "gauge-free", depth, selection)
        answers = zip(self._hits(block, ranking, selection.k, offsets), offsets, strict=True)
        return [hits if offset else _no_relation_error(*hits.keys[:2]) for hits, offset in answers]

    def rank(
        self,
        space: Space,
        queries: Matrix,
        kind: str,
        depth: int,
        selection: Selection,
        words: list[int] | None = None,
    ) -> Ranking:
        """`words` are given where each query is one word's own vector."""
        allowed = selection.allowed
        fetched = depth if allowed is None else _depth_under_filter(depth, allowed)
        if (index := self._index_for(kind, fetched, selection.exact)) is None:
            return space.rank(queries, depth, selection.allowed_ids)
        ranking = index.rank_words(words, fetched) if words else index.rank(queries, fetched, kind)
        if allowed is not None:
            ranking = ranking.only(allowed.mask[ranking.ids], depth)
        # Where the index came up short, as it may under a filter, scan instead.
        if MISSING in ranking.ids[:, -1].tolist():
            short = ranking.ids[:, -1] == MISSING
            ranking.ids[short], ranking.scores[short] = space.rank(
                queries[short], depth, selection.allowed_ids
            )
        return ranking

    def scanned_rows(self, kind: str, scope: Scope, terms: int, is_one_word: bool) -> int:
        """How many rows `rank` may read for one query of so many terms: none if an index serves it.

        It loads nothing, so a server may ask on its event loop.
        """
        kind = _tuned_as(kind, is_one_word)
        # Under a filter the index may come up short, which ends in a scan.
        may_use_index = space_of(kind) in self._tables.space_names and not scope.is_filtered
        if may_use_index and self._index_for(kind, scope.k + terms, scope.exact):
            return 0
        return self._tables.version.size

    def uses_index(self, kind: str, selection: Selection) -> bool:
        """Whether an index can give the selection's `k` hits to a search of this kind."""
        return self._index_for(kind, selection.k, selection.exact) is not None

    def _index_for(self, kind: str, depth: int, exact: bool) -> Index | None:
        """Decides whether a search uses an index. Without one it is exact."""
        space = space_of(kind)
        index = None if exact or space is None else self._tables.index(space)
        return index if index and index.covers(kind, depth) else None

    def _hits(
        self, block: list[QueryTerms], ranking: Ranking, k: int, offsets: list[float] | None = None
    ) -> list[Hits]:
        words, number = self._tables.vocabulary.words, self._tables.version.number
        ids, scores = ranking.ids.ravel().tolist(), ranking.scores.ravel().tolist()
        depth, counts = ranking.ids.shape[1], self._tables.counts.take(ranking.ids).ravel().tolist()
        defects: Iterable[float | None] = repeat(None)
        if offsets:
            defects = [-score / (offsets[at // depth] or 1) for at, score in enumerate(scores)]
        titles = self._tables.titles
        titled = [titles[word_id] or None for word_id in ids] if titles else repeat(None)
        every = hits_from([words[word_id] for word_id in ids], scores, counts, defects, titled)
        answers = []
        for place, terms in enumerate(block):
            dropped, row = {MISSING, *terms.ids}, range(place * depth, (place + 1) * depth)
            hits = [every[at] for at in row if ids[at] not in dropped]
            answers.append(
                Hits(
                    hits[:k],
                    version=number,
                    space=self._space_id,
                    keys=terms.keys,
                    spelled=terms.spelled,
                )
            )
        return answers


def _tuned_as(kind: str, is_one_word: bool) -> str:
    """A sum or a caller's vector lies between words, so it takes an analogy's search effort."""
    return "3cosadd" if kind == "neighbors" and not is_one_word else kind


def _no_relation_error(a: str, b: str) -> BadInputError:
    return BadInputError(
        f"{a!r} and {b!r} have the same scores, so they show no relation; "
        "give the gauge-free solver two different words"
    )


def _depth_under_filter(depth: int, allowed: Allowed) -> int:
    """How many hits to fetch, so that `depth` of them are likely to pass the filter."""
    return math.ceil(2 * depth * len(allowed.mask) / max(1, allowed.count))
