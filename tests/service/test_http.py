"""The HTTP routes as a caller meets it. That its answers are right is test_congruence's to show."""

import json
import socket
import tracemalloc
from urllib.parse import urljoin, urlsplit

import numpy as np
import pytest

from covec.server import Server
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits
from over_http import fetch

PARIS = {"words": ["paris"]}


@pytest.fixture
def model(server):
    return f"{server.http_url}/v1/models/full"


def exchange(server, raw):
    """Send bytes, and read until the server closes."""
    place = urlsplit(server.http_url)
    with socket.create_connection((place.hostname, place.port), timeout=30) as peer:
        peer.sendall(raw)
        head, _, body = peer.makefile("rb").read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)


def test_it_is_off_unless_asked_for(store):
    with Server([store], port=0) as server:
        assert server.http_url is None


def test_a_reply_has_the_protos_names_and_plain_numbers(model, client):
    stamp = {"name": "full", "version": 1, "space": client.info()["space"], "parent": 0}
    assert fetch(f"{model}/lookup", {"words": ["Paris", "zzz"]}).json == {
        "model": stamp,
        "dim": 8,
        "vectors": [client.lookup(["paris"]).vectors[0].tolist(), [0] * 8],
        "found": [True, False],
        "spelled": [False, False],
        "keys": ["paris", ""],
    }
    asked = {"queries": [{"a": "w1", "b": "w2", "c": "w3"}], "method": "3cosmul", "k": 1}
    (best,) = client.analogy("w1", "w2", "w3", 1, method="3cosmul")
    (result,) = fetch(f"{model}@1/analogy", asked | {"filter": None}).json["results"]
    assert result["hits"] == [{"word": best.word, "score": best.score, "count": best.count}]
    assert fetch(f"{model}@space:{stamp['space']}").json["model"] == stamp


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("other/lookup", PARIS, 404, "there is no model 'other'; there is: full"),
        ("full@2/lookup", PARIS, 404, "has no version 2"),
        ("full@2", None, 404, "has no version 2"),
        ("full@latest/lookup", PARIS, 400, "NAME@VERSION"),
        ("full@space:x/lookup", PARIS, 412, "not 'x'"),
        ("full/lookup", PARIS | {"model": {"expected_space": "x"}}, 412, "not 'x'"),
        ("full@1/lookup", PARIS | {"model": {"version": 2}}, 400, "differ"),
        ("full@1/lookup", PARIS | {"model": {"version": 0}}, 400, "differ"),
        ("full/guess", PARIS, 404, "/openapi.json"),
        ("full/lookup", None, 405, "use POST"),
        ("full", PARIS, 405, "use GET"),
        ("full/lookup", {"word": "paris"}, 400, "unknown field `word`"),
        ("full/lookup", {"words": "paris"}, 400, "$.words"),
        ("full/lookup", {"words": ["a"] * 10_001}, 400, "not 10,001"),
        ("full/lookup", {}, 400, "not 0"),
        ("full/neighbors", {"queries": [PARIS], "k": 10**30}, 400, "$.k"),
        ("full/neighbors", {"queries": [PARIS], "k": 1.5}, 400, "$.k"),
        ("full/neighbors", {"queries": [{"vector": [1e39] * 8}]}, 400, "infinity"),
        ("full/analogy", {"method": "guess"}, 400, "$.method"),
        ("full/lookup", b"", 400, "JSON"),
        ("full/lookup", b'{"words": ["paris"', 400, "JSON"),
        ("full/lookup", b'{"words": ["caf\xe9"]}', 400, "UTF-8"),
        ("full/neighbors", b'{"queries": [{"vector": [NaN]}]}', 400, "JSON"),
    ],
)
def test_a_bad_request_gets_a_fitting_status(path, body, status, reason, server):
    reply = fetch(f"{server.http_url}/v1/models/{path}", body)
    assert reply.status == status
    assert reason in reply.json["error"]["message"]


def test_a_base_url_without_v1_is_named_as_the_mistake(server):
    reply = fetch(f"{server.http_url}/embeddings", {"model": "full", "input": "paris"})
    assert reply.status == 404 and "base URL with /v1" in reply.json["error"]["message"]


def test_a_body_saved_with_a_byte_order_mark_is_read(model):
    assert fetch(f"{model}/lookup", json.dumps(PARIS).encode("utf-8-sig")).json["found"] == [True]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("models/full/lookup", lambda: b'{"words": ' + b"[" * 2_000_000, 400),
        ("embeddings", lambda: b'{"ignored": ' + b'{"a":' * 500_000, 400),
        ("models/full/embed", lambda: b" " * (limits.REQUEST_BYTES + 1), 413),
        ("models/full/embed", lambda: iter([b" " * (1 << 20)] * 64), 413),  # of unstated length
    ],
)
def test_a_huge_or_deep_body_is_refused_in_bounded_memory(path, body, status, server, model):
    sent = body()
    tracemalloc.start()
    try:
        assert fetch(f"{server.http_url}/v1/{path}", sent).status == status
        assert tracemalloc.get_traced_memory()[1] < 4 * limits.REQUEST_BYTES
    finally:
        tracemalloc.stop()
    assert fetch(f"{model}/lookup", PARIS).status == 200


@pytest.mark.parametrize(
    ("raw", "status"),
    [
        (
            b"POST /v1/embeddings HTTP/1.1\r\nConnection: close\r\nContent-Length: 9999999\r\n\r\n",
            413,
        ),
        (b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(65_537, b"x"), 431),
        (b"\x16\x03\x01 is how TLS begins", 400),
    ],
    ids=["stated length", "endless header", "not HTTP"],
)
def test_some_are_refused_before_they_end(raw, status, server):
    found, body = exchange(server, raw)
    assert (found, set(body["error"])) == (status, {"message", "type", "param", "code"})


def test_an_offer_of_http_2_is_passed_over(server):
    body = json.dumps(PARIS).encode()
    head = (
        b"POST /v1/models/full/lookup HTTP/1.1\r\nHost: localhost\r\nUpgrade: h2c\r\n"
        b"Connection: Upgrade, close\r\nContent-Length: %d\r\n\r\n" % len(body)
    )
    assert exchange(server, head + body)[1]["found"] == [True]


def test_the_description_covers_every_query_and_field(server):
    described = fetch(f"{server.http_url}/openapi.json").json
    schemas = described["components"]["schemas"]
    for rpc in pb.DESCRIPTOR.services_by_name["EmbeddingService"].methods:
        if not rpc.server_streaming and rpc.name not in ("GetInfo", "ListModels"):
            assert described["paths"][f"/v1/models/{{model}}/{rpc.name.lower()}"]["post"]["summary"]
            for message in (rpc.input_type, rpc.output_type):
                assert set(schemas[message.name]["properties"]) == set(message.fields_by_name)
    assert "from 1 to 1,000" in json.dumps(schemas["NeighborsRequest"]["properties"]["k"])
    assert {"/v1/embeddings", "/v1/models", "/healthz", "/readyz"} < set(described["paths"])
    mentioned = json.dumps(described).split("#/components/schemas/")[1:]
    assert {rest.partition('"')[0] for rest in mentioned} == set(schemas)


def test_both_fronts_count_in_the_same_metrics(server, model, client, metric):
    def count():
        return metric(server.metrics_url, "covec_items_total", method="Similarity", model="full")

    before = count()
    reply = fetch(f"{model}/similarity", {"pairs": [{"a": "w1", "b": "w2"}] * 2})
    assert np.isclose(reply.json["results"][0]["cosine"], client.similarity("w1", "w2"))
    assert count() == before + 3


def test_half_an_emoji_costs_no_text_its_vector(model, server, client):
    texts = ["paris \ud83c", "\udf89rome", "w1 \ud83c\udf89", "\\ud83c w2", "\\\ud83c\ud83c w3"]
    clean = ["paris \ufffd", "\ufffdrome", "w1 \U0001f389", "\\ud83c w2", "\\\ufffd\ufffd w3"]
    expected = client.embed(clean, pooling="weighted").vectors.tolist()
    body = json.dumps({"texts": texts, "pooling": "weighted"}).encode()
    assert fetch(f"{model}/embed", body).json["vectors"] == expected
    body = json.dumps({"model": "full", "input": texts}).encode().replace(b"udf89", b"uDF89")
    data = fetch(f"{server.http_url}/v1/embeddings", body).json["data"]
    assert [each["embedding"] for each in data] == expected


def test_addresses_keep_a_proxys_path_prefix(server):
    public = "https://shop.example/vectors"
    for path in ("/v1/models/", "/v1/models/full@1/", "/healthz/"):
        reply = fetch(server.http_url + path)
        assert reply.status == 307
        assert urljoin(public + path, reply.headers["location"]) == public + path.rstrip("/")
    assert fetch(f"{server.http_url}/nowhere/").status == 404
    (base,) = fetch(f"{server.http_url}/openapi.json").json["servers"]
    assert urljoin(f"{public}/openapi.json", base["url"]) == f"{public}/"
