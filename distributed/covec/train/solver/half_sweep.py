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
from covec.train.solver.bands import Share, rows_of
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
from covec.train.solver.kernels.rows import Problem, improve
from covec.train.solver.loading import load_band
from covec.train.solver.problem import Plan


class Improved(NamedTuple):
    factor: Factor
    loss_before: float  # without the penalty
    loss_after: float


@dataclass(frozen=True)
class _Shared:
    """What the tasks of a half-sweep share. It goes through the store, as it can be large."""

    matrices: ArrayRef
    fixed: list[ArrayRef]
    effort: tuple[int, float]


def _effort(plan: Plan, half: int) -> tuple[int, float]:
    """The conjugate-gradient steps for each row, and the multiple of their sum that it takes.

    While the other side has yet to see the counts, one step is as good as two. Later, overshooting
    anticipates its reply, as in successive over-relaxation, and saves a third of the sweeps.
    """
    if half >= 2:
        return 2, 1.4
    return (3, 1.0) if plan.starts_near and not plan.is_of_head else (1, 1.0)


def _settled(plan: Plan, half: int) -> int:
    """The first words, which this half-sweep leaves: they are fitted to the fixed side already."""
    return plan.head if half == 0 and not plan.is_of_head else 0


def _frame(seen_moments: Matrix) -> tuple[gauge.Gauge, Matrix]:
    """The gauge to solve in, and the way back for the solved side.

    The fixed side is centred and its covariance made diagonal, so that a diagonal preconditions
    well. Whitening it too would make the ridge dense.
    """
    if not seen_moments[-1, -1]:  # every seen cell weighs what an unseen one would
        seen_moments = np.eye(len(seen_moments))
    centre = gauge.mean(seen_moments)
    axes = np.linalg.eigh(gauge.scatter(seen_moments))[1]
    frame = gauge.translation(np.zeros_like(centre), -centre).then(gauge.linear(axes, axes))
    return frame, np.linalg.inv(frame.words)


def _solve_share(
    store: Store,
    plan: Plan,
    half: int,
    frame_key: str,
    share: Share,
    own: list[Overlap],
    folder: str,
) -> tuple[ArrayRef, Matrix, float, float]:
    def load() -> tuple[Matrix, FixedFactor, Problem]:
        frame = store.read(frame_key, _Shared)
        own_matrix, fixed_matrix, gram, spread = read_array(store, frame.matrices)
        fixed_matrix = fixed_matrix[: plan.dim + 2]
        fixed = FixedFactor(
            store,
            frame.fixed,
            fixed_matrix,
            in_memory=plan.allowance.holds_fixed,
            is_narrow=plan.is_large,
        )
        steps, stride = frame.effort
        problem = Problem(plan.dim, plan.ridge, steps, stride, gram, spread.diagonal().copy())
        return own_matrix[: plan.dim + 2], fixed, problem

    side = plan.side(half)
    span, losses, width = rows_of(share), np.zeros(2), padded_width(plan.dim)
    rows = stored_rows(store, own, span.stop - span.start, plan.dim)
    mass = np.zeros(len(rows), np.float32)
    for band in share:
        place = slice(band.rows.start - span.start, band.rows.stop - span.start)
        is_settled = band.blocks[-1].stop <= _settled(plan, half)
        # Cells first: while one thread fetches the fixed factor, the others have this to do.
        loaded = None if is_settled else load_band(store, plan, band, side)
        own_matrix, fixed, problem = cache_of(plan.name).latest("frame", frame_key, load)
        vectors = times(rows[place], own_matrix, aligned_zeros(len(mass[place]), width))
        if loaded:
            solved = vectors[loaded.rows]
            if _settled(plan, half):  # a sample may have none of the head's cells
                loaded = loaded._replace(sample=loaded.cells)
            losses += improve(solved, loaded.cells, loaded.sample, fixed, problem)
            vectors[loaded.rows], mass[place][loaded.rows] = solved, loaded.cells.mass
        rows[place] = vectors[:, : plan.dim + 1]
        del loaded  # before the next are read
    margins = plan.margins(store)
    unseen, present = margins.terms[side].weight[span], margins.present[side][span]
    return *write_rows(store, folder, rows, unseen, mass, present), losses[0], losses[1]


def half_sweep(
    runner: Runner,
    plan: Plan,
    shares: list[Share],
    half: int,
    own: Factor,
    fixed: Factor,
    folder: str,
) -> Improved:
    frame, way_back = _frame(fixed.moments.seen)
    # The fixed rows end in (1, bias) and the solved ones in (bias, 1): their product is the score.
    fixed = fixed.moved(frame.contexts[:, [*range(plan.dim), -1, -2]])
    seen = fixed.moments.seen
    spread = seen / (seen[-2, -2] or 1)
    matrices = np.stack([own.matrix @ frame.words, fixed.matrix, fixed.moments.unseen, spread])
    padding = 0, padded_width(plan.dim) - plan.dim - 2
    matrices = np.pad(matrices, [(0, 0), padding, padding]).astype(np.float32)
    name = f"{folder}/{unique_name()}"
    stored = write_bare(runner.store, name, matrices)
    runner.store.create(f"{name}.json", _Shared(stored, fixed.blocks, _effort(plan, half)))

    side = plan.side(half)
    stored_at = own.overlaps(list(map(rows_of, shares)), plan.parts(side), plan.size)
    calls = [
        (plan, half, f"{name}.json", *pair, folder) for pair in zip(shares, stored_at, strict=True)
    ]
    blocks, moments, before, after = [], np.zeros_like(own.stored_moments), 0.0, 0.0
    if _settled(plan, half):  # their weights are not read again
        Moments(*moments).seen[:] = gauge.moved(own.moments.seen, frame.words)
    for rows, block_moments, block_before, block_after in runner.run(
        _solve_share, calls, sticky=True
    ):
        blocks.append(rows)
        moments += block_moments
        before += block_before
        after += block_after
    return Improved(Factor(blocks, way_back, moments), before, after)
