"""Starting and resuming jobs: in this process, or detached on the cluster."""

import contextlib
import logging
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from distributed import Client, fire_and_forget

from covec.contract.errors import BadInputError, CovecError, RetryableError, StoreBusyError
from covec.io.listing import check_unchanged
from covec.store.files import Store, unique_name
from covec.store.jobs import JobRecord, Status, list_jobs
from covec.store.lease import Lease, live_holder, writing
from covec.store.versions import current_number
from covec.train.cluster.connection import Cluster, budget_of, check_workers
from covec.train.job.driver import drive, drive_detached
from covec.train.job.precompiling import precompiling
from covec.train.kinds import kind_of
from covec.train.request import Request, Submission, find_submission, read_request

# A job that is refused sooner leaves only its status. A longer one keeps its finished stages.
_WORTH_KEEPING_SECONDS = 60
_ADDED_BY_JOBS = ("scratch", "tokens", "counts")

log = logging.getLogger(__name__)


def new_status(command: str, job_id: str | None) -> Status:
    submitted = datetime.now(UTC)
    job_id = job_id or f"{submitted:%Y%m%d-%H%M%S}-{unique_name()[:4]}"
    return Status(job_id, command, submitted.isoformat(timespec="milliseconds"))


@contextlib.contextmanager
def recording_refusal(store: Store, status: Status) -> Iterator[None]:
    """In a store that exists, leave the status of a job that fails before it starts."""
    try:
        yield
    except StoreBusyError:
        raise
    except CovecError as error:
        with contextlib.suppress(CovecError):  # the store may be what failed
            store.require()
            # An outage is only worth a record where it keeps a version from being replaced.
            is_notable = isinstance(error, BadInputError) or current_number(store) is not None
            record = JobRecord(store, status.id)
            saved = record.saved_status()
            is_new = saved is None or (saved.abandoned and saved.submitted != status.submitted)
            # A running job has to stay the latest, which `cancel` and `wait` mean by default.
            if is_notable and is_new and not find_submission(record) and not live_holder(store):
                record.save(status.abandoned_with(error))
        raise


@contextlib.contextmanager
def _lease_with_rollback(record: JobRecord, may_remove: bool) -> Iterator[Lease]:
    """Hold the store, and take back the data that was added if the job is refused or not begun."""
    store, request_key = record.store, record.key("request")
    was_empty, existed = not store.names(""), store.fs.exists(store.root)
    started, leaves_nothing = time.monotonic(), False
    try:
        with writing(store, record.lease_name) as lease:
            before = {prefix: set(store.names(prefix)) for prefix in _ADDED_BY_JOBS}
            is_resumed = store.has(request_key)
            try:
                yield lease
            except CovecError as error:
                is_recent = time.monotonic() - started < _WORTH_KEEPING_SECONDS
                is_refused = isinstance(error, BadInputError) and is_recent and not is_resumed
                is_recorded = record.id in store.names("jobs")
                if (is_refused or not is_recorded) and lease.is_held():
                    if status := record.saved_status():
                        if status.version is not None:  # which needs its tokens and counts
                            raise
                        record.save(status.abandoned_with(error))
                        store.delete(request_key)  # so its id is free for the mended job
                    for prefix, names in before.items():
                        store.discard_all_but(prefix, names)
                    leaves_nothing = not is_recorded
                raise
    finally:
        if leaves_nothing and was_empty and may_remove:
            for key in store.names("") if existed else [""]:
                store.discard(key)


@contextlib.contextmanager
def _session(record: JobRecord, cluster: Cluster) -> Iterator[tuple[Lease, Client]]:
    store = record.store
    # On the user's cluster a task may outlive the job and write, so the store has to stay one.
    leasing = _lease_with_rollback(record, may_remove=cluster.is_local)
    with leasing as lease, cluster.connect() as client:
        if not cluster.is_local:
            check_workers(client, store, f"lease/{lease.epoch:08}.json")
        budget_of(client).check_least()
        yield lease, client


def _start_driver(record: JobRecord, lease: Lease, client: Client, detach: bool) -> None:
    record.store.delete(record.key("cancel"))
    record.save(replace(record.restarted(), detached=detach))
    if not detach:
        drive(record, lease, client, bars=True)
        return
    future = client.submit(drive_detached, record, key=f"covec-driver-{unique_name()}", priority=10)
    fire_and_forget(future)
    while lease.is_held():  # until the driver has taken over, so the store is never unguarded
        if future.done():
            future.result()
            break
        if client.status != "running":
            raise RetryableError("lost the Dask scheduler before the job started; resume it")
        time.sleep(0.05)


def _unfinished_job_for(store: Store, request: Request) -> JobRecord | None:
    for record in reversed(list_jobs(store)):
        if record.status().is_finished:
            break  # older jobs were overtaken
        saved = find_submission(record)
        if saved and saved.request == request and record.status().is_resumable:
            return record
    return None


def submit(
    store: Store,
    status: Status,
    asked: str,
    request: Request,
    stream: Any,
    *,
    cluster: Cluster,
    is_named: bool,
) -> JobRecord | None:
    """Run a new job, or the unfinished one with this very request. None if there is no work."""
    if stream is None and not is_named and (earlier := _unfinished_job_for(store, request)):
        resume(earlier, cluster)
        return earlier
    record = JobRecord(store, status.id)
    with (
        recording_refusal(store, status),
        precompiling(request) if cluster.is_local else contextlib.nullcontext(),
        _session(record, cluster) as (lease, client),
    ):
        if stream is not None:
            request = kind_of(request).keep_stream(store, client, stream, request)
        if kind_of(request).changes_nothing(store, request):
            return None
        if record.saved_status() is None or find_submission(record) is None:
            # The status makes it a job, so it comes last.
            store.replace(record.key("request"), Submission(asked, request))
            record.save(status)
        _start_driver(record, lease, client, cluster.detach)
    return record


def _resumable_status(record: JobRecord) -> Status:
    if (status := record.status()).abandoned:
        raise BadInputError(status.error)
    return status


def resume(record: JobRecord, cluster: Cluster) -> None:
    is_tokenised = _resumable_status(record).stage not in (None, "tokenise")
    for source in read_request(record).files:
        is_gone = "://" not in source.address and not os.path.exists(source.address)
        if not (is_gone and is_tokenised):
            check_unchanged(source)
    with _session(record, cluster) as (lease, client):
        if _resumable_status(record).stage is None:  # asked again, now that no prune can run
            record.store.delete(record.scratch)  # an interrupted prune may have left a part
        log.info("Resuming job %s", record.id)
        _start_driver(record, lease, client, cluster.detach)
