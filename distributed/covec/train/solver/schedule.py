"""Chooses every shortcut of a fit, from the statistics of its counts alone.

No other file decides one, and the forecast asks here too. `--solver exact` takes none.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from covec.settings.training import Counting, Fitting
from covec.store.schedule import Schedule

LARGE_CELLS = 5_000_000  # fewer are solved whole, which takes a few seconds at most

_HEAD_SHARE, _MOST_HEAD_WORDS = 1 / 5, 32_768
_LEAST_HEAD_WORDS = 8  # for each dimension
_LEAST_HEAD_COUNTS = 0.5  # the share of all counts that lets the head stand for the rest
_HEAD_HALVES = 8
# Rows of up to so many cells stay whole, at 100 dimensions or fewer.
_CURVATURE_CELLS, _HEAD_CELLS = 64, 256
_WITHOUT_UNSEEN = 8  # times as many: the unseen cells' curvature is exact, and steadies a row
_STALENESS = 0.02
_EXACT_STEP_TOLERANCE = 1e-5  # near what float32 can tell


@dataclass(frozen=True, kw_only=True)
class CountStatistics:
    words: int
    cells: int
    total: float  # of all counts
    counting: Counting | None  # None for imported counts
    # Where a head may end, each with its share of all counts. None in a forecast: anywhere.
    head_shares: Mapping[int, float] | None = None
    has_parent: bool = False
    only_adds_to_parent: bool = False  # so a word whose sum is as it was has its old contexts


def _head_words(counts: CountStatistics, dim: int) -> int:
    wanted = max(min(counts.words * _HEAD_SHARE, _MOST_HEAD_WORDS), _LEAST_HEAD_WORDS * dim)
    shares = counts.head_shares or {math.ceil(wanted): 1.0}
    head = next((end for end in shares if end >= wanted), 0)
    return head if 0 < head < counts.words and shares[head] >= _LEAST_HEAD_COUNTS else 0


def usual_tolerance(fitting: Fitting, counting: Counting | None, is_warm: bool = False) -> float:
    if counting and counting.is_sided:
        return 0.005 if is_warm else 0.002
    is_text = counting is None or counting.kind != "sequences"
    # After a warm start a sweep gains a fifth of what the last did, and scores have stopped rising.
    return 0.04 if is_warm and is_text and fitting.objective == "smoothed" else 0.005


def _exact(fitting: Fitting) -> Schedule:
    steps = fitting.dim + 1  # as many as a row has unknowns
    return Schedule(
        first_steps=steps,
        steps=steps,
        step_tolerance=_EXACT_STEP_TOLERANCE,
        tolerance=fitting.tolerance or 0.0,
    )


def _for_large(usual: Schedule, fitting: Fitting, counts: CountStatistics) -> Schedule:
    def at_this_dim(cells: int) -> int:
        return cells * max(fitting.dim, 100) // 100

    schedule = replace(usual, precision="bfloat16", guesses_preconditioner=True)
    # The ridge bounds a step in a direction that a sample misses. With much less, steps overshoot.
    usual_ridge = replace(fitting, ridge=None).resolved(1, counts.total, counts.counting).ridge
    if fitting.ridge is None or fitting.ridge >= (usual_ridge or 0) / 2:
        cells = at_this_dim(_CURVATURE_CELLS)
        schedule = replace(
            schedule,
            curvature_row_cells=cells,
            curvature_cells_without_unseen=_WITHOUT_UNSEEN * cells,
        )
    if counts.only_adds_to_parent and fitting.tolerance is None:
        schedule = replace(schedule, staleness=_STALENESS)
    if not counts.has_parent and (head := _head_words(counts, fitting.dim)):
        schedule = replace(
            schedule,
            head_words=head,
            head_halves=_HEAD_HALVES,
            head_row_cells=at_this_dim(_HEAD_CELLS),
            # In the first sweep the other words' rows meet only the head's.
            least_sweeps=2 if fitting.tolerance is None else 1,
        )
    if counts.has_parent or schedule.head_words:
        # A warm start needs few sweeps, and then the reported side gains by going last.
        schedule = replace(schedule, contexts_first=True, first_steps=3)
    return schedule


def schedule_for(fitting: Fitting, counts: CountStatistics) -> Schedule:
    """`fitting` is as the user chose it."""
    if fitting.solver == "exact":
        return _exact(fitting)
    # While the other side has yet to see the counts, one step is as good as two. Later,
    # over-relaxation anticipates its reply, and saves a third of the sweeps.
    schedule = Schedule(first_steps=1, steps=2, relaxation=1.4)
    if counts.cells >= LARGE_CELLS:
        schedule = _for_large(schedule, fitting, counts)
    if fitting.tolerance is not None:
        return replace(schedule, tolerance=fitting.tolerance)
    is_warm = schedule.contexts_first
    return replace(schedule, tolerance=usual_tolerance(fitting, counts.counting, is_warm))
