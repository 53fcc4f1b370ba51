"""From runs to finished blocks, in one step: each byte of a run is read once.

Counts are summed in fixed point, so neither the order of the sums nor the way that the corpus
was divided can change a bit.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from covec.contract.errors import BadInputError
from covec.store.arrays import ArrayRef, read_array, write_array
from covec.store.cells import Cells, Packed
from covec.store.counts import BLOCK_CELLS, Block, block_writer
from covec.store.files import Store, unique_name
from covec.store.records import digest
from covec.train.cluster.tasks import Runner, batched
from covec.train.counting.pair_kernels import add_rows, to_counts
from covec.train.counting.runs import Run
from covec.train.counting.unpacking import unpacked

SCALE = 1 << 28
_TASKS_PER_THREAD = 4


@dataclass(frozen=True)
class Finished:
    """One task's blocks of the matrix."""

    blocks: list[Block]
    sums: ArrayRef  # of their rows, in turn


@dataclass(frozen=True)
class _Runs:
    runs: list[Run]


def write_finished(
    store: Store, folder: str, edges: ArrayRef, counted: Iterable[tuple[int, Cells]]
) -> Finished:
    starts, prefix, sums = read_array(store, edges), f"{folder}/{unique_name()}", []
    writes: list[Future[Block]] = []
    with ThreadPoolExecutor(1) as writer:  # waits for the disk while the next block is counted
        for number, (indptr, columns, exact) in counted:
            values = exact.view(np.float32)[: len(exact)]  # in place, to save memory
            sums.append(np.empty(len(indptr) - 1))
            to_counts(indptr, exact, np.float32(1 / SCALE), values, sums[-1])
            cells = Cells(indptr, columns, values)
            write = block_writer(store, f"{prefix}/{number}", int(starts[number]), cells)
            if writes:
                writes[-1].result()
            writes.append(writer.submit(write))
    blocks = [each.result() for each in writes]
    return Finished(blocks, write_array(store, f"{folder}/{unique_name()}", np.concatenate(sums)))


def _added(parts: list[Cells], rows: int, size: int) -> Cells:
    """It empties `parts`, so that they and their sum are not held at once."""
    if len(parts) == 1:
        return parts.pop()
    firsts = np.cumsum([0, *(len(part.columns) for part in parts)])
    starts = np.array([part.indptr for part in parts], np.int64).reshape(-1, rows + 1)
    starts += firsts[:-1, None]
    given = np.empty(firsts[-1], np.int32), np.empty(firsts[-1], np.int64)
    while parts:
        place = slice(firsts[len(parts) - 1], firsts[len(parts)])
        _, given[0][place], given[1][place] = parts.pop()
    room = np.minimum(np.diff(starts).sum(axis=0), size).sum()
    indptr, columns, values = (
        np.empty(rows + 1, np.int64),
        *(np.empty(room, g.dtype) for g in given),
    )
    if not add_rows(starts, *given, np.zeros(size, np.int64), indptr, columns, values):
        raise BadInputError(
            f"a pair's count is above {2**63 // SCALE:,}; use a smaller --window, "
            "harmonic --weighting, or less text"
        )
    return Cells(indptr, columns[: indptr[-1]], values[: indptr[-1]])


def _total(packed: Iterable[Packed], rows: int, size: int) -> Cells:
    """The sum so far counts as an input, so any number of runs takes bounded memory."""
    parts: list[Cells] = []
    waiting = 0
    for each in packed:
        if waiting > BLOCK_CELLS // 2:
            parts, waiting = [_added(parts, rows, size)], 0
        parts.append(unpacked(each, np.int64))
        waiting += len(parts[-1].columns) + rows
    return _added(parts, rows, size)


def _merge(store: Store, folder: str, runs_key: str, edges: ArrayRef, blocks: range) -> Finished:
    starts = read_array(store, edges).tolist()
    reads = (run.read(store, blocks) for run in store.read(runs_key, _Runs).runs)
    # A block that has a task to itself may be larger than memory, so it is read run by run.
    inputs = list(reads) if len(blocks) > 1 else reads

    def merged() -> Iterator[tuple[int, Cells]]:
        for number in blocks:
            packed = (found.pop(number) for found in inputs if number in found)
            yield number, _total(packed, starts[number + 1] - starts[number], starts[-1])

    return write_finished(store, folder, edges, merged())


def merge_runs(
    runner: Runner, folder: str, runs_folder: str, runs: list[Run], edges: ArrayRef
) -> list[Finished]:
    store, budget = runner.store, runner.budget
    lengths = np.zeros(edges.length - 1, np.int64)
    for run in runs:
        lengths += run.lengths(store)
    even = int(lengths.sum()) // (_TASKS_PER_THREAD * budget.cluster_threads)
    spans = batched(range(len(lengths)), lengths.item, min(budget.merging_bytes(), even))
    key = f"{runs_folder}/{digest(runs)}.json"
    store.create(key, _Runs(runs))
    calls = [(folder, key, edges, range(span[0], span[-1] + 1)) for span in spans]
    return runner.run_once(_merge, calls)
