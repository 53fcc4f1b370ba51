"""The words and rows of a version that an export writes, and checks that the writers share."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.formats.foreign import MAX_WORD_BYTES, quoted
from covec.model.reported import Reported
from covec.model.whitening import frequencies
from covec.store.adapted import ADAPTED_COUNTS, adaptation_of
from covec.store.versions import Version

FACTORS = ("W", "C", "b", "b_context")


def most_frequent(counts: NDArray[Any], limit: int | None) -> NDArray[np.bool_]:
    """Marks the words that `--max-vocab` keeps. Of equally frequent words, the earlier win."""
    kept = np.zeros(len(counts), np.bool_)
    kept[np.argsort(-counts, kind="stable")[:limit]] = True
    return kept


class ExportedVersion:
    """The words that are `kept`, in the version's order. Writers store their rows as `dtype`."""

    def __init__(
        self,
        version: Version,
        vectors: str | None = None,
        dtype: str = "float32",
        max_vocab: int | None = None,
    ) -> None:
        self.version, self.dtype, self.max_vocab = version, dtype, max_vocab
        self.vectors_kind, self._reported = vectors, Reported(version, vectors)
        self._counts = version.read("counts") if "counts" in version.arrays else None
        ranked = np.zeros(version.size) if self._counts is None else self._counts
        if adaptation_of(version):  # or the domain's own words would be the first to go
            in_domain = version.read(ADAPTED_COUNTS)
            ranked = frequencies(version) + in_domain / in_domain.sum()
        self.kept = most_frequent(ranked, max_vocab)

    @property
    def size(self) -> int:
        return int(self.kept.sum())

    @cached_property
    def words(self) -> list[str]:
        return self.version.read("words")[self.kept].tolist()

    @property
    def frequencies(self) -> NDArray[Any] | None:
        return None if self._counts is None else self._counts[self.kept]

    def chunks(self, name: str) -> Iterator[NDArray[Any]]:
        """The kept rows of an array that has one for each word, a few megabytes at a time."""
        start = 0
        for rows in self._reported.chunks() if name == "vectors" else self.version.chunks(name):
            kept = self.kept[start : (start := start + len(rows))]
            if kept.any():
                yield rows if kept.all() else rows[kept]

    def rows(self) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Chunks of the vectors, each with its place in `words`."""
        start = 0
        for vectors in self.chunks("vectors"):
            yield slice(start, start + len(vectors)), vectors
            start += len(vectors)


def require_writable(words: Iterable[str], forbidden: str, format: str, instead: str) -> None:
    """Refuse, by name, a word that would not read back. `forbidden` is a regular expression."""
    search = re.compile(forbidden).search
    for word in words:
        if found := search(word):
            problem = f"holds {found[0]!r}" if word else "is empty"
        elif len(word.encode()) > MAX_WORD_BYTES:
            problem, instead = f"is longer than {MAX_WORD_BYTES} bytes", "parquet"
        else:
            continue
        raise BadInputError(
            f"the word {quoted(word)} {problem}, so it would not read back from the {format} "
            f"format; export as {instead} instead"
        )


def require_separable(words: Iterable[str], format: str) -> None:
    """For formats in which white space ends a word, to covec or to the tools that read them."""
    require_writable(words, r"[ \t\n\r]|\A\Z", format, "npz or parquet")


def bom_if_needed(first_word: str) -> bytes:
    """A byte-order mark, if the first word starts with U+FEFF and readers would strip that."""
    return codecs.BOM_UTF8 if first_word.startswith("\ufeff") else b""
