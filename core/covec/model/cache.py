"""A version's files on this machine's disk, which processes share by mapping them.

Every file can be made again, and is named by the hash of its content. Removing one is harmless,
even to a process that has it mapped.
"""

import contextlib
import mmap
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import platformdirs
import xxhash

from covec.store.files import unique_name
from covec.store.records import digest
from covec.store.versions import Version

_KEPT_VERSIONS = 3  # of each store: the one in use, and two to roll back to or to pin
_KEPT_SECONDS = 7 * 24 * 3600  # for a store that is no longer opened


def write_hashed(folder: Path, stem: str, pieces: Iterable[Any]) -> Path:
    """Write buffers to `<stem>.<hash>`, which appears whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    partial, checksum = folder / f".{unique_name()}", xxhash.xxh3_64()
    try:
        with partial.open("wb") as file:
            for piece in pieces:
                file.write(piece)
                checksum.update(piece)
        return partial.replace(folder / f"{stem}.{checksum.hexdigest()}")
    finally:
        partial.unlink(missing_ok=True)


def map_hashed(path: Path) -> mmap.mmap | None:
    """The file's content, unless it is absent or has changed since it was named."""
    try:
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (FileNotFoundError, ValueError):  # an empty file cannot be mapped
        return None
    return content if path.suffix == f".{xxhash.xxh3_64_hexdigest(content)}" else None


class DiskCache:
    def __init__(self, version: Version) -> None:
        self.root = Path(os.environ.get("COVEC_CACHE_DIR") or platformdirs.user_cache_dir("covec"))
        hashes = {name: array.hash for name, array in version.arrays.items()}
        # A store that is made again at the same address reuses its version numbers.
        self.fingerprint = digest(hashes)
        self._store = version.store
        self._store_folder = self.root / f"store-{digest(version.store.url)}"
        self.folder = self._store_folder / f"{version.number:08}-{self.fingerprint}"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """A lock between processes, so that one of them does the work for all."""
        from filelock import FileLock

        with contextlib.ExitStack() as stack:
            # The lock only saves work, so go on without it where the cache cannot be written.
            with contextlib.suppress(OSError):
                self._store_folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self._store_folder / "lock", is_singleton=True))
                self._mark_used()
                self._evict()
            yield

    def shared(self, stem: str, pieces: Iterable[Any]) -> mmap.mmap:
        """Map the file of this name, first writing it from the pieces if need be."""
        with self.locked():
            for path in self.folder.glob(f"{stem}.*"):
                if content := map_hashed(path):
                    return content
                path.unlink(missing_ok=True)
            with write_hashed(self.folder, stem, pieces).open("rb") as file:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def _mark_used(self) -> None:
        self.folder.mkdir(exist_ok=True)
        os.utime(self.folder)
        os.utime(self._store_folder)
        origin = self._store_folder / "path"
        if self._store.is_local and not origin.exists():
            origin.write_bytes(os.fsencode(self._store.root))

    def _evict(self) -> None:
        for partial in self.folder.rglob(".*"):  # left by a writer that was killed
            partial.unlink()
        others = set(self._store_folder.glob("[0-9]*")) - {self.folder}
        stale = sorted(others, key=os.path.getmtime, reverse=True)[_KEPT_VERSIONS - 1 :]
        for folder in self.root.glob("store-" + "[0-9a-f]" * 16):
            origin = (folder / "path").read_bytes() if (folder / "path").exists() else None
            is_gone = origin and not os.path.exists(origin)
            if is_gone or time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                stale.append(folder)
        for folder in stale:
            shutil.rmtree(folder, ignore_errors=True)
