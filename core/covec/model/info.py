"""What `info` says of a version."""

from typing import Any

from covec.model import gauge
from covec.model.index import query_kinds
from covec.model.inference import can_infer
from covec.model.tables import Tables
from covec.store.records import as_json


def _geometry(tables: Tables) -> dict[str, Any] | None:
    if not tables.has_factors:
        return None
    words, contexts = tables.moments
    return {
        "rank": gauge.effective_rank(gauge.spectrum(words, contexts)),
        "imbalance": gauge.imbalance(words, contexts),
        "centring": {"words": gauge.centring(words), "contexts": gauge.centring(contexts)},
    }


def _search(tables: Tables) -> dict[str, Any]:
    """How each kind of query is searched now, and its recall at 10 hits."""
    ways = {}
    for name in tables.space_names:
        index = tables.index(name)
        for kind in query_kinds(name):
            if index and kind in index.tunings:
                ways[kind] = {"index": "ivf", "recall": index.tunings[kind]["recall"]}
            else:
                ways[kind] = {"index": "exact", "recall": 1.0}
    return ways


def describe(tables: Tables, space: str, documents: dict[str, Any] | None) -> dict[str, Any]:
    version, description = tables.version, tables.version.description
    return {
        "version": version.number,
        "space": space,
        "words": version.size,
        "dim": version.dim,
        "created": version.created,
        "origin": description.origin,
        "parent": description.parent,
        "vectors": tables.reported.kind,
        "methods": ["3cosadd", "3cosmul", *(["gauge-free"] if tables.has_factors else [])],
        "spelling": tables.has_spelling,
        "infer": can_infer(tables),
        "tokenizer": description.tokenizer.summary(),
        "settings": as_json(description.settings),
        "training": as_json(description.training),
        "gauge": _geometry(tables),
        "search": _search(tables),
        **({} if documents is None else {"documents": documents}),
    }
