"""From kept tokens to runs: a task counts as many tokens at once as its memory allows."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.settings.training import Counting
from covec.store.arrays import ArrayRef, read_array
from covec.store.cells import Cells
from covec.store.counts import BLOCK_CELLS, cut_rows
from covec.store.files import Store
from covec.store.tokens import LINE_END, Piece, WordIds, translate
from covec.train.cluster.cache import cache_of, clear_cache
from covec.train.cluster.tasks import Runner, batched
from covec.train.counting.merging import SCALE, Finished, merge_runs, write_finished
from covec.train.counting.pair_kernels import count_rows, group_positions, tally
from covec.train.counting.runs import Run, write_run
from covec.train.counting.vocabulary import word_ids_of

Ids = NDArray[np.int32]
Hand = list[int] | None  # the numbers of the blocks that a task counts, or None for all

_PAIRS_PER_CELL = 4  # counting so many takes about as long as sorting and packing a cell
_LEAST_BLOCKS = 16  # of a large corpus, however few its words, so that threads can share them


class Group(NamedTuple):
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


def _groups(pieces: list[Piece], limit: int, threads: int) -> list[Group]:
    """As few as fit, but even, and a whole number of them for each thread."""
    lengths = list(map(_length, pieces))
    if (count := len(batched(lengths, int, limit))) > threads:
        count += -count % threads
    limit = min(limit, sum(lengths) // count + max(lengths))
    return [
        Group(
            _reachable(pieces, range(span[0] - 1, -1, -1)),
            pieces[span[0] : span[-1] + 1],
            _reachable(pieces, range(span[-1] + 1, len(pieces))),
        )
        for span in batched(range(len(pieces)), lengths.__getitem__, limit)
    ]


def _margin(store: Store, pieces: list[Piece], ids: WordIds, window: int, step: int) -> Ids:
    """The tokens that a window reaches going outward in this direction, then a line end."""
    reached = np.empty(0, np.int32)
    for piece in pieces:
        if len(reached) == window:
            break
        reached = np.append(reached, translate(store, piece, ids)[::step][: window - len(reached)])
    return np.append(reached, np.int32(LINE_END))[::step]


def _load(store: Store, group: Group, ids: WordIds, window: int) -> tuple[Ids, int, int]:
    """The group's tokens between their margins, and where they start and stop."""
    tokens = np.empty(sum(map(_length, group.own)) + 2 * (window + 1), np.int32)
    left = _margin(store, group.before, ids, window, -1)
    start = stop = len(left)
    tokens[:start] = left
    for piece in group.own:
        own = translate(store, piece, ids)
        tokens[stop : stop + len(own)] = own
        stop += len(own)
    right = _margin(store, group.after, ids, window, 1)
    tokens[stop : stop + len(right)] = right
    return tokens, start, stop


def _cell_bounds(frequencies: NDArray[np.int64], window: int) -> NDArray[np.int64]:
    """The most cells that each row can have."""
    return np.minimum(len(frequencies), 2 * window * frequencies)


def block_edges(frequencies: NDArray[np.int64], window: int) -> list[int]:
    """They follow from the frequencies alone, so they are the same on any cluster."""
    shares = frequencies * (_LEAST_BLOCKS * BLOCK_CELLS / frequencies.sum())
    work = np.minimum(2 * window * frequencies // _PAIRS_PER_CELL, shares.astype(np.int64))
    return cut_rows(np.maximum(_cell_bounds(frequencies, window), work))


def _dealt(
    frequencies: NDArray[np.int64], edges: NDArray[np.int64], window: int, hands: int
) -> list[list[int]]:
    """The blocks' numbers, in hands of about equal work."""
    by_row = 2 * window * frequencies + _PAIRS_PER_CELL * _cell_bounds(frequencies, window) // 2
    work = np.add.reduceat(by_row, edges[:-1])
    heap: list[tuple[int, list[int]]] = [(0, []) for _ in range(hands)]
    for block in np.argsort(-work, kind="stable").tolist():
        total, hand = heap[0]
        hand.append(block)
        heapq.heapreplace(heap, (total + int(work[block]), hand))
    return sorted(sorted(hand) for _, hand in heap if hand)


def _fixed_point_weights(settings: Counting, is_transposed: bool) -> NDArray[np.int64]:
    steps = np.arange(1, settings.window + 1)
    sides = -steps, steps
    weights = np.array([list(map(settings.weight, side.tolist())) for side in sides]) * SCALE
    rounded = np.maximum(np.rint(weights), weights > 0).astype(np.int64)
    return rounded[::-1].copy() if is_transposed else rounded


@dataclass(frozen=True)
class Matrix:
    """What is to be counted: the matrix, or its transpose."""

    words: ArrayRef
    edges: ArrayRef  # int64: the first row of each block, and then V
    settings: Counting
    is_transposed: bool

    def runs_folder(self, runner: Runner) -> str:
        """Its own, as a resumed job discards the matrix's runs again, and needs the transpose's."""
        return f"{runner.scratch}/runs{'-transposed' if self.is_transposed else ''}"


def _counted(store: Store, matrix: Matrix, group: Group, hand: Hand) -> Iterator[tuple[int, Cells]]:
    """Each block's number and cells, in buffers that the next one uses again."""
    window, word_ids = matrix.settings.window, word_ids_of(store, matrix.words)
    # Threads that share a group's rows share its tokens.
    tokens, first, past = cache_of(matrix.words.key).latest(
        "tokens", repr(group), lambda: _load(store, group, word_ids, window)
    )
    edges = read_array(store, matrix.edges)
    blocks = {at: slice(edges[at], edges[at + 1]) for at in hand or range(len(edges) - 1)}
    frequencies, wanted = np.zeros((2, len(word_ids)), np.int64)
    tally(tokens[first:past], frequencies)
    for rows in blocks.values():
        wanted[rows] = frequencies[rows]
    starts = np.concatenate([[0], np.cumsum(wanted)])
    positions = np.empty(starts[-1], np.int32)
    group_positions(tokens, first, past, starts, positions)

    weights = _fixed_point_weights(matrix.settings, matrix.is_transposed)
    room = np.add.reduceat(_cell_bounds(wanted, window), edges[:-1]).max()
    sums, columns, values = (
        np.zeros_like(wanted),
        np.empty(room, np.int32),
        np.empty(room, np.int64),
    )
    for number, rows in blocks.items():
        own = starts[rows.start : rows.stop + 1]
        indptr = np.empty(len(own), np.int64)
        count_rows(tokens, positions, own, weights, sums, indptr, columns, values)
        yield number, Cells(indptr, columns[: indptr[-1]], values[: indptr[-1]])


def _count_corpus(store: Store, folder: str, matrix: Matrix, group: Group, hand: Hand) -> Finished:
    return write_finished(store, folder, matrix.edges, _counted(store, matrix, group, hand))


def _count_run(store: Store, folder: str, matrix: Matrix, group: Group, hand: Hand) -> Run:
    return write_run(store, folder, matrix.edges.length - 1, _counted(store, matrix, group, hand))


def count_pairs(
    runner: Runner, folder: str, pieces: list[Piece], frequencies: NDArray[np.int64], matrix: Matrix
) -> list[Finished]:
    window, threads = matrix.settings.window, runner.budget.cluster_threads
    # Positions are 32-bit, and no sum within a task may overflow.
    safe = min(2**30, 2**62 // SCALE // window)
    groups = _groups(pieces, min(runner.budget.counting_tokens(len(frequencies)), safe), threads)
    # With fewer groups than threads, several tasks share out the rows of each group.
    hands: Sequence[Hand] = [None]
    if (shares := threads // len(groups)) > 1:
        hands = _dealt(frequencies, read_array(runner.store, matrix.edges), window, shares)
    if len(groups) == 1:
        with runner.progress.stage("count"):
            return runner.run_once(_count_corpus, [(folder, matrix, *groups, h) for h in hands])
    runs_folder = matrix.runs_folder(runner)
    with runner.progress.stage("count"):
        calls = [(runs_folder, matrix, group, hand) for group in groups for hand in hands]
        runs = runner.run_once(_count_run, calls)
    runner.client.run(clear_cache, on_error="ignore")
    with runner.progress.stage("merge"):
        return merge_runs(runner, folder, runs_folder, runs, matrix.edges)
