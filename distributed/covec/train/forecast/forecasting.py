"""From a request and its workers to a forecast."""

from dataclasses import replace

from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from covec.contract.errors import BadInputError
from covec.io.parts import plan_parts
from covec.store.files import Store
from covec.train.cluster.connection import Cluster
from covec.train.forecast import costs, timing
from covec.train.forecast.disk_check import free_bytes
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


def forecast(request: Request, cluster: Cluster, store: Store | None) -> Forecast:
    assert request.fitting is not None
    sample, budget = take_sample(request), expected_budget(cluster)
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

    workers = max(1, budget.cluster_threads // budget.threads)
    worker_memory, driver_memory = (
        peak_memory(enough, work, least, workers),
        costs.driver_memory(work),
    )
    if cluster.is_local and workers * worker_memory + driver_memory > MEMORY_LIMIT:
        warnings.append(
            f"{workers} worker(s) of {size_text(worker_memory)} would not fit this machine's "
            f"{size_text(MEMORY_LIMIT)}; lower --workers or --memory-limit"
        )

    threads = budget.cluster_threads
    cores = min(threads, CPU_COUNT) if cluster.is_local else threads
    reading = sample.seconds * sample.corpus_tokens / sample.tokens
    stages = timing.stage_seconds(work, reading, _readers(request), cores)

    disk, free = costs.disk(work), free_bytes(store) if store else None
    if free is not None and disk.peak > free:
        warnings.append(
            f"the disk of {store} has {size_text(free)} free, and the job needs about "
            f"{size_text(disk.peak)}; free some, or choose another --store"
        )
    return Forecast(
        sampled_tokens=sample.tokens,
        tokens=work.size.tokens,
        words=work.size.words,
        cells=work.size.cells,
        threads=threads,
        seconds=timing.STARTING_SECONDS + sum(stages.values()),
        stage_seconds=stages,
        memory_limit=budget.limit,
        least_worker_memory=least,
        worker_memory=worker_memory,
        driver_memory=driver_memory,
        peak_disk=disk.peak,
        final_disk=disk.final,
        free_disk=free,
        warnings=warnings,
    )
