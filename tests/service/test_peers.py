"""Callers who stall, vanish or crowd in cost the others nothing."""

import asyncio
import contextlib
import json
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import psutil
import pytest

from covec.client import Client, channel
from covec.contract.errors import BadInputError, RetryableError
from covec.contract.scope import Scope
from covec.model import Model
from covec.model.cancellation import QueryCancelledError, check_cancelled, run_cancellable
from covec.server import Server
from covec.server.core.batching import Batcher
from covec.server.core.searches import Search, neighbors
from covec.v1 import embedding_pb2 as pb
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


def test_a_stall_is_ended(store, connect, headers_only, eventually):
    """On a busy machine so short a limit may end a connection before we have written to it, which
    looks different. Each case is therefore tried until its stall is what the server sees."""

    def ends_call(path):
        (call,) = headers_only(server.address, path, 1)
        return call.code() == grpc.StatusCode.DEADLINE_EXCEEDED

    def ends_request(sent):
        with contextlib.suppress(ConnectionError):
            return connect(server.http_url, sent).makefile("rb").read().startswith(b"HTTP/1.1 408")

    with Server([store], port=0, http_port=0, stall_seconds=0.2) as server:
        silent = connect(server.address)
        for path in (LOOKUP, "/covec.v1.EmbeddingService/StreamNeighbors"):
            eventually(partial(ends_call, path))
        for sent in HTTP_STALLS:
            eventually(partial(ends_request, sent))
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


def test_overload_is_shed_while_health_answers(store, health, monkeypatch):
    begun, freed = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(Model, "suggest", lambda *_: begun.release() or (freed.wait(120) and []))
    settings = {"http_port": 0, "max_in_flight": 6}
    with Server([store], port=0, **settings) as server, Client(server.address) as client:
        model = f"{server.http_url}/v1/models/full"
        with ThreadPoolExecutor(6) as pool:
            for _ in range(3):
                pool.submit(client.suggest, "a")
                pool.submit(fetch, f"{model}/suggest", {"word": "a"})
            assert all(begun.acquire(timeout=120) for _ in range(6))
            refused = fetch(f"{model}/lookup", PARIS)
            assert refused.status == 429
            assert refused.headers["retry-after"] == "1"
            with pytest.raises(RetryableError, match="limit of 6"):
                client.lookup(["paris"])
            assert health(server.address) == "SERVING"
            assert fetch(f"{server.http_url}/healthz").status == 200
            freed.set()
        assert client.lookup(["paris"]).found.all()


def test_a_client_notices_a_server_that_has_vanished(store, serve, monkeypatch, eventually):
    hasty = {name: 200 if name.endswith(("time_ms", "timeout_ms")) else value
             for name, value in channel.OPTIONS if name != "grpc.service_config"}  # fmt: skip
    monkeypatch.setattr(channel, "OPTIONS", list(hasty.items()))
    process = serve(store)
    server = psutil.Process(process.pid)

    def notices():
        """Pings this hasty may also fail while the server runs, and then the test starts again."""
        server.resume()
        with Client(process.address, timeout=None) as client:
            try:
                client.lookup(["paris"])
            except RetryableError:
                return False
            server.suspend()  # its connections stay open
            eventually(lambda: server.status() == psutil.STATUS_STOPPED)
            with pytest.raises(RetryableError) as caught:
                client.lookup(["paris"])
        return re.search("ping timeout|keepalive", str(caught.value))

    try:
        eventually(notices)
    finally:
        process.kill()


@pytest.mark.parametrize(
    ("route", "query", "body"),
    [
        ("Embed", "embed", {"texts": ["paris " * 999]}),
        ("Infer", "infer", {"word": "a", "sentences": ["a b"]}),
        ("Neighbors", "neighbors_batch", {"queries": [PARIS] * 99}),
        ("embeddings", "embed", {"model": "full", "input": "paris " * 999}),
    ],
)
def test_work_stops_when_its_caller_leaves(route, query, body, server, stub, connect, monkeypatch):
    def until_cancelled(*_, **__):
        begun.set()
        try:
            for _ in range(12_000):
                check_cancelled()
                time.sleep(0.01)
        except QueryCancelledError:
            stopped.set()
            raise

    monkeypatch.setattr(Model, query, until_cancelled)
    raw = json.dumps(body).encode()
    path = b"embeddings" if route == "embeddings" else b"models/full/" + route.lower().encode()
    head = HEAD.replace(b"models/full/lookup", path) % len(raw)
    callers = [lambda: connect(server.http_url, head + raw).close]
    if route != "embeddings":
        request = getattr(pb, f"{route}Request")(**body)
        callers.append(lambda: getattr(stub, route).future(request).cancel)
    for call in callers:
        begun, stopped = threading.Event(), threading.Event()
        leave = call()
        assert begun.wait(120)
        leave()
        assert stopped.wait(120)


@pytest.mark.parametrize(
    "query",
    [
        lambda m: m.lookup(["parisian"], spelling=True),
        lambda m: m.neighbors("paris"),
        lambda m: m.analogy("w1", "w2", "w3", method="3cosmul"),
        lambda m: m.similarity("w1", "w2"),
        lambda m: m.predict(["w1"]),
    ],
)
def test_each_long_query_checks_whether_it_is_cancelled(query, store):
    cancelled, model = threading.Event(), Model.open(store)
    with pytest.raises(QueryCancelledError):
        run_cancellable(cancelled, lambda: cancelled.set() or query(model))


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
