"""Making a version's map, so that it stays still across the versions of a space."""

import contextlib
from typing import NamedTuple

import numpy as np
import xxhash
from filelock import FileLock
from numpy.typing import NDArray

from covec.contract.errors import DamagedStoreError
from covec.model.exact import Matrix, unit
from covec.server.explorer import projection
from covec.server.explorer.maps import CachedMap, Map, MapCache
from covec.store.documents import edges, has_documents
from covec.store.versions import Version, list_versions

MAP_POINTS = 20_000
_STILL = 0.8  # a word keeps its point while this is its cosine to the vector that placed it
_TYPICAL = 3
_NAMING_TERMS = 1000


class _Sample(NamedTuple):
    words: list[str]  # or the ids of items or documents
    vectors: Matrix  # of unit length
    terms: "_Sample | None" = None  # by which clusters of documents are named


def map_of(version: Version) -> Map:
    """The map from the cache, or from that of another version in the space, or a new one."""
    cache = MapCache(version)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # the lock only saves duplicate work
            stack.enter_context(FileLock(cache.lock_path()))
        if kept := cache.find():
            return kept.map
        sample = _sample(version)
        earlier = cache.nearest() or _map_of_oldest(version, sample)
        return cache.keep(_draw(version.number, sample, earlier)).map


def _map_of_oldest(version: Version, sample: _Sample) -> CachedMap | None:
    """Starting from the space's oldest version gives the same picture without any cache."""
    space = version.description.space
    oldest = next(
        v for v in [*list_versions(version.store), version] if v.description.space == space
    )
    if oldest.number >= version.number:
        return None
    try:
        before = _sample(oldest)
    except DamagedStoreError:
        return None
    if not _is_mostly(_unmoved(sample, before)[1]):
        return None
    return MapCache(oldest).keep(_draw(oldest.number, before, None))


def _sample(version: Version) -> _Sample:
    return _documents(version) if has_documents(version) else _frequent_words(version)


def _frequent_words(version: Version) -> _Sample:
    # Without frequencies the order of the words stands in: vector files list the commonest first.
    counts = version.read("counts") if "counts" in version.arrays else np.zeros(version.size)
    ids = np.argsort(-counts, kind="stable")[:MAP_POINTS]
    vectors, start = np.empty((len(ids), version.dim), np.float32), 0
    for chunk in version.chunks("vectors"):
        inside = (start <= ids) & (ids < start + len(chunk))
        vectors[inside] = chunk[ids[inside] - start]
        start += len(chunk)
    return _Sample(version.read("words")[ids].tolist(), unit(vectors))


def _documents(version: Version) -> _Sample:
    """Chosen by a hash of their ids, so that an update keeps most. Each is its first passage."""
    ids = version.read("document_ids").tolist()
    hashes = np.array([xxhash.xxh3_64_intdigest(id.encode()) for id in ids], np.uint64)
    rows = np.argsort(hashes)[:MAP_POINTS]
    passages = edges(version.read("document_ends"))[rows]
    vectors = version.reader("passage_vectors").take(passages).astype(np.float32)
    return _Sample([ids[row] for row in rows], unit(vectors), _common_terms(version))


def _common_terms(version: Version) -> _Sample:
    """Each in its commonest spelling."""
    terms, firsts = np.unique(version.read("form_terms"), return_index=True)
    common = np.argsort(firsts)[:_NAMING_TERMS]
    vectors = version.reader("vectors").take(terms[common])
    return _Sample(version.read("forms")[firsts[common]].tolist(), unit(vectors))


def _unmoved(now: _Sample, before: _Sample) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Each word's row in `before`, and whether it was there with much the same vector."""
    places = {word: row for row, word in enumerate(before.words)}
    rows = np.array([places.get(word, -1) for word in now.words])
    distances = np.square(now.vectors - before.vectors[rows]).sum(axis=1)
    return rows, (rows >= 0) & (distances <= 2 - 2 * _STILL)


def _is_mostly(still: NDArray[np.bool_]) -> bool:
    return bool(3 * still.sum() >= len(still))


def _draw(number: int, sample: _Sample, earlier: CachedMap | None) -> CachedMap:
    words, vectors, _ = sample
    placed_by, start = vectors.astype(np.float16), None
    if earlier:
        old = earlier.map
        old_vectors = np.frombuffer(earlier.placed_by, np.float16).reshape(len(old.words), -1)
        rows, still = _unmoved(sample, _Sample(old.words, old_vectors.astype(np.float32)))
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
    typical = [_typical(sample, clusters == each) for each in range(clusters.max() + 1)]
    return CachedMap(Map(number, words, x, y, clusters.tolist(), typical), placed_by.tobytes())


def _typical(sample: _Sample, members: NDArray[np.bool_]) -> list[str]:
    """The words nearest to a cluster's mean, among the frequent ones that a reader will know."""
    rows = np.flatnonzero(members)
    if sample.terms and len(rows):
        closeness = sample.terms.vectors @ sample.vectors[rows].sum(axis=0)
        return [sample.terms.words[row] for row in np.argsort(-closeness)[:_TYPICAL]]
    known = rows[: max(_TYPICAL, len(rows) // 8)]
    closeness = sample.vectors[known] @ sample.vectors[rows].sum(axis=0)
    return [sample.words[row] for row in known[np.argsort(-closeness)[:_TYPICAL]]]
