"""A column of times as exact integers, whether it holds numbers or dates."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covec.events.cells import Integers, matching, may_hold, refuse, trimmed_text, values_of
from covec.events.dates import NOT_A_TIME, Spelling, read_dates
from covec.io.batches import NULL_SPELLINGS, is_among

BILLION = 10**9

# At most 38 digits, and a modest exponent, which is what a decimal128 can take.
_NUMBER = r"[+-]?(?:\d{1,19}(?:\.\d{0,19})?|0?\.\d{1,25})(?:[eE](?:\+?\d\d?|-[01]?\d))?"
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": BILLION}
_TOO_LARGE = "is too large for a time; it must fit in a signed 64-bit integer"


class Times(NamedTuple):
    """A time is `whole` + `nanos` / BILLION. For a date, that is seconds since 1970 in UTC."""

    whole: Integers
    nanos: Integers
    shifts: Integers  # the days to add if the log turns out to write the day before the month
    spellings: dict[Spelling, int]  # where each first occurs


def with_nulls(column: pa.Array) -> pa.Array:
    """The column with null for whatever stands for no time."""
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_integer(column.type) or pa.types.is_temporal(column.type):
        return column
    texts = trimmed_text(column, "a time")
    if not may_hold(texts, b"Nn"):  # as each spelling of null does
        return texts
    is_null = is_among(texts, NULL_SPELLINGS)
    return pc.if_else(is_null, None, texts) if is_null.true_count else texts


def read_times(column: pa.Array) -> Times:
    """The times of a column from `with_nulls`, once those are removed."""
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
        ticks = _TICKS[column.type.unit]
        whole, rest = np.divmod(values_of(column.cast(pa.int64())), ticks)
        spelling: Spelling = "date" if pa.types.is_timestamp(column.type) else "number"
        return Times(whole, rest * (BILLION // ticks), np.zeros_like(whole), {spelling: 0})
    if (integers := _cast(column, pa.int64())) is not None:
        whole = values_of(integers)
        return Times(whole, np.zeros_like(whole), np.zeros_like(whole), {"number": 0})
    texts = column.cast(pa.string())
    for zone in (None, "UTC"):
        if (stamps := _cast(texts, pa.timestamp("ns", zone))) is not None:
            return read_times(stamps)
    is_number = matching(texts, _NUMBER)
    if is_number[0]:
        refuse(~is_number, "is not a number, as the times before it are; correct the row")
        return _read_decimals(texts)
    refuse(is_number, "is a number, but the times before it are not; " + NOT_A_TIME.split("; ")[1])
    return Times(*read_dates(texts))


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Arrow's own parsers are many times faster than ours, except at failing."""
    try:
        column[:100].cast(kind)
        return column.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _read_decimals(texts: pa.Array) -> Times:
    refuse(np.abs(values_of(texts.cast(pa.float64()))) >= 2.0**63, _TOO_LARGE)
    decimals = texts.cast(pa.decimal128(29, 9), safe=False)  # drops what is below a billionth
    floors = pc.floor(decimals)
    rest = values_of(pc.subtract(decimals, floors).cast(pa.float64()))
    whole, nanos = values_of(floors.cast(pa.int64())), np.rint(rest * BILLION).astype(np.int64)
    return Times(whole, nanos, np.zeros_like(whole), {"number": 0})
