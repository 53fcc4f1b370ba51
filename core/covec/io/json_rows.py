"""JSON Lines, and JSON files that hold one array of rows."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from covec.contract.errors import BadInputError
from covec.io.batches import Batch, Selection, find_columns, is_column_number
from covec.io.files import InputFile, open_file
from covec.io.nested import json_paths, json_value
from covec.io.notices import notify

MAX_DOCUMENT_LENGTH = 64_000_000  # characters; it is parsed whole

_ROWS_TO_SHOW_A_KEY = 10_000
_ROWS_A_BATCH = 10_000
# No row of JSON Lines is a list of objects, or goes on in the next line.
_DOCUMENT = re.compile(r"\s*(\[\s*[\[{]|[\[{][ \t]*\n|\[[^\n]*,[ \t]*\n)")
_BLANK = re.compile(r"\s*")
_ABSENT = object()

Rows = tuple[list[Any], Callable[[int], str]]  # values, and what names the place of each


class Number(str):
    """A JSON number as it was written, so that a long id keeps its digits."""

    __slots__ = ()


_decoder = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None)


def is_one_document(file: InputFile) -> bool:
    return _DOCUMENT.match(file.head_text) is not None


def json_batches(file: InputFile, selection: Selection) -> Iterator[Batch]:
    """A row is an object with the columns among its keys or, for one column, the value itself.

    With --header, or columns by number, it may also be an array of the columns' values.
    """
    wanted, required = selection.wanted, selection.required
    has_numbers = any(map(is_column_number, required.values()))
    names: list[str] = []
    for rows, place in _rows(file):
        if file.options.header or has_numbers:
            rows = _with_arrays_as_objects(file, rows, place)
        objects = [row for row in rows if isinstance(row, dict)]
        if not names:
            names = _by_name(file, selection, rows[0]) if has_numbers else list(wanted.values())
            by_flag = dict(zip(wanted, names, strict=True))
            check = _KeyCheck(file, {flag: by_flag[flag] for flag in required if file.start == 0})
            names = names or list(dict.fromkeys(chain.from_iterable(objects))) or [""]
        if len(required or names) > 1 and len(objects) < len(rows):
            _require_objects(rows, place)
        check.see(objects)
        if not wanted:
            check.warn_of_other_keys(objects, names)
        columns = [
            _optional_column(rows, name) if flag in selection.may_lack else _column(rows, name)
            for flag, name in zip(wanted or names, names, strict=True)
        ]
        yield Batch(names, columns, place)
    if names:
        check.require_all()


@dataclass
class _KeyCheck:
    """Writers may omit a null's key, so only its absence from all the first rows is an error."""

    file: InputFile
    unseen: dict[str, str]  # the wanted keys, by flag
    keys: dict[str, None] = field(default_factory=dict)
    rows: int = 0

    def see(self, objects: list[dict[str, Any]]) -> None:
        unseen = self.unseen.items()
        self.unseen = {f: name for f, name in unseen if not any(_has(r, name) for r in objects)}
        if self.unseen:
            self.keys |= dict.fromkeys(chain(*objects, *map(json_paths, objects[:20])))
            self.rows += len(objects)
        if self.rows >= _ROWS_TO_SHOW_A_KEY:
            self.require_all()

    def require_all(self) -> None:
        if self.unseen and self.keys:
            find_columns(self.file.name, list(self.keys), self.unseen)

    def warn_of_other_keys(self, objects: list[dict[str, Any]], names: list[str]) -> None:
        if late := set().union(*objects).difference(names, self.keys):
            self.keys |= dict.fromkeys(late)
            notify(self.file.name, f"left out the key {min(late)!r}, which its first rows lack")


def _require_objects(rows: list[Any], place: Callable[[int], str]) -> None:
    for at, row in enumerate(rows):
        if row is not None and not isinstance(row, dict):
            fix = "; if it is an array of them, give --header" * (type(row) is list)
            raise BadInputError(f"{place(at)}: the row is no object, so it has no columns{fix}")


def _with_arrays_as_objects(
    file: InputFile, rows: list[Any], place: Callable[[int], str]
) -> list[Any]:
    header = file.options.header
    for at, row in enumerate(rows):
        if header and type(row) is list and len(row) != len(header):
            problem = f"the row has {len(row)} values, but --header names {len(header)}"
            raise BadInputError(f"{place(at)}: {problem}")
    return [_as_object(row, header) if type(row) is list else row for row in rows]


def _rows(file: InputFile) -> Iterator[Rows]:
    return _document_rows(file) if is_one_document(file) else _line_rows(file)


def _as_object(values: list[Any], header: Sequence[str] | None) -> dict[str, Any]:
    return dict(zip(header or map(str, range(1, len(values) + 1)), values, strict=True))


def _by_name(file: InputFile, selection: Selection, first_row: Any) -> list[str]:
    """The wanted columns, with numbers replaced by the keys of the whole file's first row."""
    if file.start:
        with open_file(file.address, file.reading) as whole:
            first_row = next(_rows(whole))[0][0]
    if type(first_row) is list:
        first_row = _as_object(first_row, file.options.header)
    keys = list(first_row) if type(first_row) is dict else [""]
    return [
        keys[find_columns(file.name, keys, {flag: name})[0]] if is_column_number(name) else name
        for flag, name in selection.wanted.items()
    ]


def json_list(file: InputFile) -> list[str]:
    """Rows that are each one word, or an object of one key."""
    words = []
    for batch in json_batches(file, Selection({})):
        if len(batch.names) > 1:
            raise batch.fault(0, f"it has {len(batch.names)} columns; list the words alone")
        words += batch.array(0).drop_null().to_pylist()
    return words


def _has(row: dict[str, object], name: str) -> bool:
    found = json_value(row, name, _ABSENT)
    return found is not _ABSENT and (found != [] or "." not in name or name in row)


def _column(rows: list[Any], name: str) -> list[Any]:
    return [
        row if type(row) is not dict else row[name] if name in row else json_value(row, name)
        for row in rows
    ]


def _optional_column(rows: list[Any], name: str) -> Any:
    values = [json_value(row, name) if type(row) is dict else None for row in rows]
    return values if any(value is not None for value in values) else pa.nulls(len(rows))


def _not_json(file: InputFile, line: int, error: Exception) -> Exception:
    cause = "its nesting is too deep"
    if isinstance(error, json.JSONDecodeError):
        line, cause = line + error.lineno - 1, f"{error.msg}: column {error.colno}"
    fix = "write one array of rows or one whole value a line, or give --corpus-format"
    return file.fault(line, f"this is not JSON ({cause}); {fix}")


def _place(file: InputFile, lines: Sequence[int], row: int) -> str:
    return file.place(lines[row])


def _line_rows(file: InputFile) -> Iterator[Rows]:
    blocks = _parsed_lines(file)
    first = list(islice(blocks, 2))
    is_whole = file.start == 0 and file.stop is None
    if is_whole and len(first) == 1 and len(first[0][0]) == 1 and type(first[0][0][0]) is list:
        if not file.file_name.lower().endswith(".json"):
            raise file.fault(
                1,
                "this is one JSON array, which may be rows or one row's tokens; "
                'write a row a line, such as {"text": [...]}, or end the name with .json',
            )
        return _items(file, first[0][0][0])
    return chain(first, blocks)


def _decode(line: str) -> Any:
    if line[0] == "{":  # as nearly all do, and `decode` is slow to look for white space
        value, end = _decoder.raw_decode(line)
        if end == len(line):
            return value
    return _decoder.decode(line.removeprefix("\ufeff"))


def _parsed_lines(file: InputFile) -> Iterator[Rows]:
    number = 0
    for block in file.line_blocks():
        rows, lines = [], []
        for line in block[:-1].split("\n"):
            number += 1
            if line and not line.isspace():
                try:
                    rows.append(_decode(line))
                except (ValueError, RecursionError) as error:
                    raise _not_json(file, number, error) from None
                lines.append(number)
        if rows:
            yield rows, partial(_place, file, lines)


def _document_rows(file: InputFile) -> Iterator[Rows]:
    """An array's items, or indented objects that follow one another, as jq writes them."""
    text = file.whole_text(MAX_DOCUMENT_LENGTH, "write a row a line, as `jq -c '.[]'` does")
    values, at = [], 0
    while (at := _BLANK.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, at = _decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise _not_json(file, 1, error) from None
        values.append(value)
    return _items(file, values[0] if len(values) == 1 and type(values[0]) is list else values)


def _items(file: InputFile, items: list[Any]) -> Iterator[Rows]:
    def place(first: int, row: int) -> str:
        return f"{file.name}, row {first + row + 1}"

    for first in range(0, len(items), _ROWS_A_BATCH):
        yield items[first : first + _ROWS_A_BATCH], partial(place, first)
