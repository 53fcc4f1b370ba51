"""What stands above a test set's items: titles, and a header that names the columns."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

from covec.contract.errors import BadInputError
from covec.evaluate.table import Row, Table, number

_HEADING_ROWS = 20

WORD_COLUMN = re.compile(
    r"(word|term|item|w|sent(ence)?|text)[ _-]?([1-4a-d]|one|two|three|four)", re.IGNORECASE
)
RATING_COLUMN = re.compile(
    r"score|rating|(sim(ilarity)?|relatedness|gold)([ _-]?score)?|simlex-?999"
    r"|(human )?\(?(mean|average)\)?",
    re.IGNORECASE,
)
SECTION_COLUMN = re.compile(r"section|category|type|relation", re.IGNORECASE)
SECOND_COLUMN = re.compile(r"tail|target|to|object|label|group|category|class", re.IGNORECASE)
_COLUMN_NAME = re.compile(
    r"(word|term|item)s?[ _-]?([1-4a-d]|one|two|three|four)?|[a-d]\*?|answer|expected"
    rf"|head|source|from|subject|{SECOND_COLUMN.pattern}",
    re.IGNORECASE,
)
_ORDINALS = ("1", "a", "one"), ("2", "b", "two"), ("3", "c", "three"), ("4", "d", "four")
_BROKEN_NUMBER = re.compile(r"n/?a|nan|null|none|inf|.* [0-9.,]+", re.IGNORECASE)

log = logging.getLogger(__name__)


def _is_header(rows: list[Row], place: int, width: int, numeric: list[int]) -> bool:
    row = rows[place]
    if row.line == 0:
        return True
    if numeric:  # a pair whose rating is broken is no header
        cells = map(row.cell, numeric)
        return any(cell[:1].isalpha() and not _BROKEN_NUMBER.fullmatch(cell) for cell in cells)
    # Among columns of words, only its usual names give a header away.
    named = [all(map(_COLUMN_NAME.fullmatch, each.cells)) for each in rows[place : place + 2]]
    is_sectioned = width == 5 and any(map(SECTION_COLUMN.fullmatch, row.cells))
    return len(row.cells) >= width and (is_sectioned or named == [True, False])


def _rows_above_gap(table: Table) -> int:
    """The number of first rows above a single blank line or the first section: likely titles."""
    rows = table.rows
    gaps = [
        place
        for place in range(1, len(rows))
        if rows[place].section is not None or rows[place].line - 1 in table.blank_lines
    ]
    if not gaps or gaps[0] > 3 or rows[0].section is not None:
        return 0
    is_lone = len(gaps) == 1 and len(rows) > 2 * gaps[0]
    return gaps[0] if is_lone or rows[gaps[0]].section is not None else 0


def _is_title(table: Table, row: Row, numeric: list[int], is_apart: bool) -> bool:
    is_rated = all(number(row.cell(column)) is not None for column in numeric)
    if is_rated and (numeric or len(row.cells) == table.width):  # it could be an item
        others = {cell.lower() for each in table.rows if each is not row for cell in each.cells}
        is_phrase = table.separator == " " and row.cells[0][:1].isupper()
        is_phrase |= " " in row.cells[0] and not any(" " in cell for cell in others)
        return is_apart and is_phrase and others.isdisjoint(map(str.lower, row.cells))
    # In lower case and a cell off, it is more likely an item that was mistyped.
    is_plain = all(cell == cell.lower() and " " not in cell for cell in row.cells)
    is_mistyped = is_plain and len(row.cells) > 1 and abs(len(row.cells) - table.width) == 1
    return is_apart or (len(row.cells) != table.width and not is_mistyped)


def without_heading(table: Table, *, of_words: bool = False) -> tuple[list[str], Table]:
    """The header's names, if there is one, and the rows below all titles and the header."""
    rows, width = table.rows, table.width
    numeric = [] if of_words or any(row.section for row in rows) else table.numeric_columns
    apart, start, header = _rows_above_gap(table), 0, list[str]()
    for place, row in enumerate(rows[: min(len(rows) - 1, _HEADING_ROWS)]):
        # A title may pass for a header, and the real one follow.
        if row.section is not None or (header and place > apart and len(header) == width):
            break
        if _is_header(rows, place, width, numeric):
            header, start = row.cells, place + 1
        elif _is_title(table, row, numeric, place < apart) and (not header or place < apart):
            start = place + 1
        elif numeric or header or place > start or not row.cells[0][:1].isupper():
            break  # else it may be a title among words, which shows by the header below
    is_usual = not numeric or any(map(RATING_COLUMN.fullmatch, header))
    if start > bool(header and is_usual):
        log.warning("%s: took what comes before line %d as a heading", table.name, rows[start].line)
    return header, replace(table, rows=[row for row in rows[start:] if row.cells != header])


def named_order(header: Sequence[str]) -> list[int]:
    """The columns of words in the order that their names give, or else as they stand."""

    def rank(name: str) -> int | None:
        if re.fullmatch(rf"answer|expected|{SECOND_COLUMN.pattern}", name, re.IGNORECASE):
            return len(header)
        found = WORD_COLUMN.fullmatch(name) or re.fullmatch("()()([a-d])", name, re.IGNORECASE)
        return found and next(at for at, names in enumerate(_ORDINALS) if found[3].lower() in names)

    ranks = list(map(rank, header))
    if len(set(ranks)) < len(ranks) or (None in ranks and len(ranks) > 2):
        return list(range(len(header)))
    return sorted(range(len(header)), key=lambda column: ranks[column] or 0)


def chosen_columns(table: Table, columns: Sequence[str]) -> Table:
    """The items' columns that --columns gives, by their names or by their numbers from 1."""
    from covec.io.batches import match_column

    rows, names = table.rows, [column for column in columns if not column.isdecimal()]
    starts = [
        place + 1
        for place, row in enumerate(rows[:_HEADING_ROWS])
        if names and all(match_column(row.cells, name) is not None for name in names)
    ]
    if starts:
        header, items = rows[starts[0] - 1].cells, replace(table, rows=rows[starts[0] :])
    else:
        header, items = without_heading(table, of_words=len(columns) != 3)
    places = [
        int(column) - 1 if column.isdecimal() else header.index(match_column(header, column) or "")
        for column in (columns if starts or not names else ())
    ]
    if len(set(places) & set(range(table.width))) < len(columns):
        first = next(row for row in rows if len(row.cells) == table.width)
        raise BadInputError(
            f"{table.name} has no columns {','.join(columns)}; give --columns different numbers "
            f"from 1 to {table.width}, or names from its header: it starts {first.cells!r:.200}"
        )
    chosen = []
    for row in items.rows:
        # Only what follows the first columns, such as raters' marks, may vary in number.
        if len(row.cells) > max(table.width, len(header)) and max(places) >= len(places):
            raise table.refusal(row, "it has more cells than other lines; correct it")
        chosen.append(row if row.section else Row(row.line, list(map(row.cell, places))))
    return replace(items, rows=chosen)
