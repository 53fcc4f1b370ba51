"""Term vectors from a sample of passages, in plain NumPy.

A text's vector is Σ log(1 + tf) · idf · P[term]. P starts from latent semantic analysis, and is
then refined so that a few words drawn from a passage find the rest of it among others.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, vstack

from covec.model.documents import bm25
from covec.model.documents.terms import text_vectors
from covec.model.exact import Matrix, lengths, unit

_SPARE_DIMENSIONS, _POWER_ITERATIONS = 16, 2
_ROWS_AT_ONCE = 16_384

_BATCH = 512  # passages; each is the others' negative
_USUAL_STEPS, _MOST_STEPS = 100, 400
_QUERY_TERMS = 10
_QUERY_SHARE_KEPT = 0.3  # of a query's terms, how many its passage still has
_TERM_SHARE_KEPT = 0.6  # of all its terms, in one step
_COSINE_SCALE = 5.0  # a sharper softmax would learn to match words, which BM25 does already
_FIRST_STEP = 0.08  # as a share of P's standard deviation; it falls to zero
_SQUARES_DECAY = 0.99
_FOLDING_ROUNDS = 2
_NOISE = 0.3  # the length of a new term's random part, beside its contexts' direction


def fit_term_vectors(counts: csr_array, idf: Matrix, dim: int, seed: int) -> Matrix:
    """From (passages, terms) of counts, the terms' vectors with their idf in them."""
    random = np.random.default_rng(seed)
    axes, values = truncated_svd(_unit_bm25_rows(counts, idf), dim, random)
    axes *= np.sqrt(values)
    # A term of many passages would otherwise outweigh the others.
    axes /= np.sqrt(np.maximum(lengths(axes), 1e-30))[:, None].astype(np.float32)
    axes *= idf[:, None]
    return extend_term_vectors(counts, idf, axes, np.ones(len(idf), np.bool_), random)


def extend_term_vectors(
    counts: csr_array,
    idf: Matrix,
    vectors: Matrix,
    is_free: NDArray[np.bool_],
    random: np.random.Generator,
) -> Matrix:
    """Give a vector to each term that has zeros, and refine the free ones, in place."""
    sizes = lengths(vectors) / idf
    if len(new := np.flatnonzero(sizes == 0)):
        size = np.median(sizes[sizes > 0]) if sizes.any() else 1.0  # most terms are rare, too
        noise = _NOISE * unit(random.standard_normal((len(new), vectors.shape[1]), np.float32))
        # A new term starts near the passages that hold it. Later rounds bring together the terms
        # of a new subject, whose passages had little else.
        for _ in range(_FOLDING_ROUNDS):
            near = np.zeros_like(noise)
            for rows in _row_blocks(counts):
                near += rows[:, new].T @ unit(text_vectors(rows, vectors))
            vectors[new] = unit(noise + unit(near)) * (size * idf[new, None])
    if is_free.any():
        _refine(counts, idf, vectors, is_free, random)
    return vectors


def _row_blocks(matrix: csr_array) -> list[csr_array]:
    return [matrix[at : at + _ROWS_AT_ONCE] for at in range(0, matrix.shape[0], _ROWS_AT_ONCE)]


def _unit_bm25_rows(counts: csr_array, idf: Matrix) -> csr_array:
    halves = np.repeat(bm25.half_counts(counts.sum(axis=1)), np.diff(counts.indptr))
    weights = bm25.saturated(counts.data, halves) * idf[counts.indices]
    rows = csr_array((weights, counts.indices, counts.indptr), shape=counts.shape)
    return csr_array(diags_array(np.maximum(rows.power(2).sum(axis=1), 1e-30) ** -0.5) @ rows)


def truncated_svd(
    matrix: csr_array, dim: int, random: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """The first right singular vectors, as columns, and their values. Zeros pad a lower rank.

    This is Halko, Martinsson and Tropp's subspace iteration. It holds nothing for each row.
    """
    blocks = _row_blocks(matrix)

    def gram_times(basis: Matrix) -> Matrix:
        product = np.zeros_like(basis)
        for rows in blocks:
            product += rows.T @ (rows @ basis)
        return product

    width = min(dim + _SPARE_DIMENSIONS, *matrix.shape)
    basis = random.standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(1 + _POWER_ITERATIONS):
        basis = gram_times(basis)
        squares, rotation = _eigenpairs(basis.T @ basis)
        basis = basis @ (rotation / np.sqrt(squares)).astype(np.float32)
    squares, rotation = _eigenpairs(basis.T @ gram_times(basis))
    padding = max(dim - len(squares), 0)
    rotation = np.pad(rotation[:, :dim], [(0, 0), (0, padding)])
    return basis @ rotation, np.sqrt(np.pad(squares[:dim], (0, padding)))


def _eigenpairs(gram: Matrix) -> tuple[Matrix, Matrix]:
    """Largest first, without those that are only float32's rounding."""
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    kept = np.flatnonzero(values > 1e-7 * values[-1])[::-1]
    return values[kept].astype(np.float32), vectors[:, kept].astype(np.float32)


def refinement_steps(passages: int) -> int:
    """Few for a small collection, whose passages would be learned by heart and driven apart."""
    return min(passages // 20, max(_USUAL_STEPS, round(passages**0.5)), _MOST_STEPS)


def _refine(
    counts: csr_array,
    idf: Matrix,
    vectors: Matrix,
    is_free: NDArray[np.bool_],
    random: np.random.Generator,
) -> None:
    """Descend on `contrastive_gradient` by RMSProp, with one rate for each term."""
    usable = np.flatnonzero(counts.sum(axis=1) >= 2)
    steps = refinement_steps(len(usable))
    deviation = np.sqrt(np.mean((lengths(vectors) / idf) ** 2) / vectors.shape[1])
    rates = (_FIRST_STEP * deviation * idf * is_free).astype(np.float32)
    squares = np.zeros(len(vectors), np.float32)
    for step in range(steps):
        batch = counts[random.choice(usable, min(_BATCH, len(usable)), replace=False)]
        terms, queries, passages = _draw_pairs(batch, random)
        own = vectors[terms]
        gradient = contrastive_gradient(queries, passages, own)
        squares *= _SQUARES_DECAY
        squares[terms] += (1 - _SQUARES_DECAY) * np.vecdot(gradient, gradient) / own.shape[1]
        spread = np.sqrt(squares[terms] / (1 - _SQUARES_DECAY ** (step + 1))) + 1e-12
        gradient *= ((1 - step / steps) * rates[terms] / spread)[:, None]
        own -= gradient
        vectors[terms] = own


def _draw_pairs(
    batch: csr_array, random: np.random.Generator
) -> tuple[NDArray[np.integer], csr_array, csr_array]:
    """The terms that occur, and their weights in a query and in a part of each passage."""
    counts, sizes = batch.data.astype(np.int64), batch.sum(axis=1)
    shares = np.repeat(np.minimum(_QUERY_TERMS / sizes, 0.5), np.diff(batch.indptr))
    asked = random.binomial(counts, shares)
    left = counts - asked + random.binomial(asked, _QUERY_SHARE_KEPT)
    left = random.binomial(left, _TERM_SHARE_KEPT)
    terms, columns = np.unique(batch.indices, return_inverse=True)

    def weighted(counts: NDArray[np.int64]) -> csr_array:
        cells = np.log1p(counts, dtype=np.float32), columns, batch.indptr
        matrix = csr_array(cells, shape=(batch.shape[0], len(terms)), copy=True)
        matrix.eliminate_zeros()
        return matrix

    return terms, weighted(asked), weighted(left)


def contrastive_gradient(queries: csr_array, passages: csr_array, vectors: Matrix) -> Matrix:
    """Of Σᵢ −log softmaxⱼ(scale · cos(queryᵢ, passageⱼ))ᵢ by the vectors, divided by the scale."""
    sides = [queries @ vectors, passages @ vectors]
    norms = [np.sqrt(np.vecdot(side, side))[:, None] for side in sides]
    inverses = [np.divide(1, norm, np.zeros_like(norm), where=norm > 0) for norm in norms]
    asked, found = (side * inverse for side, inverse in zip(sides, inverses, strict=True))
    errors = np.exp(_COSINE_SCALE * (asked @ found.T))
    errors /= errors.sum(axis=1, keepdims=True)
    errors[np.diag_indices(len(errors))] -= 1
    by_side = [
        (pull - side * np.vecdot(pull, side)[:, None]) * inverse
        for side, pull, inverse in zip(
            (asked, found), (errors @ found, errors.T @ asked), inverses, strict=True
        )
    ]
    return vstack([queries, passages], "csr").T @ np.concatenate(by_side)
