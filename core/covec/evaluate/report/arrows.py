"""A relation's arrows from head to tail, under gauges that all give the same scores."""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from covec.evaluate.caseless import CaselessModel
from covec.evaluate.relations import known_facts
from covec.evaluate.report.drawing import Label, labelled, leading_plane
from covec.evaluate.statistics import Floats, finite, mean
from covec.evaluate.testsets import TestSet
from covec.model import gauge
from covec.model.exact import unit
from covec.store.versions import Version

PANEL_SIZE = 460, 340
_MOST_FACTS = 10
_CONDITION = 100

# Drawn when the user names no relation.
_FAMILIAR = {
    "country → capital": "france paris, germany berlin, italy rome, spain madrid, japan tokyo, "
    "russia moscow, greece athens, egypt cairo, poland warsaw, china beijing",
    "city → state": "houston texas, boston massachusetts, chicago illinois, denver colorado, "
    "atlanta georgia, miami florida, toronto ontario, munich bavaria",
}


class Factors(NamedTuple):
    W: Floats
    moments: tuple[Floats, Floats]  # of words and of contexts


class Panel(NamedTuple):
    gauge: str
    labels: dict[str, Label]
    accuracy: float | None  # 3CosAdd among the tails drawn


class Figure(NamedTuple):
    name: str
    facts: list[tuple[str, str]]
    panels: list[Panel]
    gauge_free: float | None  # the same accuracy by the solver that no gauge affects


def read_factors(version: Version) -> Factors:
    words, contexts = (
        np.sum([gauge.moments(rows, np.zeros(len(rows))) for rows in reader.chunks()], axis=0)
        for reader in map(version.reader, ("W", "C"))
    )
    return Factors(version.read("W"), (words, contexts))


def default_relations(caseless: CaselessModel, tests: list[TestSet]) -> list[TestSet]:
    """The first analogy section, or else familiar relation, of which the model knows enough."""
    candidates: dict[str, list[list[str]]] = {}
    for test in tests:
        for section, a, b, c, d in test["rows"] if test["kind"] == "analogies" else ():
            candidates.setdefault(section or test["name"], []).extend([[a, b], [c, d]])
    candidates |= {name: list(map(str.split, text.split(","))) for name, text in _FAMILIAR.items()}
    relations = (TestSet(name=name, kind="relation", rows=r) for name, r in candidates.items())
    return list(
        itertools.islice((r for r in relations if len(known_facts(caseless, r).heads) > 2), 1)
    )


def _under_gauges(factors: Factors, ids: list[int]) -> dict[str, Floats]:
    W = factors.W[ids]
    dim = W.shape[1]
    left, right = np.linalg.qr(np.random.default_rng(0).standard_normal((2, dim, dim))).Q
    A = left * np.geomspace(1, _CONDITION, dim) @ right
    gauges = {
        "Whitened, UΣ⁰": gauge.canonical(*factors.moments, power=0),
        "All weight on the words, UΣ": gauge.canonical(*factors.moments, power=1),
        f"A random basis of condition {_CONDITION}": gauge.affine(A, np.zeros(dim), np.zeros(dim)),
    }
    moved = {name: gauge.substitute(g.words, W, np.zeros(len(W)))[0] for name, g in gauges.items()}
    return {"W as stored": W, **moved}


def _varied(facts: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """As many facts as fit a panel, taking the tails in turn."""
    by_tail: dict[str, list[tuple[str, str]]] = {}
    for fact in facts:
        by_tail.setdefault(fact[1], []).append(fact)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*by_tail.values()))
    return list(itertools.islice(filter(None, turns), _MOST_FACTS))


def _offset_answers(
    vectors: Mapping[str, Floats], triples: list[tuple[str, str, str]], tails: list[str]
) -> list[str]:
    """3CosAdd among a few tails, for gauges that no stored version, and so no Model, is in."""
    return [
        max(
            (tail for tail in tails if tail not in (a, b, c)),
            key=lambda tail: vectors[tail] @ (vectors[b] - vectors[a] + vectors[c]),
        )
        for a, b, c in triples
    ]


def draw_relation(caseless: CaselessModel, factors: Factors | None, test: TestSet) -> Figure:
    known, model = known_facts(caseless, test), caseless.model
    facts = [(head, own[0]) for head, own in zip(known.heads, known.tails, strict=True)]
    facts = _varied([(head, tail) for head, tail in facts if head != tail])
    name = os.path.basename(test["name"])
    if not facts:
        return Figure(name, [], [], None)
    words = list(dict.fromkeys(word for fact in facts for word in fact))
    tails = list(dict.fromkeys(tail for _, tail in facts))
    right = {(a, b, c): d for (a, b), (c, d) in itertools.permutations(facts, 2) if d not in (a, b)}

    def accuracy(answers: Sequence[str | None]) -> float | None:
        return finite(
            mean(np.array([x == d for x, d in zip(answers, right.values(), strict=True)]))
        )

    ids = [model.words.index(word) for word in words]
    views = _under_gauges(factors, ids) if factors else {"As stored": model.vectors[ids]}
    planes = [leading_plane(vectors) for vectors in views.values()]
    panels = []
    for (title, vectors), plane in zip(views.items(), planes, strict=True):
        # Align each plane with the first, or a rotation or a reflection would look like a change.
        U, _, Vt = np.linalg.svd(plane.T @ planes[0])
        labels = labelled(words, plane @ U @ Vt, PANEL_SIZE, facts)
        directions = dict(zip(words, unit(vectors.astype(np.float32)), strict=True))
        answers = _offset_answers(directions, list(right), tails)
        panels.append(Panel(title, dict(zip(words, labels, strict=True)), accuracy(answers)))
    gauge_free = accuracy(caseless.answers(list(right), "gauge-free", tails)) if factors else None
    return Figure(name, facts, panels, gauge_free)
