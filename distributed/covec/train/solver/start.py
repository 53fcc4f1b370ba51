"""Where the factors start: at random, or at a parent version, onto which they are later rotated."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model import gauge
from covec.store.arrays import ArrayReader, ArrayRef, read_array
from covec.store.files import Store
from covec.store.versions import Version
from covec.train.cluster.tasks import Runner
from covec.train.solver.bands import Partition, Partitions, rows_of
from covec.train.solver.factors import Factor, Matrix, Overlap, stored_rows, write_rows
from covec.train.solver.kernels.cells import Floats
from covec.train.solver.loading import load_band
from covec.train.solver.problem import CONTEXTS, WORDS, Parent, Problem, marginals_of, stored_as

_SPREAD = 0.1


class Inherited(NamedTuple):
    """What one side of a partition takes from the parent."""

    vectors: ArrayRef
    ids: NDArray[np.intp]  # each row's id in the parent, or -1
    biases: Floats  # by row, without the parent's offsets
    revive: bool  # the parent has lost dimensions, which no sweep could bring back from zero


def _start_partition(
    store: Store,
    problem: Problem,
    side: int,
    partition: Partition,
    parent: Inherited | None,
    folder: str,
) -> tuple[ArrayRef, Matrix]:
    span, marginals = rows_of(partition), problem.marginals(store)
    rows = np.zeros((span.stop - span.start, problem.dim + 1), np.float32)
    if side != problem.schedule.side(0) and (parent is None or parent.revive):
        rng = np.random.default_rng([problem.settings.seed, span.start])
        spread = _SPREAD if parent is None else _SPREAD / 10
        rows[:, :-1] = spread * rng.standard_normal((len(rows), problem.dim), np.float32)
    if parent:
        known = parent.ids >= 0
        rows[known, :-1] += ArrayReader(store, parent.vectors).take(parent.ids[known])
        rows[known, -1] = parent.biases[known]
    if problem.schedule.guesses_preconditioner:  # which spares reading every cell
        words = slice(partition[0].blocks[0].start, partition[-1].blocks[-1].stop)
        mass = np.sqrt(marginals.sums[side][words], dtype=np.float32)
    else:
        mass = np.concatenate(
            [load_band(store, problem, band, side).cells.mass for band in partition]
        )
    unseen, present = marginals.terms[side].weight[span], marginals.present[side][span]
    return write_rows(store, folder, rows, unseen, mass, present)


def _inheritance(
    problem: Problem, partitions: Partitions, parent: Version, ids: NDArray[np.intp]
) -> list[list[Inherited | None]]:
    settings = parent.fitting
    assert settings is not None  # only a trained version is updated
    sums = parent.read("row_sums"), parent.read("column_sums")
    terms = marginals_of(settings, sums, is_sided=False).terms
    revive = parent.description.training.rank != parent.dim
    rows = list(map(rows_of, partitions[WORDS]))
    sides: list[list[Inherited | None]] = [[], []]
    for side, vectors, bias in stored_as(problem.is_sided):
        biases = (parent.read(bias) - terms[side].offset)[ids]
        sides[side] += [Inherited(parent.arrays[vectors], ids[r], biases[r], revive) for r in rows]
    return sides


def starting_factors(
    runner: Runner, problem: Problem, partitions: Partitions, parent: Parent | None, folder: str
) -> list[Factor]:
    inherited = (
        _inheritance(problem, partitions, *parent)
        if parent
        else [[None] * len(s) for s in partitions]
    )
    calls = [
        (problem, side, *pair, folder)
        for side in (WORDS, CONTEXTS)
        for pair in zip(partitions[side], inherited[side], strict=True)
    ]
    results, factors = runner.run(_start_partition, calls, sticky=True), []
    for own in partitions:
        blocks, moments = [], np.zeros((3, problem.dim + 2, problem.dim + 2))
        for rows, block_moments in itertools.islice(results, len(own)):
            blocks.append(rows)
            moments += block_moments
        factors.append(Factor(blocks, np.eye(problem.dim + 2), moments))
    return factors


def _agreement(store: Store, new: list[Overlap], old: ArrayRef) -> Matrix:
    before = read_array(store, old)
    rows = stored_rows(store, new, len(before), before.shape[1] - 1)
    return np.vstack([rows.T @ before, before.sum(axis=0)], dtype=np.float64)[:, :-1]


def _agreements(runner: Runner, new: Factor, old: Factor) -> Matrix:
    edges = list(itertools.accumulate((block.length for block in old.blocks), initial=0))
    overlaps = new.overlaps([slice(*pair) for pair in itertools.pairwise(edges)], 1, edges[-1])
    calls = list(zip(overlaps, old.blocks, strict=True))
    return new.matrix[:, :-2].T @ sum(runner.run(_agreement, calls))


def aligned(runner: Runner, factors: list[Factor], start: list[Factor]) -> list[Factor]:
    """Rotate both sides onto where they started, which changes no score and no cosine.

    This is orthogonal Procrustes. New words started at zero, so they do not affect it.
    """
    runner.progress.expect(sum(len(factor.blocks) for factor in start))
    agreement = sum(_agreements(runner, *pair) for pair in zip(factors, start, strict=True))
    left, _, right = np.linalg.svd(agreement)
    rotation = gauge.linear(left @ right, left @ right).words
    return [factor.moved(rotation) for factor in factors]
