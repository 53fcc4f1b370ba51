"""Evaluations side by side, as rows for a terminal or a page."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from covec.evaluate.scores import Evaluation
from covec.evaluate.statistics import Score

SUMMARY = ("analogy", "semantic", "syntactic", "similarity", "sentences")

_HEADLINES = {
    "analogies": "accuracy",
    "pairs": "Spearman",
    "sentences": "Spearman, weighted",
    "relation": "accuracy",
    "groups": "pair AUC",
    "search": "NDCG at 10",
    "sequences": "hit rate at 10",
}
_MEASURES = {
    "recall": "recall at 10",
    "ndcg": "NDCG at 10",
    "recall_at_100": "recall at 100",
    "mrr": "MRR",
    "bm25_ndcg": "BM25 alone: NDCG at 10",
    "bm25_recall_at_100": "BM25 alone: recall at 100",
    "bm25_mrr": "BM25 alone: MRR",
    "vectors_ndcg": "vectors alone: NDCG at 10",
    "coverage": "share of all items listed",
    "popular_precision": "popularity: precision at 10",
    "popular_recall": "popularity: recall at 10",
    "popular_hit_rate": "popularity: hit rate at 10",
    "popular_ndcg": "popularity: NDCG at 10",
    "popular_mrr": "popularity: MRR",
    "recent_precision": "recent popularity: precision at 10",
    "recent_recall": "recent popularity: recall at 10",
    "recent_hit_rate": "recent popularity: hit rate at 10",
    "recent_ndcg": "recent popularity: NDCG at 10",
    "recent_mrr": "recent popularity: MRR",
    "semantic": "all semantic",
    "syntactic": "all syntactic",
    "mean": "with mean pooling",
    "among_tails": "among the tails",
    "b_nearest": "b itself nearest",
    "defect_right": "median defect, right tail",
    "defect_wrong": "median defect, wrong tails",
    "nearest_neighbor": "nearest neighbour's label",
}


class Line(NamedTuple):
    label: str
    is_part: bool  # of the test set above it
    scores: list[Score | None]  # for each evaluation
    is_merit: bool = True  # higher is better, and 1 is perfect


def lines(evaluations: Sequence[Evaluation]) -> Iterator[Line]:
    paths = {test["name"] for evaluation in evaluations for test in evaluation["tests"]}
    short = os.path.basename if len(set(map(os.path.basename, paths))) == len(paths) else str
    for results in zip(*(evaluation["tests"] for evaluation in evaluations), strict=True):
        first = results[0]
        is_later = "precision" in first["measures"]
        headline = "later items, precision at 10" if is_later else _HEADLINES[first["kind"]]
        yield Line(f"{short(first['name'])} ({headline})", False, list(results))
        for name in first["sections"]:
            yield Line(name, True, [result["sections"][name] for result in results])
        for key, label in _MEASURES.items():
            scores = [result["measures"].get(key) for result in results]
            if any(scores) and label != headline:
                yield Line(label, True, scores, not key.startswith(("b_", "defect_")))


def with_error(score: Score | None) -> str:
    if score is None or score["score"] is None:
        return "-"
    return f"{score['score']:.3f}" + ("" if score["error"] is None else f" ± {score['error']:.3f}")


def coverage(score: Score | None) -> str:
    return "-" if score is None else f"{score['covered']}/{score['total']}"
