"""Paths and URLs: opening their stored bytes, and saying why that failed."""

import base64
import http.client
import io
import os
import re
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import quote, unquote, urlsplit

from covec.contract.errors import BadInputError, CovecError, RetryableError
from covec.io.retries import RetryingFileSystem, is_tls_refusal, is_transient, retrying

STANDARD_STREAM = "-"

_HTTP_TIMEOUT = 60  # seconds of silence


def is_http(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def absolute(address: str) -> str:
    """An absolute path, or else a URL of something that is not a local file."""
    address = address.removeprefix("file://")
    return address if "://" in address else os.path.abspath(os.path.expanduser(address))


def file_name_of(address: str) -> str:
    """The part of an address whose suffixes tell the format and the compression."""
    if is_http(address):
        return unquote(urlsplit(address).path)
    return address.partition("::")[0] if "://" in address else address


def shown(address: str) -> str:
    """An address fit for messages and manifests: no password, and no signed query."""
    if address == STANDARD_STREAM:
        return "standard input"
    return re.sub(r"(?<=://)[^/@]*@|\?.*", "", address) if "://" in address else address


def filesystem_of(url: str) -> tuple[Any, str]:
    """A URL's fsspec file system, which retries transient failures, and its path there."""
    import fsspec

    try:
        filesystem, path = fsspec.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise BadInputError(f"cannot use {shown(url)} ({error}); check the address") from None
    filesystem.invalidate_cache()  # an old listing would hide a new or changed file
    return RetryingFileSystem(filesystem, url), path


@contextmanager
def reaching(address: str) -> Iterator[None]:
    """Turns a failure to read what is at an address into one of covec's errors."""
    name = shown(address)
    try:
        yield
    except (CovecError, MemoryError):
        raise
    except urllib.error.HTTPError as error:
        answer = f"{name} answered {error.code} {error.reason}"
        if is_transient(error):
            raise RetryableError(f"{answer}; try again later") from None
        raise BadInputError(f"{answer}; check the address") from None
    except http.client.InvalidURL:
        raise BadInputError(f"{name} is not a URL; check the address") from None
    except FileNotFoundError as error:
        is_inside = error.filename and os.path.lexists(error.filename)  # a folder's broken link
        raise BadInputError(
            f"{error.filename if is_inside else name} does not exist; check the path"
        ) from None
    except Exception as error:  # each object store's client has exceptions of its own
        reason = getattr(error, "strerror", None) or getattr(error, "reason", error)
        reason = str(reason).replace(address, name)
        if is_tls_refusal(error):
            raise BadInputError(
                f"cannot connect securely to {name} ({reason}); check the address, or name the "
                "certificate's authority in SSL_CERT_FILE or, for S3, AWS_CA_BUNDLE"
            ) from error
        if is_transient(error):
            raise RetryableError(f"cannot reach {name} ({reason}); try again later") from error
        raise BadInputError(
            f"cannot read {getattr(error, 'filename', None) or name} ({reason}); "
            "check the path, and your access to it"
        ) from error


@contextmanager
def open_stored(address: str) -> Iterator[IO[bytes]]:
    """The bytes as they are stored. Read them within `reaching`."""
    if address == STANDARD_STREAM:
        yield sys.stdin.buffer
        return
    with reaching(address):
        if is_http(address):
            stream: IO[bytes] = io.BufferedReader(_Download(request(address)))
        elif "://" in absolute(address):
            filesystem, path = filesystem_of(address)  # held: an archive closes with it
            stream = filesystem.open(path, "rb", block_size=4 << 20)
            if (cache := getattr(stream, "cache", None)) is not None:  # it fetches by ranges
                cache.fetcher = retrying(cache.fetcher, address)
        else:
            stream = open(absolute(address), "rb")  # noqa: SIM115
    with stream:
        yield stream


def request(url: str) -> http.client.HTTPResponse:
    """The reply to a GET, with its body unread."""
    try:
        parts = urlsplit(quote(url, safe="%/:=&?~#+!$,;'@()*[]"))
        login, _, host = parts.netloc.rpartition("@")
        get = urllib.request.Request(parts._replace(netloc=host).geturl())
        get.add_header("User-Agent", "covec")
        if login:
            secret = base64.b64encode(unquote(login).encode()).decode()
            get.add_unredirected_header("Authorization", f"Basic {secret}")
        return retrying(_fetch, url)(get)
    except ValueError as error:
        raise http.client.InvalidURL(error) from None


def _fetch(get: urllib.request.Request) -> http.client.HTTPResponse:
    try:
        return urllib.request.urlopen(get, timeout=_HTTP_TIMEOUT)
    except urllib.error.HTTPError as error:
        error.close()
        raise
    except http.client.InvalidURL as error:  # which would pass for a failure of the connection
        raise ValueError(error) from None


class _Download(io.RawIOBase):
    """A reply's body, which fails where http.client would let it end early."""

    def __init__(self, reply: http.client.HTTPResponse) -> None:
        self._reply = reply

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._reply.readinto(buffer)
        if not count and self._reply.length:
            raise ConnectionError("the download stopped early")
        return count

    def close(self) -> None:
        self._reply.close()
        super().close()
