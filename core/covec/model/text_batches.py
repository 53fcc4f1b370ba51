"""Divides texts into batches of bounded size, so that embedding them takes bounded memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from covec.text.splitters import MAX_RUN_LENGTH
from covec.text.tokenizer import Tokenizer

_BYTES_AT_ONCE = 1 << 20  # in smaller batches, looking up the distinct tokens would dominate


def batches(
    texts: list[str], most_texts: int, tokenizer: Tokenizer
) -> Iterator[tuple[slice, Iterable[list[str]]]]:
    """Which texts each batch has, and its parts. Only a batch of one long text has several."""
    sizes = np.fromiter(map(_size, texts), np.int64, len(texts))
    ends, start = np.cumsum(sizes), 0
    while start < len(texts):
        fitting = int(ends.searchsorted(ends[start] - sizes[start] + _BYTES_AT_ONCE, "right"))
        if fitting == start:
            parts = parts_of(texts[start], tokenizer)
            yield slice(start, start := start + 1), ([part] for part in parts)
        else:
            rows = slice(start, start := min(fitting, start + most_texts))
            yield rows, [texts[rows]]


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def parts_of(text: str, tokenizer: Tokenizer) -> Iterator[str]:
    """Cut at line ends where there are any. Elsewhere a cut may part a phrase, but no token."""
    start, length = 0, max(_BYTES_AT_ONCE * len(text) // max(_size(text), 1), 2 * MAX_RUN_LENGTH)
    while len(text) - start > length:
        part = text[start : start + length]
        cut = part.rfind("\n") + 1
        if not cut and tokenizer.splitter.splits_at_spaces:
            cut = part.rfind(" ") + 1
        # The last resort leaves both sides of an endless run too long to be tokens.
        cut = cut or tokenizer.splitter.unfinished(part).start or length - MAX_RUN_LENGTH
        yield part[:cut]
        start += cut
    yield text[start:]
