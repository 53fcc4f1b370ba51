"""A version's documents, passages and terms, each read and verified on first use."""

from __future__ import annotations  # so that SciPy's sparse arrays load only when they are used

import logging
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
import scipy
from numpy.typing import DTypeLike, NDArray

from covec.model.cache import DiskCache
from covec.model.documents import bm25
from covec.model.documents.terms import Analyzer, TermCounts, renumbered, text_vectors
from covec.model.exact import Ids, Matrix, unit
from covec.model.lazy import lazy
from covec.model.tables import Tables
from covec.store.documents import document_settings, edges
from covec.store.versions import Version

_QUERY_LENGTH = 60  # characters

log = logging.getLogger(__name__)


def analyzer_of(version: Version) -> Analyzer:
    language, stop_words = document_settings(version).language, version.read("stop_words")
    return Analyzer(version.description.tokenizer, language, tuple(stop_words.tolist()))


class RowLookup:
    """The row of each of some distinct names."""

    def __init__(self, names: NDArray[Any]) -> None:
        self._rows = dict(zip(names.tolist(), range(len(names)), strict=True))

    def __len__(self) -> int:
        return len(self._rows)

    def find(self, names: Iterable[str]) -> Ids:
        """With -1 for an unknown name."""
        return np.array([self._rows.get(name, -1) for name in names], np.int64)


class Collection:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._version = tables, tables.version

    @lazy
    def analyzer(self) -> Analyzer:
        return analyzer_of(self._version)

    @lazy
    def terms(self) -> RowLookup:
        return RowLookup(self._version.read("terms"))

    @lazy
    def terms_with_vectors(self) -> RowLookup:
        return RowLookup(self._version.read("words"))

    @lazy
    def ids(self) -> NDArray[Any]:
        return self._version.read("document_ids")

    @lazy
    def documents(self) -> RowLookup:
        return RowLookup(self.ids)

    @lazy
    def first_passages(self) -> Ids:
        """(documents + 1,): each document's first passage, and then their number."""
        return edges(self._version.read("document_ends"))

    @lazy
    def owners(self) -> Ids:
        """Each passage's document."""
        sizes = np.diff(self.first_passages)
        return np.repeat(np.arange(len(sizes)), sizes)

    @lazy
    def vectors(self) -> Matrix:
        return self._tables.stored("passage_vectors")

    @lazy
    def norms(self) -> Matrix:
        return self._version.read("passage_norms")

    @lazy
    def inverted_index(self) -> scipy.sparse.csr_array:
        """(terms, passages) of BM25's weights."""
        version = self._version
        shape = version.arrays["terms"].length, version.arrays["posting_ends"].length
        index_type = np.int32 if version.arrays["posting_terms"].length < 2**31 else np.int64

        @cache
        def built() -> scipy.sparse.csr_array:
            starts = edges(version.read("posting_ends")).astype(index_type)
            rows = version.read("posting_counts"), version.read("posting_terms"), starts
            return bm25.inverted(scipy.sparse.csr_array(rows, shape=shape[::-1]))

        weights = self._shared("bm25-weights", np.float32, lambda: [built().data])
        passages = self._shared("bm25-passages", index_type, lambda: [built().indices])
        starts = self._shared("bm25-starts", index_type, lambda: [built().indptr])
        return scipy.sparse.csr_array((weights, passages, starts), shape=shape)

    def vectors_of(self, counted: TermCounts) -> Matrix:
        """Texts' vectors: of length one, or zero where no term has a vector."""
        rows = self.terms_with_vectors.find(counted.terms)
        counts = renumbered(counted.counts, rows, self._version.size)
        return unit(text_vectors(counts, self._tables.vectors))

    def short_queries(self, passages: Ids) -> Matrix:
        """The vectors of the passages' first few words, on which an index is tuned."""
        texts = [self.text_of(at, at + 1)[:_QUERY_LENGTH] for at in passages.ravel().tolist()]
        return self.vectors_of(self.analyzer.count(texts))

    def text_of(self, first: int, stop: int) -> str:
        """That of some consecutive passages."""
        utf8, bounds = self._text
        return utf8[bounds[first] : bounds[stop]].tobytes().decode()

    @lazy
    def _text(self) -> tuple[NDArray[np.int8], Ids]:
        utf8 = self._shared("text", np.int8, lambda: self._version.chunks("text"))
        return utf8, edges(self._version.read("passage_ends"))

    def _shared(
        self, name: str, dtype: DTypeLike, chunks: Callable[[], Iterable[NDArray[Any]]]
    ) -> NDArray[Any]:
        """A flat array, which a server's processes map from one file."""

        def pieces() -> Iterable[NDArray[Any]]:
            yield from (np.ascontiguousarray(chunk, dtype) for chunk in chunks())

        if self._tables.mapped:
            try:
                return np.frombuffer(DiskCache(self._version).shared(name, pieces()), dtype)
            except OSError as error:
                log.warning(
                    "%s is not shared: %s; set COVEC_CACHE_DIR to a folder with room", name, error
                )
        content = bytearray()
        for piece in pieces():
            content += piece.data
        return np.frombuffer(content, dtype)
