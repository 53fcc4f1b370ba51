"""What spelling regresses: the words' n-grams as features, and their unit vectors as targets."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model.reported import from_factors
from covec.store.arrays import ArrayRef
from covec.store.files import Store
from covec.train.cluster.tasks import Runner
from covec.train.features.ngrams import NgramTable, choose_ngrams, look_up
from covec.train.features.regression import Features, Span
from covec.train.features.regression_kernels import Floats
from covec.train.features.targets import Targets, write_tile
from covec.train.solver.factors import read_rows
from covec.train.solver.fitting import Fit

_TILE_FLOATS = 1 << 21
_MOST_TILES = 4  # of a small vocabulary: each costs every later task a read


@dataclass(frozen=True)
class Inputs:
    common: NgramTable
    features: Features
    targets: Targets


class _FactorRows(NamedTuple):
    sides: list[tuple[list[ArrayRef], NDArray[Any]]]  # the blocks and the matrix of W, then of C
    present: NDArray[np.bool_]


def _write_unit_vectors(
    store: Store, folder: str, own: _FactorRows, kind: str, dim: int
) -> ArrayRef:
    def vectors(blocks: list[ArrayRef], matrix: NDArray[Any]) -> Iterator[Floats]:
        return (read_rows(store, block, matrix[:, :dim]) for block in blocks)

    rows = np.concatenate(list(from_factors(kind, *itertools.starmap(vectors, own.sides))))
    rows = rows if own.present.all() else rows[own.present]
    rows /= np.maximum(np.sqrt(np.vecdot(rows, rows)), 1e-30)[:, None]
    return write_tile(store, folder, rows)


def _tiles(fit: Fit, threads: int) -> Iterator[_FactorRows]:
    """Whole blocks, in tiles of like size. No value depends on where they are cut."""
    floats = len(fit.present) * fit.settings.dim
    count = max(math.ceil(floats / _TILE_FLOATS), min(threads, _MOST_TILES))
    edges = np.cumsum([0, *(block.length for block in fit.factors[0].blocks)])
    cuts = sorted({int(abs(edges - at).argmin()) for at in np.linspace(0, edges[-1], count + 1)})
    for first, last in itertools.pairwise(cuts):
        sides = [(factor.blocks[first:last], factor.matrix) for factor in fit.factors]
        yield _FactorRows(sides, fit.present[edges[first] : edges[last]])


def _perform(store: Store, task: Callable[..., Any], *arguments: Any) -> Any:
    return task(store, *arguments)


def store_inputs(
    runner: Runner, folder: str, fit: Fit, words: ArrayRef, spans: list[Span]
) -> Inputs:
    """`words` are the fit's, where tasks can read them."""
    store, dim = runner.store, fit.settings.dim
    if stored := store.find(f"{folder}/inputs.json", Inputs):
        return stored
    # Choosing the n-grams is a single task, so the other cores make the targets meanwhile.
    calls: list[tuple] = [(choose_ngrams, folder, words, spans[0], fit.counts.tokenizer.segments)]
    for rows in _tiles(fit, runner.budget.cluster_threads):
        calls.append((_write_unit_vectors, folder, rows, fit.vectors_kind, dim))
    runner.progress.expect(len(calls))
    common, *tiles = runner.run(_perform, calls)
    later = runner.run_once(look_up, [(folder, words, span, common) for span in spans[1:]])
    features = Features(common.keys.length, spans, [common.rows, *later], common.order)
    inputs = Inputs(common, features, Targets(words.length, dim, tiles))
    return store.settle(f"{folder}/inputs.json", inputs)
