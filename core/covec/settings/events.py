"""The settings that make a corpus an event log, and those of the recommendations made from it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from fractions import Fraction
from typing import NamedTuple

from covec.contract.errors import BadInputError
from covec.settings.declaring import Location, Settings, flag, setting
from covec.settings.reading import Layout, Reading

DATE_ORDERS = ("day-first", "month-first")
MAX_WEIGHT = 1e30  # of an event, which is kept as a float32

_AMOUNT = r"[0-9]{1,19}(?:\.[0-9]{1,9})?"
_UNITS = {
    "ms|milliseconds?": Fraction(1, 1000),
    "s|secs?|seconds?": Fraction(1),
    "m|mins?|minutes?": Fraction(60),
    "h|hrs?|hours?": Fraction(3600),
    "d|days?": Fraction(86_400),
    "w|weeks?": Fraction(7 * 86_400),
}
_TERM = re.compile(rf"\s*({_AMOUNT})\s*(?:{'|'.join(f'({u})' for u in _UNITS)})(?![a-z])\s*")


class Duration(NamedTuple):
    amount: Fraction
    is_seconds: bool  # or else in the unit of the log's times


def _duration_text(given: object) -> str:
    """Python may give a timedelta or a number."""
    return f"{given.total_seconds():f}s" if isinstance(given, timedelta) else str(given).strip()


def parse_duration(text: str, name: str) -> Duration:
    if re.fullmatch(_AMOUNT, text):
        return Duration(Fraction(text), False)
    # A capital M would be a month to some and a minute to others.
    lowered = text if re.search(r"M(?![A-Za-z])", text) else text.lower()
    if not text or _TERM.sub("", lowered):
        raise BadInputError(
            f"{flag(name)} must be a duration such as 90s, 30m, 1h30m or 7d, "
            f"or a number in the unit of --order-by, not {text!r}"
        )
    seconds = (
        Fraction(amount) * unit
        for amount, *names in _TERM.findall(lowered)
        for name, unit in zip(names, _UNITS.values(), strict=True)
        if name
    )
    return Duration(sum(seconds, Fraction()), True)


def time_text(given: object) -> str:
    """Python may give a date or a number."""
    return given.isoformat() if isinstance(given, date) else str(given).strip()


def _parse_weights(text: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for term in text.split(","):
        name, _, number = (part.strip() for part in term.rpartition("="))
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not name or name in weights or not 0 <= weight <= MAX_WEIGHT:
            raise BadInputError(
                "--weights gives each type of event once, with a number of 0 or more, as in "
                f"view=1,buy=5,return=0; {term.strip()!r} does not"
            )
        weights[name] = weight
    return weights


@dataclass(frozen=True, kw_only=True)
class Events(Settings):
    group_by: str | None = setting(
        None,
        "Read the corpus as an event log, with a sequence for each value of this column.",
        metavar="COLUMN",
    )
    item_column: str | None = setting(
        None, "The column of an event's item.", metavar="COLUMN", usually="item"
    )
    order_by: str | None = setting(
        None,
        "The column of an event's time: numbers or dates.",
        metavar="COLUMN",
        usually="the order of the rows",
    )
    session_gap: str | float | None = setting(
        None,
        "Start a new sequence after a longer pause, such as 30m. "
        "A bare number is in the unit of --order-by.",
        metavar="DURATION",
    )
    date_order: str | None = setting(
        None,
        "How to read a date such as 01/02/2024.",
        choices=DATE_ORDERS,
        usually="as the log's other dates show",
    )
    weight_column: str | None = setting(
        None,
        "The column of an event's weight, or with --weights of its type. 0 leaves an event out.",
        metavar="COLUMN",
        is_added=True,
    )
    weights: str | None = setting(
        None,
        "The weight of each type of event, such as view=1,cart=3,buy=5,return=0.",
        metavar="TYPE=WEIGHT,...",
        is_added=True,
    )
    until: str | None = setting(
        None,
        "Use only the events before this time, written as in --order-by or as a date.",
        metavar="TIME",
        is_added=True,
    )
    max_group_events: int | None = setting(
        None,
        "Use only this many of a group's events, its latest. 0 uses all.",
        usually="cut only groups that are far larger than the rest, such as crawlers",
        is_added=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("group_by", "item_column", "order_by", "weight_column"):
            if type(getattr(self, name)) is int:  # a column's number
                object.__setattr__(self, name, str(getattr(self, name)))
        needs = {
            "item_column": "group_by",
            "order_by": "group_by",
            "session_gap": "order_by",
            "date_order": "order_by",
            "weight_column": "group_by",
            "weights": "weight_column",
            "until": "order_by",
            "max_group_events": "group_by",
        }
        for name, needed in needs.items():
            if getattr(self, name) is not None and getattr(self, needed) is None:
                raise BadInputError(f"{flag(name)} needs {flag(needed)}; add it, or drop both")
        for name, column in self.columns.items() if self.is_log else ():
            if not isinstance(column, str) or not column.strip():
                raise BadInputError(f"{name} must be the name of one column, not {column!r}")
        if self.is_log and self.group_by == self.columns["--item-column"]:
            raise BadInputError("--group-by and --item-column name the same column; change one")
        if self.session_gap is not None:
            object.__setattr__(self, "session_gap", _duration_text(self.session_gap))
            self.gap()
        if self.until is not None:
            object.__setattr__(self, "until", time_text(self.until))
        if (given := self.weights) is not None:
            named = given if isinstance(given, Mapping) else _parse_weights(str(given))
            # One spelling, so that the same weights find the same kept events.
            checked = _parse_weights(",".join(f"{name}={n}" for name, n in named.items()))
            text = ",".join(f"{name}={n:.9g}" for name, n in sorted(checked.items()))
            object.__setattr__(self, "weights", text)

    @property
    def is_log(self) -> bool:
        return self.group_by is not None

    @property
    def columns(self) -> dict[str, str]:
        """The columns to read, by their flags: group, item, and perhaps time and weight."""
        item = "item" if self.item_column is None else self.item_column
        named = {"--group-by": self.group_by, "--item-column": item, "--order-by": self.order_by}
        named["--weight-column"] = self.weight_column
        return {name: column for name, column in named.items() if column is not None}

    @property
    def type_weights(self) -> dict[str, float] | None:
        return None if self.weights is None else _parse_weights(self.weights)

    def gap(self) -> Duration:
        return parse_duration(str(self.session_gap), "session_gap")


@dataclass(frozen=True, kw_only=True)
class HistoryFiles(Events, Reading):
    """All that says how `predict` reads its files."""

    # These lose their flags, as they choose what a model is trained on.
    until: None = field(default=None, init=False)
    max_group_events: None = field(default=None, init=False)


@dataclass(frozen=True, kw_only=True)
class Holdout(Settings):
    """Which of a log's events are to be predicted."""

    after: str | None = setting(
        None,
        "Score only the log's events from this time on, which `train --until` leaves out.",
        metavar="TIME",
    )
    horizon: str = setting(
        "next",
        "later: predict all of a group's items from --after on, given those before.",
        choices=("next", "later"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.after is not None:
            object.__setattr__(self, "after", time_text(self.after))
        elif self.horizon == "later":
            raise BadInputError("--horizon later needs --after, the time at which later begins")


@dataclass(frozen=True, kw_only=True)
class SequenceFiles(Holdout, HistoryFiles, Layout):
    """All that says how `evaluate` reads its files."""


@dataclass(frozen=True, kw_only=True)
class CatalogLayout(Settings):
    catalog_id: str | None = setting(
        None, "The catalogue's column of item ids.", metavar="COLUMN", usually="the first"
    )
    catalog_title: str | None = setting(
        None,
        "The catalogue's column of titles.",
        metavar="COLUMN",
        usually="one that is called title or name",
    )
    catalog_columns: str | None = setting(
        None,
        "The catalogue's columns that say which items are alike, parted by commas.",
        metavar="COLUMNS",
        usually="all but those of measurements, such as a price",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("catalog_id", "catalog_title", "catalog_columns"):
            if (given := getattr(self, name)) is not None:  # Python may give numbers, or a list
                names = given if isinstance(given, list | tuple) else [given]
                object.__setattr__(self, name, ",".join(map(str, names)))


@dataclass(frozen=True, kw_only=True)
class Recommending(CatalogLayout):
    """For sequences. An update keeps its parent's, and its catalogue, unless it is given others."""

    catalog: Location | None = setting(
        None,
        "A table of items with their titles, categories, brands or tags. "
        "A cell may list values, parted by |.",
        metavar="FILE",
    )
    catalog_header: str | None = setting(
        None, "Names for the columns of a catalogue that has no header.", metavar="A,B,..."
    )
    half_life: str | None = setting(
        None,
        "The time in which an event loses half its weight in what is popular now.",
        metavar="DURATION",
        usually="7d, if the times are dates or counts since 1970",
    )
    score_weights: str = setting(
        "tuned",
        "tuned: fit the weights of predict's score to the log's latest events, where that helps.",
        choices=("tuned", "fixed"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.half_life is not None:
            object.__setattr__(self, "half_life", _duration_text(self.half_life))
            if not parse_duration(self.half_life, "half_life").amount:
                raise BadInputError("--half-life must be more than 0")
