"""`train`, `update`, `count` and `plan`. Each command-line flag is a keyword argument here."""

import contextlib
import inspect
import logging
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, ParamSpec, Protocol, TypeVar, overload

from covec.contract.errors import BadInputError, RetryableError
from covec.model import Model
from covec.settings.declaring import Chosen, Location
from covec.settings.jobs import (
    CountSettings,
    PhraseSettings,
    Placing,
    Submitting,
    TrainSettings,
    UpdateSettings,
)
from covec.store.files import Store
from covec.store.jobs import JobRecord
from covec.store.lease import busy_error, live_holder
from covec.store.records import digest
from covec.train.forecast.result import Forecast
from covec.train.ingest.given import STANDARD_INPUT, classify
from covec.train.job.handle import Job
from covec.train.phrases import Found, Phrase

Parameters = ParamSpec("Parameters")
Ended = TypeVar("Ended", covariant=True)

_SETTINGS = {
    "phrases": PhraseSettings,
    "count": CountSettings,
    "train": TrainSettings,
    "update": UpdateSettings,
}

log = logging.getLogger(__name__)


def start(command: str, corpus: Any, location: Location, chosen: Chosen) -> Job | None:
    """Run a job to its end, or with `detach` until the cluster has it. None if there is no work."""
    # Dask and numba take a second to import, which those who only watch a job need not pay.
    from covec.train.cluster.connection import Cluster
    from covec.train.forecast.disk_check import require_disk
    from covec.train.job.launch import new_status, recording_refusal, submit
    from covec.train.kinds import kind_asked
    from covec.train.request import find_submission

    chosen.require_known(command, _SETTINGS[command])
    submitting, cluster = chosen.over(Submitting()), chosen.over(Cluster())
    job_id, store = submitting.job_id, Store(location)
    status = new_status(command, job_id)
    with recording_refusal(store, status):
        given = classify(corpus)
        of_model = chosen.values.keys() - chosen.among(Submitting)
        asked = digest(
            [command, given.paths, {name: str(chosen.values[name]) for name in of_model}]
        )

        named = None if job_id is None else JobRecord(store, job_id)
        if named and named.saved_status() and (earlier := find_submission(named)):
            if earlier.asked != asked:
                raise BadInputError(
                    f"job {job_id} was submitted with another corpus or other settings; "
                    "choose a new --job-id"
                )
            job = Job(location, job_id)
            if job.status().state == "running":
                log.info("Job %s is running already", job_id)
                if cluster.detach:
                    return job
                with contextlib.suppress(RetryableError):  # its driver died, so we take over
                    job.wait()
            return job.resume(**{name: getattr(cluster, name) for name in chosen.among(Placing)})

        if holder := live_holder(store):
            raise busy_error(store, holder.name)
        request = kind_asked(command, store, given, chosen).request_of(
            command, store, given, chosen
        )
        if "prior_weight" in chosen.values and request.prior is None:
            raise BadInputError(f"--prior-weight applies to text, not to {request.counting.kind}")
        if submitting.disk_check:
            require_disk(store, request, cluster)
    record = submit(
        store, status, asked, request, given.stream, cluster=cluster, is_named=bool(named)
    )
    if record is None:
        log.warning("The current version has exactly this text already; nothing was published")
        return None
    return Job(location, record.id)


def _outcome(job: Job | None, store: Location, detach: bool) -> Model | Job | None:
    if detach:
        return job
    return job.wait() if job else Model.open(store)


class _Starts(Protocol[Parameters, Ended]):
    @overload
    def __call__(
        self, corpus: Any = None, *, store: Location, detach: Literal[True], **options: Any
    ) -> Job: ...
    @overload
    def __call__(self, *arguments: Parameters.args, **options: Parameters.kwargs) -> Ended: ...


def _with_signature(
    declared: Callable[Parameters, object], returns: type[Ended]
) -> Callable[[Any], _Starts[Parameters, Ended]]:
    """Give a function a dataclass's parameters, for type checkers, editors and `help` alike."""

    def decorate(function: Any) -> _Starts[Parameters, Ended]:
        function.__signature__ = inspect.signature(declared).replace(return_annotation=returns)
        return function

    return decorate


@dataclass(frozen=True)
class _CorpusAndStore:
    corpus: Any = None
    store: Location = field(kw_only=True)


@dataclass(frozen=True)
class _Train(TrainSettings, _CorpusAndStore): ...


@dataclass(frozen=True)
class _Update(UpdateSettings, _CorpusAndStore): ...


@dataclass(frozen=True)
class _Count(CountSettings, _CorpusAndStore): ...


@dataclass(frozen=True)
class _FindPhrases(PhraseSettings, _CorpusAndStore):
    store: Location | None = field(default=None, kw_only=True)  # type: ignore[assignment]


@dataclass(frozen=True)
class _Plan(TrainSettings, _CorpusAndStore):
    store: Location | None = field(default=None, kw_only=True)  # type: ignore[assignment]


@_with_signature(_Train, Model)
def train(corpus: Any = None, *, store: Location, **options: Any) -> Model | Job | None:
    """Train on a corpus and publish a version. Returns it, or with `detach` the running job.

    `corpus` is a path, folder, glob or URL, or a list of them; an iterable of texts or of token
    lists; a Dask bag or series; or None for the store's counts. `Files` or `Texts` around a
    list says which it is. The keywords are the flags of `covec train` (`--no-promote` is
    `promote=False`), and `client`, a Dask client.
    """
    job = start("train", corpus, store, Chosen(options))
    return _outcome(job, store, bool(options.get("detach")))


@_with_signature(_Update, Model)
def update(corpus: Any = None, *, store: Location, **options: Any) -> Model | Job | None:
    """Add text to the current version's, or `drop` some, and retrain in the same coordinates.

    Settings that are not given are those of the current version. If the text is the same as
    before, returns that version, or with `detach` None. A version whose text the store lacks, or
    any with `prior_weight`, is adapted: its vectors move toward the new text's use of the words.
    """
    job = start("update", corpus, store, Chosen(options))
    return _outcome(job, store, bool(options.get("detach")))


@_with_signature(_Count, Job)
def count(corpus: Any = None, *, store: Location, **options: Any) -> Job | None:
    """Count a corpus for a later `train`. Returns the job, which has ended unless detached."""
    return start("count", corpus, store, Chosen(options))


@_with_signature(_Plan, Forecast)
def plan(corpus: Any = None, *, store: Location | None = None, **options: Any) -> Forecast:
    """What `train` would need with the same arguments, from a sample of the corpus's files.

    Nothing is written, and no worker is started. `store` only says which disk's space to report.
    """
    from covec.train.cluster.connection import Cluster
    from covec.train.forecast.forecasting import forecast
    from covec.train.kinds import kind_asked

    chosen, given = Chosen(options), classify(corpus)
    chosen.require_known("plan", TrainSettings)
    cluster = chosen.over(Cluster())
    if given.stream is not None:
        what = "standard input" if given.stream is STANDARD_INPUT else "a corpus in Python"
        raise BadInputError(f"{what} cannot be sampled; save it to files, and plan from those")
    if not given.paths:
        raise BadInputError("give the corpus to plan for: files, folders, globs or URLs")
    opened = Store(os.devnull if store is None else store)  # no file of a corpus lies in either
    request = kind_asked("plan", opened, given, chosen).request_of("plan", opened, given, chosen)
    return forecast(request, cluster, None if store is None else opened)


def phrases_of(corpus: Any, location: Location | None, chosen: Chosen) -> list[Phrase]:
    if location is None and corpus is None:
        raise BadInputError("give a corpus, or a --store that keeps one's tokens")
    if location is None and chosen.values.get("scheduler"):
        raise BadInputError("the tokens need a place that every worker reaches; add --store")
    if chosen.values.get("detach"):
        raise BadInputError("finding phrases waits for them; leave out detach")
    with tempfile.TemporaryDirectory(prefix="covec-") as folder:
        location = location or folder
        job = start("phrases", corpus, location, chosen)
        assert job is not None  # only an update can have nothing to do
        store = Store(location)
        return store.read(JobRecord(store, job.id).key("phrases"), Found).phrases


@_with_signature(_FindPhrases, list[str])
def find_phrases(corpus: Any = None, *, store: Location | None = None, **options: Any) -> list[str]:
    """The corpus's phrases, best first, each with spaces between its tokens.

    The tokens are kept in `store` if one is given, as it must be for workers on other machines.
    """
    return [phrase.text for phrase in phrases_of(corpus, store, Chosen(options))]
