"""Dynamic batching: single searches from concurrent callers are answered as one batch."""

import asyncio
from typing import Any, NamedTuple

from covec.model import Model
from covec.server.core.searches import Outcome, Search


class _Waiting(NamedTuple):
    query: Any
    outcome: asyncio.Future[Outcome]


class Batcher:
    """A batch is what reached one event loop in one turn, so it adds no delay."""

    def __init__(self) -> None:
        self._batches: dict[tuple[Model, Search], list[_Waiting]] = {}

    def search(self, model: Model, search: Search, query: Any) -> asyncio.Future[Outcome]:
        loop = asyncio.get_running_loop()
        if not self._batches:
            loop.call_soon(self._flush)
        waiting = _Waiting(query, loop.create_future())
        self._batches.setdefault((model, search), []).append(waiting)
        return waiting.outcome

    def _flush(self) -> None:
        batches, self._batches = self._batches, {}
        for (model, search), everyone in batches.items():
            if not (batch := [waiting for waiting in everyone if not waiting.outcome.cancelled()]):
                continue
            try:
                outcomes = search.run(model, [waiting.query for waiting in batch])
            except Exception as error:  # it concerns all: one query's error would be its outcome
                for waiting in batch:
                    waiting.outcome.set_exception(error)
            else:
                for waiting, outcome in zip(batch, outcomes, strict=True):
                    waiting.outcome.set_result(outcome)
