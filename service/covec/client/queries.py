"""Each query as an exchange: a generator that yields requests, is sent their replies and
returns the answer. It does no I/O, so the blocking and the asyncio client both run it."""

import json
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covec.contract.answers import Embedding, Hit, Hits, Inference, Lookup, Method
from covec.contract.arguments import groups, listed
from covec.contract.errors import BadInputError, UnknownWordError
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits

T = TypeVar("T")
Exchange = Generator[Any, Any, T]
Query = str | Sequence[str] | ArrayLike

_METHODS = {
    "3cosadd": pb.ANALOGY_METHOD_3COSADD,
    "3cosmul": pb.ANALOGY_METHOD_3COSMUL,
    "gauge-free": pb.ANALOGY_METHOD_GAUGE_FREE,
}


@dataclass(frozen=True, eq=False)
class Rows:
    """Consecutive words of a vocabulary."""

    words: list[str]
    counts: NDArray[np.int64]
    vectors: NDArray[np.float32]  # (words, dim); no columns when only words were asked for
    version: int
    space: str


def _floats(raw: Iterable[bytes]) -> NDArray[np.float32]:
    return np.frombuffer(bytearray().join(raw), "<f4")  # a bytearray leaves it writable


def _column(replies: list[Any], field: str) -> list[Any]:
    column = []
    for reply in replies:
        column += getattr(reply, field)[:]
    return column


def _origin(reply: Any) -> dict[str, Any]:
    model = reply.model
    return {"version": model.version, "space": model.space}


def _only(outcomes: Sequence[T | UnknownWordError]) -> T:
    if isinstance(outcome := outcomes[0], UnknownWordError):
        raise UnknownWordError(outcome.word)  # a new one, as `outcome` would tie up this frame
    return outcome


def _send(request: Any) -> Exchange[Any]:
    if (size := request.ByteSize()) > limits.REQUEST_BYTES:
        raise BadInputError(
            f"a request of {size:,} bytes is over the limit of {limits.REQUEST_BYTES:,}; "
            "send less at a time"
        )
    return (yield request)


def _in_parts(
    request_for: Callable[[Sequence[T]], Any], items: Sequence[T], most: int
) -> Exchange[list[Any]]:
    """Send a batch in as many requests as the limits demand, all to the first reply's version."""
    replies: list[Any] = []
    start = 0
    while start < len(items):
        part = items[start : start + most]
        request = request_for(part)
        if replies:
            request.model.version = replies[0].model.version
            request.model.expected_space = replies[0].model.space
        if len(part) > 1 and request.ByteSize() > limits.REQUEST_BYTES:
            most = len(part) // 2
            continue
        replies.append((yield from _send(request)))
        start += len(part)
    return replies


def lookup(
    spec: pb.ModelSpec, words: Iterable[str], *, unit: bool = False, spelling: bool = False
) -> Exchange[Lookup]:
    """The vectors of any number of words, with zeros for a miss."""
    words = listed(words, "words")
    replies = yield from _in_parts(
        lambda part: pb.LookupRequest(model=spec, words=part, unit=unit, spelling=spelling),
        words or [""],  # even an empty answer has a version and a dimension
        limits.LOOKUP_WORDS,
    )
    asked = len(words)
    return Lookup(
        vectors=_floats(reply.vectors for reply in replies).reshape(-1, replies[0].dim)[:asked],
        found=np.array(_column(replies, "found")[:asked], bool),
        spelled=np.array(_column(replies, "spelled")[:asked], bool),
        keys=[key or None for key in _column(replies, "keys")[:asked]],
        **_origin(replies[0]),
    )


def embed(
    spec: pb.ModelSpec, texts: Iterable[str], *, spelling: bool = False
) -> Exchange[Embedding]:
    """The mean vector of each text, split by the version's tokeniser."""
    texts = listed(texts, "texts")
    replies = yield from _in_parts(
        lambda part: pb.EmbedRequest(model=spec, texts=part, spelling=spelling),
        texts or [""],
        limits.TEXTS,
    )
    asked = len(texts)
    return Embedding(
        vectors=_floats(reply.vectors for reply in replies).reshape(-1, replies[0].dim)[:asked],
        found=np.array(_column(replies, "found")[:asked], bool),
        tokens=np.array(_column(replies, "tokens")[:asked], np.int64),
        known=np.array(_column(replies, "known")[:asked], np.int64),
        spelled=np.array(_column(replies, "spelled")[:asked], np.int64),
        **_origin(replies[0]),
    )


def _filter(among: Iterable[str] | None, exclude: Iterable[str], min_count: int) -> pb.Filter:
    allowed = None if among is None else pb.Filter.Words(words=listed(among, "among"))
    return pb.Filter(among=allowed, exclude=listed(exclude, "exclude"), min_count=min_count)


def _search(
    request_type: Callable[..., Any], queries: Sequence[Any], k: int, **fields: Any
) -> Exchange[list[Hits | UnknownWordError]]:
    most = min(limits.QUERIES, limits.HITS // min(max(k, 1), limits.K))
    replies = yield from _in_parts(
        lambda part: request_type(queries=part, k=k, **fields), queries, most
    )
    has_defects = fields.get("method") == pb.ANALOGY_METHOD_GAUGE_FREE
    outcomes: list[Hits | UnknownWordError] = []
    for reply in replies:
        origin = _origin(reply)
        for result in reply.results:
            if result.HasField("miss"):
                outcomes.append(UnknownWordError(result.miss.word))
                continue
            hits = [
                Hit(hit.word, hit.score, hit.count, hit.defect if has_defects else None)
                for hit in result.hits
            ]
            outcomes.append(Hits(hits, keys=result.keys[:], spelled=result.spelled[:], **origin))
    return outcomes


def _neighbors_query(query: Any, negative: Sequence[str]) -> pb.NeighborsRequest.Query:
    if not (isinstance(query, np.ndarray) and query.dtype.kind in "fiu"):
        query = [query] if isinstance(query, str) else listed(query, "a query")
        if all(isinstance(word, str) for word in query):
            return pb.NeighborsRequest.Query(words=query, negative=listed(negative, "negative"))
    vector = np.asarray(query, "<f4")
    if vector.ndim != 1:
        raise BadInputError("a query is one vector; give several to neighbors_batch")
    return pb.NeighborsRequest.Query(vector=vector.tobytes(), negative=listed(negative, "negative"))


def neighbors_batch(
    spec: pb.ModelSpec,
    queries: Iterable[Query],
    k: int = 10,
    *,
    negatives: Iterable[Sequence[str]] | None = None,
    among: Iterable[str] | None = None,
    exclude: Iterable[str] = (),
    min_count: int = 0,
    exact: bool = False,
    spelling: bool = False,
) -> Exchange[list[Hits | UnknownWordError]]:
    """`neighbors` for each query. An unknown word's error takes the place of its hits."""
    queries = listed(queries, "queries")
    negatives = [()] * len(queries) if negatives is None else listed(negatives, "negatives")
    if len(negatives) != len(queries):
        raise BadInputError("give one list of negative words for each query")
    return _search(
        pb.NeighborsRequest,
        list(map(_neighbors_query, queries, negatives)),
        k,
        model=spec,
        filter=_filter(among, exclude, min_count),
        exact=exact,
        spelling=spelling,
    )


def neighbors(
    spec: pb.ModelSpec,
    query: Query,
    k: int = 10,
    *,
    negative: Sequence[str] = (),
    among: Iterable[str] | None = None,
    exclude: Iterable[str] = (),
    min_count: int = 0,
    exact: bool = False,
    spelling: bool = False,
) -> Exchange[Hits]:
    """The words nearest by cosine to a word, to several words or to a vector."""
    outcomes = yield from neighbors_batch(
        spec,
        [query],
        k,
        negatives=[negative],
        among=among,
        exclude=exclude,
        min_count=min_count,
        exact=exact,
        spelling=spelling,
    )
    return _only(outcomes)


def analogy_batch(
    spec: pb.ModelSpec,
    triples: Iterable[Sequence[str]],
    k: int = 10,
    *,
    method: Method = "3cosadd",
    among: Iterable[str] | None = None,
    exclude: Iterable[str] = (),
    min_count: int = 0,
    exact: bool = False,
    spelling: bool = False,
) -> Exchange[list[Hits | UnknownWordError]]:
    """`analogy` for each triple. An unknown word's error takes the place of its hits."""
    if method not in _METHODS:
        raise BadInputError(f"there is no method {method!r}; choose from {', '.join(_METHODS)}")
    return _search(
        pb.AnalogyRequest,
        [pb.AnalogyRequest.Query(a=a, b=b, c=c) for a, b, c in groups(triples, "triples", 3)],
        k,
        model=spec,
        method=_METHODS[method],
        filter=_filter(among, exclude, min_count),
        exact=exact,
        spelling=spelling,
    )


def analogy(
    spec: pb.ModelSpec,
    a: str,
    b: str,
    c: str,
    k: int = 10,
    *,
    method: Method = "3cosadd",
    among: Iterable[str] | None = None,
    exclude: Iterable[str] = (),
    min_count: int = 0,
    exact: bool = False,
    spelling: bool = False,
) -> Exchange[Hits]:
    """The words that best complete a : b :: c : ?"""
    outcomes = yield from analogy_batch(
        spec,
        [(a, b, c)],
        k,
        method=method,
        among=among,
        exclude=exclude,
        min_count=min_count,
        exact=exact,
        spelling=spelling,
    )
    return _only(outcomes)


def similarity_batch(
    spec: pb.ModelSpec, pairs: Iterable[Sequence[str]], *, spelling: bool = False
) -> Exchange[list[float | UnknownWordError]]:
    """`similarity` for each pair. An unknown word's error takes the place of its cosine."""
    replies = yield from _in_parts(
        lambda part: pb.SimilarityRequest(model=spec, pairs=part, spelling=spelling),
        [pb.SimilarityRequest.Pair(a=a, b=b) for a, b in groups(pairs, "pairs", 2)],
        limits.PAIRS,
    )
    return [
        UnknownWordError(result.miss.word) if result.HasField("miss") else result.cosine
        for result in _column(replies, "results")
    ]


def similarity(spec: pb.ModelSpec, a: str, b: str, *, spelling: bool = False) -> Exchange[float]:
    """The cosine of two words' vectors."""
    return _only((yield from similarity_batch(spec, [(a, b)], spelling=spelling)))


def infer(spec: pb.ModelSpec, word: str, sentences: Iterable[str]) -> Exchange[Inference]:
    """A vector for an unknown word, from sentences that use it."""
    reply = yield from _send(
        pb.InferRequest(model=spec, word=word, sentences=listed(sentences, "sentences"))
    )
    vector = _floats([reply.vector])
    return Inference(vector, reply.occurrences, reply.contexts, reply.spelled, **_origin(reply))


def suggest(spec: pb.ModelSpec, word: str) -> Exchange[list[str]]:
    """Words of the vocabulary that are spelled like this one."""
    return (yield from _send(pb.SuggestRequest(model=spec, word=word))).words[:]


def info(spec: pb.ModelSpec) -> Exchange[dict[str, Any]]:
    """What the version holds and supports."""
    return json.loads((yield pb.GetInfoRequest(model=spec)).details_json)


def models(spec: pb.ModelSpec) -> Exchange[dict[str, int | None]]:
    """The server's models by name, each with the version that it serves, if any yet."""
    return {model.name: model.version or None for model in (yield pb.ListModelsRequest()).models}


def rows(reply: pb.StreamVocabularyResponse) -> Rows:
    vectors = _floats([reply.vectors]).reshape(len(reply.words), -1)
    return Rows(reply.words[:], np.array(reply.counts[:], np.int64), vectors, **_origin(reply))
