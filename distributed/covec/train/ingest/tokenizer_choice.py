"""The tokeniser of a new corpus: from the user's flags, and from a sample of the text."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, TypeVar

from covec.contract.errors import BadInputError, CovecError
from covec.io import notices
from covec.io.files import open_file
from covec.io.listing import FoundFile
from covec.io.lists import read_list
from covec.io.parts import Part, open_part, plan_parts
from covec.settings.declaring import Location
from covec.settings.reading import Reading
from covec.text.huggingface import repeatable_definition
from covec.text.segmentation import is_segmented
from covec.text.tokenizer import MAX_TOKEN_LENGTH, NAMED_KINDS, PHRASE_JOINT, Tokenizer
from covec.train.ingest.parts import Source, file_source

Item = TypeVar("Item")

SAMPLE_LENGTH = 4 << 20  # characters
_PLACES, _SMALL_LOCAL_FILES = 16, 256  # the most that a sample is taken from
_SAMPLED_ROWS = 4096
_MAX_FETCHED_BYTES = 64_000_000  # of a remote file that can be read only as a whole
_MAX_DEFINITION_LENGTH = 64_000_000


def make_tokenizer(
    name: Location | None = None, keep_case: bool = False, phrases_path: Location | None = None
) -> Tokenizer:
    """The tokeniser that `--tokenizer`, `--keep-case` and `--phrases` ask for."""
    name = os.fspath(name or "words")
    tokenizer = Tokenizer.newest(name, keep_case) if name in NAMED_KINDS else _from_file(name)
    if keep_case and tokenizer.definition:
        raise BadInputError(f"--keep-case has no effect, as {name} decides that; leave it out")
    return tokenizer if phrases_path is None else _with_phrases(tokenizer, phrases_path)


def _from_file(name: str) -> Tokenizer:
    if ".json" not in name.lower():
        kinds = ", ".join(NAMED_KINDS)
        raise BadInputError(f"--tokenizer must be one of {kinds} or a FILE.json, not {name!r}")
    with open_file(name) as file:
        text = file.whole_text(_MAX_DEFINITION_LENGTH, "give a Hugging Face tokenizer.json")
        return Tokenizer.from_definition(repeatable_definition(text, file.name))


def _with_phrases(tokenizer: Tokenizer, phrases_path: Location) -> Tokenizer:
    """The phrases are the lines of a UTF-8 file, split as the corpus will be."""
    lines = read_list(phrases_path, "phrases")
    tokenizer = tokenizer.suited_to(text := "\n".join(lines))
    reader = tokenizer.without_segmentation() if is_segmented(text) else tokenizer
    phrases = []
    for line in lines:
        phrase = tuple(reader.candidates(line))
        if len(PHRASE_JOINT.join(phrase)) > MAX_TOKEN_LENGTH:
            raise BadInputError(
                f"{phrases_path}: {line[:40]!r}… is over {MAX_TOKEN_LENGTH} characters, the limit "
                "for a phrase; write one phrase a line"
            )
        phrases.append(phrase)
    tokenizer = replace(tokenizer, phrases=tuple(phrases))
    if not tokenizer.phrases:
        raise BadInputError(
            f"{phrases_path} holds no phrase of two or more tokens; "
            "write one a line, with spaces, such as: new york"
        )
    return tokenizer


def suited_to_files(tokenizer: Tokenizer, files: list[FoundFile], reading: Reading) -> Tokenizer:
    """`Tokenizer.suited_to` a sample from all over the files."""
    if not (tokenizer.may_adapt and files):
        return tokenizer
    is_local = not any("://" in file.address for file in files)
    small_files = SAMPLE_LENGTH * len(files) // (1 + sum(file.size for file in files))
    count = min(max(small_files, _PLACES), _SMALL_LOCAL_FILES) if is_local else _PLACES
    chosen = [file for file in spread(files, count) if _is_cheap_to_sample(file)]
    heads = []
    # Whatever is wrong or doubtful in a file is reported when the job reads it.
    with notices.collecting():
        for file in chosen:
            with contextlib.suppress(CovecError):
                parts = spread(plan_parts(file, reading), max(_PLACES // len(chosen), 1))
                length = SAMPLE_LENGTH // (len(chosen) * len(parts))
                heads += [_head(file, part, reading, length) for part in parts]
    return tokenizer.suited_to("\n".join(heads))


def suited_to_stream(
    tokenizer: Tokenizer, sources: Iterator[Source]
) -> tuple[Tokenizer, Iterator[Source]]:
    """`Tokenizer.suited_to` the start of a stream, and the stream with nothing consumed."""
    if not tokenizer.may_adapt or (first := next(sources, None)) is None:
        return tokenizer, sources
    sample, first = first.peek(SAMPLE_LENGTH)
    return tokenizer.suited_to(sample), chain([first], sources)


def sample_of_rows(rows: Any) -> str:
    """From all over a list or a series, which can be read again."""
    chosen = spread(rows if isinstance(rows, Sequence) else list(rows), _SAMPLED_ROWS)
    length = SAMPLE_LENGTH // max(len(chosen), 1)
    return "\n".join(row[:length] for row in chosen if isinstance(row, str))


def spread(items: Sequence[Item], count: int) -> Sequence[Item]:
    """At most so many, at even steps from the first to the last."""
    if len(items) <= count:
        return items
    return [items[place * (len(items) - 1) // max(count - 1, 1)] for place in range(count)]


def _is_cheap_to_sample(file: FoundFile) -> bool:
    needs_whole = not file.is_plain and file.file_name.lower().endswith((".zip", ".parquet", ".pq"))
    return not (needs_whole and "://" in file.address and file.size > _MAX_FETCHED_BYTES)


def _head(found: FoundFile, part: Part, reading: Reading, length: int) -> str:
    heads = []
    files = open_part(found, part, reading, may_cut_lines=True)
    for file in islice(files, _SMALL_LOCAL_FILES):  # an archive has several
        heads.append(file_source(file).peek(length)[0])
        if (length := length - len(heads[-1])) <= 0:
            break
    return "\n".join(heads)
