"""A row whose cells are lists, such as a session with its events, as a row for each element."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covec.events.cells import values_of
from covec.io.batches import Batch
from covec.io.list_cells import SAMPLE_CELLS, are_lists, parse_list
from covec.io.nested import is_list
from covec.io.tables import nulled

_MOST_ROWS = 1 << 17


def exploded(table: Iterable[Batch], nulls: tuple[str, ...] = ()) -> Iterator[Batch]:
    """Batches without lists. The cells of other columns are repeated for each element."""
    saved_as_text: set[int] = set()  # the columns whose lists were saved as text
    for batch in filter(len, table):
        columns = list(batch.columns)
        for at, column in enumerate(columns):
            if at in saved_as_text or are_lists(_first_texts(column)):
                saved_as_text.add(at)
                columns[at] = nulled([_parsed(cell) for cell in batch.values(at)], nulls)
        yield from _without_lists(replace(batch, columns=columns))


def _first_texts(column: Any) -> list[Any]:
    if isinstance(column, list):
        return list(islice(filter(None, column), SAMPLE_CELLS))
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    cells = column.drop_null()[:SAMPLE_CELLS].cast(pa.large_binary()).to_pylist() if is_text else []
    return [cell.decode(errors="replace") for cell in cells]


def _parsed(cell: Any) -> Any:
    items = parse_list(cell) if isinstance(cell, str) else None
    return cell if items is None else items


def _lists(column: Any) -> tuple[Any, Any] | None:
    """Each cell's length, or -1 for a null, and all their elements. None if there are no lists."""
    if not isinstance(column, list):
        if not is_list(column.type):
            return None
        return values_of(pc.list_value_length(column).cast(pa.int64()), -1), column.flatten()
    if list not in set(map(type, column)):
        return None
    cells = [cell if cell is None or type(cell) is list else [cell] for cell in column]
    lengths = np.array([-1 if cell is None else len(cell) for cell in cells])
    return lengths, [element for cell in cells for element in cell or ()]


def _take(column: Any, places: Any) -> Any:
    """With null for -1."""
    if isinstance(column, list):
        return [None if at < 0 else column[at] for at in places.tolist()]
    return column.take(pa.array(places, mask=places < 0))


def _without_lists(batch: Batch) -> Iterator[Batch]:
    lists = {at: found for at, column in enumerate(batch.columns) if (found := _lists(column))}
    if not lists:
        yield batch
        return
    counts = np.max([lengths for lengths, _ in lists.values()], axis=0)
    for at, (lengths, _) in lists.items():
        if (is_uneven := (lengths >= 0) & (lengths != counts)).any():
            row = int(is_uneven.argmax())
            raise batch.fault(
                row,
                f"{batch.names[at]!r} lists {lengths[row]} values and another column "
                f"{counts[row]}; choose columns with one value for each event",
            )
    # A row of nulls stays, to be counted among the rows that were skipped.
    all_rows = np.repeat(np.arange(len(batch)), np.where(counts < 0, 1, counts))
    elements = {}
    for at, (lengths, _) in lists.items():
        is_there = lengths[all_rows] >= 0
        elements[at] = np.where(is_there, np.cumsum(is_there) - 1, -1)
    for start in range(0, len(all_rows), _MOST_ROWS):
        part = slice(start, start + _MOST_ROWS)
        columns = [
            _take(lists[at][1], elements[at][part]) if at in lists else _take(each, all_rows[part])
            for at, each in enumerate(batch.columns)
        ]
        yield from _without_lists(batch.of_rows(all_rows[part], columns))
