"""What every fitting task needs to know, and the cells and terms that a worker derives from it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model.objective import Terms, objective_of
from covec.store.arrays import ArrayRef, read_array
from covec.store.counts import Block, Counts, read_block
from covec.store.files import Document, Store
from covec.train.fitting.factors import fixed_bytes
from covec.train.kernels.rows import Weighed, weigh
from covec.train.running.cache import cache_of

WORDS, CONTEXTS = 0, 1


def blocks_of(counts: Counts, side: int) -> list[Block]:
    return counts.transposed if side == CONTEXTS and counts.transposed else counts.blocks


class Margins(NamedTuple):
    sums: tuple[NDArray[Any], ...]  # by side
    terms: tuple[Terms, ...]  # by side
    present: NDArray[np.bool_]  # whether the word has any pair


def margins_of(settings: Document, *sums: NDArray[Any]) -> Margins:
    terms = (objective_of(settings).terms(side, side) for side in sums)
    singles = tuple(Terms(*(values.astype(np.float32) for values in side)) for side in terms)
    return Margins(sums, singles, sums[WORDS] + sums[CONTEXTS] > 0)


@dataclass(frozen=True)
class Plan:
    name: str  # of this attempt's caches
    settings: Document
    sums: tuple[ArrayRef, ArrayRef]
    allowance: int  # bytes of a worker's memory for caches

    @property
    def size(self) -> int:
        return self.sums[WORDS]["shape"][0]

    @property
    def dim(self) -> int:
        return self.settings["dim"]

    def read_margins(self, store: Store) -> Margins:
        return margins_of(self.settings, *(read_array(store, side) for side in self.sums))

    def margins(self, store: Store) -> Margins:
        return cache_of(self.name).latest("margins", None, lambda: self.read_margins(store))

    def cells(self, store: Store, block: Block, side: int) -> Weighed:
        def load() -> Weighed:
            terms = self.margins(store).terms
            own = Terms(*(values[block["start"] : block["stop"]] for values in terms[side]))
            objective = objective_of(self.settings)
            return weigh(*read_block(store, block), objective, own, terms[1 - side])

        fixed = fixed_bytes(self.size, self.dim)
        allowance = self.allowance - fixed * (fixed <= self.allowance)
        # Symmetric counts give both sides the same block, and the same weights.
        return cache_of(self.name).kept(block["values"]["key"], load, allowance)
