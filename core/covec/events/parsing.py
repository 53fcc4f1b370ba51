"""From a table's columns to events."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from covec.events.cells import naming_cells, shown_cell, values_of
from covec.events.exploding import exploded
from covec.events.ids import IdColumn
from covec.events.survey import LogStatistics
from covec.events.times import Times, read_times, with_nulls
from covec.events.weights import read_weights
from covec.io.batches import Batch
from covec.io.files import InputFile
from covec.io.nested import decoded
from covec.io.tables import read_columns
from covec.settings.events import Events
from covec.text.tokenizer import MAX_TOKEN_LENGTH

_GROUP, _ITEM, _TIME = range(3)  # the order of `Events.columns`; any weight comes last


class EventBatch(NamedTuple):
    """Events in the order of their rows."""

    groups: pa.Array  # text
    items: pa.Array  # text
    times: Times
    survey: LogStatistics
    weights: NDArray[np.float32] | None = None  # above 0; None without --weight-column


def file_events(files: Iterable[InputFile], settings: Events) -> Iterator[EventBatch]:
    for file in files:
        # To name a line in a later part of a file, all those before it would have to be counted.
        rough_place = file.name if file.start else ""
        batches = read_columns(file, settings.columns)
        yield from table_events(batches, settings, file.options.null_values, rough_place)


def table_events(
    table: Iterable[Batch], settings: Events, nulls: tuple[str, ...] = (), rough_place: str = ""
) -> Iterator[EventBatch]:
    """The events of a table or a part of one. `rough_place` stands for the lines of examples."""
    ids = IdColumn(), IdColumn()
    return (_parse(rows, ids, settings, rough_place) for rows in exploded(table, nulls))


def _complete_rows(
    rows: Batch, cells: list[pa.Array], weights: NDArray[np.float32] | None
) -> tuple[NDArray[np.intp], dict[str, int]]:
    """The rows that make events, and how many others have each fault."""
    faults = {f"an empty {rows.names[at]!r}": each.is_null() for at, each in enumerate(cells)}
    too_long = f"more than {MAX_TOKEN_LENGTH} characters in {rows.names[_ITEM]!r}"
    if (pc.max(pc.binary_length(cells[_ITEM])).as_py() or 0) > MAX_TOKEN_LENGTH:
        faults[too_long] = pc.greater(pc.utf8_length(cells[_ITEM]), MAX_TOKEN_LENGTH)
    if weights is not None:
        faults[f"an empty {rows.names[-1]!r}"] = pa.array(np.isnan(weights))
        faults["a weight of 0"] = pa.array(weights == 0)
    is_kept, skipped = np.ones(len(rows), bool), {}
    for reason, applies in faults.items():
        if applies.true_count and (is_new := values_of(applies, False) & is_kept).any():
            skipped[reason] = int(is_new.sum())
            is_kept &= ~is_new
    return np.flatnonzero(is_kept), skipped


def _parse(
    rows: Batch, ids: tuple[IdColumn, IdColumn], settings: Events, rough_place: str
) -> EventBatch:
    cells = [ids[column].of(rows, column, rough_place) for column in (_GROUP, _ITEM)]
    if settings.order_by:
        with naming_cells(rows, _TIME, range(len(rows))):
            cells.append(with_nulls(decoded(rows.array(_TIME))))
    weights = None
    if settings.weight_column:
        with naming_cells(rows, len(cells), range(len(rows))):
            weights = read_weights(decoded(rows.array(len(cells))), settings.type_weights)
    kept, skipped = _complete_rows(rows, cells, weights)
    if skipped:
        cells = [each.take(kept) for each in cells]

    zeros = np.zeros(len(kept), np.int64)
    times, examples, extremes = Times(zeros, zeros, zeros, {}), {}, []
    if len(kept) and len(cells) > _TIME:
        with naming_cells(rows, _TIME, kept):
            times = read_times(cells[_TIME])
        for spelling, at in times.spellings.items():
            row = int(kept[at])
            examples[spelling] = (
                f"{shown_cell(rows, _TIME, row)} ({rough_place or rows.place(row)})"
            )
        extremes = [int(times.whole.min()), int(times.whole.max())]
    elif len(kept):
        examples = {"row": ""}
    floats = [name for name, column in zip(rows.names, ids, strict=False) if column.was_floats]
    survey = LogStatistics(len(rows), len(kept), skipped, examples, extremes, floats)
    return EventBatch(
        cells[_GROUP], cells[_ITEM], times, survey, None if weights is None else weights[kept]
    )
