"""Reads a part of a file, standard input or rows from Python as pieces of token ids."""

from collections.abc import Iterable, Iterator
from itertools import chain

from covec.io import texts
from covec.io.addresses import STANDARD_STREAM
from covec.io.files import InputFile
from covec.io.listing import FoundFile
from covec.io.parts import Part, open_part
from covec.settings.reading import Reading
from covec.text.blocks import TokenBlock
from covec.text.splitting import split_rows, split_text
from covec.text.tokenizer import Tokenizer
from covec.train.ingest.pieces import TokenPiece, gather
from covec.train.ingest.splitting_kernels import COMPILED_LOOPS


def read_part(
    found: FoundFile, part: Part, reading: Reading, tokenizer: Tokenizer
) -> Iterator[TokenPiece]:
    """A part's pieces, if it has any. Those of all parts, in order, are the file's tokens."""
    files = open_part(found, part, reading, may_cut_lines=not tokenizer.phrases)
    return gather(chain.from_iterable(blocks_of(file, tokenizer) for file in files), tokenizer)


def read_standard_input(reading: Reading, tokenizer: Tokenizer) -> Iterator[TokenPiece]:
    return read_part(FoundFile(STANDARD_STREAM, 0, ""), None, reading, tokenizer)


def read_rows(rows: Iterable[object], tokenizer: Tokenizer) -> Iterator[TokenPiece]:
    return gather(split_rows(texts.python_rows(rows), tokenizer, COMPILED_LOOPS), tokenizer)


def blocks_of(file: InputFile, tokenizer: Tokenizer) -> Iterator[TokenBlock]:
    if texts.is_table(file):
        return split_rows(texts.read_rows(file), tokenizer, COMPILED_LOOPS)
    return split_text(
        texts.plain_text(file), tokenizer, COMPILED_LOOPS, ends_line=file.stop is None
    )
