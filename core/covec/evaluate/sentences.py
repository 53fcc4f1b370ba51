"""Detects a test set of rated sentence pairs, and finds its columns."""

import re
from collections.abc import Sequence

from covec.evaluate.headings import RATING_COLUMN
from covec.evaluate.table import Table, number

_LEAST_WORDS = 4  # a shorter cell may be a phrase or a title that is one key
_ENDS = (".", "!", "?", "。", "！", "？")
_SENTENCE_COLUMN = re.compile(r"(sent(ence)?|text)[ _-]?([12ab]|one|two)", re.IGNORECASE)


def _holds_sentences(cells: Sequence[str]) -> bool:
    found = sum(len(cell.split()) >= _LEAST_WORDS or cell.endswith(_ENDS) for cell in cells)
    return 2 * found > len(cells)


def are_sentences(pairs: Sequence[Sequence[str]], names: Sequence[str]) -> bool:
    """Whether the columns' names or cells show sentences. One side may be short queries."""
    is_named = bool(names) and all(map(_SENTENCE_COLUMN.fullmatch, names))
    return is_named or any(_holds_sentences([pair[side] for pair in pairs]) for side in (0, 1))


def sentence_columns(table: Table, header: list[str]) -> tuple[int, int, int] | None:
    """The columns of the two sentences and of the rating, or None if that is ambiguous."""
    cells = [[row.cell(column) for row in table.rows] for column in range(table.width)]
    texts = [column for column, name in enumerate(header) if _SENTENCE_COLUMN.fullmatch(name)]
    texts = texts or [column for column, own in enumerate(cells) if _holds_sentences(own)]
    ratings = [column for column in table.numeric_columns if column not in texts]
    if len(ratings) > 1 and header:
        names = dict(enumerate(header))
        ratings = [c for c in ratings if RATING_COLUMN.fullmatch(names.get(c, ""))]
    elif len(ratings) > 1:  # the others are ids and years
        ratings = [c for c in ratings if any((number(cell) or 0) % 1 for cell in cells[c])]
    return (texts[0], texts[1], ratings[0]) if (len(texts), len(ratings)) == (2, 1) else None
