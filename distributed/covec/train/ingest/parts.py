"""Reads a part of a file, standard input or rows from Python as pieces of token ids."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, cast

from covec.contract.errors import BadInputError
from covec.io import texts
from covec.io.addresses import STANDARD_STREAM
from covec.io.files import InputFile
from covec.io.listing import FoundFile
from covec.io.notices import notify
from covec.io.parts import Part, open_part
from covec.settings.reading import Reading
from covec.text.blocks import TokenBlock
from covec.text.segmentation import is_written_without_spaces
from covec.text.splitting import Row, split_rows, split_text
from covec.text.tokenizer import Tokenizer
from covec.train.ingest.pieces import TokenPiece, gather
from covec.train.ingest.splitting_kernels import COMPILED_LOOPS

_HEAD_LENGTH = 1 << 13  # characters that show how a source uses spaces


class Source(NamedTuple):
    """The text of a file, a part of one or a Python collection. It can be read once."""

    name: str
    rows: Iterator[Row]
    is_plain: bool = False  # whether the rows are blocks of plain text, cut anywhere
    ends_line: bool = True

    def peek(self, length: int) -> tuple[str, "Source"]:
        """About so many characters from the start, and the source with nothing consumed."""
        taken, size = [], 0
        for row in self.rows:
            taken.append(row)
            if (size := size + 1 + len(row or "") * (8 if isinstance(row, list) else 1)) >= length:
                break
        joint = "" if self.is_plain else "\n"
        head = joint.join(row[:length] for row in taken if isinstance(row, str))
        return head[:length], self._replace(rows=chain(taken, self.rows))


def file_source(file: InputFile, as_items: bool = False) -> Source:
    """`as_items` is for a tokeniser that splits at white space only: see `texts.read_rows`."""
    if texts.is_table(file):
        return Source(file.name, texts.read_rows(file, as_items=as_items))
    blocks = texts.plain_text(file, as_items=as_items)
    return Source(file.name, blocks, is_plain=True, ends_line=file.stop is None)


def python_source(rows: Iterable[object], as_items: bool = False) -> Source:
    return Source("the corpus", texts.python_rows(rows, as_items=as_items))


def standard_input(reading: Reading, as_items: bool) -> Iterator[Source]:
    files = open_part(FoundFile(STANDARD_STREAM, 0, ""), None, reading)
    return (file_source(file, as_items) for file in files)


def read_sources(sources: Iterable[Source], tokenizer: Tokenizer) -> Iterator[TokenPiece]:
    return gather(chain.from_iterable(_blocks(each, tokenizer) for each in sources), tokenizer)


def read_part(
    found: FoundFile, part: Part, reading: Reading, tokenizer: Tokenizer
) -> Iterator[TokenPiece]:
    """A part's pieces, if it has any. Those of all parts, in order, are the file's tokens."""
    files = open_part(found, part, reading, may_cut_lines=tokenizer.may_cut_lines)
    return read_sources((file_source(file, tokenizer.is_verbatim) for file in files), tokenizer)


def read_rows(rows: Iterable[object], tokenizer: Tokenizer) -> Iterator[TokenPiece]:
    return read_sources([python_source(rows, tokenizer.is_verbatim)], tokenizer)


def blocks_of(file: InputFile, tokenizer: Tokenizer) -> Iterator[TokenBlock]:
    return _blocks(file_source(file, tokenizer.is_verbatim), tokenizer)


def _blocks(source: Source, tokenizer: Tokenizer) -> Iterator[TokenBlock]:
    if mismatch := tokenizer.library_mismatch():
        raise BadInputError(mismatch)
    if tokenizer.makes_words and not tokenizer.segments:
        source = source._replace(rows=_noting_clauses(source))
    if not source.is_plain:
        return split_rows(source.rows, tokenizer, COMPILED_LOOPS)
    blocks = cast(Iterator[str], source.rows)
    return split_text(
        blocks, tokenizer, COMPILED_LOOPS, ends_line=source.ends_line, keeps_segmented=True
    )


def _noting_clauses(source: Source) -> Iterator[Row]:
    """The rows, with a notice if whole clauses are about to be taken for words."""
    head, source = source.peek(_HEAD_LENGTH)
    is_noted = is_written_without_spaces(head)
    if source.is_plain:  # another language may start anywhere, and blocks are few
        for block in cast(Iterator[str], source.rows):
            is_noted = is_noted or is_written_without_spaces(block[-_HEAD_LENGTH:])
            yield block
    else:
        yield from source.rows
    if is_noted:
        notify(
            source.name,
            "it has text without spaces between words, and each clause was taken for a word; "
            "to cut it into words, train on the whole corpus with --tokenizer icu",
        )
