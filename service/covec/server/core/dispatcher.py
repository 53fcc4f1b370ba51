"""Takes a request of embedding.proto from a transport, decides where it runs, and gives the reply.

Quick work is done on the transport's event loop, since handing it to a thread would cost more than
doing it. The rest goes to threads, so the loop is always free within milliseconds.
"""

import asyncio
import math
from typing import Any

from covec.model.model import searcher_of
from covec.server.core import queries, searches
from covec.server.core.admission import AdmissionControl, Call
from covec.server.core.batching import Batcher
from covec.server.core.searches import Search
from covec.server.core.served import Served
from covec.server.core.threads import SEARCH_THREADS
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits

# A batch is answered in slices, between which other requests get their turn.
_LARGEST_SLICE, _SMALLEST_SLICE = 128, 16
_SLICE_CELLS = 1 << 24  # queries × the rows that each scans
_QUICK_VALUES = 1 << 21  # rows × dimensions that can be scanned in under a millisecond
_QUICK_HITS = 100
_QUICK_BYTES = 8192
_LONG_BYTES = 1 << 18


def _scanned_rows(search: Search, served: Served) -> int:
    searcher = searcher_of(served.model)
    return searcher.scanned_rows(search.kind, search.scope, search.terms, search.is_one_word)


def _is_quick(search: Search, served: Served) -> bool:
    # A filter may have to read a set from the store, and another kind of search its arrays.
    if search.scope.is_filtered or search.kind not in served.warm_kinds:
        return False
    if ("explain", True) in search.options:  # which scores the hits again for each item
        return False
    is_shallow = search.scope.k + search.terms <= _QUICK_HITS
    return is_shallow and _scanned_rows(search, served) * served.model.dim <= _QUICK_VALUES


def _rounds(count: int, search: Search, served: Served, cores: int) -> list[list[slice]]:
    """The slices of a batch, grouped into those that run side by side."""
    fitting = _SLICE_CELLS // max(1, _scanned_rows(search, served))
    step = max(_SMALLEST_SLICE, min(_LARGEST_SLICE, math.ceil(count / cores), fitting))
    slices = [slice(start, start + step) for start in range(0, count, step)]
    return [slices[start : start + cores] for start in range(0, len(slices), cores)]


class Dispatcher:
    """One for each event loop."""

    def __init__(self, admission: AdmissionControl) -> None:
        self._admission, self._batcher = admission, Batcher()

    async def answer(self, method: str, request: Any, call: Call) -> Any:
        if method == "ListModels":
            return self._models()
        reply = await self.answer_from(await call.served(request.model), method, request, call)
        if request.model.revision:
            reply.model.revision = limits.REVISION
        return reply

    async def answer_from(self, served: Served, method: str, request: Any, call: Call) -> Any:
        if method in searches.ROUTES:
            return await self._search(searches.ROUTES[method], request, served, call)
        route = queries.ROUTES[method]
        if (size := request.ByteSize()) <= route.quick_bytes:
            return route.answer(request, served, call)
        run = call.in_bulk_thread if size > _LONG_BYTES else call.in_thread
        return await run(route.answer, request, served, call)

    def _models(self) -> pb.ListModelsResponse:
        current = self._admission.registry.current().items()
        versions = [
            now.model_version if now else pb.ModelVersion(name=name) for name, now in current
        ]
        return pb.ListModelsResponse(models=versions)

    async def _search(self, route: searches.Route, request: Any, served: Served, call: Call) -> Any:
        if is_small := request.ByteSize() <= _QUICK_BYTES:
            search, batch = route.read(request, served.model)
        else:
            search, batch = await call.in_thread(route.read, request, served.model)

        def written(outcomes: list[searches.Outcome]) -> Any:
            among_set = next(iter(search.scope.among_set), None)
            reply = route.reply_type(model=served.model_version, among_set=among_set)
            call.count(len(outcomes), route.add_results(reply, outcomes, request.errors_in_place))
            return reply

        def answer(part: slice) -> Any:
            return written(search.run(served.model, batch[part]))

        if len(batch) == 1:
            if is_small and _is_quick(search, served):
                call.release_slot()
                return written([await self._batcher.search(served.model, search, batch[0])])
            return await call.in_thread(answer, slice(1))
        whole = route.reply_type()
        # FAISS and BLAS work without the GIL, so a batch may have the cores that are idle.
        idle_cores = max(1, SEARCH_THREADS // self._admission.working)
        for parts in _rounds(len(batch), search, served, idle_cores):
            await call.check_connected()
            for reply in await asyncio.gather(*(call.in_bulk_thread(answer, at) for at in parts)):
                whole.MergeFrom(reply)
        return whole
