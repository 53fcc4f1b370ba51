"""The answer of `plan`."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """What a job is expected to need, in a store that keeps nothing of it yet. Sizes are bytes."""

    sampled_tokens: int
    tokens: int
    words: int
    cells: int
    threads: int  # of all the workers
    seconds: float
    stage_seconds: dict[str, float]  # by the names that a job's status gives them
    memory_limit: int  # of the tightest worker
    least_worker_memory: int  # the lowest limit at which the job runs
    worker_memory: int  # at its peak, with what it caches
    driver_memory: int
    peak_disk: int
    final_disk: int
    free_disk: int | None  # where the store is, if one was named and is local
    warnings: list[str]  # why the job may not run


def size_text(size: float) -> str:
    unit, name = (1e12, "TB") if size >= 1e12 else (1e9, "GB") if size >= 1e9 else (1e6, "MB")
    return f"{size / unit:,.{0 if size >= 10 * unit else 1}f} {name}"
