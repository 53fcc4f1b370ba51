"""Asks one query of a `Model`, of both clients and over HTTP, for answers that can be compared."""

import asyncio
import dataclasses

import numpy as np

from covec.client import AsyncClient, Client
from covec.contract.answers import DocumentHits, Hits
from covec.contract.errors import CovecError
from covec.model import Model
from over_http import HttpClient


class Near(float):
    """BLAS rounds a score differently in batches of different sizes."""

    def __eq__(self, other):
        return isinstance(other, float) and abs(self - other) < 1e-5


def plain(value):
    if isinstance(value, float):
        return Near(value)
    if isinstance(value, CovecError):
        return type(value), str(value)
    if isinstance(value, Hits | DocumentHits):
        return [plain(hit) for hit in value], vars(value)
    if dataclasses.is_dataclass(value):
        return type(value), [plain(getattr(value, f.name)) for f in dataclasses.fields(value)]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.flags.writeable, value.tobytes()
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value


def outcomes_of(store, server, name):
    """A function from a query to its four answers or errors, the local one first."""
    local, over_http = Model.open(store), HttpClient(server.http_url, name)

    def ask_blocking(query):
        with Client(f"{server.address}/{name}") as remote:
            return query(remote)

    async def ask_async(query):
        async with AsyncClient(f"grpc://{server.address}/{name}@{local.version}") as remote:
            return await query(remote)

    def attempt(ask):
        try:
            return ask()
        except CovecError as error:
            return error

    return lambda query: (
        attempt(lambda: query(local)),
        attempt(lambda: ask_blocking(query)),
        attempt(lambda: asyncio.run(ask_async(query))),
        attempt(lambda: query(over_http)),
    )


def agreed(outcomes):
    """The local answer, after a check that the others equal it."""
    local, *remote = outcomes
    assert list(map(plain, remote)) == [plain(local)] * 3
    return local
