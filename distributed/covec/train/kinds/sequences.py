"""Sequences: items in order, as lines or as an event log, for `predict`."""

from covec.evaluate.sequences import read_sequence_check
from covec.evaluate.testsets import TestSet
from covec.settings.declaring import Chosen
from covec.store.counts import open_counts
from covec.store.files import Store
from covec.store.versions import Version
from covec.train import arguments
from covec.train.cluster.tasks import Runner
from covec.train.features.spelling import chosen_subwords, with_spelling
from covec.train.ingest.given import Corpus
from covec.train.kinds.windows import changes_nothing, count_windows, keep_stream
from covec.train.publishing import contents_of, publish
from covec.train.request import Request
from covec.train.solver.fitting import fit_factors

__all__ = ["changes_nothing", "keep_stream", "request_of", "run"]

# Items are ids: each one may be asked about, and neither case nor spelling means anything.
_DEFAULTS = Chosen(
    {"tokenizer": "whitespace", "kind": "sequences", "min_count": 1, "window": 50, "backward": 0.05}
)


def request_of(command: str, store: Store, corpus: Corpus, chosen: Chosen) -> Request:
    request = arguments.request_of(command, store, corpus, chosen, _DEFAULTS)

    def read(paths: list[str]) -> list[TestSet]:
        method = open_counts(store, request.counts).method if request.counts else None
        events = method.events if method else request.events
        return [read_sequence_check(path, request.reading, events) for path in paths]

    return arguments.with_promotion(command, store, chosen, request, read)


def run(runner: Runner, request: Request) -> Version | None:
    counts = count_windows(runner, request)
    if request.fitting is None:
        return None
    subwords = chosen_subwords(runner, request, counts)
    fit = fit_factors(runner, request, counts, subwords)
    contents = with_spelling(runner, request, fit, contents_of(request, fit))
    return publish(runner, request, contents)
