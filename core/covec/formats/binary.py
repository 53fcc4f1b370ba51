"""Vectors as raw floats: `word2vec-binary`, and Stanford's factors as `glove-binary`."""

import itertools
import logging
import os
import re
from typing import IO

import numpy as np

from covec.contract.errors import CovecError
from covec.formats.exported import ExportedVersion, require_separable
from covec.formats.foreign import MAX_WORD_BYTES, ForeignFile
from covec.formats.staged import StagedVectors, require_shape, rows_per_block
from covec.formats.text import HEADER
from covec.formats.vocab import Vocabulary

_SIDES = (("W", "b"), ("C", "b_context"))
_TEXT_ROW = re.compile(rb"\s*\S+([ \t]+[-+.0-9eE]+)+[ \t\r]*(\n|\Z)")

log = logging.getLogger(__name__)


def _add_whole_rows(staged: StagedVectors, data: bytes, dim: int, promised: int) -> bytes:
    """Add the word2vec rows that `data` holds in full, and give back what follows them."""
    source, words = staged.source, staged.words
    first, at, vectors = len(words) + 1, 0, []
    while len(words) < promised:
        space = data.find(b" ", at, at + MAX_WORD_BYTES + 2)
        if space < 0 and len(data) - at >= MAX_WORD_BYTES + 2:
            problem = f"no word ends within {MAX_WORD_BYTES} bytes; the file is damaged"
            raise source.refusal(f"row {len(words) + 1}", problem)
        if space < 0 or (end := space + 1 + 4 * dim) > len(data):
            break
        # The C tool ends each row with a line feed, and gensim does not.
        words.append(source.word(data[at:space].removeprefix(b"\n"), "row", len(words) + 1))
        vectors.append(data[space + 1 : end])
        at = end
    if vectors:
        rows = np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dim)
        staged.add_floats("vectors", rows, "row", range(first, len(words) + 1))
    return data[at:]


def read_word2vec_binary(staged: StagedVectors) -> None:
    source = staged.source
    blocks = source.blocks()
    line, _, body = next(blocks).partition(b"\n")
    if not (header := HEADER.fullmatch(line.removeprefix(b"\xef\xbb\xbf"))):
        raise source.mismatch("it does not start with a `V d` header")
    promised, dim = int(header[1]), int(header[2])
    require_shape(source, "line 1", dim, promised)
    # Text with three characters a number has just the size of float32, and would be misread.
    if not source.looks_binary and _TEXT_ROW.match(body):
        raise source.mismatch("its rows are text; use --format word2vec")
    rest = b""
    for block in itertools.chain([body], blocks):
        rest = _add_whole_rows(staged, rest + block, dim, promised)
        if len(staged.words) == promised and (rest := rest.strip()):
            problem = f"the header promises only {promised} rows; correct it"
            raise source.refusal(f"row {promised + 1}", problem)
    if len(staged.words) < promised:
        problem = f"the file ends, but its header promises {promised} rows; it is cut short"
        raise source.refusal(f"row {len(staged.words) + 1}", problem)


def write_word2vec_binary(file: IO[bytes], exported: ExportedVersion) -> None:
    require_separable(exported.words, "word2vec-binary")
    file.write(b"%d %d\n" % (exported.size, exported.version.dim))
    for ids, vectors in exported.rows():
        rows = zip(exported.words[ids], vectors.astype("<f4"), strict=True)
        file.write(b"".join(b"%s %s\n" % (word.encode(), row.tobytes()) for word, row in rows))


def _row_width(source: ForeignFile, file_bytes: int, size: int) -> int:
    """d + 1, from the file's size. There is no header, so other formats are ruled out first."""
    source.reject_other_file_type()
    if not source.looks_binary and len(source.head.split()) > 1:
        raise source.mismatch("it is text; try --format glove or word2vec")
    if HEADER.fullmatch(source.head.partition(b"\n")[0]):
        raise source.mismatch("it has a `V d` header; use --format word2vec-binary")
    values = np.frombuffer(source.head, "<f8", len(source.head) // 8)
    # Two small int32 ids read as a float64 this close to zero.
    if len(values) and ((values[::2] > 0) & (values[::2] < 1e-100)).all():
        raise source.mismatch("it holds word ids; use --format cooccurrence")
    width, extra = divmod(file_bytes, 2 * size * 8)
    if extra:
        raise source.refusal(
            f"row {file_bytes // (8 * (width + 1)) + 1}",
            f"its {file_bytes} bytes are not two rows of float64 for each of {size} words; "
            "it is cut short, or --vocab is not the one that it was trained with",
        )
    require_shape(source, "row 1", width - 1)
    return width


def read_glove_binary(staged: StagedVectors, vocabulary: Vocabulary) -> None:
    size = len(vocabulary.words)
    with staged.source.seekable() as file:
        width = _row_width(staged.source, file.seek(0, os.SEEK_END), size)
        step = rows_per_block(8 * width)
        for start in range(0, size, step):
            ids = np.arange(start, min(start + step, size))
            sides = np.empty((2, len(ids), width), "<f8")
            for side, first in zip(sides, (start, size + start), strict=True):
                file.seek(8 * width * first)
                side[:] = np.frombuffer(file.read(side.nbytes), "<f8").reshape(side.shape)
            fitted = sides.any(axis=(0, 2))  # an export gives zeros to a word that had no pairs
            ids = ids[fitted]
            staged.words += [vocabulary.words[at] for at in ids]
            staged.add("counts", vocabulary.frequencies[ids])
            for (factor, bias), rows, numbers in zip(
                _SIDES, sides[:, fitted], (ids + 1, size + ids + 1), strict=True
            ):
                staged.add_floats(factor, rows[:, :-1], "row", numbers.tolist())
                staged.add_floats(bias, rows[:, -1], "row", numbers.tolist())
    if blank := size - len(staged.words):
        log.warning("left out %d words whose factors and biases are all zero", blank)


def write_glove_binary(file: IO[bytes], exported: ExportedVersion, words: list[str]) -> None:
    """A row for each of `words`, so that one `vocab` file fits the counts and the factors.

    The version holds them in the same order, less those that had no pairs, whose rows are zero.
    """
    version, known = exported.version, set(exported.words)
    places = np.flatnonzero([word in known for word in words])
    if [words[place] for place in places] != exported.words:
        raise CovecError(f"version {version.number} orders its words unlike its counts; use npz")
    for factor, bias in _SIDES:
        biases, taken, written = version.read(bias)[exported.kept], 0, 0
        for rows in exported.chunks(factor):
            ids = slice(taken, taken + len(rows))
            end = len(words) if ids.stop == exported.size else places[ids][-1] + 1
            padded = np.zeros((end - written, version.dim + 1), "<f8")
            padded[places[ids] - written] = np.column_stack([rows, biases[ids]])
            file.write(padded.tobytes())
            taken, written = ids.stop, end
