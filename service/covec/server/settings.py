"""What a server serves, where, and to whom. Plain values, so they reach its processes as JSON."""

import math
import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import grpc

from covec.contract.errors import BadInputError
from covec.store.files import Location, Store
from covec.store.versions import parse_target
from covec.v1 import limits


class Source(NamedTuple):
    name: str
    store: Store
    number: int | None  # None follows the store's current version


def parse_sources(arguments: Iterable[Location]) -> list[Source]:
    """Read each `[NAME=]STORE[@VERSION]`. Without a name, wiki.covec is served as `wiki`."""
    sources: dict[str, Source] = {}
    for argument in arguments:
        named = re.fullmatch(r"([\w.-]+)=(.*)", str(argument), re.ASCII | re.DOTALL)
        store, number = parse_target(named[2] if named else argument)
        stem = store.url.rpartition("/")[2].removesuffix(".covec")
        name = named[1] if named else re.sub(r"[^\w.-]", "_", stem, flags=re.ASCII) or "default"
        if name in sources:
            raise BadInputError(f"two stores would be served as {name!r}; name them: NAME=STORE")
        sources[name] = Source(name, store, number)
    if not sources:
        raise BadInputError("there is nothing to serve; give at least one store")
    return list(sources.values())


@dataclass(frozen=True)
class Settings:
    """The flags of `covec serve`."""

    host: str = "127.0.0.1"
    port: int = 50051
    metrics_port: int | None = None
    wait: bool = False
    poll_seconds: float = 1.0
    drain_seconds: float = 20.0
    max_in_flight: int = 64
    max_pinned: int = 2
    token: str | None = field(default=None, repr=False)
    tls_cert: Location | None = None
    tls_key: Location | None = None
    tls_client_ca: Location | None = None

    def __post_init__(self) -> None:
        for name in ("poll_seconds", "drain_seconds", "max_in_flight", "max_pinned"):
            if not 0 < getattr(self, name) < math.inf:
                raise BadInputError(f"--{name.replace('_', '-')} must be a positive number")
        if not all(0 <= port < 65536 for port in (self.port, self.metrics_port or 0)):
            raise BadInputError("a port is a number from 0 to 65535")
        if self.token is not None and not re.fullmatch(limits.TOKEN_PATTERN, self.token):
            raise BadInputError(limits.TOKEN_RULE)
        if (self.tls_cert or self.tls_key or self.tls_client_ca) and not (
            self.tls_cert and self.tls_key
        ):
            raise BadInputError("TLS needs both --tls-cert and --tls-key")

    @property
    def retry_seconds(self) -> float:
        """A failed load is costly, so it is not repeated at every poll."""
        return 30 * self.poll_seconds

    def credentials(self) -> grpc.ServerCredentials | None:
        if not (self.tls_cert and self.tls_key):
            return None
        # gRPC would report a bad file only as a failure to bind the port.
        trial = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            trial.load_cert_chain(self.tls_cert, self.tls_key, password="")
        except OSError:
            raise BadInputError(
                f"cannot use {self.tls_cert} with {self.tls_key}; "
                "give a PEM certificate and its unencrypted key"
            ) from None
        authority = None
        if self.tls_client_ca:
            try:
                trial.load_verify_locations(self.tls_client_ca)
            except OSError:
                raise BadInputError(
                    f"cannot use {self.tls_client_ca}; give the clients' authority as PEM"
                ) from None
            authority = Path(self.tls_client_ca).read_bytes()
        pair = Path(self.tls_key).read_bytes(), Path(self.tls_cert).read_bytes()
        return grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))
