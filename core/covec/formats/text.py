"""Vectors as text: `glove`, and `word2vec`, which is the same under a `V d` header."""

import itertools
import logging
import re
from collections import Counter
from functools import cache
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.formats.exported import ExportedVersion, bom_if_needed, require_separable
from covec.formats.foreign import MAX_LINE_BYTES, ForeignFile, quoted
from covec.formats.staged import StagedVectors, require_shape
from covec.formats.vocab import UNKNOWN
from covec.store.quantization import to_float16

HEADER = re.compile(rb"\s*([0-9]{1,30})\s+([0-9]{1,30})\s*")

_TAB_BEFORE_VALUE = re.compile(rb"[^\t]+\t\s*[-+.]*[0-9]")
_NUMBER_LIKE = re.compile(rb"([-+]|\xe2\x88\x92)?[.,]?[0-9][-+.,0-9eE]*")  # or nearly a number
_SAMPLE_ROWS = 20

log = logging.getLogger(__name__)

Lines = list[tuple[int, bytes]]


class _Layout(NamedTuple):
    is_aligned: bool  # rows are indented to form columns
    tab_ends_word: bool
    tabs_are_spaces: bool  # a space follows the word, and tabs part the values


def _floats(text: bytes) -> NDArray[np.float32] | None:
    """Numbers between single spaces, or None. Arrow parses all at once, given their offsets."""
    spaces = np.flatnonzero(np.frombuffer(b" " + text + b" ", np.uint8) == ord(" "))
    offsets = spaces - np.arange(len(spaces))
    buffers = pa.py_buffer(offsets), pa.py_buffer(text.translate(None, b" "))
    fields = pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)
    try:
        return np.asarray(np.from_dlpack(fields.cast(pa.float32())), np.float32)
    except pa.ArrowInvalid:
        return None


def _fault(source: ForeignFile, number: int, problem: str) -> BadInputError:
    if source.looks_binary:
        return source.mismatch("it is not text; try --format word2vec-binary or glove-binary")
    return source.refusal(f"line {number}", problem)


def _is_rest_of_word(extra: list[bytes], values: list[bytes]) -> bool:
    """Whether a row's surplus fields are part of its word, as in `. . .`, and not damage."""
    numbers = list(filter(_NUMBER_LIKE.fullmatch, extra))
    if not all(map(bytes.isdigit, numbers)) or len(numbers) > max(1, len(values) // 2):
        return False
    # The 15 of `phone 15` stands out only among values that are written otherwise.
    return not numbers or not any(value.lstrip(b"-").isdigit() for value in values)


def _word_and_fields(line: bytes, dim: int, layout: _Layout) -> tuple[bytes, list[bytes]]:
    """A row of `dim` values, whose word may hold spaces or be one."""
    word, tail = _split_word(line, layout)
    fields = tail.split()
    if layout.tab_ends_word and b"\t" in line.rstrip():
        return word, fields
    indent = len(line) - len(line.lstrip(b" "))
    if len(fields) == dim - 1 and indent and not layout.is_aligned and _NUMBER_LIKE.match(word):
        return b" " * max(1, indent - 1), [word.strip(), *fields]
    if len(fields) > dim and _is_rest_of_word(fields[:-dim], fields[-dim:]):
        return line.lstrip(b" ").rsplit(None, dim)[0], fields[-dim:]
    return word, fields


def _values(
    source: ForeignFile, number: int, word: bytes, fields: list[bytes], dim: int
) -> NDArray[np.float32]:
    """One row's values, or an error that says what is wrong."""
    values = _floats(b" ".join(fields)) if fields else np.empty(0, np.float32)
    if values is None:
        field = next(field for field in fields if _floats(field) is None)
        problem = f"{quoted(field)} is not a number; write a word, then numbers such as -0.25"
        raise _fault(source, number, f"{problem}, with spaces or tabs between")
    if len(values) != dim:
        problem = f"{quoted(word)} has {len(values)} values where {dim} are expected"
        raise _fault(source, number, f"{problem}; the file is cut short or damaged")
    return values


def _split_word(line: bytes, layout: _Layout) -> tuple[bytes, bytes]:
    """A row's word and the text of its values. Only a tab shows for sure where a word ends."""
    if layout.tab_ends_word and b"\t" in line.rstrip():
        word, _, tail = line.partition(b"\t")
        return word.strip(b" ") or word, tail.replace(b"\t", b" ").strip()
    word, _, tail = line.lstrip(b" ").partition(b" ")
    return word, tail.strip()


def _add_rows(staged: StagedVectors, lines: Lines, dim: int, layout: _Layout) -> None:
    source, numbers = staged.source, [number for number, _ in lines]
    words, texts = zip(*(_split_word(line, layout) for _, line in lines), strict=True)
    values = None
    if all(text.count(b" ") == dim - 1 for text in texts):
        values = _floats(b" ".join(texts))
    if values is None:
        words, fields = zip(
            *(_word_and_fields(line, dim, layout) for _, line in lines), strict=True
        )
        rows = zip(numbers, words, fields, strict=True)
        values = np.stack([_values(source, *row, dim) for row in rows])
    staged.words += map(source.word, words, itertools.repeat("line"), numbers)
    staged.add_floats("vectors", values.reshape(-1, dim), "line", numbers)


def _check_ending(source: ForeignFile, number: int, line: bytes, dim: int) -> None:
    """With no final line feed, only the digits can show that the last value was cut."""
    *others, last = (len(field.partition(b".")[2]) for field in line.split()[-dim:])
    if len(others) > 1 and len(set(others)) == 1 and last < others[0] >= 4:
        problem = "the file is cut short in its last value; if it is whole, add a line end"
        raise source.refusal(f"line {number}", problem)
    log.warning("%s has no final line end; if it was cut short, its last value is wrong", source)


def _tab_ends_word(rows: list[bytes], dim: int) -> bool:
    """Whether the first tab follows the word, as in `phone 15⇥0.5`, and not a value."""
    heads, _, tails = zip(*(row.partition(b"\t") for row in rows), strict=True)
    last_parts = [(head.split()[1:] or [b""])[-1] for head in heads]
    if not all(map(_NUMBER_LIKE.fullmatch, last_parts)):
        return True
    if dim:
        return len(tails[0].split()) == dim
    # A whole number belongs to the word if the values are not whole.
    return all(map(bytes.isdigit, last_parts)) and b"." in b"".join(tails)


def _layout_of(lines: Lines, dim: int) -> _Layout:
    """As the first rows show it. `dim` is the header's, or 0."""
    sample = [line for _, line in lines[:_SAMPLE_ROWS]]
    tabbed = list(filter(_TAB_BEFORE_VALUE.match, sample))
    has_tabs = 2 * len(tabbed) > len(sample) or tabbed[:1] == sample[:1]
    tab_ends_word = has_tabs and _tab_ends_word(tabbed, dim)
    is_aligned = 2 * sum(line[:1] == b" " for _, line in lines) > len(lines)
    return _Layout(is_aligned, tab_ends_word, has_tabs and not tab_ends_word)


def _headerless_dim(source: ForeignFile, lines: Lines, layout: _Layout) -> int:
    number, line = lines[0]
    rows = [_split_word(line, layout)[1].split() for _, line in lines[:_SAMPLE_ROWS]]
    # Rows whose word holds a space, or is one, do not count.
    plain = [
        row
        for row, (_, line) in zip(rows, lines, strict=False)
        if row and (layout.is_aligned or line[:1] != b" ") and all(map(_NUMBER_LIKE.fullmatch, row))
    ]
    dim = Counter(map(len, plain or rows[:1])).most_common(1)[0][0]
    if dim == 0:
        problem = f"{quoted(line)} is not a word and its values, with spaces or tabs between"
        raise _fault(source, number, problem)
    if dim == 1 and all(line.split()[-1].isdigit() for _, line in lines):
        raise source.mismatch("its lines hold words and counts; use --format vocab")
    require_shape(source, f"line {number}", dim)
    return dim


def _starts_with_column_numbers(lines: Lines) -> bool:
    """pandas writes the header `word 0 1 2`, which would pass for a word and its vector."""
    if len(lines) < 2 or b"." not in lines[1][1]:
        return False
    fields = lines[0][1].split()
    numbers = fields if fields[:1] == [b"0"] else fields[1:]
    return len(numbers) > 2 and numbers == [b"%d" % at for at in range(len(numbers))]


def read_text(staged: StagedVectors) -> None:
    source = staged.source
    batches = source.lines()
    first: Lines = []
    while len(first) <= _SAMPLE_ROWS and sum(len(line) for _, line in first) < MAX_LINE_BYTES:
        if not (lines := next(batches, [])):
            break
        first += lines
    promised, dim = None, 0
    if first and (header := HEADER.fullmatch(first[0][1])):
        promised, dim = int(header[1]), int(header[2])
        require_shape(source, f"line {first[0][0]}", dim, promised)
        first = first[1:] or next(batches, [])
    elif b"\r" in source.head.strip() and b"\n" not in source.head and not source.looks_binary:
        raise source.refusal("line 1", "lines end with a lone carriage return; save it with LF")
    elif first and source.format == "word2vec":
        raise source.mismatch("it does not start with a `V d` header; try --format glove")
    elif _starts_with_column_numbers(first):
        log.warning("%s: took line %d, which counts 0, 1, 2, for a header", source, first[0][0])
        first = first[1:]
    if not first:
        raise BadInputError(f"{source} holds no vectors: row 1 is missing")

    layout = _layout_of(first, dim)
    for lines in itertools.chain([first], batches):
        if layout.tabs_are_spaces:
            lines = [(number, line.replace(b"\t", b" ")) for number, line in lines]
        dim = dim or _headerless_dim(source, lines, layout)
        _add_rows(staged, lines, dim, layout)
        if promised and len(staged.words) > promised and staged.words[promised:] != [UNKNOWN]:
            problem = f"the header promises only {promised} rows; correct it"
            raise source.refusal(f"row {promised + 1}", problem)
    if promised and len(staged.words) < promised:
        problem = f"the file ends, but its header promises {promised} rows; it is cut short"
        raise source.refusal(f"row {len(staged.words) + 1} (line {lines[-1][0] + 1})", problem)
    if source.is_unterminated:
        _check_ending(source, *lines[-1], dim)
    if all(len(word) > 2 and word[0] == word[-1] == '"' for word in staged.words):
        log.warning("%s: every word is in quotes, which stay part of it; save it without", source)
    if not layout.tab_ends_word and (spaced := [word for word in staged.words if " " in word]):
        log.warning(
            "%s: %d word(s) hold a space, such as %s", source, len(spaced), quoted(spaced[0])
        )


def write_glove(file: IO[bytes], exported: ExportedVersion) -> None:
    require_separable(exported.words, "glove")
    file.write(bom_if_needed(exported.words[0]))
    _write_rows(file, exported)


def write_word2vec(file: IO[bytes], exported: ExportedVersion) -> None:
    require_separable(exported.words, "word2vec")
    file.write(b"%d %d\n" % (exported.size, exported.version.dim))
    _write_rows(file, exported)


@cache
def _float16_texts() -> pa.Array:
    """Every float16 as text, by its bits."""
    return pa.array(np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(str))


def decimal_rows(vectors: NDArray[np.float32], separator: str, dtype: str) -> list[str]:
    """Each row in the fewest digits that read back as the same float32 or float16."""
    dim = vectors.shape[1]
    if dtype == "float16":
        fields = _float16_texts().take(to_float16(vectors).ravel().view(np.uint16))
    else:
        fields = pa.array(vectors.ravel()).cast(pa.string())
    if dim == 1:  # a lone whole number would make the row a header, or a `vocab` entry
        fields = pc.replace_substring_regex(fields, r"^([0-9]+)$", r"\1.0")
    rows = pa.ListArray.from_arrays(np.arange(0, len(fields) + 1, dim), fields)
    return pc.binary_join(rows, separator).to_pylist()


def _write_rows(file: IO[bytes], exported: ExportedVersion) -> None:
    for ids, vectors in exported.rows():
        lines = zip(exported.words[ids], decimal_rows(vectors, " ", exported.dtype), strict=True)
        file.write("".join(f"{word} {values}\n" for word, values in lines).encode())
