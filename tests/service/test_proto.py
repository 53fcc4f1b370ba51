"""The contract: its generated code, reflection, and what each side imports."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from covec.client import queries, searches
from covec.contract.errors import CovecError
from covec.v1 import embedding_pb2 as pb

PROTOS = Path(__file__).parents[2] / "protos"
OLDEST = Path(sys.prefix, "oldest")
SERVICE = "covec.v1.EmbeddingService"


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.skipif(not OLDEST.exists(), reason="make test installs the generator on Python 3.11")
def test_the_generated_code_is_current(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    output("sh", PROTOS / "generate.sh", tmp_path, env={**os.environ, "PATH": path})

    def generated(root):
        return {file.name: file.read_text() for file in root.glob("covec/v1/*_pb2*.py*")}

    assert len(generated(tmp_path)) == 4
    assert generated(tmp_path) == generated(PROTOS), "run protos/generate.sh"


@pytest.mark.parametrize(
    ("exchange", "reply"),
    [
        (queries.embed(pb.ModelSpec(), ["a"], pooling="weighted"), pb.EmbedResponse(dim=1)),
        (searches.predict(pb.ModelSpec(), {"a": 2}), pb.PredictResponse(results=[{}])),
        (searches.predict(pb.ModelSpec(), [], horizon="later"), pb.PredictResponse(results=[{}])),
        (searches.neighbors(pb.ModelSpec(), "a", exclude_set="b"), pb.NeighborsResponse()),
        (
            searches.neighbors(pb.ModelSpec(), "a", among_set="b"),
            pb.NeighborsResponse(results=[{}]),
        ),
    ],
)
def test_a_server_that_ignores_a_new_field_is_not_believed(exchange, reply):
    next(exchange)
    with pytest.raises(CovecError, match="too old"):
        exchange.send(reply)


def test_reflection_describes_the_service(server, channel_to):
    database = ProtoReflectionDescriptorDatabase(channel_to(server.address))
    assert {SERVICE, "grpc.health.v1.Health"} <= set(database.get_services())
    assert database.FindFileContainingSymbol(SERVICE).options.go_package


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("covec.client", {"zarr", "faiss", "scipy", "fsspec", "pyarrow", "covec.model"}),
        ("covec.server.processes", {"dask", "distributed", "numba"}),
    ],
)
def test_what_is_imported(module, unwanted):
    loaded = output(sys.executable, "-c", f"import sys, {module}; print(*sys.modules)").split()
    assert module in loaded
    assert not unwanted & set(loaded)


@pytest.mark.skipif(not shutil.which("buf"), reason="buf is not installed")
def test_buf_lint_passes():
    assert output("buf", "lint", PROTOS) == ""


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_grpcurl_lists_and_calls(server, client):
    assert SERVICE in output("grpcurl", "-plaintext", server.address, "list")
    request = '{"queries": [{"words": ["paris"]}], "k": 3}'
    reply = output("grpcurl", "-plaintext", "-d", request, server.address, f"{SERVICE}/Neighbors")
    words = [hit["word"] for hit in json.loads(reply)["results"][0]["hits"]]
    assert words == [hit.word for hit in client.neighbors("paris", 3)]
