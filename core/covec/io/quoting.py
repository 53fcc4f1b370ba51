"""The three ways in which CSV and TSV files treat quotes."""

from collections.abc import Iterable, Iterator

from covec.io.dialects import QUOTING_FIX, Dialect

__all__ = ["QUOTING_FIX", "parse_records"]


def parse_records(
    lines: Iterable[str], delimiter: str, quoting: str | None, *, strict: bool = True
) -> Iterator[list[str]]:
    return Dialect(delimiter, quoting).records(lines, strict=strict)
