"""What surrounds every call: its token, its place in the queue, its status and its metrics.

Queries and streams have threads of their own, and refusals need none. The server's default threads
are thus left to health checks and reflection, which answer however long the queue is.
"""

import contextlib
import contextvars
import hmac
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NoReturn

import faiss
import grpc

from covec.contract.errors import (
    BadInputError,
    DamagedStoreError,
    NotFoundError,
    RetryableError,
    SpaceMismatchError,
    StoreError,
)
from covec.server.settings import Settings
from covec.server.telemetry import Metrics, fields
from covec.v1 import embedding_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["EmbeddingService"].full_name
QUERY_THREADS = max(8, os.cpu_count() or 1)  # enough that slow searches do not hold up lookups
STREAMS = 4

Turn = contextlib.AbstractContextManager[object]
NO_WAIT = contextlib.nullcontext()

_HEALTH = "/grpc.health.v1.Health/"
_Code = grpc.StatusCode
_arrival: contextvars.ContextVar[float] = contextvars.ContextVar("arrival")

log = logging.getLogger(__name__)


class StatusError(Exception):
    """A status, with text that was written for the caller."""

    def __init__(self, code: grpc.StatusCode, text: str) -> None:
        super().__init__(text)
        self.code = code


class _Pool(ThreadPoolExecutor):
    def __init__(self, name: str, threads: int, places: int) -> None:
        # Requests are the unit of parallelism, and OpenMP's setting is per thread.
        super().__init__(threads, f"covec-{name}", faiss.omp_set_num_threads, (1,))
        self.places = places
        self.pending: set[Future[Any]] = set()

    def submit(self, *call: Any) -> Future[Any]:  # type: ignore[override]
        # Counted here, since gRPC never calls the handler of a call that expired in the queue.
        future = super().submit(*call)
        self.pending.add(future)
        future.add_done_callback(self.pending.discard)
        return future


class _AtOnce(ThreadPoolExecutor):
    """Runs a call on the thread that admits it. For refusals, which must never queue."""

    def submit(self, function: Any, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        future: Future[Any] = Future()
        future.set_result(function(*arguments))
        return future


def _run_in(pool: ThreadPoolExecutor, behaviour: Any) -> Any:
    behaviour.experimental_thread_pool = pool  # as gRPC's own health service does
    return behaviour


def _status(error: Exception) -> tuple[grpc.StatusCode, str]:
    match error:
        case StatusError():
            return error.code, str(error)
        case NotFoundError():
            return _Code.NOT_FOUND, str(error)
        case BadInputError():
            return _Code.INVALID_ARGUMENT, str(error)
        case SpaceMismatchError():
            return _Code.FAILED_PRECONDITION, str(error)
    # The text of any other error may hold paths, so it goes to the log alone.
    log.error("a request failed", exc_info=error)
    match error:
        case DamagedStoreError():
            return _Code.DATA_LOSS, "the version is damaged"
        case StoreError() | RetryableError():
            return _Code.UNAVAILABLE, "the store cannot be read at present"
    return _Code.INTERNAL, "internal error; the server's log has the cause"


class Gate(grpc.ServerInterceptor):
    def __init__(
        self, settings: Settings, metrics: Metrics, model_of: Callable[[Any], str]
    ) -> None:
        """`model_of` gives the name of the model that a request is for, or "" if there is none."""
        self._token = settings.token and settings.token.encode()
        self._metrics, self._model_of = metrics, model_of
        self._queries = _Pool("query", QUERY_THREADS, settings.max_in_flight)
        self._streams = _Pool("stream", STREAMS, STREAMS)
        self._refusals = _AtOnce()
        self._turns = threading.Semaphore(1 if (os.cpu_count() or 1) <= 2 else 2)
        self._routes: dict[str, tuple[_Pool, Any]] = {}

    @property
    def in_flight(self) -> int:
        return len(self._queries.pending) + len(self._streams.pending)

    def turn(self) -> Turn:
        """What a batch of searches holds while it works. Near the limit, few work at once.

        Each busy thread takes the GIL ahead of the one that admits calls, which would fall so
        far behind that refusals and health checks came late.
        """
        queries = self._queries
        return self._turns if 2 * len(queries.pending) > queries.places else NO_WAIT

    def close(self) -> None:
        for pool in (self._queries, self._streams):
            pool.shutdown(wait=False, cancel_futures=True)

    def intercept_service(self, continuation: Callable[[Any], Any], details: Any) -> Any:
        # gRPC admits calls from one thread, so nothing comes between the count and the submit.
        path = details.method
        if path.startswith(_HEALTH):  # probes carry no token
            return continuation(details)
        if path not in self._routes:
            handler = continuation(details)
            if handler is None:
                return None
            if path.startswith(f"/{SERVICE}/"):
                self._routes[path] = self._route(path.rpartition("/")[2], handler)
        if self._token and not self._has_token(details.invocation_metadata, self._token):
            text = "the server needs a bearer token, and this one is missing or wrong"
            return self._refusal(path, _Code.UNAUTHENTICATED, text)
        if path not in self._routes:
            return continuation(details)
        pool, handler = self._routes[path]
        if len(pool.pending) >= pool.places:
            text = f"the server is at its limit of {pool.places} such requests; retry later"
            return self._refusal(path, _Code.RESOURCE_EXHAUSTED, text)
        _arrival.set(time.perf_counter())
        return handler

    @staticmethod
    def _has_token(metadata: Any, token: bytes) -> bool:
        header = next((value for key, value in metadata if key == "authorization"), "")
        scheme, _, given = header.partition(" ")
        return hmac.compare_digest(given.encode(errors="replace"), token) and (
            scheme.lower() == "bearer"
        )

    def _refusal(self, path: str, code: grpc.StatusCode, text: str) -> Any:
        self._metrics.requests(path.rpartition("/")[2], "", code.name).inc()
        # As a streaming handler it answers without waiting for the request's body.
        return grpc.stream_stream_rpc_method_handler(
            _run_in(self._refusals, lambda _, context: context.abort(code, text))
        )

    def _route(self, method: str, handler: Any) -> tuple[_Pool, Any]:
        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            try:
                reply = handler.unary_unary(request, context)
            except Exception as error:
                self._fail(method, request, context, error)
            self._record(method, request, _Code.OK)
            return reply

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            try:
                yield from handler.unary_stream(request, context)
            except Exception as error:
                self._fail(method, request, context, error)
            except GeneratorExit:
                self._metrics.requests(method, self._model_of(request), _Code.CANCELLED.name).inc()
                raise
            self._record(method, request, _Code.OK)

        if handler.response_streaming:
            return self._streams, handler._replace(unary_stream=_run_in(self._streams, stream))
        return self._queries, handler._replace(unary_unary=_run_in(self._queries, answer))

    def _fail(
        self, method: str, request: Any, context: grpc.ServicerContext, error: Exception
    ) -> NoReturn:
        code, text = _status(error)
        self._record(method, request, code)
        # A status travels in headers, which clients limit to 8 KiB once percent-encoded.
        context.abort(code, text.encode()[:600].decode(errors="ignore"))

    def _record(self, method: str, request: Any, code: grpc.StatusCode) -> None:
        model, seconds = self._model_of(request), time.perf_counter() - _arrival.get()
        self._metrics.requests(method, model, code.name).inc()
        self._metrics.seconds(method, model).observe(seconds)
        if log.isEnabledFor(logging.DEBUG):
            entry = fields(method=method, model=model, code=code.name, seconds=round(seconds, 6))
            log.debug("request", extra=entry)
