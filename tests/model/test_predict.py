import json

import numpy as np
import pytest

from covec.contract.errors import BadInputError, CheckFailedError
from covec.evaluate import evaluate
from covec.model import Model
from covec.store.versions import open_target
from covec.train import train, update
from covec.train.cluster.connection import Cluster
from handmade import publish, random_arrays

ITEMS = 60


def item(number):
    return f"{number % ITEMS:03}"


def walks(count, seed=0, step=1):
    """Each item is followed by the next one, or now and then by the one after that."""
    rng = np.random.default_rng(seed)
    steps = step * rng.choice([1, 2], (count, 6), p=[0.8, 0.2])
    return [list(map(item, row)) for row in rng.integers(ITEMS, size=(count, 1)) + steps.cumsum(1)]


def write_lines(path, sequences):
    path.write_text("".join(" ".join(sequence) + "\n" for sequence in sequences))
    return path


def write_log(path, sequences):
    rows = [f"u{u},{each},{at}" for u, own in enumerate(sequences) for at, each in enumerate(own)]
    path.write_text("\n".join(["user,item,time", *reversed(rows)]))
    return path


@pytest.fixture(scope="module")
def client():
    with Cluster().connect() as connected:
        yield connected


@pytest.fixture(scope="module")
def shop(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    lines = write_lines(folder / "clicks.txt", walks(600))
    train(lines, store=folder / "shop.covec", client=client, kind="sequences", dim=30)
    return folder / "shop.covec"


def words(hits):
    return [hit.word for hit in hits]


def test_the_next_item_is_predicted_and_not_the_one_before(shop):
    model = Model.open(shop)
    assert not model.info()["spelling"]
    answers = model.predict_batch([[item(n)] for n in range(ITEMS)], k=1)
    steps = [(int(hits[0].word) - n) % ITEMS for n, hits in enumerate(answers)]
    assert set(steps) <= {1, 2, 3}
    assert steps.count(1) > ITEMS / 2
    assert model.predict(["040", "001"])[0].word in ("002", "003")  # the later item leads


def test_scores_follow_the_formula(shop):
    version, model = open_target(shop), Model.open(shop)
    W, C, biases, sums = (version.read(name) for name in ("W", "C", "b_context", "column_sums"))
    history = ["003", "020", "003"]
    weights = 1 / np.array([3, 2, 1])
    query = weights @ W[[model.words.index(each) for each in history]] / weights.sum()
    priors = biases - 0.85 * 0.75 * np.log(sums)
    counts = model.cooccurrence().toarray()[[model.words.index(each) for each in history]]
    followers = 0.5 * weights**1.5 @ np.log1p(counts) / (weights**1.5).sum()
    scores = dict(zip(model.words, C @ query + priors - priors.mean() + followers, strict=True))
    hits = model.predict(history, k=100, keep_seen=True)
    assert {hit.word: hit.score for hit in hits} == pytest.approx(scores, abs=2e-3)
    assert words(model.predict(history, k=100)) == [w for w in words(hits) if w not in history]


def test_unknown_items_are_skipped_and_none_known_gives_the_popular(shop):
    model = Model.open(shop)
    mixed, cold, empty, odd, long = model.predict_batch(
        [["007", "7", "010", "7"], [7], [], [None], [item(n) for n in range(58)]], k=3
    )
    assert (mixed.unknown, mixed.keys, mixed.popular) == (["7"], ["007", "010"], False)
    assert words(mixed) == words(model.predict(["007", "010"], k=3))
    assert (words(cold), cold.popular, cold.unknown) == (model.words[:3], True, ["7"])
    assert (words(empty), empty.popular) == (model.words[:3], True)
    assert isinstance(odd, BadInputError)
    assert sorted(words(long)) == ["058", "059"]
    assert words(model.predict(["nothing"], among=["030", "absent"])) == ["030"]
    assert words(model.predict(["007"], among=["absent"])) == []
    with pytest.raises(BadInputError, match="must be a list"):
        model.predict("007")


def test_the_command_marks_what_it_skipped(covec, shop):
    result = covec("predict", shop, "new", "001", "-k", 1, "--json")
    answer = json.loads(result.stdout)
    assert (answer["hits"][0]["word"], answer["unknown"]) == ("002", ["new"])
    assert "most popular" in covec("predict", shop, "new").stderr


def test_a_version_without_contexts_cannot_predict(tmp_path):
    model = Model(publish(tmp_path / "s", ["a", "b"], {"vectors": random_arrays(2, 3)["W"]}))
    with pytest.raises(BadInputError, match="needs context vectors"):
        model.predict(["a"])


def test_evaluation_ranks_the_last_item_as_predict_does(covec, shop, tmp_path):
    model = Model.open(shop)
    sequences = [*walks(40, seed=1), *walks(20, seed=2, step=7), ["001", "new"], ["new", "002"]]
    ranks = np.array(
        [
            found.index(last) + 1 if last in (found := words(model.predict(rest, 99))) else np.inf
            for *rest, last in sequences
        ]
    )
    lines = write_lines(tmp_path / "test.txt", [*sequences, ["alone"]])
    measures = evaluate(model, sequences=lines)["tests"][0]["measures"]
    assert measures["hit_rate"]["score"] == pytest.approx((ranks <= 10).mean())
    assert measures["ndcg"]["score"] == pytest.approx(((ranks <= 10) / np.log2(ranks + 1)).mean())
    assert measures["mrr"]["score"] == pytest.approx((1 / ranks).mean())
    assert measures["mrr"]["error"] == pytest.approx((1 / ranks).std(ddof=1) / np.sqrt(62))
    assert (measures["mrr"]["covered"], measures["mrr"]["total"]) == (61, 62)
    assert measures["popular_hit_rate"]["score"] < 0.4 < measures["hit_rate"]["score"]

    log = write_log(tmp_path / "test.csv", sequences)
    flags = "--sequences", log, "--group-by", "user", "--order-by", "time"
    (printed,) = json.loads(covec("evaluate", shop, *flags, "--json").stdout)
    assert printed["tests"][0]["measures"]["mrr"] == pytest.approx(measures["mrr"])
    assert "popularity" in covec("evaluate", shop, *flags).stdout


def test_a_check_on_sequences_stops_a_worse_version(client, tmp_path):
    options = {"store": tmp_path / "s", "client": client}
    options["check"] = write_log(tmp_path / "held.csv", walks(200, seed=1))
    good = write_log(tmp_path / "good.csv", walks(300))
    train(good, group_by="user", order_by="time", dim=30, **options)
    with pytest.raises(CheckFailedError, match=r"held.csv: NDCG at 10 0\.[89]"):
        update(write_log(tmp_path / "bad.csv", walks(300, step=-7)), drop=good, **options)
    assert Model.open(options["store"]).version == 1
