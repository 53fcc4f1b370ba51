"""Whether a version is spelled, and how much of its spelling each kind of word takes."""

import itertools
import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.model.blend import BLEND, Blend, blend_of
from covec.model.exact import unit
from covec.model.publishing import Stream
from covec.store.arrays import read_array, write_array
from covec.store.counts import Counts
from covec.store.files import Store, unique_name
from covec.store.versions import open_version
from covec.train.cluster.tasks import Runner
from covec.train.features.regression import Regression, Span, fit_regression
from covec.train.features.spelling_inputs import Inputs, store_inputs
from covec.train.publishing import Contents
from covec.train.request import Request
from covec.train.solver.fitting import Fit
from covec.train.solver.kernels.cells import Floats

# β of an ordinary word at 100 dimensions. Spelling predicts less of a longer vector.
_WEIGHT, _GROWTH = 2.25, 0.3
_NAME_SHARE = 0.1  # Paris and parish have little in common
_CASELESS_SHARE = 0.4  # of a word that may be a name or not
_COMMON_WORDS = 5000  # the commonest, whose shares of capitals are no accident
_SAMPLED_WORDS = 50_000

_SETTLED_COUNT = 100  # a word seen less often has a noisier vector, and a lower weight
_RIDGE, _STEPS = 0.4, 8
# A task holds the n-grams of this much of the vocabulary, which fits the smallest worker.
_SPAN_WORDS, _SPAN_CHARACTERS = 150_000, 1_200_000

log = logging.getLogger(__name__)


def _is_prose(counts: Counts) -> bool:
    """Whether covec itself cut the text into words. Token lists and imports have no capitals."""
    is_text = counts.method is not None and counts.method.kind == "text"
    return is_text and counts.tokenizer.makes_words and counts.capitals is not None


def _parent_blend(runner: Runner, request: Request) -> Blend | None:
    return blend_of(open_version(runner.store, request.parent)) if request.parent else None


def chosen_subwords(runner: Runner, request: Request, counts: Counts) -> float | None:
    """The value of `--subwords` that applies, or None. Refuses workers that are too small."""
    parent = open_version(runner.store, request.parent) if request.parent else None
    fitting = parent.fitting if parent else request.fitting
    assert fitting is not None
    if request.chooses_blend:
        is_usual = fitting.subwords is None and _is_prose(counts)
        return 1.0 if is_usual else fitting.subwords or None
    if fitting.subwords is not None and _parent_blend(runner, request) is None:
        runner.budget.check_spelling(counts.size)
    return fitting.subwords


def _spelling_predicts_use(store: Store, words: NDArray[Any], inputs: Inputs) -> bool:
    """Whether neighbours in the alphabet are more alike than chance, as random codes are not."""
    order = read_array(store, inputs.common.order)
    order = order[order < _SAMPLED_WORDS]
    order = order[np.strings.isalpha(words[:_SAMPLED_WORDS])[order]]
    if len(order) < 2:
        return False
    vectors = inputs.targets.columns(store, 0, 0, _SAMPLED_WORDS).take(order, axis=0)
    directions = unit(vectors - vectors.mean(axis=0))
    cosines = np.einsum("ij,ij->i", directions[1:], directions[:-1])
    return bool(cosines.mean() > 3 * cosines.std() / np.sqrt(len(cosines)))


def _choose_blend(
    store: Store,
    counts: Counts,
    words: NDArray[Any],
    inputs: Inputs,
    capitals: Floats | None,
    subwords: float,
) -> Blend:
    full = subwords * _WEIGHT * (inputs.targets.dim / 100) ** _GROWTH
    # In text that is all in one case, capitals tell no word from another.
    low, high = (0, 0) if capitals is None else np.quantile(capitals[:_COMMON_WORDS], [0.02, 0.98])
    word, name = (_CASELESS_SHARE + (high - low) * (s - _CASELESS_SHARE) for s in (1, _NAME_SHARE))
    if not _is_prose(counts):  # spelling was asked for, so codes are meant too
        shares = word, name, _CASELESS_SHARE, _CASELESS_SHARE
    elif _spelling_predicts_use(store, words, inputs):
        shares = word, name, _CASELESS_SHARE, 0
    else:
        log.info("Words that are spelled alike are not used alike here, so spelling weighs little")
        shares = _NAME_SHARE, _NAME_SHARE, _NAME_SHARE, 0
    # Characters place rare and unknown words well, but a name's say little about it.
    ideographic = [_NAME_SHARE] if counts.tokenizer.segments else []
    return Blend(*(float(f"{full * share:.3g}") for share in (*shares, *ideographic)))


def _spans(words: NDArray[Any]) -> list[Span]:
    ends, edges = np.cumsum(np.strings.str_len(words)), [0]
    while (start := edges[-1]) < len(words):
        fitting = int(ends.searchsorted(ends[start] + _SPAN_CHARACTERS, "right"))
        edges.append(min(fitting, start + _SPAN_WORDS))
    return list(itertools.pairwise(edges))


def _blended(
    blend: Blend, words: NDArray[Any], frequencies: NDArray[np.int64], capitals: Floats | None
) -> Regression:
    weights = blend.weights(words, capitals)
    # Names and codes teach less than words, but enough to place unknown ones.
    sample_weights: NDArray[Any] = (1 + 2 * weights / blend.word) / 3
    sample_weights *= np.sqrt(frequencies.clip(1, _SETTLED_COUNT) / _SETTLED_COUNT)
    return Regression(sample_weights, weights, _RIDGE, _STEPS)


def _uniform(subwords: float, size: int) -> Regression:
    """That of versions with no blend, which their updates must keep to stay in their space."""
    ones = np.ones(size, np.float32)
    return Regression(ones, ones * np.float32(subwords), ridge=0.3, steps=15)


def with_spelling(runner: Runner, request: Request, fit: Fit, contents: Contents) -> Contents:
    """With n-gram vectors, and with word vectors that blend them in, if the version is spelled."""
    if (subwords := fit.settings.subwords) is None:
        return contents
    store, counts, blend = runner.store, fit.counts, _parent_blend(runner, request)
    folder = f"{runner.scratch}/spelling"
    with runner.progress.stage("spelling"):
        listed, capitals = counts.words, None
        if not fit.present.all():
            listed = write_array(store, f"{runner.scratch}/{unique_name()}", fit.words)
        if counts.capitals:
            capitals = read_array(store, counts.capitals)[fit.present] / fit.frequencies.clip(1)
        spans = _spans(fit.words) if blend or request.chooses_blend else [(0, len(fit.words))]
        inputs = store_inputs(runner, folder, fit, listed, spans)
        if request.chooses_blend:
            blend = _choose_blend(store, counts, fit.words, inputs, capitals, subwords)
        if blend is None:
            regression = _uniform(subwords, len(fit.words))
        else:
            regression = _blended(blend, fit.words, fit.frequencies, capitals)
            contents = contents.with_settings(**{BLEND: blend})
        regressed = fit_regression(runner, folder, inputs.features, inputs.targets, regression)
    ngrams = inputs.features.count
    return contents.with_streams(
        [
            Stream(["ngram_vectors"], ngrams, zip(regressed.coefficients(store))),
            Stream(["vectors"], len(fit.words), zip(regressed.blended(store))),
            Stream(["ngrams"], ngrams, zip(map(inputs.common.spelled_out, [store]))),
        ]
    )
