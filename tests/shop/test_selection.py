"""Event weights, --until, and groups that dwarf the rest."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from covec.contract.errors import BadInputError
from covec.evaluate import evaluate
from covec.events.sequences import read_sessions
from covec.settings.events import Events
from covec.store.versions import open_target
from covec.train import update
from covec.train.ingest import events as kept_events
from covec.train.ingest import selection, sessions

CUT, CUT_SECONDS = "2024-02-10", 1_707_523_200


def bits(store):
    return {name: array.hash for name, array in open_target(store).arrays.items()}


@pytest.fixture
def small_tasks(monkeypatch):
    def shrink():
        monkeypatch.setattr("covec.events.frames._BATCH_ROWS", 700)
        monkeypatch.setattr(kept_events, "PIECE_EVENTS", 700)
        monkeypatch.setattr(selection, "_TASK_EVENTS", 1500)
        monkeypatch.setattr(sessions, "MOST_EVENTS", 1500)

    return shrink


def test_a_pair_counts_for_the_geometric_mean_of_its_weights(shop, tmp_path, small_tasks):
    by_type = {"view": 1, "buy": 9, "return": 0}
    log = shop.log.assign(type=np.random.default_rng(0).choice(list(by_type), len(shop.log)))
    log = pd.concat([log, log[:200].assign(type="buy")])  # ties that differ only in weight
    options = {"weight_column": "type", "weights": by_type, "window": 2, "backward": 0}
    model = shop.train(log, tmp_path / "a", **options)

    settings = Events(group_by="user", order_by="time", weight_column="type", weights=by_type)
    mean, expected = log.type.map(by_type).replace(0, np.nan).mean(), Counter()
    for session in read_sessions(log, settings):
        events = list(zip(session.items, session.weights, strict=True))
        for step in (1, 2):
            for (a, first), (b, second) in zip(events, events[step:], strict=False):
                expected[a, b] += np.sqrt(first * second) / mean / step
    counts = model.cooccurrence().todok()
    found = {(model.words[a], model.words[b]): value for (a, b), value in counts.items()}
    assert found == pytest.approx(dict(expected), rel=3e-3)

    small_tasks()
    numbers = log.assign(type=log.type.map(by_type)).sample(frac=1, random_state=0)
    shop.train(numbers, tmp_path / "b", **options | {"weights": None})
    assert bits(tmp_path / "b") == bits(tmp_path / "a")


@pytest.mark.parametrize(
    ("cell", "weights", "message"),
    [
        ("buy", None, "row 1: 'buy' in column 'w' is not a number; .* --weights"),
        ("buy", "view=1", "'buy' in column 'w' has no weight; add it to --weights"),
        (-1, None, "is not a weight from 0"),
        ("buy", "buy=many", "--weights gives each type"),
    ],
)
def test_a_bad_weight_is_named(cell, weights, message):
    log = pd.DataFrame({"user": ["a"], "item": ["b"], "w": [cell]})
    with pytest.raises(BadInputError, match=message):
        read_sessions(log, Events(group_by="user", weight_column="w", weights=weights))


@pytest.fixture(scope="module")
def until(shop, tmp_path_factory):
    store = tmp_path_factory.mktemp("until") / "store"
    return shop.train(shop.folder / "log.csv", store, until=CUT), store


def test_until_gives_the_model_of_the_earlier_events_and_an_update_lifts_it(
    shop, client, tmp_path, until
):
    shop.train(shop.log[shop.log.time < CUT_SECONDS], tmp_path / "earlier")
    assert bits(tmp_path / "earlier") == bits(until[1])
    day = pd.DataFrame({"user": ["u0"], "item": "tea-1", "time": shop.log.time.max()})
    model = update(day, store=until[1], client=client, promote=False)
    assert model.counts.sum() == len(shop.log) + 1
    for time, message in ("2020-01-01", "no events before"), ("soon", "must be a date such as"):
        with pytest.raises(BadInputError, match=message):
            shop.train(shop.log, tmp_path / "none", until=time)


def test_later_items_are_scored_as_by_hand(shop, covec, until):
    model, log, file = until[0], shop.log.sort_values("time"), shop.folder / "log.csv"
    is_later = log.time >= CUT_SECONDS
    before, after = (log[part].groupby("user").item.apply(list) for part in (~is_later, is_later))
    precisions, listed = {"": [], "popular_": []}, set()
    for user in before.index.intersection(after.index):
        own = [hit.word for hit in model.predict(before[user], horizon="later")]
        popular = [word for word in model.words if word not in before[user]][:10]
        listed.update(own)
        if wanted := set(after[user]) - set(before[user]):
            for who, items in ("", own), ("popular_", popular):
                precisions[who].append(len(wanted.intersection(items)) / 10)
    (test,) = evaluate(model, sequences=file, after=CUT, horizon="later")["tests"]
    assert test["score"] == pytest.approx(np.mean(precisions[""]))
    assert test["measures"]["popular_precision"]["score"] == pytest.approx(
        np.mean(precisions["popular_"])
    )
    assert test["measures"]["coverage"]["score"] == len(listed) / len(model)
    assert test["score"] > test["measures"]["recent_precision"]["score"]
    assert (
        "needs --after"
        in covec("evaluate", until[1], "--sequences", file, "--horizon", "later").stderr
    )


def test_scoring_events_that_were_trained_on_draws_a_warning(shop, until, caplog):
    file = shop.folder / "log.csv"
    (test,) = evaluate(until[0], sequences=file, after=CUT_SECONDS)["tests"]
    assert test["total"] == (shop.log.groupby("user").time.max() >= CUT_SECONDS).sum()
    assert not caplog.messages
    evaluate(shop.model, sequences=file, after=CUT)
    assert "was trained on 100% of the events" in caplog.text


def test_a_crawler_is_cut_alike_however_the_log_is_divided(
    shop, tmp_path, caplog, monkeypatch, small_tasks
):
    size, items = 4 * len(shop.log), shop.log.item.unique()
    walk = np.random.default_rng(0).choice(items, size)
    crawl = pd.DataFrame(
        {"user": "bot", "item": walk, "time": shop.log.time.min() + np.arange(size)}
    )
    log = pd.concat([shop.log, crawl])
    model = shop.train(log, tmp_path / "a")
    assert "1 group(s) of over" in caplog.text
    assert "made 80% of the log" in caplog.text
    assert 0 < model.counts.sum() - len(shop.log) < 50
    assert [h.word for h in model.predict([])] == [h.word for h in shop.model.predict([])]

    monkeypatch.setattr(selection, "_SAMPLE_EVENTS", 4000)
    model = shop.train(log, tmp_path / "b", max_group_events=500)
    assert model.counts.sum() - len(shop.log) == pytest.approx(500, rel=0.2)
    small_tasks()
    shop.train(log.sample(frac=1, random_state=0), tmp_path / "c", max_group_events=500)
    assert bits(tmp_path / "c") == bits(tmp_path / "b")
