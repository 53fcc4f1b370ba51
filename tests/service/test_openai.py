"""OpenAI's own client, pointed at a covec server."""

import base64

import numpy as np
import openai
import pytest

from covec.contract.errors import BadInputError
from covec.server import Server
from over_http import fetch

TEXTS = ["Paris, France!", "a parisian in rome", "zzz", "?!", ""]


@pytest.fixture(scope="module")
def api(server):
    direct = openai.DefaultHttpxClient(trust_env=False)  # through no proxy
    url = f"{server.http_url}/v1"
    with openai.OpenAI(base_url=url, api_key="unused", http_client=direct) as connected:
        yield connected


@pytest.mark.parametrize("encoding", [openai.omit, "float", "base64"])
def test_the_vectors_are_those_of_grpc(encoding, api, client):
    expected = client.embed(TEXTS, pooling="weighted")
    reply = api.embeddings.create(model="full", input=TEXTS, encoding_format=encoding, user="me")
    rows = [item.embedding for item in reply.data]
    if encoding == "base64":  # which the package decodes only when it chose that itself
        rows = [np.frombuffer(base64.b64decode(row), "<f4").tolist() for row in rows]
    assert rows == expected.vectors.tolist()
    assert np.linalg.norm(rows[:3], axis=1) == pytest.approx(1)
    assert rows[-1] == [0] * 8
    assert [item.index for item in reply.data] == list(range(len(TEXTS)))
    assert reply.usage.prompt_tokens == reply.usage.total_tokens == expected.tokens.sum()
    assert (reply.model, reply.space) == ("full@1", expected.space)


def test_one_string_or_as_many_as_openai_takes(api):
    (one,) = api.embeddings.create(model="full@1", input="rome", dimensions=8).data
    many = api.embeddings.create(model="full", input=["paris"] * 2047 + ["rome"]).data
    assert many[-1].index == 2047
    assert many[-1].embedding == pytest.approx(one.embedding, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "param", "reason"),
    [
        ({"input": [1, 2]}, "input", "not token ids"),
        ({"input": [[1, 2], [3]]}, "input", "not token ids"),
        ({"input": []}, "input", "not 0"),
        ({"input": ["a"] * 2049}, "input", "not 2,049"),
        ({"dimensions": 4}, "dimensions", "has 8 dimensions"),
        ({"encoding_format": "hex"}, None, "encoding_format"),
    ],
)
def test_what_cannot_be_honoured_gets_a_400(arguments, param, reason, api):
    with pytest.raises(openai.BadRequestError, match=reason) as caught:
        api.embeddings.create(**{"model": "full", "input": "paris"} | arguments)
    assert (caught.value.type, caught.value.param) == ("invalid_request_error", param)


def test_models_are_listed_and_a_wrong_one_is_named(api):
    (model,) = api.models.list()
    assert (model.id, model.object, type(model.created)) == ("full", "model", int)
    one = api.models.retrieve("full")
    assert (one.id, one.object, one.owned_by) == ("full", "model", model.owned_by)
    with pytest.raises(openai.NotFoundError, match="there is: full"):
        api.embeddings.create(model="text-embedding-3-small", input="paris")
    with pytest.raises(openai.APIStatusError, match="412"):
        api.embeddings.create(model="full@space:another", input="paris")


@pytest.mark.parametrize("chosen", [["a=mean"], {"a": "mean"}, ["b=weighted", "mean"]])
def test_the_servers_owner_chooses_each_models_pooling(chosen, store, client):
    with Server([f"a={store}", f"b={store}"], port=0, http_port=0, openai_pooling=chosen) as server:
        for name, pooling in (("a", "mean"), ("b", "weighted")):
            data = fetch(f"{server.http_url}/v1/embeddings", {"model": name, "input": TEXTS}).json
            expected = client.embed(TEXTS, pooling=pooling).vectors.tolist()
            assert [each["embedding"] for each in data["data"]] == expected


@pytest.mark.parametrize(
    ("chosen", "reason"), [("max", "use mean or weighted"), ("ful=mean", "models are: full")]
)
def test_a_mistyped_pooling_or_model_stops_the_server(chosen, reason, store):
    with pytest.raises(BadInputError, match=reason):
        Server([store], port=0, http_port=0, openai_pooling=chosen).__enter__()
