import pytest
from distributed import Client, LocalCluster

from covec.train import train
from covec.train.cluster import connection
from release.scene import lines


@pytest.fixture
def empty():
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=False, threads_per_worker=1, **local) as cluster:
        yield cluster


@pytest.mark.parametrize("detach", [False, True])
def test_a_job_makes_an_adaptive_cluster_grow_from_no_workers(empty, tmp_path, detach):
    empty.adapt(minimum=0, maximum=2, interval="50ms", wait_count=10**6)  # it never shrinks
    with Client(empty, set_as_default=False) as client:
        place = {"scheduler": empty.scheduler_address} if detach else {"client": client}
        ended = train(lines(30), store=tmp_path, dim=2, sweeps=1, detach=detach, **place)
        assert (ended.wait() if detach else ended).version == 1


def test_a_cluster_that_never_grows_is_worth_a_retry(empty, tmp_path, covec, monkeypatch):
    monkeypatch.setattr(connection, "_WAIT_SECONDS", 0.2)
    (tmp_path / "a.txt").write_text("a b c")
    place = "--store", tmp_path / "store", "--scheduler", empty.scheduler_address
    failed = covec("train", tmp_path / "a.txt", *place)
    assert (failed.returncode, "has had no worker" in failed.stderr) == (75, True)
