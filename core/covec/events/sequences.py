"""A log as the sequences that training would make of it, in one process."""

import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from covec.events.cells import values_of
from covec.events.frames import frame_events
from covec.events.ids import hashes
from covec.events.moments import Moment, moment_of
from covec.events.ordering import EventColumns, sequence_starts, sorting_order
from covec.events.parsing import EventBatch, file_events
from covec.events.survey import LogStatistics, TimeInterpretation
from covec.io.parts import open_part
from covec.io.rows import find_inputs
from covec.settings.declaring import locations
from covec.settings.events import Events
from covec.settings.reading import Reading

_EVENTS_AT_ONCE = 1 << 20
_PARTS = 256
_COLUMNS = ["group", "item", "key", "row", "whole", "nanos", "shifts", "weight"]


class Session(NamedTuple):
    group: str
    items: list[str]  # oldest first
    weights: list[float] | None = None  # for each item, in a log with weights
    times: list[int] | None = None  # their whole parts, in a log with times
    earlier: int = 0  # how many of its events are before the time that was given


def read_sessions(log: Any, settings: Events, reading: Reading | None = None) -> list[Session]:
    """The sessions of files, folders, globs or URLs, or of a frame, by group and then by time.

    Without a session gap, each group has one.
    """
    return sorted(stream_sessions(log, settings, reading), key=lambda session: session.group)


def stream_sessions(
    log: Any, settings: Events, reading: Reading | None = None, after: str | None = None
) -> Iterator[Session]:
    """As `read_sessions`, in bounded memory. A large log waits in a temporary file, and its groups
    come in several sorted stretches. A group's sessions come together, oldest first."""
    survey = LogStatistics()
    with tempfile.TemporaryFile(prefix="covec-") as file:
        runs = []
        for batches in _runs(_batches(log, settings, reading or Reading())):
            runs.append(_spill(batches, survey.events, file))
            survey = sum((batch.survey for batch in batches), survey)
        survey.report()
        if not survey.events:
            return
        clock = TimeInterpretation.of(survey, settings)
        moment = None if after is None else moment_of(after, "--after", survey, clock)
        edges = np.linspace(0, _PARTS, min(len(runs), _PARTS) + 1).astype(int)
        for first, stop in itertools.pairwise(edges):
            parts = [table for run in runs for table in _read_back(file, run[first : stop + 1])]
            if (events := pa.concat_tables(parts)).num_rows:
                yield from _sessions(events, clock, moment)


def _batches(log: Any, settings: Events, reading: Reading) -> Iterator[EventBatch]:
    if not isinstance(log, str | os.PathLike | list | tuple):
        frame = log.compute() if hasattr(log, "__dask_graph__") else log
        return frame_events(frame, settings, nulls=reading.null_values)
    found = find_inputs(locations(log))
    return file_events(
        (file for each in found for file in open_part(each, None, reading)), settings
    )


def _runs(batches: Iterable[EventBatch]) -> Iterator[list[EventBatch]]:
    run: list[EventBatch] = []
    for batch in batches:
        run.append(batch)
        if sum(len(each.items) for each in run) >= _EVENTS_AT_ONCE:
            yield run
            run = []
    if run:
        yield run


def _spill(batches: list[EventBatch], first_row: int, file: IO[bytes]) -> list[int]:
    """Write events in parts, by the hash of their group. Returns the parts' edges in the file."""
    groups = pa.chunked_array([batch.groups for batch in batches], pa.string()).combine_chunks()
    items = pa.chunked_array([batch.items for batch in batches], pa.string()).combine_chunks()
    times = map(np.concatenate, zip(*(batch.times[:3] for batch in batches), strict=True))
    keys, rows = hashes(groups), np.arange(first_row, first_row + len(groups))
    weights = [batch.weights for batch in batches if batch.weights is not None]
    columns = [groups, items, keys, rows, *times, *([np.concatenate(weights)] if weights else [])]
    table = pa.table(columns, names=_COLUMNS[: len(columns)])
    parts = (keys % _PARTS).astype(np.uint8)
    table, edges, start = table.take(np.argsort(parts, kind="stable")), [file.tell()], 0
    for length in np.bincount(parts, minlength=_PARTS):
        with pa.ipc.new_stream(file, table.schema) as writer:
            writer.write_table(table.slice(start, length))
        start += length
        edges.append(file.tell())
    return edges


def _read_back(file: IO[bytes], edges: list[int]) -> Iterator[pa.Table]:
    for start, stop in itertools.pairwise(edges):
        file.seek(start)
        yield pa.ipc.open_stream(file.read(stop - start)).read_all()


def _sessions(table: pa.Table, clock: TimeInterpretation, moment: Moment | None) -> list[Session]:
    groups, items, *numbers = (column.combine_chunks() for column in table.columns)
    keys, rows, whole, nanos, shifts, *weighed = map(values_of, numbers)
    items = items.dictionary_encode()
    whole = rows if clock.by_rows else clock.settled(whole, shifts, 0)
    events = EventColumns(values_of(items.indices), keys, whole, nanos)
    # The bits of positive floats sort as those do.
    by_weight = [each.view(np.int32).astype(np.int64) for each in weighed]
    order = sorting_order([*events.keys(hashes(items.dictionary)), *by_weight])
    events = events.take(order)
    edges = [0, *sequence_starts(events, clock.gap).tolist(), len(order)]
    ordered = values_of(items.dictionary)[events.items].tolist()
    weights = weighed[0][order].tolist() if weighed else None
    times = None if clock.by_rows else events.whole.tolist()
    is_earlier = moment.follows(events.whole, events.nanos) if moment else np.zeros(len(order))
    earlier = np.add.reduceat(is_earlier.astype(np.int64), edges[:-1]).tolist()
    names = groups.take(order[edges[:-1]]).to_pylist()
    spans = itertools.starmap(slice, itertools.pairwise(edges))
    sessions = (
        Session(name, ordered[span], weights and weights[span], times and times[span], count)
        for name, span, count in zip(names, spans, earlier, strict=True)
    )
    return sorted(sessions, key=lambda session: session.group)
