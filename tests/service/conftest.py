import collections
import contextlib
import json
import queue
import subprocess
import time
import urllib.request

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from covec.client import Client
from covec.server import Server
from covec.store.arrays import TEXT
from covec.store.sets import write_set
from covec.v1.embedding_pb2_grpc import EmbeddingServiceStub
from handmade import publish, random_arrays

WORDS = ["paris", "france", "rome", "italy", "café", "東京", *(f"w{i}" for i in range(294))]


@pytest.fixture(scope="module", autouse=True)
def own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COVEC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("COVEC_TOKEN", raising=False)
        yield


@pytest.fixture(scope="module")
def store(tmp_path_factory, own_environment):
    """One version that supports every query."""
    path = tmp_path_factory.mktemp("stores") / "full.covec"
    arrays = random_arrays(len(WORDS), 8)
    sums = arrays["counts"].astype(float)
    ngrams = np.array(["<pa", "par", "ris", "<ro"], TEXT)
    arrays |= {"row_sums": sums, "column_sums": sums, "ngrams": ngrams}
    arrays["ngram_vectors"] = np.random.default_rng(1).standard_normal((4, 8), np.float32)
    settings = {"objective": "glove", "x_max": 10, "ridge": 1, "window": 5, "subwords": 1}
    publish(path, WORDS, arrays, settings={"x0": None, "gamma": None, **settings})
    write_set(path, "cities", ["paris", "rome", "東京", "zzz"])
    write_set(path, "few", ["rome", "東京", "w1", "w2"])
    return path


@pytest.fixture(scope="module")
def server(store):
    with Server([store], port=0, http_port=0, metrics_port=0) as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    with Client(server.address) as connected:
        yield connected


@pytest.fixture
def channel_to():
    with contextlib.ExitStack() as stack:
        own_connection = [("grpc.use_local_subchannel_pool", 1)]
        yield lambda address: stack.enter_context(grpc.insecure_channel(address, own_connection))


@pytest.fixture
def stub(server, channel_to):
    return EmbeddingServiceStub(channel_to(server.address))


@pytest.fixture
def health(channel_to):
    def check(address, service=""):
        request = health_pb2.HealthCheckRequest(service=service)
        reply = health_pb2_grpc.HealthStub(channel_to(address)).Check(request, timeout=20)
        return health_pb2.HealthCheckResponse.ServingStatus.Name(reply.status)

    return check


@pytest.fixture
def stall(channel_to):
    """Start a lookup that stays in flight until its request is put in the returned queue."""
    calls = []

    def start(address):
        body = queue.SimpleQueue()
        rpc = channel_to(address).stream_unary("/covec.v1.EmbeddingService/Lookup")
        calls.append((body, rpc.future(iter(body.get, None), timeout=60)))
        return calls[-1]

    yield start
    for body, call in calls:
        call.cancel()
        body.put(None)


@pytest.fixture
def add_version():
    """Publish a version all of whose values are its number, so that a reply shows its source."""

    published = collections.Counter()

    def add(path, **options):
        published[path] += 1
        vectors = np.full((len(WORDS), 4), published[path], np.float32)
        return publish(path, WORDS, {"vectors": vectors}, **options)

    return add


@pytest.fixture
def eventually():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.01)
        return value

    return wait


@pytest.fixture
def metric():
    def total(url, name, **labels):
        with urllib.request.urlopen(url, timeout=20) as page:
            families = list(text_string_to_metric_families(page.read().decode()))
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    return total


@pytest.fixture
def serve(covec_command, tmp_path):
    """Start `covec serve` as a process, with `.address` and `.log()`."""
    started = []

    def start(*arguments):
        log = tmp_path / f"serve-{len(started)}.log"
        with log.open("w") as stderr:
            command = [*covec_command, "serve", "--port", "0", *map(str, arguments)]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True)
        started.append(process)
        process.address = process.stdout.readline().strip().removeprefix("grpc://")
        assert process.address, log.read_text()
        if "--http-port" in arguments:
            process.http_url = process.stdout.readline().strip()
        process.log = lambda: [json.loads(line) for line in log.read_text().split("\n")[:-1]]
        return process

    yield start
    for process in started:
        with process:
            process.terminate()
