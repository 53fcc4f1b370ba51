"""A test file as numbered rows of cells, whatever separates them."""

import csv
import logging
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from covec.contract.errors import BadInputError
from covec.io.dialects import QUOTING_FIX, Dialect, sniff_delimiter, usual_width
from covec.io.files import InputFile, open_file
from covec.settings.declaring import Location
from covec.settings.reading import SPACE, Reading, TableOptions

MAX_LENGTH = 32 << 20  # characters
_TOO_LONG_FIX = "use a sample as the test set"
_DELIMITERS = ("\t", ";", ",", SPACE, "|")  # test sets are often published with spaces
_SAMPLE_LINES = 200
_PADDING = '\t;,| "'
_STATED_SEPARATOR = re.compile(r'"?sep=(.)[\t;,"]*', re.IGNORECASE)  # Excel's first line
_NUMBER = re.compile(r"[-+−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_SPACED_PAIR = re.compile(r"\s*[^\s;,]+ +[^\s;,]+( +[-+−]?[0-9.]+)+([;,][-+−0-9. ]+)+")

log = logging.getLogger(__name__)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def section(self) -> str | None:
        """The name on a line such as `: capital-world`."""
        return (
            self.cells[0][1:].strip()
            if len(self.cells) == 1 and _starts_section(self.cells[0])
            else None
        )

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    name: str
    rows: list[Row]
    blank_lines: frozenset[int] = frozenset()
    separator: str = ""

    def refusal(self, row: Row, problem: str) -> BadInputError:
        title = "; a title may start with #" if row.line == 1 and self.separator else ""
        return BadInputError(f"{self.name}, line {row.line}: {problem}{title}")

    @cached_property
    def width(self) -> int:
        """The usual number of cells."""
        return usual_width(len(row.cells) for row in self.rows if row.section is None)

    @cached_property
    def numeric_columns(self) -> list[int]:
        full = [row for row in self.rows if len(row.cells) > 1]
        return [
            column
            for column in range(self.width)
            if 2 * sum(number(row.cell(column)) is not None for row in full) >= max(len(full), 1)
        ]


def number(cell: str) -> float | None:
    if not _NUMBER.fullmatch(cell):
        return None
    value = float(cell.replace(",", ".").replace("−", "-"))
    return value if math.isfinite(value) else None


def _starts_section(line: str) -> bool:
    return line.startswith(":") and (line[1:2].isspace() or line[1:2].isalnum())


def _trimmed(cells: list[str]) -> list[str]:
    cells = [unicodedata.normalize("NFC", cell).strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _dialect(lines: list[str], columns: int, options: Reading) -> Dialect:
    sample = [line for line in lines[:_SAMPLE_LINES] if not _starts_section(line.strip('"'))]
    given = [options.delimiter] if options.delimiter else []  # which may be meant for a corpus
    delimiter = sniff_delimiter(sample, options.quoting, columns, given)
    if not delimiter and 2 * sum(bool(_SPACED_PAIR.fullmatch(x)) for x in sample) > len(sample):
        delimiter = SPACE  # the commas are within ratings
    delimiter = delimiter or sniff_delimiter(sample, options.quoting, columns, _DELIMITERS)
    present = (d for d in _DELIMITERS if any(Dialect(d).separator in line for line in sample))
    return Dialect(delimiter or next(present, SPACE), options.quoting)


def _cells(line: str, more: Iterator[str], dialect: Dialect) -> list[str]:
    """A line's cells. Where quoting is usual, or was asked for, they may go on in `more` lines."""
    if _starts_section(line.strip('"')):
        return [line.strip(_PADDING)]
    if dialect.delimiter in (",", ";") or (dialect.delimiter == "\t" and dialect.quoting):
        unpadded = re.sub(rf'" +(?={dialect.delimiter}|$)', '"', line)
        return _trimmed(next(dialect.records(f"{each}\n" for each in chain([unpadded], more))))
    try:
        return _trimmed(next(dialect.records([line.strip(" ")])))
    except csv.Error:
        if dialect.quoting or '\\"' in line:
            raise
        # Such files seldom quote, and this line cannot have been.
        return _trimmed(Dialect(dialect.delimiter, "none").fields(line))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _text_table(file: InputFile, columns: int, options: Reading) -> Table:
    quoting = options.quoting
    file.require_list("a test set")
    text = file.whole_text(MAX_LENGTH, _TOO_LONG_FIX)
    if "\0" in text:
        raise BadInputError(f"{file.name} is not plain text; save it as UTF-8 text")
    lines = text.split("\n")  # not splitlines: a word may hold U+0085 or U+2028
    if stated := _STATED_SEPARATOR.fullmatch(lines[0]):
        lines[0] = ""
    blank = frozenset(n for n, line in enumerate(lines, 1) if not line.strip().strip(_PADDING))
    rows, commented, numbered, at = [], [], enumerate(lines, 1), 1
    try:
        filled = [line for n, line in enumerate(lines, 1) if not (n in blank or _is_comment(line))]
        dialect = Dialect(stated[1], quoting) if stated else _dialect(filled, columns, options)
        for at, line in numbered:
            if _is_comment(line):
                commented.append(Row(at, _cells(line, iter(()), replace(dialect, quoting="none"))))
            elif at not in blank:
                more = (line for _, line in numbered)
                rows.append(Row(at, _cells(line, more, dialect)))
    except csv.Error as error:
        raise file.fault(at, f"not a test set ({error}); {QUOTING_FIX[quoting]}") from None
    rows = [row for row in rows if row.cells]
    # If dropping the empty cells evens the rows out, they only lined the columns up for the eye.
    packed = [Row(row.line, [cell for cell in row.cells if cell]) for row in rows]
    is_even = len({len(row.cells) for row in packed}) == 1
    table = Table(file.name, packed if is_even else rows, blank, dialect.separator)
    _warn_of_lost_rows(table, commented, quoting)
    return table


def _warn_of_lost_rows(table: Table, commented: list[Row], quoting: str | None) -> None:
    first = table.rows[0].line if table.rows else 0
    lost = [
        row
        for row in commented
        if len(row.cells) == table.width
        and re.match(r"#\w", row.cells[0])
        and (row.line > first or number(row.cells[-1]) is not None)
    ]
    if lost:
        log.warning(
            "%s, line %d: left out %d row(s) that start with #; to keep one, quote its first cell",
            *(table.name, lost[0].line, len(lost)),
        )
    joined = [row for row in table.rows if any("\n" in cell for cell in row.cells)]
    if joined and quoting is None:
        log.warning(
            '%s, line %d: read quoted lines as one row; give --quoting none if " is ordinary text',
            *(table.name, joined[0].line),
        )


def _typed_table(file: InputFile) -> Table:
    """A JSON or Parquet file, with its columns' names as a header on line 0."""
    from covec.io.tables import read_columns

    rows: list[Row] = []
    length = 0
    for batch in read_columns(file, {}):
        rows = rows or [Row(0, list(batch.names))]
        for values in zip(*map(batch.values, range(len(batch.names))), strict=True):
            items = values[0] if batch.names == [""] and isinstance(values[0], list) else values
            cells = ["" if item is None else str(item) for item in items]
            rows.append(Row(len(rows), _trimmed(cells) or [""]))
            if (length := length + sum(map(len, cells)) + len(cells)) > MAX_LENGTH:
                raise file.too_long(MAX_LENGTH, _TOO_LONG_FIX)
    return Table(file.name, rows)


def _with_options(table: Table, options: Reading) -> Table:
    """With the names of --header, if they fit, and without rows that have a value of --null."""
    rows = [row for row in table.rows if set(row.cells).isdisjoint(options.null_values)]
    if len(rows) < len(table.rows):
        log.warning("%s: left out %d row(s) with a null", table.name, len(table.rows) - len(rows))
    if options.header and len(options.header) == table.width and rows and rows[0].line:
        has_own = any(number(rows[0].cell(column)) is None for column in table.numeric_columns)
        rows = rows if has_own else [Row(0, list(options.header)), *rows]
    return replace(table, rows=rows)


def read_table(path: Location, columns: int, options: TableOptions) -> Table:
    """The rows of a file that should have at least `columns`, without blanks and comments."""
    reading = Reading.of(options)
    with open_file(path) as file:
        is_text = file.format in ("text", "csv")
        table = _text_table(file, columns, reading) if is_text else _typed_table(file)
    return _with_options(table, reading)
