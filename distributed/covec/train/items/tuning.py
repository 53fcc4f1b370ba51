"""The weights of predict's score: fixed ones, or those that do better on a log's latest events.

A model has learnt its own events by heart, so the weights are fitted on a trial model, which is
trained without the latest.
"""

import contextlib
import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import Horizon
from covec.contract.errors import BadInputError
from covec.model.exact import NextItemSpace
from covec.model.items.attributes import Attributes
from covec.model.items.scoring import Followers, Scorer, item_biases, item_priors, item_terms
from covec.model.predicting import best_places
from covec.store.arrays import ArrayRef, read_array, write_bare
from covec.store.counts import Counts
from covec.store.files import Store, unique_name
from covec.store.items import ItemScoring, ScoreWeights
from covec.train.cluster.progress import Progress
from covec.train.cluster.tasks import Runner
from covec.train.counting.stages import recounted
from covec.train.ingest.selection import SelectedLog
from covec.train.items.catalog import StoredCatalog, attributes_at, rows_of
from covec.train.items.followers import list_followers
from covec.train.items.held_out import HeldOut, examples, hold_out
from covec.train.items.popularity import Fading
from covec.train.items.weights import Choices, best_weights
from covec.train.request import Request
from covec.train.solver.fitting import fit_factors
from covec.train.solver.problem import CONTEXTS, WORDS

LEAST_EVENTS = 20_000  # fewer cannot tell good weights from luck

_CANDIDATES = 100
_SCORED_AT_ONCE = 64

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _TrialModel:
    arrays: dict[str, ArrayRef]
    attributes: int  # their number


def _scorer(store: Store, model: _TrialModel, fixed: ItemScoring) -> tuple[Scorer, NDArray[Any]]:
    """With its items' terms."""
    arrays = {name: read_array(store, array) for name, array in model.arrays.items()}
    terms = item_terms(arrays["priors"], arrays["counts"], arrays.get("recent_counts"))
    points = np.hstack([arrays["C"], item_biases(terms, fixed)], dtype=np.float32)
    followers, attributes = Followers(arrays["follower_ids"], arrays["follower_scores"]), None
    if model.attributes:
        attributes = Attributes(arrays["starts"], arrays["attribute_ids"], model.attributes)
    return Scorer(NextItemSpace(points, arrays["W"]), fixed, followers, attributes), terms


def _tune_horizon(
    store: Store, model: _TrialModel, held: HeldOut, fixed: ItemScoring, horizon: Horizon
) -> ScoreWeights:
    scorer, by_item = _scorer(store, model, fixed)
    asked = examples(store, held, read_array(store, model.arrays["ids"]), horizon)
    dim, found = scorer.space.W.shape[1], []
    depth = min(_CANDIDATES, len(by_item) // 2)
    while block := list(itertools.islice(asked, _SCORED_AT_ONCE)):
        queries = [scorer.query(e.history.tolist(), e.weights.tolist(), horizon) for e in block]
        for example, query, scores in zip(block, queries, scorer.all_scores(queries), strict=True):
            scores[example.history] = -np.inf
            best = best_places(scores, depth)
            is_target = (best[:, None] == example.targets).any(axis=1)
            if is_target.any() and np.isfinite(scores[best[-1]]):
                products = scorer.space.points[best, :dim] @ query.point[:dim]
                terms = products, by_item[best], *scorer.sparse_terms(query, best)
                found.append((np.column_stack(terms), is_target, example.group))
    if not found:
        return fixed.weights(horizon)
    return best_weights(Choices(*map(np.array, zip(*found, strict=True))), fixed.weights(horizon))


class _WithinStage:
    """The job's progress, as the trial model's stages see it: all are part of one."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def stage(self, name: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def note(self, **changes: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return getattr(self._progress, name)


@contextlib.contextmanager
def _quiet_solver() -> Iterator[None]:
    solver = logging.getLogger("covec.train.solver")
    solver.setLevel(logging.ERROR)
    try:
        yield
    finally:
        solver.setLevel(logging.NOTSET)


def _train_trial(
    runner: Runner, request: Request, counts: Counts, held: HeldOut, catalog: StoredCatalog | None
) -> _TrialModel:
    store, settings = runner.store, Request(fitting=request.usual_fitting or request.fitting)
    own = recounted(runner, f"{runner.scratch}/counts", counts, [held.sessions], held.vocabulary)
    with _quiet_solver():
        fit = fit_factors(runner, settings, own, None)
    (W, _), (C, biases) = (
        map(np.concatenate, zip(*fit.rows(side), strict=True)) for side in (WORDS, CONTEXTS)
    )
    followers, attributes = list_followers(runner, fit), 0
    arrays = {
        "ids": np.where(fit.present, np.cumsum(fit.present) - 1, -1),
        "W": W,
        "C": C,
        "priors": item_priors(biases, read_array(store, own.column_sums)[fit.present]),
        "counts": fit.frequencies,
        "follower_ids": np.concatenate(list(followers.ids())),
        "follower_scores": np.concatenate(list(followers.scores())),
    }
    if held.recent_counts:
        arrays["recent_counts"] = read_array(store, held.recent_counts)[fit.present]
    if catalog and (attributes := catalog.arrays["attributes"].length):
        items = read_array(store, counts.words)[fit.words.astype(np.int64)]
        rows = rows_of(store, catalog, items)
        arrays["starts"], arrays["attribute_ids"] = attributes_at(store, catalog, rows)
    prefix = f"{runner.scratch}/{unique_name()}"
    stored = {name: write_bare(store, f"{prefix}/{name}", each) for name, each in arrays.items()}
    return _TrialModel(stored, attributes)


def tuned_scoring(
    runner: Runner,
    request: Request,
    counts: Counts,
    events: SelectedLog,
    fading: Fading,
    catalog: StoredCatalog | None,
    fixed: ItemScoring,
) -> ItemScoring:
    store, key = runner.store, f"{runner.scratch}/scoring.json"
    if found := store.find(key, ItemScoring):
        return found
    within = cast(Progress, _WithinStage(runner.progress))
    trial = replace(runner, scratch=f"{runner.scratch}/trial", progress=within)
    with runner.progress.stage("tune"):
        if (held := hold_out(trial, events, fading, counts.words)) is None:
            return fixed
        try:
            model = _train_trial(trial, request, counts, held, catalog)
        except BadInputError as error:
            log.info("The score keeps its fixed weights; without the latest events, %s", error)
            return fixed
        calls = [(model, held, fixed, horizon) for horizon in ("next", "later")]
        for_next, for_later = trial.run_once(_tune_horizon, calls)
    scoring = store.settle(key, replace(fixed, next=for_next, later=for_later))
    store.discard(trial.scratch)
    for name, weights in (("next", scoring.next), ("later", scoring.later)):
        outcome = "weights tuned on the latest events" if weights.is_tuned else "the fixed weights"
        log.info("For %s items, the score has %s", name, outcome)
    return scoring
