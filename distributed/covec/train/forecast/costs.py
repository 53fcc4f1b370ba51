"""The disk and memory that a job takes. They decide whether it can run, so they are precise.

`benchmarks/scale.py` prints what this predicts beside what a job took.
"""

from typing import NamedTuple

from covec.store.counts import BLOCK_ROWS
from covec.train.forecast.workload import Workload
from covec.train.solver.loading import WEIGHTED_CELL_BYTES

# Bytes.
_TOKEN, _EVENT, _SORTED_EVENT = 1.9, 22, 14
_CELL, _RUN_CELL = 2.6, 2.8
_WORD = 30
_NGRAMS_A_WORD, _MOST_NGRAMS = 1.2, 200_000
_COUNTED_TOKEN_BYTES = 8
_DRIVER, _DRIVER_WORD, _DRIVER_BLOCK_FLOAT = 190e6, 100, 32
_USED_SHARE = 0.7  # of the least limit, which has a margin


class Disk(NamedTuple):
    peak: int
    final: int


def disk(work: Workload) -> Disk:
    tokens, words, cells, _ = work.size
    kept = tokens * _TOKEN * (2 if work.request.phrase_search else 1)
    ordering = 0
    if work.request.events:
        kept, ordering = kept + tokens * _EVENT, tokens * _SORTED_EVENT
    counts = work.matrices * cells * _CELL + words * _WORD
    factor = 4 * words * work.dim
    ngrams = 4 * min(words * _NGRAMS_A_WORD, _MOST_NGRAMS) * work.dim
    version = (work.factors + 1) * factor + work.is_spelled * ngrams
    # The last factors stay until the job ends, as do all the head's, and spelling's arrays.
    heads = (1 + work.schedule.head_halves / 2) * 4 * work.schedule.head_words * work.dim
    scratch = work.factors * (factor + heads) + work.is_spelled * (factor + ngrams)
    peak = max(ordering, counts + max(work.run_cells * _RUN_CELL, version + scratch))
    return Disk(round(kept + peak), round(kept + counts + version))


def _weighted_bytes(work: Workload) -> int:
    return work.size.cells * work.matrices * (work.factors - 1) * WEIGHTED_CELL_BYTES


def cached_bytes(work: Workload, room: int, workers: int) -> int:
    """The cells that one worker keeps between sweeps: weighted if they fit, or else packed."""
    weighted = _weighted_bytes(work)
    return min(
        room, round(weighted * (1 if weighted <= room else _CELL / WEIGHTED_CELL_BYTES) / workers)
    )


def worker_memory(least_limit: int, counted_tokens: int, fitting_bytes: int) -> int:
    held = max(counted_tokens * _COUNTED_TOKEN_BYTES, fitting_bytes)
    return round(least_limit * _USED_SHARE + held)


def driver_memory(work: Workload) -> int:
    block = min(work.size.words, BLOCK_ROWS) * work.dim * _DRIVER_BLOCK_FLOAT
    return round(_DRIVER + work.size.words * _DRIVER_WORD + block)
