"""A server's stores and settings. They are plain values, which reach its processes as JSON."""

import re
import ssl
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from covec.contract.errors import BadInputError
from covec.settings.declaring import Location
from covec.settings.serving import Serving
from covec.store.files import Store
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


@dataclass(frozen=True, kw_only=True)
class Settings(Serving):
    """`Serving`, with the token and the explorer's options, which have no flag there."""

    token: str | None = field(default=None, repr=False)
    labels: Location | Sequence[Location] | None = None  # each as [NAME=]FILE
    quoting: str | None = None
    columns: str | None = None
    after: str | None = None  # this and `horizon` are for --check, as evaluate takes them
    horizon: str | None = None
    check: Sequence[Location] = ()
    read_only: bool = False  # as `explore` is: new indexes go to the local cache
    header: str | Sequence[str] | None = None  # as `quoting`, for the labels and the checks
    delimiter: str | None = None
    null: Sequence[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.http_port is None and (self.labels or self.check):
            raise BadInputError("--labels and --check are for the explorer; give --http-port too")
        if self.token is not None and not re.fullmatch(limits.TOKEN_PATTERN, self.token):
            raise BadInputError(limits.TOKEN_RULE)

    @property
    def retry_seconds(self) -> float:
        """A failed load is costly, so it is not repeated at every poll."""
        return 30 * self.poll_seconds

    def tls_context(self) -> ssl.SSLContext | None:
        """Checks the files too: gRPC would report a bad one only as a failure to bind the port."""
        if not (self.tls_cert and self.tls_key):
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.tls_cert, self.tls_key, password="")
        except OSError:
            raise BadInputError(
                f"cannot use {self.tls_cert} with {self.tls_key}; "
                "give a PEM certificate and its unencrypted key"
            ) from None
        if self.tls_client_ca:
            try:
                context.load_verify_locations(self.tls_client_ca)
            except OSError:
                raise BadInputError(
                    f"cannot use {self.tls_client_ca}; give the clients' authority as PEM"
                ) from None
            context.verify_mode = ssl.CERT_REQUIRED
        return context
