"""Cuts a long document into passages, at the strongest boundaries that it has."""

import re
from collections.abc import Iterator

# A passage ends where one of these does, the first kind that is in reach.
_BOUNDARIES = [
    re.compile(pattern)
    for pattern in (
        r"\n(?=#{1,2} )",
        r"\n(?=#{3,6} )",
        r"\n[ \t]*\n",
        r"[.!?]\s|[。！？।؟]",
        r"\n",
        r"\s",
    )
]


def split_passages(text: str, limit: int) -> Iterator[str]:
    """Pieces of at most `limit` characters that join to the text. An empty text has one."""
    start, least = 0, limit // 4
    while (left := len(text) - start) > limit:
        even = start + left // -(-left // limit)  # where passages of equal length would end
        end = _boundary(text, start + least, min(start + limit, len(text) - least), even)
        yield text[start:end]
        start = end
    yield text[start:]


def _boundary(text: str, low: int, high: int, near: int) -> int:
    for pattern in _BOUNDARIES:
        if ends := [match.end() for match in pattern.finditer(text, low, high)]:
            return min(ends, key=lambda end: abs(end - near))
    return near
