"""Making a version's map, so that it stays still across the versions of a space."""

import contextlib
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from covec.contract.errors import DamagedStoreError
from covec.model.exact import Matrix, unit
from covec.server.explorer import projection
from covec.server.explorer.maps import CachedMap, Map, MapCache
from covec.store.versions import Version, list_versions

MAP_WORDS = 20_000
_STILL = 0.8  # a word keeps its point while this is its cosine to the vector that placed it
_TYPICAL = 3


class _Frequent(NamedTuple):
    words: list[str]
    vectors: Matrix  # of unit length


def map_of(version: Version) -> Map:
    """The map from the cache, or from that of another version in the space, or a new one."""
    cache = MapCache(version)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # taking turns only saves work
            stack.enter_context(FileLock(cache.lock_path()))
        if kept := cache.find():
            return kept.map
        frequent = _frequent(version)
        earlier = cache.nearest() or _map_of_oldest(version, frequent)
        return cache.keep(_draw(version.number, frequent, earlier)).map


def _map_of_oldest(version: Version, frequent: _Frequent) -> CachedMap | None:
    """Starting from the space's oldest version gives the same picture without any cache."""
    space = version.description.space
    oldest = next(
        v for v in [*list_versions(version.store), version] if v.description.space == space
    )
    if oldest.number >= version.number:
        return None
    try:
        before = _frequent(oldest)
    except DamagedStoreError:
        return None
    if not _is_mostly(_unmoved(frequent, before)[1]):
        return None
    return MapCache(oldest).keep(_draw(oldest.number, before, None))


def _frequent(version: Version) -> _Frequent:
    # Without frequencies the order of the words stands in: vector files list the commonest first.
    counts = version.read("counts") if "counts" in version.arrays else np.zeros(version.size)
    ids = np.argsort(-counts, kind="stable")[:MAP_WORDS]
    vectors, start = np.empty((len(ids), version.dim), np.float32), 0
    for chunk in version.chunks("vectors"):
        inside = (start <= ids) & (ids < start + len(chunk))
        vectors[inside] = chunk[ids[inside] - start]
        start += len(chunk)
    return _Frequent(version.read("words")[ids].tolist(), unit(vectors))


def _unmoved(now: _Frequent, before: _Frequent) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Each word's row in `before`, and whether it was there with much the same vector."""
    places = {word: row for row, word in enumerate(before.words)}
    rows = np.array([places.get(word, -1) for word in now.words])
    distances = np.square(now.vectors - before.vectors[rows]).sum(axis=1)
    return rows, (rows >= 0) & (distances <= 2 - 2 * _STILL)


def _is_mostly(still: NDArray[np.bool_]) -> bool:
    return bool(3 * still.sum() >= len(still))


def _draw(number: int, frequent: _Frequent, earlier: CachedMap | None) -> CachedMap:
    words, vectors = frequent
    placed_by, start = vectors.astype(np.float16), None
    if earlier:
        old = earlier.map
        old_vectors = np.frombuffer(earlier.placed_by, np.float16).reshape(len(old.words), -1)
        rows, still = _unmoved(frequent, _Frequent(old.words, old_vectors.astype(np.float32)))
        if still.any():
            start = np.column_stack([old.x, old.y])[rows]
            start[~still] = projection.place(vectors[~still], vectors[still], start[still])
    if earlier and start is not None and _is_mostly(still):
        points, clusters = start, np.array(old.clusters)[rows]
        clusters[~still] = clusters[still][projection.nearest(points[~still], points[still])]
        placed_by[still] = old_vectors[rows[still]]
    else:
        points = projection.lay_out(vectors, start)
        clusters = projection.cluster(vectors, points)
    x, y = points.round(2).T.tolist()
    typical = [_typical(frequent, clusters == each) for each in range(clusters.max() + 1)]
    return CachedMap(Map(number, words, x, y, clusters.tolist(), typical), placed_by.tobytes())


def _typical(frequent: _Frequent, members: NDArray[np.bool_]) -> list[str]:
    """The members nearest to their mean, among the frequent ones that a reader will know."""
    rows = np.flatnonzero(members)
    known = rows[: max(_TYPICAL, len(rows) // 8)]
    closeness = frequent.vectors[known] @ frequent.vectors[rows].sum(axis=0)
    return [frequent.words[row] for row in known[np.argsort(-closeness)[:_TYPICAL]]]
