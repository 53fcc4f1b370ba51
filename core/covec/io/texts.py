"""The text that a file or a Python collection holds, in blocks or a row at a time."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice

import numpy as np

from covec.contract.errors import BadInputError
from covec.io import content
from covec.io.batches import Batch, Columns, match_column
from covec.io.dialects import QUOTING_FIX, USUAL_DELIMITERS, Dialect
from covec.io.files import InputFile
from covec.io.json_rows import Number
from covec.io.list_cells import (
    SAMPLE_CELLS,
    are_lists,
    joining_mark,
    parse_list,
    without_zero_fraction,
)
from covec.io.notices import notify
from covec.io.tables import read_columns
from covec.settings.reading import Reading

Row = str | list[str] | None  # text, ready tokens, or a null

_DEFAULT_COLUMN = "text"
TEXT_BATCH_ROWS = 256  # for `read_columns`, as a text may be long
_SENTENCE_SPACES = 3  # a key such as "new york city" has fewer
_SURROGATE = re.compile("[\ud800-\udfff]")
_ARTICLE_START = re.compile(r"^[ \t]*<doc id=", re.MULTILINE)
_TAG = r"""(?:</doc>|<doc id=(?:\d+|[^\n]*?["']) ?>)"""
_ARTICLE_TAG = re.compile(rf"^[ \t]*{_TAG}[ \t]*\n?|({_TAG})", re.MULTILINE)
_ESCAPE = re.compile("&(amp|lt|gt|quot);")
_ESCAPED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"'}
_NOT_PROSE = {
    content.JSON: "its keys would become words; give --corpus-format jsonl",
    content.CSV: "every column would become words; give --corpus-format csv and --text-column",
    content.MARKUP: "its tags would become words; extract its text first",
}


class _BadRowError(Exception):
    """What is wrong with a row, and the fix. The reader adds the place."""


def is_table(file: InputFile) -> bool:
    """Whether its lines have fields: a table's columns, or items that --delimiter separates."""
    return file.format != "text" or file.options.delimiter is not None


def text_columns(reading: Reading) -> Columns:
    """What to ask `read_columns` for. The keys differ by a number after the flag."""
    names = reading.text_columns or [_DEFAULT_COLUMN]
    return {f"--text-column {at}" if at else "--text-column": n for at, n in enumerate(names)}


def plain_text(file: InputFile, *, by_lines: bool = False, as_items: bool = False) -> Iterator[str]:
    """A text file's blocks, with a notice if it is plainly something else. See `read_rows`."""
    blocks = file.line_blocks() if by_lines else file.text()
    if file.options.corpus_format == "text":
        return blocks
    advice = as_items and _advice_on_items(file.head_text.split("\n")[:SAMPLE_CELLS])
    if _ARTICLE_START.search(file.head_text):
        blocks = map(_without_article_tags, file.line_blocks())
        notice = "left out the <doc> tags around its articles; --corpus-format text keeps them"
    elif kind := content.text_kind(file.head_text):
        notice = f"read as plain text, but it looks like {kind}, so {_NOT_PROSE[kind]}"
        notice += ", or --corpus-format text if it is meant"
        if advice and kind == content.CSV:
            notice += f"; or, if {advice}"
    elif advice:
        notice = f"split at white space only; if {advice}"
    else:
        return blocks
    first = list(islice(blocks, 1))  # a refusal needs no notice
    if file.start == 0:
        notify(file.name, notice)
    return chain(first, blocks)


def _advice_on_items(lines: list[str]) -> str | None:
    if are_lists(lines):
        return "its lines are lists, write them as JSON and give --corpus-format jsonl"
    mark = joining_mark(list(filter(str.strip, lines)))
    return mark and f"{mark!r} separates the items of each line, give --delimiter {mark!r}"


def _without_article_tags(lines: str) -> str:
    """Wikipedia extractors put each article between tags, and escape what would look like one."""
    lines = _ARTICLE_TAG.sub(lambda tag: " " if tag[1] else "", lines)
    return _ESCAPE.sub(lambda escape: _ESCAPED[escape[1]], lines)


def read_rows(file: InputFile, *, as_items: bool = False) -> Iterator[Row]:
    """One for each line of plain text or row of a table, empty and null ones too.

    `as_items` says that text will be split at white space only, as a sequence of ids is. Then a
    cell such as `[10, 20]` gives its items, and other text that is joined by commas a notice.
    """
    if not is_table(file):
        for block in filter(None, plain_text(file, by_lines=True, as_items=as_items)):
            yield from block[:-1].split("\n")
    elif dialect := _dialect_of_item_lists(file):
        yield from _item_lists(file, dialect)
    else:
        wanted = text_columns(file.options)
        batches = enumerate(read_columns(file, wanted, most_rows=TEXT_BATCH_ROWS))
        rows = chain.from_iterable(
            batch_rows(file, batch, len(wanted), is_first=not (number or file.start))
            for number, batch in batches
        )
        yield from (
            _with_parsed_lists(rows, file.name, file.options.null_values) if as_items else rows
        )


def _with_parsed_lists(rows: Iterator[Row], name: str, nulls: Sequence[str] = ()) -> Iterator[Row]:
    first: list[Row] = []
    for row in rows:  # leading empty rows show nothing
        if row:
            first = [row, *islice(rows, SAMPLE_CELLS - 1)]
            break
        yield row
    has_lists = are_lists(first)
    if not has_lists and (mark := joining_mark([row for row in first if isinstance(row, str)])):
        notify(
            name,
            f"its texts were split at white space only; if {mark!r} separates their items, "
            "write each as a list, such as [10, 20], or as a line of a file read with --delimiter",
        )
    is_reported = False
    for row in chain(first, rows):
        if not isinstance(row, str):
            yield row
        elif not has_lists:
            if row[:1] == "[" and not is_reported and (is_reported := are_lists([row])):
                notify(name, f"its first rows are no lists, so {row[:60]!r} was split at spaces")
            yield row
        elif (items := parse_list(row)) is not None:
            yield [item for item in items if item not in nulls]
        else:
            if row.strip() and not is_reported:
                is_reported = True
                notify(name, f"{row[:60]!r} is no whole list, and was split at white space")
            yield row


def _dialect_of_item_lists(file: InputFile) -> Dialect | None:
    """With --delimiter and no column of text, each line lists ready tokens, as a basket does."""
    options = file.options
    if not options.delimiter or options.header or options.text_column:
        return None
    dialect = Dialect(options.delimiter, options.quoting)
    if file.format != "csv":
        return dialect if file.format == "text" else None
    first_lines = list(filter(str.strip, file.head_text.split("\n")))[:3]
    delimiters = {options.delimiter, *USUAL_DELIMITERS}
    rows = (Dialect(each).fields(line) for line in first_lines for each in delimiters)
    return None if any(match_column(row, _DEFAULT_COLUMN) for row in rows) else dialect


def _item_lists(file: InputFile, dialect: Dialect) -> Iterator[Row]:
    nulls, widest = {"", *file.options.null_values}, 0
    for number, line in enumerate(file.lines(), 1):
        try:
            items = [item.strip() for item in next(dialect.records([line]), [])]
        except csv.Error as error:
            problem = f"this is not a list of items ({error}); {QUOTING_FIX[dialect.quoting]}"
            raise file.fault(number, problem) from None
        widest = max(widest, len(items))
        yield [without_zero_fraction(item) for item in items if item not in nulls]
    if widest == 1:
        notify(file.name, "no line holds the --delimiter, so each was taken whole as one token")


def batch_rows(file: InputFile, batch: Batch, count: int, *, is_first: bool = False) -> list[Row]:
    """The rows of a batch's first `count` columns. Several texts are joined by line ends.

    A file's first batch is also checked for what would be misread.
    """
    columns = [_column_rows(file, batch, column, count > 1, is_first) for column in range(count)]
    if count == 1:
        return columns[0]
    rows: list[Row] = []
    for at, cells in enumerate(zip(*columns, strict=True)):
        texts = [cell for cell in cells if cell and isinstance(cell, str)]
        tokens = [token for cell in cells if isinstance(cell, list) for token in cell]
        if texts and tokens:
            raise batch.fault(at, "the row has both text and a list of tokens; choose one kind")
        rows.append("\n".join(texts) or tokens or None)
    return rows


def _column_rows(
    file: InputFile, batch: Batch, column: int, takes_numbers: bool, is_first: bool
) -> list[Row]:
    encoding, errors = file.options.encoding, file.options.encoding_errors
    rows: list[Row] = []
    try:
        values = batch.values(column)
        if is_first:
            _warn_of_misreading(file, values[:50])
        for value in values:
            if isinstance(value, bytes):
                value = value.decode(encoding, errors)
            elif takes_numbers and type(value) in (Number, int):  # a title such as 1984
                value = str(value)
            rows.append(_row(value, errors))
    except _BadRowError as problem:
        raise batch.fault(len(rows), f"the row {problem}") from None
    except UnicodeError:
        fix = "for a binary column, use --encoding or --encoding-errors replace"
        problem_text = f"the text here or soon after is not {encoding}; {fix}"
        raise batch.fault(len(rows), problem_text) from None
    return rows


def _warn_of_misreading(file: InputFile, values: list[object]) -> None:
    if content.has_markup("\n".join(value[:2000] for value in values if isinstance(value, str))):
        notify(file.name, "its texts hold HTML or XML, whose tags become words")
    items = (item for value in values if isinstance(value, list) for item in value[:50])
    tokens = [item for item in items if type(item) is str]
    if 2 * sum(token.count(" ") >= _SENTENCE_SPACES for token in tokens) > len(tokens):
        notify(
            file.name,
            "each item of its lists was taken whole as one token, but they read as sentences; "
            "if they are, give each a row of its own",
        )


def python_rows(values: Iterable[object], *, as_items: bool = False) -> Iterator[Row]:
    """Each value is a text, a sequence of ready tokens (text or integers), or a null."""
    rows = _python_rows(values)
    return _with_parsed_lists(rows, "the corpus") if as_items else rows


def _python_rows(values: Iterable[object]) -> Iterator[Row]:
    for number, value in enumerate(values, 1):
        try:
            yield _row(value, "strict")
        except _BadRowError as problem:
            raise BadInputError(f"row {number} of the corpus {problem}") from None


def _is_null(value: object) -> bool:
    pandas = sys.modules.get("pandas")  # there is no NA unless the caller has loaded pandas
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or is_nan or (pandas is not None and value is pandas.NA)


def _row(value: object, encoding_errors: str) -> Row:
    if isinstance(value, str) and type(value) is not Number:
        return _valid_text(value, encoding_errors)
    if _is_null(value):
        return None
    if isinstance(value, np.ndarray) and value.ndim == 1:
        value = value.tolist()
    if not isinstance(value, Sequence) or isinstance(value, str | bytes | bytearray):
        raise _BadRowError(
            f"holds {_kind(value)}, not text or a list of tokens; convert it, or use another column"
        )
    return [_token(item, encoding_errors) for item in value]


def _token(item: object, encoding_errors: str) -> str:
    """A ready token as text. A null gives the empty one, which is left out."""
    if isinstance(item, str) and (type(item) is not Number or item.lstrip("-").isdigit()):
        return _valid_text(str(item), encoding_errors)
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return str(item)
    if _is_null(item):
        return ""
    if isinstance(item, Decimal) and item.is_finite() and item == int(item):
        return str(int(item))
    if isinstance(item, Number | float | np.floating):  # as pandas makes of ids beside a null
        number, exact_below = float(item), 2**24 if isinstance(item, np.float32) else 2**53
        if number.is_integer() and abs(number) < exact_below:
            return str(int(number))
    raise _BadRowError(f"lists {_kind(item)}; a token has to be text or an integer")


def _kind(value: object) -> str:
    if type(value) is Number:
        return f"the number {value[:40]}"
    return f"a value of type {type(value).__name__}"


def _valid_text(text: str, encoding_errors: str) -> str:
    """JSON and Python allow half of a surrogate pair, which no encoding can store."""
    if text.isascii() or not (half := _SURROGATE.search(text)):
        return text
    if encoding_errors == "strict":
        raise _BadRowError(
            f"holds {half[0]!a}, which is half of a character; "
            "remove it or, in a file, use --encoding-errors replace"
        )
    return _SURROGATE.sub("\ufffd" if encoding_errors == "replace" else "", text)
