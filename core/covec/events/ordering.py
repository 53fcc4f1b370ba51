"""The one order of a log's events: by group, then time, then a hash of group and item.

Neither the rows' order nor their files has a part in it. Breaking ties by the item's name would
teach a directed model that A comes before B in every basket; the hash favours neither.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.events.cells import Integers
from covec.events.times import BILLION

Gap = tuple[int, int]  # whole units of time, and billionths


class EventColumns(NamedTuple):
    """Events as columns."""

    items: Integers  # places in a list of items
    groups: Integers  # hashes of the groups' ids
    whole: Integers  # the time, as in `Times`
    nanos: Integers

    def take(self, places: NDArray[np.integer] | slice) -> "EventColumns":
        return EventColumns(*(column[places] for column in self))

    def keys(self, item_hashes: Integers) -> list[Integers]:
        """What the events are ordered by. Events with equal keys are interchangeable."""
        # Both steps are one to one, so two items of a group never get the same key.
        ties = (item_hashes[self.items] ^ self.groups) * np.int64(0x2545F4914F6CDD1D)
        return [self.groups, self.whole, self.nanos, ties]


def joined(parts: Sequence[EventColumns]) -> EventColumns:
    return EventColumns(*map(np.concatenate, zip(*parts, strict=True)))


def sorting_order(keys: Sequence[Integers]) -> Integers:
    """As `np.lexsort(keys[::-1])`, but faster, since each key sorts only the rows still tied."""
    order = np.arange(len(keys[0]))
    tied, runs = order.copy(), np.zeros_like(order)  # places in `order`, and who ties with whom
    for key in keys:
        if not len(tied):
            break
        values = key[order[tied]]
        low, high = int(values.min()), int(values.max())
        if low == high:
            continue
        if runs[0] != runs[-1]:
            if (int(runs[-1]) + 1) * (high - low + 1) >= 2**63:
                values, low, high = np.unique(values, return_inverse=True)[1], 0, len(values)
            values -= low
            values += runs * (high - low + 1)
        by_value = np.argsort(values)
        order[tied] = order[tied[by_value]]
        values = values[by_value]
        starts = np.concatenate([[True], values[1:] != values[:-1], [True]])
        is_tied = ~(starts[:-1] & starts[1:])
        tied, runs = tied[is_tied], np.cumsum(starts[:-1])[is_tied]
    return order


def is_after(keys: Sequence[Integers], bound: Sequence[int | Integers]) -> NDArray[np.bool_]:
    """Which events come after these keys. A short bound is compared with the first keys alone."""
    after = np.zeros(len(keys[0]), bool)
    for key, value in reversed(list(zip(keys, bound, strict=False))):
        after &= key == value
        after |= key > value
    return after


def sequence_starts(events: EventColumns, gap: Gap | None) -> Integers:
    """The places, other than 0, at which ordered events start a group or a session."""
    starts = events.groups[1:] != events.groups[:-1]
    if gap is not None:
        borrowed, nanos = np.divmod(np.diff(events.nanos), BILLION)
        whole = (np.diff(events.whole) + borrowed).view(np.uint64)  # a pause may exceed 2**63
        starts |= (whole > gap[0]) | ((whole == gap[0]) & (nanos > gap[1]))
    return np.flatnonzero(starts) + 1
