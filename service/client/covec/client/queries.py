"""The queries other than searches, as exchanges."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.client.exchanges import Exchange, column, each_or_fault, in_parts, origin, outdated, send
from covec.contract.answers import Embedding, Fault, Inference, Lookup, Pooling, only
from covec.contract.arguments import (
    Key,
    key_groups,
    key_of,
    listed_keys,
    listed_texts,
    require_choice,
    valid,
    with_faults,
)
from covec.contract.errors import UnknownWordError
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits
from covec.v1.enums import POOLINGS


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


def lookup(
    spec: pb.ModelSpec, words: Iterable[Key], *, unit: bool = False, spelling: bool = False
) -> Exchange[Lookup]:
    """The vectors of any number of words, with zeros for a miss."""
    keys = listed_keys(words, "words")
    replies = yield from in_parts(
        lambda part: pb.LookupRequest(model=spec, words=part, unit=unit, spelling=spelling),
        keys or [""],  # even an empty answer has a version and a dimension
        limits.LOOKUP_WORDS,
    )
    asked = len(keys)
    return Lookup(
        vectors=_floats(reply.vectors for reply in replies).reshape(-1, replies[0].dim)[:asked],
        found=np.array(column(replies, "found")[:asked], bool),
        spelled=np.array(column(replies, "spelled")[:asked], bool),
        keys=[key or None for key in column(replies, "keys")[:asked]],
        **origin(replies[0]),
    )


def embed(
    spec: pb.ModelSpec,
    texts: Iterable[str | None],
    *,
    pooling: Pooling = "mean",
    spelling: bool = False,
) -> Exchange[Embedding]:
    """A vector for each text. "weighted" is much better for comparing texts, and has length one."""
    texts = listed_texts(texts, "texts")
    require_choice(pooling, Pooling, "pooling")
    replies = yield from in_parts(
        lambda part: pb.EmbedRequest(
            model=spec, texts=part, spelling=spelling, pooling=POOLINGS[pooling]
        ),
        texts or [""],
        limits.TEXTS,
    )
    if pooling != "mean" and not all(reply.pooling for reply in replies):
        raise outdated(f"{pooling} pooling")
    asked = len(texts)
    return Embedding(
        vectors=_floats(reply.vectors for reply in replies).reshape(-1, replies[0].dim)[:asked],
        found=np.array(column(replies, "found")[:asked], bool),
        tokens=np.array(column(replies, "tokens")[:asked], np.int64),
        known=np.array(column(replies, "known")[:asked], np.int64),
        spelled=np.array(column(replies, "spelled")[:asked], np.int64),
        **origin(replies[0]),
    )


def similarity_batch(
    spec: pb.ModelSpec, pairs: Iterable[Sequence[Key]], *, spelling: bool = False
) -> Exchange[list[float | Fault]]:
    """`similarity` for each pair. A query's own error takes the place of its cosine."""
    asked = each_or_fault(
        lambda pair: pb.SimilarityRequest.Pair(a=pair[0], b=pair[1]), key_groups(pairs, "pairs", 2)
    )
    replies = yield from in_parts(
        lambda part: pb.SimilarityRequest(model=spec, pairs=part, spelling=spelling),
        valid(asked),
        limits.PAIRS,
    )
    answers: list[float | UnknownWordError] = [
        UnknownWordError(result.miss.word) if result.HasField("miss") else result.cosine
        for result in column(replies, "results")
    ]
    return with_faults(asked, answers)


def similarity(spec: pb.ModelSpec, a: Key, b: Key, *, spelling: bool = False) -> Exchange[float]:
    """The cosine of two words' vectors."""
    return only((yield from similarity_batch(spec, [(a, b)], spelling=spelling)))


def infer(spec: pb.ModelSpec, word: Key, sentences: Iterable[str]) -> Exchange[Inference]:
    """A vector for an unknown word, from sentences that use it."""
    reply = yield from send(
        pb.InferRequest(
            model=spec, word=key_of(word), sentences=listed_texts(sentences, "sentences")
        )
    )
    vector = _floats([reply.vector])
    return Inference(vector, reply.occurrences, reply.contexts, reply.spelled, **origin(reply))


def suggest(spec: pb.ModelSpec, word: Key) -> Exchange[list[str]]:
    """Words of the vocabulary that are spelled like this one."""
    return (yield from send(pb.SuggestRequest(model=spec, word=key_of(word)))).words[:]


def info(spec: pb.ModelSpec) -> Exchange[dict[str, Any]]:
    """What the version holds and supports."""
    return json.loads((yield pb.GetInfoRequest(model=spec)).details_json)


def models(spec: pb.ModelSpec) -> Exchange[dict[str, int | None]]:
    """The server's models by name, each with the version that it serves, if any yet."""
    return {model.name: model.version or None for model in (yield pb.ListModelsRequest()).models}


def rows(reply: pb.StreamVocabularyResponse) -> Rows:
    vectors = _floats([reply.vectors]).reshape(len(reply.words), -1)
    return Rows(reply.words[:], np.array(reply.counts[:], np.int64), vectors, **origin(reply))
