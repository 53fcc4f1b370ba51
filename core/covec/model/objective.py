"""The three objectives, as weights and targets for one least-squares loss over all V² cells.

With a per-word `offset` o and `weight` p on each side, an unseen cell (i, j) has weight p_i·p_j
and target o_i + o_j. A seen cell's target is given relative to that same sum, so the solver
fits zero wherever nothing was seen, and adds the offsets to the biases at the end.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import CovecError
from covec.settings.baselines import AdaGrad
from covec.settings.training import Fitting
from covec.store.versions import Version

Floats = NDArray[np.floating[Any]]

# Stored versions rely on these, to infer and to update. A new value needs a new setting.
_GLOVE_EXPONENT = 0.75
_USUAL_KAPPA = 0.2
_FREQUENCY_EXPONENT = 0.75  # α
_DAMPING_SHARE = 1e-3  # t: words with more than this share of all counts weigh less


# A version of high quality has these too. Its C and b_context are then of later words alone.
EARLIER = "C_earlier", "b_earlier"


class UnseenTerms(NamedTuple):
    """One side's share of each cell's unseen weight and target."""

    weight: Floats
    offset: Floats


class Objective(Protocol):
    def terms(self, sums: Floats, reference: Floats) -> UnseenTerms:
        """The terms of words with these marginals, on a side whose marginals are `reference`."""

    def seen(self, counts: Floats, unseen_weight: Floats, offset: Floats) -> tuple[Floats, Floats]:
        """Cells' weights and relative targets, given what each would have if it were unseen."""


@dataclass(frozen=True)
class Glove:
    """GloVe's weights. With `x0`, an unseen pair counts as seen that many times."""

    x_max: float
    x0: float | None = None

    def weight(self, counts: Floats) -> Floats:
        return np.minimum(1, counts / self.x_max) ** _GLOVE_EXPONENT

    def terms(self, sums: Floats, reference: Floats) -> UnseenTerms:
        if self.x0 is None:
            return UnseenTerms(np.zeros_like(sums), np.zeros_like(sums))
        x0 = np.full_like(sums, self.x0)
        return UnseenTerms(np.sqrt(self.weight(x0)), np.log(x0) / 2)

    def seen(self, counts: Floats, unseen_weight: Floats, offset: Floats) -> tuple[Floats, Floats]:
        return self.weight(counts), np.log(counts) - offset


@dataclass(frozen=True)
class Smoothed:
    """Adds E_ij = e_i·e_j to every count: weight (u_i u_j (X + E))^γ, target log(X + E)."""

    gamma: float
    kappa: float = _USUAL_KAPPA  # the imputed counts' total, as a share of the real total

    def terms(self, sums: Floats, reference: Floats) -> UnseenTerms:
        total = reference.sum()
        # In asymmetric counts a word may have pairs on the other side alone.
        sums = np.where(sums > 0, sums, reference[reference > 0].min())
        scale = np.sqrt(self.kappa * total) / (reference**_FREQUENCY_EXPONENT).sum()
        expected = scale * sums**_FREQUENCY_EXPONENT
        damping = np.minimum(1, np.sqrt(_DAMPING_SHARE * total / sums))
        return UnseenTerms((damping * expected) ** self.gamma, np.log(expected))

    def seen(self, counts: Floats, unseen_weight: Floats, offset: Floats) -> tuple[Floats, Floats]:
        target = np.log(1 + counts * np.exp(-offset))
        return unseen_weight * np.exp(self.gamma * target), target


def objective_of(settings: Fitting) -> Objective:
    """The objective that resolved settings describe."""
    match settings:
        case Fitting(objective="smoothed", gamma=float(gamma)):
            return Smoothed(gamma, settings.kappa or _USUAL_KAPPA)
        case Fitting(objective="glove" | "imputed", x_max=float(x_max)):
            return Glove(x_max, settings.x0)
    raise CovecError(f"the settings of the objective {settings.objective!r} are incomplete")


def fitted_objective(version: Version) -> Objective | None:
    """None for versions that were not fitted by weighted least squares on log counts."""
    if isinstance(version.baseline, AdaGrad):
        return Glove(version.baseline.x_max)
    return objective_of(version.fitting) if version.fitting else None
