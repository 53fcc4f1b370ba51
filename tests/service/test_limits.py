"""Each bad request gets its status, and the server goes on."""

import socket

import grpc
import numpy as np
import pytest
from grpc import StatusCode as Code

from covec.client import Client, channel
from covec.contract.errors import BadInputError, RetryableError
from covec.server import Server
from covec.v1 import embedding_pb2 as pb

PARIS = pb.LookupRequest(words=["paris"])
WORD = {"words": ["paris"]}


def near(vector):
    return pb.NeighborsRequest(queries=[{"vector": np.array(vector, "<f4").tobytes()}])


INVALID = {
    "NaN or infinity": near([np.nan] * 8),
    "infinity": near([np.inf] * 8),
    "must have 8 values": near([1] * 7),
    "all zeros": near([0] * 8),
    "4 bytes": pb.NeighborsRequest(queries=[{"vector": b"12345"}]),
    "not both": pb.NeighborsRequest(queries=[{"vector": bytes(32), **WORD}]),
    "needs a word or a vector": pb.NeighborsRequest(queries=[{}]),
    "to 1,000, not 0": pb.NeighborsRequest(queries=[WORD], k=0),
    "not 1,000,000,000": pb.NeighborsRequest(queries=[WORD], k=10**9),
    "queries × k": pb.NeighborsRequest(queries=[WORD] * 101, k=1000),
    "queries, not 0": pb.AnalogyRequest(),
    "queries, not 1,001": pb.NeighborsRequest(queries=[WORD] * 1001),
    "a query takes at most 100": pb.NeighborsRequest(queries=[{"words": ["a"] * 101}]),
    "exclude takes": pb.NeighborsRequest(queries=[WORD], filter={"exclude": ["a"] * 100_001}),
    "method number 9": pb.AnalogyRequest(queries=[{}], method=9),
    "at most 16 sets": pb.PredictRequest(histories=[{}], filter={"exclude_sets": ["a"] * 17}),
    "one for each of the 1": pb.PredictRequest(histories=[{"items": ["a"], "weights": [1, 2]}]),
    "not nan": pb.PredictRequest(histories=[{"items": ["a"], "weights": [np.nan]}]),
    "horizon number 3": pb.PredictRequest(histories=[{}], horizon=3),
    "must be an integer": pb.NeighborsRequest(queries=[{"from_integers": True, **WORD}]),
    "at most 10,000;": pb.SearchRequest(queries=[{"text": "a"}] * 11, k=1000),
    "words, not 0": pb.LookupRequest(),
    "words, not 10,001": pb.LookupRequest(words=["a"] * 10_001),
    "characters, not 1,025": pb.LookupRequest(words=["a" * 1025]),
    "1,024 characters": pb.SuggestRequest(word="a" * 1025),
    "pairs, not 0": pb.SimilarityRequest(),
    "texts, not 1,001": pb.EmbedRequest(texts=[""] * 1001),
    "sentences, not 0": pb.InferRequest(word="a"),
    "no sentence uses": pb.InferRequest(word="語" * 1024, sentences=["paris"]),
}


def failure(stub, request):
    with pytest.raises(grpc.RpcError) as caught:
        getattr(stub, type(request).__name__.removesuffix("Request"))(request, timeout=20)
    return caught.value.code(), caught.value.details()


@pytest.mark.parametrize("reason", INVALID)
def test_an_invalid_request_is_told_why(reason, stub):
    code, text = failure(stub, INVALID[reason])
    assert code == Code.INVALID_ARGUMENT
    assert reason in text
    assert stub.Lookup(PARIS).found == [True]


@pytest.mark.parametrize(
    ("model", "code"),
    [
        ({"name": "other"}, Code.NOT_FOUND),
        ({"name": "x" * 100_000}, Code.NOT_FOUND),
        ({"version": 2}, Code.NOT_FOUND),
        ({"version": 0}, Code.NOT_FOUND),
        ({"expected_space": "other"}, Code.FAILED_PRECONDITION),
    ],
)
def test_a_wrong_model_is_refused_without_a_path(model, code, stub, store):
    found, text = failure(stub, pb.LookupRequest(model=model, words=["paris"]))
    assert found == code
    assert str(store.parent) not in text


def test_an_oversized_message_is_refused(stub, client):
    text = "a " * 2_200_000
    assert failure(stub, pb.EmbedRequest(texts=[text]))[0] == Code.RESOURCE_EXHAUSTED
    with pytest.raises(BadInputError, match="over the limit"):
        client.embed([text])


@pytest.mark.parametrize(
    "sent", [[], [b"\xff\xff"], [b"\x7b" * 100_000]], ids=["none", "junk", "deep"]
)
def test_what_is_no_request_is_refused(sent, server, channel_to):
    rpc = channel_to(server.address).stream_unary("/covec.v1.EmbeddingService/Lookup")
    assert rpc.future(iter(sent), timeout=20).code() == Code.INVALID_ARGUMENT


def test_the_client_refuses_what_cannot_be_sent(client):
    with pytest.raises(BadInputError, match="cannot be sent"):
        client.neighbors("w1", 10**30)


def test_metrics_count_by_fixed_labels(store, metric):
    with Server([store], port=0, metrics_port=0) as server:
        with Client(server.address) as client:
            client.lookup(["paris", "zzz", "yyy"])
        with Client(f"{server.address}/secret") as client, pytest.raises(BadInputError):
            client.info()
        url, lookup = server.metrics_url, {"method": "Lookup", "model": "full"}
        assert metric(url, "covec_requests_total", code="OK", **lookup) == 1
        assert metric(url, "covec_request_seconds_count", **lookup) == 1
        assert metric(url, "covec_items_total", **lookup) == 3
        assert metric(url, "covec_misses_total", **lookup) == 2
        assert metric(url, "covec_requests_total", code="NOT_FOUND", model="") == 1


@pytest.mark.parametrize(("listens", "reason"), [(False, "refused"), (True, "in time")])
def test_a_dead_server_gives_one_line(listens, reason):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listens:
            held.listen()
        address = f"127.0.0.1:{held.getsockname()[1]}"
        client = Client(address, timeout=0.2 if listens else 30)
        with client, pytest.raises(RetryableError, match=reason) as caught:
            client.lookup(["paris"])
    assert address in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "target", ["", "grpc://", "http://h:1", "h:0", "h:99999", "h:1/m@x", "a b"]
)
def test_a_malformed_target_is_refused(target):
    with pytest.raises(BadInputError, match="grpc://HOST:PORT"):
        Client(target)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_calls_bypass_the_proxy(host, server, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        for name in ("no_proxy", "no_grpc_proxy", "grpc_proxy"):
            monkeypatch.delenv(name, raising=False)
        with Client(server.address.replace("127.0.0.1", host)) as client:
            assert client.lookup(["paris"]).found.all()


def test_other_calls_may_use_the_proxy():
    assert dict(channel.options("vectors.example:50051"))["grpc.enable_http_proxy"]
