"""Items as sparse rows of catalogue attributes. Their likeness is the cosine, weighted by idf."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model.exact import Ids, Matrix
from covec.model.lazy import lazy

_MOST_POSTINGS = 20_000  # that one query reads to find alike items


class Sparse(NamedTuple):
    """A sparse vector."""

    ids: Ids  # ascending
    values: Matrix

    @classmethod
    def summed(cls, ids: NDArray[np.integer], values: NDArray[Any]) -> "Sparse":
        distinct, places = np.unique(ids, return_inverse=True)
        return cls(
            distinct.astype(np.int64, copy=False),
            np.bincount(places, values, len(distinct)).astype(np.float32),
        )

    def at(self, ids: NDArray[np.integer]) -> Matrix:
        if not len(self.ids):
            return np.zeros(ids.shape, np.float32)
        places = np.minimum(np.searchsorted(self.ids, ids), len(self.ids) - 1)
        return np.where(self.ids[places] == ids, self.values[places], np.float32(0))


def cells_of(starts: NDArray[np.integer], rows: NDArray[np.integer]) -> tuple[Ids, Ids]:
    """Where these rows of a CSR matrix have their cells, and each cell's place in `rows`."""
    lengths = starts[rows + 1] - starts[rows]
    owners = np.repeat(np.arange(len(rows)), lengths)
    return np.arange(len(owners)) + (starts[rows + 1] - np.cumsum(lengths))[owners], owners


class Attributes:
    """Item i's row is scale_i · idf_a at each of its attributes a, and has length one."""

    def __init__(self, starts: NDArray[np.int64], ids: NDArray[np.int32], count: int) -> None:
        from scipy import sparse

        offsets = starts.astype(np.int32) if len(ids) < 1 << 31 else starts  # or SciPy widens ids
        shape = len(starts) - 1, count
        self._marks = sparse.csr_array((np.ones(len(ids), np.float32), ids, offsets), shape)
        self._starts, self._ids = starts, ids
        self._frequencies = np.bincount(ids, minlength=count)
        self.is_empty = np.diff(starts) == 0  # by item
        described = max(np.count_nonzero(~self.is_empty), 1)
        self._idf = np.log(described / np.maximum(self._frequencies, 1)).astype(np.float32)
        self._scales = 1 / np.sqrt(np.maximum(self._marks @ self._idf**2, 1e-12))

    def of(self, item: int) -> NDArray[np.int32]:
        return self._ids[self._starts[item] : self._starts[item + 1]]

    def profile(self, items: Ids, shares: Matrix) -> Sparse:
        """The weighted sum of the items' rows, times idf again: what each attribute is worth."""
        cells, owners = cells_of(self._starts, items)
        ids = self._ids[cells]
        return Sparse.summed(ids, (shares * self._scales[items])[owners] * self._idf[ids] ** 2)

    def likeness(self, profile: Sparse, items: Ids | None = None) -> Matrix:
        """Of these items, or of all, to the items of a profile."""
        worth = np.zeros(len(self._idf), np.float32)
        worth[profile.ids] = profile.values
        if items is None:
            return self._marks @ worth * self._scales
        cells, owners = cells_of(self._starts, items)
        sums = np.bincount(owners, worth[self._ids[cells]], len(items))
        return sums.astype(np.float32) * self._scales[items]

    def alike(self, profile: Sparse) -> Sparse:
        """Likeness by those attributes that are worth most for the number of items that have them.

        One that very many items share tells little about which of them to take.
        """
        frequencies = self._frequencies[profile.ids]
        order = np.argsort(-profile.values / frequencies, kind="stable")
        used = order[np.cumsum(frequencies[order]) <= _MOST_POSTINGS]
        starts, items = self.postings
        cells, owners = cells_of(starts, profile.ids[used])
        found = Sparse.summed(items[cells], profile.values[used][owners])
        return Sparse(found.ids, found.values * self._scales[found.ids])

    @lazy
    def postings(self) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        """The items of each attribute, as CSR."""
        by_attribute = self._marks.tocsc()
        return by_attribute.indptr, by_attribute.indices
