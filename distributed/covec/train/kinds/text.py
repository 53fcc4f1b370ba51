"""Text: lines of words, for word vectors."""

from dataclasses import replace

from covec.evaluate.check import read_checks
from covec.evaluate.testsets import TestSet
from covec.settings.declaring import Chosen
from covec.settings.reading import Layout
from covec.store.counts import Counts
from covec.store.files import Store
from covec.store.versions import Version, open_version
from covec.train import arguments
from covec.train.cluster.tasks import Runner
from covec.train.features.spelling import chosen_subwords, with_spelling
from covec.train.ingest.given import Corpus
from covec.train.kinds import windows
from covec.train.kinds.windows import count_windows, keep_stream
from covec.train.prior.requests import for_its_size, is_adapted_already, update_request
from covec.train.prior.stage import adapted_contents, domain_request
from covec.train.publishing import Contents, contents_of, publish
from covec.train.request import Request
from covec.train.solver.fitting import Fit, fit_factors

__all__ = ["changes_nothing", "keep_stream", "request_of", "run"]


def request_of(command: str, store: Store, corpus: Corpus, chosen: Chosen) -> Request:
    if command == "update":
        request = update_request(store, corpus, chosen)
    else:
        request = arguments.request_of(command, store, corpus, chosen, defaults=Chosen({}))

    def read(paths: list[str]) -> list[TestSet]:
        return read_checks(paths, chosen.over(Layout()))

    return arguments.with_promotion(command, store, chosen, request, read)


def changes_nothing(store: Store, request: Request) -> bool:
    return (is_adapted_already if request.prior else windows.changes_nothing)(store, request)


def _fit(runner: Runner, request: Request, counts: Counts) -> tuple[Fit, Contents]:
    fit = fit_factors(runner, request, counts, chosen_subwords(runner, request, counts))
    return fit, with_spelling(runner, request, fit, contents_of(request, fit))


def run(runner: Runner, request: Request) -> Version | None:
    if request.prior:
        parent, request = open_version(runner.store, request.parent), for_its_size(request)
        counts = count_windows(runner, replace(request, parent=None, fitting=None))
        fit, contents = _fit(runner, domain_request(request, parent, counts), counts)
        return publish(runner, request, adapted_contents(request, parent, fit, contents))
    counts = count_windows(runner, request)
    if request.fitting is None:
        return None
    return publish(runner, request, _fit(runner, request, counts)[1])
