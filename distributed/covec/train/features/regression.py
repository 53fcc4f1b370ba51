"""Spelling: n-gram vectors G that best predict the unit word vectors U.

They minimise Σ say_i·‖(AG − U)_i‖² + ridge·‖G‖², where a row of A marks a word's n-grams. Columns
of G are independent of each other, so each task fits a few and holds no more than those.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model.publishing import Stream
from covec.store.arrays import ArrayReader, ArrayRef, ArrayWriter, read_array, write_array
from covec.store.files import Store, unique_name
from covec.train.cluster.cache import cache_of
from covec.train.cluster.tasks import Runner
from covec.train.features.ngrams import Common, Incidence, Span, choose_common, look_up
from covec.train.features.regression_kernels import COLUMNS, Floats, blend_in, regress
from covec.train.features.targets import Units, store_stretch, stretches_of
from covec.train.solver.factors import Factor

_JOINED_BYTES = 8 << 20  # of whole rows, which publishing puts together from a chunk of each group


class Recipe(NamedTuple):
    says: Floats  # (V,) each word's weight in the regression
    weights: Floats  # (V,) β: a word's vector is U + β·AG
    ridge: float
    steps: int


@dataclass(frozen=True)
class Inputs:
    """A and U, where tasks can read them."""

    spans: list[Span]  # of all the words; G is fitted to the first
    common: Common
    later_rows: list[Incidence]  # of the other spans
    units: Units


@dataclass(frozen=True)
class _Regression:
    terms: ArrayRef  # (V, 2): `says` and `weights`
    ridge: float
    steps: int


@dataclass(frozen=True)
class _Columns:
    ngram_vectors: ArrayRef  # of G
    blended: ArrayRef  # of U + βAG


@dataclass(frozen=True)
class FittedSpelling:
    common: Common
    dim: int
    columns: list[_Columns]

    def streams(self, store: Store) -> list[Stream]:
        """What it adds to a version."""

        def joined(groups: list[ArrayRef]) -> Iterator[tuple[Floats]]:
            for parts in zip(*(ArrayReader(store, ref).chunks() for ref in groups), strict=True):
                yield (np.hstack([*parts[:-1], parts[-1][:, : (self.dim - 1) % COLUMNS + 1]]),)

        def names() -> Iterator[tuple[NDArray[Any]]]:
            yield (self.common.spelled_out(store),)

        size, blended = self.common.keys.length, [group.blended for group in self.columns]
        G = joined([group.ngram_vectors for group in self.columns])
        return [
            Stream(["ngram_vectors"], size, G if size else [(np.empty((0, self.dim), "f4"),)]),
            Stream(["vectors"], blended[0].length, joined(blended)),
            Stream(["ngrams"], size, names()),
        ]


def _perform(store: Store, task: Callable[..., Any], *arguments: Any) -> Any:
    return task(store, *arguments)


def store_inputs(
    runner: Runner,
    words: ArrayRef,
    spans: list[Span],
    factors: list[Factor],
    present: NDArray[np.bool_],
    kind: str,
) -> Inputs:
    """`words` are those that are `present` among the factors' rows."""
    store, folder = runner.store, f"{runner.scratch}/spelling"
    if stored := store.find(f"{folder}/matrices.json", Inputs):
        return stored
    dim = len(factors[0].matrix) - 2
    # Choosing the n-grams is a single task, so the other cores make U meanwhile.
    calls: list[tuple] = [(choose_common, folder, words, spans[0])]
    for stretch in stretches_of(factors, present, runner.budget.cluster_threads):
        calls.append((store_stretch, folder, stretch, kind, dim))
    runner.progress.expect(len(calls))
    common, *stretches = runner.run(_perform, calls)
    rest = runner.run_once(look_up, [(folder, words, span, common) for span in spans[1:]])
    inputs = Inputs(spans, common, rest, Units(words.length, dim, stretches))
    return store.settle(f"{folder}/matrices.json", inputs)


def _fit_group(
    store: Store, folder: str, inputs: Inputs, regression: _Regression, group: int
) -> _Columns:
    units, common, (first, *later) = inputs.units, inputs.common, inputs.spans
    terms, prefix = ArrayReader(store, regression.terms), f"{folder}/{unique_name()}"
    shape, chunk_bytes = (units.size, COLUMNS), _JOINED_BYTES // units.groups
    blended = ArrayWriter(store, f"{prefix}/blended", shape, np.float32, chunk_bytes)

    def shared() -> tuple[Any, ...]:
        order = read_array(store, common.order)
        return common.rows.read(store), order, *terms.rows(*first).take(order, axis=0).T.copy()

    (indptr, ids), order, says, weights = cache_of(regression.terms.key).latest(
        "first span", None, shared
    )
    U = units.columns(store, group, *first)
    ordered = U.take(order, axis=0)
    G = regress(indptr, ids, common.keys.length, ordered, says, regression.ridge, regression.steps)
    blend_in(indptr, ids, G, weights, ordered)
    U[order] = ordered
    blended.append(U)

    for span, rows in zip(later, inputs.later_rows, strict=True):
        U = units.columns(store, group, *span)
        blend_in(*rows.read(store), G, terms.rows(*span)[:, 1].copy(), U)
        blended.append(U)
    return _Columns(write_array(store, f"{prefix}/G", G, chunk_bytes), blended.finish())


def fit_spelling(runner: Runner, inputs: Inputs, recipe: Recipe) -> FittedSpelling:
    store, folder = runner.store, f"{runner.scratch}/spelling"
    terms = np.column_stack([recipe.says, recipe.weights]).astype(np.float32)
    stored = write_array(store, f"{folder}/{unique_name()}/terms", terms)
    regression = store.settle(
        f"{folder}/regression.json", _Regression(stored, recipe.ridge, recipe.steps)
    )
    calls = [(folder, inputs, regression, group) for group in range(inputs.units.groups)]
    return FittedSpelling(inputs.common, inputs.units.dim, runner.run_once(_fit_group, calls))
