"""A wrapper of a model that matches a test set's words to its vocabulary in any letter case."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import Hits, Method
from covec.evaluate.statistics import Floats
from covec.model import Model

_HITS_PER_BATCH = 50_000
_HITS_IF_CASED = 8  # enough to get past other spellings of the question's own words


class CaselessModel:
    def __init__(self, model: Model, *, spelling: bool = False) -> None:
        self.model, self.spelling = model, spelling

    @cached_property
    def _cased_words(self) -> dict[str, str]:
        """The words that hold a capital, by their lower case; the more frequent wins."""
        return {low: word for word in reversed(self.model.words) if (low := word.lower()) != word}

    def keys(self, words: Iterable[str]) -> dict[str, str]:
        """The vocabulary's entry for each word that has one: as typed, or else in another case."""
        distinct = list(dict.fromkeys(words))
        matches = self.model.lookup(distinct).keys if distinct else []
        keys = {}
        for word, key in zip(distinct, matches, strict=True):
            low = word.lower()
            if key := key or (low if low in self.model else self._cased_words.get(low)):
                keys[word] = key
        return keys

    def unit_vectors(self, words: Sequence[str]) -> NDArray[np.float64]:
        """A row for each word, NaN where there is no vector."""
        if not words:
            return np.empty((0, self.model.dim))
        keys = self.keys(words)
        queries = [keys.get(word, word) for word in words]
        found = self.model.lookup(queries, unit=True, spelling=self.spelling)
        has_vector = found.found | found.spelled
        return np.where(has_vector[:, None], found.vectors.astype(np.float64), math.nan)

    def cosines(self, pairs: Sequence[Sequence[str]]) -> Floats:
        keys = self.keys(word for pair in pairs for word in pair)
        queries = [(keys.get(a, a), keys.get(b, b)) for a, b in pairs]
        cosines = self.model.similarity_batch(queries, spelling=self.spelling)
        return np.array([math.nan if isinstance(c, KeyError) else c for c in cosines])

    def hits(
        self,
        triples: Sequence[tuple[str, str, str]],
        method: Method,
        k: int,
        among: Sequence[str] | None = None,
    ) -> Iterator[Hits | None]:
        """The exact hits for each a : b :: c : ?, or None where it cannot be asked."""
        step = max(1, _HITS_PER_BATCH // k)
        for start in range(0, len(triples), step):
            batch = triples[start : start + step]
            # The gauge-free solver refuses a : a, which shows no relation.
            askable = [t for t in batch if t[0] != t[1] or method != "gauge-free"]
            answers = self.model.analogy_batch(
                askable, k, method=method, among=among, exact=True, spelling=self.spelling
            )
            found = dict(zip(askable, answers, strict=True))
            yield from (hits if isinstance(hits := found.get(t), Hits) else None for t in batch)

    def answers(
        self,
        triples: Sequence[tuple[str, str, str]],
        method: Method,
        among: Sequence[str] | None = None,
    ) -> list[str | None]:
        """Each analogy's best answer: empty if none is left, None if it cannot be asked."""
        k = _HITS_IF_CASED if self._cased_words else 1
        answers: list[str | None] = []
        for triple, hits in zip(triples, self.hits(triples, method, k, among), strict=True):
            asked = [word.lower() for word in triple]
            candidates = (hit.word for hit in hits or () if hit.word.lower() not in asked)
            answers.append(None if hits is None else next(candidates, ""))
        return answers
