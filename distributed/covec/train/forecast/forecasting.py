"""From a request and its workers to a forecast."""

from dataclasses import replace

from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from covec.contract.errors import BadInputError
from covec.io.parts import plan_parts
from covec.store.files import Store
from covec.train.cluster.connection import Cluster
from covec.train.cluster.memory import Budget
from covec.train.forecast import costs, timing
from covec.train.forecast.disk_check import free_bytes
from covec.train.forecast.documents import forecast_documents
from covec.train.forecast.growth import Growth
from covec.train.forecast.result import Forecast, size_text
from covec.train.forecast.sample import take_sample
from covec.train.forecast.workers import cache_room, expected_budget, least_limit, peak_memory
from covec.train.forecast.workload import workload_of
from covec.train.request import Request


def _readers(request: Request) -> int:
    """How many tasks can read at once. A file that cannot be divided takes one."""
    largest = max(request.files, key=lambda file: file.size)
    total = sum(file.size for file in request.files)
    return max(1, round(total / max(largest.size, 1) * len(plan_parts(largest, request.reading))))


def _workers(budget: Budget) -> int:
    return max(1, budget.cluster_threads // budget.threads)


def _forecast_windows(request: Request, budget: Budget, readers: int, cores: int) -> Forecast:
    assert request.fitting is not None
    sample = take_sample(request)
    growth, warnings = Growth(sample, request.counting, request.vocab), []
    work = workload_of(request, growth, sample.corpus_tokens, budget)
    try:
        request.fitting.require_enough_words(work.size.words, request.counting)
    except BadInputError as error:
        warnings.append(str(error))
    least = least_limit(budget, work)
    try:
        cache_room(budget, work)
    except BadInputError as error:
        warnings.append(f"the workers are too small: {error}")
    enough = replace(budget, limit=max(budget.limit, least))
    work = workload_of(request, growth, sample.corpus_tokens, enough)

    reading = sample.seconds * sample.corpus_tokens / sample.tokens
    stages, disk = timing.stage_seconds(work, reading, readers, cores), costs.disk(work)
    return Forecast(
        sampled_tokens=sample.tokens,
        tokens=work.size.tokens,
        words=work.size.words,
        cells=work.size.cells,
        threads=budget.cluster_threads,
        seconds=timing.STARTING_SECONDS + sum(stages.values()),
        stage_seconds=stages,
        memory_limit=budget.limit,
        least_worker_memory=least,
        worker_memory=peak_memory(enough, work, least, _workers(budget)),
        driver_memory=costs.driver_memory(work),
        peak_disk=disk.peak,
        final_disk=disk.final,
        free_disk=None,
        warnings=warnings,
    )


def forecast(request: Request, cluster: Cluster, store: Store | None) -> Forecast:
    budget = expected_budget(cluster)
    cores = min(budget.cluster_threads, CPU_COUNT) if cluster.is_local else budget.cluster_threads
    of_kind = forecast_documents if request.documents else _forecast_windows
    found = of_kind(request, budget, _readers(request), cores)
    warnings, workers = list(found.warnings), _workers(budget)
    if cluster.is_local and workers * found.worker_memory + found.driver_memory > MEMORY_LIMIT:
        warnings.append(
            f"{workers} worker(s) of {size_text(found.worker_memory)} would not fit this machine's "
            f"{size_text(MEMORY_LIMIT)}; lower --workers or --memory-limit"
        )
    free = free_bytes(store) if store else None
    if free is not None and found.peak_disk > free:
        warnings.append(
            f"the disk of {store} has {size_text(free)} free, and the job needs about "
            f"{size_text(found.peak_disk)}; free some, or choose another --store"
        )
    return replace(found, free_disk=free, warnings=warnings)
