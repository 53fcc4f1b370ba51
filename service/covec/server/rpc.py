"""The gRPC transport: the service of embedding.proto, health checks and reflection."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from covec.contract.errors import BadInputError
from covec.server import ports
from covec.server.core import queries
from covec.server.core.admission import AdmissionControl
from covec.server.core.dispatcher import Dispatcher
from covec.server.core.status import Status, StatusError
from covec.server.settings import Settings
from covec.server.transport import Transport
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits

LIVENESS = "liveness"  # the health service that is SERVING even while versions load

_SERVICE = pb.DESCRIPTOR.services_by_name["EmbeddingService"]
_HEALTH = health_pb2.DESCRIPTOR.services_by_name["Health"]
_REFLECTION = reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"]
_READ_TIMEOUT_FACTOR = (
    30  # × --stall-seconds: the reader of a stream may be at work on the last rows
)

Context = grpc.aio.ServicerContext[Any, Any]
Handler = Callable[[Any, Context], Awaitable[Any]]


def _options(settings: Settings, shared: bool) -> list[tuple[str, int]]:
    stall_ms = min(round(1000 * settings.stall_seconds), 10**8)
    return [
        ("grpc.so_reuseport", int(shared)),
        ("grpc.max_receive_message_length", limits.REQUEST_BYTES),
        ("grpc.server_handshake_timeout_ms", stall_ms),
        # Notice a client that has vanished, and let clients ask the same of us.
        ("grpc.keepalive_time_ms", 3 * stall_ms),
        ("grpc.keepalive_timeout_ms", 2 * stall_ms),
        ("grpc.http2.ping_timeout_ms", 2 * stall_ms),
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ]


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_cert and settings.tls_key):
        return None
    pair = Path(settings.tls_key).read_bytes(), Path(settings.tls_cert).read_bytes()
    authority = Path(settings.tls_client_ca).read_bytes() if settings.tls_client_ca else None
    return grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))


class _Method:
    """One RPC. It is served as if its request were a stream, which is the same on the wire:
    only so does our code run before the request has arrived, to refuse it or to stop waiting."""

    def __init__(self, admission: AdmissionControl, descriptor: Any, handle: Handler) -> None:
        self._admission, self._handle, self._name = admission, handle, descriptor.name
        self._parse = GetMessageClass(descriptor.input_type).FromString
        self._needs_token = (
            admission.settings.token and descriptor.containing_service is not _HEALTH
        )
        self._is_query = (
            descriptor.containing_service is _SERVICE and not descriptor.server_streaming
        )
        self._is_stream = descriptor.client_streaming
        make: Any = grpc.stream_unary_rpc_method_handler
        if descriptor.server_streaming:
            make = grpc.stream_stream_rpc_method_handler
        serialize = GetMessageClass(descriptor.output_type).SerializeToString
        self.handler = make(self._serve, response_serializer=serialize)

    async def _serve(self, _: object, context: Context) -> Any:
        try:
            if self._needs_token:
                headers: Any = context.invocation_metadata()
                self._admission.authorise(self._name, dict(headers).get("authorization", ""))
            if self._is_query:
                self._admission.require_slot(self._name)
            first = await self._first(context)
            asked = self._requests(first, context) if self._is_stream else self._parsed(first)
            return await self._handle(asked, context)
        except StatusError as error:
            await context.abort(grpc.StatusCode[error.status.name], str(error))

    async def _first(self, context: Context) -> Any:
        try:
            with self._admission.arriving():
                async with asyncio.timeout(self._admission.settings.stall_seconds):
                    return await context.read()
        except TimeoutError:
            raise self._admission.stalled(self._name) from None

    async def _requests(self, raw: Any, context: Context) -> AsyncIterator[Any]:
        while raw is not grpc.aio.EOF:
            yield self._parsed(raw)
            raw = await context.read()

    def _parsed(self, raw: Any) -> Any:
        try:
            return self._parse(raw)
        except (DecodeError, TypeError):  # the latter: the call ended without one
            text = f"{self._name} needs a request that follows embedding.proto"
            raise self._admission.refusal(self._name, Status.INVALID_ARGUMENT, text) from None


class GrpcTransport(Transport):
    @contextlib.asynccontextmanager
    async def listening(self) -> AsyncIterator[int]:
        settings, self._dispatcher = self.admission.settings, Dispatcher(self.admission)
        server = grpc.aio.server(options=_options(settings, self.shared))
        self._health = health.aio.HealthServicer()
        for service, handlers in self._handlers().items():
            # Each registered method has its own queue in gRPC's core, so no flood delays a probe.
            server.add_registered_method_handlers(service, handlers)
        address = ports.address(settings.host, settings.port or 0)
        try:
            if credentials := _credentials(settings):
                port = server.add_secure_port(address, credentials)
            else:
                port = server.add_insecure_port(address)
        except RuntimeError:
            raise BadInputError(f"cannot listen on {address}; choose another --port") from None
        await self._health.set(LIVENESS, health_pb2.HealthCheckResponse.SERVING)
        await self._report_readiness()
        reporting = asyncio.create_task(self._report_when_ready())
        await server.start()
        yield port
        reporting.cancel()
        await self._health.enter_graceful_shutdown()
        stopping = asyncio.create_task(server.stop(settings.drain_seconds))
        while not (await asyncio.wait([stopping], timeout=0.05))[0] and self.admission.in_flight:
            pass
        # What remains are health watches and idle streams, which never end.
        await asyncio.gather(server.stop(1), stopping)

    def _handlers(self) -> dict[str, dict[str, "grpc.RpcMethodHandler[Any, Any]"]]:
        reflector = reflection.aio.ReflectionServicer(
            [service.full_name for service in (_SERVICE, _HEALTH, _REFLECTION)]
        )

        async def reflect(requests: AsyncIterator[Any], context: Context) -> None:
            async for reply in reflector.ServerReflectionInfo(requests, context):
                await self._write(reply, context)

        handlers: dict[str, Handler] = {
            **{name: functools.partial(self._answer, name) for name in _SERVICE.methods_by_name},
            "StreamNeighbors": self._stream_neighbors,
            "StreamVocabulary": self._stream_vocabulary,
            "Check": self._check,
            "Watch": self._health.Watch,
            "ServerReflectionInfo": reflect,
        }
        return {
            service.full_name: {
                method.name: _Method(self.admission, method, handlers[method.name]).handler
                for method in service.methods
                if method.name in handlers
            }
            for service in (_SERVICE, _HEALTH, _REFLECTION)
        }

    async def _answer(self, method: str, request: Any, _: Context) -> Any:
        with self.admission.call(method) as call:
            return await self._dispatcher.answer(method, request, call)

    async def _stream_neighbors(self, requests: AsyncIterator[Any], context: Context) -> None:
        async for each in requests:
            with self.admission.call("StreamNeighbors") as call:
                if self.admission.registry.is_stopping:
                    raise StatusError(Status.UNAVAILABLE, "the server is stopping")
                reply = await self._dispatcher.answer("Neighbors", each.request, call)
            await self._write(pb.StreamNeighborsResponse(response=reply), context)

    async def _stream_vocabulary(self, request: Any, context: Context) -> None:
        with self.admission.stream("StreamVocabulary") as call:
            for reply in queries.vocabulary(request, await call.served(request.model)):
                await self._write(reply, context)

    async def _write(self, reply: Any, context: Context) -> None:
        try:
            async with asyncio.timeout(
                _READ_TIMEOUT_FACTOR * self.admission.settings.stall_seconds
            ):
                await context.write(reply)
        except (TimeoutError, grpc.aio.InternalError):  # the latter: the caller has gone
            raise StatusError(Status.DEADLINE_EXCEEDED, "the caller stopped reading") from None

    async def _check(self, request: Any, context: Context) -> Any:
        await self._report_readiness()  # the watchers' report may be a turn of the loop behind
        return await self._health.Check(request, context)

    async def _report_when_ready(self) -> None:
        while not self.admission.registry.is_ready:
            await asyncio.sleep(0.05)
        await self._report_readiness()

    async def _report_readiness(self) -> None:
        status = health_pb2.HealthCheckResponse
        for service in ("", _SERVICE.full_name):
            now = status.SERVING if self.admission.registry.is_ready else status.NOT_SERVING
            await self._health.set(service, now)
