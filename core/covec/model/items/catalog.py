"""The catalogue that a version keeps, by the ids of its items."""

import numpy as np
from numpy.typing import NDArray

from covec.model.items.attributes import Attributes
from covec.model.lazy import lazy
from covec.store.items import scoring_of
from covec.store.versions import Version


class Catalog:
    """Each array is read on first use."""

    def __init__(self, version: Version) -> None:
        self._version = version
        self.is_present = "in_catalog" in version.arrays

    @lazy
    def titles(self) -> list[str] | None:
        """An empty one where an item has none. None without a column of titles."""
        version = self._version
        return version.read("titles").tolist() if "titles" in version.arrays else None

    @lazy
    def columns(self) -> list[str]:
        """Those whose values `row` gives."""
        scoring = scoring_of(self._version)
        return list(scoring.catalog.values) if scoring and scoring.catalog else []

    @lazy
    def is_new(self) -> NDArray[np.bool_]:
        """For each item, whether it is known from the catalogue alone."""
        if not self.is_present:
            return np.zeros(self._version.size, np.bool_)
        return self._version.read("counts") == 0

    @lazy
    def attributes(self) -> Attributes | None:
        if not self.is_present:
            return None
        starts, ids = map(self._version.read, ("attribute_starts", "attribute_ids"))
        return Attributes(starts, ids, self._version.arrays["attributes"].length)

    def row(self, item: int) -> dict[str, list[str]]:
        """The item's values in each column, as far as it shares them with another item."""
        row: dict[str, list[str]] = {}
        for name in self._names[self.attributes.of(item)].tolist() if self.attributes else ():
            column, _, value = name.partition("\t")
            if column in self.columns:
                row.setdefault(column, []).append(value)
        return row

    @lazy
    def _names(self) -> NDArray[np.str_]:
        return self._version.read("attributes")
