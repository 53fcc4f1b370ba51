"""Admission control for every transport: a call's token, its slot, its threads and its metrics.

A call takes one of the `max_in_flight` slots only once its request has arrived, and a thread only
while it computes, so a peer that stalls holds neither.
"""

import asyncio
import contextlib
import hmac
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

from covec.model.cancellation import run_cancellable
from covec.server.core.registry import Registry
from covec.server.core.served import Served
from covec.server.core.status import Status, StatusError, explained
from covec.server.core.threads import ThreadPools
from covec.server.settings import Settings
from covec.server.telemetry import Metrics, fields
from covec.v1 import embedding_pb2 as pb

T = TypeVar("T")

_DISCONNECT_POLL_SECONDS = 0.1

log = logging.getLogger(__name__)


class Call:
    """One request, from its admission to its answer. Any error leaves it as a `StatusError`."""

    def __init__(
        self,
        admission: "AdmissionControl",
        method: str,
        slots: set["Call"],
        is_disconnected: "IsDisconnected | None",
    ) -> None:
        self._admission, self._method, self._slots, self._is_disconnected = (
            admission,
            method,
            slots,
            is_disconnected,
        )
        self._model, self._arrival = "", time.perf_counter()
        self._ended: threading.Event | None = None  # made when its first thread needs it

    def __enter__(self) -> Self:
        self._admission.require_slot(self._method, self._slots)
        self._slots.add(self)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._slots.discard(self)
        if self._ended:
            self._ended.set()  # nobody waits for any work that still runs
        if error is None:
            self._record("OK")
        elif isinstance(error, Exception):
            failure = explained(error)
            self._record(failure.status.name)
            if failure is not error:
                raise failure from None
        else:  # its task was cancelled, since the caller stopped waiting
            self._record(Status.DEADLINE_EXCEEDED.name)

    async def served(self, spec: pb.ModelSpec) -> Served:
        self._model = self._admission.registry.label(spec.name)
        return await self._admission.registry.served(spec)

    def release_slot(self) -> None:
        """For a call that will be answered in the loop's next turn, and so keeps nobody waiting."""
        self._slots.discard(self)

    def count(self, items: int, misses: int) -> None:
        self._admission.metrics.items(self._method, self._model).inc(items)
        if misses:
            self._admission.metrics.misses(self._method, self._model).inc(misses)

    async def check_connected(self) -> None:
        if self._is_disconnected and await self._is_disconnected():
            raise StatusError(Status.DEADLINE_EXCEEDED, "the caller stopped waiting")

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        return await self._run(self._admission.pools.short, work, arguments)

    async def in_bulk_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        """For long work, such as a slice of a batch of searches."""
        pools = self._admission.pools
        is_overloaded = 2 * self._admission.working > self._admission.settings.max_in_flight
        return await self._run(pools.overloaded if is_overloaded else pools.bulk, work, arguments)

    async def _run(self, pool: ThreadPoolExecutor, work: Callable[..., T], arguments: Any) -> T:
        """The work stops at its next `check_cancelled` once this call has ended."""
        self._ended = self._ended or threading.Event()
        done = asyncio.get_running_loop().run_in_executor(
            pool, run_cancellable, self._ended, work, *arguments
        )
        try:
            while self._is_disconnected and not done.done():
                if not (await asyncio.wait([done], timeout=_DISCONNECT_POLL_SECONDS))[0]:
                    await self.check_connected()
            return await done
        finally:
            done.cancel()

    def _record(self, code: str) -> None:
        method, model, seconds = self._method, self._model, time.perf_counter() - self._arrival
        self._admission.metrics.requests(method, model, code).inc()
        self._admission.metrics.seconds(method, model).observe(seconds)
        if log.isEnabledFor(logging.DEBUG):
            entry = fields(method=method, model=model, code=code, seconds=round(seconds, 6))
            log.debug("request", extra=entry)


IsDisconnected = Callable[[], Awaitable[bool]]


class AdmissionControl:
    """The transports share one, each from its own event loop."""

    def __init__(self, registry: Registry, settings: Settings, metrics: Metrics) -> None:
        self.registry, self.settings, self.metrics = registry, settings, metrics
        self._token = settings.token and settings.token.encode()
        self._arriving: set[object] = set()
        self._calls: set[Call] = set()
        self._streams: set[Call] = set()
        self.pools = ThreadPools()

    @property
    def in_flight(self) -> int:
        return len(self._arriving) + len(self._calls) + len(self._streams)

    @property
    def working(self) -> int:
        return len(self._calls)

    def report(self) -> None:
        self.metrics.in_flight.set(self.in_flight)

    def authorise(self, method: str, header: str) -> None:
        """Check the value of a request's `authorization` header."""
        if not self._token:
            return
        scheme, _, given = header.partition(" ")
        is_right = hmac.compare_digest(given.encode(errors="replace"), self._token)
        if not (is_right and scheme.lower() == "bearer"):
            text = "the server needs a bearer token, and this one is missing or wrong"
            raise self.refusal(method, Status.UNAUTHENTICATED, text)

    def require_slot(self, method: str, slots: set[Call] | None = None) -> None:
        """A transport may ask before it reads a request, which makes a refusal cheaper."""
        if len(self._calls if slots is None else slots) >= (limit := self.settings.max_in_flight):
            text = f"the server is at its limit of {limit} such requests; retry later"
            raise self.refusal(method, Status.RESOURCE_EXHAUSTED, text)

    def refusal(self, method: str, status: Status, text: str) -> StatusError:
        """Count a request that ends before it is admitted."""
        self.metrics.requests(method, "", status.name).inc()
        return StatusError(status, text)

    def stalled(self, method: str) -> StatusError:
        text = f"the request did not arrive within {self.settings.stall_seconds:g} s of its start"
        return self.refusal(method, Status.DEADLINE_EXCEEDED, text)

    @contextlib.contextmanager
    def arriving(self) -> Iterator[None]:
        """Note a request that is on its way, so that a stopping server waits for it."""
        self._arriving.add(mark := object())
        try:
            yield
        finally:
            self._arriving.discard(mark)

    def call(self, method: str, is_disconnected: IsDisconnected | None = None) -> Call:
        """`is_disconnected` is for a transport that cancels no task when a caller leaves."""
        return Call(self, method, self._calls, is_disconnected)

    def stream(self, method: str) -> Call:
        """A call that lasts as long as its reader likes, so it takes no query's slot."""
        return Call(self, method, self._streams, None)
