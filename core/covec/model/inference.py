"""A vector for a word that training never saw, from sentences that use it."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import Inference
from covec.contract.errors import BadInputError
from covec.model.blend import blend_of
from covec.model.cancellation import check_cancelled
from covec.model.exact import Matrix, unit
from covec.model.objective import EARLIER, Floats, UnseenTerms, objective_of
from covec.model.tables import Tables
from covec.model.text_batches import parts_of
from covec.model.vocabulary import MISSING
from covec.settings.training import Fitting
from covec.store.versions import Version
from covec.text.tokenizer import PHRASE_JOINT

_ROWS_AT_ONCE = 8192
_SPELLING_IN_OCCURRENCES = 5  # what spelling is worth as evidence of a meaning


def _fitting(version: Version) -> Fitting:
    needed = {"W", "C", "b", "b_context", "row_sums", "column_sums"}
    if version.fitting is None or not needed <= version.arrays.keys():
        raise BadInputError(
            "inferring a vector needs the factors and settings of a trained version, "
            f"and version {version.number} lacks them; use one from train or update"
        )
    return version.fitting


def can_infer(tables: Tables) -> bool:
    try:
        return bool(_fitting(tables.version))
    except BadInputError:
        return False


class Uses(NamedTuple):
    """The known words around a token, each weighed by its distance as in training."""

    occurrences: int
    ids: NDArray[np.int64]
    later: Floats  # for each of `ids`
    earlier: Floats


def find_uses(tables: Tables, token: str, sentences: list[str]) -> Uses:
    vocabulary, counting = tables.vocabulary, tables.version.counting
    window = counting.window
    new_word = vocabulary.finder_of(token)
    occurrences, row = 0, defaultdict[int, list[float]](lambda: [0.0, 0.0])
    for sentence in (part for each in sentences for part in parts_of(each, vocabulary.tokenizer)):
        check_cancelled()
        for tokens in vocabulary.lines_of(sentence, new_word=new_word):
            # Other unknown words take no position.
            line = [
                MISSING if word == token else vocabulary.ids[word]
                for word in tokens
                if word == token or word in vocabulary.ids
            ]
            for place in (i for i, word_id in enumerate(line) if word_id == MISSING):
                check_cancelled()
                occurrences += 1
                for other in range(max(0, place - window), min(len(line), place + window + 1)):
                    if line[other] != MISSING:
                        row[line[other]][other < place] += counting.weight(abs(other - place))
    later, earlier = np.reshape(list(row.values()), (-1, 2)).T
    return Uses(occurrences, np.array(list(row), np.int64), later, earlier)


class _FixedSide:
    """V rows that a new word is fitted against, and their part in its normal equations."""

    def __init__(self, tables: Tables, factor: str, bias: str, sums: str) -> None:
        version = tables.version
        self._objective, marginals = objective_of(_fitting(version)), version.read(sums)
        self._terms = self._objective.terms(marginals, marginals)
        self._contexts = tables.stored(factor)
        self._biases = version.read(bias) - self._terms.offset
        # Σ q_j z_j z_jᵀ and Σ q_j b̃_j z_j: all the unseen cells, up to the row's own weight.
        self._gram = np.zeros((version.dim + 1, version.dim + 1))
        self._bias_moment = np.zeros(version.dim + 1)
        for start in range(0, version.size, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            z = self._augmented(rows)
            weighted = z.T * self._terms.weight[rows]
            self._gram += weighted @ z
            self._bias_moment += weighted @ self._biases[rows]

    def equations(self, own: UnseenTerms, ids: NDArray[np.int64], counts: Floats) -> Floats:
        """The matrix, with the right-hand side as its last column."""
        ids, counts = ids[counts > 0], counts[counts > 0]
        unseen = own.weight * self._terms.weight[ids]
        weights, targets = self._objective.seen(
            counts, unseen, own.offset + self._terms.offset[ids]
        )
        matrix, right = own.weight * self._gram, -own.weight * self._bias_moment
        for start in range(0, len(ids), _ROWS_AT_ONCE):
            at = slice(start, start + _ROWS_AT_ONCE)
            z, biases = self._augmented(ids[at]), self._biases[ids[at]]
            matrix += (z.T * (weights[at] - unseen[at])) @ z
            right += z.T @ (weights[at] * (targets[at] - biases) + unseen[at] * biases)
        return np.column_stack([matrix, right])

    def _augmented(self, rows: slice | NDArray[np.int64]) -> Floats:
        contexts = self._contexts[rows]
        return np.column_stack([contexts, np.ones(len(contexts))])


class _RowSolver:
    """Solves one row's vector and bias against the other side's factors, as half a sweep does."""

    def __init__(self, tables: Tables, own_sums: str, sides: list[_FixedSide]) -> None:
        settings = _fitting(tables.version)
        self._objective, self._sides = objective_of(settings), sides
        self._own_sums = tables.version.read(own_sums)
        self._ridge = np.diag([settings.ridge or 0.0] * tables.version.dim + [0.0])

    def solve(self, ids: NDArray[np.int64], *counts: Floats) -> Matrix:
        """From a row of counts for each fixed side. Any beyond those are not used."""
        rows = np.array(counts[: len(self._sides)])
        if not (total := rows.sum() / len(rows)):
            return np.zeros(len(self._ridge) - 1, np.float32)
        # The sentences are a sample of the word's uses. Taken as all of them, they would
        # place it among the rarest words.
        scale = max(1, self._own_sums.mean() / total)
        own = self._objective.terms(np.array([total * scale]), self._own_sums)
        parts = zip(self._sides, rows * scale, strict=True)
        system = np.sum([side.equations(own, ids, row) for side, row in parts], axis=0)
        solved = np.linalg.lstsq(system[:, :-1] + self._ridge, system[:, -1])[0]
        return solved[:-1].astype(np.float32)


class Inferrer:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._blend = tables, blend_of(tables.version)
        contexts = [_FixedSide(tables, "C", "b_context", "column_sums")]
        if EARLIER[0] in tables.version.arrays:
            contexts.append(_FixedSide(tables, *EARLIER, "column_sums"))
        self._word, self._context = _RowSolver(tables, "row_sums", contexts), None
        if tables.reported.kind == "sum":
            words = _FixedSide(tables, "W", "b", "row_sums")
            self._context = _RowSolver(tables, "column_sums", [words])

    def solve(self, uses: Uses) -> Matrix:
        """W, or W + C, of a word that is used so."""
        (_, ids, later, earlier), share = uses, self._tables.version.counting.earlier_share
        vector = self._word.solve(ids, later + share * earlier, earlier)
        if self._context:
            vector += self._context.solve(ids, earlier + share * later)
        return vector

    def _with_spelling(
        self, vector: Matrix, spelled: Matrix, token: str, sentences: list[str]
    ) -> Matrix:
        if self._blend is None:
            return vector + self._tables.spelling.weight * spelled
        start = rf"(?<!\w)(?={re.escape(token.split(PHRASE_JOINT)[0])}(?![^\W_]))."
        initials = re.findall(start, "\n".join(sentences), re.IGNORECASE) or [token[:1]]
        capitals = np.mean([[initial.isupper()] for initial in initials], axis=0)
        return vector + self._blend.weights(np.array([token]), capitals) * spelled

    def infer(self, word: str, sentences: list[str], space: str) -> Inference:
        tables = self._tables
        token = tables.vocabulary.token(word)
        uses = find_uses(tables, token, sentences)
        if not len(uses.ids):
            raise BadInputError(
                f"no sentence uses {token!r} beside a known word; give some that do"
            )
        vector, spelled = self.solve(uses), None
        if tables.has_spelling:
            vector = unit(vector)
            if (spelled := tables.spelling.predicted(token)) is not None:
                # Both estimate the unit vector; the more sentences, the less spelling adds.
                vector = unit(uses.occurrences * vector + _SPELLING_IN_OCCURRENCES * spelled)
                vector = self._with_spelling(vector, spelled, token, sentences)
        number, is_spelled = tables.version.number, spelled is not None
        return Inference(vector, uses.occurrences, len(uses.ids), is_spelled, number, space)
