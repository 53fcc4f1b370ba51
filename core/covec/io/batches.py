"""What every reader of tables gives, and how it finds columns by name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from covec.contract.errors import BadInputError

# The wanted columns' names or numbers, by the flag that chooses each. With none, all are read.
Columns = Mapping[str, str]

# How databases, pandas, R and JavaScript write an empty value. Each may also be a real id.
NULL_SPELLINGS = (
    *("\\N", "NULL", "Null", "null", "(null)", "<null>", "None", "none", "nil", "undefined"),
    *("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "(not set)"),
)


@dataclass(frozen=True)
class Selection:
    """What the reader of a format is asked for."""

    wanted: Columns
    may_lack: frozenset[str] = frozenset()  # keys of `wanted`; such a column is then `pa.nulls`
    most_rows: int = 1 << 17

    @property
    def required(self) -> Columns:
        return {flag: name for flag, name in self.wanted.items() if flag not in self.may_lack}

    def places(self, table: str, names: Sequence[str]) -> list[int | None]:
        """The place of each wanted column among a table's."""
        if not self.wanted:
            return list(range(len(names)))
        return [
            None
            if flag in self.may_lack and match_column(names, name) is None
            else find_columns(table, names, {flag: name})[0]
            for flag, name in self.wanted.items()
        ]


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of the wanted columns. An empty or absent value is a null."""

    names: Sequence[str]
    columns: Sequence[Any]  # Arrow arrays, or lists where Python has parsed them
    place: Callable[[int], str]  # names a row of the batch by its file and line

    def __len__(self) -> int:
        return len(self.columns[0])

    def fault(self, row: int, problem: str) -> BadInputError:
        return BadInputError(f"{self.place(row)}: {problem}")

    def number(self, row: int) -> int:
        """A row's line or, in a format without lines, its number from 1. `place` ends with it."""
        return int(self.place(row).rpartition(" ")[2])

    def of_rows(self, rows: NDArray[np.intp], columns: Sequence[Any]) -> "Batch":
        """Other cells under the same names, which came from these rows."""
        return Batch(self.names, columns, lambda row: self.place(int(rows[row])))

    def lacks(self, column: int) -> bool:
        """Whether the table has no such optional column."""
        values = self.columns[column]
        return not isinstance(values, list) and pa.types.is_null(values.type)

    def values(self, column: int) -> list[Any]:
        values = self.columns[column]
        return values if isinstance(values, list) else values.to_pylist()

    def array(self, column: int) -> pa.Array:
        """Text exactly as it was written, except in Parquet, whose columns keep their types."""
        values = self.columns[column]
        if not isinstance(values, list):
            return values
        try:
            # A plain str is text, and JSON's numbers are a subclass of it.
            return pa.array(values, pa.string())
        except (pa.ArrowException, UnicodeError):
            row = next(row for row, value in enumerate(values) if not _is_text(value))
            problem = f"{self.names[column]!r} holds {values[row]!a:.40}, not text or a number"
            raise self.fault(row, f"{problem}; correct it, or use another column") from None


def _is_text(value: object) -> bool:
    is_whole = isinstance(value, str) and value.encode(errors="ignore").decode() == value
    return value is None or is_whole


def is_among(texts: pa.Array, values: Iterable[str]) -> pa.Array:
    """As `pc.is_in`, without `pa.array`, whose import of pandas costs each worker 50 MB."""
    encoded = [value.encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pc.is_in(texts, pa.Array.from_buffers(pa.string(), len(encoded), buffers))


def match_column(names: Sequence[str], wanted: str) -> str | None:
    """The column of that name, or else the only one that differs in case or padding."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def is_column_number(name: str) -> bool:
    return name.isascii() and name.isdecimal() and len(name) < 20


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(each[:40]) for each in names[:12]) + ", ..." * (len(names) > 12)


def find_columns(table: str, names: Sequence[str], wanted: Columns) -> list[int]:
    """The wanted columns' places among a table's. A number that is no name counts from 1."""
    places = []
    for flag, name in wanted.items():
        found = match_column(names, name)
        if found is None and is_column_number(name) and 1 <= int(name) <= len(names):
            places.append(int(name) - 1)
        elif found is None:
            fix = f"choose with {flag.split()[0]} from {listed(names)}"
            raise BadInputError(f"{table} has no column {name!r}; {fix}")
        elif names.count(found) > 1:
            raise BadInputError(f"{table} has two columns called {found!r}; rename one")
        else:
            places.append(names.index(found))
    return places or list(range(len(names)))
