"""A job's driver: runs its stages under the store's lease, and records how it ends."""

import contextlib

from distributed import Client, worker_client
from threadpoolctl import threadpool_limits

from covec.contract.errors import (
    CheckFailedError,
    CovecError,
    DamagedStoreError,
    RetryableError,
)
from covec.store.counts import mark_latest, open_counts
from covec.store.jobs import JobCancelledError, JobRecord
from covec.store.lease import Lease
from covec.store.promotion import promote
from covec.store.versions import Version, current_number, list_versions, open_version
from covec.train.cluster.cache import clear_cache
from covec.train.cluster.connection import budget_of, naming_outages
from covec.train.cluster.memory import Budget
from covec.train.cluster.progress import Progress
from covec.train.cluster.tasks import Runner
from covec.train.kinds import kind_of
from covec.train.kinds.windows import keep_text
from covec.train.phrases import Found
from covec.train.phrases.stages import search
from covec.train.request import Promotion, Request, read_request


def _budget(record: JobRecord, client: Client) -> Budget:
    """The first attempt's, so that tasks match their receipts, unless the workers have shrunk."""
    budget = budget_of(client)
    first = record.store.settle(f"{record.scratch}/budget.json", budget)
    has_room = (
        budget.limit >= first.limit and budget.limit / budget.threads >= first.limit / first.threads
    )
    return first if has_room else budget


def _check(version: Version, promotion: Promotion) -> None:
    from covec.evaluate.check import objections

    store = version.store
    current = None if (number := current_number(store)) is None else open_version(store, number)
    if reasons := objections(version, current, promotion.checks, promotion.max_drift):
        raise CheckFailedError(
            f"version {version.number} was published but is not current: {'; '.join(reasons)}"
        )


def _promote(version: Version, replaces: int | None) -> None:
    def require_unchanged() -> None:
        # A job that was resumed late must not undo a newer version, or a rollback.
        if (current := current_number(version.store)) not in (replaces, version.number):
            raise CheckFailedError(
                f"version {version.number} was published but is not current: version {current} "
                "became current after this job was submitted; "
                "submit the job anew, or promote it yourself"
            )

    promote(version, require_unchanged)


def _run_stages(runner: Runner, record: JobRecord, request: Request) -> None:
    store, progress = runner.store, runner.progress
    if request.phrase_search == "list":
        found = search(runner, request, keep_text(runner, request))
        store.replace(record.key("phrases"), Found(found))
        return
    published = (each for each in list_versions(store) if each.description.job == record.id)
    if version := next(published, None) or kind_of(request).run(runner, request):
        progress.note(version=version.number, counts=version.description.counts)
        if request.promotion.is_checked:
            with progress.stage("check"):
                _check(version, request.promotion)
        if request.promotion.promote:
            progress.confirm()
            _promote(version, request.promotion.replaces)
    if progress.status.counts:
        mark_latest(store, open_counts(store, progress.status.counts))


def _state_after(error: BaseException) -> str:
    if isinstance(error, CheckFailedError):
        return "rejected"
    if isinstance(error, JobCancelledError):
        return "cancelled"
    if isinstance(error, RetryableError) or not isinstance(error, Exception):
        return "interrupted"
    return "failed"


def _with_remedy(record: JobRecord, error: DamagedStoreError) -> DamagedStoreError:
    store = record.store
    kind, name, *_ = *str(error).removeprefix(f"{store}/").split("/"), ""
    if kind == "scratch":
        store.delete(record.scratch)
        return DamagedStoreError(f"{error}; `covec resume` makes it again")
    if kind in ("tokens", "counts"):
        store.delete(record.scratch)  # its receipts may name the damaged object
        return DamagedStoreError(f"{error}; remove {store}/{kind}/{name} and give the corpus again")
    return error


def drive(record: JobRecord, lease: Lease, client: Client, *, bars: bool) -> None:
    request = read_request(record)
    progress = Progress(record, lease, record.restarted(), bars=bars)
    try:
        try:
            # One BLAS thread, so that no sum depends on the machine's cores.
            with threadpool_limits(1, "blas"), naming_outages(client):
                budget = _budget(record, client)
                runner = Runner(record.store, client, budget, progress, record.scratch)
                _run_stages(runner, record, request)
        except DamagedStoreError as error:
            lease.require()
            raise _with_remedy(record, error) from error
    except BaseException as error:
        with contextlib.suppress(CovecError):  # the store may be what failed
            message = str(error) if isinstance(error, CovecError) else repr(error)
            status = getattr(error, "exit_status", 1)
            progress.end(state=_state_after(error), error=message, exit_status=status)
        raise
    else:
        progress.end(state="succeeded", stage=None)
    finally:
        if progress.status.is_finished:
            record.store.discard(record.scratch)
        if client.status == "running":
            with contextlib.suppress(CovecError), naming_outages(client):
                client.run(clear_cache, on_error="ignore")


def drive_detached(record: JobRecord) -> None:
    """The driver as a task. If its worker dies, Dask starts it again, and it resumes."""
    status = record.saved_status()
    if status is None or status.state not in ("running", "interrupted"):
        return
    lease = Lease(record.store, record.lease_name, supersede=True)
    try:
        with worker_client() as client, contextlib.suppress(CovecError):  # it is in the record
            drive(record, lease, client, bars=False)
    finally:
        lease.release()
