"""A vector for a word that training never saw, from sentences that use it."""

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.model.exact import Matrix
from covec.model.objective import Floats, objective_of
from covec.model.tables import Tables
from covec.model.vocabulary import MISSING

_ROWS_AT_ONCE = 8192
_DEFAULT_WINDOW = 10  # imported counts do not say how they were made


def can_infer(tables: Tables) -> bool:
    version = tables.version
    needed = {"C", "b_context", "row_sums", "column_sums"}
    return needed <= version.arrays.keys() and "ridge" in version.description.settings


def context_counts(
    tables: Tables, token: str, sentences: list[str]
) -> tuple[int, NDArray[np.int64], Floats]:
    """The token's occurrences, and its row of counts as training would make it: ids, counts."""
    vocabulary, settings = tables.vocabulary, tables.version.description.settings
    window = settings.get("window") or _DEFAULT_WINDOW
    is_flat = settings.get("weighting") == "flat"
    occurrences, row = 0, dict[int, float]()
    for sentence in sentences:
        for tokens in vocabulary.tokenizer.split_lines(sentence):
            # Other unknown words take no position.
            line = [
                MISSING if word == token else vocabulary.ids[word]
                for word in tokens
                if word == token or word in vocabulary.ids
            ]
            for place in (i for i, word_id in enumerate(line) if word_id == MISSING):
                occurrences += 1
                for other in range(max(0, place - window), min(len(line), place + window + 1)):
                    if line[other] != MISSING:
                        weight = 1 if is_flat else 1 / abs(other - place)
                        row[line[other]] = row.get(line[other], 0) + weight
    return occurrences, np.array(list(row), np.int64), np.array(list(row.values()))


class RowSolver:
    """Solves one word's vector and bias against the context factors, as half a sweep does."""

    def __init__(self, tables: Tables) -> None:
        version = tables.version
        if not can_infer(tables):
            raise BadInputError(
                f"inferring a vector needs the factors and settings of a trained version, "
                f"and version {version.number} lacks them; use one from train or update"
            )
        self._objective = objective_of(version.description.settings)
        self._row_sums, column_sums = version.read("row_sums"), version.read("column_sums")
        self._terms = self._objective.terms(column_sums, column_sums)
        self._contexts = tables.stored("C")
        self._biases = version.read("b_context") - self._terms.offset
        self._ridge = np.diag([version.description.settings["ridge"]] * version.dim + [0.0])
        # Σ q_j z_j z_jᵀ and Σ q_j b̃_j z_j: all the unseen cells, up to the row's own weight.
        self._gram = np.zeros_like(self._ridge)
        self._pull = np.zeros(version.dim + 1)
        for start in range(0, version.size, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            z = self._augmented(rows)
            weighted = z.T * self._terms.weight[rows]
            self._gram += weighted @ z
            self._pull += weighted @ self._biases[rows]

    def solve(self, ids: NDArray[np.int64], counts: Floats) -> Matrix:
        own = self._objective.terms(counts.sum(keepdims=True), self._row_sums)
        unseen = own.weight * self._terms.weight[ids]
        weights, targets = self._objective.seen(
            counts, unseen, own.offset + self._terms.offset[ids]
        )
        z, biases = self._augmented(ids), self._biases[ids]
        matrix = own.weight * self._gram + (z.T * (weights - unseen)) @ z + self._ridge
        right = z.T @ (weights * (targets - biases) + unseen * biases) - own.weight * self._pull
        return np.linalg.lstsq(matrix, right)[0][:-1].astype(np.float32)

    def _augmented(self, rows: slice | NDArray[np.int64]) -> Floats:
        contexts = self._contexts[rows]
        return np.column_stack([contexts, np.ones(len(contexts))])
