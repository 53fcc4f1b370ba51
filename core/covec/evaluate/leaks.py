"""Whether a version was trained on the very events that it is asked to predict."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from covec.contract.errors import NotFoundError
from covec.events.cells import Integers
from covec.events.ids import hashes
from covec.events.moments import moment_of
from covec.store.arrays import read_array
from covec.store.events import open_log, read_columns
from covec.store.versions import Version

_MOST_TARGETS = 2000
_TOLERATED = 0.01  # a log may hold an event twice
_TOLERATED_WITHOUT_TIMES = 0.9  # people also take an item again

log = logging.getLogger(__name__)


class Event(NamedTuple):
    group: str
    item: str
    time: int | None  # its whole part, if the log has times


def _keys(groups: Integers, items: Integers, times: Integers | int) -> Integers:
    return (groups * np.int64(0x2545F4914F6CDD1D) + times) ^ items


def _trained_share(version: Version, targets: Sequence[Event]) -> tuple[float, bool] | None:
    """Of the targets, and whether their times were compared. None if the store cannot tell."""
    store, counts = version.store, version.find_counts()
    if not (targets and counts and counts.method and (events := counts.method.events)):
        return None
    try:
        kept = open_log(store, counts.sources, events)
    except NotFoundError:
        return None
    until = events.until and moment_of(events.until, "--until", kept.survey, kept.clock)
    groups, items, times = zip(*targets[:: -(-len(targets) // _MOST_TARGETS)], strict=True)
    has_times = not kept.clock.by_rows and times[0] is not None
    group_hashes, item_hashes = (hashes(pa.array(each, pa.string())) for each in (groups, items))
    wanted = _keys(group_hashes, item_hashes, np.array(times) if has_times else 0)
    is_found = np.zeros(len(wanted), np.bool_)
    for piece in kept.pieces:
        own, whole, nanos, shifts = read_columns(store, piece.keys, 4)
        whole = kept.clock.settled(whole, shifts, 0)
        own_items = read_array(store, piece.hashes)[read_array(store, piece.ids)]
        keys = _keys(own, own_items, whole if has_times else 0)
        keys = np.sort(keys[until.follows(whole, nanos)] if until else keys)
        is_found |= np.searchsorted(keys, wanted) < np.searchsorted(keys, wanted, side="right")
    return float(is_found.mean()), has_times


def leaked_share(version: Version, targets: Sequence[Event]) -> float:
    """The share of the targets that the version was trained on, or 0 if chance explains it."""
    share, has_times = _trained_share(version, targets) or (0, True)
    return share if share > (_TOLERATED if has_times else _TOLERATED_WITHOUT_TIMES) else 0


def warn_of_leak(version: Version, name: str, targets: Sequence[Event]) -> None:
    if share := leaked_share(version, targets):
        log.warning(
            "Version %d was trained on %.0f%% of the events that %s asks for, so its scores are "
            "too high; train with --until TIME, and evaluate with --after TIME",
            *(version.number, 100 * share, name),
        )
