"""How a score changed between two versions, on the items that both cover."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from covec.evaluate import retrieval
from covec.evaluate.caseless import CaselessModel
from covec.evaluate.items import ItemScores, analogy_items, pair_items, sentence_items
from covec.evaluate.sequences import CUTOFF, sequence_items
from covec.evaluate.statistics import Mask, Statistic, finite, jackknife
from covec.evaluate.testsets import TestSet
from covec.model import Model

MAX_LOST = 0.1  # of the items that the old version covers


@dataclass(frozen=True)
class ScoreChange:
    """Each error is a standard error. What too few items cannot give is None."""

    name: str
    measure: str
    total: int
    shared: int
    lost: int  # items that only the old version covers
    old: float | None
    old_error: float | None
    new: float | None
    new_error: float | None
    change: float | None
    error: float | None

    @property
    def loses_too_much(self) -> bool:
        return self.lost > MAX_LOST * (self.shared + self.lost)

    @property
    def verdict(self) -> Literal["better", "worse", "noise"] | None:
        if self.change is None or self.error is None:
            return None
        if abs(self.change) <= 2 * self.error:
            return "noise"
        return "better" if self.change > 0 else "worse"


def measure_of(test: TestSet) -> str:
    named = {"analogies": "accuracy", "sequences": f"NDCG at {CUTOFF}"}
    named["search"] = f"NDCG at {retrieval.CUTOFF}"
    if "splits" in test:
        return f"NDCG at {CUTOFF} of later items"
    return named.get(test["kind"], "Spearman correlation")


def items_of(model: Model, test: TestSet) -> ItemScores:
    if test["kind"] == "search":
        return retrieval.search_items(model, test)
    if test["kind"] == "sequences":
        return sequence_items(model, test)
    if test["kind"] == "sentences":
        return sentence_items(model, test)
    if test["kind"] == "pairs":
        return pair_items(CaselessModel(model), test)
    return analogy_items(CaselessModel(model), test, "3cosadd")


def _error(statistic: Statistic, test: TestSet, shared: Mask) -> float:
    if test["kind"] != "analogies":
        return jackknife(statistic, shared)
    # One word that moves flips all questions with the same c : d, so they count as one item.
    ids: dict[tuple[str, str], int] = {}
    facts = np.array([ids.setdefault((c, d), len(ids)) for *_, c, d in test["rows"]])
    asked = np.bincount(facts[shared], minlength=len(ids)) > 0
    return jackknife(lambda kept: statistic(shared & kept[facts]), asked)


def score_change(test: TestSet, old: ItemScores, new: ItemScores) -> ScoreChange:
    shared, lost = old.covered & new.covered, old.covered & ~new.covered

    def change(kept: Mask) -> float:
        return new.score(kept) - old.score(kept)

    estimates = [
        finite(value)
        for statistic in (old.score, new.score, change)
        for value in (statistic(shared), _error(statistic, test, shared))
    ]
    counts = len(shared), int(shared.sum()), int(lost.sum())
    return ScoreChange(test["name"], measure_of(test), *counts, *estimates)


def score_changes(old: Model, new: Model, tests: list[TestSet]) -> list[ScoreChange]:
    return [score_change(test, items_of(old, test), items_of(new, test)) for test in tests]
