"""A version's arrays as queries need them, each read and verified on first use."""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.model import gauge
from covec.model.cache import DiskCache
from covec.model.exact import (
    CosineSpace,
    GaugeFreeSpace,
    Matrix,
    NextItemSpace,
    Space,
    lengths,
    unit,
)
from covec.model.index import EXACT_BELOW, Index
from covec.model.index_files import IndexFiles
from covec.model.items.catalog import Catalog
from covec.model.items.scoring import item_biases, item_priors, item_terms
from covec.model.lazy import lazy
from covec.model.reported import Reported
from covec.model.spelling import Spelling
from covec.model.vocabulary import Vocabulary
from covec.settings.searching import Searching
from covec.store.items import first_rows, scoring_of
from covec.store.versions import Version

_ROWS_AT_ONCE = 8192

log = logging.getLogger(__name__)


def _slices(matrix: Matrix) -> Iterator[Matrix]:
    return (matrix[start : start + _ROWS_AT_ONCE] for start in range(0, len(matrix), _ROWS_AT_ONCE))


def _frozen(values: NDArray[Any]) -> NDArray[Any]:
    values.flags.writeable = False
    return values


def _served_contexts(version: Version) -> Iterator[Matrix]:
    """C, with what the catalogue adds for items of few events."""
    if "rare_contexts" not in version.arrays:
        return version.chunks("C")
    common = version.size - version.arrays["rare_contexts"].length
    return chain(first_rows(version.chunks("C"), common), version.chunks("rare_contexts"))


class Tables:
    def __init__(
        self, version: Version, vectors: str | None, mapped: bool, recall: float = Searching.recall
    ) -> None:
        self.version, self.mapped = version, mapped
        self.recall = Searching(recall=recall).recall
        self.reported = Reported(version, vectors)
        self.has_factors, self.has_spelling = version.has_factors, self.reported.has_spelling
        self.catalog = Catalog(version)
        self._indexes: dict[str, Index | None] = {}

    @lazy
    def vocabulary(self) -> Vocabulary:
        words, description = self.version.read("words").tolist(), self.version.description
        of_items = description.settings.get("kind") == "sequences"
        return Vocabulary(words, description.tokenizer, of_items=of_items)

    @lazy
    def counts(self) -> NDArray[np.int64]:
        if "counts" not in self.version.arrays:
            return _frozen(np.zeros(self.version.size, np.int64))
        return _frozen(self.version.read("counts"))

    @property
    def titles(self) -> list[str] | None:
        return self.catalog.titles

    @lazy
    def recent_counts(self) -> Matrix | None:
        version = self.version
        return version.read("recent_counts") if "recent_counts" in version.arrays else None

    @lazy
    def vectors(self) -> Matrix:
        return self._matrix(self.reported.name, self.reported.chunks)

    @lazy
    def cosine(self) -> CosineSpace:
        vectors = self.vectors
        return CosineSpace(
            self._matrix(f"unit-{self.reported.name}", lambda: map(unit, _slices(vectors)))
        )

    @lazy
    def gauge_free(self) -> GaugeFreeSpace:
        self.version.require_factors("the gauge-free solver")
        words, contexts = self.moments
        # The symmetric root is unique, so an index built on one machine holds on another.
        variances, axes = np.linalg.eigh(gauge.scatter(contexts) / contexts[-1, -1])
        centre, root = gauge.mean(words), axes * np.sqrt(variances.clip(0)) @ axes.T
        points = self._matrix(
            "gauge-free", lambda: ((w - centre) @ root for w in self.version.chunks("W"))
        )
        return GaugeFreeSpace(points, (lengths(points) ** 2 / 2).astype(np.float32))

    @lazy
    def next_item(self) -> NextItemSpace:
        version = self.version
        version.require_factors("predict")
        biases = version.read("b_context") if "b_context" in version.arrays else np.zeros(1)
        sums = version.read("column_sums") if "column_sums" in version.arrays else self.counts
        terms = item_terms(item_priors(biases, sums), self.counts, self.recent_counts)
        columns = item_biases(terms, scoring_of(version))

        def rows() -> Iterator[Matrix]:
            start = 0
            for C in _served_contexts(version):
                yield np.column_stack([C, columns[start : (start := start + len(C))]])

        points = self._matrix("next-item", rows, (version.size, version.dim + columns.shape[1]))
        is_reported = self.reported.kind == "word" and not self.has_spelling
        return NextItemSpace(points, self.vectors if is_reported else self.stored("W"))

    @lazy
    def moments(self) -> tuple[gauge.Floats, gauge.Floats]:
        """Of W and of C, without their biases."""
        words, contexts = (
            sum(gauge.moments(rows, np.zeros(len(rows))) for rows in self.version.chunks(name))
            for name in ("W", "C")
        )
        return np.asarray(words), np.asarray(contexts)

    @lazy
    def spelling(self) -> Spelling:
        if not self.has_spelling:
            raise BadInputError(
                f"version {self.version.number} has no vectors for spellings; train with --subwords"
            )
        weight = self.version.description.settings.get("subwords") or 1.0
        return Spelling(self.version.read("ngrams").tolist(), self.stored("ngram_vectors"), weight)

    def space(self, name: str) -> Space:
        return getattr(self, name.replace("-", "_"))

    @property
    def space_names(self) -> list[str]:
        """Those worth an index. A model of text can predict too, by exact search."""
        if not self.has_factors:
            return ["cosine"]
        is_of_items = self.version.counting.kind == "sequences"
        return ["cosine", "gauge-free", *["next-item"] * is_of_items]

    def index(self, name: str, *, build: bool = False, read_only: bool = False) -> Index | None:
        """A space's index, if its size calls for one. It is built only on request."""
        if self.version.size < EXACT_BELOW or self.recall == 1:
            return None
        if name not in self._indexes or (build and self._indexes[name] is None):
            files = IndexFiles(self.version, self.reported, self.space(name), self.recall)
            if build:
                self._indexes[name] = files.ensure(read_only=read_only)
            else:
                self._indexes.setdefault(name, files.find())
        return self._indexes[name]

    def stored(self, name: str) -> Matrix:
        return self._matrix(
            name, lambda: self.version.chunks(name), self.version.arrays[name].shape
        )

    def _matrix(
        self, name: str, chunks: Callable[[], Iterable[Matrix]], shape: tuple[int, ...] = ()
    ) -> Matrix:
        shape = shape or (self.version.size, self.version.dim)
        if self.mapped and shape[0]:
            try:
                pieces = (np.ascontiguousarray(chunk, np.float32) for chunk in chunks())
                content = DiskCache(self.version).shared(name, pieces)
                return np.frombuffer(content, np.float32).reshape(shape)
            except OSError as error:
                log.warning(
                    "%s is not shared: %s; set COVEC_CACHE_DIR to a folder with room", name, error
                )
        matrix = np.empty(shape, np.float32)
        start = 0
        for chunk in chunks():
            matrix[start : start + len(chunk)] = chunk
            start += len(chunk)
        return _frozen(matrix)
