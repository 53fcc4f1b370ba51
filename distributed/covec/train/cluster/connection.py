"""Reaching a Dask cluster, and checking that it can do the job."""

import contextlib
import logging
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed import Client, KilledWorker, LocalCluster, Security
from distributed.comm import CommClosedError

from covec.contract.errors import BadInputError, CovecError, RetryableError
from covec.settings.jobs import Placing
from covec.store.files import Mark, Store
from covec.train.cluster.code_digests import code_digests
from covec.train.cluster.memory import Budget

_WAIT_SECONDS = 60
_GROWING_SECONDS = 600  # an autoscaler may have to start a machine
_UNLIMITED_THREAD_BYTES = 2_000_000_000  # assumed of a worker that has no limit
_NO_CHOSEN_LIMIT = "covec-guest"  # a resource that marks local workers without --memory-limit
# Each wake-up for Dask's own diagnostics takes the GIL from the tasks.
_QUIET = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "500ms"}

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Cluster(Placing):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory_limit is not None:
            try:
                limit = parse_bytes(self.memory_limit)
            except (ValueError, OverflowError):
                raise BadInputError(
                    f"--memory-limit must be a size such as 2GB, not {self.memory_limit!r}"
                ) from None
            Budget(limit, 1, 1).check_least()  # a worker below it would die as it starts

    @contextlib.contextmanager
    def connect(self) -> Iterator[Client]:
        with contextlib.ExitStack() as stack:
            client = self.client
            if self.is_local:
                try:
                    cluster = stack.enter_context(self._local())
                except RuntimeError as error:
                    raise CovecError(
                        f"the local workers did not start ({error}); a script that asks for "
                        "`workers` must train under `if __name__ == '__main__':`"
                    ) from None
                client = stack.enter_context(
                    Client(cluster, set_as_default=False, direct_to_workers=True)
                )
            elif client is None:
                client = stack.enter_context(self._remote())
            with naming_outages(client):
                yield client

    def _remote(self) -> Client:
        try:
            return Client(self.scheduler, set_as_default=False, timeout=_connect_timeout())
        except OSError as error:
            raise RetryableError(
                f"cannot reach the Dask scheduler at {self.scheduler}: {error.__cause__ or error}"
            ) from error
        except (ValueError, TypeError, RuntimeError) as error:
            raise BadInputError(f"cannot use --scheduler {self.scheduler}: {error}") from error

    @contextlib.contextmanager
    def _local(self) -> Iterator[LocalCluster]:
        # Threads start at once and share one cache, but only a process can be held to a limit.
        processes = self.workers is not None or self.memory_limit is not None
        with (
            dask.config.set(_QUIET),
            LocalCluster(
                processes=processes,
                n_workers=(self.workers or CPU_COUNT) if processes else 1,
                threads_per_worker=1 if processes else CPU_COUNT,
                memory_limit=parse_bytes(self.memory_limit) if self.memory_limit else "auto",
                resources={} if self.memory_limit else {_NO_CHOSEN_LIMIT: 1},
                protocol="tls://" if Security().require_encryption else "tcp://",
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address=None,
                scheduler_kwargs={"dashboard": False},
                # A task's failure reaches the user through us.
                silence_logs=logging.CRITICAL,
            ) as cluster,
        ):
            yield cluster


@contextlib.contextmanager
def naming_outages(client: Client) -> Iterator[None]:
    """Turn the many errors by which Dask shows that the cluster has failed into retryable ones."""
    try:
        yield
    except KilledWorker as error:
        raise RetryableError(
            "workers kept dying during one task; give them more memory, then resume the job"
        ) from error
    except CovecError:
        raise
    except Exception as error:
        outages = CancelledError, CommClosedError, ConnectionError
        is_outage = isinstance(error, outages) or isinstance(error.__cause__, outages)
        if client.status == "running" and not is_outage:
            raise
        raise RetryableError(
            "lost the connection to the Dask scheduler; resume the job when it is back"
        ) from error


def _connect_timeout() -> object:
    configured = dask.config.get("distributed.comm.timeouts.connect")
    return "10s" if configured == "30s" else configured  # Dask's default is long for a typo


def _worker_sizes(client: Client) -> list[tuple[int, int, bool]]:
    """Each worker's memory and threads and whether nobody chose its limit. Waits for one."""
    is_adaptive = getattr(client.cluster, "_adaptive", None) is not None
    patience = _GROWING_SECONDS if is_adaptive else _WAIT_SECONDS
    deadline, demand = time.monotonic() + patience, None
    while not (workers := client.scheduler_info(n_workers=-1)["workers"]):
        # An adaptive cluster starts a worker only for a task that waits.
        if demand is None or demand.done():
            demand = client.submit(int, pure=False)
        if time.monotonic() > deadline:
            demand.release()
            raise RetryableError(
                f"the Dask scheduler has had no worker for {patience} s; start one and try again"
            )
        time.sleep(0.1)
    return [
        (
            worker["memory_limit"] or worker["nthreads"] * _UNLIMITED_THREAD_BYTES,
            worker["nthreads"],
            _NO_CHOSEN_LIMIT in worker["resources"],
        )
        for worker in workers.values()
    ]


def budget_of(client: Client) -> Budget:
    sizes = _worker_sizes(client)
    limit, threads, is_guest = min(sizes, key=lambda size: size[0] / size[1])
    return Budget(limit, threads, sum(size[1] for size in sizes), is_guest)


def _store_problem(store: Store, key: str, dask_worker: Any) -> CovecError | None:
    try:
        if not store.has(key):
            return CovecError("it sees no store, or another one, at that address")
        probe = f"scratch/probe-{dask_worker.id}.json"
        store.replace(probe, Mark())
        store.discard(probe)
    except CovecError as error:
        return error
    return None


def _check_code(client: Client) -> None:
    def installed() -> tuple[str, dict[str, str]]:
        # A local function travels by value, so it runs whatever covec the worker has, or none.
        from importlib import metadata

        found = next((each.version for each in metadata.distributions(name="covec")), "none")
        try:
            from covec.train.cluster.code_digests import code_digests
        except ImportError:
            return found, {}
        return found, code_digests()

    ours, our_files = version("covec"), code_digests()
    for address, (theirs, their_files) in client.run(installed, on_error="ignore").items():
        if theirs != ours:
            raise BadInputError(
                f"the worker at {address} has covec {theirs}, but this is covec {ours}; "
                "install the same version everywhere"
            )
        if differing := sorted({name for name, _ in our_files.items() - their_files.items()}):
            others = f" and {len(differing) - 1} more" if len(differing) > 1 else ""
            raise BadInputError(
                f"the worker at {address} has another build of covec {ours}, which differs in "
                f"{differing[0]}{others}; install the same build everywhere, and restart it"
            )


def check_workers(client: Client, store: Store, fresh_key: str) -> None:
    """Refuse workers with another covec, or that cannot see `fresh_key` and write beside it."""
    _worker_sizes(client)  # which waits for one
    _check_code(client)
    for address, problem in client.run(_store_problem, store, fresh_key, on_error="return").items():
        if isinstance(problem, RetryableError):
            raise RetryableError(f"the worker at {address} {problem}; try again later")
        if problem and not isinstance(problem, OSError):  # a worker that has just left is no fault
            raise BadInputError(
                f"the worker at {address} cannot use the store {store}: {problem}; "
                "give a store that every worker can reach, such as an s3:// URL"
            )
