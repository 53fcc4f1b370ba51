import shutil

import numpy as np
import pytest

import dense_als
from corpora import bits, naive_counts, stored_counts, topical_lines
from covec.contract.errors import BadInputError
from covec.evaluate.explain import explain_pair
from covec.formats import export, import_file
from covec.model import Model
from covec.model.exact import unit
from covec.model.regauge import regauge
from covec.store.versions import open_target
from covec.train import train, update
from covec.train.cluster.memory import Allowance, Budget

PLAIN = {"dim": 6, "subwords": False, "window": 3, "min_count": 1}


def lines(count, seed=0):
    return (f"{line} before the end" for line in topical_lines(count, seed, words=60))


@pytest.fixture(scope="module")
def high(client, tmp_path_factory):
    store = tmp_path_factory.mktemp("high") / "high.covec"
    train(lines(300), store=store, client=client, quality="high", sweeps=12, tolerance=0, **PLAIN)
    return store


@pytest.fixture
def copy(high, store):
    return shutil.copytree(high, store)


def dense_problem(store):
    """[X Xᵀ], each half weighed by the marginals that the two have in common."""
    X, ridge = Model.open(store).cooccurrence().toarray(), open_target(store).fitting.ridge
    n = (X.sum(axis=0, dtype=float) + X.sum(axis=1, dtype=float)) / 2
    e, u = (
        np.sqrt(0.2 * n.sum()) * n**0.75 / (n**0.75).sum(),
        np.sqrt(1e-3 * n.sum() / n).clip(0, 1),
    )
    smoothed = np.hstack([X, X.T]) + np.tile(np.outer(e, e), 2)
    return (np.tile(np.outer(u, u), 2) * smoothed) ** 0.6, np.log(smoothed), ridge


def test_the_factors_are_the_optimum_for_both_sides_of_a_word(high):
    split = [line.split() for line in lines(300)]
    assert stored_counts(high) == pytest.approx(naive_counts(split, 3, backward=0))
    version, (omega, Y, ridge) = open_target(high), dense_problem(high)
    C, b_context = (
        np.concatenate([version.read(name) for name in names]).astype(float)
        for names in (("C", "C_earlier"), ("b_context", "b_earlier"))
    )
    reached = dense_als.objective(
        omega, Y, ridge, version.read("W"), C, version.read("b"), b_context
    )
    assert reached == pytest.approx(version.description.training.objective[-1], rel=1e-4)
    for _ in range(30):
        W, b = dense_als.solve_side(omega, Y, ridge, C, b_context)
        C, b_context = dense_als.solve_side(omega.T, Y.T, ridge, W, b)
    optimum = dense_als.objective(omega, Y, ridge, W, C, b, b_context)
    assert reached == pytest.approx(optimum, rel=2e-3)


def test_bands_and_caches_leave_the_fit_as_it_is(client, tmp_path, monkeypatch, small_blocks):
    text, options = list(topical_lines(200)), {"client": client, "quality": "high", "sweeps": 2}
    train(text, store=tmp_path / "ample", **options, **PLAIN)
    monkeypatch.setattr(Budget, "fitting_cache", lambda *_: Allowance(False, 0, 0))
    train(text, store=tmp_path / "tight", **options, **PLAIN)
    assert bits(tmp_path / "tight") == bits(tmp_path / "ample")
    version = open_target(tmp_path / "tight")
    assert len(version.find_counts().blocks) > 1
    C, b_context = (
        np.concatenate([version.read(name) for name in names])
        for names in (("C", "C_earlier"), ("b_context", "b_earlier"))
    )
    factors = version.read("W"), C, version.read("b"), b_context
    reached = dense_als.objective(*dense_problem(tmp_path / "tight"), *factors)
    assert reached == pytest.approx(version.description.training.objective[-1], rel=1e-4)


def test_inference_from_all_of_a_words_uses_finds_its_row(high):
    model = Model.open(high)
    inferred = model.infer("blick", [line.replace("before", "blick") for line in lines(300)])
    np.testing.assert_allclose(inferred.vector, model.lookup(["before"]).vectors[0], atol=0.02)


def test_an_update_keeps_the_quality_and_the_space(copy, client):
    old, new = Model.open(copy), update(lines(30, seed=1), store=copy, client=client, sweeps=2)
    assert (new.space, new.info()["settings"]["quality"]) == (old.space, "high")
    for name in ("vectors", "C", "C_earlier"):
        before, after = (open_target(f"{copy}@{n}").read(name) for n in (1, 2))
        after = after[[new.words.index(word) for word in old.words]]
        assert np.vecdot(unit(before), unit(after)).mean() > 0.97


def test_its_later_contexts_are_ordinary_factors(copy, tmp_path):
    model, asked = Model.open(copy), ("w6", "w12", "w7")
    for method in ("3cosadd", "3cosmul"):
        assert int(model.analogy(*asked, method=method)[0].word[1:]) % 6 == 1
    told = explain_pair(open_target(copy), "the", "end")
    cell, (omega, Y, _) = tuple(map(model.words.index, ["the", "end"])), dense_problem(copy)
    said = told["count"], told["weight"], told["target"]
    assert said == pytest.approx((300, omega[cell], Y[cell]))

    export(copy, tmp_path / "out.npz", "npz")
    import_file(tmp_path / "out.npz", tmp_path / "imported", "npz")
    others = Model.open(tmp_path / "imported"), regauge(copy, random=5), regauge(f"{copy}@1")
    expected = [hit.word for hit in model.analogy(*asked, method="gauge-free")]
    for other in others:
        assert [hit.word for hit in other.analogy(*asked, method="gauge-free")] == expected
    assert others[-1].infer("blick", ["blick the end"]).vector.any()


def test_another_quality_counts_the_kept_tokens_again(copy, client):
    standard = train(store=copy, client=client, quality="standard", dim=4, sweeps=1)
    assert "C_earlier" not in bits(copy)
    X = Model.open(copy, 1).cooccurrence().toarray()
    np.testing.assert_allclose(standard.cooccurrence().toarray(), X + X.T, rtol=1e-6)


@pytest.mark.parametrize("options", [{"kind": "sequences"}, {"backward": 0.5}])
def test_it_refuses_other_uses_of_order(text, store, options):
    with pytest.raises(BadInputError, match="--quality high has its own use for word order"):
        train(text, store=store, quality="high", **options)
