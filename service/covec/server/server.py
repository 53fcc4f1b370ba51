"""One process's server: the port, the services on it, and their life from start to drain."""

import contextlib
import ipaddress
import logging
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from os import PathLike
from typing import Any, NamedTuple, Self

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from covec.contract.errors import BadInputError, DamagedStoreError
from covec.server import ports
from covec.server.follower import Follower
from covec.server.gate import SERVICE, Gate
from covec.server.servicer import Servicer
from covec.server.settings import Settings, Source, parse_sources
from covec.server.telemetry import Metrics, exposing, fields
from covec.store.files import Location
from covec.store.versions import open_version
from covec.v1 import embedding_pb2_grpc, limits

LIVENESS = "liveness"  # the health service that is SERVING even while versions load

log = logging.getLogger(__name__)


class Running(NamedTuple):
    address: str
    metrics_url: str | None
    ready: Future[None]  # done when every model is loaded, or one cannot be


def check_sources(sources: list[Source], settings: Settings) -> None:
    """Report a mistyped path before anything listens."""
    if not settings.wait:
        for source in sources:
            with contextlib.suppress(DamagedStoreError):  # an earlier version may yet serve
                open_version(source.store, source.number)


def announce(host: str, port: int, metrics_url: str | None, settings: Settings) -> None:
    log.info("listening", extra=fields(address=ports.address(host, port), metrics=metrics_url))
    if not ipaddress.ip_address(host).is_loopback:
        if not (settings.token or settings.tls_client_ca):
            log.warning("anyone who reaches this port can read the models; see --token-file")
        elif not settings.tls_cert:
            log.warning("the token travels in the clear; see --tls-cert")


class Replica:
    """The stores' followers and a gRPC server in front of them. `shared` is for one of several
    processes on a port."""

    def __init__(self, sources: list[Source], settings: Settings, *, shared: bool = False) -> None:
        self._settings = settings
        self._credentials = settings.credentials()
        self.metrics = Metrics()
        self.ready: Future[None] = Future()
        self._stopping = threading.Event()
        self._report_lock = threading.Lock()
        self._followers = [Follower(each, settings, self.metrics, shared) for each in sources]
        servicer = Servicer(self._followers, self.metrics, lambda: self._gate.turn())
        self._gate: Gate = Gate(settings, self.metrics, servicer.model_of)
        self._health = health.HealthServicer()
        self._server = grpc.server(
            ThreadPoolExecutor(16, "covec-health"),
            interceptors=[self._gate],
            options=[
                ("grpc.so_reuseport", int(shared)),
                ("grpc.max_receive_message_length", limits.REQUEST_BYTES),
            ],
        )
        embedding_pb2_grpc.add_EmbeddingServiceServicer_to_server(servicer, self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        services = (SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME)
        reflection.enable_server_reflection(services, self._server)
        self._health.set(LIVENESS, health_pb2.HealthCheckResponse.SERVING)
        self._report()

    def listen(self, host: str, port: int) -> int:
        address = ports.address(host, port)
        try:
            if self._credentials:
                port = self._server.add_secure_port(address, self._credentials)
            else:
                port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise BadInputError(f"cannot listen on {address}; choose another --port") from None
        self._server.start()
        return port

    def follow(self) -> None:
        for follower in self._followers:
            threading.Thread(
                target=follower.follow,
                args=[self._stopping, self._report],
                name=f"covec-follow-{follower.name}",
                daemon=True,  # stopping must not wait for an index to be built
            ).start()

    def drain(self) -> None:
        """Take no more calls, and let those in flight finish."""
        self._stopping.set()
        self._health.enter_graceful_shutdown()
        stopped = self._server.stop(self._settings.drain_seconds)
        while not stopped.wait(0.05) and self._gate.in_flight:
            pass
        self._server.stop(1).wait()  # what remains are health watches, which never end
        self._gate.close()

    def _report(self) -> None:
        with self._report_lock:
            self.metrics.in_flight.set(self._gate.in_flight)
            if self.ready.done():  # a loaded model is never without a version again
                return
            missing = [follower for follower in self._followers if follower.current is None]
            status = health_pb2.HealthCheckResponse
            for service in ("", SERVICE):
                self._health.set(service, status.NOT_SERVING if missing else status.SERVING)
            troubles = [follower.trouble for follower in missing if follower.trouble]
            if not missing:
                self.ready.set_result(None)
            elif troubles and not self._settings.wait:
                self.ready.set_exception(troubles[0])


@contextlib.contextmanager
def serving(sources: list[Source], settings: Settings) -> Iterator[Running]:
    check_sources(sources, settings)
    with ports.claim(settings.host, settings.port) as held:
        host = held.getsockname()[0]
    replica = Replica(sources, settings)
    with exposing(replica.metrics.registry, host, settings.metrics_port) as metrics_url:
        try:
            port = replica.listen(host, settings.port)
            announce(host, port, metrics_url, settings)
            replica.follow()
            yield Running(ports.address(host, port), metrics_url, replica.ready)
        finally:
            replica.drain()


class Server:
    """Serves stores from this process, within a `with` block:

        with Server(["wiki.covec"], port=0) as server:
            Client(server.address).neighbors("paris")

    A store is `[NAME=]STORE[@VERSION]`, and the settings are the flags of `covec serve`.
    Entering returns once every model is loaded or, with `wait=True`, once the port is open.
    """

    address: str
    metrics_url: str | None

    def __init__(self, stores: Iterable[Location], **settings: Any) -> None:
        self._sources = parse_sources([stores] if isinstance(stores, str | PathLike) else stores)
        self._settings = Settings(**settings)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            running = stack.enter_context(serving(self._sources, self._settings))
            if not self._settings.wait:
                running.ready.result()
            self.address, self.metrics_url = running.address, running.metrics_url
            self._open = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()
