"""A test file as numbered rows of cells, whatever separates them."""

import csv
import unicodedata
from pathlib import Path
from typing import NamedTuple

from covec.contract.errors import BadInputError
from covec.store.files import Location

MAX_BYTES = 32 << 20
_SEPARATORS = ("\t", ";", ",", " ")
_SAMPLE_LINES = 200


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def section(self) -> str | None:
        """The name on a line such as `: capital-world`."""
        return self.cells[0][1:].strip() if len(self.cells) == 1 and _opens(self.cells[0]) else None


def _opens(line: str) -> bool:
    return line.startswith(":") and (line[1:2].isspace() or line[1:2].isalnum())


def _text(path: Location) -> str:
    try:
        with Path(path).expanduser().open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except IsADirectoryError:
        raise BadInputError(
            f"{path} is a folder; name the test sets in it, as in {path}/*"
        ) from None
    except OSError as error:
        raise BadInputError(f"cannot read the test set {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise BadInputError(f"{path} is over {MAX_BYTES >> 20} MiB, the limit for a test set")
    try:
        return unicodedata.normalize("NFC", raw.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInputError(f"{path}, line {line}: not UTF-8; save it as UTF-8 text") from None


def _split(line: str, separator: str) -> list[str]:
    if _opens(line.strip('"')):
        return [line.strip('\t;, "')]
    if separator == " ":
        line = line.replace("\t", " ")
    cells = [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _separator(lines: list[str], columns: int) -> str:
    """The first that cuts most lines into enough cells, or failing that into two."""
    sample = [line for line in lines[:_SAMPLE_LINES] if not _opens(line.strip('"'))]
    for least in (columns, 2):
        for separator in _SEPARATORS:
            if 2 * sum(len(_split(line, separator)) >= least for line in sample) > len(sample):
                return separator
    return next((s for s in _SEPARATORS if any(s in line for line in sample)), " ")


def read_table(path: Location, columns: int) -> list[Row]:
    """The rows of a file that should have at least `columns`, without blanks and comments."""
    # Not splitlines: a word may hold U+0085 or U+2028.
    lines = _text(path).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    kept = {
        number: line
        for number, line in enumerate(lines, 1)
        if line.strip().strip('\t;, "') and not line.lstrip().startswith("#")
    }
    if any("\0" in line for line in kept.values()):
        raise BadInputError(f"{path} is not plain text; save it as UTF-8 text")
    try:
        separator = _separator(list(kept.values()), columns)
        rows = [Row(number, _split(line.strip(" "), separator)) for number, line in kept.items()]
    except csv.Error as error:
        raise BadInputError(f"{path} is not a test set: {error}") from None
    rows = [row for row in rows if row.cells]
    # If dropping the empty cells evens the rows out, they only lined the columns up for the eye.
    packed = [Row(row.line, [cell for cell in row.cells if cell]) for row in rows]
    return packed if len({len(row.cells) for row in packed}) == 1 else rows
