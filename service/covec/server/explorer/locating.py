"""A word's or a document's neighbours, and where they lie on the map."""

import numpy as np

from covec.contract.answers import Hits, Like
from covec.model.model import Model, documents_of, version_of
from covec.server.explorer.maps import Map
from covec.store.documents import has_documents

_ANCHORS = 4  # points of the map by which one that is not on it is placed


def neighborhood(model: Model, key: str, size: int) -> dict[str, float]:
    """The key and then its nearest, with their cosines to it. Nothing if it is unknown."""
    if not has_documents(version_of(model)):
        [hits] = model.neighbors_batch([key], size)
        if not isinstance(hits, Hits):
            return {}
        return {hits.keys[0]: 1.0} | {hit.word: hit.score for hit in hits}
    documents = documents_of(model)
    if documents.rows([key])[0] < 0:
        return {}
    ids = [key, *(hit.id for hit in model.search(like=key, k=size, method="vectors"))]
    vectors = documents.vectors(documents.rows(ids).tolist())
    nearest = zip(ids[1:], (vectors[1:] @ vectors[0]).tolist(), strict=True)
    return {key: 1.0} | dict(sorted(nearest, key=lambda pair: -pair[1]))


def _anchors(model: Model, keys: list[str], among: list[str]) -> list[list[str]]:
    if has_documents(version_of(model)):
        found = model.search_batch(map(Like, keys), _ANCHORS, method="vectors", among=among)
        return [[hit.id for hit in hits] if isinstance(hits, list) else [] for hits in found]
    answers = model.neighbors_batch(keys, _ANCHORS, among=among, exact=True)
    return [[hit.word for hit in hits] if isinstance(hits, Hits) else [] for hits in answers]


def locate(model: Model, drawn: Map, keys: list[str]) -> list[tuple[float, float, bool]]:
    """Where each key is, and whether it is on the map. If not, it goes beside its nearest."""
    rows = {key: row for row, key in enumerate(drawn.words)}
    points = {key: (drawn.x[rows[key]], drawn.y[rows[key]]) for key in keys if key in rows}
    if absent := [key for key in keys if key not in rows]:
        for key, anchors in zip(absent, _anchors(model, absent, drawn.words), strict=True):
            near = [rows[anchor] for anchor in anchors] or [0]
            around = np.array([(drawn.x[row], drawn.y[row]) for row in near])
            # The mean alone could fall in the emptiness between two clusters.
            points[key] = (around[0] + np.tanh(around.mean(axis=0) - around[0])).tolist()
    return [(*points[key], key in rows) for key in keys]
