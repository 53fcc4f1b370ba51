"""The cost model: what a unit of each stage's work takes in time, disk and memory.

`benchmarks/scale.py` prints what it predicts beside what a job took.
"""

import math
from typing import NamedTuple

from covec.store.counts import BLOCK_ROWS
from covec.train.forecast.speed import Speed
from covec.train.forecast.workload import Workload
from covec.train.solver.loading import WEIGHED_CELL_BYTES, head_cells
from covec.train.solver.problem import HEAD_HALVES, LARGE_CELLS, least_head

# Nanoseconds of one core, on a machine where `Speed.pair` is the first of them.
_REFERENCE_PAIR = 4.8
_STARTING = 1.6e9  # imports and the cluster
_STAGE = 0.2e9  # its first tasks, and its records
_HALF = 0.06e9  # the frame and checkpoint of a half-sweep, while the workers wait
_DICTIONARY_TOKEN = 40
_PHRASE_TOKEN = 1500
_ORDERED_EVENT = 1500
_COUNTED_TOKEN, _COUNTED_PAIR, _PACKED_CELL = 80, 6, 30
_MERGED_CELL = 40
_LOADED_CELL = 14  # read, unpacked and weighed
_ROW_FLOAT, _ROW_SQUARE = 50, 0.3  # in a half-sweep: for each dimension, and each pair of them
_SPELLED_FLOAT, _PUBLISHED_FLOAT = 190, 25

# Multiples of what was measured here.
_READING = 1.6  # of the sample's seconds for a token
_SOLVING, _SAMPLED_SOLVING = 1.8, 0.8  # of `Speed.cell`; a large fit samples its later passes
_CACHED_WORDS, _SOLVING_GROWTH = 50_000, 0.1  # more words slow a cell down by this power

_HEAD_CELLS_SHARE = 0.6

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


def _head_words(work: Workload) -> float:
    """Those that a large fit starts with."""
    _, words, cells, _ = work.size
    return min(words, least_head(words, work.dim)) if cells >= LARGE_CELLS else 0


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
    heads = (1 + HEAD_HALVES / 2) * 4 * _head_words(work) * work.dim
    scratch = work.factors * (factor + heads) + work.is_spelled * (factor + ngrams)
    peak = max(ordering, counts + max(work.run_cells * _RUN_CELL, version + scratch))
    return Disk(round(kept + peak), round(kept + counts + version))


def weighed_bytes(work: Workload) -> int:
    return work.size.cells * work.matrices * (work.factors - 1) * WEIGHED_CELL_BYTES


def cached_bytes(work: Workload, room: int, workers: int) -> int:
    """The cells that one worker keeps between sweeps: weighed if they fit, or else packed."""
    weighed = weighed_bytes(work)
    return min(
        room, round(weighed * (1 if weighed <= room else _CELL / WEIGHED_CELL_BYTES) / workers)
    )


def worker_memory(least_limit: int, counted_tokens: int, fitting_bytes: int) -> int:
    held = max(counted_tokens * _COUNTED_TOKEN_BYTES, fitting_bytes)
    return round(least_limit * _USED_SHARE + held)


def driver_memory(work: Workload) -> int:
    block = min(work.size.words, BLOCK_ROWS) * work.dim * _DRIVER_BLOCK_FLOAT
    return round(_DRIVER + work.size.words * _DRIVER_WORD + block)


def _sweeps(work: Workload, has_head: bool) -> int:
    assert work.request.fitting is not None
    fitting = work.request.fitting.resolved(1, work.size.pairs, work.request.counting, has_head)
    if not fitting.tolerance:
        return fitting.sweeps
    # What the second sweep gains, and by what factor each later one gains less.
    gain, decline = (0.02, 4) if has_head else (0.04, 2)
    return min(fitting.sweeps, 2 + max(0, math.ceil(math.log(gain / fitting.tolerance, decline))))


def _fitting(work: Workload, cell: float, cores: int, is_cached: bool) -> tuple[float, float]:
    """The start and the sweeps, given `Speed.cell` in the table's unit."""
    _, words, cells, _ = work.size
    head, visited = _head_words(work), 2 * cells * (work.factors - 1)  # in a sweep
    row = work.factors * work.dim * (_ROW_FLOAT + work.dim * _ROW_SQUARE)
    loading = weighed_bytes(work) / WEIGHED_CELL_BYTES * _LOADED_CELL  # all of them, once
    solving = cell * max(1, words / _CACHED_WORDS) ** _SOLVING_GROWTH
    solving *= _SAMPLED_SOLVING if head else _SOLVING
    sweep = visited * (solving + (not is_cached) * _LOADED_CELL) + words * row + 2 * _HALF * cores
    if not head:
        return loading, _sweeps(work, has_head=False) * sweep
    sampled = math.sqrt(head_cells(work.dim) * head * visited / 2 * _HEAD_CELLS_SHARE)
    start = loading + HEAD_HALVES * (
        sampled * cell * (work.factors - 1) + head * row / 2 + _HALF * cores
    )
    return start, is_cached * loading + _sweeps(work, has_head=True) * sweep


def stage_seconds(
    work: Workload, speed: Speed, reading: float, readers: int, cores: int, is_cached: bool
) -> dict[str, float]:
    """`reading` is the seconds that one of the `readers` would take for the whole corpus."""
    (tokens, words, cells, pairs), request = work.size, work.request
    unit = speed.pair / _REFERENCE_PAIR  # seconds here, for one of the table's nanoseconds
    counted = tokens * _COUNTED_TOKEN + pairs * _COUNTED_PAIR
    start, sweeps = _fitting(work, speed.cell / unit, cores, is_cached)
    stages = {
        "tokenise": _READING * reading / unit / min(readers, cores),
        "phrases": bool(request.phrase_search) * tokens * _PHRASE_TOKEN / cores,
        "vocabulary": tokens * _DICTIONARY_TOKEN / cores,
        "order": bool(request.events) * tokens * _ORDERED_EVENT / cores,
        "count": work.matrices * (counted + (work.run_cells or cells) * _PACKED_CELL) / cores,
        "merge": work.matrices * work.run_cells * _MERGED_CELL / cores,
        "start": start / cores,
        "sweeps": sweeps / cores,
        "spelling": work.is_spelled * words * work.dim * _SPELLED_FLOAT / cores,
        "publish": (work.factors + 1) * words * work.dim * _PUBLISHED_FLOAT,
    }
    return {name: (cost + _STAGE) * unit for name, cost in stages.items() if cost}


def starting_seconds(speed: Speed) -> float:
    return _STARTING * speed.pair / _REFERENCE_PAIR
