from dataclasses import replace

import numpy as np
import pytest

from covec.contract.errors import BadInputError
from covec.model import Model
from covec.model import predicting as predicting_module
from covec.store.items import ItemScoring, ScoreWeights, scoring_of
from covec.store.records import as_json
from covec.store.versions import open_target
from covec.train.items import stages
from covec.train.items.weights import Choices, best_weights
from handmade import publish, random_arrays


def words(hits):
    return [hit.word for hit in hits]


@pytest.mark.parametrize("horizon", ["next", "later"])
def test_scores_follow_the_formula(shop, horizon):
    model, version = shop.model, open_target(shop.store)
    weights, history = scoring_of(version).weights(horizon), {"tea-1": 3, "toys-2": 1, "tea-4": 2}
    ids = list(map(model.words.index, history))
    by_event = [*history.values()] / np.array([3, 2, 1]) ** np.array([[1], [1.5], [0.5]])
    factors, followers, likeness = by_event / by_event.sum(axis=1, keepdims=True)

    sums, recent = version.read("column_sums"), version.read("recent_counts")
    biases = version.read("b_context") - 0.85 * 0.75 * np.log(
        np.maximum(sums, sums[sums > 0].min())
    )
    biases += weights.recent * np.log(recent + 0.5)
    counts = np.pad(model.cooccurrence().toarray(), (0, 3))[ids]
    aisles = np.array([word.split("-")[0] for word in model.words])
    expected = version.read("C") @ (factors @ version.read("W")[ids]) + biases - biases.mean()
    expected += weights.followers * followers @ np.log1p(counts)
    expected += weights.likeness * likeness @ (aisles[ids, None] == aisles)
    hits = model.predict(history, k=100, keep_seen=True, horizon=horizon)
    scores = dict(zip(model.words, expected, strict=True))
    assert {hit.word: hit.score for hit in hits} == pytest.approx(scores, abs=3e-3)


def test_what_is_popular_now_has_faded_by_half_each_week(shop):
    log, model = shop.log, shop.model
    faded = (0.5 ** ((log.time.max() - log.time) / (7 * 86_400))).groupby(log.item).sum()
    hits = model.predict(["unknown"], k=len(faded))
    assert hits.popular
    shares = (faded / faded.sum()).to_dict()
    assert {hit.word: hit.score for hit in hits} == pytest.approx(shares, rel=1e-3)
    assert words(model.predict(["tea-1"], k=1)) == ["tea-2"]
    assert "toys-3" in words(model.predict(["tea-1"], k=3, horizon="later"))


def test_each_hit_names_the_items_that_caused_it(shop):
    hits = shop.model.predict(["tea-1", "tools-5"], among=["tea-2", "tools-6"], explain=True)
    assert {hit.word: hit.because[0] for hit in hits} == {"tea-2": "tea-1", "tools-6": "tools-5"}
    assert not any(hit.because for hit in shop.model.predict(["tea-1"]))


def test_a_version_without_a_score_of_its_own_has_only_the_next_item(tmp_path):
    model = Model(publish(tmp_path / "s", list("abc"), random_arrays(3, 2)))
    assert len(model.predict(["a"], explain=True)) == 2
    with pytest.raises(BadInputError, match="predicts only the next item"):
        model.predict(["a"], horizon="later")


@pytest.mark.parametrize("horizon", ["next", "later"])
def test_candidates_hold_what_a_scan_finds(shop, monkeypatch, horizon):
    """With an index that is exact for the inner product, only the short lists can lose a hit."""
    model = Model(open_target(shop.store))
    histories = [[word, other] for word, other in zip(model.words, model.words[7:], strict=False)]
    options = {"k": 3, "horizon": horizon, "exclude": ["tea-2", "toys-4"]}
    scanned = list(map(words, model.predict_batch(histories, exact=True, **options)))
    assert list(map(words, model.predict_batch(histories, **options))) == scanned

    monkeypatch.setattr(predicting_module, "_NARROW_SET", 0)
    monkeypatch.setattr(model._searcher, "uses_index", lambda kind, asked: not asked.exact)
    options["exclude"] = []
    scanned = list(map(words, model.predict_batch(histories, exact=True, **options)))
    assert list(map(words, model.predict_batch(histories, **options))) == scanned


def choices_by(weights, histories=2000):
    rng = np.random.default_rng(0)
    terms = rng.standard_normal((histories, 30, 6))
    utilities = terms @ weights + rng.gumbel(size=terms.shape[:2])
    return Choices(terms, utilities == utilities.max(axis=1, keepdims=True), np.arange(histories))


def test_fitted_weights_are_used_only_where_they_beat_the_fixed():
    usual = ScoreWeights(prior=1, followers=1, likeness=1)
    fitted = best_weights(choices_by([2, 0, -1, 1, 4, 0]), usual)
    expected = as_json(ScoreWeights(0, -0.5, 0.5, 2, 0, is_tuned=True))
    assert as_json(fitted) == pytest.approx(expected, abs=0.2)
    assert best_weights(choices_by([1, 1, 0, 0, 1, 1]), usual) == usual
    assert best_weights(choices_by([2, 0, -1, 1, 4, 0], histories=20), usual) == usual


def test_a_store_tunes_poor_weights_on_its_latest_events_and_keeps_its_factors(
    shop, tmp_path, monkeypatch
):
    poor = ScoreWeights(recent=3)
    monkeypatch.setattr(stages, "LEAST_EVENTS", 0)
    monkeypatch.setattr(stages, "fixed_scoring", lambda is_timed: ItemScoring(poor, poor))
    shop.train(shop.log, tmp_path / "s", catalog=shop.folder / "items.csv")
    version = open_target(tmp_path / "s")
    tuned = scoring_of(version).next
    assert tuned.is_tuned
    assert tuned.recent < 2.5
    assert tuned.followers > 0
    assert replace(version.arrays["W"], key="") == replace(
        open_target(shop.store).arrays["W"], key=""
    )
