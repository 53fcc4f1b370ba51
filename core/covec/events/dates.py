"""Dates as people and programs write them. Arrow parses the time of day, and Python each date."""

import re
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covec.events.cells import Integers, refuse, values_of

# What a time shows about how its log is to be read.
Spelling = Literal[
    "row",  # there is no time, only the order of the rows
    "number",
    "date",
    "day-first",  # 31/01/2024
    "month-first",  # 01/31/2024
    "either-first",  # 01/02/2024
    "short-year",  # 24/01/31, which may even have its year first
]

NOT_A_TIME = "is not a number or a date; write times like 1706709909 or 2024-01-31T14:05:09Z"

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_STAMP = (
    r"(?is)^(?P<day>.*?)(?:[T\s:,_-]+(?:at )?"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9})\d*)?)?"
    r"[\s\x{a0}\x{202f}]*(?:(?P<half>[ap])\.?m\.?)?\s*(?:Z|UTC|GMT)?"
    r"(?:(?P<sign>[+-])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?"
    r"(?: [A-Z]{3,5}| \(.*\)|\[.*\])?)?"
    r"(?P<year> \d{4})?)?$"
)
_BASIC = r"^(\d{8})T(\d\d)(\d\d)(\d\d)"  # 20240131T140509


class Day(NamedTuple):
    spelling: Spelling | None  # None if it is no date
    number: int = 0  # since 1970; with the month first, where either may be
    shift: int = 0  # the days to add if the day is first


def _number(year: str, month: int | str, day: str) -> int | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
    try:
        return (date(century + int(year), int(month), int(day)) - date(1970, 1, 1)).days
    except ValueError:
        return None


def _place_among(names: str, word: str) -> int:
    """From 1, for a name or its abbreviation; otherwise 0."""
    places = (at for at, name in enumerate(names.split(), 1) if name.startswith(word))
    return next(places, 0) if len(word) >= 3 else 0


def _named_month(month: int, numbers: list[str]) -> int | None:
    day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    return _number(year, month, day) if len(day) <= 2 and len(year) in (2, 4) else None


def _year_last(first: str, second: str, year: str) -> Day:
    month_first, day_first = _number(year, first, second), _number(year, second, first)
    number = day_first if month_first is None else month_first
    if number is None:
        return Day(None)
    shift = 0 if day_first is None else day_first - number
    if len(year) == 2:
        return Day("short-year", number, shift)
    if month_first is None or day_first is None:
        return Day("day-first" if month_first is None else "month-first", number)
    return Day("either-first" if shift else "date", number, shift)


@lru_cache(maxsize=1 << 14)
def read_day(text: str) -> Day:
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower())
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
    parts = re.findall(r"[a-z]+|[0-9]+|[^\s,./年月日-]", text)
    numbers = [part for part in parts if part.isascii() and part.isdigit()]
    words = [part for part in parts if part not in numbers and not _place_among(_WEEKDAYS, part)]
    number, lengths = None, "".join(str(min(len(each), 9)) for each in numbers)
    if len(words) == 1 and len(numbers) == 2 and (month := _place_among(_MONTHS, words[0])):
        number = _named_month(month, numbers)
    elif not words and re.fullmatch("4[12][12]", lengths):
        number = _number(*numbers)
    elif not words and re.fullmatch("[12][12][24]", lengths):
        return _year_last(*numbers)
    return Day(None) if number is None else Day("date", number)


def read_dates(texts: pa.Array) -> tuple[Integers, Integers, Integers, dict[Spelling, int]]:
    """Seconds since 1970 in UTC, nanoseconds, `Day.shift`, and the first text of each spelling."""
    texts = pc.replace_substring_regex(texts, _BASIC, r"\1T\2:\3:\4")
    field = pc.extract_regex(texts, _STAMP).field

    def number(name: str) -> Integers:
        return values_of(pc.ascii_lpad(field(name), 1, "0").cast(pa.int64()))

    def has(name: str, letter: str) -> np.ndarray:
        return values_of(pc.equal(pc.ascii_lower(field(name)), letter))

    written = pc.binary_join_element_wise(field("day"), field("year"), "").dictionary_encode()
    days = [read_day(text[:80]) for text in written.dictionary.to_pylist()]
    places = values_of(written.indices)
    hour, minute, second = number("hour"), number("minute"), number("second")
    zone_hours, zone_minutes = number("zone_hours"), number("zone_minutes")
    has_half = ~has("half", "")
    refuse(
        np.array([day.spelling is None for day in days])[places]
        | (hour > np.where(has_half, 12, 24))
        | (np.maximum(minute, zone_minutes) > 59)
        | (second > 60)
        | (zone_hours > 18),
        NOT_A_TIME,
    )
    hour = np.where(has_half, hour % 12 + 12 * has("half", "p"), hour)
    offset = np.where(has("sign", "-"), -1, 1) * (60 * zone_hours + zone_minutes)
    numbers, shifts = np.array([day[1:] for day in days], np.int64)[places].T
    seconds = 86_400 * numbers + 60 * (60 * hour + minute - offset) + second
    nanos = values_of(pc.ascii_rpad(field("fraction"), 9, "0").cast(pa.int64()))
    firsts = {day.spelling: at for at, day in reversed(list(enumerate(days))) if day.spelling}
    return seconds, nanos, shifts, {k: int((places == at).argmax()) for k, at in firsts.items()}
