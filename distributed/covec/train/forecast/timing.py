"""A coarse guess at a job's time. Only reading is measured, on the corpus's sample."""

import math

from covec.train.forecast.workload import Workload

STARTING_SECONDS = 2.0  # imports and the cluster
_STAGE_SECONDS = 0.2  # its first tasks, and its records

# Seconds of one core of a recent server.
_TOKEN = 40e-9  # to look it up
_SORTED_TOKEN = 1500e-9  # to order an event, or to find phrases
_PAIR = 10e-9  # to count it
_CELL = 30e-9  # to pack, merge or load it
_CELL_FLOAT = 0.1e-9  # in one pass over a cell, for each dimension
_WORD_FLOAT = 150e-9  # in a sweep, or in spelling

_EXACT_STEPS = 12  # after which conjugate gradients have usually converged


def _sweeps(work: Workload) -> int:
    assert work.request.fitting is not None
    most, schedule = work.request.fitting.sweeps, work.schedule
    if not schedule.tolerance:
        return most
    # The second sweep gains about 4%, and each later one half of what the last did.
    return min(most, 2 + max(0, math.ceil(math.log2(0.04 / schedule.tolerance))))


def stage_seconds(work: Workload, reading: float, readers: int, cores: int) -> dict[str, float]:
    """`reading` is the seconds that one of the `readers` would take for the whole corpus."""
    (tokens, words, cells, pairs), request, schedule = work.size, work.request, work.schedule
    visits = 2 * cells * (work.factors - 1)  # in a sweep
    passes = 1 + (0.5 if schedule.curvature_row_cells else min(schedule.steps, _EXACT_STEPS))
    rows = words * work.dim * _WORD_FLOAT
    sweep = visits * (passes * work.dim * _CELL_FLOAT + _CELL / 2) + rows
    one_core = {
        "tokenise": reading * cores / min(readers, cores),
        "phrases": bool(request.phrase_search) * tokens * _SORTED_TOKEN,
        "vocabulary": tokens * _TOKEN,
        "order": bool(request.events) * tokens * _SORTED_TOKEN,
        "count": work.matrices * (pairs * _PAIR + (work.run_cells or cells) * _CELL),
        "merge": work.matrices * work.run_cells * _CELL,
        "start": sweep * (0.7 if schedule.head_words else 0.2),
        "sweeps": _sweeps(work) * sweep,
        "spelling": work.is_spelled * rows,
        "publish": cores * rows / 2,  # by the driver alone
    }
    return {name: cost / cores + _STAGE_SECONDS for name, cost in one_core.items() if cost}
