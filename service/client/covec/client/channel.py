"""Reaching a server: its address, credentials and retries, and what its statuses mean."""

import ipaddress
import json
import os
import re
from pathlib import Path

import grpc

from covec.contract.errors import (
    BadInputError,
    CovecError,
    DamagedStoreError,
    NotFoundError,
    RetryableError,
    SpaceMismatchError,
)
from covec.v1 import limits

File = str | os.PathLike[str]

_TARGET = re.compile(
    r"(?:grpc://)?(?P<host>[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(?P<port>[0-9]{1,5}))?"
    r"(?:/(?P<name>[\w.-]*)(?:@(?P<version>[0-9]{1,9}))?)?",
    re.ASCII,
)

_REFUSED_CERTIFICATE = re.compile(
    "CERTIFICATE_VERIFY_FAILED|Hostname Verification|not in peer cert"
)

_RETRIES = {
    "maxAttempts": 5,
    "initialBackoff": "0.1s",
    "maxBackoff": "1s",
    "backoffMultiplier": 2,
    # A stopping server cancels the calls that it has received and not yet begun.
    "retryableStatusCodes": ["UNAVAILABLE", "CANCELLED"],
}

OPTIONS = [
    (
        "grpc.service_config",
        json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRIES}]}),
    ),
    ("grpc.per_rpc_retry_buffer_size", 2 * limits.REQUEST_BYTES),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.max_receive_message_length", -1),  # the limits on a batch already bound its reply
    ("grpc.use_local_subchannel_pool", 1),  # or all clients would reach the same server process
    # A server that vanishes without closing its connections is noticed within 15 s.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 5_000),
    ("grpc.http2.ping_timeout_ms", 5_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
]

_ERRORS: dict[grpc.StatusCode, type[CovecError]] = {
    grpc.StatusCode.INVALID_ARGUMENT: BadInputError,
    grpc.StatusCode.UNAUTHENTICATED: BadInputError,
    grpc.StatusCode.NOT_FOUND: NotFoundError,
    grpc.StatusCode.FAILED_PRECONDITION: SpaceMismatchError,
    grpc.StatusCode.DATA_LOSS: DamagedStoreError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: RetryableError,
}


def parse_target(target: str) -> tuple[str, str, int | None]:
    """The address, the model's name and the pinned version."""
    match = _TARGET.fullmatch(target)
    if not match or not 0 < (port := int(match["port"] or 50051)) < 65536:
        raise BadInputError(
            f"{target!r} is not a server's address; write grpc://HOST:PORT[/NAME[@VERSION]]"
        )
    version = int(match["version"]) if match["version"] else None
    return f"{match['host']}:{port}", match["name"] or "", version


def options(address: str) -> list[tuple[str, object]]:
    """gRPC sends even loopback calls to $https_proxy, which would reach its own machine."""
    host = address.rpartition(":")[0].strip("[]").lower().removesuffix(".")
    try:
        ip = ipaddress.ip_address(host)
        is_local = ip.is_loopback or ip.is_unspecified  # a server on 0.0.0.0 prints that address
    except ValueError:
        is_local = host.rpartition(".")[2] == "localhost"
    return [*OPTIONS, ("grpc.enable_http_proxy", int(not is_local))]


def bearer(token: str | None) -> tuple[tuple[str, str], ...]:
    if token is None:
        return ()
    if not re.fullmatch(limits.TOKEN_PATTERN, token):
        raise BadInputError(limits.TOKEN_RULE)
    return (("authorization", f"Bearer {token}"),)


def _read_pem(path: File | None) -> bytes | None:
    if path is None:
        return None
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise BadInputError(f"cannot read {path}: {error.strerror}") from None
    if b"-----BEGIN " not in content:
        raise BadInputError(f"{path} is not a PEM file; convert it with openssl")
    return content


def credentials(
    tls: bool, ca: File | None, cert: File | None, key: File | None
) -> grpc.ChannelCredentials | None:
    if (cert is None) != (key is None):
        raise BadInputError("mutual TLS needs both a certificate and its key")
    if not (tls or ca or cert):
        return None
    return grpc.ssl_channel_credentials(_read_pem(ca), _read_pem(key), _read_pem(cert))


class UntrustedServerError(BadInputError, RetryableError):
    """Bad input, with that exit status. Programs for earlier releases catch it as retryable."""


def explain(failure: grpc.RpcError, address: str) -> CovecError:
    """The error that a local model would raise, or one about the connection."""
    code, details = failure.code(), " ".join((failure.details() or "").split())
    if code in _ERRORS:
        return _ERRORS[code](details)
    if code == grpc.StatusCode.UNIMPLEMENTED:
        return CovecError(f"{address} does not know this query; upgrade covec there")
    if code == grpc.StatusCode.DEADLINE_EXCEEDED:
        return RetryableError(f"{address} did not answer in time; retry, or raise the timeout")
    if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
        _, unreached, reason = details.rpartition("last error: ")
        if not unreached:
            return RetryableError(f"{address} is unavailable: {details}")
        reason = re.sub(r"^\w+: ipv[46]:\S+ (Failed to connect to remote host: )?", "", reason)
        if _REFUSED_CERTIFICATE.search(reason):  # which no retry will change
            return UntrustedServerError(
                f"cannot trust the certificate of {address} ({reason}); "
                "check its name and dates, or give its authority as --tls-ca"
            )
        return RetryableError(
            f"cannot reach {address} ({reason}); check that the server runs, and the TLS settings"
        )
    return CovecError(f"{address} answered {code.name}: {details}")
