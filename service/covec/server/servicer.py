"""The RPCs: a request's limits, then `Model`, then the reply."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import grpc
import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import Hits, Method
from covec.contract.errors import (
    BadInputError,
    NotFoundError,
    SpaceMismatchError,
    UnknownWordError,
)
from covec.server.follower import Follower
from covec.server.gate import NO_WAIT, StatusError, Turn
from covec.server.served import Served
from covec.server.telemetry import Metrics
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits
from covec.v1.embedding_pb2_grpc import EmbeddingServiceServicer

Context = grpc.ServicerContext

_METHODS: dict[int, Method] = {
    pb.ANALOGY_METHOD_UNSPECIFIED: "3cosadd",
    pb.ANALOGY_METHOD_3COSADD: "3cosadd",
    pb.ANALOGY_METHOD_3COSMUL: "3cosmul",
    pb.ANALOGY_METHOD_GAUGE_FREE: "gauge-free",
}
_METHOD_NUMBERS = {name: number for number, name in _METHODS.items()}

# A batch is answered in slices, with a look at the deadline between them.
_INDEXED_SLICE = 128
_SCANNED_CELLS = 1 << 24  # queries × words, where each query reads every word
_STREAMED_BYTES = 1 << 20
_STREAMED_WORDS = 512  # imported words can be a few kilobytes long


def _batch(items: Sequence[Any], name: str, most: int) -> list[Any]:
    if not 0 < len(items) <= most:
        raise BadInputError(f"a request takes 1 to {most:,} {name}, not {len(items):,}")
    return cast(list[Any], items[:])  # a slice of a repeated field is a list


def _words(words: list[str], most: int = limits.LOOKUP_WORDS, name: str = "a request") -> list[str]:
    if len(words) > most:
        raise BadInputError(f"{name} takes at most {most:,} words, not {len(words):,}")
    if words and (longest := max(map(len, words))) > limits.WORD_CHARACTERS:
        raise BadInputError(
            f"a word has at most {limits.WORD_CHARACTERS:,} characters, not {longest:,}"
        )
    return words


def _packed(vectors: NDArray[np.float32]) -> bytes:
    return vectors.astype("<f4", copy=False).tobytes()


def _query(query: pb.NeighborsRequest.Query) -> tuple[Any, list[str]]:
    words, negative, raw = query.words[:], query.negative[:], query.vector
    _words(words + negative, limits.QUERY_WORDS, "a query")
    if not raw:
        return words[0] if len(words) == 1 else words, negative
    if words:
        raise BadInputError("a query takes words or a vector, not both")
    if len(raw) % 4:
        raise BadInputError(f"a vector has 4 bytes for each value, so it cannot have {len(raw):,}")
    return np.frombuffer(raw, "<f4"), negative


def _scope(request: pb.NeighborsRequest | pb.AnalogyRequest) -> dict[str, Any]:
    """The arguments of `Model` that a search's queries share."""
    k = request.k if request.HasField("k") else 10
    if not 0 < k <= limits.K:
        raise BadInputError(f"k must be from 1 to {limits.K:,}, not {k:,}")
    if len(request.queries) * k > limits.HITS:
        raise BadInputError(f"queries × k must be at most {limits.HITS:,}; send fewer at a time")
    allowed = request.filter
    among = allowed.among.words[:] if allowed.HasField("among") else None
    return {
        "k": k,
        "among": among and _words(among, limits.FILTER_WORDS, "among"),
        "exclude": _words(allowed.exclude[:], limits.FILTER_WORDS, "exclude"),
        "min_count": allowed.min_count,
        "exact": request.exact,
        "spelling": request.spelling,
    }


def _slices(count: int, step: int, context: Context) -> Iterator[slice]:
    for start in range(0, count, step):
        if start and not context.is_active():
            raise StatusError(grpc.StatusCode.DEADLINE_EXCEEDED, "the caller stopped waiting")
        yield slice(start, start + step)


def _add_hits(result: pb.SearchResult, hits: Hits) -> None:
    add = result.hits.add
    for hit in hits:
        add(word=hit.word, score=hit.score, count=hit.count, defect=hit.defect)
    result.keys.extend(hits.keys)
    result.spelled.extend(hits.spelled)


class Servicer(EmbeddingServiceServicer):
    def __init__(
        self, followers: list[Follower], metrics: Metrics, turn: Callable[[], Turn]
    ) -> None:
        self._followers, self._metrics, self._turn = followers, metrics, turn
        self._named = {follower.name: follower for follower in followers}
        if len(followers) == 1:
            self._named[""] = followers[0]

    def model_of(self, request: Any) -> str:
        if isinstance(request, pb.ListModelsRequest):
            return ""
        follower = self._named.get(request.model.name)
        return follower.name if follower else ""

    def _served(self, spec: pb.ModelSpec, context: Context) -> Served:
        follower = self._named.get(spec.name)
        if follower is None:
            names = ", ".join(follower.name for follower in self._followers)
            if spec.name:
                raise NotFoundError(f"there is no model {spec.name[:80]!r}; there is: {names}")
            raise BadInputError(f"the server has several models; name one of: {names}")
        served = follower.served(spec.version if spec.HasField("version") else None, context)
        if spec.expected_space and spec.expected_space != served.model.space:
            raise SpaceMismatchError(
                f"version {served.model.version} is in space {served.model.space}, not "
                f"{spec.expected_space[:80]!r}; fetch your vectors again, or pin an earlier version"
            )
        return served

    def _count(self, method: str, served: Served, items: int, misses: int) -> None:
        name = served.stamp.name
        self._metrics.items(method, name).inc(items)
        if misses:
            self._metrics.misses(method, name).inc(misses)

    def Lookup(self, request: pb.LookupRequest, context: Context) -> pb.LookupResponse:
        words, spelling = _batch(request.words, "words", limits.LOOKUP_WORDS), request.spelling
        served = self._served(request.model, context)
        # Measuring every word is a twentieth of a long lookup, so it waits for a miss, except
        # where an overlong word would be costly to spell.
        answer = served.model.lookup(
            _words(words) if spelling else words, unit=request.unit, spelling=spelling
        )
        found = answer.found.tolist()
        misses = 0 if all(found) else found.count(False)
        if misses:
            _words(words)
        self._count("Lookup", served, len(words), misses)
        keys: list[Any] = [key or "" for key in answer.keys] if misses else answer.keys
        return pb.LookupResponse(
            model=served.stamp,
            dim=served.model.dim,
            vectors=_packed(answer.vectors),
            found=found,
            spelled=answer.spelled.tolist(),
            keys=keys,
        )

    def Neighbors(self, request: pb.NeighborsRequest, context: Context) -> pb.NeighborsResponse:
        asked = map(_query, _batch(request.queries, "queries", limits.QUERIES))
        queries, negatives = zip(*asked, strict=True)
        scope, served = _scope(request), self._served(request.model, context)

        def search(part: slice) -> list[Hits | UnknownWordError]:
            return served.model.neighbors_batch(queries[part], negatives=negatives[part], **scope)

        reply = pb.NeighborsResponse(model=served.stamp)
        misses = self._fill(reply, search, len(queries), self._step(served, request.exact), context)
        self._count("Neighbors", served, len(queries), misses)
        return reply

    def Analogy(self, request: pb.AnalogyRequest, context: Context) -> pb.AnalogyResponse:
        queries = _batch(request.queries, "queries", limits.QUERIES)
        triples = [_words([query.a, query.b, query.c]) for query in queries]
        if (method := _METHODS.get(request.method)) is None:
            raise BadInputError(f"this server has no analogy method number {request.method}")
        scope, served = _scope(request), self._served(request.model, context)

        def search(part: slice) -> list[Hits | UnknownWordError]:
            return served.model.analogy_batch(triples[part], method=method, **scope)

        reply = pb.AnalogyResponse(model=served.stamp)
        step = self._step(served, request.exact or method == "3cosmul")
        misses = self._fill(reply, search, len(triples), step, context)
        self._count("Analogy", served, len(triples), misses)
        return reply

    @staticmethod
    def _step(served: Served, scans: bool) -> int:
        fitting = max(8, _SCANNED_CELLS // len(served.model))
        return min(fitting, _INDEXED_SLICE) if scans else _INDEXED_SLICE

    def _fill(
        self,
        reply: pb.NeighborsResponse | pb.AnalogyResponse,
        search: Callable[[slice], list[Hits | UnknownWordError]],
        count: int,
        step: int,
        context: Context,
    ) -> int:
        """Add each query's result to the reply, and count the misses."""
        misses = 0
        for part in _slices(count, step, context):
            with self._turn() if count > 1 else NO_WAIT:
                outcomes = search(part)
            for outcome in outcomes:
                if isinstance(outcome, UnknownWordError):
                    reply.results.add(miss=pb.Miss(word=outcome.word))
                    misses += 1
                else:
                    _add_hits(reply.results.add(), outcome)
        return misses

    def Similarity(self, request: pb.SimilarityRequest, context: Context) -> pb.SimilarityResponse:
        pairs = [_words([pair.a, pair.b]) for pair in _batch(request.pairs, "pairs", limits.PAIRS)]
        served = self._served(request.model, context)
        reply, misses = pb.SimilarityResponse(model=served.stamp), 0
        for outcome in served.model.similarity_batch(pairs, spelling=request.spelling):
            if isinstance(outcome, UnknownWordError):
                reply.results.add(miss=pb.Miss(word=outcome.word))
                misses += 1
            else:
                reply.results.add(cosine=outcome)
        self._count("Similarity", served, len(pairs), misses)
        return reply

    def Embed(self, request: pb.EmbedRequest, context: Context) -> pb.EmbedResponse:
        texts = _batch(request.texts, "texts", limits.TEXTS)
        served = self._served(request.model, context)
        answer = served.model.embed(texts, spelling=request.spelling)
        found = answer.found.tolist()
        self._count("Embed", served, len(texts), found.count(False))
        return pb.EmbedResponse(
            model=served.stamp,
            dim=served.model.dim,
            vectors=_packed(answer.vectors),
            found=found,
            tokens=answer.tokens.tolist(),
            known=answer.known.tolist(),
            spelled=answer.spelled.tolist(),
        )

    def Infer(self, request: pb.InferRequest, context: Context) -> pb.InferResponse:
        (word,) = _words([request.word])
        sentences = _batch(request.sentences, "sentences", limits.SENTENCES)
        served = self._served(request.model, context)
        answer = served.model.infer(word, sentences)
        return pb.InferResponse(
            model=served.stamp,
            vector=_packed(answer.vector),
            occurrences=answer.occurrences,
            contexts=answer.contexts,
            spelled=answer.spelled,
        )

    def Suggest(self, request: pb.SuggestRequest, context: Context) -> pb.SuggestResponse:
        (word,) = _words([request.word])
        served = self._served(request.model, context)
        return pb.SuggestResponse(model=served.stamp, words=served.model.suggest(word))

    def GetInfo(self, request: pb.GetInfoRequest, context: Context) -> pb.GetInfoResponse:
        served = self._served(request.model, context)
        info = served.model.info()
        return pb.GetInfoResponse(
            model=served.stamp,
            size=len(served.model),
            dim=served.model.dim,
            methods=[pb.AnalogyMethod.ValueType(_METHOD_NUMBERS[name]) for name in info["methods"]],
            details_json=json.dumps(info),
        )

    def ListModels(self, request: pb.ListModelsRequest, context: Context) -> pb.ListModelsResponse:
        return pb.ListModelsResponse(
            models=[
                follower.current.stamp if follower.current else pb.ModelVersion(name=follower.name)
                for follower in self._followers
            ]
        )

    def StreamVocabulary(
        self, request: pb.StreamVocabularyRequest, context: Context
    ) -> Iterator[pb.StreamVocabularyResponse]:
        served = self._served(request.model, context)
        model = served.model
        step = max(1, min(_STREAMED_WORDS, _STREAMED_BYTES // (4 * model.dim)))
        for start in range(0, len(model), step):
            part = slice(start, start + step)
            reply = pb.StreamVocabularyResponse(
                model=served.stamp, words=model.words[part], counts=model.counts[part].tolist()
            )
            if not request.words_only:
                reply.vectors = _packed(model.lookup(model.words[part], unit=request.unit).vectors)
            yield reply
