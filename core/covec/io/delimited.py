"""CSV and TSV. The csv module defines what is read; Arrow takes the blocks that are regular."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from covec.io.batches import Batch, Selection, is_among
from covec.io.dialects import QUOTING_FIX, Dialect, filled_width
from covec.io.files import BLOCK_BYTES, MAX_ROW_LENGTH, InputFile
from covec.io.headers import HEADER_LINES, find_header, same_names
from covec.io.notices import notify

_SAMPLE_LINES = 3 * HEADER_LINES


class _Lines:
    """A file's text, of which the next line or the next whole block can be taken."""

    def __init__(self, file: InputFile) -> None:
        # Files that were joined with `cat` keep their byte-order marks.
        self._blocks = (
            block.replace("\n\ufeff", "\n").removeprefix("\ufeff") if "\ufeff" in block else block
            for block in file.line_blocks()
        )
        self.waiting: deque[str] = deque()
        self.taken = 0
        self.record: list[str] = []  # the lines given since this was last cleared

    def __iter__(self) -> Iterator[str]:
        while self.waiting or self.put_back(next(self._blocks, "")):
            self.taken += 1
            self.record.append(line := self.waiting.popleft() + "\n")
            yield line

    def put_back(self, block: str) -> bool:
        self.waiting.extend(block.split("\n")[:-1])
        return bool(block)

    def peek(self) -> list[str]:
        """The first lines, without their ends: enough to find the header. None is taken."""
        sample: list[str] = []
        filled = length = 0
        while filled < _SAMPLE_LINES and (filled < 3 or length < 4 << 20):
            if len(sample) == len(self.waiting) and not self.put_back(next(self._blocks, "")):
                break
            for line in islice(self.waiting, len(sample), len(sample) + max(len(sample), 8)):
                sample.append(line)
                filled, length = filled + bool(line.strip()), length + len(line)
        return sample

    def block(self) -> str:
        rest = "\n".join(self.waiting) + "\n" if self.waiting else ""
        self.waiting.clear()
        return rest or next(self._blocks, "")


@dataclass
class _Table:
    file: InputFile
    dialect: Dialect
    names: list[str]
    wanted: list[tuple[str, int | None]]  # each column's name, and its place if it has one
    header: list[str]  # the fields of a line that is no row, wherever it recurs
    titles: set[str]  # the lines above the header
    has_warned: bool = False

    @property
    def places(self) -> list[int]:
        return [place for _, place in self.wanted if place is not None] or [0]

    def batch(self, columns: Sequence[Any], lines: Sequence[int]) -> Batch:
        """From a column for each of `places`."""
        found = iter(columns)
        return Batch(
            [name for name, _ in self.wanted],
            [pa.nulls(len(lines)) if place is None else next(found) for _, place in self.wanted],
            lambda row: self.file.place(lines[row]),
        )


def csv_batches(file: InputFile, selection: Selection) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_LENGTH))
    lines = _Lines(file)
    if (table := _read_header(file, lines, selection)) is None:
        return
    while block := lines.block():
        if columns := _regular_columns(table, block):
            first, lines.taken = lines.taken + 1, lines.taken + len(columns[0])
            batch = _without_headers(table, block, columns, range(first, lines.taken + 1))
        else:
            lines.put_back(block)
            batch = _parsed_batch(table, lines)
        if len(batch):
            yield batch


def _read_header(file: InputFile, lines: _Lines, selection: Selection) -> _Table | None:
    """Takes the lines above the first row. None for an empty file."""
    # A later part of a file finds the header at the whole file's start.
    sample = file.head_text.split("\n")[:-1][:_SAMPLE_LINES] if file.start else lines.peek()
    if not any(map(str.strip, sample)):
        return None
    dialect, names, above, is_in_file = find_header(file, sample, selection)
    if file.start == 0:
        deque(islice(lines, above), maxlen=0)
    places = selection.places(file.name, names)
    if not selection.wanted:  # a delimiter at the end of each line makes no column
        places = places[: filled_width(names) or 1]
    asked = list(selection.wanted.values()) or names
    wanted = [(asked[at] if p is None else names[p], p) for at, p in enumerate(places)]
    header = dialect.fields(sample[above - 1]) if is_in_file else list(file.options.header or ())
    if all(map(str.isdecimal, filter(None, header))):  # a row may well be 0,1,2 too
        header = []
    return _Table(file, dialect, names, wanted, header, set(sample[: max(above - is_in_file, 0)]))


def _is_header_again(table: _Table, fields: list[str], line: int) -> bool:
    """Whether a row is the header of the next file, as `cat day*.csv` leaves it."""
    if same_names(fields, table.header):
        if len(table.names) == 1:  # where it may as well be a value
            notify(table.file.name, f"left out rows that repeat its header, {table.header[0]!r}")
        return True
    if len(fields) == len(table.header) and set(fields) == set(table.header):
        raise table.file.fault(
            line, "the header recurs here in another order; give the joined files separately"
        )
    return False


def _header_cells(table: _Table) -> set[str]:
    cells = {case(name) for name in table.header for case in (str, str.strip, str.lower, str.upper)}
    return cells | {name.title() for name in cells}


def _without_headers(table: _Table, block: str, columns: list[pa.Array], lines: range) -> Batch:
    """The batch of a block that has a row on each line."""
    column = next((c for c, p in zip(columns, table.places, strict=True) if table.names[p]), None)
    # A search for single characters is far quicker, and a log of numbers has no letters.
    has_letters = all(
        c in block or c.swapcase() in block for c in "".join(table.header).strip() if c.isalpha()
    )
    if table.header and column is not None and has_letters:
        may_be = is_among(column, _header_cells(table) - {""})
        if may_be.true_count:
            texts, is_row = block.split("\n"), np.ones(len(lines), bool)
            for at in pc.indices_nonzero(may_be).to_pylist():
                is_row[at] = not _is_header_again(table, table.dialect.fields(texts[at]), lines[at])
            numbers = (np.flatnonzero(is_row) + lines.start).tolist()
            return table.batch([each.filter(is_row) for each in columns], numbers)
    return table.batch(columns, lines)


def _regular_columns(table: _Table, block: str) -> list[pa.Array] | None:
    """The block's columns, if each line is a full row that both parsers would read alike.

    Arrow is ten times as fast, but would let a stray quote join rows.
    """
    dialect, quoting = table.dialect, table.dialect.quoting
    if block[0] == "\ufeff" or (quoting == "backslash" and "\\" in block):
        return None
    if any(title.strip() and f"\n{title}\n" in block for title in table.titles):
        return None
    block = dialect.normalized(block)
    utf8 = pa.py_buffer(block.encode(errors="surrogatepass"))
    if ('"' in block or " " in block) and not _has_regular_fields(utf8, dialect):
        return None
    names = [str(place) for place in range(len(table.names))]
    chosen = [names[place] for place in table.places]
    try:
        rows = pyarrow.csv.read_csv(
            pa.BufferReader(utf8),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(utf8)),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator, quote_char=quoting != "none" and '"'
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(chosen, pa.string()),
                include_columns=list(dict.fromkeys(chosen)),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:  # a row of another width
        return None
    if len(rows) != block.count("\n"):  # a blank line
        return None
    columns = [pa.concat_arrays(rows[name].chunks) for name in chosen]
    if dialect.is_replaced and '"' in block:
        return [pc.replace_substring(c, dialect.separator, dialect.delimiter) for c in columns]
    return columns


def _has_regular_fields(lines: pa.Buffer, dialect: Dialect) -> bool:
    """Whether no field starts with a space, and each that starts with a quote ends with it."""
    delimiter = f"\\x{ord(dialect.separator):02x}"
    if dialect.quoting == "none":
        field = rf"([^ \n{delimiter}][^\n{delimiter}]*)?"
    else:
        field = rf'("([^"\n]|"")*"|[^" \n{delimiter}][^\n{delimiter}]*)?'
    offsets = pa.py_buffer(bytes(4) + len(lines).to_bytes(4, "little"))
    whole = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, lines])
    return pc.match_substring_regex(whole, rf"\A({field}({delimiter}{field})*\n)*\z")[0].as_py()


def _parsed_batch(table: _Table, lines: _Lines) -> Batch:
    """The rows that start among the waiting lines, or about a block's worth."""
    names, quoting = table.names, table.dialect.quoting
    named = max(filled_width(names), max(table.places) + 1)
    header_cells, source = _header_cells(table), "the header" if table.header else "the first row"
    records = table.dialect.records(lines)
    rows, numbers, length = [], [], 0
    while lines.waiting and length < 2 * BLOCK_BYTES:
        number = lines.taken + 1
        lines.record.clear()
        try:
            fields = next(records)
        except csv.Error as error:
            problem = f"this is not valid CSV ({error}); {QUOTING_FIX[quoting]}"
            raise table.file.fault(number, problem.replace("\t", "\\t")) from None
        length += sum(map(len, lines.record))
        if fields and fields[0] in header_cells and _is_header_again(table, fields, number):
            continue
        if table.titles and len(names) > 1 and lines.record[0][:-1] in table.titles:
            continue
        if len(fields) != len(names):
            if not any(map(str.strip, fields)):
                if len(names) > 1:
                    continue
                fields = [""]  # a table of one column has no other way to show an empty row
            elif len(fields) < named or any(map(str.strip, fields[len(names) :])):
                raise table.file.fault(
                    number,
                    f"{source} has {len(names)} fields, this row {len(fields)}; complete the row, "
                    f"quote text that holds {table.dialect.delimiter!r}, or give another --quoting",
                )
        if len(lines.record) > 1 and quoting is None and not table.has_warned:
            _warn_of_joined_rows(table, lines.record, number)
        rows.append(fields)
        numbers.append(number)
    return table.batch([[row[place] or None for row in rows] for place in table.places], numbers)


def _warn_of_joined_rows(table: _Table, record: Iterable[str], number: int) -> None:
    """Two stray quotes make the rows between them one valid field."""
    dialect = table.dialect
    rows = [
        dialect.normalized(line[:-1]).split(dialect.separator) for line in record if line.strip()
    ]
    if len(rows) < 2 or any(len(row) != len(table.names) for row in rows):
        return
    # Prose has commas, but seldom tabs, and its lines are not laid out alike.
    layouts = {tuple(bool(re.fullmatch(r'[^\s"]+', field)) for field in row) for row in rows}
    has_column_of_words = len(table.names) > 1 and any(map(all, zip(*layouts, strict=True)))
    table.has_warned = dialect.delimiter == "\t" or has_column_of_words
    if table.has_warned:
        notify(
            table.file.place(number),
            "a quoted field spans lines that look like rows, and was read as one; give "
            '--quoting none if " is ordinary text here, or --quoting standard if this is right',
        )
