"""Many searches on one call: the messages of `neighbors_stream`, for both clients."""

import collections
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from typing import Any, Unpack

from covec.client.exchanges import each_or_fault, require_revision
from covec.client.searches import Query, neighbors_query, outcomes_of, request_of, word_result
from covec.contract.answers import Fault, Hits
from covec.contract.errors import BadInputError
from covec.contract.scope import Filters, Scope
from covec.v1 import embedding_pb2 as pb


class NeighborStream:
    """Makes a request of each query, and then an outcome of each reply."""

    def __init__(
        self, spec: pb.ModelSpec, k: int, *, spelling: bool = False, **filters: Unpack[Filters]
    ) -> None:
        self._shared = request_of(
            pb.NeighborsRequest, spec, Scope.of(k, filters), spelling=spelling
        )
        self._faults: collections.deque[BadInputError | None] = collections.deque()
        # gRPC would only log an error in the caller's queries, so it is kept for the end.
        self.failure: Exception | None = None

    def request(self, query: Query) -> pb.StreamNeighborsRequest:
        message = pb.StreamNeighborsRequest(request=self._shared)
        (asked,) = each_or_fault(neighbors_query, [query], [()])
        if isinstance(asked, BadInputError):  # an empty query keeps its place among the replies
            self._faults.append(asked)
            message.request.queries.add()
        else:
            self._faults.append(None)
            message.request.queries.append(asked)
        return message

    def outcome(self, reply: pb.StreamNeighborsResponse) -> Hits | Fault:
        require_revision(self._shared, reply.response)
        return self._faults.popleft() or outcomes_of(self._shared, reply.response, word_result)[0]


async def awaited(items: Iterable[Any] | AsyncIterable[Any]) -> AsyncIterator[Any]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item
