"""The truncated SVD of shifted positive PMI."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from covec.contract.errors import BadInputError
from covec.settings.baselines import Svd
from covec.train.baselines.method import BaselineFit, CountedCorpus

_NOISE = 1e-6  # as a share of the largest singular value


def fit(settings: Svd, corpus: CountedCorpus) -> BaselineFit:
    matrix = _shifted_ppmi(settings, corpus)
    if not matrix.nnz:
        raise BadInputError(f"no pair has a PMI above log {settings.shift:g}; lower --shift")
    start = np.random.default_rng(settings.seed).standard_normal(len(corpus.words))
    left, sigma, right = svds(matrix, settings.dim, v0=start)
    left, sigma, right = left[:, ::-1], sigma[::-1], right[::-1].T
    is_significant = sigma > _NOISE * sigma[0]
    sigma = np.where(is_significant, sigma, 1)
    # M·V in place of U·Σ, so that an empty row gets exact zeros and not rounding noise.
    W = matrix @ right * (is_significant * sigma ** (settings.power - 1))
    return BaselineFit(W, matrix.T @ left * (is_significant * sigma**-settings.power))


def _shifted_ppmi(settings: Svd, corpus: CountedCorpus) -> sparse.csr_array:
    seen = corpus.cells(bytes_per_cell=48).astype(np.float64, copy=False)
    word_sums, context_shares = seen.sum(axis=1), seen.sum(axis=0) ** settings.alpha
    context_shares /= context_shares.sum()
    seen.data /= settings.shift * word_sums[seen.row] * context_shares[seen.col]
    seen.data = np.log(np.maximum(seen.data, 1))
    seen.eliminate_zeros()
    return seen.tocsr()
