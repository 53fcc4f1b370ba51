"""Callers who stall, vanish or crowd in cost the others nothing."""

import asyncio
import contextlib
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest

from covec.client import Client, channel
from covec.contract.errors import BadInputError, RetryableError
from covec.contract.scope import Scope
from covec.model import Model
from covec.server import Server
from covec.server.core.batching import Batcher
from covec.server.core.searches import Search, neighbors
from over_http import fetch

LOOKUP = "/covec.v1.EmbeddingService/Lookup"
PARIS = {"words": ["paris"]}
HEAD = b"POST /v1/models/full/lookup HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
HTTP_STALLS = [b"", b"POST /v1/mod", HEAD % 99, HEAD % 99 + b'{"words"']


@pytest.fixture
def connect():
    """Open a connection, send some bytes and fall silent."""
    with contextlib.ExitStack() as stack:

        def start(address, sent=b""):
            host, port = address.removeprefix("http://").split(":")
            peer = stack.enter_context(socket.create_connection((host, int(port)), timeout=30))
            peer.sendall(sent)
            return peer

        yield start


@pytest.fixture
def headers_only(channel_to):
    """Start calls that never send a request."""
    ended = threading.Event()

    def start(address, path, count):
        rpc = channel_to(address).stream_stream(path)
        return [rpc(iter(ended.wait, True)) for _ in range(count)]

    yield start
    ended.set()


def test_hundreds_of_stalled_peers_hold_up_nobody(
    store, connect, headers_only, health, metric, eventually
):
    settings = {"http_port": 0, "metrics_port": 0, "poll_seconds": 0.02, "stall_seconds": 600}
    with Server([store], port=0, drain_seconds=0.1, **settings) as server:
        calls = headers_only(server.address, LOOKUP, 200)
        calls += headers_only(server.address, "/grpc.health.v1.Health/Check", 20)
        for number in range(200):
            connect(server.address)
            connect(server.http_url, HTTP_STALLS[number % 4])
        eventually(lambda: metric(server.metrics_url, "covec_requests_in_flight") == 320)
        with Client(server.address) as client:
            assert client.suggest("pariss") == ["paris"]  # which needs a thread
        assert health(server.address) == "SERVING"
        assert fetch(f"{server.http_url}/v1/models/full/lookup", PARIS).json["found"] == [True]
        assert fetch(f"{server.http_url}/readyz").status == 200
        for call in calls:
            call.cancel()
        eventually(lambda: metric(server.metrics_url, "covec_requests_in_flight") == 100)


def test_a_stall_is_ended(store, connect, headers_only):
    with Server([store], port=0, http_port=0, stall_seconds=0.3) as server:
        calls = headers_only(server.address, LOOKUP, 1)
        calls += headers_only(server.address, "/covec.v1.EmbeddingService/StreamNeighbors", 1)
        silent = connect(server.address)
        peers = [connect(server.http_url, sent) for sent in HTTP_STALLS]
        assert {call.code() for call in calls} == {grpc.StatusCode.DEADLINE_EXCEEDED}
        assert all(peer.makefile("rb").read().startswith(b"HTTP/1.1 408") for peer in peers)
        silent.makefile("rb").read()  # returns once the server has closed it


def test_a_caller_who_never_reads_is_dropped(store, connect, eventually):
    body = json.dumps({"words": ["paris"] * 10_000}).encode()
    with Server([store], port=None, http_port=0, stall_seconds=0.3) as server:
        peer = connect(server.http_url)
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)

        def is_dropped():
            try:
                peer.sendall(HEAD % len(body) + body)
            except ConnectionError:
                return True

        eventually(is_dropped)


def test_overload_is_shed_while_health_answers(store, health, metric, eventually, monkeypatch):
    freed = threading.Event()
    monkeypatch.setattr(Model, "suggest", lambda *_: freed.wait(60) and [])  # a slow query
    settings = {"http_port": 0, "metrics_port": 0, "max_in_flight": 12, "poll_seconds": 0.02}
    with Server([store], port=0, **settings) as server, Client(server.address) as client:
        model = f"{server.http_url}/v1/models/full"
        with ThreadPoolExecutor(12) as pool:
            for _ in range(6):
                pool.submit(client.suggest, "a")
                pool.submit(fetch, f"{model}/suggest", {"word": "a"})
            eventually(lambda: metric(server.metrics_url, "covec_requests_in_flight") == 12)
            refused = eventually(lambda: (r := fetch(f"{model}/lookup", PARIS)).status == 429 and r)
            assert refused.headers["retry-after"] == "1"
            with pytest.raises(RetryableError, match="limit of 12"):
                client.lookup(["paris"])
            assert health(server.address) == "SERVING"
            assert fetch(f"{server.http_url}/healthz").status == 200
            freed.set()
        assert client.lookup(["paris"]).found.all()


def test_a_client_notices_a_server_that_has_vanished(store, serve, monkeypatch):
    hasty = {name: 200 if name.endswith(("time_ms", "timeout_ms")) else value
             for name, value in channel.OPTIONS if name != "grpc.service_config"}  # fmt: skip
    monkeypatch.setattr(channel, "OPTIONS", list(hasty.items()))
    process = serve(store)
    with Client(process.address, timeout=None) as client:
        assert client.lookup(["paris"]).found.all()
        psutil.Process(process.pid).suspend()  # its connections stay open
        try:
            with pytest.raises(RetryableError, match=r"ping timeout|keepalive"):
                client.lookup(["paris"])
        finally:
            process.kill()


def test_searches_that_arrive_together_are_answered_together_and_apart(store, monkeypatch):
    model, sizes = Model.open(store), []
    whole = model.neighbors_batch
    monkeypatch.setattr(
        model,
        "neighbors_batch",
        lambda asked, **more: sizes.append(len(asked)) or whole(asked, **more),
    )

    async def ask(*searches):
        batcher = Batcher()
        waiting = [
            batcher.search(model, Search(neighbors, "neighbors", Scope(k)), (query, []))
            for query, k in searches
        ]
        waiting.pop().cancel()
        return await asyncio.gather(*waiting)

    first, odd, other, last = asyncio.run(ask(("w1", 2), ([], 2), ("w1", 3), ("w2", 2), ("w3", 2)))
    assert sizes == [3, 1]
    assert isinstance(odd, BadInputError)
    for hits, word, k in ((first, "w1", 2), (other, "w1", 3), (last, "w2", 2)):
        assert [hit.word for hit in hits] == [hit.word for hit in model.neighbors(word, k)]
