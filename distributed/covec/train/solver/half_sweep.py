"""Half a sweep: every row of one factor is improved against the other."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covec.model import gauge
from covec.store.arrays import ArrayRef, read_array, write_bare
from covec.store.files import Store, unique_name
from covec.train.alignment import aligned_zeros, padded_width
from covec.train.cluster.cache import cache_of
from covec.train.cluster.tasks import Runner
from covec.train.solver.bands import Partition, rows_of
from covec.train.solver.factors import (
    Factor,
    FixedFactor,
    Matrix,
    Moments,
    Overlap,
    stored_rows,
    times,
    write_rows,
)
from covec.train.solver.kernels.rows import RowProblem, improve
from covec.train.solver.loading import load_band
from covec.train.solver.problem import Problem


class HalfSweep(NamedTuple):
    factor: Factor
    loss_before: float  # without the penalty
    loss_after: float
    loss_at_zero: float  # of factors that are all zero. The others are rounded relative to it


@dataclass(frozen=True)
class _SharedMatrices:
    """What the tasks of a half-sweep share. It goes through the store, as it can be large."""

    matrices: ArrayRef
    fixed: list[ArrayRef]


def _head_rows(problem: Problem, half: int) -> int:
    """The first rows, which this half-sweep leaves: they are fitted to the fixed side already."""
    return problem.schedule.head_words if half == 0 and not problem.is_of_head else 0


def _solving_gauge(seen_moments: Matrix) -> tuple[gauge.Gauge, Matrix]:
    """The gauge to solve in, and the way back for the solved side.

    The fixed side is centred and its covariance made diagonal, so that a diagonal preconditions
    well. Whitening it too would make the ridge dense.
    """
    if not seen_moments[-1, -1]:  # every seen cell weighs what an unseen one would
        seen_moments = np.eye(len(seen_moments))
    centre = gauge.mean(seen_moments)
    axes = np.linalg.eigh(gauge.scatter(seen_moments))[1]
    change = gauge.translation(np.zeros_like(centre), -centre).then(gauge.linear(axes, axes))
    return change, np.linalg.inv(change.words)


def _solve_partition(
    store: Store,
    problem: Problem,
    half: int,
    matrices_key: str,
    partition: Partition,
    own: list[Overlap],
    folder: str,
) -> tuple[ArrayRef, Matrix, list[float]]:
    def load() -> tuple[Matrix, FixedFactor, RowProblem]:
        shared = store.read(matrices_key, _SharedMatrices)
        own_matrix, fixed_matrix, gram, spread = read_array(store, shared.matrices)
        fixed_matrix = fixed_matrix[: problem.dim + 2]
        fixed = FixedFactor(
            store,
            shared.fixed,
            fixed_matrix,
            in_memory=problem.allowance.holds_fixed,
            is_bfloat16=problem.schedule.precision == "bfloat16",
        )
        steps, relaxation = problem.schedule.steps_and_relaxation(half)
        row_problem = RowProblem(
            problem.dim,
            problem.ridge,
            steps,
            relaxation,
            gram,
            spread.diagonal().copy(),
            problem.schedule.step_tolerance,
        )
        return own_matrix[: problem.dim + 2], fixed, row_problem

    side = problem.schedule.side(half)
    span, losses, width = rows_of(partition), np.zeros(3), padded_width(problem.dim)
    rows = stored_rows(store, own, span.stop - span.start, problem.dim)
    mass = np.zeros(len(rows), np.float32)
    for band in partition:
        place = slice(band.rows.start - span.start, band.rows.stop - span.start)
        is_in_head = band.blocks[-1].stop <= _head_rows(problem, half)
        # Cells first: while one thread fetches the fixed factor, the others have this to do.
        loaded = None if is_in_head else load_band(store, problem, band, side)
        own_matrix, fixed, row_problem = cache_of(problem.name).latest("fixed", matrices_key, load)
        vectors = times(rows[place], own_matrix, aligned_zeros(len(mass[place]), width))
        if loaded:
            solved = vectors[loaded.rows]
            if _head_rows(problem, half):  # a sample may have none of the head's cells
                loaded = loaded._replace(sample=loaded.cells)
            before, after = improve(solved, loaded.cells, loaded.sample, fixed, row_problem)
            losses += before, after, loaded.cells.constant
            vectors[loaded.rows], mass[place][loaded.rows] = solved, loaded.cells.mass
        rows[place] = vectors[:, : problem.dim + 1]
        del loaded  # before the next are read
    marginals = problem.marginals(store)
    unseen, present = marginals.terms[side].weight[span], marginals.present[side][span]
    return *write_rows(store, folder, rows, unseen, mass, present), losses.tolist()


def half_sweep(
    runner: Runner,
    problem: Problem,
    partitions: list[Partition],
    half: int,
    own: Factor,
    fixed: Factor,
    folder: str,
) -> HalfSweep:
    change, way_back = _solving_gauge(fixed.moments.seen)
    # The fixed rows end in (1, bias) and the solved ones in (bias, 1): their product is the score.
    fixed = fixed.moved(change.contexts[:, [*range(problem.dim), -1, -2]])
    seen = fixed.moments.seen
    spread = seen / (seen[-2, -2] or 1)
    matrices = np.stack([own.matrix @ change.words, fixed.matrix, fixed.moments.unseen, spread])
    padding = 0, padded_width(problem.dim) - problem.dim - 2
    matrices = np.pad(matrices, [(0, 0), padding, padding]).astype(np.float32)
    name = f"{folder}/{unique_name()}"
    stored = write_bare(runner.store, name, matrices)
    runner.store.create(f"{name}.json", _SharedMatrices(stored, fixed.blocks))

    side = problem.schedule.side(half)
    stored_at = own.overlaps(list(map(rows_of, partitions)), problem.parts(side), problem.size)
    calls = [
        (problem, half, f"{name}.json", *pair, folder)
        for pair in zip(partitions, stored_at, strict=True)
    ]
    blocks, moments, losses = [], np.zeros_like(own.stored_moments), np.zeros(3)
    if _head_rows(problem, half):  # their weights are not read again
        Moments(*moments).seen[:] = gauge.moved(own.moments.seen, change.words)
    for rows, block_moments, block_losses in runner.run(_solve_partition, calls, sticky=True):
        blocks.append(rows)
        moments += block_moments
        losses += block_losses
    return HalfSweep(Factor(blocks, way_back, moments), *losses.tolist())
