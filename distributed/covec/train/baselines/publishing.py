"""Running a baseline on a store's latest counts, and publishing what it fits."""

import logging
import time
from dataclasses import asdict
from typing import Any

import numpy as np

from covec.contract.errors import BadInputError
from covec.model import Model
from covec.store.arrays import read_array
from covec.store.counts import open_counts
from covec.store.files import Location, Store
from covec.store.lease import writing
from covec.store.versions import Description, drafting
from covec.train.baselines.adagrad import AdaGrad
from covec.train.baselines.method import Problem
from covec.train.baselines.sgns import SkipGram
from covec.train.baselines.svd import Svd
from covec.train.settings import MAX_DIM, checked_number

log = logging.getLogger(__name__)

_METHODS = {"adagrad": AdaGrad, "svd": Svd, "sgns": SkipGram}
_LIMITS: dict[str, tuple[type, float, float]] = {
    "dim": (int, 1, MAX_DIM),
    "seed": (int, 0, 2**32 - 1),
    "epochs": (int, 1, 1e6),
    "x_max": (float, 1e-6, 1e12),
    "shift": (float, 1, 1e12),
    "alpha": (float, 0, 1),
    "power": (float, 0, 1),
    "negative": (int, 1, 1000),
    "sample": (float, 0, 0.5),
    "workers": (int, 1, 1024),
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
    if method not in _METHODS:
        raise BadInputError(f"there is no baseline {method!r}; use one of: {', '.join(_METHODS)}")
    options = {
        name: checked_number(name, value, *_LIMITS[name]) if name in _LIMITS else value
        for name, value in {"dim": dim, "seed": seed, **options}.items()
    }
    dim, seed = options.pop("dim"), options.pop("seed")
    trainer = _METHODS[method](**options)
    if trainer.vectors not in ("word", "sum"):
        raise BadInputError(f"vectors must be 'word' or 'sum', not {trainer.vectors!r}")
    opened = Store(store)
    opened.require()
    with writing(opened, "baseline") as lease:
        problem, started = _problem(opened, dim, seed), time.monotonic()
        fit, counts = trainer.fit(problem), problem.counts
        seconds = {"fit": time.monotonic() - started}
        settings = {"baseline": method, "dim": dim, "seed": seed, **asdict(trainer)}
        description = Description(
            origin="baseline",
            tokenizer=counts.tokenizer,
            vectors=trainer.vectors,
            settings=counts.settings | settings,
            counts=counts.id,
            training={"objective": list(fit.objective), "seconds": seconds},
        )
        W, C = fit.W.astype(np.float32), fit.C.astype(np.float32)
        b, b_context = fit.biases or np.zeros((2, len(W)), np.float32)
        vectors = W + C if trainer.vectors == "sum" else W
        arrays = {"vectors": vectors, "W": W, "C": C, "b": b, "b_context": b_context}
        with drafting(opened) as draft:
            draft.write("words", problem.words)
            draft.write("counts", problem.frequencies)
            for name, values in arrays.items():
                draft.write(name, values)
            lease.require()
            return Model(draft.publish(description))


def _problem(store: Store, dim: int, seed: int) -> Problem:
    counts = open_counts(store)
    kept = read_array(store, counts.row_sums) + read_array(store, counts.column_sums) > 0
    if (size := int(kept.sum())) <= dim:
        raise BadInputError(f"{size} words are too few for {dim} dimensions; lower --dim")
    if size < counts.size:
        log.warning("words left out for having no pairs: %d", counts.size - size)
    words, frequencies = (
        read_array(store, ref)[kept] for ref in (counts.words, counts.frequencies)
    )
    return Problem(store, counts, kept, words, frequencies, dim, seed)
