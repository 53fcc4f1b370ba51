"""A factor between half-sweeps: its rows in the store, and what the driver knows of them."""

import bisect
import itertools
import mmap
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker
from numpy.typing import NDArray

from covec.contract.errors import CovecError
from covec.model import gauge
from covec.store.arrays import ArrayRef, read_array, write_bare
from covec.store.files import Store, unique_name
from covec.train.alignment import aligned_zeros
from covec.train.cluster.memory import WINDOW_BYTES, fixed_width
from covec.train.cluster.threads import concurrently
from covec.train.solver.kernels.cells import Floats, to_bfloat16

Matrix = NDArray[np.floating[Any]]


class DivergenceError(CovecError):
    """The objective rose or overflowed, which no step of exact ALS lets it do."""


class Moments(NamedTuple):
    """Sums of rᵀr over augmented rows r, under three weightings."""

    plain: Matrix  # for the gauge and the penalty
    unseen: Matrix  # by p: the Gram matrix of the unseen cells
    seen: Matrix  # by the row's share of the seen weight: for the preconditioner


class Overlap(NamedTuple):
    block: ArrayRef
    start: int  # of the block, from the first row that is wanted


@dataclass(frozen=True)
class SavedFactor:
    blocks: list[ArrayRef]
    small: ArrayRef  # the matrix, then the moments


@dataclass(frozen=True)
class Factor:
    """A change of gauge rewrites no row: it only joins `matrix`, which readers apply."""

    blocks: list[ArrayRef]  # float32 (rows, d+1): the vector, then the bias
    matrix: Matrix
    stored_moments: Matrix  # (3, d+2, d+2), of the rows as they are stored

    @property
    def moments(self) -> Moments:
        return Moments(*gauge.moved(self.stored_moments, self.matrix))

    def moved(self, matrix: Matrix) -> "Factor":
        return Factor(self.blocks, self.matrix @ matrix, self.stored_moments)

    def overlaps(self, wanted: list[slice], parts: int, size: int) -> Iterator[list["Overlap"]]:
        """Where to find each range of rows. Of each part of `size`, it may have just the head."""
        *firsts, length = itertools.accumulate((block.length for block in self.blocks), initial=0)
        own_size = length // parts
        starts = [first // own_size * size + first % own_size for first in firsts]
        for rows in wanted:
            first, past = (
                bisect.bisect(starts, rows.start) - 1,
                bisect.bisect_left(starts, rows.stop),
            )
            found = (Overlap(self.blocks[at], starts[at] - rows.start) for at in range(first, past))
            yield [each for each in found if each.start + each.block.length > 0]

    def save(self, store: Store, folder: str) -> SavedFactor:
        small = np.concatenate([self.matrix[None], self.stored_moments])
        return SavedFactor(self.blocks, write_bare(store, f"{folder}/{unique_name()}", small))

    @classmethod
    def load(cls, store: Store, saved: SavedFactor) -> "Factor":
        small = read_array(store, saved.small)
        return cls(saved.blocks, small[0], small[1:])


def write_rows(
    store: Store,
    folder: str,
    rows: Floats,
    unseen: Floats,
    mass: Floats,
    present: NDArray[np.bool_],
) -> tuple[ArrayRef, Matrix]:
    """Store a block of a factor. Returns it and its moments, which leave out absent words."""
    if not np.isfinite(rows).all():
        raise DivergenceError("the factors stopped being finite")
    augmented = np.column_stack([rows, np.ones(len(rows), np.float32)])
    # The gauge inverts the plain moments, so they alone need double precision.
    roots = np.sqrt(unseen)[:, None], np.sqrt(mass)[:, None]
    sides = augmented[present].astype(np.float64), *(augmented * root for root in roots)
    moments = [side.T @ side for side in sides]
    return write_bare(store, f"{folder}/{unique_name()}", rows), np.stack(moments)


def stored_rows(store: Store, overlaps: list[Overlap], length: int, dim: int) -> Floats:
    """Those that no block has are zero."""
    if [(each.start, each.block.length) for each in overlaps] == [(0, length)]:
        return read_array(store, overlaps[0].block)
    rows = np.zeros((length, dim + 1), np.float32)
    for block, start in overlaps:
        own = read_array(store, block)[max(-start, 0) : length - start]
        rows[max(start, 0) :][: len(own)] = own
    return rows


def times(rows: Floats, matrix: Matrix, out: Floats | None = None) -> Floats:
    """Stored rows, augmented, times a matrix."""
    matrix = matrix.astype(np.float32)
    product = np.matmul(rows, matrix[:-1], out=out)
    product += matrix[-1]
    return product


def read_rows(store: Store, block: ArrayRef, matrix: Matrix) -> Floats:
    return times(read_array(store, block), matrix)


class FixedFactor:
    """A worker's copy of the fixed side: in memory if it fits, or else on disk.

    Mapped pages count toward a worker's memory, so only a window is mapped at a time. The windows
    are the same either way, and so is the order of every sum.
    """

    def __init__(
        self,
        store: Store,
        blocks: list[ArrayRef],
        matrix: Matrix,
        *,
        in_memory: bool,
        is_bfloat16: bool,
    ) -> None:
        self._size = sum(block.length for block in blocks)
        self.width = fixed_width(len(matrix) - 2, is_bfloat16)
        self._type = np.uint32 if is_bfloat16 else np.float32
        pages = max(WINDOW_BYTES // (4 * self.width) // 1024, 1)
        self._window_rows = 1024 * pages  # so that a window starts on a page

        def load(block: ArrayRef, out: NDArray[Any]) -> NDArray[Any]:
            if is_bfloat16:
                to_bfloat16(read_rows(store, block, matrix), out)
            else:
                times(read_array(store, block), matrix, out)
            return out

        self._rows: NDArray[Any] | None = None
        if in_memory:
            self._rows, start = aligned_zeros(self._size, self.width).view(self._type), 0
            places = [self._rows[start : (start := start + block.length)] for block in blocks]
            list(concurrently(map(partial, itertools.repeat(load), blocks, places)))
            return
        folder = get_worker().local_directory
        try:
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            for block in blocks:
                self._file.write(load(block, np.empty((block.length, self.width), self._type)).data)
            self._file.flush()
        except OSError as error:
            raise CovecError(
                f"cannot write the fixed factor to {folder}: {error.strerror}; "
                f"a worker's local directory needs {4 * self._size * self.width / 1e6:,.0f} MB"
            ) from error

    def windows(self) -> Iterator[tuple[int, NDArray[Any]]]:
        for first in range(0, self._size, self._window_rows):
            if self._rows is not None:
                yield first, self._rows[first : first + self._window_rows]
            else:
                row_bytes = 4 * self.width
                length = min(self._window_rows, self._size - first) * row_bytes
                pages = mmap.mmap(self._file.fileno(), length, offset=first * row_bytes)
                yield first, np.frombuffer(pages, self._type).reshape(-1, self.width)
