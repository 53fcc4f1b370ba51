"""Running a baseline on a store's latest counts, and publishing what it fits."""

import logging
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from covec.contract.errors import BadInputError
from covec.model import Model
from covec.model.publishing import drafting
from covec.settings.baselines import BASELINES
from covec.settings.declaring import Chosen, Location
from covec.store.arrays import read_array
from covec.store.counts import open_counts
from covec.store.files import Store
from covec.store.lease import writing
from covec.store.versions import Description, Training
from covec.train.baselines import adagrad, sgns, svd
from covec.train.baselines.method import BaselineFit, CountedCorpus

log = logging.getLogger(__name__)

_FITS: dict[str, Callable[[Any, CountedCorpus], BaselineFit]] = {
    "adagrad": adagrad.fit,
    "svd": svd.fit,
    "sgns": sgns.fit,
}


def baseline(
    method: str,
    *,
    store: Location,
    dim: int = 100,
    seed: int = 0,
    **options: Any,
) -> Model:
    """Fit a baseline and publish it without making it current. `options` are its flags."""
    if method not in BASELINES:
        raise BadInputError(f"there is no baseline {method!r}; use one of: {', '.join(BASELINES)}")
    chosen = Chosen({"dim": dim, "seed": seed, **options})
    chosen.require_known(f"the {method} baseline", BASELINES[method])
    trainer = chosen.over(BASELINES[method]())
    opened = Store(store)
    opened.require()
    with writing(opened, "baseline") as lease:
        corpus, started = _counted_corpus(opened, trainer.dim), time.monotonic()
        fit, counts = _FITS[method](trainer, corpus), corpus.counts
        seconds = {"fit": time.monotonic() - started}
        settings = {"baseline": method, **asdict(trainer)}
        description = Description(
            origin="baseline",
            tokenizer=counts.tokenizer,
            vectors=trainer.vectors,
            settings={**counts.settings, **settings},
            counts=counts.id,
            training=Training(list(fit.objective), seconds=seconds),
        )
        W, C = fit.W.astype(np.float32), fit.C.astype(np.float32)
        b, b_context = fit.biases or np.zeros((2, len(W)), np.float32)
        with drafting(lease) as draft:
            draft.write(words=corpus.words, counts=corpus.frequencies)
            draft.write(W=W, C=C, b=b, b_context=b_context)
            return Model(draft.publish(description))


def _counted_corpus(store: Store, dim: int) -> CountedCorpus:
    counts = open_counts(store)
    has_pairs = read_array(store, counts.row_sums) + read_array(store, counts.column_sums) > 0
    if (size := int(has_pairs.sum())) <= dim:
        raise BadInputError(f"{size} words are too few for {dim} dimensions; lower --dim")
    if size < counts.size:
        log.warning("words left out for having no pairs: %d", counts.size - size)
    words, frequencies = (
        read_array(store, ref)[has_pairs] for ref in (counts.words, counts.frequencies)
    )
    return CountedCorpus(store, counts, has_pairs, words, frequencies)
