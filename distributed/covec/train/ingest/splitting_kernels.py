"""The loops of `covec.text.splitting`, compiled. They give what its plain ones give."""

from typing import Any

import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from covec.text.blocks import Ids, sliced_strings
from covec.text.splitting import Loops
from covec.train.cluster.threads import concurrently
from covec.train.compiling import kernel

Bytes = NDArray[np.uint8]

_SPACE, _LINE_FEED = b" \n"
_FIRST_LEAD = 0xC2  # the least byte that starts a character of several
_PADDING = 8
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_HIGH_BITS = np.uint64(0x8080808080808080)  # none is set in ASCII
_ALL_BITS = np.uint64(2**64 - 1)


@intrinsic
def _load(_: Any, array: Any, at: Any) -> Any:
    """Eight bytes from any place, the first as the lowest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.gep(context.make_array(array)(context, builder, values[0]).data, values[1:])
        return builder.load(builder.bitcast(start, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.intp), emit


@kernel
def _head(codes: Bytes, start: int, length: int) -> np.uint64:
    """The first eight of so many bytes, or all of fewer."""
    return _load(codes, start) & _ALL_BITS >> np.uint64(64 - 8 * min(length, 8))


@kernel
def _cut(utf8: Bytes, table: Bytes, separators: NDArray[np.int64]) -> tuple[Bytes, Ids]:
    """The translated text and its pretokens' edges. A separator is its bytes and its length."""
    codes, edges = np.zeros(len(utf8) + _PADDING, np.uint8), np.empty(len(utf8) + 2, np.int32)
    size = len(utf8)
    for at in range(size):
        codes[at] = table[utf8[at]]
    codes[size] = _SPACE
    for start in range(0, size, 8):
        if _load(codes, start) & _HIGH_BITS:
            for at in range(start, min(start + 8, size)):
                for each in range(len(separators) if codes[at] >= _FIRST_LEAD else 0):
                    length = separators[each, 1]
                    if np.int64(_head(codes, at, length)) == separators[each, 0]:
                        for inner in range(at, at + length):
                            codes[inner] = _SPACE
    edges[0], pretokens = 0, np.uint64(1)
    for at in range(size + 1):
        edges[pretokens] = at + 1  # a branch here would be mispredicted at most words
        pretokens += np.uint64((codes[at] == _SPACE) | (codes[at] == _LINE_FEED))
    return codes, edges[:pretokens]


@kernel
def _distinct(codes: Bytes, edges: Ids) -> tuple[Ids, Bytes, Ids]:
    """Each pretoken's place among the distinct ones, and their bytes and edges.

    A separator is always the last byte, so two that agree as far as one of them goes are equal.
    """
    pretokens, size = len(edges) - 1, 2
    while size < pretokens * 3 // 2 + 1:
        size *= 2
    slots, mask = np.zeros(size, np.uint32), np.uint64(size - 1)  # 0, or a place + 1
    places, heads = np.empty(pretokens, np.int32), np.empty(pretokens + 1, np.uint64)
    held, held_edges = np.empty(len(codes) + _PADDING, np.uint8), np.empty(pretokens + 1, np.int32)
    held_edges[0] = found = 0
    for pretoken in range(pretokens):
        start, length = edges[pretoken], edges[pretoken + 1] - edges[pretoken]
        head = _head(codes, start, length)
        state = head * _MULTIPLIER
        for at in range(8, length, 8):
            state = (state ^ state >> _HALF ^ _head(codes, start + at, length - at)) * _MULTIPLIER
        slot = (state ^ state >> _HALF) * _MULTIPLIER >> _HALF & mask
        while slots[slot]:
            if heads[slots[slot]] == head:
                at, other = 8, held_edges[slots[slot] - 1]
                while at < length:
                    if _head(codes, start + at, length - at) != _head(
                        held, other + at, length - at
                    ):
                        break
                    at += 8
                if at >= length:
                    break
            slot = slot + np.uint64(1) & mask
        if not slots[slot]:
            for at in range(length):
                held[held_edges[found] + at] = codes[start + at]
            found += 1
            slots[slot], heads[found] = found, head
            held_edges[found] = held_edges[found - 1] + length
        places[pretoken] = slots[slot] - 1
    return places, held[: held_edges[found]], held_edges[: found + 1]


def _pretokens(text: str, table: bytes, separators: str) -> tuple[Ids, pa.Array]:
    spellings = [
        (int.from_bytes(each, "little"), len(each)) for each in map(str.encode, separators)
    ]
    utf8, codes = (np.frombuffer(each, np.uint8) for each in (text.encode(errors="replace"), table))
    places, held, edges = _distinct(
        *_cut(utf8, codes, np.array(spellings, np.int64).reshape(-1, 2))
    )
    return places, sliced_strings(held, edges)


@kernel
def _expand_unsigned(places: NDArray[np.uint32], expansions: Ids, starts: Ids) -> Ids:
    total = 0
    for place in places:
        total += starts[place + 1] - starts[place]
    ids, padded = np.empty(total + 1, np.int32), np.empty(len(expansions) + 1, np.int32)
    for at in range(len(expansions)):
        padded[at] = expansions[at]
    filled = 0
    for place in places:
        start, size = starts[place], starts[place + 1] - starts[place]
        ids[filled] = padded[start]  # also for none, to save a branch
        if size > 1:
            for at in range(1, size):
                ids[filled + at] = padded[start + at]
        filled += size
    return ids[:total]


def _expand(places: Ids, expansions: Ids, starts: Ids) -> Ids:
    return _expand_unsigned(places.view(np.uint32), expansions, starts)


@kernel
def tally(ids: Ids, frequencies: NDArray[np.int64]) -> None:
    """Line ends are left out."""
    for each in ids:
        if each >= 0:
            frequencies[each] += 1


COMPILED_LOOPS = Loops(_pretokens, _expand, concurrently)
