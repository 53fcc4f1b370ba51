"""Turns a search's `Scope` into a mask over the rows of a version: its words, or its documents."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.contract.scope import Scope
from covec.model.exact import Ids
from covec.model.lazy import lazy
from covec.model.named_sets import Mask, NamedSets
from covec.model.tables import Tables
from covec.store.files import Store


class Allowed:
    """The rows that a search may return."""

    def __init__(self, mask: Mask) -> None:
        # (rows + 1,): the spare last entry is false, for the id -1 that pads a short ranking.
        self.mask = np.append(mask, False)
        self.count = int(np.count_nonzero(mask))

    @lazy
    def ids(self) -> Ids:
        """Only an exact search needs them, and for a million rows they take a millisecond."""
        return np.flatnonzero(self.mask)


class Selection(NamedTuple):
    """A `Scope`, resolved against one version."""

    k: int
    exact: bool
    allowed: Allowed | None  # None allows every row

    @property
    def allowed_ids(self) -> Ids | None:
        return None if self.allowed is None else self.allowed.ids


class Selector:
    def __init__(
        self,
        store: Store,
        mask_of: Callable[[list[str]], Mask],
        counts: Callable[[], NDArray[np.int64]],
    ) -> None:
        """`mask_of` marks the rows that have the given keys. `counts` is for `min_count`."""
        self._mask_of, self._counts = mask_of, counts
        self._sets = NamedSets(store, mask_of)
        self._latest: tuple[list[Mask], list[Mask], Allowed] | None = None

    def select(self, scope: Scope) -> Selection:
        if not scope.is_filtered:
            return Selection(scope.k, scope.exact, None)
        kept = [self._sets[name] for name in scope.among_set]
        dropped = [self._sets[name] for name in scope.exclude_set]
        if scope.among is None and not scope.exclude and not scope.min_count:
            return Selection(scope.k, scope.exact, self._of_sets(kept, dropped))
        if scope.among is not None:
            kept.append(self._mask_of(list(scope.among)))
        if scope.exclude:
            dropped.append(self._mask_of(list(scope.exclude)))
        if scope.min_count:
            kept.append(self._counts() >= scope.min_count)
        return Selection(scope.k, scope.exact, _combined(kept, dropped))

    def _of_sets(self, kept: list[Mask], dropped: list[Mask]) -> Allowed:
        """Most of a shop's searches name the same sets, so their last combination is cached."""
        latest = self._latest
        if latest is None or not (_same(kept, latest[0]) and _same(dropped, latest[1])):
            latest = self._latest = kept, dropped, _combined(kept, dropped)
        return latest[2]


def word_selector(tables: Tables) -> Selector:
    def counts() -> NDArray[np.int64]:
        if "counts" not in tables.version.arrays:
            raise BadInputError(
                f"version {tables.version.number} has no word frequencies; "
                "leave out the minimum count, or import the vectors with --vocab"
            )
        return tables.counts

    return Selector(tables.version.store, tables.vocabulary.mask_of, counts)


def _same(masks: list[Mask], others: list[Mask]) -> bool:
    return list(map(id, masks)) == list(map(id, others))


def _combined(kept: list[Mask], dropped: list[Mask]) -> Allowed:
    mask = np.ones_like((kept or dropped)[0])
    for each in kept:
        mask &= each
    for each in dropped:
        mask &= ~each
    return Allowed(mask)
