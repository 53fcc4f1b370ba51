"""The queries that return ranked hits, as exchanges."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from covec.client.exchanges import Exchange, Origin, T, each_or_fault, in_parts, origin, outdated
from covec.contract.answers import (
    DocumentHit,
    DocumentHits,
    Fault,
    Hit,
    Hits,
    Horizon,
    Like,
    Method,
    Prediction,
    SearchMethod,
    hits_from,
    only,
)
from covec.contract.arguments import (
    Key,
    is_integer,
    is_key,
    key_groups,
    key_of,
    listed,
    listed_keys,
    require_choice,
    search_queries,
    single_search,
    valid,
    with_faults,
)
from covec.contract.errors import BadInputError, NotFoundError, UnknownWordError
from covec.contract.histories import History, WeightedHistory, checked_histories, checked_history
from covec.contract.scope import DEFAULT_K, Filters, Scope
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits
from covec.v1.enums import ANALOGY_METHODS, HORIZONS, SEARCH_METHODS

Query = Key | Sequence[Key] | ArrayLike
ReadResult = Callable[[Any, Origin], T | Fault]


def request_of(request_type: Any, spec: pb.ModelSpec, scope: Scope, **options: Any) -> Any:
    """A request with all that a batch's queries share, and no query yet."""
    request = request_type(
        model=spec, k=scope.k, exact=scope.exact, errors_in_place=True, **options
    )
    if scope.is_filtered:
        request.filter.MergeFrom(
            pb.Filter(
                among=None if scope.among is None else pb.Filter.Words(words=scope.among),
                among_set=next(iter(scope.among_set), None),  # which an older server knows too
                among_sets=scope.among_set[1:],
                exclude=scope.exclude,
                exclude_sets=scope.exclude_set,
                min_count=scope.min_count,
            )
        )
    if scope.among_set[1:] or scope.exclude_set:
        request.model.revision = 2
    return request


def outcomes_of(request: Any, reply: Any, read: ReadResult[T]) -> list[T | Fault]:
    if request.filter.HasField("among_set") and not reply.HasField("among_set"):
        raise outdated("named sets")
    version = origin(reply)
    return [read(result, version) for result in reply.results]


def _batch(
    shared: Any,
    queries: Sequence[Any],
    read: ReadResult[T],
    *,
    field: str = "queries",
    most_hits: int = limits.HITS,
) -> Exchange[list[T | Fault]]:
    """Send the valid queries, in copies of the `shared` request, and read their results."""

    def request_for(part: Sequence[Any]) -> Any:
        request = type(shared)(**{field: part})
        request.MergeFrom(shared)
        return request

    most = min(limits.QUERIES, most_hits // min(shared.k, limits.K))
    replies = yield from in_parts(request_for, valid(queries), most)
    outcomes = (outcome for reply in replies for outcome in outcomes_of(shared, reply, read))
    return with_faults(queries, outcomes)


def _hits(result: Any) -> list[Hit]:
    hits = result.hits[:]
    return hits_from(
        [hit.word for hit in hits],
        [hit.score for hit in hits],
        [hit.count for hit in hits],
        [hit.defect if hit.HasField("defect") else None for hit in hits],
        [hit.title or None for hit in hits],
        # Only a prediction has reasons, and an empty repeated field is slow to read.
        [tuple(hit.because) for hit in hits]
        if isinstance(result, pb.PredictResponse.Result)
        else repeat(()),
    )


def word_result(result: pb.SearchResult, version: Origin) -> Hits | Fault:
    if result.HasField("miss"):
        return UnknownWordError(result.miss.word)
    if result.HasField("error"):
        return BadInputError(result.error)
    return Hits(_hits(result), keys=result.keys[:], spelled=result.spelled[:], **version)


def neighbors_query(query: Any, negative: Sequence[Key]) -> pb.NeighborsRequest.Query:
    far = listed_keys(negative, "negative")
    if isinstance(query, str):
        return pb.NeighborsRequest.Query(words=[key_of(query)], negative=far)
    if not (isinstance(query, np.ndarray) and query.dtype.kind == "f"):
        query = [key_of(query)] if is_key(query) else listed(query, "a query")
        if all(map(is_key, query)):
            # Whether integers are ids or a vector depends on the version, so the server decides.
            from_integers = bool(query) and all(map(is_integer, query))
            words = map(key_of, query)
            return pb.NeighborsRequest.Query(words=words, negative=far, from_integers=from_integers)
    vector = np.asarray(query, "<f4")
    if vector.ndim != 1:
        raise BadInputError("a query is one vector; give several to neighbors_batch")
    return pb.NeighborsRequest.Query(vector=vector.tobytes(), negative=far)


def neighbors_batch(
    spec: pb.ModelSpec,
    queries: Iterable[Query],
    k: int = DEFAULT_K,
    *,
    negatives: Iterable[Sequence[Key]] | None = None,
    spelling: bool = False,
    **filters: Unpack[Filters],
) -> Exchange[list[Hits | Fault]]:
    """`neighbors` for each query. A query's own error takes the place of its hits."""
    shared = request_of(pb.NeighborsRequest, spec, Scope.of(k, filters), spelling=spelling)
    queries = listed(queries, "queries")
    negatives = [()] * len(queries) if negatives is None else listed(negatives, "negatives")
    if len(negatives) != len(queries):
        raise BadInputError("give one list of negative words for each query")
    messages = each_or_fault(neighbors_query, queries, negatives)
    if any(message.from_integers for message in valid(messages)):
        shared.model.revision = 2
    return _batch(shared, messages, word_result)


def neighbors(
    spec: pb.ModelSpec,
    query: Query,
    k: int = DEFAULT_K,
    *,
    negative: Sequence[Key] = (),
    spelling: bool = False,
    **filters: Unpack[Filters],
) -> Exchange[Hits]:
    """The words nearest by cosine to a word, to several words or to a vector."""
    batch = neighbors_batch(spec, [query], k, negatives=[negative], spelling=spelling, **filters)
    return only((yield from batch))


def _analogy_query(triple: list[str]) -> pb.AnalogyRequest.Query:
    a, b, c = triple
    return pb.AnalogyRequest.Query(a=a, b=b, c=c)


def analogy_batch(
    spec: pb.ModelSpec,
    triples: Iterable[Sequence[Key]],
    k: int = DEFAULT_K,
    *,
    method: Method = "3cosadd",
    spelling: bool = False,
    **filters: Unpack[Filters],
) -> Exchange[list[Hits | Fault]]:
    """`analogy` for each triple. A query's own error takes the place of its hits."""
    scope = Scope.of(k, filters)
    require_choice(method, Method, "method")
    shared = request_of(
        pb.AnalogyRequest, spec, scope, method=ANALOGY_METHODS[method], spelling=spelling
    )
    return _batch(
        shared, each_or_fault(_analogy_query, key_groups(triples, "triples", 3)), word_result
    )


def analogy(
    spec: pb.ModelSpec,
    a: Key,
    b: Key,
    c: Key,
    k: int = DEFAULT_K,
    *,
    method: Method = "3cosadd",
    spelling: bool = False,
    **filters: Unpack[Filters],
) -> Exchange[Hits]:
    """The words that best complete a : b :: c : ?"""
    batch = analogy_batch(spec, [(a, b, c)], k, method=method, spelling=spelling, **filters)
    return only((yield from batch))


def _history_message(history: WeightedHistory) -> pb.PredictRequest.History:
    return pb.PredictRequest.History(**history._asdict())


def _prediction(result: pb.PredictResponse.Result, version: Origin) -> Prediction | Fault:
    if result.HasField("error"):
        return BadInputError(result.error)
    return Prediction(
        _hits(result), keys=result.keys, unknown=result.unknown, popular=result.popular, **version
    )


def predict_batch(
    spec: pb.ModelSpec,
    histories: Iterable[History],
    k: int = DEFAULT_K,
    *,
    excludes: Iterable[Iterable[Key]] | None = None,
    keep_seen: bool = False,
    horizon: Horizon = "next",
    explain: bool = False,
    **filters: Unpack[Filters],
) -> Exchange[list[Prediction | Fault]]:
    """`predict` for each history. A history's own error takes the place of its hits.

    `excludes` has a list for each history, of items to leave out of its hits alone.
    """
    require_choice(horizon, Horizon, "horizon")
    options = {"keep_seen": keep_seen, "horizon": HORIZONS[horizon], "explain": explain}
    shared = request_of(pb.PredictRequest, spec, Scope.of(k, filters), **options)
    messages = each_or_fault(_history_message, checked_histories(histories, excludes))
    if explain or horizon != "next" or any(h.weights or h.exclude for h in valid(messages)):
        shared.model.revision = 2
    return _batch(shared, messages, _prediction, field="histories")


def predict(
    spec: pb.ModelSpec,
    history: History,
    k: int = DEFAULT_K,
    *,
    keep_seen: bool = False,
    horizon: Horizon = "next",
    explain: bool = False,
    **filters: Unpack[Filters],
) -> Exchange[Prediction]:
    """The likeliest items after a history: the very next one, or those of the coming weeks.

    A history is oldest first, and may give weights, as {item: weight} or as pairs. Unknown
    items are skipped and listed. If none is known, the hits are the most popular.
    """
    items, weights, _ = checked_history(history)  # or a lone string would be blamed on a batch
    events = list(zip(items, weights, strict=True)) if weights else items
    batch = predict_batch(
        spec, [events], k, keep_seen=keep_seen, horizon=horizon, explain=explain, **filters
    )
    return only((yield from batch))


def _search_query(query: str | Like) -> pb.SearchRequest.Query:
    if isinstance(query, Like):
        return pb.SearchRequest.Query(like=str(query.id))
    return pb.SearchRequest.Query(text=query)


def _documents(result: pb.SearchResponse.Result, version: Origin) -> DocumentHits | Fault:
    if result.HasField("error"):
        return (NotFoundError if result.not_found else BadInputError)(result.error)
    hits = (DocumentHit(h.id, h.score, h.text, h.passage, h.start) for h in result.hits)
    return DocumentHits(hits, unknown=result.unknown, **version)


def search_batch(
    spec: pb.ModelSpec,
    queries: Iterable[str | Like],
    k: int = DEFAULT_K,
    *,
    method: SearchMethod = "hybrid",
    **filters: Unpack[Filters],
) -> Exchange[list[DocumentHits | Fault]]:
    """`search` for each text or `Like(id)`. A query's own error takes the place of its hits."""
    require_choice(method, SearchMethod, "method")
    shared = request_of(pb.SearchRequest, spec, Scope.of(k, filters), method=SEARCH_METHODS[method])
    messages = each_or_fault(_search_query, search_queries(queries))
    return _batch(shared, messages, _documents, most_hits=limits.DOCUMENT_HITS)


def search(
    spec: pb.ModelSpec,
    query: str | None = None,
    k: int = DEFAULT_K,
    *,
    like: Key | None = None,
    method: SearchMethod = "hybrid",
    **filters: Unpack[Filters],
) -> Exchange[DocumentHits]:
    """The documents that best match a text, or that are most `like` the one with this id."""
    batch = search_batch(spec, [single_search(query, like)], k, method=method, **filters)
    return only((yield from batch))
