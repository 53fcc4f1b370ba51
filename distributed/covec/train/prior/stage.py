"""From a fit of the new text alone to the contents of the adapted version."""

import logging
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.model.publishing import Stream
from covec.model.whitening import frequencies
from covec.settings.training import Counting, Fitting
from covec.store.adapted import (
    ADAPTED_COUNTS,
    ADAPTED_SOURCES,
    PRIOR,
    Adaptation,
    adaptation_of,
    adapted_sources,
    source_id,
)
from covec.store.arrays import TEXT
from covec.store.counts import Counts
from covec.store.records import JsonObject
from covec.store.versions import Version
from covec.train.prior.blending import Floats, align, domain_shares
from covec.train.publishing import Contents
from covec.train.request import Request
from covec.train.solver.fitting import Fit

_SPELLING = ("ngrams", "ngram_vectors")
_WORDS_A_DIMENSION = 4
_LEAST_SHARED_WORDS = 8

log = logging.getLogger(__name__)


def _too_little_text(parent: Version, shared: int) -> BadInputError:
    return BadInputError(
        f"the text uses only {shared} of version {parent.number}'s words more than once, which is "
        "too few to adapt it; give more text, or use `covec train`"
    )


def domain_request(request: Request, parent: Version, counts: Counts) -> Request:
    """The fit of the new text alone, in as many dimensions as its vocabulary supports."""
    assert request.fitting is not None
    if counts.size < _LEAST_SHARED_WORDS:
        raise _too_little_text(parent, counts.size)
    dim = min(request.fitting.dim, counts.size // _WORDS_A_DIMENSION)
    return replace(request, parent=None, fitting=replace(request.fitting, dim=dim))


def _fitted_vectors(contents: Contents) -> Floats:
    stream = next(each for each in contents.streams if "vectors" in each.names)
    return np.concatenate([rows[list(stream.names).index("vectors")] for rows in stream.rows])


def _replaced(parent: Version, ids: NDArray[np.intp], rows: Floats) -> Iterator[Floats]:
    """The parent's vectors a chunk at a time, with `rows` in place of those with these ids."""
    start = 0
    for chunk in parent.chunks("vectors"):
        inside, chunk = (start <= ids) & (ids < start + len(chunk)), chunk.copy()
        chunk[ids[inside] - start] = rows[inside]
        start += len(chunk)
        yield chunk


def _inherited_settings(parent: Version) -> JsonObject:
    """Those that say how the parent is spelled or where it came from, but not how it was fitted."""
    fitted = {each.name for group in (Counting, Fitting) for each in fields(group)} | {"baseline"}
    settings = parent.description.settings
    return {name: settings[name] for name in settings if name == "subwords" or name not in fitted}


def _whole(name: str, values: NDArray[Any]) -> Stream:
    return Stream([name], len(values), [(values,)])


def adapted_contents(request: Request, parent: Version, fit: Fit, fitted: Contents) -> Contents:
    """The parent's words in their order, and then the new ones. It has no factors."""
    assert request.prior is not None
    words, before = parent.read("words"), adaptation_of(parent)
    id_of = dict(zip(words.tolist(), range(len(words)), strict=True))
    ids = np.array([id_of.get(word, -1) for word in fit.words.tolist()], np.intp)
    is_new, known = ids < 0, ids[ids >= 0]
    if len(known) < _LEAST_SHARED_WORDS:
        raise _too_little_text(parent, len(known))

    domain, prior = _fitted_vectors(fitted), parent.reader("vectors").take(known)
    occurrences = fit.frequencies[~is_new]
    alignment = align(domain[~is_new], prior, occurrences, before.spread if before else None)
    earlier = parent.read(ADAPTED_COUNTS) if before else np.zeros(parent.size, np.int64)
    expected = fit.frequencies.sum() * frequencies(parent)[known]
    shares = domain_shares(occurrences, earlier[known], expected, request.prior.weight)
    moved = prior + shares[:, None] * alignment.moves(domain[~is_new], prior)
    joined = alignment.new_vectors(domain[is_new]).astype(np.float32)
    log.info(
        "Of %s known words in the text, %s moved more than half way; %s new words join",
        *(f"{number:,}" for number in (len(known), (shares > 0.5).sum(), len(joined))),
    )

    def with_domain(counts: NDArray[np.int64]) -> NDArray[np.int64]:
        counts = np.append(counts, fit.frequencies[is_new])
        counts[known] += occurrences
        return counts

    def vectors() -> Iterator[Floats]:
        yield from _replaced(parent, known, moved)
        yield joined

    sources = adapted_sources(parent) | {*request.prior.sources, *map(source_id, request.kept)}
    streams = [
        _whole("words", np.append(words, fit.words[is_new])),
        Stream(["vectors"], parent.size + len(joined), zip(vectors())),
        _whole(ADAPTED_COUNTS, with_domain(earlier)),
        _whole(ADAPTED_SOURCES, np.array(sorted(sources), TEXT)),
    ]
    # The domain's counts alone would make every general word look as rare as can be.
    if "counts" in parent.arrays and (counts := parent.read("counts")).any():
        streams.append(_whole("counts", with_domain(counts)))
    for name in _SPELLING:
        if ref := parent.arrays.get(name):
            rows = parent.chunks(name) if ref.length else [parent.read(name)]
            streams.append(Stream([name], ref.length, zip(rows)))
    description = replace(
        fitted.description,
        tokenizer=parent.description.tokenizer,
        vectors="given",
        settings=_inherited_settings(parent),
        counts=None,
        chosen=None,
        least_format=parent.description.least_format,
    )
    adaptation = Adaptation(request.prior.weight, alignment.spread)
    return Contents(streams, description).with_settings(**{PRIOR: adaptation})
