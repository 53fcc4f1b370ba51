"""The input and the result that all baselines share."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import psutil
from numpy.typing import NDArray
from scipy import sparse

from covec.contract.errors import BadInputError
from covec.model.interop import count_matrix
from covec.model.objective import Floats
from covec.store.counts import Counts
from covec.store.files import Store


@dataclass(frozen=True)
class CountedCorpus:
    store: Store
    counts: Counts
    has_pairs: NDArray[np.bool_]  # for each word of the counts
    words: NDArray[Any]  # only the words that have pairs, as in `frequencies`
    frequencies: NDArray[np.int64]

    def cells(self, bytes_per_cell: int) -> sparse.coo_array:
        """The counts among `words`. Refuses if the memory cannot hold `bytes_per_cell` of each."""
        require_memory(self.counts.cells * bytes_per_cell)
        rows = np.flatnonzero(self.has_pairs)
        return count_matrix(self.store, self.counts, rows).tocoo(copy=False)


class BaselineFit(NamedTuple):
    W: Floats
    C: Floats
    biases: tuple[Floats, Floats] | None = None
    objective: tuple[float, ...] = ()  # in each epoch


def require_memory(needed: int) -> None:
    if needed > (available := psutil.virtual_memory().available):
        raise BadInputError(
            f"this baseline needs about {needed / 1e9:.1f} GB of memory and "
            f"{available / 1e9:.1f} GB is free; count less text, or use a larger machine"
        )
