"""A version's map, and the local cache that keeps it: the explorer never writes to a store."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from covec.model.cache import DiskCache, map_hashed, write_hashed
from covec.store.records import digest
from covec.store.versions import Version

_KEPT_MAPS = 8  # of each space


@dataclass(frozen=True)
class Map:
    """The most frequent words in that order, or some documents, with points and clusters."""

    version: int
    words: list[str]
    x: list[float]
    y: list[float]
    clusters: list[int]
    typical: list[list[str]]  # a few words of each cluster
    labels: list[str | None] | None = None  # added as it is sent


@dataclass(frozen=True)
class CachedMap:
    map: Map
    placed_by: bytes  # float16: the unit vector that each word had when it got its point


class MapCache:
    def __init__(self, version: Version) -> None:
        cache = DiskCache(version)
        self._number, self._stem = version.number, cache.folder.name
        # Beside the versions' folders, which are evicted while later maps still build on theirs.
        self._folder = cache.folder.parent / f"maps-{digest(version.description.space)}"
        self.key = self._folder / self._stem

    def find(self) -> CachedMap | None:
        return _first_readable(list(self._folder.glob(f"{self._stem}.*")))

    def nearest(self) -> CachedMap | None:
        """The map in this space whose version is closest."""
        paths = self._folder.glob("[0-9]*")
        return _first_readable(
            sorted(paths, key=lambda p: (abs(int(p.name[:8]) - self._number), p))
        )

    def lock_path(self) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder / "lock"

    def keep(self, kept: CachedMap) -> CachedMap:
        with contextlib.suppress(OSError):  # then the map lasts as long as the server
            write_hashed(self._folder, self._stem, [msgspec.msgpack.encode(kept)])
            for path in sorted(self._folder.glob("[0-9]*"), key=os.path.getmtime)[:-_KEPT_MAPS]:
                path.unlink()
        return kept


def _first_readable(paths: list[Path]) -> CachedMap | None:
    for path in paths:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            if content := map_hashed(path):
                return msgspec.msgpack.decode(content[:], type=CachedMap)
    return None
