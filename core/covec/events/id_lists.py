"""Ids that the user lists, as for a named set: one on each line, or a column of a table."""

import re
from collections.abc import Callable, Iterable, Sequence

import pyarrow as pa

from covec.contract.errors import BadInputError
from covec.events.ids import IdColumn
from covec.io.batches import Batch, listed
from covec.io.dialects import USUAL_DELIMITERS, Dialect
from covec.io.files import InputFile, open_file
from covec.io.headers import HEADER_LINES
from covec.io.lists import list_lines, unquoted
from covec.io.notices import notify
from covec.io.tables import nulled, read_columns
from covec.settings.declaring import Location
from covec.settings.reading import Reading, TableOptions

# In order of preference.
ID_NAMES = r"item[ _-]?id", r"item|word|token|key|sku|asin", r"id", r"\w+([ _-]id|(?-i:I)d)|\w+id"

_SURE_NAME = re.compile(r"(?i:(\b|_)id|^item|^sku|^asin)$|[a-z]I[dD]$")
_USUAL = TableOptions()


def best_name(names: Sequence[str], patterns: Iterable[str]) -> str | None:
    """The name that matches the earliest pattern."""
    matches = (n for p in patterns for n in names if re.fullmatch(p, n.strip(), re.IGNORECASE))
    return next(matches, None)


def header_candidates(file: InputFile) -> list[list[str]]:
    """The fields of each line that may be a delimited file's header, with each delimiter."""
    delimiters = filter(None, [file.options.delimiter, *USUAL_DELIMITERS])
    dialects = [Dialect(each, file.options.quoting) for each in delimiters]
    lines = filter(str.strip, file.head_text.split("\n")[:HEADER_LINES])
    return [max((each.fields(line) for each in dialects), key=len) for line in lines]


def read_ids(
    location: Location,
    options: TableOptions = _USUAL,
    column: str | None = None,
    is_known: Callable[[str], bool] = lambda _: False,
    of: str = "items",
) -> list[str]:
    """The distinct ids, spelled as a log's are: 10.0 is 10, unless it `is_known` as written.

    Of a table, they are those of `column`, or else of the one that is named like an id.
    """
    with open_file(location, Reading.of(options) if options != _USUAL else None) as file:
        column = column or _id_column(file, is_known)
        if column or file.format not in ("text", "csv"):
            batches: Iterable[Batch] = read_columns(
                file, {"--item-column": column} if column else {}
            )
        else:
            lines = [line if is_known(line) else unquoted(line) for line in list_lines(file, of)]
            batches = [
                Batch(
                    [of],
                    [nulled(lines, options.null_values)],
                    lambda row: f"{file.name}, entry {row + 1}",
                )
            ]
        reader, ids = IdColumn(), []
        for batch in batches:
            at = _only_column(file, batch.names)
            is_text = pa.types.is_string((written := batch.array(at)).type)
            read = reader.of(batch, at).to_pylist()
            for text, id in zip(written.to_pylist() if is_text else read, read, strict=True):
                ids.append(text if text and text != id and is_known(text) else id)
    if not any(ids):
        raise BadInputError(f"{file.name} holds no {of}; write one on each line")
    return list(dict.fromkeys(filter(None, ids)))


def _id_column(file: InputFile, is_known: Callable[[str], bool]) -> str | None:
    """Of a delimited file. None for a plain list."""
    options = file.options
    if file.format != "csv":
        return None
    if options.header:
        return best_name(options.header, ID_NAMES) or "1"
    rows = header_candidates(file)
    wide = [row for row in rows if len(row) > 1]  # the others may be titles
    is_table = 2 * len(wide) >= len(rows) > 0
    # An item such as `android` or `key` may head a plain list.
    for row in wide[:3] if is_table else rows[:1]:
        name = best_name(row, ID_NAMES)
        if name and (is_table or (_SURE_NAME.search(name) and not is_known(name))):
            return name
    if is_table and not options.delimiter and any(any(row[1:]) for row in wide):
        notify(file.name, "each line was taken whole; if it is a table, give --item-column")
    return "1" if options.delimiter else None


def _only_column(file: InputFile, names: Sequence[str]) -> int:
    if len(names) == 1:
        return 0
    if name := best_name(names, ID_NAMES):
        return names.index(name)
    raise BadInputError(
        f"{file.name} has {len(names)} columns; choose with --item-column from {listed(names)}"
    )
