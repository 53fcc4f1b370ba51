import numpy as np
import pytest
import scipy.sparse

from covec.train.features.regression_kernels import COLUMNS, add_predictions, regress


@pytest.mark.parametrize("has_values", [False, True])
def test_the_kernels_solve_the_normal_equations(has_values):
    rng = np.random.default_rng(0)
    sparse = scipy.sparse.random_array((60, 20), density=0.2, format="csr", rng=rng)
    sparse.data = sparse.data + 0.5 if has_values else np.ones(sparse.nnz)
    values = sparse.data.astype(np.float32) if has_values else None
    rows = sparse.indptr.astype(np.int64), sparse.indices, values
    A = sparse.toarray() / np.sqrt(np.diff(sparse.indptr).clip(1))[:, None]
    U = rng.normal(size=(60, COLUMNS)).astype(np.float32)
    sample_weights, blend_weights = rng.random((2, 60), np.float32)

    G = regress(rows, 20, U, sample_weights, 0.3, 40)
    weighted = A.T * sample_weights
    exact = np.linalg.solve(weighted @ A + 0.3 * np.eye(20), weighted @ U)
    np.testing.assert_allclose(G, exact, atol=1e-4)
    expected = U + blend_weights[:, None] * (A @ exact)
    add_predictions(*rows, G, blend_weights, U)
    np.testing.assert_allclose(U, expected, atol=1e-4)
