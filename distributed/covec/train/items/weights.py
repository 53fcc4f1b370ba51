"""The score's fixed weights, and how others are fitted to what people chose among candidates.

Fitted weights maximise the softmax likelihood of the choices. They are used only if they beat the
fixed ones by NDCG, in a cross-validation over the groups.
"""

from dataclasses import astuple, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from covec.model.predicting import CUTOFF
from covec.store.items import ItemScoring, ScoreWeights

Floats = NDArray[np.float64]

_LEAST_GROUPS = 30
_PULL = 2.0  # of the weights toward the fixed ones, as a squared penalty
_MARGIN = 0.5  # standard errors by which fitted weights must win
# For the softmax's scale, then for the fields of `ScoreWeights`.
_BOUNDS = [(0.01, None), (None, None), (None, None), (0, None), (0, None), (0, None)]


def fixed_scoring(is_timed: bool) -> ItemScoring:
    return ItemScoring(
        next=ScoreWeights(recent=0.1 * is_timed, followers=0.5, likeness=1.5),
        later=ScoreWeights(recent=1.0 * is_timed, followers=0.1, likeness=1.0),
    )


class Choices(NamedTuple):
    """Histories that have a target among their candidates."""

    terms: Floats  # (histories, candidates, terms)
    is_target: NDArray[np.bool_]  # (histories, candidates)
    groups: NDArray[np.int64]

    def only(self, kept: NDArray[np.bool_]) -> "Choices":
        return Choices(self.terms[kept], self.is_target[kept], self.groups[kept])

    def gains(self, weights: Floats) -> Floats:
        """Each history's NDCG."""
        first = np.argsort(-(self.terms @ weights), kind="stable")[:, :CUTOFF]
        discounts = 1 / np.log2(np.arange(first.shape[1]) + 2)
        ideal = np.cumsum(discounts)[np.minimum(self.is_target.sum(axis=1), len(discounts)) - 1]
        return np.take_along_axis(self.is_target, first, axis=1) @ discounts / ideal


def _fitted(choices: Choices, fixed: Floats) -> Floats:
    # A group's choices are far from independent, so n of them count for √n.
    _, groups = np.unique(choices.groups, return_inverse=True)
    made = np.bincount(groups, choices.is_target.sum(axis=1))[groups]
    targets = choices.is_target / np.sqrt(made)[:, None]
    masses = targets.sum(axis=1)

    def loss(point: Floats) -> tuple[float, Floats]:
        """The point holds the softmax's scale in the place of the factors' weight, which is 1."""
        scale, weights = point[0], np.append(1, point[1:])
        scores = choices.terms @ (scale * weights)
        scores -= scores.max(axis=1, keepdims=True)
        odds, offsets = np.exp(scores), weights - fixed
        totals = odds.sum(axis=1)
        value = masses @ np.log(totals) - (targets * scores).sum() + _PULL * offsets @ offsets
        by_term = np.tensordot(odds * (masses / totals)[:, None] - targets, choices.terms, 2)
        return value, np.append(by_term @ weights, (scale * by_term + 2 * _PULL * offsets)[1:])

    point = optimize.minimize(loss, fixed, jac=True, bounds=_BOUNDS, method="L-BFGS-B").x
    return np.append(1, point[1:].round(2))


def best_weights(choices: Choices, usual: ScoreWeights) -> ScoreWeights:
    names, groups = np.unique(choices.groups, return_inverse=True)
    if len(names) < _LEAST_GROUPS:
        return usual
    fixed, gained = np.array([1, *astuple(usual)[:-1]], np.float64), np.zeros(len(groups))
    for half in (groups % 2 == 0, groups % 2 == 1):
        gained[half] = choices.only(half).gains(_fitted(choices.only(~half), fixed))
    by_group = np.bincount(groups, gained - choices.gains(fixed))
    if by_group.mean() <= _MARGIN * by_group.std() / np.sqrt(len(by_group)):
        return usual
    return replace(ScoreWeights(*_fitted(choices, fixed)[1:].tolist()), is_tuned=True)
