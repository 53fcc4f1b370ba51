"""Blocks of token ids, each with its own dictionary in Arrow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from covec.store.tokens import LINE_END

Ids = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Block:
    ids: Ids  # places in `words`, or LINE_END
    words: pa.Array  # may hold repeats, and words that no id names
    too_long: int = 0
    nulls: int = 0


# These two go through buffers because pa.array and to_numpy import pandas, which takes 0.4 s.
def string_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.zeros(len(encoded) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32), out=offsets[1:])
    return sliced_strings(b"".join(encoded), offsets)


def int32_values(array: pa.Array) -> Ids:
    return np.frombuffer(array.buffers()[1] or b"", np.int32, len(array), 4 * array.offset)


def sliced_strings(utf8: bytes, offsets: Ids) -> pa.Array:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(utf8))


def dictionary_of(words: pa.Array) -> tuple[Ids, pa.Array]:
    """Each word's place among the distinct words, and those in order of appearance."""
    encoded = pc.dictionary_encode(words)
    return int32_values(encoded.indices), encoded.dictionary


def renumber(ids: Ids, new_ids: NDArray[np.integer]) -> Ids:
    # LINE_END indexes the last entry.
    return np.append(new_ids, LINE_END).astype(np.int32)[ids]


def merge(blocks: Sequence[Block]) -> Block:
    """The blocks end to end, with a dictionary that has no repeats."""
    places, words = dictionary_of(pa.concat_arrays([block.words for block in blocks]))
    tables = np.split(places, np.cumsum([len(block.words) for block in blocks[:-1]], dtype=int))
    ids = [renumber(block.ids, table) for block, table in zip(blocks, tables, strict=True)]
    too_long, nulls = sum(b.too_long for b in blocks), sum(b.nulls for b in blocks)
    return Block(np.concatenate(ids), words, too_long, nulls)
