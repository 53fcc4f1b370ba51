"""Okapi BM25, in Lucene's form: a term adds idf · tf / (tf + k1 · (1 − b + b · length / mean))."""

from __future__ import annotations  # so that SciPy's sparse arrays load only when they are used

import numpy as np
import scipy
from numpy.typing import NDArray

from covec.model.exact import Matrix

_K1, _B = 1.5, 0.75
_MOST_TERMS = 128  # of a query, the weightiest; this bounds the time that a whole document takes
_POSTINGS_AT_ONCE = 1 << 22


def inverse_frequencies(holding: NDArray[np.integer], passages: int) -> Matrix:
    """Each term's idf, from the number of passages that hold it."""
    return np.log1p((passages - holding + 0.5) / (holding + 0.5)).astype(np.float32)


def half_counts(lengths: NDArray[np.number]) -> Matrix:
    """For passages of so many terms, the count at which a term has half of its full weight."""
    return (_K1 * (1 - _B + _B * lengths / lengths.mean())).astype(np.float32)


def saturated(counts: NDArray[np.number], halves: Matrix) -> Matrix:
    return (counts / (counts + halves)).astype(np.float32, copy=False)


def inverted(counts: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """From (passages, terms) of counts to (terms, passages) of weights, without idf."""
    halves, by_term = half_counts(counts.sum(axis=1)), counts.tocsc()
    weights = np.empty(by_term.nnz, np.float32)
    for start in range(0, by_term.nnz, _POSTINGS_AT_ONCE):
        some = slice(start, start + _POSTINGS_AT_ONCE)
        weights[some] = saturated(by_term.data[some], halves[by_term.indices[some]])
    return scipy.sparse.csr_array(
        (weights, by_term.indices, by_term.indptr), shape=counts.shape[::-1]
    )


def query_weights(
    index: scipy.sparse.csr_array, terms: NDArray[np.integer], counts: Matrix
) -> Matrix:
    """For a query that has these terms so many times."""
    holding = index.indptr[terms + 1] - index.indptr[terms]
    return counts * inverse_frequencies(holding, index.shape[1])


def scores(index: scipy.sparse.csr_array, terms: NDArray[np.integer], weights: Matrix) -> Matrix:
    """Each passage's."""
    chosen = np.argsort(-weights, kind="stable")[:_MOST_TERMS]
    return index[terms[chosen]].T @ weights[chosen]
