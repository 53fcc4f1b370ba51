"""From kept tokens to runs: a task counts as many tokens at once as its memory allows."""

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.settings.training import Counting
from covec.store.arrays import ArrayRef, read_array
from covec.store.cells import Cells
from covec.store.counts import BLOCK_CELLS, cut_rows
from covec.store.files import Store
from covec.store.tokens import LINE_END, MAX_RELATIVE_WEIGHT, Piece, translate
from covec.train.cluster.cache import cache_of, clear_cache
from covec.train.cluster.tasks import Runner, batched
from covec.train.cluster.threads import concurrently
from covec.train.counting.merging import SCALE, Finished, merge_runs, write_finished
from covec.train.counting.pair_kernels import count_rows, grouped_positions
from covec.train.counting.runs import Run, write_run
from covec.train.counting.vocabulary import word_ids_of
from covec.train.ingest.splitting_kernels import tally

Reader = Callable[[Piece], NDArray[Any]]
Assignment = list[int] | None  # the numbers of the blocks that a task counts, or None for all

_PAIRS_PER_CELL = 4  # counting so many takes about as long as sorting and packing a cell
_LEAST_BLOCKS = 16  # of a large corpus, however few its words, so that threads can share them


class PieceGroup(NamedTuple):
    """Consecutive pieces, with those on each side that their windows may reach, nearest first."""

    before: list[Piece]
    own: list[Piece]
    after: list[Piece]


def _length(piece: Piece) -> int:
    return piece.ids.length


def _reachable(pieces: list[Piece], places: range) -> list[Piece]:
    """Words outside the vocabulary take no position, so only a line end bounds a window."""
    open_line = sum(1 for _ in itertools.takewhile(lambda at: not pieces[at].lines, places))
    return [pieces[at] for at in places[: open_line + 1]]


def _groups(pieces: list[Piece], limit: int, threads: int) -> list[PieceGroup]:
    """As few as fit, but even, and a whole number of them for each thread."""
    lengths = list(map(_length, pieces))
    if (count := len(batched(lengths, int, limit))) > threads:
        count += -count % threads
    limit = min(limit, sum(lengths) // count + max(lengths))
    return [
        PieceGroup(
            _reachable(pieces, range(span[0] - 1, -1, -1)),
            pieces[span[0] : span[-1] + 1],
            _reachable(pieces, range(span[-1] + 1, len(pieces))),
        )
        for span in batched(range(len(pieces)), lengths.__getitem__, limit)
    ]


def _margin(pieces: list[Piece], read: Reader, window: int, step: int) -> list[Any]:
    """The values that a window reaches going outward in this direction, then a line end."""
    reached: list[Any] = []
    for piece in pieces:
        if len(reached) == window:
            break
        reached += read(piece)[::step][: window - len(reached)].tolist()
    return [*reached, LINE_END][::step]


def _load(
    group: PieceGroup, read: Reader, dtype: type, window: int
) -> tuple[NDArray[Any], int, int]:
    """A value for each token of the group and its margins, and where its own start and stop."""
    values: NDArray[Any] = np.empty(sum(map(_length, group.own)) + 2 * (window + 1), dtype)
    left = _margin(group.before, read, window, -1)
    start = stop = len(left)
    values[:start] = left
    for own in concurrently(partial(read, piece) for piece in group.own):
        values[stop : stop + len(own)] = own
        stop += len(own)
    right = _margin(group.after, read, window, 1)
    values[stop : stop + len(right)] = right
    return values, start, stop


def _load_scales(store: Store, group: PieceGroup, window: int) -> NDArray[np.float32] | None:
    """A pair of weighted events counts for the geometric mean of their weights."""

    def roots(piece: Piece) -> NDArray[np.float32]:
        if piece.weights is None:
            return np.ones(_length(piece), np.float32)
        return np.sqrt(read_array(store, piece.weights))

    is_weighted = any(piece.weights for pieces in group for piece in pieces)
    return _load(group, roots, np.float32, window)[0] if is_weighted else None


def _cell_bounds(frequencies: NDArray[np.int64], window: int) -> NDArray[np.int64]:
    """The most cells that each row can have."""
    return np.minimum(len(frequencies), 2 * window * frequencies)


def block_edges(frequencies: NDArray[np.int64], window: int) -> list[int]:
    """They follow from the frequencies alone, so they are the same on any cluster."""
    shares = frequencies * (_LEAST_BLOCKS * BLOCK_CELLS / frequencies.sum())
    work = np.minimum(2 * window * frequencies // _PAIRS_PER_CELL, shares.astype(np.int64))
    return cut_rows(np.maximum(_cell_bounds(frequencies, window), work))


def _assigned(
    frequencies: NDArray[np.int64], edges: NDArray[np.int64], window: int, tasks: int
) -> list[list[int]]:
    """The blocks' numbers, in sets of about equal work."""
    by_row = 2 * window * frequencies + _PAIRS_PER_CELL * _cell_bounds(frequencies, window) // 2
    work = np.add.reduceat(by_row, edges[:-1])
    heap: list[tuple[int, list[int]]] = [(0, []) for _ in range(tasks)]
    for block in np.argsort(-work, kind="stable").tolist():
        total, assigned = heap[0]
        assigned.append(block)
        heapq.heapreplace(heap, (total + int(work[block]), assigned))
    return sorted(sorted(assigned) for _, assigned in heap if assigned)


def _fixed_point_weights(settings: Counting, is_transposed: bool) -> NDArray[np.int64]:
    steps = np.arange(1, settings.window + 1)
    sides = -steps, steps
    weights = np.array([list(map(settings.weight, side.tolist())) for side in sides]) * SCALE
    rounded = np.maximum(np.rint(weights), weights > 0).astype(np.int64)
    return rounded[::-1].copy() if is_transposed else rounded


@dataclass(frozen=True)
class CountedMatrix:
    """What is to be counted: the matrix, or its transpose."""

    words: ArrayRef
    edges: ArrayRef  # int64: the first row of each block, and then V
    settings: Counting
    is_transposed: bool

    def runs_folder(self, runner: Runner) -> str:
        """Its own, as a resumed job discards the matrix's runs again, and needs the transpose's."""
        return f"{runner.scratch}/runs{'-transposed' if self.is_transposed else ''}"


def _counted(
    store: Store, matrix: CountedMatrix, group: PieceGroup, assigned: Assignment
) -> Iterator[tuple[int, Cells]]:
    """Each block's number and cells, in buffers that the next one uses again."""
    window, word_ids = matrix.settings.window, word_ids_of(store, matrix.words)
    # Threads that share a group's rows share its tokens.
    cache, read = cache_of(matrix.words.key), partial(translate, store, word_ids=word_ids)
    tokens, first, past = cache.latest(
        "tokens", repr(group), lambda: _load(group, read, np.int32, window)
    )
    scales = cache.latest("scales", repr(group), lambda: _load_scales(store, group, window))
    edges = read_array(store, matrix.edges)
    blocks = {at: slice(edges[at], edges[at + 1]) for at in assigned or range(len(edges) - 1)}
    frequencies, wanted = np.zeros((2, len(word_ids)), np.int64)
    tally(tokens[first:past], frequencies)
    for rows in blocks.values():
        wanted[rows] = frequencies[rows]
    starts = np.concatenate([[0], np.cumsum(wanted)])
    positions = grouped_positions(tokens, first, past, starts)

    weights = _fixed_point_weights(matrix.settings, matrix.is_transposed)
    room = np.add.reduceat(_cell_bounds(wanted, window), edges[:-1]).max() + 1
    sums, columns, values = (
        np.zeros_like(wanted),
        np.empty(room, np.int32),
        np.empty(room, np.int64),
    )
    for number, rows in blocks.items():
        own = starts[rows.start : rows.stop + 1]
        indptr = np.empty(len(own), np.int64)
        count_rows(tokens, positions, own, weights, sums, indptr, columns, values, scales)
        yield number, Cells(indptr, columns[: indptr[-1]], values[: indptr[-1]])


def _count_corpus(
    store: Store, folder: str, matrix: CountedMatrix, group: PieceGroup, assigned: Assignment
) -> Finished:
    return write_finished(store, folder, matrix.edges, _counted(store, matrix, group, assigned))


def _count_run(
    store: Store, folder: str, matrix: CountedMatrix, group: PieceGroup, assigned: Assignment
) -> Run:
    return write_run(
        store, folder, matrix.edges.length - 1, _counted(store, matrix, group, assigned)
    )


def count_pairs(
    runner: Runner,
    folder: str,
    pieces: list[Piece],
    frequencies: NDArray[np.int64],
    matrix: CountedMatrix,
) -> list[Finished]:
    window, threads = matrix.settings.window, runner.budget.cluster_threads
    # Positions are 32-bit, and no sum within a task may overflow.
    safe = min(2**30, 2**62 // SCALE // window)
    room = runner.budget.counting_tokens(len(frequencies))
    if any(piece.weights for piece in pieces):  # a token then has 12 bytes in place of 8
        safe, room = min(safe, 2**62 // SCALE // window // MAX_RELATIVE_WEIGHT), room * 2 // 3
    groups = _groups(pieces, min(room, safe), threads)
    # With fewer groups than threads, several tasks share out the rows of each group.
    assignments: Sequence[Assignment] = [None]
    if (shares := threads // len(groups)) > 1:
        assignments = _assigned(frequencies, read_array(runner.store, matrix.edges), window, shares)
    if len(groups) == 1:
        with runner.progress.stage("count"):
            return runner.run_once(
                _count_corpus, [(folder, matrix, *groups, each) for each in assignments]
            )
    runs_folder = matrix.runs_folder(runner)
    with runner.progress.stage("count"):
        calls = [
            (runs_folder, matrix, group, assigned) for group in groups for assigned in assignments
        ]
        runs = runner.run_once(_count_run, calls)
    runner.client.run(clear_cache, on_error="ignore")
    with runner.progress.stage("merge"):
        return merge_runs(runner, folder, runs_folder, runs, matrix.edges)
