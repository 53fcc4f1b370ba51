"""Columns within columns: `events.aid` is the field `aid` of each element of `events`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from covec.io.batches import Selection, match_column


class Located(NamedTuple):
    name: str
    place: int | None  # of the top-level column; None if an optional one is absent
    path: str = ""  # within that column


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_type") and not pa.types.is_map(kind)


def with_elements(lists: pa.Array, elements: pa.Array) -> pa.Array:
    """Lists of the same lengths, which hold `elements` in place of `lists.flatten()`."""
    ends = pc.cumulative_sum(pc.list_value_length(lists).fill_null(0).cast(pa.int64()))
    offsets = pa.concat_arrays([pa.array([0], pa.int64()), ends])
    return pa.LargeListArray.from_arrays(offsets, elements, mask=lists.is_null())


def _split(names: Sequence[str], path: str) -> tuple[str | None, str]:
    """The name with which a path starts, and the rest. A name may itself hold dots."""
    head, rest = path, ""
    while head and match_column(names, head) is None:
        head = head.rpartition(".")[0]
        rest = path[len(head) + 1 :]
    return (match_column(names, head), rest) if head else (None, "")


def json_value(value: Any, path: str, absent: Any = None) -> Any:
    """What a path leads to within parsed JSON: a list, where it passes through one."""
    if not path:
        return value
    if type(value) is list:
        found = [json_value(element, path, absent) for element in value]
        is_absent = absent is not None and found and all(each is absent for each in found)
        return absent if is_absent else found
    if type(value) is not dict:
        return absent
    if path in value:
        return value[path]
    head, _, rest = path.partition(".")
    key, rest = (head, rest) if head in value else _split(list(value), path)
    return absent if key is None else json_value(value[key], rest, absent)


def json_paths(value: Any, prefix: str = "") -> Iterator[str]:
    """The paths within parsed JSON, as far as the first element of each list shows them."""
    if type(value) is list and value:
        yield from json_paths(value[0], prefix)
    elif type(value) is dict:
        for key, inner in value.items():
            yield prefix + key
            yield from json_paths(inner, f"{prefix}{key}.")


def arrow_paths(fields: Sequence[pa.Field], prefix: str = "") -> Iterator[str]:
    """The paths of the fields within these columns."""
    for field in fields:
        kind = field.type
        while is_list(kind):
            kind = kind.value_type
        if pa.types.is_struct(kind):
            yield from (f"{prefix}{field.name}.{inner.name}" for inner in kind)
            yield from arrow_paths(list(kind), f"{prefix}{field.name}.")


def locate(table: str, schema: Sequence[pa.Field], selection: Selection) -> list[Located]:
    """Where each wanted column is, in a table of Arrow's types."""
    names = [field.name for field in schema]
    if not selection.wanted:
        return [Located(name, place) for place, name in enumerate(names)]
    paths = [path for path in arrow_paths(schema) if path not in names]
    # A map's keys are not in the schema, so any will do.
    maps = tuple(f"{field.name}." for field in schema if pa.types.is_map(field.type))
    paths += [n for n in selection.wanted.values() if n.startswith(maps) and n not in names]
    found, places = [], selection.places(table, [*names, *paths])
    for wanted, place in zip(selection.wanted.values(), places, strict=True):
        if place is None or place < len(names):
            found.append(Located(wanted if place is None else names[place], place))
        else:
            name, rest = _split(names, paths[place - len(names)])
            found.append(Located(wanted, names.index(name or ""), rest))
    return found


def decoded(column: pa.Array) -> pa.Array:
    """One array of plain values, without a dictionary or the string views that Polars exports."""
    if isinstance(column, pa.ChunkedArray):  # whose dictionaries may differ
        return pa.concat_arrays(list(map(decoded, column.chunks or [pa.nulls(0, column.type)])))
    if pa.types.is_dictionary(column.type):
        return decoded(column.dictionary).take(column.indices)
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_binary_view(column.type):
        return column.cast(pa.large_binary())
    if is_list(column.type):
        return with_elements(column, decoded(column.flatten()))
    return column


def arrow_field(column: pa.Array, path: str) -> pa.Array:
    """What a path from `locate` leads to within a column: lists, where it passes through them."""
    if not path:
        return decoded(column)
    if isinstance(column, pa.ChunkedArray):
        chunks = column.chunks or [pa.nulls(0, column.type)]
        return pa.concat_arrays([arrow_field(chunk, path) for chunk in chunks])
    if pa.types.is_map(column.type):
        return decoded(pc.map_lookup(column, pa.scalar(path).cast(column.type.key_type), "first"))
    if is_list(column.type):
        return with_elements(column, arrow_field(column.flatten(), path))
    name, rest = _split([field.name for field in column.type], path)
    return arrow_field(column.flatten()[column.type.get_field_index(name)], rest)
