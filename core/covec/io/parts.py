"""Divides a large file into parts that can be read in parallel, and opens them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from covec.io.files import InputFile, members, open_file
from covec.io.json_rows import is_one_document
from covec.io.listing import FoundFile
from covec.io.parquet import row_group_bytes
from covec.settings.corpus_formats import CORPUS_FORMATS
from covec.settings.reading import Reading

PART_BYTES = 16 << 20

# Roughly where a part starts and stops, in bytes or in Parquet's row groups. None is a whole file.
Part = tuple[int, int] | None

_LINE_END = re.compile(rb"\n")
_SPACE_OR_LINE_END = re.compile(rb"[ \t\n]")


def plan_parts(found: FoundFile, reading: Reading) -> list[Part]:
    if found.size <= PART_BYTES or not found.is_plain:
        return [None]
    with open_file(found.address, reading) as file:
        split_at = CORPUS_FORMATS[file.format].split_at
        if split_at == "row groups":
            return _plan_row_groups(row_group_bytes(file))
        # In other encodings, a line feed's byte may be part of another character.
        if not (split_at and reading.is_utf8) or (file.format == "jsonl" and is_one_document(file)):
            return [None]
    count = -(-found.size // PART_BYTES)
    return [(found.size * i // count, found.size * (i + 1) // count) for i in range(count)]


def _plan_row_groups(sizes: list[int]) -> list[Part]:
    parts: list[Part] = []
    start = total = 0
    for stop, size in enumerate(sizes, 1):
        total += size
        if total >= PART_BYTES or stop == len(sizes):
            parts.append((start, stop))
            start, total = stop, 0
    return parts or [None]


def open_part(
    found: FoundFile, part: Part, reading: Reading, *, may_cut_lines: bool = False
) -> Iterator[InputFile]:
    """What a part holds: a range of a file, a whole one, or each member of a zip archive.

    Each end of a range moves on to the next separator, so adjacent parts agree on their border.
    With `may_cut_lines`, any space in plain text is such a separator.
    """
    with open_file(found.address, reading) as file:
        if not part:
            yield from members(file)
        elif CORPUS_FORMATS[file.format].split_at == "row groups":
            yield replace(file, start=part[0], stop=part[1])
        else:
            # Markup may span spaces, and whoever drops it needs it whole.
            is_prose = file.format == "text" and not reading.delimiter and b"<doc " not in file.head
            cut = _SPACE_OR_LINE_END if may_cut_lines and is_prose else _LINE_END
            start = _next_cut(file, cut, *part) if part[0] else 0
            if start < part[1]:
                stop = _next_cut(file, cut, part[1], found.size)
                yield replace(file, start=start, stop=stop if stop < found.size else None)


def _next_cut(file: InputFile, separator: re.Pattern[bytes], start: int, limit: int) -> int:
    """The first place in [start, limit) that follows a separator, or else `limit`."""
    with file.naming_failures():
        position = file.stream.seek(start - 1)
        while position < limit and (block := file.stream.read(1 << 16)):
            if match := separator.search(block):
                return min(position + match.end(), limit)
            position += len(block)
    return limit
