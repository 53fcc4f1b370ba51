"""Test sets as they are published: analogies, rated pairs, relations and labelled groups."""

import logging
import math
import os
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, TypedDict

from covec.contract.errors import BadInputError
from covec.evaluate.table import Row, read_table
from covec.store.files import Location

Paths = Location | Iterable[Location]
Kind = Literal["analogies", "pairs", "relation", "groups"]

MAX_GROUP_WORDS = 5_000  # every pair of them is ranked

_NUMBER = re.compile(r"[-+−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_BROKEN = re.compile(r"n/?a|nan|null|none|inf|.* [0-9.,]+", re.IGNORECASE)
_WORD_COLUMN = re.compile(r"(word|term|item|w)[ _-]?([1-4a-d]|one|two|three|four)", re.IGNORECASE)
_RATING_COLUMN = re.compile(
    r"score|rating|sim(ilarity)?|relatedness|simlex-?999|(human )?\(?(mean|average)\)?|gold",
    re.IGNORECASE,
)
_SECTION_COLUMN = re.compile(r"section|category|type|relation", re.IGNORECASE)
_SECOND_COLUMN = re.compile(r"tail|target|to|object|label|group|category|class", re.IGNORECASE)
_COLUMN_NAME = re.compile(
    r"(word|term|item)s?[ _-]?([1-4a-d]|one|two|three|four)?|[a-d]\*?|answer|expected"
    rf"|head|source|from|subject|{_SECOND_COLUMN.pattern}",
    re.IGNORECASE,
)
_PART_OF_SPEECH = re.compile(r"[nvajr]|noun|verb|adj(ective)?|adv(erb)?", re.IGNORECASE)
_TAGGED_WORD = re.compile(rf"(.+)[-_./]({_PART_OF_SPEECH.pattern})", re.IGNORECASE)

log = logging.getLogger(__name__)


class TestSet(TypedDict):
    """Rows are [section, a, b, c, d], [word, word, rating], [head, tail] or [word, label]."""

    name: str
    kind: Kind
    rows: list[list[Any]]


class TwoColumnsError(BadInputError):
    """A relation and labelled groups look alike, so the caller has to say which it is."""


def _refuse(path: Location, row: Row, problem: str) -> BadInputError:
    return BadInputError(f"{path}, line {row.line}: {problem}")


def _number(cell: str) -> float | None:
    if not _NUMBER.fullmatch(cell):
        return None
    value = float(cell.replace(",", ".").replace("−", "-"))
    return value if math.isfinite(value) else None


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _numeric_columns(rows: list[Row]) -> list[int]:
    return [
        column
        for column in range(_usual_width(rows))
        if 2 * sum(_number(_cell(row, column)) is not None for row in rows) >= len(rows)
    ]


def _without_header(rows: list[Row]) -> list[Row]:
    """Among columns of words, only its usual names give a header away."""
    named = [all(map(_COLUMN_NAME.fullmatch, row.cells)) for row in rows[:2]]
    return rows[1:] if named == [True, False] else rows


def _words(path: Location, row: Row, count: int, layout: str) -> list[str]:
    words = [cell for cell in row.cells if cell]
    if len(words) != count:
        raise _refuse(path, row, f"expected {count} fields ({layout}) but found {len(words)}")
    return words


def _analogies(path: Location, rows: list[Row]) -> list[list[Any]]:
    section, questions = "", []
    if rows and _SECTION_COLUMN.fullmatch(rows[0].cells[0]) and len(rows[0].cells) == 5:
        return [_words(path, row, 5, "a section, then a b c d") for row in rows[1:]]
    for row in _without_header(rows):
        if row.section is not None:
            section = row.section
        else:
            questions.append([section, *_words(path, row, 4, "a b c d, for a : b :: c : d")])
    return questions


def _pair_columns(path: Location, header: list[str], rows: list[Row]) -> tuple[int, int, int]:
    """Where the two words and the rating are, among any other columns."""
    numeric = _numeric_columns(rows)
    named = [column for column, name in enumerate(header) if _WORD_COLUMN.fullmatch(name)]
    is_numbered = _usual_width(rows) > 3 and 0 in numeric and 1 not in numeric
    first, second = named if len(named) == 2 else (1, 2) if is_numbered else (0, 1)
    ratings = [column for column in numeric if column not in (first, second)]
    if len(ratings) > 1 and is_numbered:
        ratings = [column for column in ratings if column]
    if len(ratings) > 1:
        ratings = [c for c in ratings if c < len(header) and _RATING_COLUMN.fullmatch(header[c])]
    if len(ratings) == 1:
        between = {_cell(row, column) for row in rows for column in range(second + 1, ratings[0])}
        if len(named) == 2 or all(map(_PART_OF_SPEECH.fullmatch, between - {""})):
            return first, second, ratings[0]
    raise _refuse(
        path,
        rows[0],
        "cannot tell which columns are the two words and the rating; keep only those three, "
        "or name them word1, word2 and score in a header row",
    )


def _pairs(path: Location, rows: list[Row], numeric: list[int]) -> list[list[Any]]:
    start = _heading_length(rows, numeric)
    header = rows[start - 1].cells if start else []
    if start > 1 or (header and not any(map(_RATING_COLUMN.fullmatch, header))):
        log.info("%s: took what comes before line %d as a heading", path, rows[start].line)
    rows = rows[start:]
    width = max(len(header), _usual_width(rows))
    columns = _pair_columns(path, header, rows)
    pairs = []
    for row in rows:
        first, second, rating = (_cell(row, column) for column in columns)
        if not (first and second) or len(row.cells) > width:
            raise _refuse(path, row, "expected two words and a rating, laid out as in other lines")
        if (value := _number(rating)) is None:
            raise _refuse(path, row, f"the rating {rating[:40]!r} is not a number; correct it")
        pairs.append([first, second, value])
    return _without_tags(path, pairs)


def _heading_length(rows: list[Row], numeric: list[int]) -> int:
    """How many rows lead up to and include a header. A pair whose rating is broken is no header."""
    for place, row in enumerate(rows):
        if len(row.cells) > numeric[0]:  # a shorter row may be a title
            cells = [_cell(row, column) for column in numeric]
            is_header = any(cell[:1].isalpha() and not _BROKEN.fullmatch(cell) for cell in cells)
            return place + 1 if is_header and place + 1 < len(rows) else 0
    return 0


def _without_tags(path: Location, pairs: list[list[Any]]) -> list[list[Any]]:
    """Drop suffixes as in `sun-n`, but only if every word has one: `vitamin-a` is a word."""
    if not all(_TAGGED_WORD.fullmatch(word) for pair in pairs for word in pair[:2]):
        return pairs
    log.info("%s: dropped the part-of-speech suffixes, as in %r", path, pairs[0][0])
    return [
        [_TAGGED_WORD.sub(r"\1", a), _TAGGED_WORD.sub(r"\1", b), value] for a, b, value in pairs
    ]


def _test_set(path: Location, kind: Kind, rows: list[list[Any]]) -> TestSet:
    if not rows:
        raise BadInputError(f"{path} holds no test items; check the path")
    return TestSet(name=os.fspath(path), kind=kind, rows=rows)


def read_test_set(path: Location) -> TestSet:
    """Analogies or rated pairs, whichever the file holds."""
    rows = read_table(path, 3)
    if not rows or any(row.section is not None for row in rows):
        return _test_set(path, "analogies", _analogies(path, rows))
    width, numeric = _usual_width(rows), _numeric_columns(rows)
    if width == 2:
        raise TwoColumnsError(
            f"{path} has two columns; give it as --relation FILE (head and tail) "
            "or as --groups FILE (word and label)"
        )
    if width > 2 and numeric:
        return _test_set(path, "pairs", _pairs(path, rows, numeric))
    if width == 4 or (width == 5 and _SECTION_COLUMN.fullmatch(rows[0].cells[0])):
        return _test_set(path, "analogies", _analogies(path, rows))
    raise _refuse(
        path,
        next(row for row in _without_header(rows) if len(row.cells) == width or row is rows[-1]),
        "not a test set; a line should hold four words (an analogy), or two words and a number",
    )


def _two_columns(path: Location, kind: Kind, layout: str) -> TestSet:
    rows = [row for row in read_table(path, 2) if row.section is None]
    data = _without_header(rows)
    step = -1 if len(data) < len(rows) and _SECOND_COLUMN.fullmatch(rows[0].cells[0]) else 1
    distinct = dict.fromkeys(tuple(_words(path, row, 2, layout)[::step]) for row in data)
    return _test_set(path, kind, [list(pair) for pair in distinct])


def read_relation(path: Location) -> TestSet:
    return _two_columns(path, "relation", "a head and its tail")


def read_groups(path: Location) -> TestSet:
    groups = _two_columns(path, "groups", "a word and its label")
    if len(groups["rows"]) > MAX_GROUP_WORDS:
        raise BadInputError(f"{path} has over {MAX_GROUP_WORDS:,} words, the limit; use a sample")
    return groups


def listed(paths: Paths) -> list[Location]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def read_test_sets(paths: Paths = (), relations: Paths = (), groups: Paths = ()) -> list[TestSet]:
    return [
        *map(read_test_set, listed(paths)),
        *map(read_relation, listed(relations)),
        *map(read_groups, listed(groups)),
    ]
