import json
import socket
import subprocess
import sys

import dask
import psutil
import pytest

from corpora import is_as_before_but_for_a_status, snapshot, write_text
from covec.store.files import Store
from covec.store.lease import writing
from covec.train import train
from covec.train.cluster.connection import Cluster


@pytest.fixture(scope="module")
def trained(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train(write_text(folder / "a.txt"), store=folder / "model.covec", client=client, dim=4)
    write_text(folder / "b.txt", seed=1)
    (folder / "empty.txt").touch()
    (folder / "latin.txt").write_bytes("café au lait\n".encode("latin-1"))
    (folder / "single.txt").write_text("".join(f"w{at % 10}\n" for at in range(100)))
    return folder


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("empty.txt", "no tokens"),
        ("absent.txt", "absent.txt does not exist"),
        ("latin.txt", "--encoding"),
        ("single.txt --dim 2", "no pairs"),
        ("b.txt --min-count 100000", "lower --min-count"),
        ("b.txt --dim 400", "must be more than --dim 400"),
        ("b.txt --dim 0", "--dim must be"),
        ("b.txt --window -1", "--window must be"),
        ("b.txt --ridge nan", "--ridge must be"),
        ("b.txt --objective glove --x-max 0", "--x-max must be"),
        ("b.txt --x0 1", "no effect on the smoothed objective"),
        ("b.txt --objective best", "'best' is not one of"),
        ("b.txt --workers 0", "--workers must be"),
        ("b.txt --memory-limit lots", "a size such as 2GB"),
        ("b.txt --memory-limit 50MB", "but the limit is 50 MB"),
        ("b.txt --detach", "needs --scheduler"),
        ("b.txt --job-id ../up", "cannot be a job id"),
        ("b.txt --check absent.txt", "absent.txt"),
        ("--keep-case", "applies to a corpus"),
    ],
)
def test_a_mistake_gives_one_line_and_leaves_the_store(
    covec, trained, monkeypatch, arguments, message
):
    monkeypatch.chdir(trained)
    before = snapshot("model.covec")
    result = covec("train", *arguments.split(), "--store", "model.covec")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1
    assert message in result.stderr
    assert is_as_before_but_for_a_status("model.covec", before)


def test_a_first_job_that_never_starts_leaves_no_store(covec, trained, store):
    assert covec("train", trained / "missing.txt", "--store", store).returncode == 2
    assert not store.exists()


def test_a_folder_of_other_files_is_not_made_a_store(covec, text):
    before = snapshot(text.parent)
    assert "not a covec store" in covec("count", text, "--store", text.parent).stderr
    assert snapshot(text.parent) == before


def test_a_busy_store_is_refused_by_name(covec, text, store):
    with writing(Store(store), "job nightly"):
        result = covec("train", text, "--store", store)
    assert result.returncode == 3
    assert "busy with job nightly" in result.stderr


def test_a_scheduler_that_is_down_is_worth_retrying(covec, text, store):
    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = covec("train", text, "--store", store, "--scheduler", address)
    assert result.returncode == 75
    assert f"cannot reach the Dask scheduler at {address}" in result.stderr
    assert not Store(store).names("jobs")


def test_count_then_train_reports_sweeps_and_stage_times(covec, text, store):
    assert covec("count", text, "--store", store).returncode == 0
    result = covec("train", "--store", store, "--dim", 4, "--sweeps", 2, "--tolerance", 0)
    assert "Sweep 2: objective" in result.stderr
    assert f"Published {store}@1" in result.stdout
    counted, fitted = json.loads(covec("jobs", store, "--json").stdout)
    assert (counted["command"], counted["version"]) == ("count", None)
    assert (fitted["state"], fitted["sweep"], fitted["version"]) == ("succeeded", 2, 1)
    assert set(fitted["seconds"]) == {"start", "sweeps", "spelling", "publish"}
    assert "succeeded" in covec("jobs", store).stdout
    assert not [path for path in snapshot(store) if {"scratch", "lease"} & set(path.parts)]
    assert "new space" in covec("train", "--store", store, "--dim", 4).stderr


def test_a_retry_with_the_same_id_returns_the_same_version(covec, text, store):
    command = "train", text, "--store", store, "--job-id", "scheduled__2026-01-01T00:00:00+00:00"
    for _ in range(2):
        assert json.loads(covec(*command, "--dim", 4, "--json").stdout)["version"] == 1
    assert "other settings" in covec(*command, "--dim", 5).stderr


@pytest.mark.parametrize("workers", [None, 1])
def test_a_local_cluster_listens_on_loopback_alone(workers):
    with Cluster(workers=workers).connect():
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [each for process in processes for each in process.net_connections()]
    hosts = {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"}
    assert hosts == {"127.0.0.1"}


def test_the_demo_trains_serves_and_answers(covec_command):
    output = subprocess.run([*covec_command, "demo"], capture_output=True, text=True, check=True)
    assert "generated by covec" in output.stdout
    assert "grpc://127.0.0.1:" in output.stdout
    assert "houston : texas :: boston : ?  →  massachusetts" in output.stdout


def test_training_text_imports_no_library_of_other_work():
    """Each would slow every job's start, and take room on every worker."""
    script = "import sys, covec.train.job.launch, covec.train.kinds.text; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "faiss", "scipy.optimize", "scipy.sparse", "sklearn"} & set(loaded)
