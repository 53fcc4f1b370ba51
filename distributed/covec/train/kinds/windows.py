"""What text and sequences share: a token's contexts are those in a window around it."""

from dataclasses import replace
from typing import Any

from distributed import Client

from covec.store.counts import Counts, open_counts
from covec.store.files import Store
from covec.store.versions import open_version
from covec.train.cluster.tasks import Runner
from covec.train.counting.stages import make_counts
from covec.train.ingest import events
from covec.train.ingest.kept import KeptCorpus
from covec.train.ingest.streams import tokenise_stream
from covec.train.ingest.tokenising import tokenise
from covec.train.phrases.stages import with_phrases_joined
from covec.train.request import Request


def keep_stream(store: Store, client: Client, stream: Any, request: Request) -> Request:
    if request.events:
        source = events.keep_stream(store, client, stream, request.reading, request.events)
    else:
        source, request = tokenise_stream(store, client, stream, request)
    others = [each for each in request.kept if each.address != source.address]
    return replace(request, kept=[*others, source])


def changes_nothing(store: Store, request: Request) -> bool:
    """Whether an update has exactly its parent's corpus."""
    if request.parent is None or request.files:
        return False
    counts = open_counts(store, open_version(store, request.parent).description.counts)
    if counts.method and counts.method.events != request.events:
        return False
    return {each.address for each in counts.sources} == {each.address for each in request.kept}


def keep_text(runner: Runner, request: Request) -> KeptCorpus:
    sources = tokenise(runner, request.files, request.reading, request.first_tokenizer)
    return KeptCorpus(request.kept + sources, request.first_tokenizer, request.vocab)


def count_windows(runner: Runner, request: Request) -> Counts:
    """Ingest the request's corpus and count it, or open the counts that it names."""
    if request.counts:
        counts = open_counts(runner.store, request.counts)
    else:
        corpus = with_phrases_joined(runner, request, keep_text(runner, request))
        counts = make_counts(runner, request, corpus)
    runner.progress.note(counts=counts.id)
    return counts
