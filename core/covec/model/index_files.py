"""Where a version's indexes are kept: in its store or, failing that, in the local cache.

An index is a file and a manifest. The file is named by its hash, and holds the precomputed
neighbours and then what FAISS writes. The manifest, written last, holds the tuning. Each target for
recall has its own index.
"""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from covec.contract.errors import BadInputError, DamagedStoreError, RetryableError, StoreError
from covec.model import index as indexing
from covec.model.cache import DiskCache, map_hashed, write_hashed
from covec.model.exact import Space
from covec.model.index import PRECOMPUTED, Index, Tuning
from covec.model.reported import Reported
from covec.store.files import Store
from covec.store.records import digest
from covec.store.versions import Version

_REVISION = 2  # raise it when indexes are built or tuned differently
_PIECE_BYTES = 8 << 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Manifest:
    file: str
    tunings: dict[str, Tuning]
    listed: int = 0  # words whose neighbours are precomputed


class IndexFiles:
    def __init__(self, version: Version, vectors: Reported, space: Space, recall: float) -> None:
        self._version, self._space, self._cache = version, space, DiskCache(version)
        kind = vectors.kind if vectors.is_stored else vectors.space
        source = kind if space.name == "cosine" else None
        self._recall = recall
        self._stem = f"{space.name}-{digest([_REVISION, self._cache.fingerprint, source, recall])}"
        self._locations = [
            (version.store, f"indexes/{version.number:08}"),
            (Store(self._cache.folder), "indexes"),
        ]

    def find(self) -> Index | None:
        """The index, if it has been built and is intact. Queries are exact without one."""
        for store, folder in self._locations:
            try:
                if manifest := store.find(f"{folder}/{self._stem}.json", _Manifest):
                    return self._load(store, folder, manifest)
            except (DamagedStoreError, BadInputError) as error:  # the latter: a later format
                log.warning("an index is set aside until it is built again: %s", error)
            except (StoreError, RetryableError) as error:
                log.debug("%s", error)  # a reader may be allowed the versions alone
        return None

    def ensure(self, *, read_only: bool = False) -> Index:
        """The index, built now if it is absent. With `read_only` it is kept out of the store."""
        with self._cache.locked():
            if index := self.find():
                return index
            log.info("building the %s index of version %d", self._space.name, self._version.number)
            built = indexing.build(self._space, self._recall)
            self._save(built, self._locations[1:] if read_only else self._locations)
        return self.find() or built

    def _load(self, store: Store, folder: str, manifest: _Manifest) -> Index:
        import faiss

        key = f"{folder}/{manifest.file}"
        with store.naming_failures("read", key):
            content = map_hashed(self._local_copy(store, key))
        if content is None:
            raise DamagedStoreError(f"{store}/{key} is missing or damaged")
        precomputed, raw = np.split(
            np.frombuffer(content, np.uint8), [manifest.listed * PRECOMPUTED.itemsize]
        )
        shape = self._space.points.shape
        try:
            cells = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(raw), len(raw)))
        except RuntimeError:
            raise DamagedStoreError(f"{store}/{key} is from another release of FAISS") from None
        if not isinstance(cells, faiss.IndexIVF) or (cells.ntotal, cells.d) != shape:
            raise DamagedStoreError(f"{store}/{key} is not an index of this version")
        cells.referenced_objects = [raw]  # it may read the mapping in place
        return Index(self._space, cells, manifest.tunings, precomputed.view(PRECOMPUTED))

    def _local_copy(self, store: Store, key: str) -> Path:
        if store.is_local:
            return Path(store.path(key))
        copy = self._cache.folder / key.rpartition("/")[2]
        with self._cache.locked():
            if map_hashed(copy) is None and store.fs.exists(store.path(key)):
                with store.fs.open(store.path(key), "rb") as file:
                    pieces = iter(lambda: file.read(_PIECE_BYTES), b"")
                    write_hashed(copy.parent, copy.stem, pieces)
        return copy

    def _save(self, index: Index, locations: list[tuple[Store, str]]) -> None:
        import faiss

        pieces = [index.precomputed.view(np.uint8), faiss.serialize_index(index.cells)]
        for store, folder in locations:
            try:
                with store.naming_failures("write", folder):
                    self._write(store, folder, pieces, index)
            except (StoreError, RetryableError) as error:
                log.info("the index is not kept there: %s", error)
            else:
                return

    def _write(self, store: Store, folder: str, pieces: list[Any], index: Index) -> None:
        if store.is_local:
            file = write_hashed(Path(store.path(folder)), self._stem, pieces)
        else:
            file = write_hashed(self._cache.folder, self._stem, pieces)
            store.fs.put_file(str(file), store.path(f"{folder}/{file.name}"))
        # Each file is whole and matches its own tuning, so of two builders either may win.
        store.replace(
            f"{folder}/{self._stem}.json",
            _Manifest(file.name, index.tunings, len(index.precomputed)),
        )
