"""The proto's enums by their short names, as Python, JSON and the command line have them."""

from typing import Any

from covec.contract.errors import BadInputError
from covec.v1 import embedding_pb2 as pb


def short_names(enum: Any) -> dict[str, Any]:
    """Each value's number by its name: ANALOGY_METHOD_GAUGE_FREE is "gauge-free"."""
    unspecified, *values = enum.values
    prefix = unspecified.name.removesuffix("UNSPECIFIED")
    return {v.name.removeprefix(prefix).lower().replace("_", "-"): v.number for v in values}


def name_of(number: int, names: dict[str, Any], noun: str) -> Any:
    """Each enum numbers its values from 1, and the first is the default that 0 stands for."""
    if not 0 <= number <= len(names):
        raise BadInputError(f"this server has no {noun} number {number}")
    return list(names)[max(number - 1, 0)]


ANALOGY_METHODS = short_names(pb.AnalogyMethod.DESCRIPTOR)
HORIZONS = short_names(pb.Horizon.DESCRIPTOR)
POOLINGS = short_names(pb.Pooling.DESCRIPTOR)
SEARCH_METHODS = short_names(pb.SearchMethod.DESCRIPTOR)
