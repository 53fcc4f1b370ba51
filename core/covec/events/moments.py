"""Times and durations from the user's settings, in the terms of one log's times."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.events.cells import CellError, Integers
from covec.events.ordering import is_after
from covec.events.survey import LogStatistics, TimeInterpretation, epoch_ticks
from covec.events.times import BILLION, read_times


class Moment(NamedTuple):
    """A time as in `Times`."""

    whole: int
    nanos: int

    def follows(self, whole: Integers, nanos: Integers) -> NDArray[np.bool_]:
        """Which of these times are before it."""
        return ~is_after([whole, nanos], (self.whole, self.nanos - 1))


def ticks_per_second(survey: LogStatistics, typical: int) -> int | None:
    """The unit of a log's times, if they are dates or counts since 1970. `typical` is one."""
    if "number" in survey.examples:
        return epoch_ticks(typical)
    return None if "row" in survey.examples else 1


def moment_of(text: str, flag: str, survey: LogStatistics, clock: TimeInterpretation) -> Moment:
    """A time that is written like the log's, or as a date where those are counts since 1970."""
    if clock.by_rows:
        raise BadInputError(f"{flag} needs the events' times; give --order-by")
    try:
        time = read_times(pa.array([text]))
    except CellError:
        raise BadInputError(
            f"{flag} must be a date such as 2024-01-31, or a time like the log's, not {text!r}"
        ) from None
    if time.shifts[0] and not {"day-first", "month-first", "either-first"} & survey.examples.keys():
        raise BadInputError(f"{flag} {text} is ambiguous; write it like 2024-01-31")
    moment = Moment(int(clock.settled(time.whole, time.shifts, 0)[0]), int(time.nanos[0]))
    is_number = "number" in time.spellings
    if is_number == ("number" in survey.examples):
        return moment
    ticks = epoch_ticks(moment.whole if is_number else max(survey.extremes))
    if ticks is None:
        wanted = "dates" if is_number else "plain numbers"
        raise BadInputError(f"the log's times are {wanted}, so {flag} must be one, not {text!r}")
    billionths = (moment.whole * BILLION + moment.nanos) * Fraction(ticks) ** (1 - 2 * is_number)
    return Moment(*divmod(int(billionths), BILLION))
