"""The two clients. They differ only in how they wait for the replies of an exchange."""

import contextlib
import functools
import itertools
import math
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterable, Iterator
from typing import Any, Concatenate, ParamSpec, Self

import grpc

from covec.client import channel, queries, searches
from covec.client.channel import File
from covec.client.exchanges import Exchange, T, unsendable
from covec.client.queries import Rows
from covec.client.searches import Query
from covec.client.streams import NeighborStream, awaited
from covec.contract.answers import Fault, Hits
from covec.contract.errors import BadInputError, CovecError
from covec.contract.scope import DEFAULT_K, showing_filters
from covec.v1 import embedding_pb2 as pb
from covec.v1.embedding_pb2_grpc import EmbeddingServiceStub

P = ParamSpec("P")


class _Connection:
    _grpc: Any  # the module that opens channels

    def __init__(
        self,
        target: str,
        *,
        timeout: float | None = 30.0,
        expected_space: str | None = None,
        token: str | None = None,
        tls: bool = False,
        tls_ca: File | None = None,
        tls_cert: File | None = None,
        tls_key: File | None = None,
    ) -> None:
        """`target` is HOST:PORT or grpc://HOST:PORT[/NAME[@VERSION]]. It connects on first use.

        `timeout` is each request's deadline in seconds, retries included. With `expected_space`,
        a version in another space raises SpaceMismatchError. `tls` trusts the usual public
        authorities and `tls_ca` your own; `tls_cert` and `tls_key` identify this client.
        """
        if timeout is not None and not 0 < timeout < math.inf:
            raise BadInputError("the timeout must be a positive number of seconds")
        self._address, name, version = channel.parse_target(target)
        self._spec = pb.ModelSpec(name=name, version=version, expected_space=expected_space or "")
        self._timeout, self._metadata = timeout, channel.bearer(token)
        url, options = f"dns:///{self._address}", channel.options(self._address)
        if credentials := channel.credentials(tls, tls_ca, tls_cert, tls_key):
            self._channel = self._grpc.secure_channel(url, credentials, options)
        else:
            self._channel = self._grpc.insecure_channel(url, options)
        self._stub = EmbeddingServiceStub(self._channel)

    def _call(self, request: Any) -> Any:
        rpc = getattr(self._stub, type(request).__name__.removesuffix("Request"))
        return rpc(request, timeout=self._timeout, metadata=self._metadata)

    def _stream(self, unit: bool, words_only: bool, timeout: float | None) -> Any:
        request = pb.StreamVocabularyRequest(model=self._spec, unit=unit, words_only=words_only)
        return self._stub.StreamVocabulary(request, timeout=timeout, metadata=self._metadata)

    def _explain(self, error: Exception) -> Exception:
        if isinstance(error, grpc.RpcError):
            return channel.explain(error, self._address)
        return error if isinstance(error, CovecError) else unsendable(error)

    @contextlib.contextmanager
    def _ending(self, call: Any) -> Iterator[None]:
        """For reading a stream, which the reader may abandon."""
        try:
            yield
        except grpc.RpcError as error:
            raise self._explain(error) from None
        finally:
            call.cancel()

    def _neighbor_stream(self, given: object, k: int, **options: Any) -> NeighborStream:
        if isinstance(given, str):
            raise BadInputError("queries must be a list, not one str")
        try:
            return NeighborStream(self._spec, k, **options)
        except ValueError as error:
            raise self._explain(error) from None


def _blocking(
    query: Callable[Concatenate[pb.ModelSpec, P], Exchange[T]],
) -> Callable[Concatenate[_Connection, P], T]:
    @functools.wraps(query)
    def method(self: _Connection, /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            exchange, reply = query(self._spec, *args, **kwargs), None
            while True:
                reply = self._call(exchange.send(reply))
        except StopIteration as end:
            return end.value
        except (grpc.RpcError, ValueError, TypeError) as error:
            raise self._explain(error) from None

    return method


def _awaiting(
    query: Callable[Concatenate[pb.ModelSpec, P], Exchange[T]],
) -> Callable[Concatenate[_Connection, P], Coroutine[Any, Any, T]]:
    @functools.wraps(query)
    async def method(self: _Connection, /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            exchange, reply = query(self._spec, *args, **kwargs), None
            while True:
                reply = await self._call(exchange.send(reply))
        except StopIteration as end:
            return end.value
        except (grpc.RpcError, ValueError, TypeError) as error:
            raise self._explain(error) from None

    return method


@showing_filters
class Client(_Connection):
    """A served model, with the queries of `covec.model.Model`. Threads may share one."""

    _grpc = grpc

    lookup = _blocking(queries.lookup)
    neighbors = _blocking(searches.neighbors)
    neighbors_batch = _blocking(searches.neighbors_batch)
    analogy = _blocking(searches.analogy)
    analogy_batch = _blocking(searches.analogy_batch)
    predict = _blocking(searches.predict)
    predict_batch = _blocking(searches.predict_batch)
    search = _blocking(searches.search)
    search_batch = _blocking(searches.search_batch)
    similarity = _blocking(queries.similarity)
    similarity_batch = _blocking(queries.similarity_batch)
    embed = _blocking(queries.embed)
    infer = _blocking(queries.infer)
    suggest = _blocking(queries.suggest)
    info = _blocking(queries.info)
    models = _blocking(queries.models)

    def vocabulary(
        self, *, unit: bool = False, words_only: bool = False, timeout: float | None = 3600.0
    ) -> Iterator[Rows]:
        """All words and vectors of one version, in order. `timeout` is for the whole stream."""
        call = self._stream(unit, words_only, timeout)
        with self._ending(call):
            yield from map(queries.rows, call)

    def neighbors_stream(
        self,
        queries: Iterable[Query],
        k: int = DEFAULT_K,
        *,
        timeout: float | None = None,
        **options: Any,
    ) -> Iterator[Hits | Fault]:
        """`neighbors` for each query as it comes, over one call, with a query's own error in place
        of its hits. It takes the filters of `neighbors`; `timeout` is for the whole stream."""
        stream, rest = self._neighbor_stream(queries, k, **options), iter(queries)
        first = list(itertools.islice(rest, 1))  # a server does not wait long for a first request

        def requests() -> Iterator[pb.StreamNeighborsRequest]:
            try:
                yield from map(stream.request, itertools.chain(first, rest))
            except Exception as error:
                stream.failure = error

        call = self._stub.StreamNeighbors(requests(), timeout=timeout, metadata=self._metadata)
        with self._ending(call):
            yield from map(stream.outcome, call)
        if stream.failure:
            raise stream.failure

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@showing_filters
class AsyncClient(_Connection):
    """`Client` for asyncio. Create it within the event loop that will use it."""

    _grpc = grpc.aio

    lookup = _awaiting(queries.lookup)
    neighbors = _awaiting(searches.neighbors)
    neighbors_batch = _awaiting(searches.neighbors_batch)
    analogy = _awaiting(searches.analogy)
    analogy_batch = _awaiting(searches.analogy_batch)
    predict = _awaiting(searches.predict)
    predict_batch = _awaiting(searches.predict_batch)
    search = _awaiting(searches.search)
    search_batch = _awaiting(searches.search_batch)
    similarity = _awaiting(queries.similarity)
    similarity_batch = _awaiting(queries.similarity_batch)
    embed = _awaiting(queries.embed)
    infer = _awaiting(queries.infer)
    suggest = _awaiting(queries.suggest)
    info = _awaiting(queries.info)
    models = _awaiting(queries.models)

    async def vocabulary(
        self, *, unit: bool = False, words_only: bool = False, timeout: float | None = 3600.0
    ) -> AsyncIterator[Rows]:
        """All words and vectors of one version, in order. `timeout` is for the whole stream."""
        call = self._stream(unit, words_only, timeout)
        with self._ending(call):
            async for reply in call:
                yield queries.rows(reply)

    async def neighbors_stream(
        self,
        queries: Iterable[Query] | AsyncIterable[Query],
        k: int = DEFAULT_K,
        *,
        timeout: float | None = None,
        **options: Any,
    ) -> AsyncIterator[Hits | Fault]:
        """`neighbors` for each query as it comes, over one call, with a query's own error in place
        of its hits. It takes the filters of `neighbors`; `timeout` is for the whole stream."""
        stream, rest = self._neighbor_stream(queries, k, **options), awaited(queries)
        try:
            first = await anext(rest)  # a server does not wait long for a first request
        except StopAsyncIteration:
            return

        async def requests() -> AsyncIterator[pb.StreamNeighborsRequest]:
            try:
                yield stream.request(first)
                async for query in rest:
                    yield stream.request(query)
            except Exception as error:
                stream.failure = error

        rpc: Any = self._stub.StreamNeighbors
        call = rpc(requests(), timeout=timeout, metadata=self._metadata)
        with self._ending(call):
            async for reply in call:
                yield stream.outcome(reply)
        if stream.failure:
            raise stream.failure

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
