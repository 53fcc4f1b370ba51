"""Tasks that do none of their work, but answer as they would in a job of any size.

Each writes only what the driver reads: the vocabulary, the runs' indexes, row sums and factors.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from covec.store.arrays import TEXT, ArrayRef, read_array, write_array
from covec.store.counts import Block
from covec.store.files import unique_name
from covec.store.tokens import Dictionary, Piece, Tokens
from covec.train.counting.merging import Finished
from covec.train.counting.runs import write_index
from covec.train.counting.vocabulary import _PARTITIONS, _Parts
from covec.train.solver.bands import rows_of
from covec.train.solver.factors import write_rows
from generated import Shape, words_of

PIECE_TOKENS = 1_400_000
_WORD_BYTES = 10


class Layout(NamedTuple):
    tokens: int
    words: int
    cells: int
    run_cells: int  # of one run
    bytes_a_token: float


def absent(folder, length, note=None):
    key = f"{folder}/{unique_name()}/array"
    return ArrayRef(key, (int(length),), "int32", note or unique_name())


def dictionary(folder, tokens, share):
    """Of this share of the words in so many tokens, by Heaps' law. Its hash notes both."""
    size = 1 + share * 25 * tokens ** (1 / Shape().tail)
    return {
        "words": absent(folder, size * _WORD_BYTES, f"{tokens} {share}"),
        "frequencies": absent(folder, size),
        "capitals": absent(folder, size),
    }


def noted(dictionaries):
    tokens, shares = np.array([each.words.hash.split() for each in dictionaries], float).T
    return tokens.sum(), shares[0]


@functools.cache
def frequencies_of(layout):
    shape, ranks = Shape(), np.arange(layout.words) + 1.0
    weights = 1 / (ranks + shape.head) * np.minimum(1, shape.knee / ranks) ** (shape.tail - 1)
    return (weights / weights.sum() * layout.tokens).astype(np.int64)


@functools.cache
def cells_by_row(layout, total):
    """Those of independent words, with as many pairs as give this total."""
    shares = frequencies_of(layout) / layout.tokens
    edges = np.unique(np.geomspace(1, layout.words + 1, 300).round()).astype(int) - 1
    words, low, high = np.diff(edges), 1.0, 1e16
    means = np.add.reduceat(shares, edges[:-1]) / words
    for _ in range(60):
        pairs = np.sqrt(low * high)
        cells = -np.expm1(-pairs * np.outer(means, means)) @ words
        low, high = (pairs, high) if cells @ words < total else (low, pairs)
    return np.ceil(cells).astype(np.int64).repeat(words)


def tokenise(store, layout, tokens_id, sources, part, *_):
    start, stop = part or (0, sources[0].size)
    tokens, folder = round((stop - start) / layout.bytes_a_token), f"tokens/{tokens_id}"
    count = -(-tokens // PIECE_TOKENS)
    own = tokens // count
    pieces = (
        Piece(ids=absent(folder, own + own // 72), lines=own // 72, **dictionary(folder, own, 1))
        for _ in range(count)
    )
    return Tokens(tuple(pieces), own * count)


def partition(store, layout, folder, dictionaries, level):
    tokens, share = noted(dictionaries)
    parts = (dictionary(folder, tokens, share / _PARTITIONS) for _ in range(_PARTITIONS))
    return _Parts([Dictionary(**part) for part in parts])


def shortlist(store, layout, folder, dictionaries, *_):
    return _Parts([Dictionary(**dictionary(folder, *noted(dictionaries)))])


def unite(store, layout, folder, *_):
    frequencies, prefix = frequencies_of(layout), f"{folder}/{unique_name()}"
    return Dictionary(
        words=write_array(store, f"{prefix}/words", np.array(words_of(layout.words), TEXT)),
        frequencies=write_array(store, f"{prefix}/frequencies", frequencies),
        capitals=write_array(store, f"{prefix}/capitals", frequencies // 10),
    )


def count_run(store, layout, folder, matrix, group, hand):
    edges = read_array(store, matrix.edges)
    index = np.zeros((len(edges) - 1, 4), np.uint64)
    own = slice(None) if hand is None else hand
    index[own, 2] = 3 * np.add.reduceat(cells_by_row(layout, layout.run_cells), edges[:-1])[own]
    return write_index(store, f"{folder}/{unique_name()}", index)


def merge(store, layout, folder, runs_key, edges, numbers):
    edges = read_array(store, edges)[numbers.start : numbers.stop + 1].tolist()
    cells, blocks = cells_by_row(layout, layout.cells), []
    for start, stop in itertools.pairwise(edges):
        own = int(cells[start:stop].sum())
        blocks.append(Block(start, stop, absent(folder, 3 * own), own))
    sums = 5.8 * frequencies_of(layout)[edges[0] : edges[-1]]
    return Finished(blocks, write_array(store, f"{folder}/{unique_name()}", sums))


@functools.cache
def random_rows(store_url, length, dim):
    from covec.store.files import Store

    rows = np.random.default_rng(length).standard_normal((length, dim + 1), np.float32)
    ones = np.ones(length, np.float32)
    return write_rows(Store(store_url), "scratch/rows", rows, ones, ones, ones > 0)


def start_partition(store, layout, problem, side, partition, *_):
    rows = rows_of(partition)
    return random_rows(store.url, rows.stop - rows.start, problem.dim)


def solve_partition(store, layout, problem, half, matrices_key, partition, *_):
    losses = [1e12 * (1 + 0.3 ** (half + step)) for step in (1, 2, 0)]
    return *start_partition(store, layout, problem, None, partition), losses


TASKS = {
    f"_{task.__name__}": task
    for task in (
        tokenise,
        partition,
        shortlist,
        unite,
        count_run,
        merge,
        start_partition,
        solve_partition,
    )
}
