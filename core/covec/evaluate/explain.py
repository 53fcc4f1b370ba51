"""A pair of words in detail: their co-occurrence, and the contexts that tell them apart."""

import logging
import math
from typing import NamedTuple, TypedDict

import numpy as np

from covec.contract.errors import UnknownWordError
from covec.evaluate.statistics import Floats, finite
from covec.model import Model
from covec.model.objective import fitted_objective
from covec.store.arrays import read_array
from covec.store.counts import Counts, read_block
from covec.store.versions import Version

log = logging.getLogger(__name__)


class Cell(TypedDict):
    count: float | None
    pmi: float | None
    weight: float | None
    target: float | None
    score: float | None


class Context(TypedDict):
    context: str
    p_a: float
    p_b: float
    ratio: float | None


class Explanation(Cell):
    """A field is None if it needs counts or context vectors that the version lacks."""

    version: int
    a: str
    b: str
    cosine: float
    basis: str | None  # what the contexts come from
    contexts_a: list[Context]
    contexts_b: list[Context]


class _ContextDistributions(NamedTuple):
    """Two words' distributions over contexts."""

    contexts: list[str]
    shares: Floats  # (2, contexts): P(j | a) and P(j | b)
    floor: float  # added to both shares for ranking, so that one stray pair cannot lead


def require_keys(model: Model, words: list[str]) -> list[str]:
    keys = model.lookup(words).keys
    for word, key in zip(words, keys, strict=True):
        if key is None:
            raise UnknownWordError(word, model.suggest(word))
    return [key for key in keys if key is not None]


def _count_row(version: Version, counts: Counts, word_id: int) -> Floats:
    block = next(block for block in counts.blocks if word_id < block.stop)
    cells = read_block(version.store, block).rows(place := word_id - block.start, place + 1)
    row = np.zeros(counts.size)
    row[cells.columns] = cells.values
    return row


def _score_rows(version: Version, ids: list[int]) -> Floats:
    """s_ij = w_i·c_j + b_i + b̃_j for the given words i and every context j."""
    W = np.concatenate([version.reader("W").rows(i, i + 1) for i in ids]).astype(np.float64)
    scores = np.hstack([W @ C.T for C in version.chunks("C")])
    if "b" in version.arrays:
        scores += version.read("b")[ids, None] + version.read("b_context")
    return scores


def _from_counts(
    version: Version, counts: Counts, keys: list[str], cell: Cell
) -> _ContextDistributions:
    """Also fills in the cell's count, PMI, weight and target."""
    contexts = read_array(version.store, counts.words).tolist()
    i, j = ids = [contexts.index(key) for key in keys]
    rows = np.array([_count_row(version, counts, word_id) for word_id in ids])
    row_sums, column_sums = counts.marginals(version.store)
    cell["count"] = count = float(rows[0, j])
    if count:
        cell["pmi"] = math.log(count * row_sums.sum() / (row_sums[i] * column_sums[j]))
    if objective := fitted_objective(version):
        word = objective.terms(row_sums[[i]], row_sums)
        context = objective.terms(column_sums[[j]], column_sums)
        if_unseen, offset = word.weight * context.weight, word.offset + context.offset
        weight, target = (
            objective.seen(rows[0, [j]], if_unseen, offset) if count else (if_unseen, 0)
        )
        cell["weight"] = weight.item()
        if cell["weight"]:
            cell["target"] = (target + offset).item()
    totals = np.maximum(rows.sum(axis=1), counts.smallest)
    return _ContextDistributions(contexts, rows / totals[:, None], 1 / totals.min())


def _from_scores(version: Version, model: Model, scores: Floats) -> _ContextDistributions:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    if not ("b_context" in version.arrays and version.read("b_context").any()):
        shares *= np.maximum(model.counts, 1)  # without biases a score is a PMI, not a log count
    return _ContextDistributions(
        model.words, shares / shares.sum(axis=1, keepdims=True), 1 / len(model)
    )


def _distinctive_contexts(
    distributions: _ContextDistributions, side: int, limit: int
) -> list[Context]:
    own, other = distributions.shares[side], distributions.shares[1 - side]
    contrast = (own + distributions.floor) / (other + distributions.floor)
    best = np.argsort(-contrast, kind="stable")[:limit]
    return [
        {
            "context": distributions.contexts[j],
            "p_a": a,
            "p_b": b,
            "ratio": finite(a / b) if b else None,
        }
        for j in best[contrast[best] > 1].tolist()
        for a, b in [distributions.shares[:, j].tolist()]
    ]


def explain_pair(version: Version, a: str, b: str, limit: int = 10) -> Explanation:
    model = Model(version)
    keys = require_keys(model, [a, b])
    cell = Cell(count=None, pmi=None, weight=None, target=None, score=None)
    basis = distributions = None
    if version.has_factors:
        ids = [model.words.index(key) for key in keys]
        scores = _score_rows(version, ids)
        cell["score"] = float(scores[0, ids[1]])
        basis, distributions = "scores", _from_scores(version, model, scores)
    if counts := version.find_counts():
        basis, distributions = "counts", _from_counts(version, counts, keys, cell)
    elif distributions:
        log.info("%s; these ratios come from its fitted scores", version.why_no_counts())
    else:
        log.info(
            "%s, and it has no context vectors: there is only the cosine",
            version.why_no_counts(),
        )
    return {
        "version": version.number,
        "a": keys[0],
        "b": keys[1],
        "cosine": model.similarity(*keys),
        **cell,
        "basis": basis,
        "contexts_a": _distinctive_contexts(distributions, 0, limit) if distributions else [],
        "contexts_b": _distinctive_contexts(distributions, 1, limit) if distributions else [],
    }
