"""How commands print results."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from covec.contract.errors import BadInputError

if TYPE_CHECKING:
    from tqdm import tqdm

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def printable(text: str) -> str:
    """Escape control characters, so that users' text can neither drive a terminal nor add lines."""
    joiners = "\u200c\u200d"
    return "".join(c if c.isprintable() or c in joiners else ascii(c)[1:-1] for c in text)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, allow_nan=False))


def progress_bar(total: int | None, unit: str) -> "tqdm[Any]":
    """On standard error, if that is a terminal."""
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, unit_scale=True, leave=False, disable=None)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return ", ".join(map(_cell, value)) or "-"
    return f"{value:.3f}" if isinstance(value, float) else printable(str(value))


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] | None = None) -> None:
    lines = [[_cell(value) for value in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        click.echo("  ".join(padded).rstrip())


def print_records(records: Sequence[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(records)
    elif records:
        print_table([list(record.values()) for record in records], list(records[0]))


def require_html(out: str, what: str) -> None:
    # If the name were forgotten, the test set that follows it would be overwritten.
    if not out.lower().endswith((".html", ".htm")):
        raise BadInputError(f"the {what}'s name must end in .html, and {out} does not")
