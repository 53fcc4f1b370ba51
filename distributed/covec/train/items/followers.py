"""Each item's short list of the items that most often came after it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from covec.store.arrays import ArrayRef, read_array, write_bare
from covec.store.counts import Block, read_block
from covec.store.files import Store, unique_name
from covec.train.cluster.tasks import Runner
from covec.train.compiling import kernel
from covec.train.solver.fitting import Fit

FOLLOWERS = 32  # twice as many gain nothing


@kernel
def _largest(
    indptr: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: NDArray[np.float32],
    ids: NDArray[np.int32],  # out: (rows, K), given as -1
    counts: NDArray[np.float32],  # out: given as 0
) -> None:
    """Each row's largest cells, in order. The lower column wins a tie."""
    for row in range(len(ids)):
        for cell in range(indptr[row], indptr[row + 1]):
            at = ids.shape[1] - 1
            if values[cell] > counts[row, at]:
                while at and values[cell] > counts[row, at - 1]:
                    ids[row, at], counts[row, at] = ids[row, at - 1], counts[row, at - 1]
                    at -= 1
                ids[row, at], counts[row, at] = columns[cell], values[cell]


@dataclass(frozen=True)
class _Lists:
    ids: ArrayRef  # as in the counts
    scores: ArrayRef


def _list_followers(store: Store, folder: str, block: Block) -> _Lists:
    shape = block.stop - block.start, FOLLOWERS
    ids, counts = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    _largest(*read_block(store, block), ids, counts)
    arrays = ids, np.log1p(counts).astype(np.float16)
    return _Lists(*(write_bare(store, f"{folder}/{unique_name()}", each) for each in arrays))


@dataclass(frozen=True)
class FollowerLists:
    """In scratch space. The methods give the rows of a fit's items, by block."""

    fit: Fit
    blocks: list[_Lists]

    def ids(self) -> Iterator[NDArray[np.int32]]:
        # An item that has a pair has a vector, so no follower is lost.
        renumbered = np.append(np.cumsum(self.fit.present) - 1, -1).astype(np.int32)
        return (renumbered[rows] for rows in self._rows([each.ids for each in self.blocks]))

    def scores(self) -> Iterator[NDArray[np.float16]]:
        return self._rows([each.scores for each in self.blocks])

    def _rows(self, arrays: list[ArrayRef]) -> Iterator[np.ndarray]:
        for block, array in zip(self.fit.counts.blocks, arrays, strict=True):
            yield read_array(self.fit.store, array)[self.fit.present[block.start : block.stop]]


def list_followers(runner: Runner, fit: Fit) -> FollowerLists:
    calls = [(f"{runner.scratch}/followers", block) for block in fit.counts.blocks]
    with runner.progress.stage("followers"):
        return FollowerLists(fit, runner.run_once(_list_followers, calls))
