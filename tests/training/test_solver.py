import numpy as np
import pytest
import scipy.sparse

import dense_als
from corpora import bits, topical_lines
from covec.contract.errors import BadInputError
from covec.model.objective import Smoothed, UnseenTerms
from covec.store.cells import Cells
from covec.store.versions import open_target
from covec.train import train
from covec.train.alignment import aligned_zeros, padded_width
from covec.train.cluster.memory import Allowance, Budget
from covec.train.solver import factors
from covec.train.solver.kernels import rows, rows_plain, weights

OBJECTIVES = ["smoothed", "imputed", "glove"]


def fitted(store, model):
    version = open_target(f"{store}@{model.version}")
    arrays = [version.read(name).astype(np.float64) for name in ("W", "C", "b", "b_context")]
    settings = version.description.settings
    omega, Y = dense_als.weights_and_targets(model.cooccurrence().toarray().astype(float), settings)
    return version.description.training, (omega, Y, settings["ridge"]), arrays


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(("lines", "dim"), [(300, 5), (12, 14)], ids=["full rank", "tiny"])
def test_the_solver_reaches_the_dense_optimum_without_rising(client, store, objective, lines, dim):
    corpus = topical_lines(lines, words=60)
    options = {"objective": objective, "dim": dim, "min_count": 1, "sweeps": 20, "tolerance": 0}
    if lines == 12:
        options["ridge"] = 1.5 if objective == "smoothed" else 3
    model = train(corpus, store=store, client=client, **options)
    training, problem, arrays = fitted(store, model)

    reached = dense_als.objective(*problem, *arrays)
    optimum = dense_als.objective(*problem, *dense_als.fit(*problem, dim, 150))
    assert reached == pytest.approx(optimum, rel=2e-3)
    history = np.array(training.objective)
    assert history[-1] == pytest.approx(reached, rel=1e-4)
    assert len(history) == 20
    assert (np.diff(history) <= 1e-5 * history[1:]).all()
    assert (training.rank < dim) == (lines == 12)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_exact_solver_leaves_the_last_side_at_its_optimum(client, store, objective):
    options = {"objective": objective, "dim": 5, "min_count": 1, "sweeps": 3, "ridge": 1e-3}
    corpus = topical_lines(300, words=60)
    model = train(corpus, store=store, client=client, solver="exact", **options)
    training, (omega, Y, ridge), (W, C, b, b_context) = fitted(store, model)
    best, best_biases = dense_als.solve_side(omega.T, Y.T, ridge, W, b)
    optimum = dense_als.objective(omega, Y, ridge, W, best, b, best_biases)
    assert dense_als.objective(omega, Y, ridge, W, C, b, b_context) == pytest.approx(optimum, 1e-4)
    assert training.objective[-1] == pytest.approx(optimum, 1e-4) and len(training.objective) == 3


def test_a_version_is_centred_and_balanced(client, store, text):
    _, _, (W, C, _, _) = fitted(store, train(text, store=store, client=client, dim=8))
    gram = W.T @ W
    np.testing.assert_allclose([W.mean(axis=0), C.mean(axis=0)], 0, atol=1e-5)
    np.testing.assert_allclose(C.T @ C, gram, atol=1e-3)
    np.testing.assert_allclose(gram, np.diag(np.sort(gram.diagonal())[::-1]), atol=1e-3)


@pytest.mark.parametrize("dim", [3, 14, 15, 40])
@pytest.mark.parametrize(("steps", "relaxation"), [(1, 1.0), (2, 1.4), (40, 1.0)])
def test_the_kernel_takes_its_plain_twins_steps_across_tiles_and_windows(
    dim, steps, relaxation, monkeypatch
):
    rng, size = np.random.default_rng(dim), 90
    X = rng.poisson(rng.random((size, 1)) * 0.8, (size, size)).astype(np.float32)
    X[7] = 0
    X[7, 3] = X[:, 0] = 1
    terms = [Smoothed(0.5).terms(X.sum(axis), X.sum(axis)) for axis in (1, 0)]
    terms = [UnseenTerms(*map(np.float32, side)) for side in terms]
    sparse = scipy.sparse.csr_array(X)
    counts = Cells(sparse.indptr.astype(np.int64), sparse.indices, sparse.data)
    cells = weights.weigh([counts.rows(0, 8), counts.rows(8, size)], Smoothed(0.5), *terms)
    monkeypatch.setattr(rows, "tiles_of", lambda *_: np.array([5, 33, size]))
    Z, vectors = (aligned_zeros(size, padded_width(dim)) for _ in range(2))
    Z[:, : dim + 2] = rng.normal(0, 0.3, (size, dim + 2))
    Z[:, dim] = vectors[:, dim + 1] = 1

    class InWindows:
        width = Z.shape[1]

        def windows(self):
            return ((first, Z[first : first + 26]) for first in range(0, size, 26))

    vectors[:, : dim + 1] = start = rng.normal(0, 0.1, (size, dim + 1))
    gram, spread = (Z.T * terms[1].weight) @ Z, (Z**2).mean(axis=0)
    problem = rows.RowProblem(dim, 2.0, steps, relaxation, gram, spread)
    _, loss = rows.improve(vectors, cells, cells, InWindows(), problem)

    omega, Y = dense_als.weights_and_targets(X, {"objective": "smoothed", "gamma": 0.5})
    Y -= terms[0].offset[:, None] + terms[1].offset
    C, b_context = Z[:, :dim], Z[:, dim + 1]
    optimum = np.column_stack(dense_als.solve_side(omega, Y, 2.0, C, b_context))
    for i, p in enumerate(terms[0].weight):
        seen = np.flatnonzero(X[i])
        A, r = rows_plain.normal_equations(
            Z[:, : dim + 1], b_context, p * terms[1].weight, seen, omega[i, seen], Y[i, seen], 2.0
        )
        np.testing.assert_allclose(np.linalg.solve(A, r), optimum[i], atol=1e-4)
        diagonal = (p * gram.diagonal() + cells.mass[i] * spread)[: dim + 1] + np.append(
            [2] * dim, 0
        )
        twin = (
            optimum[i]
            if steps > 2
            else rows_plain.improve(start[i], A, r, diagonal, steps, relaxation)
        )
        np.testing.assert_allclose(vectors[i, : dim + 1], twin, atol=1e-4)
    exact = dense_als.objective(omega, Y, 0, vectors[:, :dim], C, vectors[:, dim], b_context)
    assert loss == pytest.approx(exact, rel=1e-4)


def test_memory_decides_only_what_is_cached(client, tmp_path, monkeypatch, small_blocks):
    monkeypatch.setattr(factors, "WINDOW_BYTES", 1)
    lines = list(topical_lines(500, words=1500))
    options = {"client": client, "dim": 8, "min_count": 1, "sweeps": 2}
    assert len(train(lines, store=tmp_path / "ample", **options)) > 1024  # two windows
    monkeypatch.setattr(Budget, "fitting_cache", lambda *_: Allowance(False, 0, 0))
    train(lines, store=tmp_path / "mapped", **options)
    assert bits(tmp_path / "mapped") == bits(tmp_path / "ample")
    train(lines, store=tmp_path / "other", seed=1, **options)
    assert bits(tmp_path / "other")["W"] != bits(tmp_path / "ample")["W"]


def test_topics_are_found(client, store, text, small_blocks):
    model = train(text, store=store, client=client, dim=8)
    for word in range(6, 30):
        assert all(int(hit.word[1:]) % 6 == word % 6 for hit in model.neighbors(f"w{word}", k=3))


def test_a_word_with_no_pairs_is_left_out(client, tmp_path, caplog):
    lines, options = list(topical_lines(200, words=50)), {"client": client, "dim": 5}
    options |= {"objective": "imputed", "sweeps": 12, "tolerance": 0}
    plain = train(lines, store=tmp_path / "plain", **options)
    lonely = train(lines + ["lonely"] * 40, store=tmp_path / "lonely", **options)
    assert "no pairs, such as 'lonely'" in caplog.text
    assert lonely.words == plain.words
    ends = [open_target(tmp_path / n).description.training.objective for n in ("plain", "lonely")]
    assert ends[1][-1] == pytest.approx(ends[0][-1], rel=1e-3)


def test_a_ridge_that_leaves_nothing_is_refused(client, store, text):
    with pytest.raises(BadInputError, match="removed every dimension"):
        train(text, store=store, client=client, dim=4, ridge=1e9)
