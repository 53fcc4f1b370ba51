"""The workers that a job would get, and whether they are large enough."""

import bisect
from dataclasses import replace

from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed.system import MEMORY_LIMIT

from covec.contract.errors import BadInputError
from covec.store.counts import BLOCK_CELLS
from covec.store.events import PIECE_EVENTS
from covec.train.cluster.connection import Cluster, budget_of
from covec.train.cluster.memory import MB, Allowance, Budget, fixed_bytes
from covec.train.forecast import costs
from covec.train.forecast.workload import Workload

_LIMITS = range(10 * MB, 10**14, 10 * MB)


def expected_budget(cluster: Cluster) -> Budget:
    """A local cluster is not started; any other is asked."""
    if not cluster.is_local:
        with cluster.connect() as client:
            return budget_of(client)
    if cluster.workers is None and cluster.memory_limit is None:
        return Budget(MEMORY_LIMIT, CPU_COUNT, CPU_COUNT, is_guest=True)
    limit = parse_bytes(cluster.memory_limit) if cluster.memory_limit else MEMORY_LIMIT // CPU_COUNT
    return Budget(
        min(limit, MEMORY_LIMIT), 1, cluster.workers or CPU_COUNT, not cluster.memory_limit
    )


def cache_room(budget: Budget, work: Workload) -> Allowance:
    """What a worker may cache. Raises what the job would, if a stage does not fit."""
    tokens, words, cells, _ = work.size
    assert work.request.fitting is not None
    budget.check_least()
    if work.request.events:
        budget.sorting_events(words, min(tokens, PIECE_EVENTS))
    budget.counting_tokens(words)
    band, is_sided = min(cells, BLOCK_CELLS // 2), work.request.counting.is_sided
    return budget.fitting_cache(
        words, work.request.fitting, band, is_sided, work.schedule.precision == "bfloat16"
    )


def least_limit(budget: Budget, work: Workload) -> int:
    def is_enough(limit: int) -> bool:
        try:
            cache_room(replace(budget, limit=limit), work)
        except BadInputError:
            return False
        return True

    return _LIMITS[bisect.bisect_left(_LIMITS, True, key=is_enough)]


def peak_memory(budget: Budget, work: Workload, least: int, workers: int) -> int:
    """The memory that a worker needs, plus the larger of counting's and fitting's optional use."""
    tokens, words, *_ = work.size
    allowance = cache_room(budget, work)
    counted = min(tokens, budget.counting_tokens(words) * budget.threads)
    fixed = allowance.holds_fixed * fixed_bytes(
        words * (work.factors - 1), work.dim, work.schedule.precision == "bfloat16"
    )
    fitting = fixed + costs.cached_bytes(work, allowance.cells, workers)
    return costs.worker_memory(least, counted, fitting)
