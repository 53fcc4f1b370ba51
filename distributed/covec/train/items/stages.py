"""What a job on sequences does after counting."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.model.publishing import Stream
from covec.model.reported import from_factors
from covec.model.whitening import WHITENING
from covec.store.arrays import read_array
from covec.store.counts import Counts
from covec.store.items import CATALOG_ARRAYS, SCORING, ItemScoring, first_rows, scoring_of
from covec.store.versions import Version, open_version
from covec.train.cluster.tasks import Runner
from covec.train.features.spelling import chosen_subwords, with_spelling
from covec.train.ingest.selection import SelectedLog
from covec.train.items.catalog import StoredCatalog, catalog_of, keep_catalog, require_overlap
from covec.train.items.followers import list_followers
from covec.train.items.new_items import ItemArrays, streams_with_catalog
from covec.train.items.popularity import fading_of, recent_counts
from covec.train.items.tuning import LEAST_EVENTS, tuned_scoring
from covec.train.items.weights import fixed_scoring
from covec.train.publishing import Contents, contents_of
from covec.train.request import ItemRequest, Request
from covec.train.solver.fitting import Fit, fit_factors
from covec.train.solver.problem import CONTEXTS, WORDS


def catalog_for(runner: Runner, asked: ItemRequest) -> StoredCatalog | None:
    if asked.catalog:
        return keep_catalog(runner, asked.catalog)
    if asked.catalog_from is None:
        return None
    return catalog_of(open_version(runner.store, asked.catalog_from))


def _factor_arrays(fit: Fit) -> ItemArrays:
    def rows(side: int, part: int) -> Iterator[NDArray[Any]]:
        return (block[part] for block in fit.rows(side))

    return {
        "words": lambda: [fit.words],
        "counts": lambda: [fit.frequencies],
        "row_sums": lambda: [fit.marginals.sums[WORDS][fit.present]],
        "column_sums": lambda: [fit.marginals.sums[CONTEXTS][fit.present]],
        "W": partial(rows, WORDS, 0),
        "b": partial(rows, WORDS, 1),
        "C": partial(rows, CONTEXTS, 0),
        "b_context": partial(rows, CONTEXTS, 1),
        "vectors": fit.vectors,
    }


def _with_catalog(
    runner: Runner,
    contents: Contents,
    arrays: ItemArrays,
    catalog: StoredCatalog,
    scoring: ItemScoring,
) -> Contents:
    with runner.progress.stage("attributes"):
        streams = streams_with_catalog(runner, arrays, catalog, contents.description.vectors)
    scoring = replace(scoring, catalog=catalog.columns)
    # An older release would rank the new items by the factors alone.
    contents = replace(contents, description=replace(contents.description, least_format=3))
    return contents.with_streams(streams).with_settings(**{SCORING: scoring})


def fit_items(
    runner: Runner,
    request: Request,
    counts: Counts,
    events: SelectedLog | None,
    catalog: StoredCatalog | None,
) -> Contents:
    asked, subwords = request.items or ItemRequest(), chosen_subwords(runner, request, counts)
    if catalog and subwords:
        raise BadInputError("--subwords cannot go with a catalogue, which does its work for items")
    if catalog:
        require_overlap(runner.store, catalog, read_array(runner.store, counts.words))
    scoring, recent = fixed_scoring(is_timed=False), None
    if events:
        fading = fading_of(events, asked.half_life)
        scoring = fixed_scoring(is_timed=fading.half_life < math.inf)
        recent = recent_counts(runner, events, fading, counts.words)
        if asked.tunes and events.events >= LEAST_EVENTS:
            scoring = tuned_scoring(runner, request, counts, events, fading, catalog, scoring)
    scoring = replace(scoring, half_life=asked.half_life, tunes=asked.tunes)

    fit = fit_factors(runner, request, counts, subwords)
    followers = list_followers(runner, fit)
    lists: dict[str, Any] = {"follower_ids": followers.ids, "follower_scores": followers.scores}
    if recent is not None:
        lists["recent_counts"] = lambda: [recent[fit.present]]
    contents = contents_of(request, fit)
    if catalog:
        return _with_catalog(runner, contents, {**_factor_arrays(fit), **lists}, catalog, scoring)
    streams = [Stream([name], len(fit.words), zip(rows())) for name, rows in lists.items()]
    contents = with_spelling(runner, request, fit, contents).with_streams(streams)
    return contents.with_settings(**{SCORING: scoring})


def replace_catalog(runner: Runner, parent: Version, catalog: StoredCatalog) -> Contents:
    """The parent as it is, but for its catalogue. Nothing is counted, and no factor changes."""
    scoring, trained = scoring_of(parent), int(np.count_nonzero(parent.read("counts")))
    assert scoring is not None

    def rows(name: str) -> Iterator[NDArray[Any]]:
        return first_rows(parent.chunks(name), trained)

    others = {*CATALOG_ARRAYS, "rare_contexts", WHITENING}
    arrays: dict[str, Any] = {n: partial(rows, n) for n in parent.arrays if n not in others}
    arrays["vectors"] = lambda: from_factors(parent.description.vectors, rows("W"), rows("C"))
    require_overlap(runner.store, catalog, parent.read("words")[:trained])
    runner.progress.note(counts=parent.description.counts)
    return _with_catalog(runner, Contents([], parent.description), arrays, catalog, scoring)
