"""Search: how well a model ranks the relevant documents, as trec_eval counts it."""

import logging

import numpy as np

from covec.contract.answers import SearchMethod, only
from covec.evaluate.items import ItemScores
from covec.evaluate.retrieval_sets import plain_number
from covec.evaluate.statistics import Floats, Score, accuracy
from covec.evaluate.testsets import TestSet
from covec.model.model import Model, version_of
from covec.store.documents import has_documents, require_documents

CUTOFF, DEPTH = 10, 100  # of NDCG; of recall and MRR

_DISCOUNTS = 1 / np.log2(np.arange(CUTOFF) + 2)
_COMPARED: dict[str, SearchMethod] = {"": "hybrid", "bm25_": "words", "vectors_": "vectors"}

log = logging.getLogger(__name__)


def ranking_measures(ranked: list[str], grades: dict[str, float]) -> dict[str, float]:
    """Of one query's hits, best first, by the grades of its relevant documents."""
    gains = np.array([grades.get(id, 0.0) for id in ranked[:DEPTH]])
    top, ideal = gains[:CUTOFF], sorted(grades.values(), reverse=True)[:CUTOFF]
    places = np.flatnonzero(gains)
    return {
        "ndcg": top @ _DISCOUNTS[: len(top)] / (ideal @ _DISCOUNTS[: len(ideal)]),
        "recall_at_100": len(places) / len(grades),
        "mrr": 1 / (places[0] + 1) if len(places) else 0.0,
    }


def _measured(model: Model, test: TestSet, method: SearchMethod) -> tuple[dict[str, Floats], int]:
    """Each query's measures, and how many queries had a hit."""
    rows, answered = [], 0
    for _, text, grades in test["rows"]:
        hits = only(model.search_batch([text], DEPTH, method=method))
        rows.append(ranking_measures([hit.id for hit in hits], grades))
        answered += bool(hits)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}, answered


def _matched(model: Model, test: TestSet) -> tuple[TestSet, list[str], int]:
    """The test with ids as the version spells them, the relevant documents that the version lacks,
    and the number of all of them.
    """
    require_documents(version := version_of(model))
    relevant = {id for *_, grades in test["rows"] for id in grades}
    wanted = relevant | set(map(plain_number, relevant))
    held = {id for ids in version.chunks("document_ids") for id in wanted & set(ids.tolist())}
    own = {id: plain_number(id) for id in relevant - held if plain_number(id) in held}
    matched = test.copy()
    matched["rows"] = [
        [query, text, {own.get(id, id): grade for id, grade in grades.items()}]
        for query, text, grades in test["rows"]
    ]
    return matched, sorted(relevant - held - own.keys()), len(relevant)


def search_items(model: Model, test: TestSet) -> ItemScores:
    """Each query's NDCG. A document that the model lacks is a miss, unless it lacks them all."""
    if has_documents(version_of(model)):
        test, absent, relevant = _matched(model, test)
        if len(absent) < relevant:
            return ItemScores(_measured(model, test, "hybrid")[0]["ndcg"])
    return ItemScores(np.full(len(test["rows"]), np.nan))


def score_search(model: Model, test: TestSet) -> tuple[Score, dict[str, Score]]:
    """NDCG, and all the measures by each method. Each is over every query, with hits or not."""
    test, absent, relevant = _matched(model, test)
    if absent:
        message = "%s: version %d lacks %d of the %d relevant documents, such as %.80r"
        log.warning(message, test["name"], model.version, len(absent), relevant, absent[0])
    measures = {}
    for prefix, method in _COMPARED.items():
        values, answered = _measured(model, test, method)
        for name, own in values.items():
            measures[prefix + name] = accuracy(own)
            measures[prefix + name]["covered"] = answered
    return measures["ndcg"], measures
