import pytest
from distributed import Client

from corpora import write_text
from covec.store import counts
from covec.train.cluster.connection import Cluster
from covec.train.counting import merging, pairs
from covec.train.ingest import pieces
from covec.train.solver import bands


@pytest.fixture(scope="session")
def client():
    with Cluster().connect() as connected:
        assert isinstance(connected, Client)
        yield connected


@pytest.fixture
def text(tmp_path):
    return write_text(tmp_path / "text" / "a.txt")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "model.covec"


@pytest.fixture
def small_blocks(monkeypatch):
    """Cut a small corpus as a large one would be. The workers are threads of this process."""
    for module in (counts, pairs, merging):
        monkeypatch.setattr(module, "BLOCK_CELLS", 12_000)
    monkeypatch.setattr(bands, "_LEAST_BAND_CELLS", 1)
    monkeypatch.setattr(pieces, "PIECE_BLOCKS", 1)
