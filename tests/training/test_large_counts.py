"""The cheaper sweeps of large counts, on small counts that are made to pass for large."""

from dataclasses import replace

import numpy as np
import pytest

import dense_als
from corpora import bits, topical_lines, write_text
from covec.contract.errors import CovecError
from covec.model.exact import unit
from covec.store.files import Store
from covec.store.versions import list_versions, open_target
from covec.train import Job, jobs, train, update
from covec.train.alignment import bfloat16_width
from covec.train.cluster.memory import Allowance, Budget
from covec.train.solver import bands, half_sweep, schedule, sweeps
from covec.train.solver.kernels.cells import pass_over_cells, to_bfloat16
from covec.train.solver.kernels.weights import WeightedCells, sampled

OPTIONS = {"dim": 6, "subwords": False, "min_count": 1}


@pytest.fixture
def large(monkeypatch, small_blocks):
    monkeypatch.setattr(schedule, "LARGE_CELLS", 0)
    monkeypatch.setattr(schedule, "_CURVATURE_CELLS", 30)
    monkeypatch.setattr(schedule, "_HEAD_CELLS", 40)


@pytest.fixture
def solved(monkeypatch):
    """The rows and the fixed rows of each call of the solver."""
    calls, improve = [], half_sweep.improve

    def noting(vectors, cells, sample, fixed, problem):
        calls.append((len(vectors), sum(len(rows) for _, rows in fixed.windows())))
        return improve(vectors, cells, sample, fixed, problem)

    monkeypatch.setattr(half_sweep, "improve", noting)
    return calls


def objective(store):
    return open_target(store).description.training.objective[-1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"quality": "high"},
        {"backward": 0.3},
        {"gamma": 0},
        {"objective": "glove"},
        {"objective": "imputed", "x0": 0.5},
    ],
    ids=str,
)
def test_a_head_and_samples_lead_to_the_same_optimum(
    client, tmp_path, text, options, request, solved
):
    options = OPTIONS | options | {"client": client, "tolerance": 0, "sweeps": 12}
    train(text, store=tmp_path / "whole", **options)
    request.getfixturevalue("large")
    solved.clear()
    model = train(text, store=tmp_path / "sampled", **options)
    assert solved[0][1] < len(model) / 2
    assert objective(tmp_path / "sampled") == pytest.approx(objective(tmp_path / "whole"), rel=5e-3)


@pytest.mark.parametrize(
    "options",
    [{"objective": "glove"}, {"objective": "imputed", "x0": 1e-5}, {"kappa": 1e-6}, {"gamma": 1}],
    ids=str,
)
@pytest.mark.parametrize("ridge", [None, 0])
def test_rows_that_no_unseen_cell_steadies_do_not_overshoot(
    client, store, text, large, options, ridge
):
    options = OPTIONS | options | {"dim": 40, "ridge": ridge, "tolerance": 0, "sweeps": 4}
    train(text, store=store, client=client, **options)
    history = open_target(store).description.training.objective
    assert history[-1] > 0 and (np.diff(history) < 0).all()


def test_few_sweeps_follow_a_head_and_report_their_objective(client, store, text, large):
    model = train(text, store=store, client=client, **OPTIONS)
    version = open_target(store)
    assert len(version.description.training.objective) <= 3
    settings, X = version.description.settings, model.cooccurrence().toarray().astype(float)
    arrays = [version.read(name) for name in ("W", "C", "b", "b_context")]
    exact = dense_als.objective(
        *dense_als.weights_and_targets(X, settings), settings["ridge"], *arrays
    )
    assert objective(store) == pytest.approx(exact, rel=1e-3)
    for word in range(6, 30):
        assert all(int(hit.word[1:]) % 6 == word % 6 for hit in model.neighbors(f"w{word}", k=3))


def test_half_a_sweeps_gain_does_not_end_a_fit(client, store, text, large, monkeypatch):
    monkeypatch.setattr(schedule, "usual_tolerance", lambda *_: 0.99)
    train(text, store=store, client=client, **OPTIONS)
    training = open_target(store).description.training
    assert training.schedule.head_words and len(training.objective) == 2


def overshoot(monkeypatch, name):
    """Beyond twice its best move, a row's loss rises."""
    choose = getattr(schedule, name)
    changed = lambda *arguments: replace(choose(*arguments), relaxation=2.6)  # noqa: E731
    monkeypatch.setattr(schedule, name, changed)


def test_a_rising_objective_falls_back_to_the_exact_solver(
    client, tmp_path, text, large, monkeypatch, caplog
):
    train(text, store=tmp_path / "exact", client=client, solver="exact", tolerance=0.005, **OPTIONS)
    overshoot(monkeypatch, "_for_large")
    train(text, store=tmp_path / "fast", client=client, **OPTIONS)
    assert "Starting again with --solver exact" in caplog.text and "rose from" in caplog.text
    assert bits(tmp_path / "fast") == bits(tmp_path / "exact")
    version = open_target(tmp_path / "fast")
    assert (version.fitting.solver, version.description.chosen.solver) == ("exact", "fast")


def test_a_rise_with_the_exact_solver_publishes_nothing(client, store, text, monkeypatch):
    overshoot(monkeypatch, "_exact")
    with pytest.raises(CovecError, match=r"objective rose .* nothing was published"):
        train(text, store=store, client=client, solver="exact", **OPTIONS)
    assert not list_versions(Store(store))


def test_an_overflow_counts_as_a_rise(client, store, text, monkeypatch, caplog):
    improve = half_sweep.improve

    def overflowing(vectors, cells, sample, fixed, problem):
        losses = improve(vectors, cells, sample, fixed, problem)
        if problem.relaxation > 1:
            vectors[0, 0] = np.nan
        return losses

    monkeypatch.setattr(half_sweep, "improve", overflowing)
    model = train(text, store=store, client=client, sweeps=2, **OPTIONS)
    assert "as the factors stopped being finite" in caplog.text and np.isfinite(model.vectors).all()


def test_each_objective_says_how_it_was_had(client, store, text, large):
    train(text, store=store, client=client, solver="exact", sweeps=2, **OPTIONS)
    train(text, store=store, client=client, **OPTIONS)
    update(["novel w7 w13 w19 w25 w31"] * 30, store=store, client=client)
    kinds = [each.description.training.objective_kind for each in list_versions(Store(store))]
    assert kinds == ["exact", "estimated", "partial"]
    assert [job.status().objective_kind for job in jobs(store)] == kinds


def test_items_of_equal_popularity_get_no_head(client, store, large, solved):
    lines = np.random.default_rng(0).integers(400, size=(500, 12)).astype(str).tolist()
    train(lines, store=store, client=client, sweeps=1, **OPTIONS | {"ridge": 1})
    assert {fixed for _, fixed in solved} == {400}


@pytest.mark.parametrize("quality", ["standard", "high"])
def test_memory_and_interruptions_change_no_bit(
    client, tmp_path, text, monkeypatch, large, quality
):
    monkeypatch.setattr(bands, "_MOST_TASKS", 3)  # so that a task has several bands
    options = OPTIONS | {"client": client, "quality": quality}
    train(text, store=tmp_path / "ample", **options)
    monkeypatch.setattr(Budget, "fitting_cache", lambda *_: Allowance(False, 50_000, 50_000))
    advance, stops = sweeps._advance, [(True, 3), (False, 0), (False, 1)]

    def stop_in_turn(runner, own, partitions, state, folder):
        if stops and stops[0] == (own.is_of_head, state.halves):
            del stops[0]
            raise KeyboardInterrupt
        return advance(runner, own, partitions, state, folder)

    monkeypatch.setattr(sweeps, "_advance", stop_in_turn)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            train(text, store=tmp_path / "tight", **options)
    Job(tmp_path / "tight").resume(client=client)
    assert bits(tmp_path / "tight") == bits(tmp_path / "ample")


@pytest.mark.parametrize("quality", ["standard", "high"])
def test_an_update_solves_the_words_that_its_text_touches(
    client, store, text, large, solved, quality
):
    old = train(text, store=store, client=client, quality=quality, **OPTIONS)
    solved.clear()
    new = update(["novel w7 w13 w19 w25 w31"] * 30, store=store, client=client)
    rows = sum(rows for rows, _ in solved) / Job(store).status().sweep
    assert rows == 6 * (2 if quality == "standard" else 3)
    assert all(int(hit.word[1:]) % 6 == 1 for hit in new.neighbors("novel", k=3))
    before, after = (unit(model.lookup(old.words).vectors) for model in (old, new))
    assert np.vecdot(before, after).mean() > 0.99


@pytest.mark.parametrize("options", [{"tolerance": 0.5}, {"drop": "b.txt"}], ids=str)
def test_a_tolerance_or_a_drop_solves_every_word(client, store, text, large, solved, options):
    other = write_text(text.with_name("b.txt"), 1, seed=1)
    train([text, other], store=store, client=client, **OPTIONS)
    solved.clear()
    model = update(topical_lines(1, seed=2), store=store, client=client, sweeps=1, **options)
    assert sum(rows for rows, _ in solved) == 2 * len(model)


@pytest.mark.parametrize("width", [16, 32, 112])
def test_a_bfloat16_factor_is_the_same_one_rounded(width):
    rng = np.random.default_rng(width)
    Z, vectors = rng.normal(size=(2, 11, width)).astype(np.float32)
    Z[:, -1] = 1
    rounded = np.empty((len(Z), bfloat16_width(width)), np.uint32)
    to_bfloat16(Z, rounded)
    # With one cell of rhs -1 in each row, a pass adds that cell's z.
    cells = np.arange(11), np.arange(1, 12), np.arange(11, dtype=np.int32)
    weights = np.zeros(19, np.float32), np.full(19, -1, np.float32), np.array([11]), np.float32(1)
    found, energies = np.zeros_like(Z), np.zeros(11)
    pass_over_cells(width)(*cells, *weights, rounded, 0, vectors, found, energies)
    np.testing.assert_allclose(found, Z, rtol=2**-8)
    np.testing.assert_allclose(energies, 2 * np.vecdot(found, vectors), atol=1e-4)
    assert (found[:, -1] == 1).all()


def test_a_sample_has_the_sums_of_its_cells_on_average():
    rng, rows, length = np.random.default_rng(0), 400, 900
    excess, rhs = rng.lognormal(0, 1.5, (2, length)).astype(np.float32)
    excess[:5] = -1, 0, -2, 0, 0
    indptr = np.append(np.arange(rows + 1) * length, rows * length + 20)
    tiled = (np.tile(each, rows + 1) for each in (np.arange(length, dtype=np.int32), excess, rhs))
    mass = np.full(rows + 1, np.abs(excess).sum())
    sample = sampled(WeightedCells(indptr, *tiled, mass, mass, 0.0), 25, 0)

    lengths, taken = np.diff(sample.indptr), slice(sample.indptr[rows])
    assert (lengths[:-1] <= 5 + np.sqrt(25 * length) + 1).all() and lengths[-1] == 20
    assert (np.bincount(sample.columns[taken])[:5] == rows).all()
    for given, kept in (excess, sample.excess), (rhs, sample.rhs):
        sums = np.bincount(sample.columns[taken] // 100, kept[taken]) / rows
        np.testing.assert_allclose(sums, given.reshape(-1, 100).sum(axis=1), rtol=0.15)
