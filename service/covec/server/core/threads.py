"""The thread pools in which a process computes its answers."""

import os
from concurrent.futures import ThreadPoolExecutor

import faiss

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Few, since each takes the GIL ahead of the loops that answer health checks. A search holds it for
# about a third of its time, so more would add nothing.
SEARCH_THREADS = min(CORES, 4)


def search_on_one_core() -> None:
    """For each thread that searches: requests are the unit of parallelism."""
    faiss.omp_set_num_threads(1)


class ThreadPools:
    def __init__(self) -> None:
        self.short = ThreadPoolExecutor(max(8, CORES), "covec-query", search_on_one_core)
        # Long work has a pool of its own, so that short requests never queue behind it.
        self.bulk = ThreadPoolExecutor(SEARCH_THREADS, "covec-search", search_on_one_core)
        # Under overload long work runs one job at a time, which leaves time to refuse calls.
        self.overloaded = ThreadPoolExecutor(1, "covec-overloaded", search_on_one_core)

    def close(self) -> None:
        for pool in (self.short, self.bulk, self.overloaded):
            pool.shutdown(wait=False, cancel_futures=True)
