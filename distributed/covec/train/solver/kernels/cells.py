"""The solver's inner loop: one pass over the seen cells of a block of rows.

For a row v and its cells' z, a and c, with s = z·v, a pass gives

    sums += Σ (a·s − g·c) z        energy += Σ s (a·s − 2g·c)

The arithmetic is emitted as 16-float vector instructions, which LLVM maps onto whatever the CPU
has. The z may be in bfloat16, half their bytes, as fetching them is most of the time.

All of it stays in this file, because numba's cache does not notice changes in another.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from covec.train.alignment import LANES, bfloat16_width
from covec.train.compiling import kernel, prefetch

GROUP = 8  # cells in flight at once; `excess` and `rhs` have this many spare at the end

Floats = NDArray[np.float32]

_UPPER = 0xFFFF0000
_I32, _I64 = ir.IntType(32), ir.IntType(64)


@kernel
def _to_bfloat16(bits: NDArray[np.uint32], out: NDArray[np.uint32]) -> None:
    half, upper = np.uint32(1 << 15), np.uint32(_UPPER)
    for row in range(len(bits)):
        for at in range(0, bits.shape[1], LANES):
            given, words = bits[row, at : at + LANES], out[row, at // (2 * LANES) * LANES :]
            if at // LANES % 2:
                for lane in range(LANES):
                    words[lane] |= np.uint32(given[lane] + half) >> 16
            else:
                for lane in range(LANES):
                    words[lane] = (given[lane] + half) & upper


def to_bfloat16(rows: Floats, out: NDArray[np.uint32]) -> None:
    """Round to bfloat16. Each word has one lane in its upper half, and the 16th after it below."""
    _to_bfloat16(rows.view(np.uint32), out)


class _Vectors:
    """Emits operations on vectors of floats."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def address(self, start: Any, at: Any, size: int = LANES) -> Any:
        kind = ir.VectorType(ir.FloatType(), size).as_pointer()
        return self.builder.bitcast(self.builder.gep(start, [at]), kind)

    def load(self, start: Any, at: Any, size: int = LANES) -> Any:
        return self.builder.load(self.address(start, at, size), align=4)

    def widen(self, start: Any, at: int) -> Any:
        """Lanes of a row that `to_bfloat16` wrote."""
        floats = self.load(start, _I64(at // (2 * LANES) * LANES))
        kind = ir.VectorType(_I32, LANES)
        words = self.builder.bitcast(floats, kind)
        if at // LANES % 2:
            return self.builder.bitcast(self.builder.shl(words, kind([16] * LANES)), floats.type)
        return self.builder.bitcast(self.builder.and_(words, kind([_UPPER] * LANES)), floats.type)

    def pick(self, places: list[int], first: Any, second: Any = None) -> Any:
        mask = ir.VectorType(_I32, len(places))(places)
        return self.builder.shuffle_vector(first, second or first, mask)

    def repeat(self, value: Any, size: int) -> Any:
        vector = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, _I32(0))
        return self.pick([0] * size, vector)

    def add_product(self, total: Any, left: Any, right: Any) -> Any:
        product = self.builder.fmul(left, right, flags=["contract"])
        return self.builder.fadd(total, product, flags=["contract"])

    def totals(self, vectors: list[Any]) -> Any:
        """Their horizontal sums, as one vector. Folding them in pairs shares the shuffles."""
        run = vectors[0].type.count // 2
        while run:
            pairs = [vectors[at : at + 2] for at in range(0, len(vectors), 2)]
            size = len(pairs[0]) * vectors[0].type.count
            low = [at for at in range(size) if at // run % 2 == 0]
            high = [at + run for at in low]
            vectors = [self.builder.fadd(self.pick(low, *p), self.pick(high, *p)) for p in pairs]
            run //= 2
        return vectors[0]


@intrinsic(prefer_literal=True)
def _visit(_: Any, width: Any, arrays: Any, places: Any, g: Any, keep: Any) -> Any:
    """Cells k to k + size of one row. Returns their energy and, if `keep`, adds to the sums."""
    lanes = [_I64(at) for at in range(0, width.literal_value, LANES)]
    is_bfloat16 = arrays[0].dtype == types.uint32
    z_length = _I64(bfloat16_width(width.literal_value) if is_bfloat16 else width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        simd, row_length = _Vectors(builder), _I64(width.literal_value)
        window, columns, excess, rhs, vectors, sums = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(arrays, cgutils.unpack_tuple(builder, values[1]), strict=True)
        )
        row, k, size, first = cgutils.unpack_tuple(builder, values[2])

        def row_of(matrix: Any, number: Any) -> Any:
            return builder.gep(matrix, [builder.mul(number, row_length)])

        def context_of(cell: int) -> Any:  # a short group repeats its first cell, with no weight
            at = builder.select(builder.icmp_signed("<", _I64(cell), size), _I64(cell), _I64(0))
            column = builder.load(builder.gep(columns, [builder.add(k, at)]))
            number = builder.sub(builder.sext(column, _I64), first)
            return builder.gep(window, [builder.mul(number, z_length)])

        def lanes_of(z: Any, at: Any) -> Any:
            return simd.widen(z, at.constant) if is_bfloat16 else simd.load(z, at)

        def masked(weights: Any) -> Any:
            cells = ir.VectorType(_I32, GROUP)(list(range(GROUP)))
            used = builder.icmp_signed("<", cells, simd.repeat(builder.trunc(size, _I32), GROUP))
            loaded = simd.load(weights, k, GROUP)
            return builder.select(used, loaded, loaded.type(None))

        zs = [context_of(cell) for cell in range(GROUP)]
        dots = [ir.VectorType(ir.FloatType(), LANES)(None)] * GROUP
        for at in lanes:
            v = simd.load(row_of(vectors, row), at)
            dots = [simd.add_product(d, v, lanes_of(z, at)) for d, z in zip(dots, zs, strict=True)]
        s = simd.totals(dots)
        c = builder.fmul(simd.repeat(values[3], GROUP), masked(rhs))
        slope = builder.fsub(builder.fmul(masked(excess), s), c)
        with builder.if_then(values[4]):
            shares = [simd.pick([cell] * LANES, slope) for cell in range(GROUP)]
            for at in lanes:
                total = simd.load(row_of(sums, row), at)
                for share, z in zip(shares, zs, strict=True):
                    total = simd.add_product(total, share, lanes_of(z, at))
                builder.store(total, simd.address(row_of(sums, row), at), align=4)
        energy = simd.totals([builder.fmul(s, builder.fsub(slope, c))])
        return builder.extract_element(energy, _I32(0))

    return types.float32(width, arrays, places, g, keep), emit


@functools.cache
def pass_over_cells(width: int) -> Callable[..., None]:
    """The kernel for rows of this width, which is compiled in so that its loops unroll."""

    def one_pass(
        cursors: NDArray[np.int64],  # (rows,) each row's next cell; moved past the window
        ends: NDArray[np.int64],  # (rows,) one past each row's last cell
        columns: NDArray[np.int32],  # (cells,)
        excess: Floats,  # (cells + GROUP,) a
        rhs: Floats,  # (cells + GROUP,) c
        tiles: NDArray[np.int64],  # all rows visit the columns below each edge, while in cache
        g: np.float32,  # 1 for the loss's gradient, 0 for its curvature
        window: NDArray[Any],  # the fixed factor z, in float32 or bfloat16, from row `first` on
        first: int,
        vectors: Floats,  # (rows, width) v
        sums: Floats,  # (rows, width), or no rows to skip them
        energies: NDArray[np.float64],  # (rows,)
    ) -> None:
        arrays = window, columns, excess, rhs, vectors, sums
        rows, past_window = len(cursors), first + len(window)
        place = np.uint64  # an unsigned index spares the test for a negative one
        for edge in tiles:
            for row in range(rows if edge > first else 0):
                upcoming = cursors[place(min(row + 3, rows - 1))]
                for line in (upcoming, upcoming + LANES):
                    prefetch(columns, line)
                    prefetch(excess, line)
                    prefetch(rhs, line)
                k, end, energy = cursors[place(row)], ends[place(row)], 0.0
                # A group may reach into the next tile, but not past the window.
                while k < end and columns[place(k)] < min(edge, past_window):
                    size = min(GROUP, end - k)
                    while columns[place(k + size - 1)] >= past_window:
                        size -= 1
                    energy += _visit(width, arrays, (row, k, size, first), g, len(sums) > 0)
                    k += size
                cursors[place(row)] = k
                energies[place(row)] += energy
            if edge >= past_window:
                break

    one_pass.__qualname__ += f"_{width}"  # or two widths' code could be linked under one symbol
    return kernel(one_pass)
