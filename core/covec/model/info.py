"""What `info` says of a version."""

import copy
from typing import Any

from covec.model import gauge
from covec.model.inference import can_infer
from covec.model.tables import Tables


def _geometry(tables: Tables) -> dict[str, Any] | None:
    if not tables.has_factors:
        return None
    words, contexts = tables.moments
    return {
        "rank": gauge.effective_rank(gauge.spectrum(words, contexts)),
        "imbalance": gauge.imbalance(words, contexts),
        "centring": {"words": gauge.centring(words), "contexts": gauge.centring(contexts)},
    }


def describe(tables: Tables, space: str) -> dict[str, Any]:
    version, description = tables.version, tables.version.description
    tokenizer = description.tokenizer
    return {
        "version": version.number,
        "space": space,
        "words": version.size,
        "dim": version.dim,
        "created": version.created,
        "origin": description.origin,
        "parent": description.parent,
        "vectors": tables.kind,
        "methods": ["3cosadd", "3cosmul", *(["gauge-free"] if tables.has_factors else [])],
        "spelling": tables.has_spelling,
        "infer": can_infer(tables),
        "tokenizer": {**tokenizer, "phrases": len(tokenizer.get("phrases", ()))},
        "settings": copy.deepcopy(description.settings),
        "training": copy.deepcopy(description.training),
        "gauge": _geometry(tables),
        "indexes": {},
    }
