"""Ridge regression from sparse features A to dense targets U, on the cluster.

The coefficients G minimise Σ wᵢ·‖(AG − U)ᵢ‖² + ridge·‖G‖², and the result is U + β·AG. Columns
of G are independent of each other, so each task fits a few and holds no more than those.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from covec.store.arrays import ArrayReader, ArrayRef, ArrayWriter, read_array, write_array
from covec.store.files import Store, unique_name
from covec.train.cluster.cache import cache_of
from covec.train.cluster.tasks import Runner
from covec.train.features.regression_kernels import COLUMNS, Floats, Rows, add_predictions, regress
from covec.train.features.targets import Targets

_JOINED_BYTES = 8 << 20  # of whole rows, which publishing puts together from a chunk of each group

Span = tuple[int, int]


@dataclass(frozen=True)
class FeatureRows:
    """Some rows of A, in CSR form. Each is divided by the root of its number of entries."""

    indptr: ArrayRef  # int64
    ids: ArrayRef  # int32
    values: ArrayRef | None = None  # float32; all ones without them

    def read(self, store: Store) -> Rows:
        values = read_array(store, self.values) if self.values else None
        return read_array(store, self.indptr), read_array(store, self.ids), values


@dataclass(frozen=True)
class Features:
    """A, in spans of rows that each fit a task. G is fitted to the first span alone."""

    count: int  # of columns
    spans: list[Span]
    rows: list[FeatureRows]  # for each span
    order: ArrayRef | None = None  # in which the first span's rows are stored, if not in turn


class Regression(NamedTuple):
    sample_weights: Floats  # (rows,) w
    blend_weights: Floats  # (rows,) β
    ridge: float
    steps: int  # of conjugate gradients


@dataclass(frozen=True)
class _StoredRegression:
    weights: ArrayRef  # (rows, 2): w and β
    ridge: float
    steps: int


@dataclass(frozen=True)
class _Columns:
    coefficients: ArrayRef  # of G
    blended: ArrayRef  # of U + βAG


@dataclass(frozen=True)
class Regressed:
    """Its methods give whole rows, a chunk at a time."""

    dim: int
    groups: list[_Columns]

    def coefficients(self, store: Store) -> Iterator[Floats]:
        if not self.groups[0].coefficients.length:
            return iter([np.empty((0, self.dim), np.float32)])
        return self._joined(store, [group.coefficients for group in self.groups])

    def blended(self, store: Store) -> Iterator[Floats]:
        return self._joined(store, [group.blended for group in self.groups])

    def _joined(self, store: Store, groups: list[ArrayRef]) -> Iterator[Floats]:
        for parts in zip(*(ArrayReader(store, ref).chunks() for ref in groups), strict=True):
            yield np.hstack([*parts[:-1], parts[-1][:, : (self.dim - 1) % COLUMNS + 1]])


def _fit_group(
    store: Store,
    folder: str,
    features: Features,
    targets: Targets,
    regression: _StoredRegression,
    group: int,
) -> _Columns:
    first, weights = features.spans[0], ArrayReader(store, regression.weights)
    prefix, chunk_bytes = f"{folder}/{unique_name()}", _JOINED_BYTES // targets.groups
    shape = targets.size, COLUMNS
    blended = ArrayWriter(store, f"{prefix}/blended", shape, np.float32, chunk_bytes)

    def load() -> tuple[Any, ...]:
        order = read_array(store, features.order) if features.order else np.arange(first[1])
        own = weights.rows(*first).take(order, axis=0).T.copy()
        return features.rows[0].read(store), order, *own

    A, order, sample_weights, blend_weights = cache_of(regression.weights.key).latest(
        "first span", None, load
    )
    U = targets.columns(store, group, *first)
    ordered = U.take(order, axis=0)
    G = regress(A, features.count, ordered, sample_weights, regression.ridge, regression.steps)
    add_predictions(A[0], A[1], A[2], G, blend_weights, ordered)
    U[order] = ordered
    blended.append(U)

    for span, rows in zip(features.spans[1:], features.rows[1:], strict=True):
        U = targets.columns(store, group, *span)
        indptr, ids, values = rows.read(store)
        add_predictions(indptr, ids, values, G, weights.rows(*span)[:, 1].copy(), U)
        blended.append(U)
    return _Columns(write_array(store, f"{prefix}/G", G, chunk_bytes), blended.finish())


def fit_regression(
    runner: Runner, folder: str, features: Features, targets: Targets, regression: Regression
) -> Regressed:
    """`folder` is this regression's own, in the job's scratch space."""
    store = runner.store
    weights = np.column_stack(regression[:2]).astype(np.float32)
    written = write_array(store, f"{folder}/{unique_name()}/weights", weights)
    stored = store.settle(f"{folder}/weights.json", _StoredRegression(written, *regression[2:]))
    calls = [(folder, features, targets, stored, group) for group in range(targets.groups)]
    return Regressed(targets.dim, runner.run_once(_fit_group, calls))
