"""A version's arrays as queries need them, each read and verified on first use."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.model import gauge
from covec.model.exact import CosineSpace, GaugeFreeSpace, Matrix, lengths, unit
from covec.model.lazy import lazy
from covec.model.spelling import Spelling
from covec.model.vocabulary import Vocabulary
from covec.store.versions import Version

_ROWS_AT_ONCE = 8192


def _slices(matrix: Matrix) -> Iterator[Matrix]:
    return (matrix[start : start + _ROWS_AT_ONCE] for start in range(0, len(matrix), _ROWS_AT_ONCE))


def _frozen(values: NDArray[Any]) -> NDArray[Any]:
    values.flags.writeable = False
    return values


class Tables:
    def __init__(self, version: Version, vectors: str | None, mapped: bool) -> None:
        self.version, self.mapped = version, mapped
        self.has_factors = "W" in version.arrays and "C" in version.arrays
        self.kind = vectors or version.description.vectors
        self.is_as_stored = self.kind == version.description.vectors
        if vectors not in (None, "word", "sum"):
            raise BadInputError(f"vectors must be 'word' or 'sum', not {vectors!r}")
        if not self.is_as_stored:
            self.require_factors(f"choosing the {vectors!r} vectors")
        # The n-grams were fitted to the stored vectors, and do not apply to the other kind.
        self.has_spelling = "ngrams" in version.arrays and self.is_as_stored

    def require_factors(self, purpose: str) -> None:
        if not self.has_factors:
            raise BadInputError(
                f"{purpose} needs context vectors, and version {self.version.number} has none; "
                "train a version, or import one as glove-binary or npz with W and C"
            )

    @lazy
    def vocabulary(self) -> Vocabulary:
        from covec.model.tokenizer import Tokenizer

        tokenizer = Tokenizer.from_json(self.version.description.tokenizer)
        return Vocabulary(self.version.read("words").tolist(), tokenizer)

    @lazy
    def counts(self) -> NDArray[np.int64]:
        if "counts" not in self.version.arrays:
            return _frozen(np.zeros(self.version.size, np.int64))
        return _frozen(self.version.read("counts"))

    @lazy
    def vectors(self) -> Matrix:
        if self.is_as_stored or self.kind == "word":
            return self.stored("vectors" if self.is_as_stored else "W")
        sides = self._chunks("W"), self._chunks("C")
        return self._matrix("sum", lambda: (w + c for w, c in zip(*sides, strict=True)))

    @lazy
    def cosine(self) -> CosineSpace:
        return CosineSpace(self._matrix("unit", lambda: map(unit, _slices(self.vectors))))

    @lazy
    def gauge_free(self) -> GaugeFreeSpace:
        self.require_factors("the gauge-free solver")

        def points() -> Iterator[Matrix]:
            words, contexts = self.moments
            root, centre = gauge.root(gauge.scatter(contexts) / contexts[-1, -1]), gauge.mean(words)
            return ((rows - centre) @ root for rows in self._chunks("W"))

        matrix = self._matrix("gauge-free", points)
        return GaugeFreeSpace(matrix, (lengths(matrix) ** 2 / 2).astype(np.float32))

    @lazy
    def moments(self) -> tuple[gauge.Floats, gauge.Floats]:
        """Of W and of C, without their biases."""
        words, contexts = (
            sum(gauge.moments(rows, np.zeros(len(rows))) for rows in self._chunks(name))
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

    def stored(self, name: str) -> Matrix:
        rows = self.version.arrays[name]["shape"][0]
        return self._matrix(name, lambda: self._chunks(name), rows)

    def _chunks(self, name: str) -> Iterator[Matrix]:
        yield from self.version.reader(name).chunks()

    def _matrix(
        self, name: str, chunks: Callable[[], Iterable[Matrix]], rows: int | None = None
    ) -> Matrix:
        matrix = np.empty((rows or self.version.size, self.version.dim), np.float32)
        start = 0
        for chunk in chunks():
            matrix[start : start + len(chunk)] = chunk
            start += len(chunk)
        return _frozen(matrix)
