"""Exports of each kind of trained model."""

import pickle

import numpy as np
import pytest
from model2vec import StaticModel

from collections_of_documents import planted
from corpora import topical_lines
from covec.client import Client
from covec.contract.errors import BadInputError
from covec.formats import export
from covec.model import Model
from covec.server import Server
from covec.sklearn import Vectorizer
from covec.train import train, update


@pytest.fixture(scope="module")
def documents(client, tmp_path_factory):
    store = tmp_path_factory.mktemp("documents") / "store"
    texts = planted() | {"plural": "Engines and engines of cars, by the brake_wheel."}
    train(texts, store=store, kind="documents", dim=16, client=client)
    return store


def test_one_file_of_documents_is_served(tmp_path, documents):
    export(documents, tmp_path / "docs.covec", "covec")
    expected = Model.open(documents).search("brakes of a car", k=3)
    with Server([tmp_path / "docs.covec"], port=0) as server, Client(server.address) as remote:
        hits = remote.search("brakes of a car", k=3)
    assert [(hit.id, hit.text) for hit in hits] == [(hit.id, hit.text) for hit in expected]
    export(documents, tmp_path / "docs.covec", "covec", dtype="int8")
    assert Model.open(tmp_path / "docs.covec").search("code7", k=1)[0].id == "law-7"


def test_model2vec_embeds_as_a_model_of_documents_does(tmp_path, documents):
    export(documents, tmp_path / "static", "model2vec")
    texts = ["The Engines of an automobile", "yeast and a comet", "brake_wheel"]
    expected = pickle.loads(pickle.dumps(Vectorizer(documents))).transform(texts)
    found = StaticModel.from_pretrained(tmp_path / "static").encode(texts)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert "holds no documents" in (tmp_path / "static/README.md").read_text("utf-8")


def test_one_file_of_sequences_predicts(tmp_path, client, store):
    model = train(topical_lines(200, words=40), store=store, kind="sequences", dim=8, client=client)
    export(store, tmp_path / "items.covec", "covec")
    history = ["w3", "w9"]
    assert list(Model.open(tmp_path / "items.covec").predict(history)) == list(
        model.predict(history)
    )
    with pytest.raises(BadInputError, match="--prior-weight applies to text"):
        update(["w1 w2"], store=store, prior_weight=1, client=client)


def test_documents_do_not_adapt(client, documents):
    with pytest.raises(BadInputError, match="--prior-weight"):
        update({"new": "a car"}, store=documents, prior_weight=1, client=client)
