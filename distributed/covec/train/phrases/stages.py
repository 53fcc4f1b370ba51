"""The stages that a job runs before counting, when it has phrases to find or to join."""

import logging
from dataclasses import replace

from covec.text.tokenizer import PHRASE_JOINT
from covec.train.cluster.tasks import Runner
from covec.train.ingest.kept import KeptCorpus
from covec.train.phrases import Phrase
from covec.train.phrases.finding import find_phrases
from covec.train.phrases.rejoining import rejoin
from covec.train.request import Request

log = logging.getLogger(__name__)


def search(runner: Runner, request: Request, corpus: KeptCorpus) -> list[Phrase]:
    """In tokens that have no phrase joined."""
    if not any(source.tokens for source in corpus.sources):
        return []
    return find_phrases(runner, corpus.sources, corpus.tokenizer, request.counting.min_count)


def _with_found(runner: Runner, request: Request, corpus: KeptCorpus) -> KeptCorpus:
    phrases, vocab = [phrase.words for phrase in search(runner, request, corpus)], corpus.vocab
    if vocab is not None:  # an unlisted phrase would only take occurrences from its words
        listed = {*vocab, *(PHRASE_JOINT.join(corpus.tokenizer.split(word)) for word in vocab)}
        phrases = [phrase for phrase in phrases if PHRASE_JOINT.join(phrase) in listed]
        vocab = sorted({*vocab, *map(PHRASE_JOINT.join, phrases)})
    log.info("Found %s", f"{len(phrases):,} phrase(s)" if phrases else "no phrases")
    tokenizer = replace(request.tokenizer, phrases=(*request.tokenizer.phrases, *phrases))
    sources = rejoin(runner, corpus.sources, tokenizer) if tokenizer.phrases else corpus.sources
    return KeptCorpus(sources, tokenizer, vocab)


def with_phrases_joined(runner: Runner, request: Request, corpus: KeptCorpus) -> KeptCorpus:
    """The corpus with those phrases joined that reading it did not join."""
    if request.phrase_search:
        return _with_found(runner, request, corpus)
    if request.stream_to_join is None:
        return corpus
    [stream] = (source for source in corpus.sources if source.id == request.stream_to_join)
    [joined] = rejoin(runner, [stream], corpus.tokenizer)
    return replace(corpus, sources=[joined if each is stream else each for each in corpus.sources])
