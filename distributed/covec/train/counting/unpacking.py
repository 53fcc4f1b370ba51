"""`store.cells.unpack` as one compiled loop, since a sweep unpacks every cell twice."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from covec.store.cells import Cells, Packed, packed_lists
from covec.train.compiling import kernel, read_only

_ANY_COLUMN = 2**31
_SPARE_BYTES = 8
# Masks by byte. A comparison would be compiled to a branch, and mispredicted at every third cell.
_IF_ZERO = np.array([2**64 - 1] + [0] * 255, np.uint64)


@kernel
def _unpack(
    lists: tuple[NDArray[Any], ...],
    if_zero: NDArray[np.uint64],
    width: int,
    indptr: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: NDArray[Any],
) -> None:
    """It reads one entry past a list, which the next list holds."""
    table, others, lengths, far, middle, near, codes = lists
    at = kept = next_other = next_far = next_middle = column = np.uint64(0)
    one = np.uint64(1)
    indptr[0] = 0
    for row in range(len(lengths)):
        for _ in range(lengths[row]):
            is_wide, is_other = if_zero[near[at]], if_zero[codes[at]]
            distance = near[at] | middle[next_middle] & is_wide
            if distance == 0:
                distance = far[next_far]
                next_far += one
            column += distance
            columns[kept] = column
            values[kept] = table[codes[at]] | others[next_other] & is_other
            next_middle += is_wide & one
            next_other += is_other & one
            kept += np.uint64(np.uint32(column) < width)
            at += one
        indptr[row + 1] = kept


def unpacked(packed: Packed, value_type: DTypeLike, width: int = _ANY_COLUMN) -> Cells:
    """The cells of the first `width` columns. Values are moved as bits."""
    kind = f"u{np.dtype(value_type).itemsize}"
    if len(packed_lists(packed, kind)[-1]) < _SPARE_BYTES:
        packed = np.pad(packed, (0, _SPARE_BYTES))
    lists = packed_lists(read_only(packed), kind)
    indptr, room = np.empty(len(lists[2]) + 1, np.int64), len(lists[-1])
    columns, values = np.empty(room, np.int32), np.empty(room, kind)
    _unpack(tuple(lists), _IF_ZERO, width, indptr, columns, values)
    return Cells(indptr, columns[: indptr[-1]], values[: indptr[-1]].view(value_type))
