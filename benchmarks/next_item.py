"""Next-item quality beside popularity, first-order counts, gensim's skip-gram and implicit's ALS.

python benchmarks/next_item.py beauty.csv.gz lastfm.csv.gz [--validation] [--no-peers]

A log has the columns user, item and step. Each user's last item is the test and the one before it
the validation; training sees neither. The history is left out, and all items are ranked.
A catalogue is looked for beside it: beauty-items.csv.gz for beauty.csv.gz.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from harness import covec_json, print_table

LOG_FLAGS = "--group-by", "user", "--order-by", "step"


def recency(events, users, items):
    """(users, items): each history, weighted by 1/age."""
    ages = events.groupby("user").cumcount(ascending=False) + 1
    cells = events.user_id, events.item_id
    return sparse.csr_array((1 / ages.to_numpy(np.float32), cells), (users, items))


def popularity(train, history):
    counts = np.bincount(train.item_id, minlength=history.shape[1]).astype(np.float32)
    return lambda rows: np.tile(counts, (rows.shape[0], 1))


def first_order(train, history):
    """How often each item directly follows the last one. Popularity breaks ties."""
    size, following = history.shape[1], train.groupby("user").item_id.shift(-1).dropna()
    cells = train.item_id[following.index], following.astype(int)
    follows = sparse.csr_array((np.ones(len(following), np.float32), cells), (size, size))
    popular = popularity(train, history)
    return lambda rows: ((rows >= 1) @ follows).toarray() + popular(rows) / len(train)


def skip_gram(train, history):
    from gensim.models import Word2Vec

    lines = train.groupby("user").item_id.apply(list).tolist()
    model = Word2Vec(lines, sg=1, vector_size=100, window=10, min_count=1, epochs=20, workers=2)
    vectors = np.zeros((history.shape[1], 100), np.float32)
    vectors[model.wv.index_to_key] = model.wv.get_normed_vectors()
    return lambda rows: rows @ vectors @ vectors.T


def implicit_als(train, history):
    from implicit.als import AlternatingLeastSquares

    cells = np.ones(len(train), np.float32), (train.user_id, train.item_id)
    model = AlternatingLeastSquares(factors=100, regularization=10, alpha=10, random_state=0)
    model.fit(sparse.csr_matrix(cells, history.shape), show_progress=False)

    def scores(rows):
        seen = sparse.csr_matrix(rows > 0, dtype=np.float32)
        return model.recalculate_user(np.arange(seen.shape[0]), seen) @ model.item_factors.T

    return scores


def measures(score, history, targets):
    ranks = []
    for start in range(0, len(targets), 1000):
        rows, own = history[start : start + 1000], targets[start : start + 1000]
        scores = np.asarray(score(rows))
        scores[rows.nonzero()] = -np.inf
        ranks.append((scores >= scores[np.arange(len(own)), own, None]).sum(axis=1))
    ranks = np.concatenate(ranks)
    return (ranks <= 10).mean(), ((ranks <= 10) / np.log2(ranks + 1)).mean()


def covec_row(name, work, *flags):
    store = tempfile.mkdtemp(dir=work)
    run, _ = covec_json("train", work / "train.csv", "--store", store, *LOG_FLAGS, *flags)
    found = covec_json("evaluate", store, "--sequences", work / "test.csv")[1][0]["tests"][0]
    hit_rate, ndcg = (found["measures"][name] for name in ("hit_rate", "ndcg"))
    cells = [f"{each['score']:.4f} ± {each['error']:.4f}" for each in (hit_rate, ndcg)]
    return [name, *cells, f"{run.seconds:.1f}"]


def compare(path, work, is_validation, with_peers):
    log = pd.read_csv(path, dtype={"user": str, "item": str}).sort_values(["user", "step"])
    from_end = log.groupby("user").cumcount(ascending=False)
    log = log.assign(user_id=pd.factorize(log.user)[0], item_id=pd.factorize(log.item)[0])
    held = int(is_validation)
    train, asked = log[from_end >= 2], log[from_end >= held]
    for name, events in (("train", train), ("test", asked)):
        events[["user", "item", "step"]].sample(frac=1).to_csv(work / f"{name}.csv", index=False)

    rows = [covec_row("covec, whole process", work)]
    if (catalog := path.with_name(path.name.replace(".", "-items.", 1))).exists():
        rows.append(covec_row("covec, with the catalogue", work, "--catalog", catalog))

    history = recency(log[from_end > held], log.user.nunique(), log.item.nunique())
    targets = log[from_end == held].item_id.to_numpy()
    for peer in (popularity, first_order, skip_gram, implicit_als) if with_peers else ():
        started = time.perf_counter()
        score = peer(train, history)
        seconds = time.perf_counter() - started
        cells = [f"{value:.4f}" for value in measures(score, history, targets)]
        rows.append([peer.__name__, *cells, f"{seconds:.1f}"])
    print_table([path.name, "Hit rate at 10", "NDCG at 10", "Seconds"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--validation", action="store_true", help="score the item before the last")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for path in options.logs:
            compare(path, Path(folder), options.validation, not options.no_peers)
