"""U, the word vectors at length one, stored so that a task can read a few columns of it."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model.reported import from_factors
from covec.store.arrays import ArrayReader, ArrayRef, write_array
from covec.store.files import Store, unique_name
from covec.train.features.regression_kernels import COLUMNS, Floats
from covec.train.solver.factors import Factor, read_rows

_STRETCH_FLOATS = 1 << 22
_MOST_SHARES = 4  # of a small vocabulary: each costs every later task a read


@dataclass(frozen=True)
class Units:
    size: int
    dim: int
    # For some words each: their first 16 columns, and below those the next. Zeros pad the last.
    stretches: list[ArrayRef]

    @property
    def groups(self) -> int:
        return math.ceil(self.dim / COLUMNS)

    def columns(self, store: Store, group: int, start: int, stop: int) -> Floats:
        """One group of columns, for these words."""
        parts, first = [], 0
        for stretch in self.stretches:
            size = stretch.length // self.groups
            low, high = max(start - first, 0), min(stop - first, size)
            if low < high:
                at = group * size
                parts.append(ArrayReader(store, stretch).rows(at + low, at + high))
            first += size
        return np.concatenate(parts)


class Stretch(NamedTuple):
    sides: list[tuple[list[ArrayRef], NDArray[Any]]]  # the blocks and the matrix of W, then of C
    present: NDArray[np.bool_]


def store_stretch(store: Store, folder: str, stretch: Stretch, kind: str, dim: int) -> ArrayRef:
    def vectors(blocks: list[ArrayRef], matrix: NDArray[Any]) -> Iterator[Floats]:
        return (read_rows(store, block, matrix[:, :dim]) for block in blocks)

    shape = math.ceil(dim / COLUMNS), int(stretch.present.sum()), COLUMNS
    groups, read, written = np.zeros(shape, np.float32), 0, 0
    for rows in from_factors(kind, *itertools.starmap(vectors, stretch.sides)):
        present = stretch.present[read : (read := read + len(rows))]
        kept = rows if present.all() else rows[present]
        kept /= np.maximum(np.sqrt(np.vecdot(kept, kept)), 1e-30)[:, None]
        own = slice(written, written := written + len(kept))
        for group, at in zip(groups, range(0, dim, COLUMNS), strict=True):
            group[own, : dim - at] = kept[:, at : at + COLUMNS]
    key, chunk_bytes = f"{folder}/{unique_name()}", max(groups[0].nbytes, 1)
    return write_array(store, key, groups.reshape(-1, COLUMNS), chunk_bytes)


def stretches_of(
    factors: list[Factor], present: NDArray[np.bool_], threads: int
) -> Iterator[Stretch]:
    """Whole blocks, in shares of like size. No value depends on where they are cut."""
    floats = len(present) * len(factors[0].matrix)
    count = max(math.ceil(floats / _STRETCH_FLOATS), min(threads, _MOST_SHARES))
    edges = np.cumsum([0, *(block.length for block in factors[0].blocks)])
    cuts = sorted({int(abs(edges - at).argmin()) for at in np.linspace(0, edges[-1], count + 1)})
    for first, last in itertools.pairwise(cuts):
        sides = [(factor.blocks[first:last], factor.matrix) for factor in factors]
        yield Stretch(sides, present[edges[first] : edges[last]])
