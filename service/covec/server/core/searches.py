"""The requests that return ranked hits: what each asks of `Model`, and how its results are written.

To add one, write its reader, its call of `Model` and its writer here, and list them in `ROUTES`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from covec.contract.answers import DocumentHits, Fault, Hits, Like, Prediction
from covec.contract.arguments import or_fault, valid, with_faults
from covec.contract.errors import BadInputError, NotFoundError, UnknownWordError
from covec.contract.scope import DEFAULT_K, Scope
from covec.model import Model
from covec.server.core import bounds
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits
from covec.v1.enums import ANALOGY_METHODS, HORIZONS, SEARCH_METHODS, name_of

Outcome = Hits | DocumentHits | Fault


class Search(NamedTuple):
    """A request without its queries. Requests that agree in it can be answered together."""

    call: Callable[..., Sequence[Outcome]]  # from a model, queries and keywords
    kind: str  # as in the `search` of a version's info
    scope: Scope
    options: tuple[tuple[str, Any], ...] = ()  # the other keywords
    # Of the first query. They set an index's effort, so only like queries share a batch.
    terms: int = 0
    is_one_word: bool = False

    def run(self, model: Model, queries: Sequence[Any]) -> list[Outcome]:
        """A query may be an error already, which is then its outcome."""
        scope = self.scope
        keywords = dict(self.options, k=scope.k)
        if scope != Scope(scope.k):
            keywords |= scope._asdict()
        return with_faults(queries, self.call(model, valid(queries), **keywords))


def _scope(request: Any, count: int, most_hits: int = limits.HITS) -> Scope:
    k = request.k if request.HasField("k") else DEFAULT_K
    if not 0 < k <= limits.K:
        raise BadInputError(f"k must be from 1 to {limits.K:,}, not {k:,}")
    if count * k > most_hits:
        raise BadInputError(f"queries × k must be at most {most_hits:,}; send fewer at a time")
    if not request.HasField("filter"):
        return Scope(k, exact=request.exact)
    given = request.filter
    if max(len(given.among_sets), len(given.exclude_sets)) > limits.FILTER_SETS:
        raise BadInputError(f"a filter takes at most {limits.FILTER_SETS} sets of each kind")
    among = tuple(bounds.words(given.among.words, limits.FILTER_WORDS, "among"))
    return Scope(
        k,
        among=among if given.HasField("among") else None,
        among_set=(*[given.among_set] * given.HasField("among_set"), *given.among_sets),
        exclude=tuple(bounds.words(given.exclude, limits.FILTER_WORDS, "exclude")),
        exclude_set=tuple(given.exclude_sets),
        min_count=given.min_count,
        exact=request.exact,
    )


def _neighbors_query(query: pb.NeighborsRequest.Query, dim: int) -> tuple[Any, list[str]]:
    count, raw = len(query.words), query.vector
    may_be_vector = query.from_integers and count == dim
    bounds.word_count((0 if may_be_vector else count) + len(query.negative), limits.QUERY_WORDS)
    words, negative = bounds.words(query.words, count), bounds.words(query.negative)
    if raw:
        if words:
            raise BadInputError("a query takes words or a vector, not both")
        if len(raw) % 4:
            raise BadInputError(
                f"a vector has 4 bytes for each value, so it cannot have {len(raw):,}"
            )
        return np.frombuffer(raw, "<f4"), negative
    if query.from_integers:
        try:
            return list(map(int, words)), negative
        except ValueError:
            raise BadInputError("with from_integers, each word must be an integer") from None
    return words[0] if count == 1 else words, negative


def _read_neighbors(request: pb.NeighborsRequest, model: Model) -> tuple[Search, list[Any]]:
    given = bounds.batch(request.queries, "queries", limits.QUERIES)
    scope, first, spelling = _scope(request, len(given)), given[0], request.spelling
    terms = len(first.words) + len(first.negative) + bool(first.vector)
    is_one_word = terms == len(first.words) == 1 and not spelling
    search = Search(neighbors, "neighbors", scope, (("spelling", spelling),), terms, is_one_word)
    return search, [or_fault(_neighbors_query, query, model.dim) for query in given]


def neighbors(model: Model, queries: list[Any], **keywords: Any) -> Sequence[Outcome]:
    negatives = [far for _, far in queries]
    return model.neighbors_batch([near for near, _ in queries], negatives=negatives, **keywords)


def _read_analogy(request: pb.AnalogyRequest, _: Model) -> tuple[Search, list[Any]]:
    given = bounds.batch(request.queries, "queries", limits.QUERIES)
    method = name_of(request.method, ANALOGY_METHODS, "analogy method")
    options = ("method", method), ("spelling", request.spelling)
    search = Search(Model.analogy_batch, method, _scope(request, len(given)), options, 3)
    return search, [or_fault(bounds.words, [query.a, query.b, query.c]) for query in given]


def _history(history: pb.PredictRequest.History) -> tuple[list[Any], list[str]]:
    items = bounds.words(history.items, limits.HISTORY_ITEMS, "a history")
    exclude = bounds.words(history.exclude, limits.HISTORY_ITEMS, "a history's exclude")
    if not history.weights:
        return items, exclude
    if len(history.weights) != len(items):
        raise BadInputError(f"give no weights, or one for each of the {len(items):,} items")
    return list(zip(items, history.weights, strict=True)), exclude


def _read_predict(request: pb.PredictRequest, _: Model) -> tuple[Search, list[Any]]:
    given = bounds.batch(request.histories, "histories", limits.QUERIES)
    options = (
        ("keep_seen", request.keep_seen),
        ("horizon", name_of(request.horizon, HORIZONS, "horizon")),
        ("explain", request.explain),
    )
    terms = len(given[0].items) + len(given[0].exclude)
    kind = "predict-later" if request.horizon == pb.HORIZON_LATER else "predict"
    return Search(_predict, kind, _scope(request, len(given)), options, terms), given


def _predict(model: Model, messages: list[Any], **keywords: Any) -> Sequence[Outcome]:
    # Read here, a slice at a time: as Python's objects, a request's items take 20 times its size.
    read = [or_fault(_history, message) for message in messages]
    histories, excludes = [each[0] for each in valid(read)], [each[1] for each in valid(read)]
    return with_faults(read, model.predict_batch(histories, excludes=excludes, **keywords))


def _search_query(query: pb.SearchRequest.Query) -> str | Like:
    if query.HasField("text") == query.HasField("like"):
        raise BadInputError("a query takes `text`, or else a document's id as `like`")
    if len(text := query.text) > limits.QUERY_CHARACTERS:
        raise BadInputError(
            f"a query has at most {limits.QUERY_CHARACTERS:,} characters, not {len(text):,}"
        )
    return Like(query.like) if query.HasField("like") else text


def _read_search(request: pb.SearchRequest, _: Model) -> tuple[Search, list[Any]]:
    given = bounds.batch(request.queries, "queries", limits.QUERIES)
    options = (("method", name_of(request.method, SEARCH_METHODS, "search method")),)
    scope = _scope(request, len(given), limits.DOCUMENT_HITS)
    search = Search(Model.search_batch, "search", scope, options)
    return search, [or_fault(_search_query, query) for query in given]


def _write_hits(result: Any, hits: Hits) -> None:
    add = result.hits.add
    for hit in hits:
        if hit.title is None and not hit.because:  # each keyword costs time, even an empty one
            add(word=hit.word, score=hit.score, count=hit.count, defect=hit.defect)
        else:
            more = {"defect": hit.defect, "title": hit.title, "because": hit.because}
            add(word=hit.word, score=hit.score, count=hit.count, **more)
    result.keys.extend(hits.keys)


def _write_words(result: pb.SearchResult, hits: Hits) -> bool:
    _write_hits(result, hits)
    if hits.spelled:
        result.spelled.extend(hits.spelled)
    return False


def _write_prediction(result: pb.PredictResponse.Result, hits: Prediction) -> bool:
    _write_hits(result, hits)
    result.unknown.extend(hits.unknown)
    result.popular = hits.popular
    return hits.popular


def _write_documents(result: pb.SearchResponse.Result, hits: DocumentHits) -> bool:
    for h in hits:
        result.hits.add(id=h.id, score=h.score, text=h.text, passage=h.passage, start=h.start)
    result.unknown.extend(hits.unknown)
    return not hits


class Route(NamedTuple):
    read: Callable[[Any, Model], tuple[Search, list[Any]]]
    write: Callable[[Any, Any], bool]  # fills one result, and says whether it counts as a miss
    reply_type: Callable[..., Any]

    def add_results(self, reply: Any, outcomes: list[Outcome], errors_in_place: bool) -> int:
        """Add each query's result to the reply, and count the misses."""
        misses = 0
        for outcome in outcomes:
            result = reply.results.add()
            if isinstance(outcome, list):
                misses += self.write(result, outcome)
            elif isinstance(outcome, UnknownWordError):
                result.miss.word = outcome.word
                misses += 1
            elif not errors_in_place:
                raise type(outcome)(*outcome.args)
            else:
                result.error = str(outcome)
                if isinstance(outcome, NotFoundError):  # only a document's id can be
                    result.not_found = True
                    misses += 1
        return misses


ROUTES = {
    "Neighbors": Route(_read_neighbors, _write_words, pb.NeighborsResponse),
    "Analogy": Route(_read_analogy, _write_words, pb.AnalogyResponse),
    "Predict": Route(_read_predict, _write_prediction, pb.PredictResponse),
    "Search": Route(_read_search, _write_documents, pb.SearchResponse),
}
