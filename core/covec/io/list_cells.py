"""Lists that were saved as text, such as the CSV cell `[10, 20, 30]`."""

import ast
import json
import re
from collections.abc import Sequence

from covec.io.batches import NULL_SPELLINGS

SAMPLE_CELLS = 50

_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*')|([^\s,]+)""")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_WHOLE_FLOAT = re.compile(r"(-?(?:0|[1-9]\d*))\.0*")
_NUMBERS = re.compile(r"[\d\s.,-]*")
_BRACKETS = ("[]", "{}", "()")  # JSON, Python and Spark; PostgreSQL; a tuple
_NULLS = frozenset(NULL_SPELLINGS) - {"NA", "N/A", "n/a", "none", "nil", "(not set)"}
_SHORT_LIST = re.compile(r"\[\d*\]")
_JOINING_MARK = re.compile(r"(?<=\S)[,;|]")
_UNSPACED_MARK = re.compile(r"(?<=[^\s\d])[,;|](?=\w)")


def parse_list(cell: str) -> list[str] | None:
    """The items of a flat list as JSON, Python, NumPy, Spark or PostgreSQL print it, or None."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] not in _BRACKETS:
        return None
    inner = _NUMPY_SCALAR.sub(r"\1", cell[1:-1]) if "np." in cell else cell[1:-1]
    if '"' in inner or inner.lstrip().startswith("'"):
        tokens = _QUOTED.findall(inner)
    else:
        tokens = [("", each.strip()) for each in inner.split("," if "," in inner else None)]
    items = []
    for quoted, bare in tokens:
        if quoted:
            if (item := _unquoted(quoted)) is None:
                return None
            items.append(item)
        elif bare == "..." or bare.startswith(":") or any(mark in bare for mark in '[]{}"'):
            return None  # cut short, an object, or nested
        elif bare and bare not in _NULLS:
            items.append(without_zero_fraction(bare))
    return items


def without_zero_fraction(item: str) -> str:
    """pandas writes the id 10 as 10.0 where a list, or a column of baskets, has a null."""
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(item)) else item


def _unquoted(quoted: str) -> str | None:
    if "\\" not in quoted:
        return quoted[1:-1]
    try:
        text: str = json.loads(quoted) if quoted[0] == '"' else ast.literal_eval(quoted)
        return text.encode().decode()  # which half of a surrogate pair fails
    except (ValueError, SyntaxError):
        return None


def are_lists(cells: Sequence[object]) -> bool:
    """Whether a column's first cells are lists. `[deleted]` and `{a-uuid}` alone are ids."""
    texts = [c.strip() for c in cells if isinstance(c, str) and c.strip() not in ("", *_NULLS)]
    if texts and all(map(_SHORT_LIST.fullmatch, texts)):  # as when the shortest come first
        return True
    lists = [text for text in texts if parse_list(text) is not None]
    is_plain = (
        len(parse_list(text) or ()) > 1
        if _NUMBERS.fullmatch(text[1:-1])
        else "," in text or text[1:2] in "\"'"
        for text in lists
    )
    return 2 * len(lists) > len(texts) and any(is_plain)


def joining_mark(lines: Sequence[str]) -> str | None:
    """The comma, semicolon or | that seems to separate these lines' items, as spaces do not."""
    text = "\n".join(line[:2000] for line in lines)
    marks = _JOINING_MARK.findall(text)
    mark = max(",;|", key=marks.count)
    count, marked_lines = marks.count(mark), sum(mark in line for line in lines)
    # Prose has about one comma in 15 words, and a space after it.
    is_common = 4 * count > len(text.split()) and 3 * marked_lines > len(lines)
    is_unspaced = 2 * _UNSPACED_MARK.findall(text).count(mark) > count
    return mark if is_common or (is_unspaced and 10 * marked_lines > len(lines)) else None
