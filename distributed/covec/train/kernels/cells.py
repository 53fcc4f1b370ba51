"""The solver's inner loop: one pass over the seen cells of a block of rows.

It is written with explicit 16-float vectors, which LLVM maps onto whatever the CPU has. They are
defined here, beside their only user, because numba's cache does not notice changes elsewhere.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from covec.train.kernels.compiling import kernel

LANES = 16  # rows are padded to a multiple of this many floats: one cache line

Floats = NDArray[np.float32]

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("covec_lanes")


_lanes = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _pick(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(places))(places))


@intrinsic
def _load(_: Any, array: Any, at: Any) -> Any:
    return _lanes(array, types.intp), lambda c, b, s, a: b.load(_address(c, b, s, a), align=4)


@intrinsic
def _store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, value), emit


@intrinsic
def _spread(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INT(0))
        return _pick(builder, first, first, [0] * LANES)

    return _lanes(types.float32), emit


@intrinsic
def _add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[1], arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return _lanes(total, left, right), emit


@intrinsic
def _totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sums of four vectors, sharing the shuffles between them."""

    def emit(context: Any, builder: Any, signature: Any, vectors: Any) -> Any:
        def fold(first: Any, second: Any, size: int, run: int) -> Any:
            low = [at for at in range(size) if at // run % 2 == 0]
            high = [at + run for at in low]
            return builder.fadd(*(_pick(builder, first, second, half) for half in (low, high)))

        sums = fold(fold(*vectors[:2], 32, 8), fold(*vectors[2:], 32, 8), 32, 4)
        sums = fold(sums, sums, 16, 2)
        sums = fold(sums, sums, 8, 1)
        parts = [builder.extract_element(sums, _INT(at)) for at in range(4)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(types.float32, 4)(a, b, c, d), emit


@kernel
def pass_over_cells(
    cursors: NDArray[np.int64],  # (rows,) each row's next cell; moved past the window
    ends: NDArray[np.int64],  # (rows,) one past each row's last cell
    columns: NDArray[np.int32],  # (cells,)
    excess: Floats,  # (cells,) a: the cell's weight, less what it would weigh unseen
    pull: Floats,  # (cells,) c: its weight times its target
    pull_share: float,  # g: 1 for the loss's gradient, 0 for its curvature
    window: Floats,  # (any, width) z: the fixed factor from row `first` on
    first: int,
    tile: int,  # all rows visit this many columns before the next, which keeps them in cache
    vectors: Floats,  # (rows, width) v
    sums: Floats,  # (rows, width), or no rows to skip it:  += Σ (a·s − g·c) z,  with s = z·v
    energies: NDArray[np.float64],  # (rows,)  += Σ s (a·s − 2g·c)
) -> None:
    width = window.shape[1]
    g, zero = np.float32(pull_share), np.float32(0)
    place = np.uint64  # an unsigned index spares the test for a negative one
    for tile_start in range(0, len(window), tile):
        past = first + min(tile_start + tile, len(window))
        for row in range(len(cursors)):
            own, k, last = row * width, cursors[row], ends[row] - 1
            energy = 0.0
            # Four cells at a time. A group may reach into the next tile, but not past the window.
            while k <= last and columns[place(k)] < past:
                size = min(4, last + 1 - k)
                while columns[place(k + size - 1)] >= first + len(window):
                    size -= 1
                # A short group repeats its last cell, with no weight.
                k0, k1 = place(k), place(k + min(1, size - 1))
                k2, k3 = place(k + min(2, size - 1)), place(k + size - 1)
                z0, z1 = (columns[k0] - first) * width, (columns[k1] - first) * width
                z2, z3 = (columns[k2] - first) * width, (columns[k3] - first) * width
                d0 = d1 = d2 = d3 = _spread(zero)
                for at in range(0, width, LANES):
                    v = _load(vectors, own + at)
                    d0 = _add_product(d0, v, _load(window, z0 + at))
                    d1 = _add_product(d1, v, _load(window, z1 + at))
                    d2 = _add_product(d2, v, _load(window, z2 + at))
                    d3 = _add_product(d3, v, _load(window, z3 + at))
                s0, s1, s2, s3 = _totals(d0, d1, d2, d3)
                c0 = g * pull[k0]
                s1, c1 = (s1, g * pull[k1]) if size > 1 else (zero, zero)
                s2, c2 = (s2, g * pull[k2]) if size > 2 else (zero, zero)
                s3, c3 = (s3, g * pull[k3]) if size > 3 else (zero, zero)
                r0, r1 = excess[k0] * s0 - c0, excess[k1] * s1 - c1
                r2, r3 = excess[k2] * s2 - c2, excess[k3] * s3 - c3
                energy += s0 * (r0 - c0) + s1 * (r1 - c1) + s2 * (r2 - c2) + s3 * (r3 - c3)
                if len(sums):
                    d0, d1, d2, d3 = _spread(r0), _spread(r1), _spread(r2), _spread(r3)
                    for at in range(0, width, LANES):
                        v = _add_product(_load(sums, own + at), d0, _load(window, z0 + at))
                        v = _add_product(v, d1, _load(window, z1 + at))
                        v = _add_product(v, d2, _load(window, z2 + at))
                        _store(sums, own + at, _add_product(v, d3, _load(window, z3 + at)))
                k += size
            cursors[row] = k
            energies[row] += energy
