import numpy as np
import pytest

from covec.io import files, parts
from covec.io.listing import find_files
from covec.settings.reading import Reading
from covec.store.tokens import LINE_END
from covec.text import splitting
from covec.text.tokenizer import Tokenizer
from covec.train.ingest import pieces
from covec.train.ingest.parts import read_part


def _lines_of(token_pieces):
    lines = [[]]
    for piece in token_pieces:
        words = piece.words.tolist()
        spellings = (
            words if piece.capitalised is None else zip(words, piece.capitalised, strict=True)
        )
        assert piece.ids.dtype == np.int32 and len(set(spellings)) == len(words)
        counted = np.bincount(piece.ids[piece.ids != LINE_END], minlength=len(words))
        assert counted.all() and counted.tolist() == piece.frequencies.tolist()
        for id_ in piece.ids.tolist():
            if id_ == LINE_END:
                lines.append([])
            else:
                lines[-1].append(words[id_])
    assert lines.pop() == [], "the last line has no end"
    return lines


def _read_pieces(path, tokenizer=None, **options):
    reading = Reading(**options)
    return [
        piece
        for source in find_files([path])
        for part in parts.plan_parts(source, reading)
        for piece in read_part(source, part, reading, tokenizer or Tokenizer.newest())
    ]


@pytest.fixture
def lines_of():
    """Turns pieces into lines of tokens, and checks each piece's dictionary on the way."""
    return _lines_of


@pytest.fixture
def read_pieces():
    """Reads a corpus as a job does: part by part."""
    return _read_pieces


@pytest.fixture
def read():
    return lambda *arguments, **options: _lines_of(_read_pieces(*arguments, **options))


@pytest.fixture
def shrink(monkeypatch):
    """Makes blocks, parts and pieces tiny, so that their edges fall everywhere in a short text."""

    def to(block, part, piece):
        monkeypatch.setattr(files, "BLOCK_BYTES", block)
        monkeypatch.setattr(splitting, "BLOCK_LENGTH", max(block, 4))
        monkeypatch.setattr(parts, "PART_BYTES", part)
        monkeypatch.setattr(pieces, "PIECE_TOKENS", piece)

    return to
