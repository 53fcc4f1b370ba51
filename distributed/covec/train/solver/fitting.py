"""The stage from counts to finished factors."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError, CovecError
from covec.model import gauge
from covec.model.reported import from_factors
from covec.settings.training import Fitting
from covec.store.arrays import read_array
from covec.store.counts import Counts
from covec.store.files import Store
from covec.store.versions import Training, open_version
from covec.train.cluster.cache import clear_cache
from covec.train.cluster.tasks import Runner
from covec.train.request import Request
from covec.train.solver.factors import DivergenceError, Factor, read_rows
from covec.train.solver.kernels.cells import Floats
from covec.train.solver.problem import (
    CONTEXTS,
    WORDS,
    Marginals,
    Parent,
    Problem,
    parent_of,
    problem_of,
)
from covec.train.solver.schedule import usual_tolerance
from covec.train.solver.sweeps import State, run_sweeps

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fit:
    """Finished factors, whose rows lie in the job's scratch space."""

    store: Store
    counts: Counts
    settings: Fitting  # resolved
    words: NDArray[Any]  # those of the counts that are `present`
    marginals: Marginals
    factors: list[Factor]  # by side
    training: Training

    @property
    def present(self) -> NDArray[np.bool_]:
        """For each word of the counts, whether it has a pair, and so a vector."""
        return self.marginals.present[WORDS]

    @cached_property
    def frequencies(self) -> NDArray[np.int64]:
        return read_array(self.store, self.counts.frequencies)[self.present]

    @property
    def vectors_kind(self) -> str:
        return self.settings.vectors or "word"

    def rows(self, part: int) -> Iterator[tuple[Floats, Floats]]:
        """Vectors and biases by block. The offsets join in, so that scores are log counts.

        `part` is a place in `problem.stored_as`, whose first two are WORDS and CONTEXTS.
        """
        side, start, count = min(part, CONTEXTS), 0, len(self.factors[WORDS].blocks)
        for block in self.factors[side].blocks[(part - side) * count :][:count]:
            span = slice(start, start := start + block.length)
            present = self.marginals.present[side][span]
            rows = read_rows(self.store, block, self.factors[side].matrix)
            rows[:, -2] += self.marginals.terms[side].offset[span]
            rows = rows if present.all() else rows[present]
            yield rows[:, :-2], rows[:, -2]

    def vectors(self) -> Iterator[Floats]:
        """By block, what a version without spelling reports."""
        W, C = (map(itemgetter(0), self.rows(side)) for side in (WORDS, CONTEXTS))
        return from_factors(self.vectors_kind, W, C)


def _rank(factors: list[Factor], settings: Fitting) -> int:
    rank = gauge.effective_rank(gauge.spectrum(*(factor.moments.plain for factor in factors)))
    if not rank:
        raise BadInputError(
            f"--ridge {settings.ridge:g} removed every dimension, so all vectors are zero; "
            "give more text, or lower --ridge"
        )
    if rank < settings.dim:
        log.warning(
            "The ridge left %d of %d dimensions; the text supports no more", rank, settings.dim
        )
    return rank


def _fit_exactly(
    runner: Runner,
    failed: Problem,
    fitting: Fitting,
    counts: Counts,
    parent: Parent | None,
    divergence: DivergenceError,
) -> tuple[Problem, State]:
    """Start again without the shortcuts, after the fit diverged with them."""
    if not failed.is_exact:
        log.warning("Starting again with --solver exact, which is slower, as %s", divergence)
        if (tolerance := fitting.tolerance) is None:
            tolerance = usual_tolerance(fitting, counts.method)
        exact = replace(fitting, solver="exact", tolerance=tolerance)
        problem = problem_of(runner, counts, exact, parent)
        try:
            return problem, run_sweeps(runner, problem, counts, parent)
        except DivergenceError as error:
            divergence = error
    raise CovecError(
        f"{divergence}, even with the exact solver, so nothing was published; raise --ridge, "
        "or check imported counts for extreme values"
    )


def fit_factors(runner: Runner, request: Request, counts: Counts, subwords: float | None) -> Fit:
    """`subwords` is only recorded with the settings."""
    assert request.fitting is not None
    store, fitting = runner.store, replace(request.fitting, subwords=subwords)
    if request.promotion.is_checked and runner.progress.status.detached:
        runner.budget.check_comparison(counts.size, fitting.dim)
    parent = parent_of(counts, open_version(store, request.parent)) if request.parent else None
    problem = problem_of(runner, counts, fitting, parent)
    marginals = problem.read_marginals(store)
    words, present = read_array(store, counts.words), marginals.present[WORDS]
    if not present.all():
        absent = words[~present]
        log.warning("Left out %d word(s) with no pairs, such as %r", len(absent), absent[0])
        words = words[present]
    fitting.require_enough_words(len(words), counts.method)

    try:
        state = run_sweeps(runner, problem, counts, parent)
    except DivergenceError as error:
        problem, state = _fit_exactly(runner, problem, fitting, counts, parent, error)
    runner.client.run(clear_cache, on_error="ignore")
    training = Training(
        objective=state.objectives[1:],
        objective_kind=problem.schedule.objective_kind,
        rank=_rank(state.factors, problem.settings),
        schedule=problem.schedule,
    )
    return Fit(store, counts, problem.settings, words, marginals, state.factors, training)
