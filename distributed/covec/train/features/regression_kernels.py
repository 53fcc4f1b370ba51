"""Spelling's ridge regression, for 16 columns at a time: one cache line for each n-gram.

A word's row of A has 1/√m at its m n-grams. `_Line` stays in this file, because numba's cache
does not notice changes in another.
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

_AHEAD = 32  # n-grams whose lines are on their way from memory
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
def _ngrams_of(start: int, stop: int) -> tuple[range, np.float32]:
    """The places of a word's n-grams, unsigned so that they need no test for wrapping, and m."""
    return range(np.uint64(start), np.uint64(stop)), np.float32(max(stop - start, 1))


@kernel
def _solve(
    indptr: Offsets,
    ngrams: Ids,
    U: Floats,
    says: Floats,
    ridge: float,
    steps: int,
    diagonal: Floats,
    work: Floats,
) -> None:
    G, residual, direction, image = work[0], work[1], work[2], work[3]
    final = np.uint64(len(ngrams) - 1)
    for word in range(len(U)):
        own, size = _ngrams_of(indptr[word], indptr[word + 1])
        pull = _get(U, word) * _all(says[word] / np.sqrt(size))
        for at in own:
            _put(residual, ngrams[at], _get(residual, ngrams[at]) + pull)
            diagonal[ngrams[at]] += says[word] / size

    alignment = momentum = _all(0)
    for ngram in range(len(G)):
        left = _get(residual, ngram)
        alignment = alignment + left * left * _all(1 / diagonal[ngram])

    for _ in range(steps):
        curvature = _all(_TINY)
        for ngram in range(len(G)):
            step = _get(residual, ngram) * _all(1 / diagonal[ngram])
            step = step + momentum * _get(direction, ngram)
            _put(direction, ngram, step)
            _put(image, ngram, step * _all(ridge))
            curvature = curvature + step * step * _all(ridge)
        for word in range(len(U)):
            own, size = _ngrams_of(indptr[word], indptr[word + 1])
            total = _all(0)
            for at in own:
                prefetch(direction, ngrams[min(at + np.uint64(_AHEAD), final)] * COLUMNS)
                prefetch(image, ngrams[at] * COLUMNS)
                total = total + _get(direction, ngrams[at])
            pull = total * _all(says[word] / size)
            curvature = curvature + total * pull
            for at in own:
                _put(image, ngrams[at], _get(image, ngrams[at]) + pull)

        length, last_alignment, alignment = alignment / curvature, alignment, _all(0)
        for ngram in range(len(G)):
            _put(G, ngram, _get(G, ngram) + length * _get(direction, ngram))
            left = _get(residual, ngram) - length * _get(image, ngram)
            _put(residual, ngram, left)
            alignment = alignment + left * left * _all(1 / diagonal[ngram])
        momentum = alignment / (last_alignment + _all(_TINY))


def regress(
    indptr: Offsets, ngrams: Ids, count: int, U: Floats, says: Floats, ridge: float, steps: int
) -> Floats:
    """G for `count` n-grams, by conjugate gradients with the diagonal as preconditioner."""
    work = aligned_zeros(4 * count, COLUMNS).reshape(4, count, COLUMNS)
    _solve(indptr, ngrams, U, says, float(ridge), steps, np.full(count, ridge, np.float32), work)
    return work[0]


@kernel
def blend_in(indptr: Offsets, ngrams: Ids, G: Floats, weights: Floats, U: Floats) -> None:
    """U += weights·A·G"""
    for word in range(len(U)):
        own, size = _ngrams_of(indptr[word], indptr[word + 1])
        total = _all(0)
        for at in own:
            total = total + _get(G, ngrams[at])
        _put(U, word, _get(U, word) + total * _all(weights[word] / np.sqrt(size)))
