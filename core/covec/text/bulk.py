"""Splits many texts at once, with no Python loop over their tokens."""

from collections.abc import Callable, Iterable
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.arguments import well_formed
from covec.text.tokenizer import LINE_END, Tokenizer, unify_line_ends


class Split(NamedTuple):
    """Text i is the keys at `places[starts[i] : starts[i + 1]]`."""

    keys: list[str]  # distinct; in the vocabulary or not
    places: NDArray[np.int32]
    starts: NDArray[np.int64]


def numbered(items: Iterable[str]) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct items, and each item's place among them."""
    firsts: dict[str, int] = {}
    serials = np.fromiter(map(firsts.setdefault, items, count()), np.int32)
    is_first = serials == np.arange(len(serials))
    return list(firsts), np.cumsum(is_first, dtype=np.int32)[serials] - 1


def gathered(texts: list[list[str]]) -> Split:
    starts = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    return Split(*numbered(chain.from_iterable(texts)), starts)


def by_tokenizer(texts: list[str], tokenizer: Tokenizer) -> Split:
    """As a corpus is read. It imports Arrow, which a single query should not wait for."""
    from covec.text.blocks import dictionary_of, merge
    from covec.text.joining import join_phrases
    from covec.text.splitting import BLOCK_LENGTH, PLAIN_LOOPS, split_text

    rows = list(map(unify_line_ends, texts))
    whole = well_formed("\n".join([*rows, ""]))
    pieces = (whole[start : start + BLOCK_LENGTH] for start in range(0, len(whole), BLOCK_LENGTH))
    blocks = split_text(pieces, tokenizer, PLAIN_LOOPS, ends_line=True)
    block = merge(list(join_phrases(blocks, tokenizer)))
    places, keys = dictionary_of(block.words)
    is_end = block.ids == LINE_END
    ends = np.flatnonzero(is_end)
    lines = np.cumsum([row.count("\n") + 1 for row in rows])
    starts = np.append(0, ends[lines - 1] + 1 - lines)
    return Split(keys.to_pylist(), places.take(block.ids[~is_end]), starts)


def by_chunks(
    texts: list[str], keys_of: Callable[[str], list[str]], may_go_on: Callable[[str], bool]
) -> Split:
    """Cuts the texts at the spaces that no key crosses, and reads each distinct chunk once."""
    chunks = " ".join(texts).split(" ")
    edges = np.cumsum([0, *(text.count(" ") + 1 for text in texts)])
    if unfinished := set(filter(may_go_on, set(chunks))):
        goes_on = np.fromiter(map(unfinished.__contains__, chunks), np.bool_)
        goes_on[edges[1:] - 1] = False
        for first, last in np.flatnonzero(np.diff(goes_on, prepend=False)).reshape(-1, 2).tolist():
            chunks[first : last + 1] = " ".join(chunks[first : last + 1]), *[""] * (last - first)
    distinct, places = numbered(chunks)
    read = gathered(list(map(keys_of, distinct)))
    sizes = np.diff(read.starts)[places]
    starts = np.append(0, np.cumsum(sizes))
    shifts = np.repeat(read.starts[places] - starts[:-1], sizes)
    return Split(read.keys, read.places[shifts + np.arange(len(shifts))], starts[edges])
