"""The requests other than searches. Each checks its limits, asks `Model` and writes the reply."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError, UnknownWordError
from covec.server.core import bounds
from covec.server.core.admission import Call
from covec.server.core.served import Served
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits
from covec.v1.enums import ANALOGY_METHODS, POOLINGS, name_of

_STREAMED_BYTES = 1 << 20
_STREAMED_WORDS = 512  # imported words can be a few kilobytes long


def _packed(vectors: NDArray[np.float32]) -> bytes:
    return vectors.astype("<f4", copy=False).tobytes()


def _lookup(request: pb.LookupRequest, served: Served, call: Call) -> pb.LookupResponse:
    words, spelling = bounds.batch(request.words, "words", limits.LOOKUP_WORDS), request.spelling
    # Measuring every word is a twentieth of a long lookup, so it waits for a miss, except
    # where an overlong word would be costly to spell.
    answer = served.model.lookup(
        bounds.words(words) if spelling else words, unit=request.unit, spelling=spelling
    )
    found = answer.found.tolist()
    misses = 0 if all(found) else found.count(False)
    if misses:
        bounds.words(words)
    call.count(len(words), misses)
    keys: list[Any] = [key or "" for key in answer.keys] if misses else answer.keys
    return pb.LookupResponse(
        model=served.model_version,
        dim=served.model.dim,
        vectors=_packed(answer.vectors),
        found=found,
        spelled=answer.spelled.tolist(),
        keys=keys,
    )


def _similarity(request: pb.SimilarityRequest, served: Served, call: Call) -> pb.SimilarityResponse:
    asked = bounds.batch(request.pairs, "pairs", limits.PAIRS)
    pairs = [bounds.words([pair.a, pair.b]) for pair in asked]
    reply, misses = pb.SimilarityResponse(model=served.model_version), 0
    for outcome in served.model.similarity_batch(pairs, spelling=request.spelling):
        if isinstance(outcome, UnknownWordError):
            reply.results.add(miss=pb.Miss(word=outcome.word))
            misses += 1
        elif isinstance(outcome, BadInputError):
            raise outcome
        else:
            reply.results.add(cosine=outcome)
    call.count(len(pairs), misses)
    return reply


def _embed(request: pb.EmbedRequest, served: Served, call: Call) -> pb.EmbedResponse:
    texts = bounds.batch(request.texts, "texts", limits.TEXTS)
    pooling = name_of(request.pooling, POOLINGS, "pooling")
    answer = served.model.embed(texts, pooling=pooling, spelling=request.spelling)
    found = answer.found.tolist()
    call.count(len(texts), found.count(False))
    return pb.EmbedResponse(
        model=served.model_version,
        dim=served.model.dim,
        vectors=_packed(answer.vectors),
        found=found,
        tokens=answer.tokens.tolist(),
        known=answer.known.tolist(),
        spelled=answer.spelled.tolist(),
        pooling=POOLINGS[pooling],
    )


def _infer(request: pb.InferRequest, served: Served, _: Call) -> pb.InferResponse:
    (word,) = bounds.words([request.word])
    sentences = bounds.batch(request.sentences, "sentences", limits.SENTENCES)
    answer = served.model.infer(word, sentences)
    return pb.InferResponse(
        model=served.model_version,
        vector=_packed(answer.vector),
        occurrences=answer.occurrences,
        contexts=answer.contexts,
        spelled=answer.spelled,
    )


def _suggest(request: pb.SuggestRequest, served: Served, _: Call) -> pb.SuggestResponse:
    (word,) = bounds.words([request.word])
    return pb.SuggestResponse(model=served.model_version, words=served.model.suggest(word))


def _info(request: pb.GetInfoRequest, served: Served, _: Call) -> pb.GetInfoResponse:
    info = served.model.info()
    return pb.GetInfoResponse(
        model=served.model_version,
        size=len(served.model),
        dim=served.model.dim,
        methods=[ANALOGY_METHODS[name] for name in info["methods"]],
        details_json=json.dumps(info),
    )


class Route(NamedTuple):
    answer: Callable[[Any, Served, Call], Any]
    quick_bytes: int = -1  # a request up to this size takes a few milliseconds at worst


ROUTES = {
    "Lookup": Route(_lookup, 1024),
    "Similarity": Route(_similarity, 512),
    "Embed": Route(_embed, 1024),
    "Infer": Route(_infer),
    "Suggest": Route(_suggest),
    "GetInfo": Route(_info),
}


def vocabulary(
    request: pb.StreamVocabularyRequest, served: Served
) -> Iterator[pb.StreamVocabularyResponse]:
    model = served.model
    step = max(1, min(_STREAMED_WORDS, _STREAMED_BYTES // (4 * model.dim)))
    for start in range(0, len(model), step):
        part = slice(start, start + step)
        reply = pb.StreamVocabularyResponse(
            model=served.model_version, words=model.words[part], counts=model.counts[part].tolist()
        )
        if not request.words_only:
            reply.vectors = _packed(model.lookup(model.words[part], unit=request.unit).vectors)
        yield reply
