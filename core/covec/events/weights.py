"""A column of events' weights, whether it holds numbers or the names of types."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from covec.events.cells import matching, refuse, trimmed_text, values_of
from covec.settings.events import MAX_WEIGHT

_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"


def read_weights(column: pa.Array, by_type: dict[str, float] | None) -> NDArray[np.float32]:
    """NaN for an empty cell."""
    if by_type is None and (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        weights = values_of(column.cast(pa.float64(), safe=False), np.nan)
    else:
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        texts = trimmed_text(column, "a weight")
        weights = _of_numbers(texts) if by_type is None else _of_types(texts, by_type)
    refuse(
        (weights < 0) | (weights > MAX_WEIGHT),
        f"is not a weight from 0 to {MAX_WEIGHT:g}; correct it, or map the values by --weights",
    )
    return weights.astype(np.float32)


def _of_numbers(texts: pa.Array) -> NDArray[np.float64]:
    refuse(
        values_of(texts.is_valid()) & ~matching(texts, _NUMBER),
        "is not a number; give each type of event a weight, as in --weights view=1,buy=5, "
        "or name an empty value with --null",
    )
    return values_of(texts.cast(pa.float64()), np.nan)


def _of_types(texts: pa.Array, by_type: dict[str, float]) -> NDArray[np.float64]:
    encoded = texts.dictionary_encode()
    # A type may be written in another case, and the rating 5 as 5.0.
    loose = {name.casefold().removesuffix(".0"): weight for name, weight in by_type.items()}
    weights = [
        by_type.get(name, loose.get(name.casefold().removesuffix(".0"), -1))
        for name in encoded.dictionary.to_pylist()
    ]
    found = np.array([*weights, np.nan])[values_of(encoded.indices, len(weights))]
    refuse(found < 0, "has no weight; add it to --weights, with 0 to leave such events out")
    return found
