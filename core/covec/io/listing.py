"""Finds the files that paths, folders, globs and URLs name, and notices when they change."""

import glob
import logging
import os
import posixpath
import re
import stat
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from covec.contract.errors import BadInputError
from covec.io.addresses import (
    absolute,
    file_name_of,
    filesystem_of,
    is_http,
    reaching,
    request,
    shown,
)
from covec.io.compression import compression_of
from covec.io.lakehouse import check_lakehouse_files
from covec.settings.declaring import Location

_UNSTAMPED = "unstamped:"
_STAMP_KEYS = ("ETag", "etag", "generation", "LastModified", "last_modified", "mtime", "created")
_HOST = re.compile(r"([\w+]+://[^/]*)?")
# What Hadoop, Spark, Delta Lake, Python and desktops leave beside data.
_MARKER = re.compile(
    r"_(success|failure|failed|done|temporary|manifest|(common_|spark_)?metadata|delta_log"
    r"|change_data|symlink_format_manifest|(started|committed)_[^.]*|_macosx|_pycache__)"
    r"|.*\.crc|.*\$folder\$|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FoundFile:
    address: str  # an absolute path or a URL
    size: int  # bytes; 0 where a server does not say
    stamp: str  # changes when the content does

    @property
    def file_name(self) -> str:
        return file_name_of(self.address)

    @property
    def is_plain(self) -> bool:
        """Whether it can be read from any byte, and `size` is its content's."""
        return not (is_http(self.address) or compression_of(self.file_name))


def marker_in(relative_path: str) -> str | None:
    """The path up to its first name that is hidden, or is a marker such as Spark's _SUCCESS."""
    names = PurePath(relative_path.lstrip("/")).parts
    for depth, name in enumerate(names, 1):
        if (name.startswith(".") and name != "..") or _MARKER.fullmatch(name):
            return "/".join(names[:depth])
    return None


def skipped_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return f"{', '.join(names[:5])}{more}, as hidden or not data"


def find_files(names: Sequence[Location], *, outside: str | None = None) -> list[FoundFile]:
    """The files that paths, folders, globs and URLs name, once each, in the order given.

    Folders and globs are sorted, and leave out marker files and all that lies under `outside`.
    """
    found: dict[str, FoundFile] = {}
    search = _Search(outside and absolute(outside))
    items = [os.fspath(item) for item in names]
    # A shell's expansion of * may have named markers, or the store.
    unwanted = {
        i for i in items if _MARKER.fullmatch(PurePath(i).name) or absolute(i) == search.outside
    }
    if wanted := [item for item in items if item not in unwanted]:
        search.skipped |= unwanted
    for item in wanted or items:
        if not item:
            raise BadInputError("a corpus has an empty name; give a file, folder, glob or URL")
        address = absolute(item)
        with reaching(item):
            files = search.files(address)
        if not files:
            but = f" but {skipped_names(sorted(search.skipped))}" if search.skipped else ""
            raise BadInputError(f"{shown(item)} matches no file{but}; check the path or pattern")
        for file in files:
            found.setdefault(
                file.address if "://" in address else os.path.realpath(file.address), file
            )
    if search.skipped:
        log.warning("Skipped %s", skipped_names(sorted(search.skipped)))
    if len(items) == len(found) == 1 and absolute(items[0]) == files[0].address:
        return files  # one file by its own name, whatever table it may belong to
    return _without_lakehouse_metadata(list(found.values()))


def _without_lakehouse_metadata(files: list[FoundFile]) -> list[FoundFile]:
    """Also refuses the files of a table that has dead rows."""
    by_host = defaultdict(list)
    for file in files:
        if not is_http(file.address) and "::" not in file.address:
            by_host[_HOST.match(file.address)[0]].append(file.address)  # type: ignore[index]
    metadata: set[str] = set()
    for addresses in by_host.values():
        if any(address.endswith(".parquet") for address in addresses):
            first = addresses[0].replace(os.sep, "/")
            with reaching(first):
                filesystem, path = filesystem_of(first)
                prefix = first.removesuffix(path)
                paths = (each.replace(os.sep, "/").removeprefix(prefix) for each in addresses)
                folders = check_lakehouse_files(filesystem, paths, shown(prefix))
            metadata |= {prefix + folder for folder in folders}
    return [f for f in files if posixpath.dirname(f.address.replace(os.sep, "/")) not in metadata]


def check_unchanged(file: FoundFile) -> None:
    with reaching(file.address):
        now = _describe(file.address)
    restamped = now.stamp != file.stamp and not file.stamp.startswith(_UNSTAMPED)
    if restamped or now.size != file.size:
        raise BadInputError(
            f"{shown(file.address)} has changed since the job was submitted; "
            "start a new job when nothing is writing to it"
        )


def _describe(address: str) -> FoundFile:
    if is_http(address):
        # GET, left unread, because signed addresses and small servers refuse HEAD.
        with request(address) as reply:
            stamp = reply.headers["ETag"] or reply.headers["Last-Modified"]
            return FoundFile(address, reply.length or 0, stamp or _fresh_stamp())
    if "://" in address:
        return _describe_remote(address, *filesystem_of(address))
    status = os.stat(address)
    if not stat.S_ISREG(status.st_mode):
        raise BadInputError(f"{address} is not a regular file; give - to read standard input")
    return FoundFile(address, status.st_size, str(status.st_mtime_ns))


def _describe_remote(address: str, filesystem: Any, path: str) -> FoundFile:
    details = filesystem.info(path)  # a listing may spell a stamp differently
    stamp = next((str(details[key]) for key in _STAMP_KEYS if details.get(key)), None)
    return FoundFile(address, details["size"], stamp or _fresh_stamp())


def _fresh_stamp() -> str:
    """Nothing says whether the content has changed, so nothing made from it may be reused."""
    return _UNSTAMPED + uuid.uuid4().hex


def _glob_root(pattern: str) -> str:
    """The folders before the first wildcard: the user named those, so they may be hidden."""
    fixed = pattern[: min(pattern.index(c) for c in "*?[" if c in pattern)]
    return fixed[: max(fixed.rfind("/"), fixed.rfind(os.sep)) + 1]


@dataclass
class _Search:
    outside: str | None
    skipped: set[str] = field(default_factory=set)

    def files(self, address: str) -> list[FoundFile]:
        if is_http(address):
            return [_describe(address)]
        return self._remote(address) if "://" in address else self._local(address)

    def _skips(self, path: str, root: str, is_outside: bool) -> bool:
        relative = path.removeprefix(root)
        if name := os.path.basename(self.outside or "") if is_outside else marker_in(relative):
            self.skipped.add(name)
        return bool(name)

    def _local(self, path: str) -> list[FoundFile]:
        if os.path.isdir(path):
            root, matches = path, [path]
        elif glob.has_magic(path) and not os.path.exists(path):
            root, matches = _glob_root(path), glob.glob(path, recursive=True)
        else:
            return [_describe(path)]
        outside = self.outside and os.path.realpath(self.outside)
        visited: set[str] = set()

        def walk(path: str) -> Iterator[FoundFile]:
            """Follows links, and enters no folder twice."""
            real = os.path.realpath(path)
            is_outside = bool(outside and PurePath(real).is_relative_to(outside))
            if real in visited or self._skips(path, root, is_outside):
                return
            visited.add(real)
            if os.path.isdir(path):
                for name in sorted(os.listdir(path)):
                    yield from walk(os.path.join(path, name))
            else:
                yield _describe(path)

        return [file for match in sorted(matches) for file in walk(match)]

    def _remote(self, url: str) -> list[FoundFile]:
        filesystem, path = filesystem_of(url)
        # Hosts and user names are in the URL, but not in the paths that listings return.
        head = url[: url.rfind(path)] if path in url else url[: url.index("://") + 3]
        if filesystem.isfile(path):
            return [_describe(url if "::" in url else head + path)]
        root, matches = path, {path: {"type": "directory"}}
        if glob.has_magic(path):
            root, matches = _glob_root(path), filesystem.glob(path, detail=True)
        names = {
            name
            for match, details in matches.items()
            for name in (filesystem.find(match) if details["type"] == "directory" else [match])
        }
        outside = self.outside and self.outside.rstrip("/") + "/"
        return [
            _describe_remote(head + name, filesystem, name)
            for name in sorted(names)
            if not name.endswith("/")
            and not self._skips(name, root, bool(outside and (head + name).startswith(outside)))
        ]
