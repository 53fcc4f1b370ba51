"""The truncated SVD of shifted positive PMI."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from covec.contract.errors import BadInputError
from covec.train.baselines.method import Fit, Problem

_NOISE = 1e-6  # as a share of the largest singular value


@dataclass(frozen=True)
class Svd:
    shift: float = 5.0  # k, in max(PMI − log k, 0)
    alpha: float = 1.0  # the exponent of the contexts' frequencies in PMI
    power: float = 0.0  # W = UΣ^power
    vectors: str = "word"

    def fit(self, problem: Problem) -> Fit:
        matrix = self._shifted_ppmi(problem)
        if not matrix.nnz:
            raise BadInputError(f"no pair has a PMI above log {self.shift:g}; lower --shift")
        start = np.random.default_rng(problem.seed).standard_normal(len(problem.words))
        left, sigma, right = svds(matrix, problem.dim, v0=start)
        left, sigma, right = left[:, ::-1], sigma[::-1], right[::-1].T
        alive = sigma > _NOISE * sigma[0]
        sigma = np.where(alive, sigma, 1)
        # Projecting gives an empty row exact zeros, where U holds rounding error with a direction.
        W = matrix @ right * (alive * sigma ** (self.power - 1))
        return Fit(W, matrix.T @ left * (alive * sigma**-self.power))

    def _shifted_ppmi(self, problem: Problem) -> sparse.csr_array:
        seen = problem.cells(bytes_per_cell=48).astype(np.float64, copy=False)
        word_sums, context_shares = seen.sum(axis=1), seen.sum(axis=0) ** self.alpha
        context_shares /= context_shares.sum()
        seen.data /= self.shift * word_sums[seen.row] * context_shares[seen.col]
        seen.data = np.log(np.maximum(seen.data, 1))
        seen.eliminate_zeros()
        return seen.tocsr()
