"""Threads within one task, for work that cannot be cut into tasks while other cores wait for it."""

import contextlib
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

from dask.system import CPU_COUNT
from distributed import get_worker

Result = TypeVar("Result")

_threads = ContextVar("threads", default=1)


@contextlib.contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Let `concurrently` use so many here, if this machine has the cores."""
    token = _threads.set(min(count, CPU_COUNT))
    try:
        yield
    finally:
        _threads.reset(token)


def worker_threads() -> int:
    try:
        return get_worker().state.nthreads
    except ValueError:  # this is no task
        return 1


def concurrently(calls: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """The calls' results in order. Outside `using_threads`, each is made as it is asked for."""
    if (threads := _threads.get()) == 1:
        yield from map(operator.call, calls)
        return
    with ThreadPoolExecutor(threads, "covec-task") as pool:
        started: deque[Future[Result]] = deque()
        for call in calls:
            started.append(pool.submit(call))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
