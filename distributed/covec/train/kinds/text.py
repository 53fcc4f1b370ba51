"""Text: lines of words, for word vectors."""

from covec.evaluate.check import read_checks
from covec.evaluate.testsets import TestSet
from covec.settings.declaring import Chosen
from covec.settings.reading import Layout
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


def request_of(command: str, store: Store, corpus: Corpus, chosen: Chosen) -> Request:
    request = arguments.request_of(command, store, corpus, chosen, defaults=Chosen({}))

    def read(paths: list[str]) -> list[TestSet]:
        return read_checks(paths, chosen.over(Layout()))

    return arguments.with_promotion(command, store, chosen, request, read)


def run(runner: Runner, request: Request) -> Version | None:
    counts = count_windows(runner, request)
    if request.fitting is None:
        return None
    subwords = chosen_subwords(runner, request, counts)
    fit = fit_factors(runner, request, counts, subwords)
    contents = with_spelling(runner, request, fit, contents_of(request, fit))
    return publish(runner, request, contents)
