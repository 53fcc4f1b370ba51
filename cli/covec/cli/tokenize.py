"""covec tokenize: shows the tokens that training would see."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from covec.cli.flags import flags
from covec.cli.output import printable
from covec.settings.declaring import Chosen
from covec.settings.reading import Reading
from covec.settings.training import Tokenizing

if TYPE_CHECKING:
    from covec.train.ingest.pieces import TokenPiece

_TOKENS_A_WRITE = 1 << 18


@click.command()
@click.argument("corpus", nargs=-1, required=True)
@flags(Tokenizing, Reading)
def tokenize(corpus: tuple[str, ...], **options: object) -> None:
    """Print the tokens of CORPUS, a line for a line.

    CORPUS is files, folders, globs or URLs, or - for standard input.
    """
    from covec.io.addresses import STANDARD_STREAM
    from covec.io.notices import once_each
    from covec.io.rows import find_inputs
    from covec.train.ingest.parts import read_part, read_sources, standard_input
    from covec.train.ingest.pieces import report_skipped
    from covec.train.ingest.tokenizer_choice import (
        make_tokenizer,
        suited_to_files,
        suited_to_stream,
    )

    reading, asked = Chosen(options).over(Reading()), Chosen(options).over(Tokenizing())
    chosen = make_tokenizer(asked.tokenizer, asked.keep_case, asked.phrases)
    files = list(dict.fromkeys(find_inputs(corpus)))
    stored = [file for file in files if file.address != STANDARD_STREAM]

    def pieces() -> Iterator["TokenPiece"]:
        too_long = nulls = 0
        with once_each():
            tokenizer = suited_to_files(chosen, stored, reading)
            piped = standard_input(reading, tokenizer.is_verbatim)
            if stored != files:
                tokenizer, piped = suited_to_stream(tokenizer, piped)
            for file in files:
                if file.address == STANDARD_STREAM:
                    own = read_sources(piped, tokenizer)
                else:
                    own = read_part(file, None, reading, tokenizer)
                for piece in own:
                    too_long, nulls = too_long + piece.too_long, nulls + piece.nulls
                    yield piece
        report_skipped(too_long, nulls)

    for lines in _as_text(pieces(), escape=sys.stdout.isatty()):
        sys.stdout.buffer.write(lines)
    sys.stdout.buffer.flush()


def _as_text(pieces: Iterable["TokenPiece"], *, escape: bool) -> Iterator[bytes]:
    """UTF-8, with a space between the tokens of a line."""
    import numpy as np

    one_line = str.maketrans({"\n": "\\n", "\r": "\\r"})  # a ready token may hold a line end
    in_line = False
    for piece in pieces:
        shown = (printable(w) if escape else w.translate(one_line) for w in piece.words.tolist())
        words = [word.encode() for word in shown]
        # Each word bare, then each after a space, then the line end, which id -1 indexes.
        spellings = np.array([*words, *(b" " + word for word in words), b"\n"], object)
        for start in range(0, len(piece.ids), _TOKENS_A_WRITE):
            ids = piece.ids[start : start + _TOKENS_A_WRITE]
            is_word = ids >= 0
            is_spaced = is_word & np.append(in_line, is_word[:-1])
            yield b"".join(spellings[ids + len(words) * is_spaced].tolist())
            in_line = bool(is_word[-1])


COMMANDS = [tokenize]
