"""A new version with the same scores as another, in other coordinates."""

import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from covec.contract.errors import BadInputError
from covec.io.files import open_file
from covec.model import gauge
from covec.model.gauge import Floats, Gauge
from covec.model.model import Model
from covec.model.publishing import drafting
from covec.model.reported import require_kind
from covec.settings.declaring import Location
from covec.store.files import unique_name
from covec.store.items import CATALOG_ARRAYS, LOG_ARRAYS
from covec.store.lease import writing
from covec.store.records import JsonObject
from covec.store.versions import Version, open_target

__all__ = ["regauge"]

log = logging.getLogger(__name__)

_BALANCED = 0.5
_KEPT_AS_THEY_ARE = "words", "counts", *LOG_ARRAYS, *CATALOG_ARRAYS
_SIDES = (("W", "b"), ("C", "b_context"))
_MAX_JSON_LENGTH = 500_000_000  # characters; a matrix of 4,096 dimensions fits
_CHECKED_WORDS = 256
_TOLERANCE = 1e-3  # how far rounding may move a score, as a share of the largest


def regauge(
    target: Location,
    *,
    power: float | None = None,
    random: float | None = None,
    seed: int = 0,
    affine: Location | Mapping[str, ArrayLike] | None = None,
    vectors: Literal["word", "sum"] | None = None,
    promote: bool = True,
) -> Model:
    """Publish `STORE[@VERSION]` in another gauge, and so in a new space.

    The gauge is the canonical one (centred and balanced), unless one of these is given:
    `power` p centres both sides and takes W = UΣ^p; `random` is the condition number of a change
    of basis drawn from `seed`; `affine` gives Aᵀw + t and A⁻¹c + s, as a mapping or a JSON file
    with any of "A", "t", "s" and "beta".
    """
    if sum(choice is not None for choice in (power, random, affine)) > 1:
        raise BadInputError("give only one of --power, --random and --affine")
    require_kind(vectors)
    parent = open_target(target)
    parent.require_factors("a change of gauge")
    record: JsonObject
    if affine is not None:
        change, record = _affine(affine, parent.dim), {"kind": "affine"}
    elif random is not None:
        change = _random(random, seed, parent.dim)
        record = {"kind": "random", "condition": float(random), "seed": int(seed)}
    else:
        power = _BALANCED if power is None else float(power)
        change, record = _principal(power, parent), {"kind": "power", "power": power}
    _require_same_scores(parent, change)

    kind = vectors or ("sum" if parent.description.vectors == "sum" else "word")
    settings = {**parent.description.settings, "vectors": kind, "gauge": record}
    if "ngrams" in parent.arrays:
        settings["subwords"] = None
        log.warning(
            "the new version has no spelling: version %d's n-grams fit only its own coordinates",
            parent.number,
        )
    description = replace(
        parent.description,
        origin="regauge",
        vectors=kind,
        settings=settings,
        space=unique_name(),
        parent=parent.number,
        job=None,
    )
    # The marginals serve to solve for new words under the ridge, which assumes the canonical gauge.
    marginals = ["row_sums", "column_sums"] if power == _BALANCED else []
    if parent.counting.kind == "sequences":
        marginals.append("column_sums")  # a prediction takes popularity out by them
    with writing(parent.store, "regauge") as lease, drafting(lease) as draft:
        for name in parent.arrays.keys() & {*_KEPT_AS_THEY_ARE, *marginals}:
            draft.write(**{name: parent.read(name)})
        for matrix, side in zip(change, _SIDES, strict=True):
            for block in _blocks(parent, side):
                moved = (part.astype(np.float32) for part in gauge.substitute(matrix, *block))
                draft.append(parent.size, **dict(zip(side, moved, strict=True)))
        return Model(draft.publish(description, promote=promote))


def _blocks(version: Version, side: tuple[str, str]) -> Iterator[tuple[Floats, Floats]]:
    biases, start = version.read(side[1]), 0
    for rows in version.chunks(side[0]):
        yield rows, biases[start : start + len(rows)]
        start += len(rows)


def _principal(power: float, version: Version) -> Gauge:
    if not 0 <= power <= 1:
        raise BadInputError(f"--power must be from 0 to 1, not {power}")
    words, contexts = (
        np.asarray(sum(gauge.moments(*block) for block in _blocks(version, side)))
        for side in _SIDES
    )
    return gauge.canonical(words, contexts, power)


def _random(condition: float, seed: int, dim: int) -> Gauge:
    if not 1 <= condition < np.inf:
        raise BadInputError(f"--random takes a condition number of 1 or more, not {condition}")
    if seed < 0:
        raise BadInputError(f"--seed must be 0 or more, not {seed}")
    left, _, right = np.linalg.svd(np.random.default_rng(seed).standard_normal((dim, dim)))
    stretch = np.geomspace(condition**0.5, condition**-0.5, dim)
    return gauge.linear(left * stretch @ right, left / stretch @ right)


def _affine(source: Location | Mapping[str, ArrayLike], dim: int) -> Gauge:
    name, given = ("affine", source) if isinstance(source, Mapping) else (source, _read(source))
    parts = {"A": np.eye(dim), "t": np.zeros(dim), "s": np.zeros(dim), "beta": np.zeros(())}
    if not isinstance(given, Mapping) or not given or not given.keys() <= parts.keys():
        raise BadInputError(f'{name} must be an object with keys among "A", "t", "s" and "beta"')
    for key, value in given.items():
        shape = parts[key].shape
        try:
            parts[key] = np.asarray(value, np.float64)
            is_valid = parts[key].shape == shape and np.isfinite(parts[key]).all()
        except (ValueError, TypeError, OverflowError):
            is_valid = False
        if not is_valid:
            wanted = f"{' × '.join(map(str, shape))} finite numbers" if shape else "a finite number"
            raise BadInputError(f'{name}: "{key}" must be {wanted}')
    if np.linalg.matrix_rank(parts["A"]) < dim:
        raise BadInputError(f'{name}: "A" is singular; give an invertible matrix')
    with np.errstate(all="ignore"):  # an overflow fails the check on scores
        return gauge.affine(parts["A"], parts["t"], parts["s"], float(parts["beta"]))


def _read(path: Location) -> Any:
    with open_file(path) as file:
        text = file.whole_text(_MAX_JSON_LENGTH, "check the path")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"{path} is not JSON: {error}") from None


def _require_same_scores(version: Version, change: Gauge) -> None:
    """Any substitution keeps the scores in theory; an extreme one loses them in float32."""

    def scores(matrices: Gauge) -> Floats:
        (W, b), (C, b_context) = (
            [part.astype(np.float32).astype(np.float64) for part in gauge.substitute(matrix, *rows)]
            for matrix, rows in zip(matrices, sample, strict=True)
        )
        return W @ C.T + b[:, None] + b_context

    sample = [[version.reader(name).rows(0, _CHECKED_WORDS) for name in side] for side in _SIDES]
    before = scores(gauge.linear(np.eye(version.dim), np.eye(version.dim)))
    with np.errstate(all="ignore"):
        error = np.abs(scores(change) - before).max()
    if not error <= _TOLERANCE * np.abs(before).max():
        raise BadInputError(
            "float32 factors cannot keep the scores in this gauge; "
            "use a lower condition number or a shorter translation"
        )
