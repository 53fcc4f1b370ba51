"""Scores a relation by analogies: two of its facts make the question head : tail :: head : ?"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import Method
from covec.evaluate.caseless import CaselessModel
from covec.evaluate.statistics import Floats, Mask, Score, estimate, mean, median
from covec.evaluate.testsets import TestSet

# Questions grow as the square of the facts, so a large relation is scored on a seeded sample.
_MAX_QUESTIONS = 20_000
_MAX_DEFECTS = 200_000


class Facts(NamedTuple):
    """The heads that a model knows, each with its known tails, as vocabulary entries."""

    heads: list[str]
    tails: list[list[str]]
    total: int  # the heads in the file


def known_facts(caseless: CaselessModel, test: TestSet) -> Facts:
    rows = test["rows"]
    keys = caseless.keys(word for head, tail in rows for word in (head, tail, *tail.split("/")))
    tails: dict[str, dict[str, None]] = {}
    for head, tail in rows:
        # BATS lists the acceptable tails as one/two/three.
        for word in [tail] if tail in keys else tail.split("/"):
            if head in keys and word in keys:
                tails.setdefault(keys[head], {})[keys[word]] = None
    total = len({keys.get(head, head.lower()) for head, _ in rows})
    return Facts(list(tails), [list(own) for own in tails.values()], total)


def _questions(facts: Facts) -> NDArray[np.int64]:
    """Pairs of indexes of facts, (example, asked), shuffled. No answer is one of a, b and c."""
    size = len(facts.heads)
    cells = np.random.default_rng(0).choice(size**2, min(size**2, _MAX_QUESTIONS), replace=False)
    questions = [
        (example, asked)
        for example, asked in (divmod(cell, size) for cell in cells.tolist())
        if {facts.heads[example], facts.tails[example][0]}.isdisjoint(facts.tails[asked])
    ]
    return np.array(questions, np.int64).reshape(-1, 2)


def _b_is_nearest(
    caseless: CaselessModel, triples: list[tuple[str, str, str]], answers: list[str | None]
) -> Floats:
    """Whether 3CosAdd would have answered b, were the question's words not excluded."""
    a, b, c = (caseless.unit_vectors([triple[place] for triple in triples]) for place in range(3))
    best = caseless.unit_vectors([x or t[1] for x, t in zip(answers, triples, strict=True)])
    own, *others = (np.sum((b - a + c) * vectors, axis=1) for vectors in (b, a, c, best))
    return (own >= np.max(others, axis=0)).astype(float)


def _defects(
    caseless: CaselessModel,
    triples: list[tuple[str, str, str]],
    right: list[list[str]],
    tails: list[str],
) -> tuple[Floats, Floats]:
    """Gauge-free defects of the right tails and of the wrong: (questions, tails), else NaN."""
    triples = triples[: _MAX_DEFECTS // max(1, len(tails))]
    column = {tail: place for place, tail in enumerate(tails)}
    defects = np.full((2, len(triples), len(tails)), math.nan)
    for row, hits in enumerate(caseless.hits(triples, "gauge-free", max(1, len(tails)), tails)):
        for hit in hits or ():
            defects[int(hit.word not in right[row]), row, column[hit.word]] = hit.defect
    return defects[0], defects[1]


def score_relation(
    caseless: CaselessModel, test: TestSet, method: Method, *, with_defects: bool
) -> tuple[Score, dict[str, Score]]:
    """Accuracy over the whole vocabulary, and the other measures. Coverage counts heads."""
    facts = known_facts(caseless, test)
    questions = _questions(facts)
    triples = [(facts.heads[i], facts.tails[i][0], facts.heads[j]) for i, j in questions]
    right = [facts.tails[j] for j in questions[:, 1]]
    tails = list(dict.fromkeys(tail for own in facts.tails for tail in own))

    def over_facts(summary: Callable[[Floats], float], values: Floats) -> Score:
        # Questions share facts, so it is facts that the jackknife leaves out.
        def statistic(kept: Mask) -> float:
            return summary(values[kept[questions[: len(values)]].all(axis=1)])

        return estimate(statistic, np.arange(facts.total) < len(facts.heads))

    def accuracy(answers: list[str | None]) -> Score:
        is_right = [
            (answer or "").lower() in map(str.lower, own)
            for answer, own in zip(answers, right, strict=True)
        ]
        return over_facts(mean, np.array(is_right, float))

    answers = caseless.answers(triples, method)
    by_offset = answers if method == "3cosadd" else caseless.answers(triples, "3cosadd")
    measures = {
        "among_tails": accuracy(caseless.answers(triples, method, tails)),
        "b_nearest": over_facts(mean, _b_is_nearest(caseless, triples, by_offset)),
    }
    if with_defects:
        of_right, of_wrong = _defects(caseless, triples, right, tails)
        measures["defect_right"] = over_facts(median, of_right)
        measures["defect_wrong"] = over_facts(median, of_wrong)
    return accuracy(answers), measures
