"""The ridge regression, for 16 columns at a time: one cache line for each feature.

A row of A with m entries has each one's value, or 1, divided by √m. `_Line` stays in this file,
because numba's cache does not notice changes in another.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from covec.train.alignment import aligned_zeros
from covec.train.compiling import kernel, prefetch

COLUMNS = 16

Floats = NDArray[np.float32]
Offsets = NDArray[np.int64]
Ids = NDArray[np.int32]
Rows = tuple[Offsets, Ids, Floats | None]  # of A

_AHEAD = 32  # features whose lines are on their way from memory
_TINY = 1e-30  # so that a column that is zero, or solved, takes a step of zero
_VECTOR = ir.VectorType(ir.FloatType(), COLUMNS)


class _Line(types.Type):
    """A row of 16 floats in a register. In an array, numba would keep a sum in memory."""


_LINE = _Line("covec.line")


@register_model(_Line)
class _LineModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Line) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [values[1]])


@intrinsic
def _get(_: Any, rows: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _LINE(rows, types.intp), emit


@intrinsic
def _put(_: Any, rows: Any, at: Any, line: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(rows, types.intp, _LINE), emit


@intrinsic
def _all(_: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), COLUMNS)(None))

    return _LINE(types.float32), emit


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values)

        return _LINE(_LINE, _LINE), emit

    @overload(operation)
    def for_lines(left, right):  # type: ignore[no-untyped-def]  # numba compares the annotations
        return (lambda left, right: apply(left, right)) if left == right == _LINE else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@kernel
def _entries(start: int, stop: int) -> tuple[range, np.float32]:
    """The places of a row's entries, unsigned so that they need no test for wrapping, and m."""
    return range(np.uint64(start), np.uint64(stop)), np.float32(max(stop - start, 1))


@kernel
def _times_entry(line: Any, values: Floats | None, at: int) -> Any:
    return line if values is None else line * _all(values[at])


@kernel
def _solve(
    indptr: Offsets,
    ids: Ids,
    values: Floats | None,
    U: Floats,
    sample_weights: Floats,
    ridge: float,
    steps: int,
    diagonal: Floats,
    work: Floats,
) -> None:
    G, residual, direction, image = work[0], work[1], work[2], work[3]
    final = np.uint64(len(ids) - 1)
    for row in range(len(U)):
        own, size = _entries(indptr[row], indptr[row + 1])
        weighted = _get(U, row) * _all(sample_weights[row] / np.sqrt(size))
        for at in own:
            _put(residual, ids[at], _get(residual, ids[at]) + _times_entry(weighted, values, at))
            square = np.float32(1) if values is None else values[at] * values[at]
            diagonal[ids[at]] += square * (sample_weights[row] / size)

    product = momentum = _all(0)
    for feature in range(len(G)):
        left = _get(residual, feature)
        product = product + left * left * _all(1 / diagonal[feature])

    for _ in range(steps):
        curvature = _all(_TINY)
        for feature in range(len(G)):
            step = _get(residual, feature) * _all(1 / diagonal[feature])
            step = step + momentum * _get(direction, feature)
            _put(direction, feature, step)
            _put(image, feature, step * _all(ridge))
            curvature = curvature + step * step * _all(ridge)
        for row in range(len(U)):
            own, size = _entries(indptr[row], indptr[row + 1])
            total = _all(0)
            for at in own:
                prefetch(direction, ids[min(at + np.uint64(_AHEAD), final)] * COLUMNS)
                prefetch(image, ids[at] * COLUMNS)
                total = total + _times_entry(_get(direction, ids[at]), values, at)
            weighted = total * _all(sample_weights[row] / size)
            curvature = curvature + total * weighted
            for at in own:
                _put(image, ids[at], _get(image, ids[at]) + _times_entry(weighted, values, at))

        length, last_product, product = product / curvature, product, _all(0)
        for feature in range(len(G)):
            _put(G, feature, _get(G, feature) + length * _get(direction, feature))
            left = _get(residual, feature) - length * _get(image, feature)
            _put(residual, feature, left)
            product = product + left * left * _all(1 / diagonal[feature])
        momentum = product / (last_product + _all(_TINY))


def regress(
    A: Rows, count: int, U: Floats, sample_weights: Floats, ridge: float, steps: int
) -> Floats:
    """G for `count` features, by conjugate gradients with the diagonal as preconditioner."""
    work = aligned_zeros(4 * count, COLUMNS).reshape(4, count, COLUMNS)
    _solve(*A, U, sample_weights, float(ridge), steps, np.full(count, ridge, np.float32), work)
    return work[0]


@kernel
def add_predictions(
    indptr: Offsets, ids: Ids, values: Floats | None, G: Floats, weights: Floats, U: Floats
) -> None:
    """U += weights·A·G"""
    for row in range(len(U)):
        own, size = _entries(indptr[row], indptr[row + 1])
        total = _all(0)
        for at in own:
            total = total + _times_entry(_get(G, ids[at]), values, at)
        _put(U, row, _get(U, row) + total * _all(weights[row] / np.sqrt(size)))
