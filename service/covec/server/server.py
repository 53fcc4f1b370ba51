"""One process's server: its ports, the transports on them, and their life from start to drain."""

import contextlib
import dataclasses
import ipaddress
import logging
import socket
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from os import PathLike
from typing import Any, NamedTuple, Self

from covec.contract.errors import BadInputError, DamagedStoreError
from covec.server import ports
from covec.server.core.admission import AdmissionControl
from covec.server.core.registry import Registry
from covec.server.settings import Settings, Source, parse_sources
from covec.server.telemetry import Metrics, exposing, fields
from covec.server.transport import Transport
from covec.settings.declaring import Location
from covec.store.versions import open_version

log = logging.getLogger(__name__)


class Running(NamedTuple):
    address: str  # gRPC's HOST:PORT; empty without that transport
    http_url: str | None
    metrics_url: str | None
    ready: Future[None]  # done when every model is loaded, or one cannot be

    @property
    def urls(self) -> list[str]:
        return [url for url in (self.address and f"grpc://{self.address}", self.http_url) if url]


def check_sources(sources: list[Source], settings: Settings) -> None:
    """Report a mistyped path or name before anything listens."""
    names = [source.name for source in sources]
    if unknown := settings.poolings.keys() - {"", *names}:
        raise BadInputError(
            f"--openai-pooling names {min(unknown)!r}, but the models are: {', '.join(names)}"
        )
    if not settings.wait:
        for source in sources:
            with contextlib.suppress(DamagedStoreError):  # an earlier version may yet serve
                open_version(source.store, source.number)


@contextlib.contextmanager
def claiming(settings: Settings, *, for_children: bool = False) -> Iterator[Settings]:
    """Hold the ports. Gives the settings with the address and the ports that were found."""
    with contextlib.ExitStack() as stack:
        for name, port in (("port", settings.port), ("http_port", settings.http_port)):
            if port is None:
                continue
            flag = f"--{name.replace('_', '-')}"
            held = stack.enter_context(ports.claim(settings.host, port, flag))
            if for_children:  # the claim has shown that no other server is here
                held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            found = dict(zip(("host", name), held.getsockname(), strict=False))
            settings = dataclasses.replace(settings, **found)
        yield settings


def announced(settings: Settings, metrics_url: str | None, ready: Future[None]) -> Running:
    host, scheme = settings.host, "https" if settings.tls_cert else "http"
    address = ports.address(host, settings.port) if settings.port else ""
    url = f"{scheme}://{ports.address(host, settings.http_port)}" if settings.http_port else None
    log.info("listening", extra=fields(address=address, http=url, metrics=metrics_url))
    if not ipaddress.ip_address(host).is_loopback:
        if not (settings.token or settings.tls_client_ca):
            log.warning("anyone who reaches this port can read the models; see --token-file")
        elif not settings.tls_cert:
            log.warning("the token travels in the clear; see --tls-cert")
    return Running(address, url, metrics_url, ready)


class Replica:
    """The models and their transports. `shared` is for one of several processes on the
    same ports."""

    def __init__(self, sources: list[Source], settings: Settings, *, shared: bool = False) -> None:
        settings.tls_context()
        self._settings, self._shared = settings, shared
        self.metrics = Metrics()
        self._registry = Registry(sources, settings, self.metrics, mapped=shared)
        self._admission = AdmissionControl(self._registry, settings, self.metrics)
        self._transports: list[Transport] = []
        self.ready = self._registry.ready

    def listen(self) -> Settings:
        """Gives the settings with the ports that were taken."""
        settings = self._settings
        # Each transport is imported only when it is asked for.
        if settings.port is not None:
            from covec.server.rpc import GrpcTransport

            settings = dataclasses.replace(settings, port=self._start(GrpcTransport))
        if settings.http_port is not None:
            from covec.server.http.listener import HttpTransport

            settings = dataclasses.replace(settings, http_port=self._start(HttpTransport))
        return settings

    def follow(self) -> None:
        self._registry.follow(self._admission.report)

    def drain(self) -> None:
        """Take no more calls, and let those in flight finish."""
        self._registry.stop()
        for transport in self._transports:
            transport.stop()
        for transport in self._transports:
            transport.join()
        self._admission.pools.close()

    def _start(self, kind: type[Transport]) -> int:
        transport = kind(self._admission, self._shared)
        port = transport.start()
        self._transports.append(transport)
        return port


@contextlib.contextmanager
def serving(sources: list[Source], settings: Settings) -> Iterator[Running]:
    check_sources(sources, settings)
    with claiming(settings) as found:  # port 0 stays, as another program could take this one
        settings = dataclasses.replace(settings, host=found.host)
    replica = Replica(sources, settings)
    with exposing(replica.metrics.registry, settings.host, settings.metrics_port) as metrics_url:
        try:
            running = announced(replica.listen(), metrics_url, replica.ready)
            replica.follow()
            yield running
        finally:
            replica.drain()


class Server:
    """Serves stores from this process, within a `with` block:

        with Server(["wiki.covec"], port=0) as server:
            Client(server.address).neighbors("paris")

    A store is `[NAME=]STORE[@VERSION]`, and the settings are the flags of `covec serve`.
    Entering returns once every model is loaded or, with `wait=True`, once the ports are open.
    """

    address: str
    http_url: str | None
    metrics_url: str | None

    def __init__(self, stores: Iterable[Location], **settings: Any) -> None:
        self._sources = parse_sources([stores] if isinstance(stores, str | PathLike) else stores)
        self._settings = Settings(**settings)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            running = stack.enter_context(serving(self._sources, self._settings))
            if not self._settings.wait:
                running.ready.result()
            self.address, self.http_url, self.metrics_url, _ = running
            self._open = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()
