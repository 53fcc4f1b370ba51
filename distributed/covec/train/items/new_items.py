"""Vectors for items of few or no events, from a ridge regression on attributes.

W and C keep what the events gave, since an update starts from them. An item of few events has the
regression's vectors added only where they are served: in `vectors` and `rare_contexts`.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from covec.model.items.scoring import item_priors
from covec.model.publishing import Stream
from covec.store.arrays import write_array
from covec.store.files import unique_name
from covec.store.items import first_rows
from covec.train.cluster.tasks import Runner
from covec.train.features.regression import FeatureRows, Features, Regression, fit_regression
from covec.train.features.regression_kernels import Floats
from covec.train.features.targets import Targets, write_tile
from covec.train.items.catalog import StoredCatalog, align

# The arrays of a version's trained items, by name: each gives its rows in chunks, on every call.
ItemArrays = Mapping[str, Callable[[], Iterable[NDArray[Any]]]]

_ENOUGH_EVENTS = 5  # from here on, the regression's vectors would only blur an item's own
_MOST_FITTED_ITEMS = 100_000  # the commonest, whose vectors are the most reliable
_MOST_FITTED_ATTRIBUTES = 50_000
_RIDGE, _STEPS = 0.3, 30
_COUNT_EXPONENT = 0.75  # of an item's weight in the regression
_ROWS_AT_ONCE = 16_384

log = logging.getLogger(__name__)


def _whole(arrays: ItemArrays, name: str) -> NDArray[Any]:
    return np.concatenate(list(arrays[name]()))


def _coefficients(runner: Runner, arrays: ItemArrays, marks: sparse.csr_array) -> list[Floats]:
    """(attributes, d) for W, and the same for C."""
    store, folder = runner.store, f"{runner.scratch}/attributes"
    counts = _whole(arrays, "counts")[:_MOST_FITTED_ITEMS]
    W, C = (np.concatenate(list(first_rows(arrays[name](), len(counts)))) for name in "WC")
    fitted, dim = np.flatnonzero(np.diff(marks.indptr[: len(counts) + 1])), W.shape[1]
    if not len(fitted):
        return list(np.zeros((2, marks.shape[1], dim), np.float32))
    own, size = marks[fitted], len(fitted)
    weights = (counts[fitted] ** _COUNT_EXPONENT).astype(np.float32)
    indptr, ids = (
        write_array(store, f"{folder}/{unique_name()}", each)
        for each in (own.indptr.astype(np.int64), own.indices.astype(np.int32))
    )
    tiles = [
        write_tile(store, folder, np.column_stack([W[rows], C[rows]]))
        for rows in np.split(fitted, range(_ROWS_AT_ONCE, size, _ROWS_AT_ONCE))
    ]
    regressed = fit_regression(
        runner,
        folder,
        Features(marks.shape[1], [(0, size)], [FeatureRows(indptr, ids)]),
        Targets(size, 2 * dim, tiles),
        Regression(weights / weights.mean(), np.zeros_like(weights), _RIDGE, _STEPS),
    )
    return [G.copy() for G in np.hsplit(np.concatenate(list(regressed.coefficients(store))), 2)]


def _spans(start: int, stop: int) -> Iterator[slice]:
    return (slice(at, min(at + _ROWS_AT_ONCE, stop)) for at in range(start, stop, _ROWS_AT_ONCE))


def streams_with_catalog(
    runner: Runner, arrays: ItemArrays, catalog: StoredCatalog, vectors_kind: str
) -> list[Stream]:
    """All of a version's arrays, with rows for the catalogue's other items after the trained."""
    counts = _whole(arrays, "counts")
    new_items, described = align(runner.store, catalog, _whole(arrays, "words"))
    trained, size = len(counts), len(counts) + len(new_items)
    log.info("%s items of the catalogue are new to the model", f"{len(new_items):,}")
    ids, starts = described["attribute_ids"], described["attribute_starts"]
    shape = size, len(described["attributes"])
    marks = sparse.csr_array((np.ones(len(ids), np.float32), ids, starts), shape)
    marks = marks[:, : min(shape[1], _MOST_FITTED_ATTRIBUTES)]
    biases, sums = (np.append(_whole(arrays, name), 0) for name in ("b_context", "column_sums"))
    priors, without_bias = np.split(item_priors(biases, sums), [trained])
    # A new item starts with the prior of the trained items that have the fewest events.
    usual_bias = float(np.median(priors[counts == counts.min()]) - without_bias[0])
    for_W, for_C = _coefficients(runner, arrays, marks)
    shares = np.append(np.maximum(1 - counts / _ENOUGH_EVENTS, 0), np.ones(len(new_items)))
    scales = (shares / np.sqrt(np.maximum(np.diff(marks.indptr), 1))).astype(np.float32)
    common = int(np.count_nonzero(shares == 0))  # they come first

    def predicted(G: Floats, rows: slice) -> Floats:
        return marks[rows] @ G * scales[rows, None]

    def of_new_items(G: Floats) -> Iterator[Floats]:
        return (predicted(G, rows) for rows in _spans(trained, size))

    def blended(name: str, G: Floats, first: int = 0) -> Iterator[Floats]:
        stop = 0
        for rows in arrays[name]():
            start, stop = stop, stop + len(rows)
            if stop > common:
                rows = rows + predicted(G, slice(start, stop))
            if stop > first:
                yield rows[max(first - start, 0) :]
        yield from of_new_items(G)

    def constant(name: str, value: float) -> Iterator[NDArray[Any]]:
        first = next(iter(arrays[name]()))
        for rows in _spans(trained, size):
            yield np.full((rows.stop - rows.start, *first.shape[1:]), value, first.dtype)

    tails = {name: constant(name, -1 if name == "follower_ids" else 0) for name in arrays}
    tails["b_context"] = constant("b_context", usual_bias)
    tails |= {"words": iter([new_items]), "W": of_new_items(for_W), "C": of_new_items(for_C)}
    rows: dict[str, Iterator[NDArray[Any]]] = {
        name: chain(arrays[name](), tail) for name, tail in tails.items()
    }
    rows["vectors"] = blended("vectors", for_W + for_C if vectors_kind == "sum" else for_W)
    streams = [Stream([name], size, zip(each)) for name, each in rows.items()]
    streams += [Stream([name], len(each), [(each,)]) for name, each in described.items()]
    if common < size:
        streams.append(Stream(["rare_contexts"], size - common, zip(blended("C", for_C, common))))
    return streams
