"""The histories that `predict` takes, checked alike by a `Model` and by a `Client`."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from covec.contract.arguments import Key, key_of, listed, listed_keys, or_fault
from covec.contract.errors import BadInputError

# Oldest first: items, pairs of an item and its weight, or a mapping from items to weights.
History = Iterable[Key | tuple[Key, float]] | Mapping[Any, float]

_MAX_WEIGHT = 1e30  # sums of weights must stay finite in float32


class WeightedHistory(NamedTuple):
    items: list[str]  # oldest first
    weights: list[float] | None = None  # one for each item; None weighs them alike
    exclude: Sequence[str] = ()  # not to be predicted for this history


def checked_history(history: History, exclude: Iterable[Key] = ()) -> WeightedHistory:
    exclude = listed_keys(exclude, "a history's exclusions")
    events = list(history.items()) if isinstance(history, Mapping) else listed(history, "a history")
    if not any(isinstance(event, tuple | list) for event in events):
        return WeightedHistory(listed_keys(events, "a history"), None, exclude)
    pairs = [event if isinstance(event, tuple | list) else (event, 1) for event in events]
    if any(len(pair) != 2 for pair in pairs):
        raise BadInputError(
            "a history holds items, or pairs of an item and its weight; "
            "give several histories to predict_batch"
        )
    items = [key_of(item) for item, _ in pairs]
    return WeightedHistory(items, [_weight(weight) for _, weight in pairs], exclude)


def checked_histories(
    histories: Iterable[History], excludes: Iterable[Iterable[Key]] | None = None
) -> list[WeightedHistory | BadInputError]:
    """A batch of histories, with an error in the place of each invalid one."""
    if isinstance(histories, Mapping):
        raise BadInputError("histories must be a list, not one dict")
    histories = listed(histories, "histories")
    if histories and all(isinstance(history, str) for history in histories):
        raise BadInputError("each of the histories must be a list, not one str")
    excludes = [()] * len(histories) if excludes is None else listed(excludes, "excludes")
    if len(excludes) != len(histories):
        raise BadInputError(f"give one list of exclusions for each of {len(histories)} histories")
    return [or_fault(checked_history, *each) for each in zip(histories, excludes, strict=True)]


def _weight(weight: object) -> float:
    is_number = isinstance(weight, numbers.Number) and not isinstance(weight, complex)
    if is_number and 0 <= (value := float(weight)) <= _MAX_WEIGHT:  # type: ignore[arg-type]
        return value
    found = f"{value:g}" if is_number else type(weight).__name__
    raise BadInputError(f"an item's weight must be a number from 0 to {_MAX_WEIGHT:g}, not {found}")
