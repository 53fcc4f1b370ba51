"""Counting pairs in windows, and adding sorted rows of counts. Line ends are negative tokens."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from covec.train.compiling import kernel, prefetch

Ids = NDArray[np.int32]
Totals = NDArray[np.int64]


@kernel
def _scatter(tokens: Ids, start: int, stop: int, cursors: Ids, positions: Ids) -> None:
    spare = len(positions) - 1
    for position in range(start, stop):
        cursor = cursors[tokens[position]]
        positions[np.uint32(cursor)] = position
        cursors[tokens[position]] = cursor + (cursor != spare)  # a branch would be mispredicted


def grouped_positions(tokens: Ids, start: int, stop: int, starts: Totals) -> Ids:
    """At [starts[w]:starts[w + 1]], the places of each word w that has room there."""
    positions = np.empty(starts[-1] + 1, np.int32)
    # Other words, and line ends, which index the last cursor, all go to a spare place.
    cursors = np.where(np.diff(starts, append=starts[-1]), starts, starts[-1]).astype(np.int32)
    _scatter(tokens, start, stop, cursors, positions)
    return positions[:-1]


@kernel
def _mark(column: np.uint32, bits: Totals, summary: Totals) -> None:
    """Two levels of bits give the touched columns in order without a sort or a scan of V."""
    bits[column >> 6] |= 1 << (column & 63)
    summary[column >> 12] |= 1 << ((column >> 6) & 63)


@kernel
def _emit(sums: Totals, bits: Totals, summary: Totals, columns: Ids, values: Totals) -> int:
    """Move the marked sums to the start of the outputs. Returns how many there were."""
    cells = np.uint64(0)
    for high in range(len(summary)):
        while summary[high]:
            middle = high * 64 + trailing_zeros(summary[high])
            summary[high] &= summary[high] - 1
            remaining, bits[middle] = bits[middle], 0
            while remaining:
                column = np.uint64(middle * 64 + trailing_zeros(remaining))
                remaining &= remaining - 1
                columns[cells], values[cells] = column, sums[column]
                sums[column] = 0
                cells += np.uint64(1)
    return np.int64(cells)  # type: ignore[return-value]


@kernel
def _emit_by_scan(sums: Totals, columns: Ids, values: Totals) -> int:
    cells = np.uint64(0)
    for column in range(len(sums)):
        total, sums[column] = sums[column], 0
        columns[cells], values[cells] = column, total
        cells += np.uint64(total != 0)
    return np.int64(cells)  # type: ignore[return-value]


@kernel
def count_rows(
    tokens: Ids,  # with a line end, or a whole window, on both sides of every position
    positions: Ids,
    starts: Totals,  # (rows + 1,) where each row's word has its positions
    weights: Totals,  # (2, window) what a context before, or after, adds at each distance
    sums: Totals,  # (V,) zeros, and left so
    indptr: Totals,  # out: (rows + 1,)
    columns: Ids,  # out, with a place to spare
    values: Totals,  # likewise
    scales: NDArray[np.float32] | None = None,  # by token: a pair is multiplied by both of its own
) -> None:
    bits = np.zeros(len(sums) // 64 + 1, np.int64)
    summary = np.zeros(len(bits) // 64 + 1, np.int64)
    window = weights.shape[1]
    cells = indptr[0] = 0
    for row in range(len(starts) - 1):
        # With so many pairs, scanning all sums is quicker than marking each.
        is_dense = 4 * window * (starts[row + 1] - starts[row]) > len(sums)
        for at in range(starts[row], starts[row + 1]):
            position, upcoming = positions[at], positions[min(at + 8, len(positions) - 1)]
            prefetch(tokens, upcoming - window)
            prefetch(tokens, upcoming)
            prefetch(tokens, upcoming + window)
            for side in range(2):
                step = 2 * side - 1
                for distance in range(window if weights[side, 0] else 0):
                    other = np.uint64(position + step * (distance + 1))
                    token = tokens[other]
                    if token < 0:
                        break
                    context = np.uint32(token)
                    if not is_dense:
                        _mark(context, bits, summary)
                    added = weights[side, distance]
                    if scales is not None:
                        scale = np.float64(scales[position]) * np.float64(scales[other])
                        added = max(1, np.int64(np.rint(added * scale)))
                    sums[context] += added
        if is_dense:
            cells += _emit_by_scan(sums, columns[cells:], values[cells:])
        else:
            cells += _emit(sums, bits, summary, columns[cells:], values[cells:])
        indptr[row + 1] = cells


@kernel
def add_rows(
    starts: Totals,  # (inputs, rows + 1) where each input has each row, in the next two
    given_columns: Ids,
    given_values: Totals,
    sums: Totals,  # (V,) zeros, and left so
    indptr: Totals,  # out: (rows + 1,)
    columns: Ids,  # out
    values: Totals,  # out
) -> bool:
    """Returns whether every sum stayed in range."""
    bits = np.zeros(len(sums) // 64 + 1, np.int64)
    summary = np.zeros(len(bits) // 64 + 1, np.int64)
    cells = indptr[0] = signs = 0
    for row in range(len(indptr) - 1):
        for own in starts:
            for at in range(np.uint64(own[row]), np.uint64(own[row + 1])):
                column = np.uint32(given_columns[at])
                sums[column] += given_values[at]
                signs |= sums[column]
                _mark(column, bits, summary)
        cells += _emit(sums, bits, summary, columns[cells:], values[cells:])
        indptr[row + 1] = cells
    return signs >= 0


@kernel
def to_counts(
    indptr: Totals,
    exact: Totals,
    unit: np.float32,
    values: NDArray[np.float32],  # out; it may start where `exact` does
    sums: NDArray[np.float64],  # out: of each row's values
) -> None:
    for row in range(len(sums)):
        total = 0.0
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            values[at] = np.float32(exact[at]) * unit
            total += values[at]
        sums[row] = total
