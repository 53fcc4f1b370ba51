"""From a block's counts to the two numbers that the solver needs of each cell, and samples of them.

They are a = ω − p·q_j and c = ω·y; `rows` has the equations.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model.objective import Objective, UnseenTerms
from covec.store.cells import Cells
from covec.train.compiling import kernel
from covec.train.solver.kernels.cells import GROUP, Floats

_WEIGHING_CELLS = 1 << 16  # temporaries of this size stay in cache
_ONE = 1 << 30  # a chance, in fixed point

Places = NDArray[np.int64]


class WeightedCells(NamedTuple):
    indptr: Places
    columns: NDArray[np.int32]
    excess: Floats  # a, with the kernel's spare places
    rhs: Floats  # c, the cell's term of the right-hand side; likewise
    mass: Floats  # (rows,) Σ |a|
    unseen: Floats  # (rows,) p
    constant: float  # Σ ω·y²

    @property
    def nbytes(self) -> int:
        return sum(field.nbytes for field in self if isinstance(field, np.ndarray))


@kernel
def _as_unseen(
    indptr: Places,
    columns: NDArray[np.int32],
    own: UnseenTerms,
    other: UnseenTerms,
    out: UnseenTerms,
) -> None:
    for row in range(len(indptr) - 1):
        weight, offset = own.weight[row], own.offset[row]
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            out.weight[at] = weight * other.weight[np.uint32(columns[at])]
            out.offset[at] = offset + other.offset[np.uint32(columns[at])]


@kernel
def _combine(
    indptr: Places, seen: tuple[Floats, ...], excess: Floats, rhs: Floats, mass: Floats
) -> float:
    weight, target, unseen = seen
    constant = 0.0
    for row in range(len(mass)):
        size = square = np.float32(0)
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            a, c = weight[at] - unseen[at], weight[at] * target[at]
            excess[at], rhs[at] = a, c
            size += abs(a)
            square += c * target[at]
        mass[row] = size
        constant += float(square)
    return constant


def weigh(
    parts: Sequence[Cells], objective: Objective, own: UnseenTerms, other: UnseenTerms
) -> WeightedCells:
    """The rows of all the parts, in turn."""
    indptr = np.cumsum(np.concatenate([[0], *(np.diff(part.indptr) for part in parts)]))
    columns = np.concatenate([part.columns for part in parts]) if parts[1:] else parts[0].columns
    excess, rhs = np.empty((2, len(columns) + GROUP), np.float32)
    mass, constant, row = np.zeros(len(indptr) - 1, np.float32), 0.0, 0
    for part in parts:
        cuts = np.searchsorted(part.indptr, np.arange(0, part.indptr[-1], _WEIGHING_CELLS))
        for start, stop in itertools.pairwise(sorted({0, *cuts.tolist(), len(part.indptr) - 1})):
            cells, rows = part.rows(start, stop), slice(row, row := row + stop - start)
            unseen = UnseenTerms(*np.empty((2, len(cells.columns)), np.float32))
            _as_unseen(*cells[:2], UnseenTerms(own.weight[rows], own.offset[rows]), other, unseen)
            seen = *objective.seen(cells.values, *unseen), unseen.weight
            first = indptr[rows.start]
            constant += _combine(cells.indptr, seen, excess[first:], rhs[first:], mass[rows])
    return WeightedCells(indptr, columns, excess, rhs, mass, own.weight, constant)


@kernel
def _choose(
    indptr: Places,
    excess: Floats,
    thresholds: Floats,
    first: int,
    ends: Places,
    out: NDArray[np.uint32],
) -> None:
    """Systematic sampling: a cell is taken whenever the chances so far pass a whole number."""
    taken = np.uint64(0)
    for row in range(len(thresholds)):
        chances, scale = (first + row) * 663_608_943 % _ONE, np.float32(_ONE) / thresholds[row]
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            # Where weights cancel, a sample's error could turn the curvature negative.
            share = excess[at] * scale if excess[at] > 0 else np.float32(_ONE)
            chances += int(min(share, np.float32(_ONE)))
            out[taken] = at
            taken += np.uint64(chances >> 30)
            chances &= _ONE - 1
        ends[row + 1] = taken


@kernel
def _reweight(
    indptr: Places,
    chosen: NDArray[np.uint32],
    thresholds: Floats,
    given: WeightedCells,
    out: WeightedCells,
) -> None:
    for row in range(len(thresholds)):
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            a = given.excess[chosen[at]]
            rise = max(thresholds[row] / a, np.float32(1)) if a > 0 else np.float32(1)
            out.columns[at] = given.columns[chosen[at]]
            out.excess[at], out.rhs[at] = a * rise, given.rhs[chosen[at]] * rise


def sampled(
    cells: WeightedCells, least: int, first_row: int, fewest: Floats | int = 0
) -> WeightedCells:
    """About √(least·n) of a row's n cells, or its `fewest`, with the same sums on average.

    A cell is taken with a chance in proportion to its weight, and then weighs its row's threshold.
    Short rows stay whole.
    """
    lengths = np.diff(cells.indptr)
    wanted = np.maximum(np.sqrt(least * lengths.clip(1)), fewest).astype(np.float32)
    thresholds = cells.mass / wanted * (lengths > wanted)
    indptr, chosen = np.zeros_like(cells.indptr), np.empty(len(cells.columns) + 1, np.uint32)
    _choose(cells.indptr, cells.excess, thresholds, first_row, indptr, chosen)
    excess, rhs = np.empty((2, indptr[-1] + GROUP), np.float32)
    columns = np.empty(indptr[-1], np.int32)
    sample = cells._replace(indptr=indptr, columns=columns, excess=excess, rhs=rhs)
    _reweight(indptr, chosen, thresholds, cells, sample)
    return sample


def stacked(parts: Sequence[WeightedCells]) -> WeightedCells:
    spare = np.zeros(GROUP, np.float32)
    return WeightedCells(
        np.cumsum(np.concatenate([[0], *(np.diff(part.indptr) for part in parts)])),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([*(part.excess[:-GROUP] for part in parts), spare]),
        np.concatenate([*(part.rhs[:-GROUP] for part in parts), spare]),
        np.concatenate([part.mass for part in parts]),
        np.concatenate([part.unseen for part in parts]),
        sum(part.constant for part in parts),
    )
