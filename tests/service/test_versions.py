"""Following a store: swaps, damage, pins and outages."""

import contextlib
import gc
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from covec.client import Client
from covec.contract.errors import (
    BadInputError,
    DamagedStoreError,
    NotFoundError,
    RetryableError,
    SpaceMismatchError,
)
from covec.model import Model
from covec.server import Server
from covec.server.core.registry import Registry
from covec.server.core.status import Status, StatusError
from covec.store.promotion import promote
from covec.store.sets import write_set
from covec.store.versions import delete_version
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits
from covec.v1.embedding_pb2_grpc import EmbeddingServiceStub
from over_http import HttpClient, fetch


@pytest.fixture
def path(tmp_path):
    return tmp_path / "news.covec"


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:
        quick = {"port": 0, "http_port": 0, "metrics_port": 0, "poll_seconds": 0.01}
        yield lambda *stores, **more: stack.enter_context(Server(stores, **quick, **more))


def answering(server, model="", **options):
    """The version that answers, after a check that the vectors are that version's."""
    with Client(f"{server.address}/{model}", **options) as client:
        found = client.lookup(["paris", "rome"])
    assert (found.vectors == found.version).all()
    return found.version


def damage(version):
    chunk = Path(version.store.path(version.arrays["vectors"].key), "c.0.0")
    whole = chunk.read_bytes()
    chunk.write_bytes(b"\xff" + whole[1:])
    return chunk, whole


def test_swaps_under_load_fail_no_request_and_mix_no_versions(path, add_version, start, eventually):
    add_version(path)
    server, done = start(path), threading.Event()

    seen_by = [set() for _ in range(4)]

    def ask(client, words, seen):
        with client:
            while not done.is_set():
                found = client.lookup(["paris"] * words)
                assert (found.vectors == found.version).all()
                seen.add(found.version)

    with ThreadPoolExecutor() as pool:
        clients = [Client(server.address) for _ in range(2)]
        clients += [HttpClient(server.http_url, "news") for _ in range(2)]
        sizes = 1, limits.LOOKUP_WORDS + 1, 1, 1000
        loads = [pool.submit(ask, *each) for each in zip(clients, sizes, seen_by, strict=True)]

        def all_have_seen(number):
            failed = [load.result() for load in loads if load.done()]  # which raises its error
            return not failed and all(number in seen for seen in seen_by)

        try:
            eventually(lambda: all_have_seen(1))
            for number in range(2, 22):
                add_version(path)
                eventually(lambda number=number: answering(server) == number)
            eventually(lambda: all_have_seen(21))
        finally:
            done.set()
    assert [load.result() for load in loads] == [None] * 4

    def held():
        return sum(type(each) is Model and str(path) in repr(each) for each in gc.get_objects())

    eventually(lambda: held() <= 3)  # the current one and the pins


def test_a_changed_set_is_followed(path, add_version, start, eventually):
    add_version(path)
    server = start(path)
    with Client(server.address) as client:
        with pytest.raises(NotFoundError, match="stock") as caught:
            client.neighbors("w0", among_set="stock")
        assert str(path.parent) not in str(caught.value)
        for stock in (["w1"], ["w2"]):
            write_set(path, "stock", stock)
            eventually(
                lambda stock=stock: (
                    [h.word for h in client.neighbors("w0", among_set="stock")] == stock
                )
            )


def test_promoting_an_old_version_rolls_back(path, add_version, start, eventually):
    first, _ = add_version(path), add_version(path)
    server = start(path)
    assert answering(server) == 2
    promote(first)
    eventually(lambda: answering(server) == 1)


def test_a_damaged_version_is_refused_until_it_is_repaired(
    path, add_version, start, metric, eventually
):
    add_version(path)
    server = start(path)
    second = add_version(path, current=False)
    chunk, whole = damage(second)
    promote(second)
    eventually(lambda: metric(server.metrics_url, "covec_model_stale") == 1)
    assert answering(server) == 1
    assert answering(start(path)) == 1  # and so does a server that starts meanwhile
    with pytest.raises(DamagedStoreError, match=r"^version 2 of 'news' is damaged$"):
        answering(server, "@2")
    chunk.write_bytes(whole)
    eventually(lambda: answering(server) == 2)
    eventually(lambda: metric(server.metrics_url, "covec_model_stale") == 0)


def test_a_server_with_nothing_sound_does_not_start(path, add_version, start):
    with pytest.raises(NotFoundError, match="no covec store"):
        start(path)
    damage(add_version(path))
    with pytest.raises(DamagedStoreError, match="checksum"):
        start(path)


def test_it_can_wait_for_the_first_version(path, add_version, start, health, eventually):
    server = start(path, wait=True)
    assert health(server.address) == "NOT_SERVING"
    assert health(server.address, "liveness") == "SERVING"
    paths = "healthz", "readyz", "v1/models", "v1/models/news"
    assert [fetch(f"{server.http_url}/{path}").status for path in paths] == [200, 503, 200, 503]
    with Client(server.address) as client:
        assert client.models() == {"news": None}
        with pytest.raises(RetryableError, match="no version loaded yet"):
            client.info()
    add_version(path)
    eventually(lambda: health(server.address, "covec.v1.EmbeddingService") == "SERVING")
    assert fetch(f"{server.http_url}/readyz").status == 200
    assert answering(server) == 1


def test_the_client_retries_while_a_server_is_unavailable(
    path, add_version, start, metric, monkeypatch
):
    add_version(path)
    server, served = start(path), Registry.served
    outages = [StatusError(Status.UNAVAILABLE, "not yet") for _ in range(2)]

    async def after_outages(registry, spec):
        if outages:
            raise outages.pop()
        return await served(registry, spec)

    monkeypatch.setattr(Registry, "served", after_outages)
    assert answering(server) == 1
    assert metric(server.metrics_url, "covec_requests_total", code="UNAVAILABLE") == 2


def test_an_absent_store_interrupts_nothing(path, add_version, start, metric, eventually):
    add_version(path), add_version(path)
    server = start(path)
    assert answering(server, "@1") == 1
    away = path.rename(path.with_name("away"))
    eventually(lambda: metric(server.metrics_url, "covec_model_stale") == 1)
    assert (answering(server), answering(server, "@1")) == (2, 1)
    away.rename(path)
    add_version(path)
    eventually(lambda: answering(server) == 3)


def test_a_store_that_is_made_again_is_loaded_again(path, add_version, start, eventually):
    add_version(path, space="old")
    server = start(path)
    shutil.rmtree(path)
    add_version(path, space="new")
    with Client(server.address) as client:
        eventually(lambda: client.lookup(["paris"]).space == "new")


def test_pins_are_bounded_and_end_when_pruned(path, add_version, start, metric, eventually):
    versions = [add_version(path) for _ in range(4)]
    server = start(path, max_pinned=2)
    assert [answering(server, f"@{number}") for number in (1, 2, 1, 3, 1)] == [1, 2, 1, 3, 1]
    assert metric(server.metrics_url, "covec_loads_total") == 4  # version 1 was never the oldest
    eventually(lambda: metric(server.metrics_url, "covec_pinned_versions") == 2)
    delete_version(versions[0].store, 1)
    eventually(lambda: metric(server.metrics_url, "covec_pinned_versions") == 1)
    with pytest.raises(NotFoundError, match="has no version 1"):
        answering(server, "@1")


def test_several_stores_by_name(path, tmp_path, add_version, start):
    odd = tmp_path / "my shop.covec"
    add_version(path), add_version(path), add_version(odd)
    server = start(path, f"old={path}@1", odd)
    assert [answering(server, name) for name in ("news", "old", "my_shop")] == [2, 1, 1]
    with pytest.raises(BadInputError, match="name one of: news, old, my_shop"):
        answering(server)
    with pytest.raises(BadInputError, match="NAME=STORE"):
        start(path, path)


def test_replies_name_space_and_parent(path, add_version, start, channel_to, eventually):
    add_version(path, space="a"), add_version(path, space="a", parent=1)
    server = start(path)
    reply = EmbeddingServiceStub(channel_to(server.address)).GetInfo(pb.GetInfoRequest())
    assert reply.model == pb.ModelVersion(name="news", version=2, space="a", parent=1)
    assert answering(server, expected_space="a") == 2
    add_version(path, space="b")
    eventually(lambda: answering(server) == 3)
    with pytest.raises(SpaceMismatchError, match="version 3 is in space b"):
        answering(server, expected_space="a")
    assert answering(server, "@2", expected_space="a") == 2


def test_the_versions_and_the_pointer_are_enough(path, tmp_path, add_version, start):
    add_version(path)
    copy = tmp_path / "copy"
    for part in ("versions", "current"):
        shutil.copytree(path / part, copy / part)
    assert answering(start(copy)) == 1
