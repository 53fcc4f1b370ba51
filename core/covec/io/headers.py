"""What the first lines of a delimited file show: its dialect, its header, and its first row."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from covec.contract.errors import BadInputError
from covec.io.batches import NULL_SPELLINGS, Selection, is_column_number, listed, match_column
from covec.io.content import JSON, text_kind
from covec.io.dialects import Dialect, filled_width, sniff_delimiter, usual_width
from covec.io.files import InputFile
from covec.io.notices import notify
from covec.settings.reading import SPACE

HEADER_LINES = 20  # titles and notes may stand above a header

_NUMBER_OR_DATE = re.compile(r"\s*[-+]?\d[\d.,:/TZeE +-]*")
_USUAL_NAME = re.compile(
    r"(\w*[ _-])?(_?id|text|title|name|label|body|content|description|category|word|query|score"
    r"|rating|weight|event|date|time|timestamp|ts|sku|asin"
    r"|(user|item|session|visitor|customer|product|movie|order|doc|document)s?(id)?)",
    re.IGNORECASE,
)
_COMMENT_SIGNS = ("#", "%")
_REPEATED_PUNCTUATION = re.compile(r"([:|~^#@$;])\1+")


class Header(NamedTuple):
    dialect: Dialect
    names: list[str]  # the columns' numbers, where the file and --header give none
    lines: int  # those above the first row
    is_in_file: bool = True


def find_header(file: InputFile, lines: Sequence[str], selection: Selection) -> Header:
    """`lines` are the file's first, without their ends. At least one is filled."""
    names = [name for name in selection.required.values() if not is_column_number(name)]
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if names and (header := _header_with(file, filled[:HEADER_LINES], names)):
        return header
    if names and not file.options.header:
        raise _no_such_columns(file, [line for _, line in filled[:HEADER_LINES]], selection)
    return _header_by_content(file, lines, selection)


def _dialects(file: InputFile) -> list[Dialect]:
    """Likeliest first, as a header of one column does not show its delimiter."""
    is_tsv = file.options.corpus_format == "tsv" or file.file_name.lower().endswith(".tsv")
    delimiters = [file.options.delimiter, "\t" * is_tsv, *",;\t|"]
    return [Dialect(each, file.options.quoting) for each in dict.fromkeys(delimiters) if each]


def _splits(file: InputFile, line: str) -> list[tuple[list[str], Dialect]]:
    """A line's fields in each dialect: the given one first, then those that make most fields."""
    splits = [(dialect.fields(line), dialect) for dialect in _dialects(file)]
    given = file.options.delimiter
    return sorted(splits, key=lambda split: (split[1].delimiter != given, -len(split[0])))


def _is_note(fields: list[str], header: list[str]) -> bool:
    # The first field is not counted, since pandas leaves the name of its index empty.
    filled, named = (sum(map(bool, row[1:])) for row in (fields, header))
    return filled < max(named, 1) or fields[0].startswith(_COMMENT_SIGNS)


def _header_with(file: InputFile, lines: list[tuple[int, str]], names: list[str]) -> Header | None:
    """The first line that has all these names."""
    above: list[list[str]] = []
    for number, line in lines:
        splits = _splits(file, line)
        for fields, dialect in splits:
            # Under a full row, this is data that happens to hold a column's name.
            if all(_is_note(note, fields) for note in above) and all(
                match_column(fields, name) is not None for name in names
            ):
                return Header(dialect, fields, number)
        above.append(splits[0][0])
    return None


def _records(dialect: Dialect, lines: Sequence[str]) -> Iterator[tuple[int, int, list[str]]]:
    """The filled records, each with the number of lines before it and up to its end."""
    taken = start = 0

    def counted() -> Iterator[str]:
        nonlocal taken
        for taken, line in enumerate(lines, 1):  # noqa: B007
            yield line + "\n"

    for fields in dialect.records(counted(), strict=False):
        if filled_width(fields):
            yield start, taken, fields
        start = taken


def _dialect_by_content(file: InputFile, lines: Sequence[str], selection: Selection) -> Dialect:
    options, dialects = file.options, _dialects(file)
    sample = [line for line in lines if line.strip() and not line.startswith(_COMMENT_SIGNS)]
    # A second table, such as a catalogue, need not share the delimiter of the corpus.
    if options.delimiter and (
        selection.required or any(len(dialects[0].fields(line)) > 1 for line in sample)
    ):
        return dialects[0]
    if len(options.header or "..") == 1:
        return dialects[0]
    numbers = [int(name) for name in selection.required.values() if is_column_number(name)]
    columns = len(options.header or ()) or max(numbers, default=2)
    # A quoted field may span lines, and then only the first line shows the delimiter.
    for shown in (sample, sample[:1]):
        if delimiter := sniff_delimiter(shown, options.quoting, columns):
            return Dialect(delimiter, options.quoting)
    return dialects[bool(options.delimiter)]


def _header_by_content(file: InputFile, lines: Sequence[str], selection: Selection) -> Header:
    """For a table whose columns are named by --header, chosen by number, or all wanted."""
    dialect, given = _dialect_by_content(file, lines, selection), file.options.header
    records = list(_records(dialect, lines))
    width = usual_width(len(fields) for *_, fields in records)
    top = _first_full_row([fields for *_, fields in records], width)
    before, through, first = records[top] if records else (len(lines), len(lines), [])
    below = [fields for *_, fields in records[top + 1 :] if len(fields) == width]
    used = max(map(filled_width, [first, *below]))
    needed = [int(n) for n in selection.required.values() if is_column_number(n) and n not in first]
    if records and ((given and not used <= len(given) <= width) or width < max(needed, default=0)):
        asked = f"--header names {len(given)}" if given else f"so no column {max(needed)}"
        fix = _delimiter_fix(lines[before]) if width == 1 else ""
        raise BadInputError(
            f"{file.name} has {used} column{'s' * (used != 1)}, {'but ' * bool(given)}{asked}; "
            + (fix or f"its first row is {listed(first)}")
        )
    is_header = _is_header(first, below, file.options.header, selection)
    chosen = set(selection.required.values())
    is_unsure = is_header is None and not given and bool(chosen)
    if is_header is None:
        is_header = not (given or chosen)
    # As the header that pandas writes, 0,1,2 makes column 1 the second.
    may_be_data = is_header and not given and first[:1] == ["0"] and chosen and "0" not in chosen
    if file.start == 0:
        if top and not is_header:
            notify(file.name, f"took what comes before line {before + 1} for a title")
        if is_header and given and not same_names(first, given):
            notify(file.name, "took its first row for a header, which --header replaces")
        if may_be_data:
            notify(
                file.name,
                f"took its first row, {listed(first)}, for a header, so column 1 is the second; "
                "if that row is data, give --header",
            )
        if is_unsure:
            notify(
                file.name,
                "took its first row for data; if it is a header, choose the columns by its "
                "names, and if not, --header turns this notice off",
            )
    numbers = [str(number) for number in range(1, width + 1)]
    names = list(given or (first if is_header else numbers))
    return Header(dialect, names, through if is_header else before, is_header)


def _first_full_row(rows: list[list[str]], width: int) -> int:
    """The place of the first row that is no title or comment."""
    is_hashed = all(row[0].startswith(_COMMENT_SIGNS) for row in rows)  # as hashtags are
    used = usual_width(map(filled_width, rows))
    for place, row in enumerate(rows[:HEADER_LINES]):
        is_title = filled_width(row) == 1 and (used > 2 or len(row) < width)
        # Split at spaces, `% 3 users` may be as wide as a row. `#,user,item` is a header.
        is_remark = row[0] in _COMMENT_SIGNS and any(map(_NUMBER_OR_DATE.fullmatch, row))
        is_comment = row[0].startswith(_COMMENT_SIGNS) and (len(row) != width or is_remark)
        is_comment &= not is_hashed
        # As when a spreadsheet groups its columns under a first row of merged cells.
        below = rows[place + 1] if place + 1 < len(rows) else []
        is_above_header = "" in row[1:used] and all(below[:used]) and _has_usual_name(below)
        is_above_header &= not any(map(_NUMBER_OR_DATE.fullmatch, row + below))
        if not (is_title or is_comment or (is_above_header and not _has_usual_name(row))):
            return place
    return 0


def _has_usual_name(fields: Sequence[str]) -> bool:
    return any(_USUAL_NAME.fullmatch(field.strip()) for field in fields)


def same_names(fields: Sequence[str], names: Sequence[str]) -> bool:
    return _folded(fields) == _folded(names)


def _folded(fields: Sequence[str]) -> list[str]:
    return [field.strip().casefold() for field in fields[: filled_width(fields)]]


def _is_header(
    first: list[str], below: list[list[str]], given: Sequence[str] | None, selection: Selection
) -> bool | None:
    """Whether the first row names the columns. None if nothing shows it."""
    if given:
        if same_names(first, given):
            return True
    elif len(first) > 1 and _is_numbered_as_by_pandas(first, below, selection):
        return set(selection.required.values()) <= set(first) or None
    has_usual_name = _has_usual_name(first)
    if any(map(_NUMBER_OR_DATE.fullmatch, first)):  # yet a header may have `2024` beside `id`
        return has_usual_name and not given and set(selection.required.values()) <= set(first)
    others = [row for row in below if row != first] or below  # `cat` repeats a header
    columns = [
        (field, [cell for cell in cells if cell.strip()])
        for field, *cells in zip(first, *others, strict=False)
        if cells and field.strip() not in ("", *NULL_SPELLINGS)
    ]
    if any(cells and all(map(_NUMBER_OR_DATE.fullmatch, cells)) for _, cells in columns):
        return True
    # --header says that there is none, which one item such as `book title` does not disprove.
    if given and 2 * sum(_has_usual_name([field]) for field in first) <= len(first):
        return False
    if has_usual_name and all(len(field) <= 30 for field in first):
        return True
    has_digits = re.compile(r"\d").search
    is_like_rest = (
        field in cells or all(map(has_digits, [field, *cells])) for field, cells in columns
    )
    return False if any(is_like_rest) else None


def _is_numbered_as_by_pandas(first: list[str], below: list[list[str]], chosen: Selection) -> bool:
    """pandas writes the header 0,1,2 for a frame whose columns have no names."""
    numbers = first[1:] if first[0] == "" else first
    if numbers != [str(number) for number in range(len(numbers))]:
        return False
    return len(numbers) > 2 or "0" in chosen.required.values() or not below or below[0][0] != "0"


def _delimiter_fix(line: str) -> str:
    if repeated := _REPEATED_PUNCTUATION.search(line):
        return f"if {repeated[0]} separates its columns, give --delimiter '{repeated[0]}'"
    if len(line.split()) > 1:
        return f"if spaces separate its columns, give --delimiter {SPACE}"
    return "if something other than a comma, semicolon, tab or | separates them, give --delimiter"


def _no_such_columns(file: InputFile, lines: list[str], selection: Selection) -> BadInputError:
    """Says what is likeliest: a mistyped name, no header, another delimiter or another format."""
    wanted = {flag: n for flag, n in selection.required.items() if not is_column_number(n)}

    def missing(fields: list[str]) -> list[str]:
        return [flag for flag, name in wanted.items() if match_column(fields, name) is None]

    splits = [_splits(file, line) for line in lines]
    widest = [each[0][0] for each in splits]
    top = _first_full_row(widest, usual_width(map(len, widest)))
    candidates = [widest[top], *(fields for each in splits[: top + 1] for fields, _ in each)]
    candidates = [each for each in candidates if len(each) > 1 or each is widest[top]]
    fields = min(candidates, key=lambda fields: len(missing(fields)))
    flag = (missing(fields) or list(wanted))[0]
    fix = f"choose with {flag.split()[0]} from {listed(fields)}"
    no_header = "name its columns with --header, or give their numbers from 1"
    if text_kind(file.head_text) == JSON:
        fix += "; but it looks like JSON, which needs --corpus-format jsonl"
    elif len(fields) == 1 and len(wanted) > 1:
        fix = f"it was read as one column; {_delimiter_fix(lines[top])}"
        fix += f"; if it has no header, {no_header}; or give --corpus-format"
    elif len(missing(fields)) == len(wanted) and any(map(_NUMBER_OR_DATE.fullmatch, fields)):
        fix = f"its first row, {listed(fields)}, seems to be data; {no_header}"
    else:
        fix += ", or give --header if it has none, --delimiter, or another --corpus-format"
    return BadInputError(f"{file.name} has no column {wanted[flag]!r}; {fix}")
