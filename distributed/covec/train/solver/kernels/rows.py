"""Half a sweep for one block of rows: preconditioned conjugate gradients on every row at once.

A row v = (w, b, 1) meets the fixed side's z_j = (c_j, 1, b̃_j), so its score is s_j = z_j·v, and
its loss over all V cells is

    p·vᵀGv + Σ_seen (a·s² − 2c·s + ω·y²) + λ‖w‖²

with G = Σ_j q_j z_j z_jᵀ, a = ω − p·q_j and c = ω·y. The first term charges every cell as if it
were unseen, and the sum corrects the seen ones: the implicit-feedback identity.
`rows_plain` has the same steps for one row, without the tiles and the kernel.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from covec.train.alignment import aligned_zeros
from covec.train.solver.kernels.cells import Floats, pass_over_cells
from covec.train.solver.kernels.weights import WeightedCells

_TILE_BYTES = 640 << 10  # of the fixed factor; about a core's own cache
_CELLS_PER_VISIT = 24  # sparser rows get wider tiles, or visiting them would cost the most


class Fixed(Protocol):
    @property
    def width(self) -> int:
        """Of a row as it is kept."""

    def windows(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """The rows z_j, as consecutive (first row, rows)."""


class RowProblem(NamedTuple):
    """What all rows of a half-sweep share. Each array is padded to the rows' width."""

    dim: int
    ridge: float
    steps: int
    relaxation: float  # the multiple of its step that a row takes; below 2 the loss still falls
    gram: Floats  # G
    spread: Floats  # the mean square of each lane of z over the seen cells
    step_tolerance: float = 0.0  # the share of the gain so far below which a step is the last


def tiles_of(cells: WeightedCells, width: int) -> NDArray[np.int64]:
    """The column at which each tile ends."""
    narrowest, sampling = max(_TILE_BYTES // (4 * width), 1), 61
    counts = np.bincount(cells.columns[::sampling] // narrowest) * sampling
    visits = np.cumsum(counts) // (_CELLS_PER_VISIT * max(len(cells.mass), 1))
    return np.append((np.flatnonzero(np.diff(visits, prepend=0)) + 1) * narrowest, 2**31)


def _dots(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->i", left, right)


def _ratio(top: Floats, bottom: NDArray[np.floating]) -> Floats:
    """A column of quotients; zero for a row that has nothing left to gain."""
    usable = bottom > 1e-30
    return (usable * top / np.where(usable, bottom, 1)).astype(np.float32)[:, None]


def improve(
    vectors: Floats, cells: WeightedCells, sample: WeightedCells, fixed: Fixed, problem: RowProblem
) -> tuple[float, float]:
    """Move the rows toward their optimum. Returns their loss before and after, without ridge.

    The gradient is that of all cells, so the optimum is exact. The curvature only decides how fast
    it is reached, and is the sample's; so is the estimate of what the move gains.
    """
    rows, width = vectors.shape
    lanes = np.arange(width)
    ridge = np.float32(problem.ridge) * (lanes < problem.dim)
    one_pass = pass_over_cells(width)
    has_unseen = cells.unseen.any()
    product = aligned_zeros(rows, width)

    def multiply(
        by: Floats, of: WeightedCells, rhs_share: float, *, keep: bool
    ) -> NDArray[np.float64]:
        """Each row's loss at `by`, less the constant. If kept, `product` is half its gradient."""
        np.multiply(by, ridge, out=product)
        if has_unseen:
            dense = by @ problem.gram
            dense *= cells.unseen[:, None]
            np.add(product, dense, out=product)
        energies = _dots(by, product).astype(np.float64)
        cursors, sums = of.indptr[:-1].copy(), product if keep else product[:0]
        seen = cursors, of.indptr[1:], of.columns, of.excess, of.rhs
        tiles = tiles_of(of, fixed.width)
        for first, window in fixed.windows():
            one_pass(*seen, tiles, np.float32(rhs_share), window, first, by, sums, energies)
        return energies

    def penalty() -> float:
        free = vectors[:, : problem.dim]
        return problem.ridge * float(_dots(free, free).sum(dtype=np.float64))

    diagonal = np.column_stack([cells.unseen, cells.mass, np.ones_like(cells.mass)]) @ np.stack(
        [problem.gram.diagonal(), problem.spread, ridge + np.float32(1e-12)]
    )
    # Zero past the bias, which holds the constant 1 and the padding still.
    preconditioner = np.divide(np.float32(lanes <= problem.dim), diagonal, out=diagonal)

    loss = float(multiply(vectors, cells, 1.0, keep=True).sum()) + cells.constant
    before = loss - penalty()
    gradient, direction = product.copy(), aligned_zeros(rows, width)
    last_alignment, total_gain = np.zeros(rows, np.float32), 0.0
    for step in range(problem.steps):
        scaled = gradient * preconditioner
        alignment = _dots(gradient, scaled)
        direction *= _ratio(alignment, last_alignment)
        direction += scaled
        goes_on = step + 1 < problem.steps
        length = _ratio(_dots(gradient, direction), multiply(direction, sample, 0.0, keep=goes_on))
        gain = float((length[:, 0] * alignment).sum(dtype=np.float64))
        loss -= problem.relaxation * (2 - problem.relaxation) * gain
        vectors -= np.multiply(direction, length * np.float32(problem.relaxation), out=scaled)
        if goes_on:
            gradient -= np.multiply(product, length, out=scaled)
        last_alignment, total_gain = alignment, total_gain + gain
        if gain < problem.step_tolerance * total_gain:
            break
    return before, loss - penalty()
