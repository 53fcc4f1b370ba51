"""The stages from counts to a published version, which never hold more than a block of it."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.model import gauge
from covec.model.blend import BLEND, Blend, blend_of
from covec.model.publishing import Stream, drafting, inherited_whitening
from covec.model.reported import from_factors
from covec.store.arrays import read_array, write_array
from covec.store.counts import Counts
from covec.store.files import Store, unique_name
from covec.store.records import as_json
from covec.store.versions import Description, Training, Version, open_version
from covec.train.cluster.cache import clear_cache
from covec.train.cluster.tasks import Runner
from covec.train.features.regression import FittedSpelling, Inputs, fit_spelling, store_inputs
from covec.train.features.spelling import (
    blended_recipe,
    choose_blend,
    chosen_subwords,
    spans_of,
    uniform_recipe,
)
from covec.train.job.request import Request
from covec.train.solver.factors import Factor, read_rows
from covec.train.solver.kernels.cells import Floats
from covec.train.solver.problem import (
    CONTEXTS,
    WORDS,
    Margins,
    Plan,
    parent_of,
    plan_fit,
    stored_as,
)
from covec.train.solver.sweeps import sweep_until_level

log = logging.getLogger(__name__)


def _finished_rows(
    store: Store, factors: list[Factor], margins: Margins, part: int
) -> Iterator[tuple[Floats, Floats]]:
    """Vectors and biases by block. The offsets join in, so that scores are log counts.

    `part` is a place in `stored_as`.
    """
    side, start, count = min(part, CONTEXTS), 0, len(factors[WORDS].blocks)
    for block in factors[side].blocks[(part - side) * count :][:count]:
        span = slice(start, start := start + block.length)
        present = margins.present[side][span]
        rows = read_rows(store, block, factors[side].matrix)
        rows[:, -2] += margins.terms[side].offset[span]
        rows = rows if present.all() else rows[present]
        yield rows[:, :-2], rows[:, -2]


def _reported_rows(
    store: Store, factors: list[Factor], margins: Margins, kind: str
) -> Iterator[tuple[Floats]]:
    W, C = (
        map(itemgetter(0), _finished_rows(store, factors, margins, at)) for at in (WORDS, CONTEXTS)
    )
    return zip(from_factors(kind, W, C))


def _spell(
    runner: Runner,
    counts: Counts,
    present: NDArray[np.bool_],
    words: NDArray[Any],
    inputs: Inputs,
    subwords: float,
    *,
    blend: Blend | None,
    chooses_blend: bool,
) -> tuple[FittedSpelling, Blend | None]:
    store, capitals = runner.store, None
    frequencies = read_array(store, counts.frequencies)[present]
    if counts.capitals:
        capitals = read_array(store, counts.capitals)[present] / np.maximum(frequencies, 1)
    if chooses_blend:
        blend = choose_blend(store, counts, words, inputs, capitals, subwords)
    if blend is None:
        return fit_spelling(runner, inputs, uniform_recipe(subwords, len(frequencies))), None
    recipe = blended_recipe(blend, words, frequencies, capitals)
    return fit_spelling(runner, inputs, recipe), blend


def _rank(factors: list[Factor], plan: Plan) -> int:
    rank = gauge.effective_rank(gauge.spectrum(*(factor.moments.plain for factor in factors)))
    if not rank:
        raise BadInputError(
            f"--ridge {plan.ridge:g} removed every dimension, so all vectors are zero; "
            "give more text, or lower --ridge"
        )
    if rank < plan.dim:
        log.warning("The ridge left %d of %d dimensions; the text supports no more", rank, plan.dim)
    return rank


def fit_version(runner: Runner, counts: Counts, request: Request) -> Version:
    store, progress, fitting = runner.store, runner.progress, request.fitting
    assert fitting is not None
    parent = open_version(store, request.parent) if request.parent else None
    subwords, blend = chosen_subwords(request, counts, parent), blend_of(parent) if parent else None
    is_blended = blend is not None or request.chooses_blend
    if subwords is not None and not is_blended:
        runner.budget.check_spelling(counts.size)
    start = parent_of(counts, parent) if parent else None
    plan = plan_fit(runner, counts, replace(fitting, subwords=subwords), start)
    margins = plan.read_margins(store)
    words, present = read_array(store, counts.words), margins.present[WORDS]
    if not present.all():
        absent = words[~present]
        log.warning("Left out %d word(s) with no pairs, such as %r", len(absent), absent[0])
        words = words[present]
    fitting.require_enough_words(len(words), counts.method)

    state = sweep_until_level(runner, plan, counts, start)
    runner.client.run(clear_cache, on_error="ignore")
    rank, kind = _rank(state.factors, plan), plan.settings.vectors or "word"

    spelling = None
    if subwords is not None:
        with progress.stage("spelling"):
            listed = counts.words
            if not present.all():
                listed = write_array(store, f"{runner.scratch}/{unique_name()}", words)
            spans = spans_of(words) if is_blended else [(0, len(words))]
            inputs = store_inputs(runner, listed, spans, state.factors, present, kind)
            spelling, blend = _spell(
                runner,
                counts,
                present,
                words,
                inputs,
                subwords,
                blend=blend,
                chooses_blend=request.chooses_blend,
            )

    progress.confirm()
    with drafting(progress.lease, owner=progress.status.id) as draft:
        with progress.stage("publish"):
            by_word = {
                "words": words,
                "counts": read_array(store, counts.frequencies)[present],
                "row_sums": margins.sums[WORDS][present],
                "column_sums": margins.sums[CONTEXTS][present],
            }
            streams = [Stream(list(by_word), len(words), [tuple(by_word.values())])]
            for part, (_, *names) in enumerate(stored_as(plan.is_sided)):
                rows = _finished_rows(store, state.factors, margins, part)
                streams.append(Stream(names, len(words), rows))
            if spelling:
                streams += spelling.streams(store)
            else:
                plain = _reported_rows(store, state.factors, margins, kind)
                streams.append(Stream(["vectors"], len(words), plain))
            if parent:
                streams.append(inherited_whitening(parent))
            draft.write_streams(streams)
        counting = as_json(counts.method.counting) if counts.method else {}
        description = Description(
            origin="train",
            tokenizer=counts.tokenizer,
            vectors=kind,
            settings=counting | as_json(plan.settings) | ({BLEND: as_json(blend)} if blend else {}),
            counts=counts.id,
            job=progress.status.id,
            training=Training(state.objectives[1:], rank, progress.status.seconds),
            chosen=request.usual_fitting or fitting,
        )
        if parent:
            space = parent.description.space
            description = replace(description, origin="update", parent=parent.number, space=space)
        progress.confirm()
        return draft.publish(description)
