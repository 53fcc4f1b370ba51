"""Rows of a sparse matrix, and their packed form of about three bytes a cell.

A column is kept as its distance from the one before it, and a value as its place in a table of the
commonest. Each takes one byte. A zero there says that the next entry of a wider list has it.

    header   uint32 (6,)   the lengths of the lists below; the last two have one length
    table    (256,)        of the values' type, whose first entry is zero
    others                 the values that the table lacks
    lengths  uint32        the cells of each row
    far      uint32        distances modulo 2³², for each zero in `middle`
    middle   uint16        distances, for each zero in `near`
    near     uint8         for each cell
    codes    uint8         for each cell

All is little-endian, and in this order, so that every list is aligned.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Packed = NDArray[np.uint8]

_SAMPLED_VALUES = 30_000
_SLOT_BITS = 16
_SPREADER = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio
_CELLS_AT_ONCE = 1 << 17  # temporaries of this size stay in cache


class Cells(NamedTuple):
    """Consecutive rows in CSR form, with each row's columns ascending."""

    indptr: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[Any]  # float32 in finished counts

    def rows(self, start: int, stop: int) -> "Cells":
        first, past = self.indptr[start], self.indptr[stop]
        indptr = self.indptr[start : stop + 1] - first
        return Cells(indptr, self.columns[first:past], self.values[first:past])


def joined(parts: Sequence[Cells]) -> Cells:
    if len(parts) == 1:
        return parts[0]
    lengths = np.concatenate([[0], *(np.diff(part.indptr) for part in parts)])
    columns = np.concatenate([part.columns for part in parts])
    return Cells(np.cumsum(lengths), columns, np.concatenate([part.values for part in parts]))


def _narrowed(wide: NDArray[Any], dtype: type[np.unsignedinteger]) -> tuple[NDArray[Any], ...]:
    """The numbers in a narrower type, and those that are zero there."""
    narrow = wide.astype(dtype)
    narrow *= wide <= np.iinfo(dtype).max
    return narrow, wide.take(np.flatnonzero(narrow == 0))


def _widened(narrow: NDArray[Any], rest: NDArray[Any]) -> NDArray[Any]:
    wide = narrow.astype(rest.dtype)
    wide[np.flatnonzero(narrow == 0)] = rest
    return wide


def _slots(values: NDArray[Any]) -> NDArray[np.intp]:
    mixed = np.multiply(values.view(f"u{values.itemsize}"), np.uint64(_SPREADER), dtype=np.uint64)
    mixed >>= np.uint64(64 - _SLOT_BITS)
    return mixed.view(np.int64)


def _value_table(values: NDArray[Any]) -> tuple[NDArray[Any], Packed]:
    """A table of common values, and by slot the place in it of one of them, or else zero."""
    distinct, times = np.unique(values[:: len(values) // _SAMPLED_VALUES + 1], return_counts=True)
    common = distinct[np.argsort(-times, kind="stable")[:255]]
    table, by_slot = np.zeros(256, values.dtype), np.zeros(1 << _SLOT_BITS, np.uint8)
    table[1 : len(common) + 1] = common
    slots, commonest = np.unique(_slots(common), return_index=True)
    by_slot[slots] = commonest + 1
    return table, by_slot


def _types(value_type: DTypeLike) -> list[np.dtype[Any]]:
    kinds = value_type, value_type, np.uint32, np.uint32, np.uint16, np.uint8, np.uint8
    return [np.dtype(kind).newbyteorder("<") for kind in kinds]


def pack(cells: Cells) -> Packed:
    columns = cells.columns.astype(np.int32, copy=False).view(np.uint32)
    table, by_slot = _value_table(cells.values)
    others, far, middle, near, codes = [], [], [], [], []
    for at in range(0, len(columns) or 1, _CELLS_AT_ONCE):
        own, values = columns[at : at + _CELLS_AT_ONCE], cells.values[at : at + _CELLS_AT_ONCE]
        before = columns[at - 1] if at else np.uint32(0)
        shortest, rest = _narrowed(np.diff(own, prepend=before), np.uint8)
        longer, longest = _narrowed(rest, np.uint16)
        code = by_slot.take(_slots(values), mode="wrap")
        code *= table.take(code, mode="wrap") == values
        others.append(values.take(np.flatnonzero(code == 0)))
        far.append(longest)
        middle.append(longer)
        near.append(shortest)
        codes.append(code)
    lists = [table], others, [np.diff(cells.indptr)], far, middle, near, codes
    header = np.array([sum(map(len, parts)) for parts in lists[:-1]], "<u4")
    kinds = zip(lists, _types(table.dtype), strict=True)
    typed = [np.asarray(part, kind) for parts, kind in kinds for part in parts]
    return np.concatenate([each.view(np.uint8) for each in (header, *typed)])


def packed_lists(packed: Packed, value_type: DTypeLike) -> list[NDArray[Any]]:
    """Views of the lists that follow the header."""
    sizes, start, lists = packed[:24].view("<u4").tolist(), 24, []
    for size, dtype in zip([*sizes, sizes[-1]], _types(value_type), strict=True):
        lists.append(packed[start : (start := start + size * dtype.itemsize)].view(dtype))
    return lists


def unpack(packed: Packed, value_type: DTypeLike) -> Cells:
    table, others, lengths, far, middle, near, codes = packed_lists(packed, value_type)
    columns = _widened(near, _widened(middle, far))
    np.cumsum(columns, out=columns)
    values = np.empty(len(codes), value_type)
    for at in range(0, len(codes), _CELLS_AT_ONCE):
        some = slice(at, at + _CELLS_AT_ONCE)
        table.take(codes[some], out=values[some], mode="wrap")
    values[np.flatnonzero(codes == 0)] = others
    indptr = np.append(0, np.cumsum(lengths, dtype=np.int64))
    return Cells(indptr, columns.view(np.int32), values)
