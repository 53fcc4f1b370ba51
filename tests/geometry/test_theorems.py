"""The results of "GloVe and the Geometry of Word Embeddings", under its numbers.

Each test holds what covec counts, fits or answers against a dense computation made here.
"""

import itertools
import shutil

import numpy as np
import pytest
from scipy import optimize, stats

from covec.contract.errors import BadInputError
from covec.model import Model
from covec.model.objective import Glove
from covec.model.regauge import regauge
from covec.train import train
from covec.train.synthetic import write_corpus
from geometry.count_tables import (
    Factors,
    doubly_centred,
    factors,
    glove_weight,
    names,
    pmi,
    store_counts,
    truncated,
)
from handmade import publish

SIZE, DIM = 24, 3
FLAT = 1e-3  # an x_max below every count, so that f ≡ 1
QUESTIONS = list(itertools.permutations(names(SIZE)[4:10], 3))


def planted(seed=0):
    """Log-bilinear scores in which w0 : w1 :: w2 : w3 is an exact parallelogram."""
    rng = np.random.default_rng(seed)
    W, C = rng.normal(0, 0.7, (2, SIZE, DIM))
    W[3] = W[2] + W[1] - W[0]
    return Factors(W, C, *rng.normal(1, 0.3, (2, SIZE)))


def fit(path, X, **settings):
    settings = {"objective": "glove", "dim": DIM, "sweeps": 12, "tolerance": 0, **settings}
    return train(None, store=store_counts(path, X), **settings)


def loss(model):
    return model.info()["training"]["objective"][-1]


def answers(model, method):
    return [hits[0].word for hits in model.analogy_batch(QUESTIONS, 1, method=method, exact=True)]


@pytest.fixture(scope="module")
def exact_fit(tmp_path_factory):
    path = tmp_path_factory.mktemp("exact") / "store"
    fit(path, np.exp(planted().scores), x_max=FLAT, ridge=0)
    return path


@pytest.fixture
def exact(exact_fit, tmp_path):
    """A store whose current version fits the planted counts exactly."""
    return shutil.copytree(exact_fit, tmp_path / "exact")


@pytest.mark.parametrize(
    ("weighting", "cat", "dog"),
    [
        (
            "flat",
            {"the": 3, "sat": 1, "on": 1, "and": 1},
            {"the": 2, "sat": 1, "on": 1, "and": 1, "played": 1},
        ),
        (
            "harmonic",
            {"the": 2.5, "sat": 1, "on": 0.5, "and": 1},
            {"the": 2, "sat": 1, "on": 0.5, "and": 0.5, "played": 1},
        ),
    ],
)
def test_three_sentences_are_counted_by_the_definition(tmp_path, weighting, cat, dog):
    lines = ["the cat sat on the mat", "the dog sat on the log", "the cat and the dog played"]
    (corpus := tmp_path / "corpus.txt").write_text("\n".join(lines))
    settings = {"window": 2, "min_count": 1, "weighting": weighting, "dim": 2, "ridge": 1e-3}
    model = train([str(corpus)], store=tmp_path / "store", sweeps=1, **settings)

    expected = np.zeros((9, 9))
    for line in lines:
        for (i, word), (j, context) in itertools.permutations(enumerate(line.split()), 2):
            if abs(i - j) <= 2:
                share = 1 if weighting == "flat" else 1 / abs(i - j)
                expected[model.words.index(word), model.words.index(context)] += share
    X = model.cooccurrence().toarray()
    np.testing.assert_array_equal(X, expected)
    rows = dict(zip(model.words, X, strict=True))
    for word, tally in {"cat": cat, "dog": dog}.items():
        assert {model.words[j]: rows[word][j] for j in rows[word].nonzero()[0]} == tally


def test_proposition_2_an_exact_fit_makes_pmi_rank_d_plus_2(exact):
    X, found = np.exp(planted().scores), factors(exact)
    np.testing.assert_allclose(found.scores, np.log(X), atol=1e-3)
    a = found.b - np.log(X.sum(axis=1)) + np.log(X.sum())
    beta = found.b_context - np.log(X.sum(axis=0))
    np.testing.assert_allclose(found.W @ found.C.T + a[:, None] + beta, pmi(X), atol=1e-3)
    for alpha in (1, 0.75):
        assert np.linalg.matrix_rank(pmi(np.exp(found.scores), alpha), tol=1e-6) == DIM + 2


def test_theorem_1_glove_is_a_tempered_poisson_fit_of_the_seen_cells(tmp_path):
    X = np.random.default_rng(1).poisson(np.exp(planted().scores)).astype(float)
    model = fit(tmp_path, X, x_max=20, ridge=0.1, sweeps=6)
    found, seen = factors(tmp_path), X > 0
    assert 20 < (~seen).sum() < seen.sum()
    x, s = X[seen], found.scores[seen]
    delta = s - np.log(x)

    excess = stats.poisson.logpmf(x, x) - stats.poisson.logpmf(x, np.exp(s))
    np.testing.assert_allclose(excess, x * (np.exp(delta) - 1 - delta), atol=1e-9)
    quadratic = x * delta**2 / 2
    assert (excess >= quadratic * np.exp(np.minimum(delta, 0)) - 1e-9).all()
    assert (excess <= quadratic * np.exp(np.maximum(delta, 0)) + 1e-9).all()
    # What covec minimised: the quadratic with X replaced by f(X), and nothing for X = 0.
    tempered = 2 * (glove_weight(x, 20) / x * quadratic).sum()
    penalty = 0.1 * ((found.W**2).sum() + (found.C**2).sum())
    assert loss(model) == pytest.approx(tempered + penalty, rel=1e-3)


def test_corollary_1_gloves_weight_lies_on_rarer_pairs_than_poissons(tmp_path):
    corpus = write_corpus(tmp_path / "text", 60).corpus
    settings = {"window": 8, "weighting": "flat", "min_count": 1, "dim": 2, "sweeps": 1}
    X = train([str(corpus)], store=tmp_path / "store", **settings).cooccurrence().data.astype(float)
    weights, _ = Glove(100).seen(X, np.zeros_like(X), np.zeros_like(X))
    np.testing.assert_allclose(weights, glove_weight(X, 100))
    assert X.max() > 100
    for t in np.unique(X)[:-1]:
        assert weights[t >= X].sum() / weights.sum() > X[t >= X].sum() / X.sum()


def test_corollary_1_negative_sampling_is_least_squares_with_frozen_biases():
    X, k = np.exp(planted().scores), 5
    frequencies, noise = X.sum(axis=1), X.sum(axis=0) ** 0.75 / (X.sum(axis=0) ** 0.75).sum()
    negatives = k * np.outer(frequencies, noise)

    def cell_loss(product):
        return X * np.logaddexp(0, -product) + negatives * np.logaddexp(0, product)

    # GloVe's target for w·c, had its biases been fixed at log k#(w) and log P(c).
    frozen = np.log(k * frequencies)[:, None] + np.log(noise)
    _, best = Glove(100).seen(X, np.zeros_like(X), frozen)
    for step in (-1e-3, 1e-3):
        local = X * negatives / (X + negatives) * step**2 / 2
        np.testing.assert_allclose(cell_loss(best + step) - cell_loss(best), local, rtol=1e-3)


@pytest.mark.parametrize("objective", ["glove", "imputed"])
def test_theorem_2_flat_weights_on_every_cell_give_the_svd_of_centred_pmi(tmp_path, objective):
    X = np.random.default_rng(2).poisson(np.exp(planted().scores)).astype(float)
    full = np.where(X > 0, X, 0.5)
    model = fit(
        tmp_path, full if objective == "glove" else X, objective=objective, x_max=FLAT, ridge=0
    )
    centred, found = doubly_centred(pmi(full)), factors(tmp_path)
    sigma = np.linalg.svd(centred, compute_uv=False)

    assert loss(model) == pytest.approx((sigma[DIM:] ** 2).sum(), rel=1e-3)
    offsets = np.log(full) - doubly_centred(np.log(full))
    np.testing.assert_allclose(found.scores, truncated(centred, DIM) + offsets, atol=5e-3)
    np.testing.assert_allclose(found.W.T @ found.W, np.diag(sigma[:DIM]), atol=5e-3)


def test_proposition_3_only_imputed_zeros_see_which_pairs_occur(tmp_path):
    rng = np.random.default_rng(3)
    sector = np.arange(SIZE) % 2
    same = sector[:, None] == sector
    u, v = rng.uniform(0.5, 1, (2, SIZE))
    X = np.exp(u[:, None] + v) * (rng.random(same.shape) < np.where(same, 0.9, 0.15))

    # The biases fit every seen cell, so the ridge removes every dimension.
    with pytest.raises(BadInputError, match="ridge"):
        fit(tmp_path / "glove", X, ridge=0.1)
    model = fit(tmp_path / "imputed", X, objective="imputed", ridge=0.1, dim=1, sweeps=5)
    np.testing.assert_array_equal(model.vectors @ model.vectors.T > 0, same)


def substitution(seed):
    rng = np.random.default_rng(seed)
    t, s = rng.standard_normal((2, DIM))
    return {"A": rng.standard_normal((DIM, DIM)), "t": t, "s": s, "beta": 0.7}


def substituted(old, A, t, s, beta):
    W, C = old.W @ A, old.C @ np.linalg.inv(A).T
    return Factors(W + t, C + s, old.b - W @ s - t @ s + beta, old.b_context - C @ t - beta)


def assert_same_factors(found, expected, atol):
    for own, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, other, atol=atol)


def test_proposition_4_an_affine_substitution_keeps_scores_and_not_cosines(exact):
    change, old, before = substitution(4), factors(exact), Model.open(exact)
    after = regauge(exact, affine=change, vectors="word")
    new = factors(exact)
    assert_same_factors(new, substituted(old, **change), atol=1e-4)
    np.testing.assert_allclose(new.scores, old.scores, atol=1e-4)
    np.testing.assert_allclose(new.W - new.W[0], (old.W - old.W[0]) @ change["A"], atol=1e-5)
    moves = [after.similarity("w0", word) - before.similarity("w0", word) for word in after.words]
    assert np.abs(moves).max() > 0.5


def test_proposition_4_factors_with_the_same_scores_differ_by_a_substitution(exact):
    truth, found = planted(), factors(exact)
    A_and_t = np.linalg.lstsq(np.column_stack([found.W, np.ones(SIZE)]), truth.W)[0]
    A, t = A_and_t[:-1], A_and_t[-1]
    s = (truth.C - found.C @ np.linalg.inv(A).T).mean(axis=0)
    beta = (truth.b - substituted(found, A, t, s, 0).b).mean()
    regauge(exact, affine={"A": A, "t": t, "s": s, "beta": beta})
    assert_same_factors(factors(exact), truth, atol=2e-3)


def test_proposition_5_the_ridge_chooses_the_balanced_centred_factors(tmp_path):
    X, ridge = np.random.default_rng(5).poisson(np.exp(planted().scores)).astype(float), 0.5
    weights, targets = glove_weight(X, 10), np.log(np.maximum(X, 1))

    def unpack(flat):
        words, contexts = flat.reshape(2, SIZE, DIM + 1)
        return Factors(words[:, :-1], contexts[:, :-1], words[:, -1], contexts[:, -1])

    def penalised(flat):
        W, C, *_ = point = unpack(flat)
        G = 2 * weights * (point.scores - targets)
        value = (weights * (point.scores - targets) ** 2).sum() + ridge * (W**2 + C**2).sum()
        words = np.column_stack([G @ C + 2 * ridge * W, G.sum(axis=1)])
        contexts = np.column_stack([G.T @ W + 2 * ridge * C, G.sum(axis=0)])
        return value, np.ravel([words, contexts])

    start = np.random.default_rng(5).normal(0, 0.1, 2 * SIZE * (DIM + 1))
    best = optimize.minimize(penalised, start, jac=True, method="L-BFGS-B", tol=1e-14)
    model = fit(tmp_path, X, x_max=10, ridge=ridge, sweeps=20)
    assert loss(model) == pytest.approx(best.fun, rel=1e-3)

    found, stationary = factors(tmp_path), unpack(best.x)
    for W, C, *_ in (found, stationary):
        np.testing.assert_allclose(W.T @ W, C.T @ C, atol=1e-3)
        np.testing.assert_allclose([W.sum(axis=0), C.sum(axis=0)], 0, atol=1e-3)
        assert (W**2 + C**2).sum() / 2 == pytest.approx(np.linalg.norm(W @ C.T, "nuc"), rel=1e-5)
    # Only a rotation is left free, so two optimisers agree on every inner product.
    np.testing.assert_allclose(found.W @ found.W.T, stationary.W @ stationary.W.T, atol=0.03)


@pytest.mark.parametrize("affine", [None, substitution(6)], ids=["canonical", "affine"])
def test_theorem_3_parallelograms_are_proportional_count_ratios(exact, affine):
    model = regauge(exact, affine=affine)
    W, X = factors(exact).W, np.exp(planted().scores)
    P = X / X.sum(axis=1, keepdims=True)
    hits = model.analogy("w0", "w1", "w2", k=SIZE, method="gauge-free", exact=True)
    assert (hits[0].word, len(hits)) == ("w3", SIZE - 3)
    for hit in hits:
        d = int(hit.word[1:])
        spread = np.log((P[1] / P[0]) / (P[d] / P[2])).std()
        assert (spread < 1e-9) == (d == 3) == np.allclose(W[1] - W[0], W[d] - W[2], atol=2e-3)
        assert hit.defect == pytest.approx(spread / np.log(P[1] / P[0]).std(), abs=2e-3)


def test_corollary_2_vector_arithmetic_survives_only_scaling_and_rotation(exact, tmp_path):
    model, rng = regauge(exact, vectors="word"), np.random.default_rng(7)
    unit = model.vectors / np.linalg.norm(model.vectors, axis=1, keepdims=True)
    expected = []
    for question in QUESTIONS:
        a, b, c = ids = [int(word[1:]) for word in question]
        cosines = unit @ (unit[b] - unit[a] + unit[c])
        cosines[ids] = -np.inf
        expected.append(f"w{cosines.argmax()}")
    assert answers(model, "3cosadd") == expected

    scaled = model.vectors * rng.uniform(0.1, 10, (SIZE, 1)).astype(np.float32)
    assert (
        answers(Model(publish(tmp_path / "scaled", model.words, {"vectors": scaled})), "3cosadd")
        == expected
    )
    rotated = regauge(exact, affine={"A": stats.ortho_group.rvs(DIM, random_state=rng)})
    assert answers(rotated, "3cosadd") == expected

    for change in ({"random": 100}, {"affine": {"t": [2, -1, 1]}}):
        other = regauge(exact, promote=False, **change)
        assert np.mean(np.array(answers(other, "3cosadd")) != expected) > 0.2
        assert answers(other, "gauge-free") == answers(model, "gauge-free")
