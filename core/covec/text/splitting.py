"""Text and rows to blocks of ids, with no Python loop over a text's tokens.

Text is cut after every ASCII separator, into pretokens such as "word " and "word\\n", and the
distinct ones are found. A short ASCII pretoken is a token already. Only the others go to the
tokeniser, so that stays the one definition of a token.
"""

import io
import operator
import string
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, compress, groupby, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covec.text.blocks import (
    Flags,
    Ids,
    TokenBlock,
    dictionary_of,
    empty_block,
    sliced_strings,
    start_with_capitals,
    string_array,
    string_parts,
)
from covec.text.bulk import numbered
from covec.text.characters import lower_case
from covec.text.segmentation import is_segmented
from covec.text.splitters import Splitter
from covec.text.tokenizer import LINE_END, MAX_TOKEN_LENGTH, Tokenizer

Row = str | list[str] | None  # text, ready tokens, or a null
Step = Callable[[], TokenBlock]  # no step depends on another

BLOCK_LENGTH = 1 << 20  # characters
_LEAST_JUDGED = 1000
_USUAL_SEPARATORS = "\xa0–—’“”"  # as spaces, they leave the pretokens around them plain ASCII


def _pretokens(text: str, table: bytes, separators: str) -> tuple[Ids, pa.Array]:
    """Each pretoken's index among the distinct ones, and those. Separators become spaces."""
    for separator in separators:
        text = text.replace(separator, " " * len(separator.encode()))
    utf8 = text.encode(errors="replace").translate(table) + b" "
    codes = np.frombuffer(utf8, np.uint8)
    ends = np.flatnonzero((codes == ord(" ")) | (codes == ord("\n")))
    offsets = np.zeros(len(ends) + 1, np.int32)
    np.add(ends, 1, out=offsets[1:], casting="unsafe")
    return dictionary_of(sliced_strings(utf8, offsets))


def _expand(places: Ids, expansions: Ids, starts: Ids) -> Ids:
    """expansions[starts[p] : starts[p + 1]] for each p of `places`, end to end."""
    sizes = np.diff(starts).take(places)
    ends = np.cumsum(sizes, dtype=np.int32)
    shifts = np.repeat(starts[1:].take(places) - ends, sizes)
    return expansions.take(shifts + np.arange(len(shifts), dtype=np.int32))


class Loops(NamedTuple):
    """The steps that visit every pretoken. Training has compiled ones; a server has no compiler."""

    pretokens: Callable[[str, bytes, str], tuple[Ids, pa.Array]]
    expand: Callable[[Ids, Ids, Ids], Ids]
    run: Callable[[Iterable[Step]], Iterator[TokenBlock]] = partial(map, operator.call)


PLAIN_LOOPS = Loops(_pretokens, _expand)


def split_text(
    texts: Iterable[str],
    tokenizer: Tokenizer,
    loops: Loops,
    *,
    ends_line: bool,
    keeps_segmented: bool = False,
) -> Iterator[TokenBlock]:
    """The tokens of consecutive texts, which may be cut anywhere and end lines with line feeds.

    With `keeps_segmented`, a text whose words have spaces between them already is cut no further.
    """
    return loops.run(_text_steps(texts, tokenizer, loops, ends_line, keeps_segmented))


def _text_steps(
    texts: Iterable[str], tokenizer: Tokenizer, loops: Loops, ends_line: bool, keeps_segmented: bool
) -> Iterator[Step]:
    held, last, reader = "", "\n", tokenizer
    for number, text in enumerate(filter(None, texts)):
        text, last = held + text, text[-1]
        # A file's short remainder is too little to judge, and goes with what came before.
        if keeps_segmented and tokenizer.segments and (not number or len(text) > _LEAST_JUDGED):
            reader = tokenizer.without_segmentation() if is_segmented(text) else tokenizer
        unfinished = tokenizer.splitter.unfinished(text)
        held = text[unfinished]
        if unfinished.start:
            yield partial(_split, text[: unfinished.start], reader, loops)
    if ends_line and last != "\n":
        held += "\n"
    if held:
        yield partial(_split, held, reader, loops)


def split_rows(rows: Iterable[Row], tokenizer: Tokenizer, loops: Loops) -> Iterator[TokenBlock]:
    """The tokens of a corpus's rows. Each but a null ends a line."""
    return loops.run(_row_steps(rows, tokenizer, loops))


def _row_steps(rows: Iterable[Row], tokenizer: Tokenizer, loops: Loops) -> Iterator[Step]:
    for batch in _batches(rows):
        if nulls := batch.count(None):
            yield partial(empty_block, nulls)
        present = (row for row in batch if row is not None)
        for is_text, alike in groupby(present, key=lambda row: isinstance(row, str)):
            if is_text:
                lines = _as_lines(map(str, alike))
                yield from _text_steps(
                    lines, tokenizer, loops, ends_line=True, keeps_segmented=True
                )
            else:
                yield from _ready_tokens(alike, tokenizer)


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += 8 + (sum(map(len, row), 4 * len(row)) if isinstance(row, list) else len(row or ""))
        if size >= BLOCK_LENGTH:
            yield batch
            batch, size = [], 0
    yield batch


def _as_lines(rows: Iterable[str]) -> Iterator[str]:
    """The rows as lines, in blocks. A long row is sliced, never copied whole."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for is_long, alike in groupby(rows, key=lambda row: len(row) > BLOCK_LENGTH):
        for text in (
            alike if is_long else ["\n".join(row.removesuffix("\n") for row in alike) + "\n"]
        ):
            for start in range(0, len(text), BLOCK_LENGTH):
                yield newlines.decode(text[start : start + BLOCK_LENGTH])
            if not text.endswith("\n"):
                yield newlines.decode("\n")


def _ready_tokens(rows: Iterable[Iterable[str]], tokenizer: Tokenizer) -> Iterator[Step]:
    tokens = chain.from_iterable(chain(filter(None, row), [""]) for row in rows)  # "" ends a line
    while batch := list(islice(tokens, BLOCK_LENGTH // 4)):
        yield partial(_ready_block, batch, tokenizer)


def _ready_block(tokens: list[str], tokenizer: Tokenizer) -> TokenBlock:
    block = _numbered_block(tokens, tokenizer)
    return replace(block, ready=int(np.count_nonzero(block.ids != LINE_END)))


def _numbered_block(tokens: list[str], tokenizer: Tokenizer) -> TokenBlock:
    """Of tokens among which an empty one ends a line."""
    kept = [token for token in tokens if len(token) <= MAX_TOKEN_LENGTH]
    places = {"": LINE_END}
    ids = np.array([places.setdefault(token, len(places) - 1) for token in kept], np.int32)
    words = string_array(list(places)[1:])
    return TokenBlock(ids, words, _capitalised(words, tokenizer), len(tokens) - len(kept))


def _capitalised(words: pa.Array, tokenizer: Tokenizer) -> Flags:
    if tokenizer.counts_capitals:
        return start_with_capitals(words)
    return np.zeros(len(words), np.bool_)


@lru_cache(maxsize=16)
def _byte_table(splitter: Splitter, lowers_case: bool) -> bytes:
    """Turns ASCII separators but the line feed into spaces, and folds ASCII case."""
    table = bytearray(range(256))
    for code in range(128):
        if chr(code) != "\n" and not splitter.tokens(chr(code)):
            table[code] = ord(" ")
        elif lowers_case and chr(code) in string.ascii_uppercase:
            table[code] = ord(chr(code).lower())
    return bytes(table)


def _split(text: str, tokenizer: Tokenizer, loops: Loops) -> TokenBlock:
    splitter = tokenizer.splitter
    if not splitter.splits_at_spaces:
        return _split_by_lines(text, tokenizer)
    if splitter.makes_words and "\u0338" in text:  # the only mark that joins a separator
        text = unicodedata.normalize("NFC", text)
    table = _byte_table(splitter, tokenizer.lowers_case and not tokenizer.counts_capitals)
    places, pretokens = loops.pretokens(
        text, table, _USUAL_SEPARATORS if tokenizer.makes_words else ""
    )
    expansions, starts, too_long = _read_pretokens(pretokens, tokenizer)
    dropped = int(too_long[places].sum()) if too_long.any() else 0
    return replace(expansions, ids=loops.expand(places, expansions.ids, starts), too_long=dropped)


def _split_by_lines(text: str, tokenizer: Tokenizer) -> TokenBlock:
    lines = map(tokenizer.splitter.tokens, text.split("\n"))
    return _numbered_block(list(chain.from_iterable([*line, ""] for line in lines))[:-1], tokenizer)


def _read_pretokens(pretokens: pa.Array, tokenizer: Tokenizer) -> tuple[TokenBlock, Ids, Ids]:
    """A block, of whose ids pretoken i stands for [starts[i], starts[i + 1]); starts; how many
    tokens each pretoken drops for their length."""
    codes, offsets = string_parts(pretokens)
    lengths = np.diff(offsets) - 1
    ends_line = codes[offsets[1:] - 1] == ord("\n")
    is_complex = lengths > MAX_TOKEN_LENGTH
    if tokenizer.makes_words:
        is_complex[np.searchsorted(offsets, np.flatnonzero(codes > 127), side="right") - 1] = True
    is_token = (lengths > 0) & ~is_complex

    complex_places = np.flatnonzero(is_complex)
    utf8 = codes.tobytes()
    spans = zip(offsets[complex_places].tolist(), offsets[complex_places + 1].tolist(), strict=True)
    # Case is lowered last, once the capitals have been seen.
    lowers_last = tokenizer.lowers_case and tokenizer.counts_capitals
    read = tokenizer.splitter.cased_tokens if lowers_last else tokenizer.splitter.tokens
    found = [read(utf8[start:stop].decode()) for start, stop in spans]
    owners = np.repeat(complex_places, np.fromiter(map(len, found), int))
    if tokenizer.segments:  # a pretoken is a whole paragraph, so most of the tokens are repeats
        written, places = numbered(chain.from_iterable(found))
    else:
        written, places = list(chain.from_iterable(found)), np.arange(len(owners), dtype=np.int32)
    tokens = list(map(lower_case, written)) if lowers_last else written
    is_short = np.fromiter(map(len, tokens), int) <= MAX_TOKEN_LENGTH
    fits = is_short[places]

    mask = pa.py_buffer(np.packbits(is_token, bitorder="little"))
    plain = pretokens.filter(pa.Array.from_buffers(pa.bool_(), len(pretokens), [None, mask]))
    plain = pc.ascii_rtrim(plain, " \n")
    initials = string_array([token[0] for token in compress(written, is_short)])
    if tokenizer.makes_words:  # the plain ones are ASCII, so one byte tells
        is_upper = codes[offsets[:-1][is_token]] - np.uint8(ord("A")) < 26
        capitalised = np.append(
            is_upper & tokenizer.counts_capitals, _capitalised(initials, tokenizer)
        )
    else:
        capitalised = _capitalised(pa.concat_arrays([plain, initials]), tokenizer)
    plain = pc.ascii_lower(plain) if lowers_last else plain
    words = pa.concat_arrays([plain, string_array(list(compress(tokens, is_short)))])
    pretoken_of = np.concatenate(
        [np.flatnonzero(is_token), owners[fits], np.flatnonzero(ends_line)]
    )
    ids = np.full(len(pretoken_of), LINE_END, np.int32)
    complex_ids = (len(plain) - 1 + np.cumsum(is_short))[places[fits]]
    ids[: len(plain) + len(complex_ids)] = np.append(np.arange(len(plain)), complex_ids)
    starts = np.zeros(len(pretokens) + 1, np.int32)
    np.cumsum(np.bincount(pretoken_of, minlength=len(pretokens)), out=starts[1:])
    too_long = np.bincount(owners[~fits], minlength=len(pretokens)).astype(np.int32)
    ids = ids[np.argsort(pretoken_of, kind="stable")]
    return TokenBlock(ids, words, capitalised), starts, too_long
