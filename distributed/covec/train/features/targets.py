"""A regression's targets U, stored so that a task can read a few columns of them."""

import math
from dataclasses import dataclass

import numpy as np

from covec.store.arrays import ArrayReader, ArrayRef, write_array
from covec.store.files import Store, unique_name
from covec.train.features.regression_kernels import COLUMNS, Floats


@dataclass(frozen=True)
class Targets:
    size: int
    dim: int
    tiles: list[ArrayRef]  # consecutive rows, as `write_tile` stores them

    @property
    def groups(self) -> int:
        return math.ceil(self.dim / COLUMNS)

    def columns(self, store: Store, group: int, start: int, stop: int) -> Floats:
        """One group of columns, for these rows."""
        parts, first = [], 0
        for tile in self.tiles:
            size = tile.length // self.groups
            low, high = max(start - first, 0), min(stop - first, size)
            if low < high:
                at = group * size
                parts.append(ArrayReader(store, tile).rows(at + low, at + high))
            first += size
        return np.concatenate(parts)


def write_tile(store: Store, folder: str, rows: Floats) -> ArrayRef:
    """The rows' first 16 columns, and below those the next. Zeros pad the last group."""
    size, dim = rows.shape
    groups = np.zeros((math.ceil(dim / COLUMNS), size, COLUMNS), np.float32)
    for group, at in zip(groups, range(0, dim, COLUMNS), strict=True):
        group[:, : dim - at] = rows[:, at : at + COLUMNS]
    key, chunk_bytes = f"{folder}/{unique_name()}", max(groups[0].nbytes, 1)
    return write_array(store, key, groups.reshape(-1, COLUMNS), chunk_bytes)
