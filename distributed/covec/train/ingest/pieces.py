"""Gathers blocks into the pieces that are stored."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from covec.text.blocks import Flags, Ids, TokenBlock, merge, renumber, taken
from covec.text.joining import join_phrases
from covec.text.tokenizer import MAX_TOKEN_LENGTH, Tokenizer
from covec.train.cluster.threads import concurrently
from covec.train.ingest.splitting_kernels import tally

log = logging.getLogger(__name__)

# A piece closes at whichever comes first. Together they bound a reader's memory.
PIECE_TOKENS = 2_500_000
PIECE_WORD_BYTES = 3 << 20  # of the blocks' dictionaries
PIECE_BLOCKS = 4096


@dataclass(frozen=True, eq=False)
class TokenPiece:
    ids: Ids  # places in `words`, or LINE_END; the last line may go on in the next piece
    words: pa.Array  # each occurs, and is here twice only if once capitalised
    frequencies: NDArray[np.int64]
    too_long: int  # tokens dropped for their length
    nulls: int  # rows skipped
    capitalised: Flags | None = None  # for each of `words`, if the tokeniser counts capitals
    ready: int = 0  # tokens that came in lists


def gather(blocks: Iterable[TokenBlock], tokenizer: Tokenizer) -> Iterator[TokenPiece]:
    batches = _batches(join_phrases(blocks, tokenizer))
    return concurrently(partial(piece_of, batch, tokenizer) for batch in batches)


def _batches(blocks: Iterable[TokenBlock]) -> Iterator[list[TokenBlock]]:
    held: list[TokenBlock] = []
    tokens = word_bytes = 0
    for block in blocks:
        if not (len(block.ids) or block.too_long or block.nulls):
            continue
        if tokens >= PIECE_TOKENS or word_bytes >= PIECE_WORD_BYTES or len(held) >= PIECE_BLOCKS:
            yield held
            held, tokens, word_bytes = [], 0, 0
        held.append(block)
        tokens += len(block.ids)
        word_bytes += block.words.nbytes
    if held:
        yield held


def piece_of(blocks: list[TokenBlock], tokenizer: Tokenizer) -> TokenPiece:
    block = merge(blocks)
    ids, words, frequencies = block.ids, block.words, np.zeros(len(block.words), np.int64)
    tally(ids, frequencies)
    occurs = frequencies > 0
    if not occurs.all():
        ids, words = renumber(ids, np.cumsum(occurs) - 1), taken(words, np.flatnonzero(occurs))
    capitalised = block.capitalised[occurs] if tokenizer.counts_capitals else None
    frequencies = frequencies[occurs]
    return TokenPiece(
        ids, words, frequencies, block.too_long, block.nulls, capitalised, block.ready
    )


def block_of(piece: TokenPiece) -> TokenBlock:
    words, capitalised = piece.words, piece.capitalised
    if capitalised is None:
        capitalised = np.zeros(len(words), np.bool_)
    return TokenBlock(piece.ids, words, capitalised, piece.too_long, piece.nulls, piece.ready)


def report_skipped(too_long: int, nulls: int) -> None:
    if too_long:
        tokens = "1 token" if too_long == 1 else f"{too_long:,} tokens"
        log.warning("Dropped %s longer than %d characters", tokens, MAX_TOKEN_LENGTH)
    if nulls:
        log.warning("Skipped %s", "1 null row" if nulls == 1 else f"{nulls:,} null rows")
