"""Statistics of a log's rows, from which the meaning of its times is decided.

No single file can settle whether 01/02/2024 is in January, or what 30 minutes is in a column of
numbers. So each file keeps statistics, and their sum decides, however the log was divided.
"""

import logging
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from covec.contract.errors import BadInputError
from covec.events.cells import Integers
from covec.events.dates import Spelling
from covec.events.ordering import Gap
from covec.events.times import BILLION
from covec.settings.events import DATE_ORDERS, Events

# A count since 1970 in each unit, for the years 1989 to 2286.
_EPOCH_UNITS = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": BILLION}
_EPOCH_SECONDS = range(6 * 10**8, 10**10)
# Numbers that may well be days: a spreadsheet's count since 1900, and a date's bare digits.
_DAY_NUMBERS = range(30_000, 60_000), range(1970_01_01, 2100_01_01)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LogStatistics:
    """Counts and examples from some rows. The sum of two is that of all their rows."""

    rows: int = 0
    events: int = 0
    skipped: dict[str, int] = field(default_factory=dict)  # rows, by the first reason that applies
    examples: dict[Spelling, str] = field(default_factory=dict)  # a value and its place
    extremes: list[int] = field(default_factory=list)  # the least and greatest time, if any
    floats: list[str] = field(default_factory=list)  # the columns whose ids were all like 12.0

    def __add__(self, other: "LogStatistics") -> "LogStatistics":
        times = self.extremes + other.extremes
        return LogStatistics(
            self.rows + other.rows,
            self.events + other.events,
            dict(Counter(self.skipped) + Counter(other.skipped)),
            other.examples | self.examples,
            times and [min(times), max(times)],
            sorted({*self.floats, *other.floats}),
        )

    def report(self) -> None:
        if self.skipped:
            reasons = ", ".join(
                f"{rows:,} with {why}" for why, rows in sorted(self.skipped.items())
            )
            log.warning(
                "Skipped %s rows: %s", f"{self.rows - self.events:,} of {self.rows:,}", reasons
            )
        for column in self.floats:
            log.info("Column %r was saved as floats, so an id like 12.0 is read as 12", column)


@dataclass(frozen=True)
class TimeInterpretation:
    """How the times of one log are interpreted."""

    by_rows: bool  # an event's time is the number of its row
    day_first: bool
    gap: Gap | None

    @classmethod
    def of(cls, survey: LogStatistics, settings: Events) -> "TimeInterpretation":
        examples = survey.examples
        dates = [example for kind, example in examples.items() if kind not in ("row", "number")]
        if "row" in examples and len(examples) > 1:
            raise BadInputError(
                "part of the log was read without --order-by, so it has no times; "
                "train again from the whole log"
            )
        if dates and "number" in examples:
            raise BadInputError(
                f"the times mix numbers, as {examples['number']}, with dates, as {dates[0]}; "
                "write them all in one way"
            )
        if "row" in examples:
            log.info("There is no --order-by, so events are taken in the order of their rows")
        return cls("row" in examples, _is_day_first(examples, settings), _gap(survey, settings))

    def settled(self, whole: Integers, shifts: Integers, first_row: int) -> Integers:
        """`Times.whole` as finally interpreted, for events with `first_row` others before them."""
        if self.by_rows:
            return np.arange(first_row, first_row + len(whole))
        return whole + 86_400 * shifts if self.day_first else whole


def _is_day_first(examples: dict[Spelling, str], settings: Events) -> bool:
    shown = {order: text for order, text in examples.items() if order in DATE_ORDERS}
    if len(shown) == 2:
        raise BadInputError(
            f"{shown['day-first']} has the day first and {shown['month-first']} the month; "
            "write all dates in one way, such as 2024-01-31"
        )
    for order, example in shown.items():
        if settings.date_order not in (None, order):
            raise BadInputError(
                f"{example} cannot be {settings.date_order}; correct it, or --date-order"
            )
    doubt = examples.get("short-year") or (not shown and examples.get("either-first"))
    if doubt and settings.date_order is None:
        raise BadInputError(
            f"the date {doubt} is ambiguous; give --date-order day-first or month-first, "
            "or write dates like 2024-01-31"
        )
    return settings.date_order == "day-first" or "day-first" in shown


def _epoch_unit(number: int) -> str | None:
    fitting = (unit for unit, ticks in _EPOCH_UNITS.items() if number // ticks in _EPOCH_SECONDS)
    return next(fitting, None)


def epoch_ticks(number: int) -> int | None:
    """If the number is plainly a count since 1970, how many of its units make a second."""
    return _EPOCH_UNITS.get(_epoch_unit(number) or "")


def _ticks(low: int, high: int, gap: object) -> int:
    """How many of a numeric column's units make a second."""
    unit = _epoch_unit(high)
    may_be_days = any(low in days and high in days for days in _DAY_NUMBERS)
    if high < _EPOCH_SECONDS.start and not may_be_days:
        log.warning(
            "The times run from %d to %d, and --session-gap %s takes them for seconds; "
            "if they are not, give the gap as a bare number in their unit",
            *(low, high, gap),
        )
        return 1
    if unit is None or _epoch_unit(low) not in (None, unit):
        raise BadInputError(
            f"--session-gap {gap} needs the unit of the times, and {low} to {high} are not counts "
            "since 1970 in one unit; give the gap as a bare number in their unit, or write dates"
        )
    log.info("Taking the times as %s since 1970", unit)
    return _EPOCH_UNITS[unit]


def _gap(survey: LogStatistics, settings: Events) -> Gap | None:
    is_numeric = "number" in survey.examples
    if settings.session_gap is None:
        units = [_epoch_unit(number) for number in survey.extremes]
        if is_numeric and all(units) and units[0] != units[1]:
            log.warning("The times seem to mix %s with %s; they are ordered as numbers", *units)
        return None
    gap, is_seconds = settings.gap()
    if is_numeric and is_seconds:
        gap *= _ticks(min(survey.extremes), max(survey.extremes), settings.session_gap)
    whole, rest = divmod(min(gap, Fraction(2**64 - 1)), 1)
    return int(whole), int(rest * BILLION)
