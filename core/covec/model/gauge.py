"""Changes of coordinates that leave every score w_i·c_j + b_i + b̃_j as it was.

A side is handled as augmented rows (vector, bias, 1). A change of gauge is then one small matrix
for each side, and is found from the sides' moments, which add up block by block.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

# Below this share of the largest singular value, a dimension is float32 rounding error.
_NOISE = 1e-7


def augmented(vectors: Floats, biases: Floats) -> NDArray[np.float64]:
    return np.column_stack([vectors, biases, np.ones(len(biases))])


def moments(vectors: Floats, biases: Floats) -> NDArray[np.float64]:
    """RᵀR of the augmented rows R: (d+2, d+2), with the sums and the row count last."""
    rows = augmented(vectors, biases)
    return rows.T @ rows


def substitute(matrix: Floats, vectors: Floats, biases: Floats) -> tuple[Floats, Floats]:
    """Rows of one side after that side's matrix of a `Gauge`, in float64."""
    rows = augmented(vectors, biases) @ matrix
    return rows[:, :-2], rows[:, -2]


class Gauge(NamedTuple):
    """The matrices by which the augmented rows of words and of contexts are multiplied."""

    words: Floats
    contexts: Floats

    def then(self, other: "Gauge") -> "Gauge":
        return Gauge(self.words @ other.words, self.contexts @ other.contexts)


def linear(for_words: Floats, for_contexts: Floats) -> Gauge:
    words, contexts = np.eye(len(for_words) + 2), np.eye(len(for_words) + 2)
    words[:-2, :-2], contexts[:-2, :-2] = for_words, for_contexts
    return Gauge(words, contexts)


def translation(t: Floats, s: Floats, beta: float = 0.0) -> Gauge:
    """w + t and c + s, with the biases absorbing the change and `beta` moved between them."""
    words, contexts = np.eye(len(t) + 2), np.eye(len(t) + 2)
    words[-1, :-2], words[:-2, -2], words[-1, -2] = t, -s, beta - t @ s
    contexts[-1, :-2], contexts[:-2, -2], contexts[-1, -2] = s, -t, -beta
    return Gauge(words, contexts)


def affine(A: Floats, t: Floats, s: Floats, beta: float = 0.0) -> Gauge:
    """The general substitution: Aᵀw + t and A⁻¹c + s."""
    return linear(A, np.linalg.inv(A).T).then(translation(t, s, beta))


def moved(side_moments: Floats, matrix: Floats) -> Floats:
    """A side's moments after a substitution."""
    return matrix.T @ side_moments @ matrix


def mean(side_moments: Floats) -> Floats:
    return side_moments[-1, :-2] / side_moments[-1, -1]


def scatter(side_moments: Floats) -> Floats:
    """The Gram matrix of the centred vectors."""
    return side_moments[:-2, :-2] - np.outer(side_moments[-1, :-2], mean(side_moments))


def root(gram: Floats) -> Floats:
    """L with L·Lᵀ = gram. Cholesky would fail where the ridge has removed dimensions."""
    values, axes = np.linalg.eigh(gram)
    return axes * np.sqrt(np.maximum(values, 0))


def spectrum(word_moments: Floats, context_moments: Floats) -> Floats:
    """The singular values of the doubly centred scores, descending. No gauge changes them."""
    product = root(scatter(word_moments)).T @ root(scatter(context_moments))
    return np.linalg.svd(product, compute_uv=False)


def effective_rank(singular_values: Floats) -> int:
    # Scores are log counts, so a dimension this weak moves none of them noticeably.
    return int((singular_values > max(1e-3, 1e-4 * singular_values[0])).sum())


def canonical(word_moments: Floats, context_moments: Floats, power: float = 0.5) -> Gauge:
    """Centre both sides, then take W = UΣ^power and C = VΣ^(1 - power).

    At power ½ the sides are balanced, and the ridge penalty is the least for these scores.
    """
    t, s = -mean(word_moments), -mean(context_moments)
    centred = translation(t, s)
    word_bias = moved(word_moments, centred.words)[-1, -2] / word_moments[-1, -1]
    context_bias = moved(context_moments, centred.contexts)[-1, -2] / context_moments[-1, -1]
    centred = translation(t, s, (context_bias - word_bias) / 2)

    word_root, context_root = root(scatter(word_moments)), root(scatter(context_moments))
    left, sigma, right = np.linalg.svd(word_root.T @ context_root)
    alive = sigma > max(_NOISE * sigma[0], 1e-30)
    sigma = np.where(alive, sigma, 1)
    for_words = context_root @ right.T * (alive * sigma ** (power - 1))
    for_contexts = word_root @ left * (alive * sigma**-power)

    # Each axis points the way in which the word biases rise.
    signs = np.where(moved(word_moments, centred.words)[-2, :-2] @ for_words < 0, -1, 1)
    return centred.then(linear(for_words * signs, for_contexts * signs))


def imbalance(word_moments: Floats, context_moments: Floats) -> float:
    """‖WᵀW − CᵀC‖ / ‖WᵀW‖: zero in a balanced gauge."""
    words, contexts = word_moments[:-2, :-2], context_moments[:-2, :-2]
    return float(np.linalg.norm(words - contexts) / (np.linalg.norm(words) or 1))


def centring(side_moments: Floats) -> float:
    """The length of the mean vector over the vectors' RMS length: zero when centred."""
    square = np.trace(side_moments[:-2, :-2]) / side_moments[-1, -1]
    return float(np.linalg.norm(mean(side_moments)) / (np.sqrt(square) or 1))
