"""How a delimited file separates and quotes its fields, and which delimiter its lines show."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from covec.settings.reading import SPACE

USUAL_DELIMITERS = ("\t", ";", ",", "|")  # text holds commas more often than tabs or semicolons

_ORDINARY = '--quoting none if " is ordinary text'
_STANDARD_FIX = f'give {_ORDINARY}, or --quoting backslash if it is written \\" within quotes'
QUOTING_FIX = {
    None: _STANDARD_FIX,
    "standard": _STANDARD_FIX,
    "backslash": f"close the quote, or give {_ORDINARY}",
    "none": "shorten the field",
}

# The csv module and Arrow take a delimiter of one ASCII character, so this replaces any other.
_UNIT_SEPARATOR = "\x1f"
_SPACES = re.compile("  +")


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # as --delimiter gives it
    quoting: str | None = None

    @property
    def separator(self) -> str:
        """The character between the fields of `normalized` text."""
        if self.delimiter == SPACE:
            return " "
        is_simple = len(self.delimiter) == 1 and self.delimiter.isascii()
        return self.delimiter if is_simple else _UNIT_SEPARATOR

    @property
    def is_replaced(self) -> bool:
        """Whether a quoted field of `normalized` text needs its delimiters back."""
        return self.separator not in (self.delimiter, " ")

    def normalized(self, lines: str) -> str:
        """Whole lines, with `separator` between their fields."""
        if self.is_replaced:
            return lines.replace(self.delimiter, _UNIT_SEPARATOR)
        if self.delimiter != SPACE:
            return lines
        lines = lines.replace("\t", " ")
        if "  " in lines:
            lines = _SPACES.sub(" ", lines)
        return lines.replace(" \n", "\n").replace("\n ", "\n").strip(" ")

    def records(self, lines: Iterable[str], *, strict: bool = True) -> Iterator[list[str]]:
        """The fields of each record. Takes no more lines than it needs, and may raise csv.Error."""
        if self.separator != self.delimiter:
            lines = map(self.normalized, lines)
        if self.quoting == "backslash":
            # Only these are escaped. The csv module would also turn C:\new into C:new.
            lone = re.compile(rf'(\\[\\"\n{re.escape(self.separator)}])|\\')
            lines = (lone.sub(lambda match: match[1] or "\\\\", line) for line in lines)
        records = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_NONE if self.quoting == "none" else csv.QUOTE_MINIMAL,
            escapechar="\\" if self.quoting == "backslash" else None,
            skipinitialspace=True,
            strict=strict,
        )
        if not self.is_replaced:
            return records
        return ([f.replace(_UNIT_SEPARATOR, self.delimiter) for f in each] for each in records)

    def fields(self, line: str) -> list[str]:
        """Those of one line without its end, even if its quotes are wrong."""
        return next(self.records([line], strict=False), [])


def filled_width(fields: Sequence[str]) -> int:
    """The number of fields, without the empty ones with which a spreadsheet pads a row."""
    return max((place for place, field in enumerate(fields, 1) if field.strip()), default=0)


def usual_width(widths: Iterable[int]) -> int:
    """The commonest number of fields. Rows of one, such as titles, count only if all are so."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (width > 1, counts[width], width), default=0)


def sniff_delimiter(
    lines: Sequence[str],
    quoting: str | None,
    columns: int = 2,
    candidates: Sequence[str] = USUAL_DELIMITERS,
) -> str | None:
    """The first candidate that cuts most lines into enough columns, or failing that into two."""

    def cuts(delimiter: str, least: int) -> bool:
        # A tab is seldom within quotes, and a stray quote would hide those after it.
        dialect = Dialect(delimiter, "none" if delimiter == "\t" else quoting)
        widths = [filled_width(dialect.fields(line)) for line in lines]
        # Rows of one field above the rest are titles.
        titles = next((place for place, width in enumerate(widths[:-1]) if width > 1), 0)
        return 2 * sum(width >= least for width in widths) > len(lines) - min(titles, 2)

    cutting = (each for least in (max(columns, 2), 2) for each in candidates if cuts(each, least))
    return next(cutting, None)
