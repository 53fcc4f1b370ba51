"""The loop of sweeps, with a checkpoint after each half."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from covec.model import gauge
from covec.store.counts import Counts
from covec.train.cluster.tasks import Runner
from covec.train.solver.bands import Shares, head_shares, shares_of, wide_shares
from covec.train.solver.factors import Factor, SavedFactor
from covec.train.solver.half_sweep import half_sweep
from covec.train.solver.loading import head_cells
from covec.train.solver.problem import CONTEXTS, HEAD_HALVES, WORDS, Parent, Plan
from covec.train.solver.start import aligned, starting_factors

# For the estimate of time left, when the tolerance decides.
_USUAL_SWEEPS = 5
_USUAL_NEAR_SWEEPS = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class State:
    halves: int  # finished half-sweeps
    factors: list[Factor]
    objectives: list[float]  # at the start, then after each sweep


@dataclass(frozen=True)
class _Checkpoint:
    factors: list[SavedFactor]
    objectives: list[float]


def _folder(runner: Runner, halves: int) -> str:
    return f"{runner.scratch}/factors/{halves}"


def _checkpoints(runner: Runner, plan: Plan) -> str:
    # Those of a fit that takes the sides in the other order are of no use.
    return f"{runner.scratch}/checkpoints{'-near' if plan.starts_near else ''}"


def _restore(runner: Runner, plan: Plan, halves: int) -> State:
    saved = runner.store.read(f"{_checkpoints(runner, plan)}/{halves:08}.json", _Checkpoint)
    factors = [Factor.load(runner.store, factor) for factor in saved.factors]
    return State(halves, factors, saved.objectives)


def _checkpoint(runner: Runner, plan: Plan, state: State) -> State:
    runner.progress.confirm()
    store, folder = runner.store, _folder(runner, state.halves)
    factors = [factor.save(store, folder) for factor in state.factors]
    saved = _Checkpoint(factors, state.objectives)
    if not store.create(f"{_checkpoints(runner, plan)}/{state.halves:08}.json", saved):
        return _restore(runner, plan, state.halves)
    if state.halves > 2:  # the start is kept, for `aligned`
        store.discard(_folder(runner, state.halves - 2))
    return state


def _penalty(plan: Plan, factors: list[Factor]) -> float:
    squares = sum(np.trace(factor.moments.plain[:-2, :-2]) for factor in factors)
    return float(plan.ridge * squares)


def _advance(runner: Runner, plan: Plan, shares: Shares, state: State, folder: str) -> State:
    side, factors = plan.side(state.halves), list(state.factors)
    improved = half_sweep(
        runner, plan, shares[side], state.halves, factors[side], factors[1 - side], folder
    )
    objectives = state.objectives
    if state.halves == (1 if plan.head else 0):  # the first to see every cell
        objectives = [improved.loss_before + _penalty(plan, factors)]
    factors[side] = improved.factor
    if state.halves % 2:
        balance = gauge.canonical(factors[WORDS].moments.plain, factors[CONTEXTS].moments.plain)
        factors = list(map(Factor.moved, factors, balance))
        objectives = [*objectives, improved.loss_after + _penalty(plan, factors)]
    return State(state.halves + 1, factors, objectives)


def _start(runner: Runner, plan: Plan, counts: Counts, parent: Parent | None) -> State:
    """A head is fitted on a sample of its cells, at a fraction of the cost of one whole sweep."""
    folder, halves = _folder(runner, 0), HEAD_HALVES if plan.head else 0
    if plan.head:
        plan = replace(plan, name=f"{plan.name}-head", size=plan.head)
        shares = head_shares(counts, plan.head, head_cells(plan.dim))
    else:
        shares = wide_shares(counts) if plan.is_large else shares_of(counts)
    runner.progress.expect(sum(map(len, shares)) * (1 + halves // 2))
    state = State(0, starting_factors(runner, plan, shares, parent, folder), [])
    for _ in range(halves):
        state = _advance(runner, plan, shares, state, folder)
    return State(0, state.factors, [])


def _is_finished(plan: Plan, state: State) -> bool:
    if state.halves == 0 or state.halves % 2:
        return False
    before, after = state.objectives[-2:]
    tolerance = plan.settings.tolerance or 0
    is_level = tolerance > 0 and before - after <= tolerance * abs(before)
    return is_level or state.halves // 2 >= plan.settings.sweeps


def _halves_left(plan: Plan, halves: int) -> int:
    sweeps = plan.settings.sweeps
    if plan.settings.tolerance:
        usual = _USUAL_NEAR_SWEEPS if plan.is_warm or plan.head else _USUAL_SWEEPS
        sweeps = min(sweeps, max(usual, halves // 2 + 1))
    return 2 * sweeps - halves


def sweep_until_level(runner: Runner, plan: Plan, counts: Counts, parent: Parent | None) -> State:
    progress, shares = runner.progress, shares_of(counts)
    if saved := runner.store.numbers(_checkpoints(runner, plan)):
        state = _restore(runner, plan, saved[-1])
        log.info("Resuming after %d half-sweeps", state.halves)
    else:
        with progress.stage("start"):
            state = _checkpoint(runner, plan, _start(runner, plan, counts, parent))
    with progress.stage("sweeps"):
        while not _is_finished(plan, state):
            halves = range(state.halves, state.halves + _halves_left(plan, state.halves))
            progress.expect(sum(len(shares[plan.side(half)]) for half in halves))
            advanced = _advance(runner, plan, shares, state, _folder(runner, state.halves + 1))
            state = _checkpoint(runner, plan, advanced)
            if state.halves % 2 == 0:
                progress.note(
                    sweep=state.halves // 2,
                    objective=state.objectives[-1],
                    objectives=state.objectives[1:],
                )
                log.info("Sweep %d: objective %.7g", state.halves // 2, state.objectives[-1])
    if parent is None:
        return state
    with progress.stage("align"):
        factors = aligned(runner, state.factors, _restore(runner, plan, 0).factors)
    return State(state.halves, factors, state.objectives)
