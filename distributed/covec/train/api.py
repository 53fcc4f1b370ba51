"""`train`, `update` and `count`. Each command-line flag is a keyword argument here."""

import contextlib
import logging
from dataclasses import fields
from typing import Any, Literal, overload

from covec.contract.errors import BadInputError, RetryableError
from covec.model import Model
from covec.store.files import Location, Store, digest
from covec.store.lease import busy_error, live_holder
from covec.train.job import Job
from covec.train.running.records import Record

log = logging.getLogger(__name__)


def start(command: str, corpus: Any, location: Location, **options: Any) -> Job | None:
    """Run a job to its end, or with `detach` until the cluster has it. None if there is no work."""
    # Dask and numba take a second to import, which those who only watch a job need not pay.
    from covec.train import arguments
    from covec.train.running.cluster import Cluster
    from covec.train.running.launch import submit

    options = {name: value for name, value in options.items() if value is not None}
    detach, job_id = options.pop("detach", False), options.pop("job_id", None)
    place = {field.name: options.pop(field.name, None) for field in fields(Cluster)}
    if unknown := options.keys() - arguments.OPTIONS[command]:
        raise BadInputError(f"{command} has no option {min(unknown)!r}")
    store, cluster, given = Store(location), Cluster(**place), arguments.classify(corpus)
    asked = digest([command, given.paths, {name: str(value) for name, value in options.items()}])

    if job_id is not None and (earlier := Record(store, job_id).request()):
        if earlier["asked"] != asked:
            raise BadInputError(
                f"job {job_id} was submitted with another corpus or other settings; "
                "choose a new --job-id"
            )
        job = Job(location, job_id)
        if job.status().state == "running":
            log.info("Job %s is running already", job_id)
            if detach:
                return job
            with contextlib.suppress(RetryableError):  # its driver died, so we take over
                job.wait()
        return job.resume(detach=detach, **place)

    if holder := live_holder(store):
        raise busy_error(store, holder.name)
    request = arguments.REQUESTS[command](store, given, options)
    record = submit(
        store, command, asked, request, given.stream, cluster=cluster, job_id=job_id, detach=detach
    )
    if record is None:
        log.warning("The current version has exactly this text already; nothing was published")
        return None
    return Job(location, record.id)


def _outcome(job: Job | None, store: Location, detach: bool) -> Any:
    if detach:
        return job
    return job.wait() if job else Model.open(store)


@overload
def train(corpus: Any = None, *, store: Location, detach: Literal[True], **options: Any) -> Job: ...
@overload
def train(corpus: Any = None, *, store: Location, **options: Any) -> Model: ...
def train(corpus: Any = None, *, store: Location, detach: bool = False, **options: Any) -> Any:
    """Train on a corpus and publish a version. Returns it, or with `detach` the running job.

    `corpus` is a path, folder, glob or URL, or a list of them; an iterable of texts or of token
    lists; a Dask bag or series; or None for the store's counts. `options` are the flags of
    `covec train` (`dim=300`, `promote=False`, `check=[...]`), and `client`, a Dask client.
    """
    return _outcome(start("train", corpus, store, detach=detach, **options), store, detach)


@overload
def update(
    corpus: Any = None, *, store: Location, detach: Literal[True], **options: Any
) -> Job | None: ...
@overload
def update(corpus: Any = None, *, store: Location, **options: Any) -> Model: ...
def update(corpus: Any = None, *, store: Location, detach: bool = False, **options: Any) -> Any:
    """Add text to the current version's, or `drop` some, and retrain in the same coordinates.

    If the text is the same as before, returns the current version, or with `detach` None.
    """
    return _outcome(start("update", corpus, store, detach=detach, **options), store, detach)


def count(corpus: Any = None, *, store: Location, **options: Any) -> Job:
    """Count a corpus for a later `train`. Returns the job, which has ended unless detached."""
    job = start("count", corpus, store, **options)
    assert job is not None  # only an update can have nothing to do
    return job
