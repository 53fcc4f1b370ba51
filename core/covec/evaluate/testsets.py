"""Test sets as they are published: analogies, rated pairs, relations and labelled groups."""

import logging
import os
import re
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from covec.contract.errors import BadInputError
from covec.evaluate.headings import (
    RATING_COLUMN,
    SECTION_COLUMN,
    WORD_COLUMN,
    chosen_columns,
    named_order,
    without_heading,
)
from covec.evaluate.sentences import are_sentences, sentence_columns
from covec.evaluate.table import Row, Table, number, read_table
from covec.io.addresses import shown
from covec.settings.declaring import Location, Locations, locations
from covec.settings.reading import Layout

Kind = Literal["analogies", "pairs", "sentences", "relation", "groups", "sequences", "search"]

MAX_GROUP_WORDS = 5_000  # every pair of them is ranked

_USUAL = Layout()
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")
_PART_OF_SPEECH = re.compile(r"[nvajr]|noun|verb|adj(ective)?|adv(erb)?", re.IGNORECASE)
_TAGGED_WORD = re.compile(rf"(.+)[-_./]({_PART_OF_SPEECH.pattern})", re.IGNORECASE)

log = logging.getLogger(__name__)


class TestSet(TypedDict):
    """Rows are [section, a, b, c, d], [text, text, rating], [head, tail] or [word, label];
    for search [id, query, {document id: grade}]; or else the items of a sequence."""

    name: str
    kind: Kind
    rows: list[list[Any]]


class TwoColumnsError(BadInputError):
    """A relation and labelled groups look alike, so the caller has to say which it is."""


def _words(table: Table, row: Row, order: list[int], meaning: str) -> list[str]:
    words, count = [cell for cell in row.cells if cell], len(order)
    if len(words) != count:
        fix = "correct it" if len(words) != table.width else "choose them with --columns"
        problem = f"expected {count} fields ({meaning}) but found {len(words)}; {fix}"
        raise table.refusal(row, problem)
    return [words[column] for column in order]


def _section_column(header: list[str]) -> int | None:
    return next((at for at, name in enumerate(header) if SECTION_COLUMN.fullmatch(name)), None)


def _analogies(table: Table, header: list[str]) -> list[list[Any]]:
    if len(header) == 5 and (at := _section_column(header)) is not None:
        others = [column for column in range(5) if column != at]
        order = [at, *(others[place] for place in named_order([header[c] for c in others]))]
        return [_words(table, row, order, "a section, then a b c d") for row in table.rows]
    order = named_order(header if len(header) == 4 else "abcd")
    section, questions = "", []
    for row in table.rows:
        if row.section is not None:
            section = row.section
        else:
            questions.append([section, *_words(table, row, order, "a b c d, for a : b :: c : d")])
    return questions


def _pair_columns(table: Table, header: list[str]) -> tuple[int, int, int]:
    """Where the two words and the rating are, among any other columns."""
    numeric = table.numeric_columns
    if len(header) != table.width and table.separator == " ":
        header = []  # a name such as `Word 1` was cut in two, so the names are out of line
    named = [column for column, name in enumerate(header) if WORD_COLUMN.fullmatch(name)]
    named = [named[place] for place in named_order([header[column] for column in named])]
    is_numbered = table.width > 3 and 0 in numeric and not {1, 2} & set(numeric)
    first, second = named if len(named) == 2 else (1, 2) if is_numbered else (0, 1)
    ratings = [column for column in numeric if column not in (first, second)]
    if len(ratings) > 1 and is_numbered:
        ratings = [column for column in ratings if column]
    if len(ratings) > 1:
        ratings = [c for c in ratings if c < len(header) and RATING_COLUMN.fullmatch(header[c])]
    if len(ratings) == 1:
        between = {row.cell(c) for row in table.rows for c in range(second + 1, ratings[0])}
        if len(named) == 2 or all(map(_PART_OF_SPEECH.fullmatch, between - {""})):
            return first, second, ratings[0]
    raise table.refusal(
        table.rows[0],
        "cannot tell which columns are the two words and the rating; "
        "give their names or numbers, as in --columns 1,2,3",
    )


def _pairs(table: Table, header: list[str], columns: tuple[int, int, int]) -> list[list[Any]]:
    width, pairs = max(len(header), table.width), []
    if table.separator == "\t" and columns[1] == table.width - 1 > 2:
        width += 2  # the STS Benchmark names the sources of some sentences after them
    for row in table.rows:
        first, second, rating = map(row.cell, columns)
        if not (first and second) or len(row.cells) > width:
            problem = "expected two words and a rating, laid out as in other lines"
            raise table.refusal(row, f"{problem}; correct it, or give --columns or --quoting")
        if (value := number(rating)) is None:
            raise table.refusal(row, f"the rating {rating[:40]!r} is not a number; correct it")
        pairs.append([first, second, value])
    _require_decimal_commas(table, columns[2])
    return _without_tags(table, pairs)


def _require_decimal_commas(table: Table, column: int) -> None:
    """Beside 987 or 7.5, the comma of 1,234 may well mark thousands."""
    with_commas = [row for row in table.rows if "," in row.cell(column)]
    if not with_commas or not all(_THOUSANDS.fullmatch(row.cell(column)) for row in with_commas):
        return
    others = (row.cell(column) for row in table.rows if "," not in row.cell(column))
    if any("." in other or len(other.lstrip("-")) == 3 for other in others):
        problem = f"the comma in {with_commas[0].cell(column)} may mark decimals or thousands"
        raise table.refusal(with_commas[0], f"{problem}; write ratings as 1.234 or 1234")


def _without_tags(table: Table, pairs: list[list[Any]]) -> list[list[Any]]:
    """Drop suffixes as in `sun-n`, but only if every word has one: `vitamin-a` is a word."""
    if not pairs or not all(_TAGGED_WORD.fullmatch(word) for pair in pairs for word in pair[:2]):
        return pairs
    log.info("%s: dropped the part-of-speech suffixes, as in %r", table.name, pairs[0][0])
    return [
        [_TAGGED_WORD.sub(r"\1", a), _TAGGED_WORD.sub(r"\1", b), value] for a, b, value in pairs
    ]


def _test_set(path: Location, kind: Kind, rows: list[list[Any]]) -> TestSet:
    name = shown(os.fspath(path))
    if not rows:
        raise BadInputError(f"{name} holds no test items; check the path")
    return TestSet(name=name, kind=kind, rows=rows)


def _rated(path: Location, pairs: list[list[Any]], names: Sequence[str]) -> TestSet:
    return _test_set(path, "sentences" if are_sentences(pairs, names) else "pairs", pairs)


def _read(path: Location, least: int, layout: Layout) -> Table:
    if os.path.isdir(path):
        raise BadInputError(f"{path} is a folder; name the test sets in it, as in {path}/*")
    return read_table(path, least, layout)


def _chosen(table: Table, layout: Layout, count: int) -> Table | None:
    """The columns that the user chose, if they are meant for this file.

    One command may name many files, so one that has just the usual columns may do without.
    """
    if len(layout.column_names) != count or not table.width:
        return None
    try:
        return chosen_columns(table, layout.column_names)
    except BadInputError:
        if table.width > count:
            raise
        return None


def read_test_set(path: Location, layout: Layout = _USUAL) -> TestSet:
    """Analogies, or rated pairs of words or sentences, whichever the file holds."""
    table = _read(path, 3, layout)
    has_sections = any(row.section is not None for row in table.rows)
    is_rated = not has_sections and table.width > 2 and bool(table.numeric_columns)
    if is_rated and (chosen := _chosen(table, layout, 3)):
        return _rated(path, _pairs(chosen, [], (0, 1, 2)), layout.column_names[:2])
    if table.width > 3 and (chosen := _chosen(table, layout, 4)):
        return _test_set(path, "analogies", _analogies(chosen, []))
    header, items = without_heading(table)
    if has_sections or not items.rows:
        return _test_set(path, "analogies", _analogies(items, header))
    if items.width == 2:
        raise TwoColumnsError(
            f"{table.name} has two columns; give it as --relation FILE (head and tail) "
            "or as --groups FILE (word and label)"
        )
    if items.width > 2 and items.numeric_columns:
        columns = sentence_columns(items, header) or _pair_columns(items, header)
        names = [header[column] for column in columns[:2] if column < len(header)]
        return _rated(path, _pairs(items, header, columns), names)
    if items.width == 4 or (len(header) == 5 and _section_column(header) is not None):
        return _test_set(path, "analogies", _analogies(items, header))
    raise table.refusal(
        next(row for row in items.rows if len(row.cells) == items.width),
        "not a test set; a line should hold four words (an analogy), or two words and a number, "
        "or else choose them with --columns",
    )


def _two_columns(path: Location, kind: Kind, meaning: str, layout: Layout) -> TestSet:
    table = _read(path, 2, layout)
    chosen = _chosen(table, layout, 2)
    header, items = ([], chosen) if chosen else without_heading(table, of_words=True)
    order = named_order(header if len(header) == 2 else "ab")
    rows = (_words(items, row, order, meaning) for row in items.rows if row.section is None)
    distinct = dict.fromkeys(map(tuple, rows))
    return _test_set(path, kind, [list(pair) for pair in distinct])


def read_relation(path: Location, layout: Layout = _USUAL) -> TestSet:
    return _two_columns(path, "relation", "a head and its tail", layout)


def read_groups(path: Location, layout: Layout = _USUAL) -> TestSet:
    groups = _two_columns(path, "groups", "a word and its label", layout)
    if len(groups["rows"]) > MAX_GROUP_WORDS:
        raise BadInputError(f"{path} has over {MAX_GROUP_WORDS:,} words, the limit; use a sample")
    return groups


def read_test_sets(
    paths: Locations = (),
    relations: Locations = (),
    groups: Locations = (),
    layout: Layout = _USUAL,
) -> list[TestSet]:
    readers = (read_test_set, paths), (read_relation, relations), (read_groups, groups)
    return [read(path, layout) for read, named in readers for path in locations(named)]
