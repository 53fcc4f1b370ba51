"""How the counts' rows are shared out among tasks.

That depends on the counts alone, so no sum's order depends on the cluster.

A sided fit has 2V contexts: each word as a later context, then each as an earlier one. Its matrix
is the directed counts with their transpose beside them, [X Xᵀ].
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from covec.store.counts import BLOCK_ROWS, Block, Counts
from covec.train.cluster.tasks import batched

# More cells in a band reuse more of each cached tile; fewer keep more threads busy.
_BAND_CELLS = 3_000_000
_LEAST_BANDS = 8
_LEAST_HEAD_BANDS = 4
_MANY_CELLS, _HEAD_BANDS_OF_MANY = 100_000_000, 48  # such a job is worth a large machine
_LEAST_BAND_CELLS = 200_000
_MOST_TASKS = 2048  # each writes an array of the factor, which every worker then reads


class Band(NamedTuple):
    """Rows that are solved together: consecutive blocks of the counts."""

    rows: slice
    blocks: list[Block]
    beside: tuple[Block, ...] = ()  # the same rows in the second V columns

    @property
    def cells(self) -> int:
        return sum(block.cells for block in (*self.blocks, *self.beside))


Partition = list[Band]  # what one task solves, in turn
Partitions = list[list[Partition]]  # by side


def rows_of(partition: Partition) -> slice:
    return slice(partition[0].rows.start, partition[-1].rows.stop)


def _block_cells(counts: Counts) -> list[int]:
    pairs = zip(counts.blocks, counts.transposed or counts.blocks, strict=True)
    return [(sum if counts.is_sided else max)([one.cells, other.cells]) for one, other in pairs]


def _grouped(lengths: list[int], cells: Callable[[int], int], limit: int) -> list[slice]:
    def load(at: int) -> int:
        return max(cells(at), lengths[at] * limit // BLOCK_ROWS + 1)

    return [slice(span[0], span[-1] + 1) for span in batched(range(len(lengths)), load, limit)]


def _partitions(counts: Counts, cells: list[int], limit: int) -> Partitions:
    """Of as many blocks as `cells` has entries."""
    blocks = counts.blocks[: len(cells)]
    spans = _grouped([block.stop - block.start for block in blocks], cells.__getitem__, limit)
    rows = [slice(blocks[span][0].start, blocks[span][-1].stop) for span in spans]
    lengths = [own.stop - own.start for own in rows]
    tasks = _grouped(lengths, lambda at: sum(cells[spans[at]]), sum(cells) // _MOST_TASKS + 1)

    def shared(side: list[Block], beside: list[Block], shift: int = 0) -> list[Partition]:
        bands = [
            Band(slice(own.start + shift, own.stop + shift), side[span], tuple(beside[span]))
            for own, span in zip(rows, spans, strict=True)
        ]
        return [bands[task] for task in tasks]

    transpose = counts.transposed or blocks
    if not counts.is_sided:
        return [shared(blocks, []), shared(transpose, [])]
    return [shared(blocks, transpose), shared(transpose, []) + shared(blocks, [], blocks[-1].stop)]


def partitions_of(counts: Counts) -> Partitions:
    limit = min(_BAND_CELLS, max(counts.cells // _LEAST_BANDS, _LEAST_BAND_CELLS))
    return _partitions(counts, _block_cells(counts), limit)


def wide_partitions(counts: Counts) -> Partitions:
    """For work that reads no cell."""
    return _partitions(counts, [0] * len(counts.blocks), _BAND_CELLS)


def head_partitions(counts: Counts, head: int, least: int) -> Partitions:
    """Of the first rows and columns, which end with a block, as `weights.sampled` leaves them."""
    widest, cells = head * (1 + counts.is_sided), []
    for block, whole in zip(counts.blocks, _block_cells(counts), strict=True):
        if block.stop <= head:
            rows = block.stop - block.start
            cells.append(min(whole, math.isqrt(least * rows * min(whole, rows * widest))))
    bands = _LEAST_HEAD_BANDS if counts.cells < _MANY_CELLS else _HEAD_BANDS_OF_MANY
    return _partitions(counts, cells, min(_BAND_CELLS, sum(cells) // bands + max(cells) // 2))
