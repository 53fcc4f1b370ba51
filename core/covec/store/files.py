"""A store as a set of keyed objects, in a folder, at an fsspec URL or in one exported file."""

import contextlib
import json
import logging
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fsspec.implementations.local import LocalFileSystem

from covec.contract.errors import (
    BadInputError,
    CovecError,
    DamagedStoreError,
    NotFoundError,
    RetryableError,
    StoreError,
)
from covec.io.addresses import filesystem_of
from covec.io.retries import http_status, is_transient
from covec.io.syncing import sync, sync_names
from covec.settings.declaring import Location
from covec.store.archive import ArchiveFileSystem, starts_with_member
from covec.store.records import Record, as_json, digest, from_json

# The newest. A document names the oldest that can read it: its record's `FORMAT`, or else 1.
# So servers of an earlier release go on following a store.
FORMAT = 3
MARKER = "covec.json"
_SCRATCH = "scratch/"
_FLEETING = _SCRATCH, "lease/"  # what a power cut may take, as it is made again

log = logging.getLogger(__name__)


class Keyed(Protocol):
    @property
    def key(self) -> str: ...


@dataclass(frozen=True)
class Mark:
    """A document that says all by being there."""


def unique_name() -> str:
    return uuid.uuid4().hex[:12]


class Store:
    def __init__(self, location: Location) -> None:
        url = os.fspath(location)
        if not url:
            raise BadInputError("the store's path is empty")
        if "://" in url:
            self.fs, self.root = filesystem_of(url)
            self.is_local = isinstance(self.fs.bare, LocalFileSystem)
        else:
            self.fs, self.root = LocalFileSystem(), os.path.abspath(os.path.expanduser(url))
            self.is_local = True
        self.url: str = self.root if self.is_local else url.rstrip("/")
        if self.is_local and os.path.isfile(self.root) and starts_with_member(self.root, MARKER):
            self.fs, self.is_local = ArchiveFileSystem(self.root), False

    def __reduce__(self) -> tuple[type["Store"], tuple[str]]:
        # Dask tasks carry the address alone, so each worker uses its own credentials.
        return Store, (self.url,)

    def __str__(self) -> str:
        return self.url

    def path(self, key: str) -> str:
        return f"{self.root}/{key}".rstrip("/")

    @contextlib.contextmanager
    def naming_failures(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except (CovecError, MemoryError):
            raise
        except Exception as error:  # each object store's client has exceptions of its own
            reason = getattr(error, "strerror", None) or error
            failure = RetryableError if is_transient(error) else StoreError
            raise failure(f"cannot {action} {self.url}/{key}: {reason}") from error

    def names(self, prefix: str) -> list[str]:
        """The sorted names directly under a prefix."""
        with self.naming_failures("list", prefix):
            self.fs.invalidate_cache()
            try:
                paths = self.fs.ls(self.path(prefix), detail=False)
            except (FileNotFoundError, NotADirectoryError):
                return []
        own = self.path(prefix)
        names = (path.rstrip("/").rpartition("/")[2] for path in paths if path.rstrip("/") != own)
        return sorted(name for name in names if not name.startswith("."))

    def numbers(self, prefix: str) -> list[int]:
        stems = (name.removesuffix(".json") for name in self.names(prefix))
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def find(self, key: str, kind: type[Record]) -> Record | None:
        with self.naming_failures("read", key):
            try:
                raw = self.fs.cat_file(self.path(key))
            except (FileNotFoundError, NotADirectoryError):
                return None
        try:
            document = json.loads(raw)
            checksum, written_format = document.pop("checksum"), document["format"]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise DamagedStoreError(f"{self.url}/{key} is damaged: it cannot be parsed") from None
        if written_format not in range(1, FORMAT + 1):
            raise BadInputError(
                f"{self.url}/{key} has store format {written_format}, but this covec reads "
                f"up to format {FORMAT}; upgrade covec"
            )
        if checksum != digest(document):
            raise DamagedStoreError(f"{self.url}/{key} is damaged: its checksum does not match")
        del document["format"]
        return from_json(document, kind, f"{self.url}/{key}")

    def has(self, key: str) -> bool:
        return self.find(key, Mark) is not None

    def read(self, key: str, kind: type[Record]) -> Record:
        document = self.find(key, kind)
        if document is None:
            raise DamagedStoreError(f"{self.url}/{key} is missing")
        return document

    def create(self, key: str, document: object) -> bool:
        """Write a document unless the key is taken. Of several writers, exactly one wins."""
        if self._put_if_absent(key, document):
            return True
        # A request that was retried after its reply was lost finds its own document there.
        return not self.is_local and self.find(key, object) == as_json(document)

    def settle(self, key: str, record: Record) -> Record:
        """Write a record unless the key is taken, and return whichever one it holds."""
        self.create(key, record)
        return self.read(key, type(record))

    def replace(self, key: str, document: object) -> None:
        """Overwrite a document atomically. For progress and heartbeats, never for data."""
        with self.naming_failures("write", key):
            self._put(key, document, exclusive=False)

    def append(self, log: str, document: object, check: Callable[[], None] = lambda: None) -> None:
        """Add an entry to a log. No other entry comes between `check`, which may raise, and it."""
        number = 0
        while True:
            number = max([number, *self.numbers(log)]) + 1
            check()
            if self.create(f"{log}/{number:08}.json", document):
                return

    def last(self, log: str, kind: type[Record]) -> Record | None:
        numbers = self.numbers(log)
        return self.read(f"{log}/{numbers[-1]:08}.json", kind) if numbers else None

    def write_bytes(self, key: str, content: bytes | bytearray | memoryview) -> None:
        """Under a key that nobody reads yet. Checksums and syncing are the caller's."""
        with self.naming_failures("write", key):
            if self.is_local:
                os.makedirs(os.path.dirname(self.path(key)), exist_ok=True)
            self.fs.pipe_file(self.path(key), content if self.is_local else bytes(content))

    def read_bytes(self, key: str, start: int | None = None, stop: int | None = None) -> bytes:
        with self.naming_failures("read", key):
            try:
                return self.fs.cat_file(self.path(key), start=start, end=stop)
            except FileNotFoundError:
                raise DamagedStoreError(f"{self.url}/{key} is missing") from None

    def delete(self, key: str) -> None:
        """Remove an object, or all under a prefix. It is gone unless this raises."""
        path = self.path(key)
        with self.naming_failures("delete", key), contextlib.suppress(FileNotFoundError):
            if not self.is_local:
                self._delete_remote(path)
            elif os.path.isdir(path):
                shutil.rmtree(path)
            else:
                os.remove(path)
                self._sync_name(key)

    def _delete_remote(self, path: str) -> None:
        def remaining() -> set[str]:
            self.fs.invalidate_cache()
            return set(self.fs.find(path))

        self.fs.invalidate_cache()
        with contextlib.suppress(FileNotFoundError):
            self.fs.rm(path, recursive=True)
        # s3fs drops the errors in a bulk deletion's reply. Singly, each refusal is raised.
        left = remaining()
        for each in sorted(left):
            with contextlib.suppress(FileNotFoundError):
                self.fs.rm_file(each)
        if left and left & remaining():
            raise OSError("the store accepted the request, but kept it")

    def discard(self, key: str) -> None:
        """As `delete`, for leftovers: no work fails because they stay."""
        try:
            self.delete(key)
        except (StoreError, RetryableError) as error:
            log.info("%s; `covec prune` may remove it later", error)

    def discard_all_but(self, prefix: str, names: set[str]) -> None:
        for name in set(self.names(prefix)) - names:
            self.discard(f"{prefix}/{name}")

    def keep_only(self, prefix: str, arrays: Iterable[Keyed], *names: str) -> None:
        """Remove what repeated or interrupted tasks wrote beside a manifest and its arrays."""
        folders = (array.key.removeprefix(f"{prefix}/").partition("/")[0] for array in arrays)
        self.discard_all_but(prefix, {"manifest.json", *folders, *names})

    def sync_array(self, key: str) -> None:
        """Make an array's files survive a power cut."""
        if self.is_local and not key.startswith(_FLEETING):
            with self.naming_failures("write", key):
                for path in Path(self.path(key)).iterdir():
                    sync(path)
                self._sync_name(f"{key}/zarr.json")

    def _sync_name(self, key: str) -> None:
        if not key.startswith(_FLEETING):
            sync_names(Path(self.path(key)), Path(self.root))

    def require(self) -> None:
        if not self.has(MARKER):
            raise NotFoundError(f"there is no covec store at {self.url}; check the path")

    def prepare(self) -> None:
        """Create the store if need be, and prove that create-if-absent works on it."""
        if not self.has(MARKER):
            if re.search(r"@[0-9]+$", self.url):
                raise BadInputError(f"{self.url} reads as STORE@VERSION; give the store alone")
            if self.is_local and os.path.isfile(self.root):
                raise BadInputError(f"{self.url} is a file; give a folder for the store")
            if set(self.names("")) - {MARKER, "lost+found"} and not self.has(MARKER):
                raise BadInputError(
                    f"{self.url} holds other files and is not a covec store; choose a new folder"
                )
            self.create(MARKER, Mark())
            if self.is_local:
                with self.naming_failures("write", MARKER):
                    sync_names(root := Path(self.root), Path(root.anchor))
        if not self.is_local and self._put_if_absent(MARKER, Mark()):
            raise BadInputError(
                f"{self.url} ignores conditional writes, so two jobs could corrupt it; "
                "use a file system, or an object store that honours If-None-Match"
            )

    def _put_if_absent(self, key: str, document: object) -> bool:
        with self.naming_failures("write", key):
            try:
                self._put(key, document, exclusive=True)
            except OSError as error:
                # s3fs recognises only AWS's own wording of "412 Precondition Failed".
                if isinstance(error, FileExistsError) or http_status(error) == 412:
                    return False
                raise
        return True

    def _put(self, key: str, document: object, *, exclusive: bool) -> None:
        body = {"format": getattr(document, "FORMAT", 1), **as_json(document)}
        raw = json.dumps({**body, "checksum": digest(body)}, indent=1).encode()
        if not self.is_local:
            self.fs.pipe_file(self.path(key), raw, mode="create" if exclusive else "overwrite")
            return
        target = Path(self.path(key))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{unique_name()}")
        try:
            with draft.open("wb") as file:
                file.write(raw)
                if not key.startswith(_SCRATCH):
                    file.flush()
                    os.fsync(file.fileno())
            (os.link if exclusive else os.replace)(draft, target)
        finally:
            draft.unlink(missing_ok=True)
        self._sync_name(key)
