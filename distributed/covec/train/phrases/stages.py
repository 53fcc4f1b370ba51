"""The stages that a job runs before counting, when it has phrases to find or to join."""

import logging
from dataclasses import replace

from covec.store.tokens import KeptSource
from covec.text.tokenizer import PHRASE_JOINT
from covec.train.cluster.tasks import Runner
from covec.train.ingest.tokenising import tokenise
from covec.train.job.request import Request
from covec.train.phrases import Phrase
from covec.train.phrases.finding import find_phrases
from covec.train.phrases.rejoining import rejoin

log = logging.getLogger(__name__)


def search(runner: Runner, request: Request) -> tuple[list[KeptSource], list[Phrase]]:
    """The request's sources with nothing joined, and their phrases."""
    tokenizer = request.first_tokenizer
    sources = request.kept + tokenise(runner, request.files, request.reading, tokenizer)
    if not any(source.tokens for source in sources):
        return sources, []
    return sources, find_phrases(runner, sources, tokenizer, request.counting.min_count)


def with_phrases(runner: Runner, request: Request) -> Request:
    """The same request, for kept tokens in which the found phrases and the user's are joined."""
    sources, found = search(runner, request)
    phrases = [phrase.words for phrase in found]
    if request.vocab is not None:  # an unlisted phrase would only take occurrences from its words
        listed = set(request.vocab)
        listed.update(
            PHRASE_JOINT.join(request.first_tokenizer.split(word)) for word in request.vocab
        )
        phrases = [phrase for phrase in phrases if PHRASE_JOINT.join(phrase) in listed]
        request = replace(request, vocab=sorted({*request.vocab, *map(PHRASE_JOINT.join, phrases)}))
    log.info("Found %s", f"{len(phrases):,} phrase(s)" if phrases else "no phrases")
    tokenizer = replace(request.tokenizer, phrases=(*request.tokenizer.phrases, *phrases))
    if tokenizer.phrases:
        sources = rejoin(runner, sources, tokenizer)
    return replace(request, files=[], kept=sources, tokenizer=tokenizer, phrase_search=None)


def with_stream_joined(runner: Runner, request: Request) -> Request:
    [stream] = (source for source in request.kept if source.id == request.stream_to_join)
    [joined] = rejoin(runner, [stream], request.tokenizer)
    kept = [joined if source is stream else source for source in request.kept]
    return replace(request, kept=kept, stream_to_join=None)
