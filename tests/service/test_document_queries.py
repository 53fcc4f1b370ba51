"""Queries of a model of documents, alike on every transport."""

import numpy as np
import pytest

from collections_of_documents import ids_of, planted
from covec.client import Client, Like
from covec.contract.errors import BadInputError, NotFoundError
from covec.server import Server
from covec.store.sets import write_set
from covec.train import train
from covec.v1 import limits
from over_http import fetch
from service.congruence import agreed, outcomes_of

DOCUMENTS = planted(40) | {"7": "The telescope found a comet.", "long": "oven. " * 900 + "zebra"}


@pytest.fixture(scope="module")
def docs(tmp_path_factory):
    path = tmp_path_factory.mktemp("stores") / "docs.covec"
    train(DOCUMENTS, store=path, kind="documents", dim=8)
    write_set(path, "public", ["cars-0", "cars-4", "cars-8", "bread-1", "absent"])
    write_set(path, "drafts", ["cars-4"])
    return path


@pytest.fixture(scope="module")
def docs_server(docs):
    with Server([docs], port=0, http_port=0, openai_pooling="mean") as server:
        yield server


@pytest.fixture(scope="module")
def ask(docs, docs_server):
    outcomes = outcomes_of(docs, docs_server, "docs")
    return lambda query: agreed(outcomes(query))


@pytest.mark.parametrize("method", ["hybrid", "vectors", "words"])
def test_each_method_finds_the_topic(method, ask):
    hits = ask(lambda m: m.search("yeast dough qqq", 3, method=method))
    assert [id.partition("-")[0] for id in ids_of(hits)] == ["bread"] * 3
    assert (hits[0].text, hits.unknown) == (DOCUMENTS[hits[0].id], ["qqq"])


def test_a_hit_says_where_its_passage_lies(ask):
    (hit,) = ask(lambda m: m.search("zebra", method="words"))
    assert hit.passage > 0
    assert DOCUMENTS["long"][hit.start :] == hit.text


def test_filters_take_the_ids_of_documents(ask):
    hits = ask(
        lambda m: m.search("car", among_set="public", exclude_set="drafts", exclude=["cars-8"])
    )
    assert ids_of(hits) == ["cars-0", "bread-1"]
    assert ids_of(ask(lambda m: m.search("comet", among=[7]))) == ["7"]


def test_a_batch_mixes_texts_and_documents_and_keeps_errors_in_place(ask):
    queries = [Like(7), "code5 \ud83c", Like("nowhere"), "", 1.5, None]
    like, text, missing, empty, odd, null = ask(lambda m: m.search_batch(queries, 2))
    assert ids_of(like) == ids_of(ask(lambda m: m.search(like=7, k=2)))
    assert all(id.startswith("stars") for id in ids_of(like))
    assert text[0].id == "bread-5"
    assert (type(missing), empty, type(odd), null) == (NotFoundError, [], BadInputError, [])


def test_a_long_batch_is_sent_in_parts(ask):
    assert len(ask(lambda m: m.search_batch(["car"] * 11, limits.K))) == 11


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        (lambda m: m.search(), "give a query"),
        (lambda m: m.search("car", like="7"), "give a query"),
        (lambda m: m.search(like="nowhere"), "no document with the id"),
        (lambda m: m.search("car", method="guess"), "hybrid, vectors, words"),
        (lambda m: m.search("car", min_count=2), "no counts"),
        (lambda m: m.search("car", among_set="other"), "no set"),
        (lambda m: m.search_batch("car"), "must be a list"),
    ],
)
def test_a_mistake_is_named(query, reason, ask):
    error = ask(query)
    assert isinstance(error, BadInputError)
    assert reason in str(error)


def test_the_server_refuses_what_is_past_its_limits(docs_server):
    url = f"{docs_server.http_url}/v1/models/docs/search"
    assert fetch(url, {"queries": [{"like": "nowhere"}]}).status == 404
    assert fetch(url, {"queries": [{"like": "7", "text": "car"}]}).status == 400
    with Client(docs_server.address) as client, pytest.raises(BadInputError, match="100,000"):
        client.search("a" * (limits.QUERY_CHARACTERS + 1))


def test_embed_and_openais_route_give_the_search_vectors(ask, docs_server):
    texts = ["a car's engine", "qqq"]
    vectors = ask(lambda m: m.embed(texts)).vectors
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 0])
    assert np.array_equal(ask(lambda m: m.embed(texts, pooling="weighted")).vectors, vectors)
    data = fetch(f"{docs_server.http_url}/v1/embeddings", {"model": "docs", "input": texts}).json
    assert [each["embedding"] for each in data["data"]] == vectors.tolist()


def test_a_word_finds_its_stem(ask):
    assert ask(lambda m: m.lookup(["Engines", "the"])).keys == ["engin", None]


def test_info_counts_the_documents(ask):
    assert ask(lambda m: m.info())["documents"]["documents"] == len(DOCUMENTS)
