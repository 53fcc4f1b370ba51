"""Small stores for the explorer, whose words lie in planted topics."""

from dataclasses import dataclass

import numpy as np

from covec.store.jobs import JobRecord, Status
from handmade import publish

MARKUP = "<img/src=x/onerror=alert(1)>"
TOPICS = {
    "fruit": "apple pear plum peach cherry lemon mango melon grape café_latte blackberry",
    "cities": "paris parma rome oslo lima cairo tokyo delhi quito bern sofia riga",
    "gadgets": f"phone laptop tablet router modem camera printer screen {MARKUP} a\u202eb pager",
    "music": "violin cello piano flute drum harp oboe tuba banjo organ viola horn",
}
TOPIC_OF = {word: topic for topic, words in TOPICS.items() for word in words.split()}
# In the second week one word changes its meaning, one goes and one comes.
SECOND_WEEK = {
    **{word: topic for word, topic in TOPIC_OF.items() if word != "pager"},
    "blackberry": "gadgets",
    "kiwi": "fruit",
}
ITEM_TITLES = {
    "A0": "Crème Shampoo, 8 oz",
    "A1": "Argan Conditioner",
    "A2": "<script>alert(1)</script> Comb",
}
DIM = 12
_FITTING = {"gamma": 0.6, "kappa": 2.0, "ridge": 3.0}


def planted(topic_of, jitter=0.0):
    """A word's vector depends on its topic and on its spelling alone."""
    rows = [
        np.eye(DIM)[list(TOPICS).index(topic)]
        + np.random.default_rng(list(word.encode())).normal(0, 0.12, DIM)
        for word, topic in topic_of.items()
    ]
    W = (rows + np.random.default_rng(0).normal(0, jitter, (len(rows), DIM))).astype(np.float32)
    zeros, counts = np.zeros(len(W), np.float32), np.arange(len(W), 0, -1) * 100
    return {"vectors": W, "W": W, "C": W, "b": zeros, "b_context": zeros, "counts": counts}


def rated_pairs():
    """Ratings by the first week's topics, so that the second week does worse on them."""
    others = [word for word in TOPIC_OF if word.isalpha() and word not in ("pager", "blackberry")]
    return [["blackberry", word, float(TOPIC_OF[word] == "fruit")] for word in others]


@dataclass
class _Submission:
    request: dict


def publish_two_weeks(path):
    publish(path, list(TOPIC_OF), planted(TOPIC_OF), origin="train", space="s", job="first")
    arrays = planted(SECOND_WEEK, jitter=0.01)
    store = publish(
        path, list(SECOND_WEEK), arrays, origin="update", space="s", parent=1, job="second"
    ).store
    checks = [{"name": "/home/someone/pairs.txt", "kind": "pairs", "rows": rated_pairs()}]
    submission = _Submission({"promotion": {"checks": checks}})
    store.create(JobRecord(store, "second").key("request"), submission)
    done = {"state": "succeeded", "seconds": {"count": 2.0, "sweeps": 30.0}}
    failed = {"state": "failed", "stage": "tokenise", "error": "<b>a.txt</b> is not UTF-8"}
    for status in (
        Status("first", "train", "2024-01-01T00:00:00Z", version=1, objectives=[9, 5, 4], **done),
        Status("second", "update", "2024-01-08T00:00:00Z", version=2, objectives=[4, 3], **done),
        Status("third", "update", "2024-01-15T00:00:00Z", **failed),
    ):
        JobRecord(store, status.id).save(status)


def publish_items(path, step=1, prefix="A"):
    """Ten items on a ring, each of which is followed by the one `step` further."""
    W = np.eye(10, dtype=np.float32)
    C = np.roll(W, step, axis=0)
    zeros, sums = np.zeros(10, np.float32), np.full(10, 5.0)
    arrays = {"vectors": W + C, "W": W, "C": C, "b": zeros, "b_context": zeros}
    arrays |= {"counts": np.arange(20, 10, -1), "row_sums": sums, "column_sums": sums}
    publish(
        path,
        [f"{prefix}{number}" for number in range(10)],
        arrays,
        tokenizer={"kind": "whitespace"},
        settings={"kind": "sequences", "objective": "smoothed", **_FITTING},
        space="s",
    )
