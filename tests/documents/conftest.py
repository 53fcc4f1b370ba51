import shutil

import pytest

from collections_of_documents import planted, write_beir
from covec.model import Model
from covec.train import train
from covec.train.cluster.connection import Cluster


@pytest.fixture(scope="session")
def client():
    with Cluster().connect() as connected:
        yield connected


@pytest.fixture(scope="session")
def beir(tmp_path_factory):
    return write_beir(tmp_path_factory.mktemp("beir"), planted())


@pytest.fixture(scope="session")
def trained(beir, client, tmp_path_factory):
    """A store that no test changes."""
    store = tmp_path_factory.mktemp("stores") / "planted.covec"
    train(beir / "corpus.jsonl", store=store, kind="documents", dim=16, client=client)
    return store


@pytest.fixture(scope="session")
def model(trained):
    return Model.open(trained)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "documents.covec"


@pytest.fixture
def copy(trained, store):
    return shutil.copytree(trained, store)


@pytest.fixture
def index(client, store):
    """Train on documents, in the test's store."""

    def run(corpus, **options):
        return train(corpus, store=store, kind="documents", client=client, **{"dim": 8} | options)

    return run
