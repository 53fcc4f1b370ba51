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
from covec.train.cluster.cache import cache_of
from covec.train.solver.bands import Band
from covec.train.solver.kernels.weights import Weighed, sampled, stacked, weigh
from covec.train.solver.problem import Plan

# Rows of up to so many cells stay whole, at 100 dimensions or fewer.
_CURVATURE_CELLS, _HEAD_CELLS = 64, 256
_UNSTEADIED = 8  # times as many for the curvature, where unseen cells have no weight
WEIGHED_CELL_BYTES = 15  # a column and two weights, and a quarter of that for the sample


class Loaded(NamedTuple):
    rows: slice | NDArray[np.intp]  # those of the band that are solved
    cells: Weighed
    sample: Weighed  # stands in for them in the loss's curvature

    @property
    def nbytes(self) -> int:
        return self.cells.nbytes + self.sample.nbytes * (self.sample is not self.cells)


def head_cells(dim: int) -> int:
    return _HEAD_CELLS * max(dim, 100) // 100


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


def _read(store: Store, plan: Plan, blocks: tuple[Block, ...], read: Reader) -> Cells:
    parts = [read_block(store, block, read) for block in blocks]
    if plan.is_of_head:
        parts = [_columns_below(part, plan.size) for part in parts]
    return _side_by_side(parts[0], parts[1], plan.size) if parts[1:] else parts[0]


def _blocks(band: Band) -> Iterator[tuple[tuple[Block, ...], slice]]:
    """Each block with the one beside it, if any, and their rows within the band."""
    first = band.blocks[0].start
    for blocks in zip(band.blocks, *([band.beside] if band.beside else []), strict=True):
        yield blocks, slice(blocks[0].start - first, blocks[0].stop - first)


def _touched(store: Store, plan: Plan, band: Band) -> NDArray[np.bool_]:
    if plan.touched is None:
        return np.ones(band.rows.stop - band.rows.start, np.bool_)
    load = functools.partial(read_array, store, plan.touched)
    touched = cache_of(plan.name).latest("touched", None, load)
    return touched[band.blocks[0].start : band.blocks[-1].stop]


def _for_curvature(cells: Weighed, other: UnseenTerms, dim: int, first_row: int) -> Weighed:
    """The unseen cells' curvature is exact, and steadies a row. With less of it, it takes more."""
    least = _CURVATURE_CELLS * max(dim, 100) // 100
    seen_share = cells.mass / (cells.mass + cells.unseen * other.weight.sum() + 1e-30)
    return sampled(cells, least, first_row, _UNSTEADIED * least * seen_share)


def _load(store: Store, plan: Plan, band: Band, side: int, read: Reader) -> Loaded:
    terms, touched = plan.margins(store).terms, _touched(store, plan, band)
    rows = slice(None) if touched.all() else np.flatnonzero(touched)

    def weighed(parts: list[Cells], rows: slice | NDArray[np.intp]) -> Weighed:
        own = UnseenTerms(*(values[band.rows][rows] for values in terms[side]))
        return weigh(parts, objective_of(plan.settings), own, terms[1 - side])

    def read_rows(blocks: tuple[Block, ...], at: slice) -> Cells:
        return _some_rows(_read(store, plan, blocks, read), touched[at])

    def head_sample(blocks: tuple[Block, ...], at: slice) -> Weighed:
        return sampled(weighed([read_rows(blocks, at)], at), head_cells(plan.dim), blocks[0].start)

    if plan.is_of_head:  # block by block, as only their samples fit in memory
        cells = stacked(list(itertools.starmap(head_sample, _blocks(band))))
    else:
        cells = weighed(list(itertools.starmap(read_rows, _blocks(band))), rows)
    if not plan.samples_curvature:
        return Loaded(rows, cells, cells)
    return Loaded(
        rows, cells, _for_curvature(cells, terms[1 - side], plan.dim, band.blocks[0].start)
    )


def load_band(store: Store, plan: Plan, band: Band, side: int) -> Loaded:
    """Where not all cells fit as they are solved, five times as many are kept packed."""
    cache, allowance = cache_of(plan.name), plan.allowance.cells

    def read_kept(store: Store, array: ArrayRef) -> NDArray[Any]:
        return cache.kept(array.key, lambda: read_array(store, array), allowance)

    copies = 4 if plan.is_sided else 1 + (plan.sums[0] != plan.sums[1])
    if not plan.is_of_head and copies * plan.cells * WEIGHED_CELL_BYTES > allowance:
        return _load(store, plan, band, side, read_kept)
    # Symmetric counts give both sides the same block, and the same weights.
    key = band.blocks[0].arrays[0].key, bool(band.beside)
    return cache.kept(key, lambda: _load(store, plan, band, side, read_array), allowance)
