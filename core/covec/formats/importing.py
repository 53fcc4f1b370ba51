"""Import: read and check the whole file, and only then touch the store."""

import contextlib
import logging
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError, CovecError
from covec.formats.binary import read_glove_binary, read_word2vec_binary
from covec.formats.foreign import ForeignFile, quoted
from covec.formats.names import IMPORT_FORMATS, require_choice
from covec.formats.npz import read_npz
from covec.formats.staged import StagedVectors
from covec.formats.text import read_text
from covec.formats.vocab import UNKNOWN, Vocabulary, keep_vocabulary, kept_vocabulary, read_vocab
from covec.io.lists import read_list
from covec.io.termination import cleaning_up_on_termination
from covec.model.publishing import Draft, drafting
from covec.model.reported import from_factors
from covec.settings.declaring import Location
from covec.settings.training import VECTORS
from covec.store.arrays import TEXT
from covec.store.counts import mark_latest, save_counts
from covec.store.files import Store, unique_name
from covec.store.lease import busy_error, live_holder, writing
from covec.store.versions import Description
from covec.text.tokenizer import NAMED_KINDS, Tokenizer

_READERS = {
    "glove": read_text,
    "word2vec": read_text,
    "word2vec-binary": read_word2vec_binary,
    "npz": read_npz,
}
_WORDLESS = ("cooccurrence", "glove-binary")
# A lower-cased vocabulary may still have a few entries such as <UNK> or NUMBER.
_CASED_SHARE = 0.01
_SAMPLED_WORDS = 20_000  # which show whether the language is written without spaces

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Tokenizing:
    """The options that, with the imported words, decide how later queries are tokenised."""

    kind: str
    keep_case: bool | None
    phrases: list[str]

    def for_words(self, words: list[str]) -> Tokenizer:
        keep_case = self.keep_case
        if keep_case is None:
            cased = sum(word != word.lower() for word in words)
            keep_case = self.kind == "words" and cased > _CASED_SHARE * len(words)
        plain = Tokenizer.newest(self.kind, keep_case).suited_to(" ".join(words[:_SAMPLED_WORDS]))
        phrases = tuple(tuple(plain.split(phrase)) for phrase in self.phrases)
        return replace(plain, phrases=phrases, unlisted_phrases=not phrases)


def import_file(
    path: Location,
    store: Location,
    format: str,
    *,
    vocab: Location | None = None,
    vectors: str | None = None,
    tokenizer: str = "words",
    keep_case: bool | None = None,
    phrases: Location | None = None,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
    promote: bool = True,
) -> dict[str, Any]:
    """Bring another tool's file into a store, and return what `covec import --json` prints.

    Vectors become a new version, and `cooccurrence` becomes the counts that `train` uses when it
    has no corpus. `keep_case=None` keeps case if the imported words have capitals.
    """
    require_choice("format", format, IMPORT_FORMATS)
    require_choice("vectors", vectors, (None, *VECTORS))
    require_choice("tokenizer", tokenizer, NAMED_KINDS)
    require_choice("encoding-errors", encoding_errors, ("strict", "replace"))
    if vectors and format not in ("glove-binary", "npz"):
        raise BadInputError(f"--vectors needs context vectors, and {format} has none; drop it")
    if vocab and format == "vocab":
        raise BadInputError("--format vocab takes one file; drop --vocab")
    target, source = Store(store), ForeignFile(os.fspath(path), format, encoding, encoding_errors)
    if holder := live_holder(target):  # say so now, and not after a long read
        raise busy_error(target, holder.name)

    if format == "vocab":
        return _import_vocab(source, target)
    vocabulary = None
    if vocab:
        vocabulary = read_vocab(ForeignFile(os.fspath(vocab), "vocab", encoding, encoding_errors))
    elif format in _WORDLESS and not (vocabulary := kept_vocabulary(target)):
        raise BadInputError(f"a {format} file holds no words; give its vocab file with --vocab")
    tokenizing = _Tokenizing(tokenizer, keep_case, read_list(phrases, "phrases") if phrases else [])

    with _scratch() as scratch:
        if vocabulary and format == "cooccurrence":
            return _import_counts(source, target, vocabulary, tokenizing, scratch)
        staged = StagedVectors(source, scratch)
        if vocabulary and format == "glove-binary":
            read_glove_binary(staged, vocabulary)
        else:
            _READERS[format](staged)
            if vocabulary:
                _take_frequencies(staged, vocabulary)
        return _publish(staged, target, vectors, tokenizing, promote)


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    try:
        with cleaning_up_on_termination(), tempfile.TemporaryDirectory(prefix="covec-") as folder:
            yield Path(folder)
    except OSError as error:
        raise CovecError(
            f"cannot work in {tempfile.gettempdir()}: {error.strerror or error}; "
            "set TMPDIR to a folder with more room"
        ) from error


def _repeats(words: list[str]) -> list[int]:
    """The places of the words that an earlier place holds too."""
    seen: set[str] = set()
    repeats = []
    for place, word in enumerate(words):
        if word in seen:
            repeats.append(place)
        seen.add(word)
    return repeats


def _import_vocab(source: ForeignFile, store: Store) -> dict[str, Any]:
    vocabulary = read_vocab(source)
    with writing(store, "import"):
        keep_vocabulary(store, vocabulary)
    return {"words": len(vocabulary.words)}


def _import_counts(
    source: ForeignFile,
    store: Store,
    vocabulary: Vocabulary,
    tokenizing: _Tokenizing,
    scratch: Path,
) -> dict[str, Any]:
    from covec.formats.cooccurrence import SortedCells  # SciPy would slow every other import

    if repeats := _repeats(vocabulary.words):
        raise BadInputError(
            f"entry {repeats[0] + 1} of the vocabulary repeats "
            f"{quoted(vocabulary.words[repeats[0]])}; each id needs a word of its own"
        )
    cells = SortedCells(source, vocabulary, scratch)
    counts_id, tokenizer = unique_name(), tokenizing.for_words(vocabulary.words)
    with writing(store, "import") as lease:
        try:
            counts = cells.write(store, counts_id, tokenizer)
            lease.require()
            save_counts(store, counts)
        except BaseException:
            with contextlib.suppress(CovecError):
                store.delete(f"counts/{counts_id}")
            raise
        mark_latest(store, counts)
    return {
        "counts": counts_id,
        "words": counts.size,
        "cells": counts.cells,
        "symmetric": cells.is_symmetric,
    }


def _take_frequencies(staged: StagedVectors, vocabulary: Vocabulary) -> None:
    if "counts" in staged.row_types:
        raise BadInputError(f"{staged.source} has word counts of its own; drop --vocab")
    # In reverse, so that the first of two entries for a word wins.
    known = dict(zip(vocabulary.words[::-1], vocabulary.frequencies[::-1].tolist(), strict=True))
    missing = [word for word in staged.words if word not in known and word != UNKNOWN]
    if missing:
        log.warning(
            "--vocab lacks %d of the words, such as %s; their count is 0",
            len(missing),
            quoted(missing[0]),
        )
    staged.add("counts", np.array([known.get(word, 0) for word in staged.words], np.int64))


def _combined(staged: StagedVectors, kind: str) -> Iterator[NDArray[Any]]:
    with np.errstate(over="ignore"):  # `add_floats` names the row
        yield from from_factors(kind, staged.chunks("W"), staged.chunks("C"))


def _choose_vectors(staged: StagedVectors, wanted: str | None) -> str:
    """Make sure that there are `vectors`, and say what they were made from."""
    if "C" not in staged.row_types:
        if wanted:
            raise BadInputError(f"--vectors needs W and C, and {staged.source} has none; drop it")
        return "given"
    if "vectors" in staged.row_types and not wanted:
        for kind in VECTORS:
            if all(map(np.array_equal, staged.chunks("vectors"), _combined(staged, kind))):
                return kind
        return "given"
    kind = wanted or "sum"  # as Stanford's text files have it
    staged.discard("vectors")
    for rows in _combined(staged, kind):
        first = staged.row_count("vectors") + 1
        staged.add_floats("vectors", rows, "W + C, row", range(first, first + len(rows)))
    return kind


def _write_arrays(staged: StagedVectors, kept: NDArray[np.bool_], draft: Draft) -> None:
    draft.write(words=np.array(staged.words, TEXT)[kept])
    for name in staged.row_types:
        start = 0
        for rows in staged.chunks(name):
            draft.append(int(kept.sum()), **{name: rows[kept[start : start + len(rows)]]})
            start += len(rows)


def _publish(
    staged: StagedVectors, store: Store, vectors: str | None, tokenizing: _Tokenizing, promote: bool
) -> dict[str, Any]:
    source, words = staged.source, staged.words
    if not words:
        raise BadInputError(f"{source} holds no vectors")
    description = Description(
        origin="import",
        tokenizer=tokenizing.for_words(words),
        vectors=_choose_vectors(staged, vectors),
        settings={"format": source.format, "file": str(source)},
    )
    kept = np.ones(len(words), bool)
    if repeats := _repeats(words):
        kept[repeats] = False
        log.warning(
            "%s has %s twice; kept the first row of each word, and left out %d",
            source,
            quoted(words[repeats[0]]),
            len(repeats),
        )
    with writing(store, "import") as lease, drafting(lease) as draft:
        _write_arrays(staged, kept, draft)
        version = draft.publish(description, promote=promote)
    return {
        "version": version.number,
        "space": description.space,
        "words": version.size,
        "dim": version.dim,
        "current": promote,
    }
