"""How a job's driver runs tasks on the cluster."""

import functools
import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from distributed import Client, Future
from threadpoolctl import ThreadpoolController

from covec.contract.errors import DamagedStoreError, RetryableError
from covec.io.allocator import keep_some_freed_memory
from covec.store.files import Store
from covec.store.records import digest
from covec.train.cluster.cache import shrink_cache
from covec.train.cluster.memory import Budget
from covec.train.cluster.progress import Progress

Result = TypeVar("Result")
Item = TypeVar("Item")

_MOST_GROUPED = 8  # progress shows, and cancelling takes effect, between groups
_PATIENCE_SECONDS = 2  # before asking after the workers
_WORKERLESS_SECONDS = 600  # long enough for an autoscaler to replace them


def batched(items: Iterable[Item], size: Callable[[Item], int], limit: int) -> list[list[Item]]:
    """Consecutive items in batches within the limit. An item above it stands alone."""
    batches: list[list[Item]] = []
    total = 0
    for item in items:
        total += size(item)
        if not batches or total > limit:
            batches.append([])
            total = size(item)
        batches[-1].append(item)
    return batches


@functools.cache
def _prepare_process() -> ThreadpoolController:
    # Dask has all freed memory handed back at once, so each temporary would be faulted in anew.
    if "MALLOC_TRIM_THRESHOLD_" in os.environ:
        keep_some_freed_memory()
    return ThreadpoolController()


def _call(function: Callable[..., Result], store: Store, packed: Callable[[], Any]) -> list[Result]:
    _prepare_process().limit(limits=1, user_api="blas")  # threads would reorder BLAS's sums
    return [function(store, *call) for call in packed()]


def _shrinking_groups(calls: Sequence[tuple], threads: int) -> Iterator[Sequence[tuple]]:
    """Dask spends milliseconds on each task. The last are single calls, so threads end together."""
    start = 0
    while start < len(calls):
        size = min(max((len(calls) - start) // (2 * threads), 1), _MOST_GROUPED)
        for _ in range(min(threads, len(calls) - start)):
            yield calls[start : (start := start + size)]


def _once(store: Store, receipts: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Run a task unless it has left a receipt. Of two attempts, the first to finish counts."""
    key = f"{receipts}/{function.__name__}-{digest(repr(arguments))}.json"
    receipt = store.find(key, get_type_hints(function)["return"])
    return receipt or store.settle(key, function(store, *arguments))


@dataclass(frozen=True)
class Runner:
    store: Store
    client: Client
    budget: Budget
    progress: Progress
    scratch: str  # the job's prefix for what no finished stage needs

    def run(
        self, function: Callable[..., Result], calls: Sequence[tuple], *, sticky: bool = False
    ) -> Iterator[Result]:
        """`function(store, *call)` for each call, with results in the calls' order.

        `sticky` calls are short and repeated. They go in groups, and each prefers the worker
        that had its place last time, and so its cache.
        """
        futures: deque[Future] = deque()
        try:
            workers = sorted(self.client.nthreads().items()) if sticky else []
            homes = itertools.cycle([name for name, threads in workers for _ in range(threads)])
            threads = self.budget.cluster_threads
            waiting = _shrinking_groups(calls, threads) if sticky else iter(zip(calls))
            # Results wait in memory for their turn, so only so many are asked for at once.
            room = max(128, 8 * threads) // (_MOST_GROUPED // 2 if sticky else 1)
            while True:
                for group in itertools.islice(waiting, room - len(futures)):
                    futures.append(self._submit(function, group, next(homes, None)))
                if not futures:
                    return
                for result in self._wait(futures.popleft()).result():
                    self.progress.advance()
                    yield result
        except DamagedStoreError:
            # The driver will clear the scratch space, and no task may write there after that.
            for future in futures:
                self._wait(future)
            raise
        finally:
            for future in futures:
                future.release()

    def each_once(
        self, function: Callable[..., Result], calls: Sequence[tuple]
    ) -> Iterator[Result]:
        """As `run`, for tasks that return a record, which is kept for a resumed job."""
        self.progress.expect(len(calls))
        return self.run(_once, [(f"{self.scratch}/receipts", function, *call) for call in calls])

    def run_once(self, function: Callable[..., Result], calls: Sequence[tuple]) -> list[Result]:
        return list(self.each_once(function, calls))

    def _submit(
        self, function: Callable[..., Any], calls: Sequence[tuple], home: str | None
    ) -> Future:
        placement = {"workers": [home], "allow_other_workers": True} if home else {}
        # Packed, or Dask would search every list and dict in the arguments for tasks.
        packed = functools.partial(tuple, calls)
        return self.client.submit(_call, function, self.store, packed, pure=False, **placement)

    def _revive_workers(self) -> bool:
        """Dask cannot spill our caches, so a worker that they paused would stay so for ever.

        Returns whether any worker is running.
        """
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        if paused := [name for name, worker in workers.items() if worker["status"] == "paused"]:
            self.client.run(shrink_cache, workers=paused, on_error="ignore")
        return any(worker["status"] == "running" for worker in workers.values())

    def _wait(self, future: Future) -> Future:
        # Not `result(timeout=...)`, which can fail if the time runs out as the result arrives.
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        self.progress.check()
        asked = seen_working = time.monotonic()
        while not finished.wait(0.25):
            self.progress.check()
            if self.client.status != "running":
                raise CancelledError
            if time.monotonic() - asked > _PATIENCE_SECONDS:
                asked = time.monotonic()
                if self._revive_workers():
                    seen_working = asked
                elif asked - seen_working > _WORKERLESS_SECONDS:
                    raise RetryableError(
                        f"every worker has been gone, or paused for lack of memory, for "
                        f"{_WORKERLESS_SECONDS} s; start some, then resume the job"
                    )
        return future
