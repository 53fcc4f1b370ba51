import json
import sys

import numpy as np
import pytest

from covec.store.files import Store
from covec.store.versions import current_number, list_versions
from covec.train.baselines import baseline
from geometry.count_tables import factors, glove_weight, names, pmi, store_counts, truncated
from handmade import publish, random_arrays

SIZE, DIM = 40, 4


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    return rng.poisson(np.exp(rng.normal(0, 1.5, (SIZE, SIZE)))).astype(float)


def dense_adagrad(X, epochs, x_max, seed):
    """The definition, with a minibatch as a mask over the table. Draws as covec does."""
    rng = np.random.default_rng(seed)
    rows = rng.uniform(-0.5 / DIM, 0.5 / DIM, (2 * SIZE, DIM + 1))
    squares, cells, losses = np.ones_like(rows), np.flatnonzero(X), []
    for _ in range(epochs):
        order, loss = cells[rng.permutation(len(cells))], 0
        for batch in np.split(order, range(512, len(order), 512)):
            W, C, b, b_context = (
                rows[:SIZE, :-1],
                rows[SIZE:, :-1],
                rows[:SIZE, -1],
                rows[SIZE:, -1],
            )
            residual = W @ C.T + b[:, None] + b_context - np.log(np.maximum(X, 1))
            G = (
                glove_weight(X, x_max)
                * residual
                * np.isin(np.arange(X.size), batch).reshape(X.shape)
            )
            loss += (G * residual).sum()
            steps = 0.05 * np.block(
                [[G @ C, G.sum(axis=1)[:, None]], [G.T @ W, G.sum(axis=0)[:, None]]]
            )
            rows = rows - steps / np.sqrt(squares)
            squares += steps**2
        losses.append(loss)
    return rows, losses


def test_adagrad_takes_the_steps_of_the_definition(tmp_path, X):
    model = baseline(
        "adagrad", store=store_counts(tmp_path, X), dim=DIM, epochs=30, x_max=10, seed=3
    )
    rows, losses = dense_adagrad(X, epochs=30, x_max=10, seed=3)
    W, C, b, b_context = factors(tmp_path, model.version)
    np.testing.assert_allclose(
        np.block([[W, b[:, None]], [C, b_context[:, None]]]), rows, atol=1e-3
    )
    np.testing.assert_allclose(model.info()["training"]["objective"], losses, rtol=1e-4)
    np.testing.assert_allclose(model.vectors, W + C, atol=1e-6)
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize("options", [{}, {"shift": 1, "alpha": 0.75, "power": 0.5}])
def test_svd_is_the_best_low_rank_shifted_ppmi(tmp_path, X, options):
    model = baseline("svd", store=store_counts(tmp_path, X), dim=DIM, **options)
    matrix = np.maximum(pmi(X, options.get("alpha", 1)) - np.log(options.get("shift", 5)), 0)
    np.testing.assert_allclose(factors(tmp_path, 1).scores, truncated(matrix, DIM), atol=1e-5)
    U, sigma, _ = np.linalg.svd(matrix)
    expected = (U * sigma ** options.get("power", 0))[:, :DIM]
    np.testing.assert_allclose(abs(model.vectors), abs(expected), atol=1e-5)


def test_words_without_pairs_are_left_out(tmp_path, X):
    X[7] = X[:, 7] = 0
    model = baseline("svd", store=store_counts(tmp_path, X), dim=DIM, shift=1)
    assert model.words == [word for word in names(SIZE) if word != "w7"]
    matrix = np.maximum(pmi(np.delete(np.delete(X, 7, 0), 7, 1)), 0)
    np.testing.assert_allclose(factors(tmp_path, 1).scores, truncated(matrix, DIM), atol=1e-5)


def test_sgns_learns_shifted_pmi_from_all_of_a_very_long_line(tmp_path, covec):
    # Each topic has words of its own, and the last begins long after gensim's limit.
    rng = np.random.default_rng(0)
    tokens = [f"{topic}{i}" for topic in "abc" for i in rng.integers(6, size=12_000)]
    (corpus := tmp_path / "corpus.txt").write_text(" ".join(tokens))
    store = tmp_path / "store"
    assert covec("count", corpus, "--store", store, "--window", 2).returncode == 0
    model = baseline("sgns", store=store, dim=DIM, epochs=10, sample=0, workers=1)

    topics = np.array([word[0] for word in model.words])
    same, scores = topics[:, None] == topics, factors(store, model.version).scores
    assert scores[same].mean() == pytest.approx(np.log(3) - np.log(5), abs=0.3)
    assert scores[same].min() > scores[~same].max() + 1


def test_a_baseline_is_published_and_not_promoted(tmp_path, X, covec):
    publish(store_counts(tmp_path, X), names(SIZE), random_arrays(SIZE, DIM))
    result = covec("baseline", "svd", "--store", tmp_path, "--dim", DIM, "--shift", 2, "--json")
    assert json.loads(result.stdout)["version"] == 2
    assert current_number(Store(tmp_path)) == 1
    answer = covec("analogy", f"{tmp_path}@2", "w0", "w1", "w2", "--method", "gauge-free")
    assert (answer.returncode, answer.stderr) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("svd --dim 40", "too few"),
        ("svd --dim 4 --shift 1e9", "lower --shift"),
        ("svd --power nan", "--power"),
        ("adagrad --epochs 0", "--epochs"),
        ("adagrad --x-max 0", "--x-max"),
        ("sgns --dim 4", "imported"),
    ],
)
def test_bad_requests_are_refused(tmp_path, X, covec, arguments, cause):
    refused = covec("baseline", *arguments.split(), "--store", store_counts(tmp_path, X))
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert cause in refused.stderr
    assert not list_versions(Store(tmp_path))


def test_a_mistyped_store_is_not_created(tmp_path, covec):
    assert covec("baseline", "svd", "--store", tmp_path / "absent").returncode == 2
    assert not (tmp_path / "absent").exists()


def test_sgns_names_the_extra_that_it_needs(tmp_path, X, covec, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    refused = covec("baseline", "sgns", "--store", store_counts(tmp_path, X), "--dim", DIM)
    assert "covec[gensim]" in refused.stderr
