"""Which failures of a remote store or server are transient, and how they are retried."""

import logging
import math
import os
import random
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

from covec.contract.errors import BadInputError

P = ParamSpec("P")
T = TypeVar("T")

_FIRST_PAUSE = 0.1  # seconds
_LONGEST_PAUSE = 8.0
# Each client library has exceptions of its own, and none may be imported here.
_TRANSIENT_KINDS = re.compile(
    "Connection|Timeout|URLError|HTTPException|HTTPClientError|IncompleteRead|ClientPayloadError"
    "|ServiceRe(quest|sponse)Error"
)
_TRANSIENT_S3_CODES = {
    "SlowDown",
    "RequestTimeout",
    "ConditionalRequestConflict",
    "OperationAborted",
}

# Libraries wrap a failed TLS handshake in a connection error, and some keep only its text.
_TLS_REFUSAL = re.compile(
    r"CERTIFICATE_VERIFY_FAILED|CERTIFICATE_REQUIRED|WRONG_VERSION_NUMBER"
    r"|ALERT_(UNKNOWN_CA|\w*CERTIFICATE)|certificate verify failed"
)

_given_up: dict[str, float] = {}  # when, for each host or bucket

log = logging.getLogger(__name__)


def _chain(error: BaseException | None) -> Iterator[Any]:
    while error is not None:
        yield error
        error = error.__cause__


def _s3_reply(error: Any, part: str, name: str) -> Any:
    reply = getattr(error, "response", None)
    return reply.get(part, {}).get(name) if isinstance(reply, dict) else None


def http_status(error: BaseException) -> int | None:
    """The status of the reply behind an error, if a server sent one."""
    for each in _chain(error):
        own = (getattr(each, name, None) for name in ("status_code", "status", "code"))
        for status in (_s3_reply(each, "ResponseMetadata", "HTTPStatusCode"), *own):
            if isinstance(status, int) and 300 <= status < 600:
                return status
    return None


def is_tls_refusal(error: BaseException) -> bool:
    """Whether a certificate or the protocol was refused, which no retry will change."""
    return any(_TLS_REFUSAL.search(str(each)) for each in _chain(error))


def is_transient(error: BaseException) -> bool:
    """Whether the same request may work later."""
    if is_tls_refusal(error):
        return False
    if any(_s3_reply(each, "Error", "Code") in _TRANSIENT_S3_CODES for each in _chain(error)):
        return True
    if status := http_status(error):
        return status in (408, 429) or (status >= 500 and status != 501)
    kinds = (kind for each in _chain(error) for kind in type(each).__mro__)
    return any(_TRANSIENT_KINDS.search(kind.__name__) for kind in kinds)


def _retry_seconds() -> float:
    given = os.environ.get("COVEC_RETRY_SECONDS") or "30"
    if not re.fullmatch(r"[0-9]+\.?[0-9]*", given):
        raise BadInputError(f"COVEC_RETRY_SECONDS must be a number of seconds, not {given!r}")
    return float(given)


def retrying(call: Callable[P, T], url: str) -> Callable[P, T]:
    """`call`, repeated with growing pauses while its failure is transient. It must be idempotent.

    The time that a client library spends on retries of its own counts toward the limit.
    """
    place = re.sub(r"(://)(?:[^/@]*@)?([^/?]*).*", r"\1\2", url)

    def with_retries(*args: P.args, **kwargs: P.kwargs) -> T:
        started, pause = time.monotonic(), _FIRST_PAUSE
        while True:
            try:
                return call(*args, **kwargs)
            except Exception as error:
                if not is_transient(error):
                    raise
                now, limit = time.monotonic(), _retry_seconds()
                # After an outage, each step of the cleanup must not retry for the full time again.
                is_known = now - _given_up.get(place, -math.inf) < limit
                if is_known or now - started >= limit:
                    if not is_known:
                        _given_up[place] = now
                    raise
                if pause == 4 * _FIRST_PAUSE:
                    log.warning("%s is failing; trying again for up to %g s", place, limit)
                time.sleep(min(pause * random.uniform(0.5, 1), started + limit - now))
                pause = min(2 * pause, _LONGEST_PAUSE)

    return with_retries


class RetryingFileSystem:
    """An fsspec file system whose every method is `retrying`."""

    def __init__(self, filesystem: Any, url: str) -> None:
        self.bare, self._url = filesystem, url

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.bare, name)
        return retrying(found, self._url) if callable(found) else found
