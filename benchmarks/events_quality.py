"""Recommendations beyond the next known item: new items, later items, and a crawler in the log.

python benchmarks/events_quality.py new beauty.csv.gz beauty-items.csv.gz [--validation]
python benchmarks/events_quality.py later ml-100k.inter [CATALOGUE] [--validation]
python benchmarks/events_quality.py crawler beauty.csv.gz

`later` takes MovieLens's four columns, with a header. The other logs are as in next_item.py.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from covec.evaluate import evaluate
from covec.train import train, update
from covec.train.cluster.connection import Cluster
from harness import print_table

LOG = {"group_by": "user", "order_by": "step"}
EASE_RIDGE = 500


def read_log(path):
    """With each event's place from the end of its user's history."""
    log = pd.read_csv(path, dtype={"user": str, "item": str}).sort_values(["user", "step"])
    return log.assign(from_end=log.groupby("user").cumcount(ascending=False))


def catalogue_likeness(catalog, histories, hidden):
    """The peer: cosines of idf-weighted tags, with each history weighted by 1/age."""
    tags = catalog.iloc[:, 0].fillna("").str.get_dummies("|")
    rows = tags.to_numpy(np.float32) * np.log(len(tags) / tags.sum().to_numpy(np.float32))
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    place = catalog.index.get_indexer
    profiles = [1 / np.arange(len(each), 0, -1) @ rows[place(each)] for each in histories]
    return np.array(profiles) @ rows[place(hidden)].T


def new_items(options, client, work):
    """Items whose id ends in 0 are left out of the log, and then ranked among themselves."""
    log = read_log(options.log)
    log = log[log.from_end >= options.validation]
    is_last, is_hidden = log.from_end == options.validation, log.item.str.endswith("0")
    known = log[~is_last & ~is_hidden]
    histories = known.groupby("user").item.apply(list)
    targets = log[is_last & is_hidden & log.user.isin(histories.index)].set_index("user").item
    histories = histories[targets.index].tolist()
    catalog = pd.read_csv(options.catalog, dtype=str, index_col=0)
    hidden = [item for item in catalog.index if item.endswith("0")]

    def of_model(model):
        scores = pd.DataFrame(
            {hit.word: hit.score for hit in hits}
            for hits in model.predict_batch(histories, 100, among=hidden)
        )
        return scores.reindex(columns=hidden).fillna(-1e9).to_numpy()

    def hit_rates(scores):
        """Items with the same tags tie. A list takes them in order; a bare rank lets all win."""
        places = pd.Index(hidden).get_indexer(targets)[:, None]
        ahead = scores - np.take_along_axis(scores, places, axis=1)
        wins_tie = (abs(ahead) <= 1e-6) & (np.arange(len(hidden)) < places)
        beaten = (ahead > 1e-6).sum(axis=1)
        return [f"{(each < 10).mean():.4f}" for each in (beaten + wins_tie.sum(axis=1), beaten)]

    placing = {"client": client, "catalog": options.catalog}
    together = train(known, store=work / "together", **placing, **LOG)
    train(known, store=work / "added", client=client, score_weights="fixed", **LOG)
    scored = {
        "covec, trained with the catalogue": of_model(together),
        "covec, fixed weights, the catalogue added by an update": of_model(
            update(store=work / "added", **placing)
        ),
        "Likeness in the catalogue alone": catalogue_likeness(catalog, histories, hidden),
    }
    heading = [f"{len(targets):,} users, {len(hidden):,} new items", "Hit rate at 10", "Ties won"]
    print_table(heading, [[name, *hit_rates(scores)] for name, scores in scored.items()])


def ease_precision(before, after):
    """EASE (Steck 2019), on the same users as covec."""
    users, items = (pd.Index(before[name].unique()) for name in ("user", "item"))
    cells = users.get_indexer(before.user), items.get_indexer(before.item)
    seen = sparse.csr_array((np.ones(len(before)), cells)).toarray().clip(max=1)
    inverse = np.linalg.inv(seen.T @ seen + EASE_RIDGE * np.eye(len(items)))
    scores = np.where(seen > 0, -np.inf, seen @ (np.eye(len(items)) - inverse / np.diag(inverse)))
    wanted = after[after.user.isin(users)].groupby("user").item.apply(set)
    best = np.argsort(-scores[users.get_indexer(wanted.index)])[:, :10]
    return np.mean([items[row].isin(own).mean() for row, own in zip(best, wanted, strict=True)])


def later_items(options, client, work):
    log = pd.read_csv(options.log, sep="\t", header=0, names=["user", "item", "rating", "step"])
    log = log.sort_values("step", kind="stable")
    # The validation cuts lie, with all that they predict, before the first of the others.
    size, shares = len(log), (0.3, 0.4, 0.5) if options.validation else (0.6, 0.7, 0.8, 0.9)
    log = log[: int(0.6 * size)] if options.validation else log
    log.to_csv(file := work / "log.csv", index=False)
    rows = []
    for share in shares:
        cut, store = int(log.step.iloc[int(share * size)]), work / f"{share}.covec"
        model = train(file, store=store, client=client, until=cut, catalog=options.catalog, **LOG)
        (test,) = evaluate(model, sequences=file, after=cut, horizon="later")["tests"]
        scores = [
            test["measures"][f"{who}precision"]["score"] for who in ("", "popular_", "recent_")
        ]
        rows.append([*scores, ease_precision(log[log.step < cut], log[log.step >= cut])])
    labelled = zip([*shares, "Mean"], [*rows, np.mean(rows, axis=0)], strict=True)
    print_table(
        ["Precision at 10, cut after", "covec", "Popularity", "Recent popularity", "EASE"],
        [[name, *(f"{score:.4f}" for score in row)] for name, row in labelled],
    )


def crawler(options, client, work):
    """One user with 80% of the events, who walks through the catalogue in random orders."""
    log = read_log(options.log)
    log[log.from_end >= options.validation].to_csv(file := work / "test.csv", index=False)
    clean, rng = log[log.from_end >= 2], np.random.default_rng(0)
    items, size = clean.item.unique(), 4 * len(clean)
    walk = np.concatenate([rng.permutation(items) for _ in range(size // len(items) + 1)])[:size]
    crawled = pd.concat([clean, pd.DataFrame({"user": "bot", "item": walk, "step": range(size)})])
    runs = {"No crawler": (clean, None), "A crawler": (crawled, None), "Not cut": (crawled, 0)}
    rows = []
    for name, (events, most) in runs.items():
        model = train(events, store=work / name, client=client, max_group_events=most, **LOG)
        measures = evaluate(model, sequences=file)["tests"][0]["measures"]
        rows.append([name, *(f"{measures[each]['score']:.4f}" for each in ("hit_rate", "ndcg"))])
        if options.quick and most is None and events is crawled:
            break
    print_table(["", "Hit rate at 10", "NDCG at 10"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    benchmarks = {"new": new_items, "later": later_items, "crawler": crawler}
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("log", type=Path)
    parser.add_argument("catalog", nargs="?", type=Path)
    parser.add_argument("--validation", action="store_true", help="score earlier events")
    parser.add_argument("--quick", action="store_true", help="skip the crawler that is not cut")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Cluster().connect() as client:
        benchmarks[options.benchmark](options, client, Path(folder))
