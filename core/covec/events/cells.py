"""What ids and times share: a column's cells as trimmed text, and faults that name one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from covec.io.batches import Batch

Integers = NDArray[np.int64]


class CellError(Exception):
    """What is wrong with a column's cell, and the fix. The reader adds the place and the value."""

    def __init__(self, index: int, problem: str) -> None:
        self.index, self.problem = index, problem


def shown_cell(rows: Batch, column: int, row: int) -> str:
    return repr(str(rows.columns[column][row])[:60])


@contextmanager
def naming_cells(rows: Batch, column: int, places: NDArray[np.intp] | range) -> Iterator[None]:
    """Turns a CellError about the cells at `places` into an error that names the row."""
    try:
        yield
    except CellError as error:
        row = int(places[error.index])
        cell = f"{shown_cell(rows, column, row)} in column {rows.names[column]!r}"
        raise rows.fault(row, f"{cell} {error.problem}") from None


def refuse(is_wrong: NDArray[np.bool_], problem: str) -> None:
    if is_wrong.any():
        raise CellError(int(is_wrong.argmax()), problem)


def values_of(array: pa.Array, null: object = 0) -> NDArray[Any]:
    return (array.fill_null(null) if array.null_count else array).to_numpy(zero_copy_only=False)


def matching(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which texts match as a whole. Nulls do not."""
    return values_of(pc.match_substring_regex(texts, f"^(?:{pattern})$"), False)


def may_hold(texts: pa.Array, characters: bytes) -> bool:
    """A quick test for any of these bytes. For a slice, it sees the whole array."""
    data = texts.buffers()[2]
    held = data.to_pybytes() if data else b""
    return any(character in held for character in characters)


def trimmed_text(column: pa.Array, wanted: str) -> pa.Array:
    """Text without padding, and null for none."""
    try:
        texts = column.cast(pa.string())
    except pa.ArrowException:
        index = int(values_of(column.is_valid()).argmax())
        raise CellError(index, f"is not {wanted}; convert the column to text") from None
    if may_hold(texts, b" \t\n\r\v\f"):
        texts = pc.ascii_trim_whitespace(texts)
    lengths = pc.binary_length(texts)
    return texts if pc.min(lengths).as_py() else pc.if_else(pc.equal(lengths, 0), None, texts)
