"""Finds the files of a corpus, notices when they change, and opens them."""

import glob
import http.client
import io
import os
import re
import stat
import urllib.error
import urllib.request
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import PurePath
from typing import IO, Any
from urllib.parse import quote, unquote, urlsplit

from covec.contract.errors import BadInputError, CovecError, RetryableError

_UNSTAMPED = "unstamped:"
_STAMP_KEYS = ("ETag", "etag", "generation", "LastModified", "last_modified", "mtime", "created")
_HTTP_TIMEOUT = 60  # seconds of silence
_TRANSIENT = re.compile("Connection|Timeout|URLError|HTTPException")  # in names of exceptions
_MARKER = re.compile(r"_[^.]*|.*\.crc|.*\$folder\$|thumbs\.db|desktop\.ini", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    address: str  # an absolute path or a URL
    size: int  # bytes; 0 where a server does not say
    stamp: str  # changes when the content does

    @property
    def is_http(self) -> bool:
        return _is_http(self.address)

    @property
    def file_name(self) -> str:
        """The part of the address whose suffix tells the format."""
        return unquote(urlsplit(self.address).path) if self.is_http else self.address


def is_marker(relative_path: str) -> bool:
    """Whether a file is hidden, or is what tools leave beside data, such as Spark's _SUCCESS."""
    return any(
        (name.startswith(".") and name != "..") or _MARKER.fullmatch(name)
        for name in PurePath(relative_path).parts
    )


def find_sources(
    corpus: Sequence[str | os.PathLike[str]], *, outside: str | None = None
) -> list[Source]:
    """The files that paths, folders, globs and URLs name, once each, in the order given.

    Folders and globs are sorted, and leave out marker files and all that lies under `outside`.
    """
    found: dict[str, Source] = {}
    store = outside and _normalised(outside)
    items = [os.fspath(item) for item in corpus]
    # A shell's expansion of * may have named markers, or the store.
    wanted = [
        i for i in items if not (_MARKER.fullmatch(PurePath(i).name) or _normalised(i) == store)
    ]
    for item in wanted or items:
        if not item:
            raise BadInputError("a corpus has an empty name; give a file, folder, glob or URL")
        address = _normalised(item)
        with _reaching(item):
            if _is_http(address):
                sources = [_describe(address)]
            elif "://" in address:
                sources = _find_remote(address, store)
            else:
                sources = [_describe(path) for path in _find_local(address, store)]
        if not sources:
            raise BadInputError(f"{item} matches no file of text; check the path or pattern")
        for source in sources:
            identity = source.address if "://" in address else os.path.realpath(source.address)
            found.setdefault(identity, source)
    return list(found.values())


def check_unchanged(source: Source) -> None:
    with _reaching(source.address):
        now = _describe(source.address)
    restamped = now.stamp != source.stamp and not source.stamp.startswith(_UNSTAMPED)
    if restamped or now.size != source.size:
        raise BadInputError(
            f"{source.address} has changed since the job was submitted; "
            "start a new job when nothing is writing to it"
        )


@contextmanager
def open_source(source: Source) -> Iterator[IO[bytes]]:
    """A source's stored bytes. All but those of a web server can seek."""
    with _reaching(source.address):
        if source.is_http:
            file: IO[bytes] = io.BufferedReader(_Download(source.address, _request(source.address)))
        elif "://" in source.address:
            filesystem, path = _filesystem(source.address)
            file = filesystem.open(path, "rb", block_size=4 << 20)
        else:
            file = open(source.address, "rb")  # noqa: SIM115
    with file, _reaching(source.address) if "://" in source.address else nullcontext():
        yield file


def _is_http(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def _normalised(address: str) -> str:
    address = address.removeprefix("file://")
    return address if "://" in address else os.path.abspath(os.path.expanduser(address))


@contextmanager
def _reaching(address: str) -> Iterator[None]:
    try:
        yield
    except (CovecError, MemoryError):
        raise
    except urllib.error.HTTPError as error:
        error.close()
        answer = f"{address} answered {error.code} {error.reason}"
        if error.code >= 500 or error.code in (408, 429):
            raise RetryableError(f"{answer}; try again later") from None
        raise BadInputError(f"{answer}; check the address") from None
    except http.client.InvalidURL as error:
        raise BadInputError(f"{address} is not a URL ({error}); check the address") from None
    except FileNotFoundError as error:
        raise BadInputError(
            f"{error.filename or address} does not exist; "
            "check the path, which a cluster's workers must be able to read too"
        ) from None
    except Exception as error:  # each object store's client has exceptions of its own
        reason = getattr(error, "strerror", None) or getattr(error, "reason", error)
        if any(_TRANSIENT.search(kind.__name__) for kind in type(error).__mro__):
            raise RetryableError(f"cannot reach {address} ({reason}); try again later") from error
        raise BadInputError(
            f"cannot read {getattr(error, 'filename', None) or address} ({reason}); "
            "check the path, and your access to it"
        ) from error


def _describe(address: str) -> Source:
    if _is_http(address):
        # GET, left unread, because signed addresses and small servers refuse HEAD.
        with _request(address) as reply:
            stamp = reply.headers["ETag"] or reply.headers["Last-Modified"]
            return Source(address, reply.length or 0, stamp or _fresh_stamp())
    if "://" in address:
        filesystem, path = _filesystem(address)
        return _remote_source(address, filesystem.info(path))
    status = os.stat(address)
    if not stat.S_ISREG(status.st_mode):
        raise BadInputError(f"{address} is not a regular file; give - to read standard input")
    return Source(address, status.st_size, str(status.st_mtime_ns))


def _fresh_stamp() -> str:
    """Nothing says whether the content has changed, so nothing made from it may be reused."""
    return _UNSTAMPED + uuid.uuid4().hex


def _glob_root(pattern: str) -> str:
    """The folders before the first wildcard: the user named those, so they may be hidden."""
    fixed = pattern[: min(pattern.index(c) for c in "*?[" if c in pattern)]
    return fixed[: max(fixed.rfind("/"), fixed.rfind(os.sep)) + 1]


def _find_local(path: str, outside: str | None) -> list[str]:
    if os.path.isdir(path):
        root, matches = path, [path]
    elif glob.has_magic(path) and not os.path.exists(path):
        root, matches = _glob_root(path), glob.glob(path, recursive=True)
    else:
        return [path]
    store = os.path.realpath(outside) if outside else None
    visited: set[str] = set()
    return [file for match in sorted(matches) for file in _walk(match, root, store, visited)]


def _walk(path: str, root: str, store: str | None, visited: set[str]) -> Iterator[str]:
    """Follows links, and enters no folder twice."""
    real = os.path.realpath(path)
    in_store = store is not None and PurePath(real).is_relative_to(store)
    if in_store or real in visited or is_marker(path.removeprefix(root)):
        return
    visited.add(real)
    if os.path.isdir(path):
        for name in sorted(os.listdir(path)):
            yield from _walk(os.path.join(path, name), root, store, visited)
    else:
        yield path


def _filesystem(url: str) -> tuple[Any, str]:
    import fsspec

    try:
        filesystem, path = fsspec.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise BadInputError(f"cannot open {url} ({error}); check the address") from None
    filesystem.invalidate_cache()  # an old listing would hide a new or changed file
    return filesystem, path


def _remote_source(address: str, details: dict[str, Any]) -> Source:
    stamp = next((str(details[key]) for key in _STAMP_KEYS if details.get(key)), None)
    return Source(address, details["size"], stamp or _fresh_stamp())


def _find_remote(url: str, outside: str | None) -> list[Source]:
    filesystem, path = _filesystem(url)
    # Hosts and user names are in the URL, but not in the paths that listings return.
    head = url[: url.rfind(path)] if path in url else url[: url.index("://") + 3]
    if filesystem.isfile(path):
        return [_describe(head + path)]
    root, matches = path, {path: {"type": "directory"}}
    if glob.has_magic(path):
        root, matches = _glob_root(path), filesystem.glob(path, detail=True)
    names = {
        name
        for match, details in matches.items()
        for name in (filesystem.find(match) if details["type"] == "directory" else [match])
    }
    store = outside.rstrip("/") + "/" if outside else None
    # A listing may spell a stamp differently from `info`, which `check_unchanged` will use.
    return [
        _remote_source(head + name, filesystem.info(name))
        for name in sorted(names)
        if not (name.endswith("/") or is_marker(name.removeprefix(root)))
        and not (store and (head + name).startswith(store))
    ]


def _request(url: str) -> http.client.HTTPResponse:
    try:
        escaped = quote(url, safe="%/:=&?~#+!$,;'@()*[]")
        request = urllib.request.Request(escaped, headers={"User-Agent": "covec"})
        return urllib.request.urlopen(request, timeout=_HTTP_TIMEOUT)
    except ValueError as error:
        raise http.client.InvalidURL(error) from None


class _Download(io.RawIOBase):
    """A reply's body, which fails where http.client would let it end early."""

    def __init__(self, url: str, reply: http.client.HTTPResponse) -> None:
        self._url, self._reply = url, reply

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _reaching(self._url):
            count = self._reply.readinto(buffer)
            if not count and self._reply.length:
                raise ConnectionError("the download stopped early")
        return count

    def close(self) -> None:
        self._reply.close()
        super().close()
