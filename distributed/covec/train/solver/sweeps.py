"""The loop of sweeps, with a checkpoint after each half."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from covec.model import gauge
from covec.settings.declaring import added
from covec.store.counts import Counts
from covec.train.cluster.tasks import Runner
from covec.train.solver.bands import Partitions, head_partitions, partitions_of, wide_partitions
from covec.train.solver.factors import DivergenceError, Factor, SavedFactor
from covec.train.solver.half_sweep import half_sweep
from covec.train.solver.problem import CONTEXTS, WORDS, Parent, Problem
from covec.train.solver.start import aligned, starting_factors

# For the estimate of time left, when the tolerance decides.
_USUAL_SWEEPS = 5
_USUAL_WARM_SWEEPS = 2
# The share by which an objective can seem to rise, through rounding or the rows that it leaves out.
_NOISE = {"exact": 1e-4, "estimated": 1e-3, "partial": 1e-3}
_ROUNDING = 1e-5  # of float32 sums, which nearly cancel in a close fit

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class State:
    halves: int  # finished half-sweeps
    factors: list[Factor]
    objectives: list[float]  # at the start, then after each sweep
    # Before and after the last half-sweep. The first is measured, even where the second is not.
    last_half: tuple[float, float] | None = None
    rounding: float = 0.0  # how far off those may be, however small they are


@dataclass(frozen=True)
class _Checkpoint:
    factors: list[SavedFactor]
    objectives: list[float]
    last_half: tuple[float, float] | None = added(None)


def _folder(runner: Runner, problem: Problem, halves: int) -> str:
    return f"{runner.scratch}/factors{'-exact' if problem.is_exact else ''}/{halves}"


def _checkpoints(runner: Runner, problem: Problem) -> str:
    """Those of another solver, or of a fit that takes the sides in another order, are of no use."""
    variant = "-exact" if problem.is_exact else "-near" if problem.schedule.contexts_first else ""
    return f"{runner.scratch}/checkpoints{variant}"


def _restore(runner: Runner, problem: Problem, halves: int) -> State:
    saved = runner.store.read(f"{_checkpoints(runner, problem)}/{halves:08}.json", _Checkpoint)
    factors = [Factor.load(runner.store, factor) for factor in saved.factors]
    return State(halves, factors, saved.objectives, saved.last_half)


def _checkpoint(runner: Runner, problem: Problem, state: State) -> State:
    runner.progress.confirm()
    store, folder = runner.store, _folder(runner, problem, state.halves)
    factors = [factor.save(store, folder) for factor in state.factors]
    saved = _Checkpoint(factors, state.objectives, state.last_half)
    if not store.create(f"{_checkpoints(runner, problem)}/{state.halves:08}.json", saved):
        return _restore(runner, problem, state.halves)
    if state.halves > 2:  # the start is kept, for `aligned`
        store.discard(_folder(runner, problem, state.halves - 2))
    return state


def _penalty(problem: Problem, factors: list[Factor]) -> float:
    squares = sum(np.trace(factor.moments.plain[:-2, :-2]) for factor in factors)
    return float(problem.ridge * squares)


def _advance(
    runner: Runner, problem: Problem, partitions: Partitions, state: State, folder: str
) -> State:
    side, factors = problem.schedule.side(state.halves), list(state.factors)
    solved = half_sweep(
        runner, problem, partitions[side], state.halves, factors[side], factors[1 - side], folder
    )
    before, objectives = solved.loss_before + _penalty(problem, factors), state.objectives
    factors[side] = solved.factor
    if state.halves % 2:
        balance = gauge.canonical(factors[WORDS].moments.plain, factors[CONTEXTS].moments.plain)
        factors = list(map(Factor.moved, factors, balance))
    after = solved.loss_after + _penalty(problem, factors)
    if state.halves == 1 and not objectives:  # an earlier release's checkpoint may have the start
        # The first half may have left rows out, so its gain is added to the second's measure.
        objectives = [before + (state.last_half[0] - state.last_half[1] if state.last_half else 0)]
    if state.halves % 2:
        objectives = [*objectives, after]
    return State(
        state.halves + 1, factors, objectives, (before, after), _ROUNDING * solved.loss_at_zero
    )


def _require_no_rise(problem: Problem, old: State, new: State) -> None:
    """Compares only values that were summed over the same cells."""
    schedule, pairs = problem.schedule, []
    if new.halves % 2 == 0:
        pairs.append(new.objectives[-2:])
    saw_all_cells = not schedule.staleness and not (schedule.head_words and old.halves == 1)
    if old.last_half and new.last_half and saw_all_cells:
        pairs.append([old.last_half[0], new.last_half[0]])
    for before, after in pairs:
        if after - before > _NOISE[schedule.objective_kind] * abs(before) + new.rounding:
            raise DivergenceError(
                f"the objective rose from {before:.7g} to {after:.7g} in sweep "
                f"{(new.halves + 1) // 2}"
            )


def _start(runner: Runner, problem: Problem, counts: Counts, parent: Parent | None) -> State:
    """A head is fitted on a sample of its cells, at a fraction of the cost of one whole sweep."""
    folder, schedule = _folder(runner, problem, 0), problem.schedule
    if schedule.head_words:
        problem = problem.of_head()
        partitions = head_partitions(counts, schedule.head_words, schedule.head_row_cells)
    else:
        reads_no_cell = schedule.guesses_preconditioner
        partitions = wide_partitions(counts) if reads_no_cell else partitions_of(counts)
    runner.progress.expect(sum(map(len, partitions)) * (1 + schedule.head_halves // 2))
    state = State(0, starting_factors(runner, problem, partitions, parent, folder), [])
    for _ in range(schedule.head_halves):
        state = _advance(runner, problem, partitions, state, folder)
    return State(0, state.factors, [])


def _is_finished(problem: Problem, state: State) -> bool:
    if state.halves == 0 or state.halves % 2:
        return False
    (before, after), schedule, sweeps = state.objectives[-2:], problem.schedule, state.halves // 2
    has_converged = schedule.tolerance > 0 and before - after <= schedule.tolerance * abs(before)
    return (has_converged and sweeps >= schedule.least_sweeps) or sweeps >= problem.settings.sweeps


def _halves_left(problem: Problem, halves: int) -> int:
    sweeps, schedule = problem.settings.sweeps, problem.schedule
    if schedule.tolerance:
        usual = _USUAL_WARM_SWEEPS if schedule.contexts_first else _USUAL_SWEEPS
        sweeps = min(sweeps, max(usual, halves // 2 + 1))
    return 2 * sweeps - halves


def _report(runner: Runner, problem: Problem, state: State) -> None:
    sweep, objectives, kind = (
        state.halves // 2,
        state.objectives[1:],
        problem.schedule.objective_kind,
    )
    runner.progress.note(
        sweep=sweep, objective=objectives[-1], objectives=objectives, objective_kind=kind
    )
    log.info("Sweep %d: objective %.7g%s", sweep, objectives[-1], f" ({kind})" * (kind != "exact"))


def run_sweeps(runner: Runner, problem: Problem, counts: Counts, parent: Parent | None) -> State:
    """Until the objective converges. Raises `DivergenceError` if it rises."""
    progress, partitions = runner.progress, partitions_of(counts)
    if saved := runner.store.numbers(_checkpoints(runner, problem)):
        state = _restore(runner, problem, saved[-1])
        log.info("Resuming after %d half-sweeps", state.halves)
    else:
        with progress.stage("start"):
            state = _checkpoint(runner, problem, _start(runner, problem, counts, parent))
    with progress.stage("sweeps"):
        while not _is_finished(problem, state):
            halves = range(state.halves, state.halves + _halves_left(problem, state.halves))
            progress.expect(sum(len(partitions[problem.schedule.side(half)]) for half in halves))
            folder = _folder(runner, problem, state.halves + 1)
            advanced = _advance(runner, problem, partitions, state, folder)
            _require_no_rise(problem, state, advanced)
            state = _checkpoint(runner, problem, advanced)
            if state.halves % 2 == 0:
                _report(runner, problem, state)
    if parent is None:
        return state
    with progress.stage("align"):
        factors = aligned(runner, state.factors, _restore(runner, problem, 0).factors)
    return replace(state, factors=factors)
