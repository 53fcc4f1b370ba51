"""A data frame as a table of events."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import partial
from math import isfinite
from typing import Any

import numpy as np
import pyarrow as pa

from covec.contract.errors import BadInputError
from covec.events.parsing import EventBatch, table_events
from covec.io.batches import Batch, Columns, Selection
from covec.io.nested import arrow_field, json_value, locate
from covec.io.tables import with_nulls
from covec.settings.events import Events

_BATCH_ROWS = 1 << 17
_UNCONVERTIBLE = pa.ArrowException, OverflowError, TypeError, UnicodeError


def require_frame(frame: object) -> None:
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
        raise BadInputError("a LazyFrame has no rows yet; give its .collect()")
    is_pandas_or_dask = hasattr(frame, "iloc")
    if not hasattr(frame, "columns" if is_pandas_or_dask else "__arrow_c_stream__"):
        raise BadInputError(
            "an event log is files or a data frame; "
            "for ready sequences, leave out --group-by and give --kind sequences"
        )


def frame_events(
    frame: Any, settings: Events, label: str = "the frame", nulls: tuple[str, ...] = ()
) -> Iterator[EventBatch]:
    """`nulls` are the values of --null."""
    require_frame(frame)
    batches = with_nulls(frame_batches(frame, settings.columns, label), nulls)
    return table_events(batches, settings, nulls)


def frame_batches(frame: Any, wanted: Columns, label: str = "the frame") -> Iterator[Batch]:
    """Of a pandas frame, whose index may hold a column, or of any frame that Arrow can read."""
    if hasattr(frame, "iloc"):
        levels = (name for name in frame.index.names if name and name not in frame.columns)
        named = [*frame.items(), *((name, frame.index.get_level_values(name)) for name in levels)]
        cells = [column.array for _, column in named]
        schema = [
            pa.field(str(name), _nested_type(str(name), column.array, wanted))
            for name, column in named
        ]
    else:
        try:
            table = pa.table(frame)
        except pa.ArrowException as error:  # as for Polars' Int128
            raise BadInputError(
                f"{label} has a column that Arrow cannot read ({error}); cast it to text"
            ) from None
        schema, cells = list(table.schema), table.columns
    found = locate(label, schema, Selection(wanted))
    for start in range(0, len(cells[0]), _BATCH_ROWS):
        columns = [
            _as_arrow(cells[each.place or 0][start : start + _BATCH_ROWS], each.path)
            for each in found
        ]
        yield Batch([each.name for each in found], columns, partial(_place, label, start))


def _nested_type(name: str, column: Any, wanted: Columns) -> pa.DataType:
    """The type of a pandas column into which a wanted path leads. That of others is not needed."""
    if any(path.startswith(f"{name}.") for path in wanted.values()):
        with suppress(*_UNCONVERTIBLE):
            return pa.array(column[:_BATCH_ROWS], from_pandas=True).type
    return pa.null()


def _place(label: str, start: int, row: int) -> str:
    return f"{label}, row {start + row + 1}"


def _as_arrow(column: Any, path: str) -> pa.Array | list[object]:
    if isinstance(column, pa.ChunkedArray):
        return arrow_field(column, path)
    try:
        return arrow_field(pa.array(column, from_pandas=True), path)
    except (*_UNCONVERTIBLE, ValueError):
        # The values are of several types, or are integers of more than 64 bits.
        pairs = zip(column, column.isna(), strict=True)
        return [None if is_null else json_value(_as_json(value), path) for value, is_null in pairs]


def _as_json(value: object) -> Any:
    """As the JSON reader would give it, with numbers as text."""
    if isinstance(value, dict):
        return {str(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(_as_json, value))
    if isinstance(value, float | np.floating | Decimal) and isfinite(value) and value == int(value):
        return str(int(value))
    return None if value is None or value != value else str(value)
