"""The arithmetic of adapting: a map from the domain's vectors to the prior's, and a shrinkage.

A word with prior vector u, whose domain vector maps to y, becomes u + s·(y − u), where

    s = n / (n + m + w·(k + r·N·p))

for n occurrences among the domain's N tokens, m in text that was adapted to earlier, a share p
of the prior's corpus, and the prior weight w. So a word moves if the domain uses it often, and
more often than general text does. That leaves `king` and `the` nearly where they were.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

_PRIOR_OCCURRENCES, _PRIOR_CORPORA = 4, 3  # k and r
_RELIABLE_COUNT = 100  # a rarer word's vector is noisier, and weighs less in the alignment
# A small corpus spends most of its variance on a few directions, which would swamp a text's sum.
# Full whitening would be a power of 0.5, but common words then lose their neighbours.
_WHITENING_POWER, _LEAST_VARIANCE = 0.075, 0.05
# A mix of two vectors is shorter than either, and a domain's own words should not count for less.
_STRETCH = 1.3
_EMPTY_VARIANCE = 1e-6  # of the largest: a direction that the ridge removed


class Alignment(NamedTuple):
    """y = (x − domain_centre)·matrix + prior_centre, within the subspace that the text supports."""

    domain_centre: Floats
    prior_centre: Floats
    matrix: Floats  # (domain's dim, prior's dim)
    basis: Floats  # (rank, prior's dim), orthonormal
    spread: float  # the root mean square distance of the prior's words from their centre

    def new_vectors(self, domain: Floats) -> Floats:
        return (domain - self.domain_centre) @ self.matrix + self.prior_centre

    def moves(self, domain: Floats, prior: Floats) -> Floats:
        """y − u. In directions of which the text says nothing, a word stays as it is."""
        inside = (prior - self.prior_centre) @ self.basis.T @ self.basis
        return (domain - self.domain_centre) @ self.matrix - inside


def align(
    domain: Floats, prior: Floats, occurrences: NDArray[np.int64], spread: float | None
) -> Alignment:
    """Weighted orthogonal Procrustes on the words that both have, row by row.

    `spread` is that of an earlier alignment in this space, so that stretches do not compound.
    """
    weights = np.minimum(occurrences, _RELIABLE_COUNT) ** 0.25
    weights /= weights.sum()
    domain_centre, prior_centre = weights @ domain, weights @ prior
    X, U = domain - domain_centre, prior - prior_centre

    variances, axes = np.linalg.eigh((X.T * occurrences) @ X)
    is_filled = variances > _EMPTY_VARIANCE * variances.max()
    floored = np.maximum(variances[is_filled], _LEAST_VARIANCE * variances.mean())
    whitening = axes[:, is_filled] * floored**-_WHITENING_POWER
    X = X @ whitening
    left, _, right = np.linalg.svd((X.T * weights) @ U, full_matrices=False)
    basis = left @ right

    def length(rows: Floats) -> float:
        return max(float(np.sqrt(weights @ np.square(rows).sum(axis=1))), 1e-30)

    spread = spread or length(U)
    scale = _STRETCH * spread * length(U @ basis.T) / length(U) / length(X)
    return Alignment(domain_centre, prior_centre, scale * whitening @ basis, basis, spread)


def domain_shares(
    occurrences: NDArray[np.int64], earlier: NDArray[np.int64], expected: Floats, weight: float
) -> Floats:
    """s. `expected` is N·p: the occurrences that as much general text would have."""
    held = earlier + weight * (_PRIOR_OCCURRENCES + _PRIOR_CORPORA * expected)
    return occurrences / (occurrences + held)
