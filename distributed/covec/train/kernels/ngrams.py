"""Products with A, the matrix of words' n-grams, whose row has 1/√m at its m n-grams."""

import numpy as np
from numpy.typing import NDArray

from covec.train.kernels.compiling import kernel

COLUMNS = 16  # fitted at a time: one cache line for each n-gram

Floats = NDArray[np.float32]


@kernel
def gather(indptr: NDArray[np.int64], ngrams: NDArray[np.int32], G: Floats, out: Floats) -> None:
    """out = A·G"""
    for word in range(len(out)):
        own = ngrams[indptr[word] : indptr[word + 1]]
        scale = np.float32(max(len(own), 1) ** -0.5)
        total = out[word]
        total[:] = 0
        for ngram in own:
            row = G[np.uint32(ngram)]
            for column in range(len(row)):
                total[column] += scale * row[column]


@kernel
def scatter(indptr: NDArray[np.int64], ngrams: NDArray[np.int32], U: Floats, out: Floats) -> None:
    """out += Aᵀ·U"""
    for word in range(len(U)):
        own = ngrams[indptr[word] : indptr[word + 1]]
        scale = np.float32(max(len(own), 1) ** -0.5)
        row = U[word]
        for ngram in own:
            total = out[np.uint32(ngram)]
            for column in range(len(row)):
                total[column] += scale * row[column]
