"""A model's scores on test sets, as a JSON value."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from covec.contract.answers import Method
from covec.evaluate.caseless import CaselessModel
from covec.evaluate.groups import score_groups
from covec.evaluate.items import analogy_items, pair_items, sentence_items
from covec.evaluate.relations import score_relation
from covec.evaluate.retrieval import score_search
from covec.evaluate.retrieval_sets import read_search_sets
from covec.evaluate.sequences import read_sequence_sets, score_sequences
from covec.evaluate.statistics import Score, accuracy, estimate, finite, mean
from covec.evaluate.testsets import Kind, TestSet, read_test_sets
from covec.model import Model
from covec.model.model import version_of
from covec.settings.declaring import Chosen, Location, Locations
from covec.settings.documents import Judging
from covec.settings.events import SequenceFiles
from covec.settings.reading import Layout
from covec.store.documents import has_documents
from covec.store.versions import Version


class Result(Score):
    name: str
    kind: Kind
    sections: dict[str, Score]
    measures: dict[str, Score]


class Evaluation(TypedDict):
    version: int
    space: str
    method: Method
    analogy: float | None  # accuracy on all covered questions
    semantic: float | None  # the same on the two halves of Google's set
    syntactic: float | None
    similarity: float | None  # the mean of the pair sets' Spearman correlations
    sentences: float | None  # the same for the sets of sentence pairs
    tests: list[Result]


def _score_analogies(
    caseless: CaselessModel, test: TestSet, method: Method
) -> tuple[Score, dict[str, Score], dict[str, Score]]:
    right = analogy_items(caseless, test, method).values
    members: dict[str, list[int]] = {}
    for item, (section, *_) in enumerate(test["rows"]):
        members.setdefault(section, []).append(item)
    sections = {name: accuracy(right[own]) for name, own in members.items() if name}
    # Google's set names its syntactic sections gram1-… to gram9-…, and translations follow it.
    syntactic = np.array([row[0][:4].lower() == "gram" for row in test["rows"]])
    halves = {"semantic": accuracy(right[~syntactic]), "syntactic": accuracy(right[syntactic])}
    return accuracy(right), sections, halves if syntactic.any() else {}


def _score(caseless: CaselessModel, test: TestSet, method: Method, keep_seen: bool) -> Result:
    sections: dict[str, Score] = {}
    match test["kind"]:
        case "analogies":
            score, sections, measures = _score_analogies(caseless, test, method)
        case "pairs":
            items = pair_items(caseless, test)
            score, measures = estimate(items.score, items.covered), {}
        case "sentences":
            weighted, plain = (
                sentence_items(caseless.model, test, pooling, spelling=caseless.spelling)
                for pooling in ("weighted", "mean")
            )
            score = estimate(weighted.score, weighted.covered)
            measures = {"mean": estimate(plain.score, plain.covered)}
        case "sequences":
            score, measures = score_sequences(caseless.model, test, keep_seen)
        case "search":
            score, measures = score_search(caseless.model, test)
        case "relation":
            with_defects = "gauge-free" in caseless.model.info()["methods"]
            score, measures = score_relation(caseless, test, method, with_defects=with_defects)
        case "groups":
            score, measures = score_groups(caseless, test)
    return {
        "name": test["name"],
        "kind": test["kind"],
        **score,
        "sections": sections,
        "measures": measures,
    }


def _pooled(scores: list[Score]) -> float | None:
    covered = sum(score["covered"] for score in scores)
    right = sum(round((score["score"] or 0) * score["covered"]) for score in scores)
    return right / covered if covered else None


def _mean_score(results: list[Result], kind: Kind) -> float | None:
    scores = [r["score"] for r in results if r["kind"] == kind and r["score"] is not None]
    return finite(mean(np.array(scores)))


def score_tests(
    model: Model,
    tests: list[TestSet],
    method: Method = "3cosadd",
    *,
    spelling: bool = False,
    keep_seen: bool = False,
) -> Evaluation:
    caseless = CaselessModel(model, spelling=spelling)
    results = [_score(caseless, test, method, keep_seen) for test in tests]
    halves = [result["measures"] for result in results if "semantic" in result["measures"]]
    return Evaluation(
        version=model.version,
        space=model.space,
        method=method,
        analogy=_pooled([result for result in results if result["kind"] == "analogies"]),
        semantic=_pooled([half["semantic"] for half in halves]),
        syntactic=_pooled([half["syntactic"] for half in halves]),
        similarity=_mean_score(results, "pairs"),
        sentences=_mean_score(results, "sentences"),
        tests=results,
    )


def read_tests_for(
    version: Version,
    paths: Locations,
    relations: Locations,
    groups: Locations,
    layout: Layout,
    judging: Judging,
) -> list[TestSet]:
    """For a version that holds documents, `paths` are tests of search."""
    searches, others = (paths, ()) if has_documents(version) else ((), paths)
    return read_search_sets(searches, judging, layout) + read_test_sets(
        others, relations, groups, layout
    )


def evaluate(
    model: Model,
    paths: Locations = (),
    *,
    relations: Locations = (),
    groups: Locations = (),
    method: Method = "3cosadd",
    spelling: bool = False,
    columns: str | Sequence[str | int] | None = None,
    quoting: str | None = None,
    sequences: Locations = (),
    keep_seen: bool = False,
    queries: Location | None = None,
    judgments: Locations = (),
    **reading: object,
) -> Evaluation:
    """Score a model on files of analogies, rated words or sentences, relations and groups.

    Items with an unknown word are left out and counted, unless `spelling` can supply its vector.
    `reading` says how to read `sequences`, with the keywords of `train`, such as `group_by`.
    A model of documents is scored on `queries` and their `judgments`, or on BEIR's folders.
    """
    chosen = Chosen({**reading, "columns": columns, "quoting": quoting})
    chosen.require_known("evaluate", SequenceFiles)
    layout, judging = chosen.over(Layout()), Judging(queries=queries, judgments=judgments)
    tests = read_tests_for(version_of(model), paths, relations, groups, layout, judging)
    tests += read_sequence_sets(sequences, chosen, version_of(model))
    return score_tests(model, tests, method, spelling=spelling, keep_seen=keep_seen)
