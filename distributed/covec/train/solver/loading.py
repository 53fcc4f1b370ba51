"""A band's cells as the solver takes them, and what of them a worker keeps."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model.objective import UnseenTerms, objective_of
from covec.store.arrays import ArrayRef, read_array
from covec.store.cells import Cells
from covec.store.counts import Block, Reader, read_block
from covec.store.files import Store
from covec.store.schedule import Schedule
from covec.train.cluster.cache import cache_of
from covec.train.counting.unpacking import unpacked
from covec.train.solver.bands import Band
from covec.train.solver.kernels.weights import WeightedCells, sampled, stacked, weigh
from covec.train.solver.problem import Problem

WEIGHTED_CELL_BYTES = 15  # a column and two weights, and a quarter of that for the sample


class LoadedBand(NamedTuple):
    rows: slice | NDArray[np.intp]  # those of the band that are solved
    cells: WeightedCells
    sample: WeightedCells  # stands in for them in the loss's curvature

    @property
    def nbytes(self) -> int:
        return self.cells.nbytes + self.sample.nbytes * (self.sample is not self.cells)


def _only(cells: Cells, is_kept: NDArray[np.bool_], indptr: NDArray[np.int64]) -> Cells:
    return Cells(indptr, cells.columns[is_kept], cells.values[is_kept])


def _columns_below(cells: Cells, size: int) -> Cells:
    is_kept = cells.columns < size
    return _only(cells, is_kept, cells.indptr - np.flatnonzero(~is_kept).searchsorted(cells.indptr))


def _some_rows(cells: Cells, is_wanted: NDArray[np.bool_]) -> Cells:
    if is_wanted.all():
        return cells
    lengths = np.diff(cells.indptr)
    return _only(cells, is_wanted.repeat(lengths), np.append(0, lengths[is_wanted].cumsum()))


def _side_by_side(left: Cells, right: Cells, size: int) -> Cells:
    lengths = np.column_stack([np.diff(left.indptr), np.diff(right.indptr)]).ravel()
    is_left = np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)
    columns, values = np.empty(len(is_left), np.int32), np.empty(len(is_left), np.float32)
    columns[is_left], values[is_left] = left.columns, left.values
    is_right = ~is_left
    columns[is_right], values[is_right] = right.columns + size, right.values
    return Cells(left.indptr + right.indptr, columns, values)


def _read_block(store: Store, block: Block, width: int, read: Reader) -> Cells:
    if block.packed is None:  # format 1
        return _columns_below(read_block(store, block, read), width)
    return unpacked(read(store, block.packed), np.float32, width)


def _read(store: Store, problem: Problem, blocks: tuple[Block, ...], read: Reader) -> Cells:
    parts = [_read_block(store, block, problem.size, read) for block in blocks]
    return _side_by_side(parts[0], parts[1], problem.size) if parts[1:] else parts[0]


def _blocks(band: Band) -> Iterator[tuple[tuple[Block, ...], slice]]:
    """Each block with the one beside it, if any, and their rows within the band."""
    first = band.blocks[0].start
    for blocks in zip(band.blocks, *([band.beside] if band.beside else []), strict=True):
        yield blocks, slice(blocks[0].start - first, blocks[0].stop - first)


def _touched(store: Store, problem: Problem, band: Band) -> NDArray[np.bool_]:
    if problem.touched is None:
        return np.ones(band.rows.stop - band.rows.start, np.bool_)
    load = functools.partial(read_array, store, problem.touched)
    touched = cache_of(problem.name).latest("touched", None, load)
    return touched[band.blocks[0].start : band.blocks[-1].stop]


def _for_curvature(
    cells: WeightedCells, other: UnseenTerms, schedule: Schedule, first_row: int
) -> WeightedCells:
    """The unseen cells' curvature is exact, and steadies a row. With less of it, it takes more."""
    seen_share = cells.mass / (cells.mass + cells.unseen * other.weight.sum() + 1e-30)
    fewest = schedule.curvature_cells_without_unseen * seen_share
    return sampled(cells, schedule.curvature_row_cells, first_row, fewest)


def _load(store: Store, problem: Problem, band: Band, side: int, read: Reader) -> LoadedBand:
    terms, touched = problem.marginals(store).terms, _touched(store, problem, band)
    rows = slice(None) if touched.all() else np.flatnonzero(touched)

    def weighed(parts: list[Cells], rows: slice | NDArray[np.intp]) -> WeightedCells:
        own = UnseenTerms(*(values[band.rows][rows] for values in terms[side]))
        return weigh(parts, objective_of(problem.settings), own, terms[1 - side])

    def read_rows(blocks: tuple[Block, ...], at: slice) -> Cells:
        return _some_rows(_read(store, problem, blocks, read), touched[at])

    def head_sample(blocks: tuple[Block, ...], at: slice) -> WeightedCells:
        return sampled(
            weighed([read_rows(blocks, at)], at), problem.schedule.head_row_cells, blocks[0].start
        )

    if problem.is_of_head:  # block by block, as only their samples fit in memory
        cells = stacked(list(itertools.starmap(head_sample, _blocks(band))))
    else:
        cells = weighed(list(itertools.starmap(read_rows, _blocks(band))), rows)
    if not problem.schedule.curvature_row_cells:
        return LoadedBand(rows, cells, cells)
    return LoadedBand(
        rows, cells, _for_curvature(cells, terms[1 - side], problem.schedule, band.blocks[0].start)
    )


def load_band(store: Store, problem: Problem, band: Band, side: int) -> LoadedBand:
    """Where not all cells fit as they are solved, five times as many are kept packed.

    The system does that already for a store on a disk.
    """
    cache = cache_of(problem.name)
    allowance = problem.allowance.head_cells if problem.is_of_head else problem.allowance.cells

    def read_kept(store: Store, array: ArrayRef) -> NDArray[Any]:
        return cache.kept(array.key, lambda: read_array(store, array), allowance)

    copies = 4 if problem.is_sided else 1 + (problem.sums[0] != problem.sums[1])
    if not problem.is_of_head and copies * problem.cells * WEIGHTED_CELL_BYTES > allowance:
        return _load(store, problem, band, side, read_array if store.is_local else read_kept)
    # Symmetric counts give both sides the same block, and the same weights.
    key = band.blocks[0].arrays[0].key, bool(band.beside)
    return cache.kept(key, lambda: _load(store, problem, band, side, read_array), allowance)
