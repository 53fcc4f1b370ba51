"""Chosen columns of a table in any format, with its partitions and the user's nulls."""

import pkgutil
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from covec.contract.errors import BadInputError
from covec.io.addresses import file_name_of
from covec.io.batches import Batch, Columns, Selection, is_among, match_column
from covec.io.files import InputFile
from covec.io.nested import is_list, with_elements
from covec.settings.corpus_formats import CORPUS_FORMATS

_PARTITION = re.compile(r"([^/\\=]+)=([^/\\]*)(?=[/\\])")
_NULL_PARTITIONS = ("", "__HIVE_DEFAULT_PARTITION__")
_WHOLE_NUMBER = re.compile(r"-?\d{1,18}")


def read_columns(
    file: InputFile,
    wanted: Columns,
    *,
    optional: Sequence[str] = (),
    with_partitions: bool = False,
    most_rows: int = 1 << 17,
) -> Iterator[Batch]:
    """Every row of the wanted columns, in order, about a megabyte of the file at a time.

    The `optional` columns follow them, and have Arrow's type null where the table lacks them.
    With no wanted columns, all are read, and `with_partitions` adds those in the folders' names.
    Parquet stores a repeated value once, so where values may be long, lower `most_rows`.
    """
    if file.options.corpus_format == "text":
        raise BadInputError(
            f"{next(iter(wanted), 'this')} needs a table, and --corpus-format text makes "
            f"{file.name} plain text; give --corpus-format csv, jsonl or parquet"
        )
    partitions = _partition_values(file)
    columns = {**wanted, **{name: name for name in optional}}
    in_path = [match_column(list(partitions), name) for name in columns.values()]
    may_lack = {*optional, *(flag for flag, key in zip(columns, in_path, strict=True) if key)}
    # Published logs have suffixes such as .dat and .txt.
    reader = CORPUS_FORMATS[file.format].reader or CORPUS_FORMATS["csv"].reader or ""
    batches: Iterator[Batch] = pkgutil.resolve_name(reader)(
        file, Selection(columns, frozenset(may_lack), most_rows)
    )
    if any(in_path):
        values = [key and partitions[key] for key in in_path]
        batches = (_with_constants(batch, values) for batch in batches)
    if with_partitions and not columns:
        batches = (_with_more_columns(batch, partitions) for batch in batches)
    return with_nulls(batches, file.options.null_values)


def _partition_values(file: InputFile) -> dict[str, str | None]:
    """The columns that Hive and Spark keep in the names of folders, as in `dt=2024-01-31/`."""
    # In an archive, `file_name` is the member's path.
    pairs = _PARTITION.findall(file_name_of(file.address)) + _PARTITION.findall(file.file_name)
    return {
        unquote(key): None if value in _NULL_PARTITIONS else unquote(value) for key, value in pairs
    }


def _with_constants(batch: Batch, values: Sequence[str | None]) -> Batch:
    columns = [
        pa.repeat(value, len(batch)) if value and batch.lacks(place) else batch.columns[place]
        for place, value in enumerate(values)
    ]
    return replace(batch, columns=columns)


def _with_more_columns(batch: Batch, values: dict[str, str | None]) -> Batch:
    names = [name for name in values if match_column(batch.names, name) is None]
    columns = [pa.repeat(pa.scalar(values[name], pa.string()), len(batch)) for name in names]
    return replace(batch, names=[*batch.names, *names], columns=[*batch.columns, *columns])


def with_nulls(batches: Iterable[Batch], spellings: Sequence[str]) -> Iterator[Batch]:
    """The batches with null for each value that --null names."""
    for batch in batches:
        if spellings:
            batch = replace(batch, columns=[nulled(each, spellings) for each in batch.columns])
        yield batch


def nulled(column: Any, spellings: Sequence[str]) -> Any:
    """An Arrow array or a list, with null for each value that --null names."""
    if not spellings:
        return column
    if isinstance(column, list):
        return [
            nulled(value, spellings)
            if type(value) is list
            else (None if isinstance(value, str) and value.strip() in spellings else value)
            for value in column
        ]
    if is_list(column.type):
        return with_elements(column, nulled(column.flatten(), spellings))
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        is_null = is_among(pc.ascii_trim_whitespace(column), spellings)
    elif pa.types.is_integer(column.type):  # such as 0 or -1 for an anonymous visitor
        numbers = [each for each in spellings if _WHOLE_NUMBER.fullmatch(each)]
        is_null = is_among(column.cast(pa.string()), numbers)
    elif pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        floats = [float(each) for each in spellings if _WHOLE_NUMBER.fullmatch(each)]
        is_null = pc.is_in(column.cast(pa.float64()), pa.array(floats, pa.float64()))
    else:
        return column
    return pc.if_else(is_null, None, column) if is_null.true_count else column
