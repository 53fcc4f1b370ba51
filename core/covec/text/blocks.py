"""Blocks of token ids, each with its own dictionary in Arrow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from covec.text.packed import WORD_END, PackedWords, word_starts
from covec.text.tokenizer import LINE_END

Ids = NDArray[np.int32]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class TokenBlock:
    ids: Ids  # places in `words`, or LINE_END
    words: pa.Array  # may hold repeats, and words that no id names
    capitalised: Flags  # for each of `words`: whether the text began it with a capital
    too_long: int = 0
    nulls: int = 0
    ready: int = 0  # tokens that came in lists


def empty_block(nulls: int = 0) -> TokenBlock:
    return TokenBlock(np.zeros(0, np.int32), string_array([]), np.zeros(0, np.bool_), nulls=nulls)


# These go through buffers because pa.array and to_numpy import pandas, which takes 0.4 s.
def string_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.zeros(len(encoded) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32), out=offsets[1:])
    return sliced_strings(b"".join(encoded), offsets)


def int32_values(array: pa.Array) -> Ids:
    return np.frombuffer(array.buffers()[1] or b"", np.int32, len(array), 4 * array.offset)


def taken(words: pa.Array, places: NDArray[np.integer]) -> pa.Array:
    buffer = pa.py_buffer(places.astype(np.int32))
    return words.take(pa.Array.from_buffers(pa.int32(), len(places), [None, buffer]))


def start_with_capitals(words: pa.Array) -> Flags:
    answers = pc.utf8_is_title(pc.utf8_slice_codeunits(words, 0, 1))
    bits = np.frombuffer(answers.buffers()[1] or b"", np.uint8)
    return np.unpackbits(bits, count=len(words), bitorder="little").view(np.bool_)


def sliced_strings(utf8: bytes | NDArray[np.uint8], offsets: Ids) -> pa.Array:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(utf8))


def string_parts(words: pa.Array) -> tuple[NDArray[np.uint8], Ids]:
    """The inverse of `sliced_strings`."""
    _, edges, utf8 = words.buffers()
    offsets = np.frombuffer(edges, np.int32, len(words) + 1, 4 * words.offset)
    return np.frombuffer(utf8 or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def to_packed(words: pa.Array) -> PackedWords:
    utf8, offsets = string_parts(words)
    return np.insert(utf8, offsets[1:], WORD_END)


def from_packed(words: PackedWords) -> pa.Array:
    starts = word_starts(words)
    starts -= np.arange(len(starts))
    return sliced_strings(words[words != WORD_END], starts.astype(np.int32))


def dictionary_of(words: pa.Array) -> tuple[Ids, pa.Array]:
    """Each word's place among the distinct words, and those in order of appearance."""
    encoded = pc.dictionary_encode(words)
    return int32_values(encoded.indices), encoded.dictionary


def renumber(ids: Ids, new_ids: NDArray[np.integer]) -> Ids:
    # LINE_END indexes the last entry.
    return np.append(new_ids, LINE_END).astype(np.int32).take(ids)


def merge(blocks: Sequence[TokenBlock]) -> TokenBlock:
    """The blocks end to end, with one entry for a word, and a second if it is also capitalised."""
    places, words = dictionary_of(pa.concat_arrays([block.words for block in blocks]))
    spellings = 2 * places + np.concatenate([block.capitalised for block in blocks])
    is_used = np.zeros(2 * len(words), np.bool_)
    is_used[spellings] = True
    used, places = np.flatnonzero(is_used), np.cumsum(is_used, dtype=np.int32)[spellings] - 1
    tables = np.split(places, np.cumsum([len(block.words) for block in blocks[:-1]], dtype=int))
    ids = [renumber(block.ids, table) for block, table in zip(blocks, tables, strict=True)]
    totals = (
        sum(each) for each in zip(*((b.too_long, b.nulls, b.ready) for b in blocks), strict=True)
    )
    return TokenBlock(np.concatenate(ids), taken(words, used // 2), used % 2 == 1, *totals)
