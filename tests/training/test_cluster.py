"""Jobs on real `dask scheduler` and `dask worker` processes, some of which get `kill -9`."""

import gzip
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import s3fs
import trustme
from distributed import Client
from moto.server import ThreadedMotoServer

import stalling
from clusters import DaskProcesses, until
from corpora import bits, snapshot, topical_lines
from covec.contract.errors import BadInputError
from covec.store.files import Store
from covec.train import Job, train
from covec.train.cluster.cache import cache_of
from covec.train.counting.stages import make_counts
from covec.train.kinds import windows

SETTINGS = {"dim": 8, "min_count": 1, "sweeps": 4, "tolerance": 0}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in SETTINGS.items()]
STALLING_COVEC = [sys.executable, stalling.__file__]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for part in range(12):
        lines = topical_lines(120, seed=part, words=3000, length=50)
        (folder / f"{part}.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    return folder


@pytest.fixture(scope="module")
def reference(corpus, tmp_path_factory):
    """The bits from one worker, undisturbed."""
    store = tmp_path_factory.mktemp("reference")
    train(corpus, store=store, workers=1, **SETTINGS)
    return bits(store)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with DaskProcesses(folder, workers=3, preload=stalling.__file__) as processes:
        processes.await_workers()
        yield processes


def await_stall(store):
    until(lambda: stalling.has_stalled(store))


def test_three_workers_give_the_same_bits_as_one(corpus, store, cluster, reference):
    train(corpus, store=store, scheduler=cluster.address, **SETTINGS)
    assert bits(store) == reference


def test_a_detached_job_is_watched_cancelled_and_resumed(covec, corpus, store, cluster, reference):
    command = "train", corpus, "--store", store, "--scheduler", cluster.address, *FLAGS
    stalling.stall_in(store, "count")
    assert covec(*command, "--detach", "--job-id", "job").stdout == "job\n"
    await_stall(store)
    assert covec(*command).returncode == 3
    assert covec(*command, "--detach", "--job-id", "job").stdout == "job\n"
    assert covec("cancel", store).returncode == 0
    assert json.loads(covec("jobs", store, "--json").stdout)[0]["state"] == "cancelled"
    assert covec("wait", store).returncode == 1

    stalling.stall_in(store, None)
    assert covec("resume", store, "--scheduler", cluster.address, "--detach").stdout == "job\n"
    assert json.loads(covec(*command, "--job-id", "job", "--json").stdout)["version"] == 1
    assert covec("wait", store, "job").returncode == 0
    assert bits(store) == reference


def test_a_detached_job_records_its_error(covec, corpus, store, cluster):
    job = train(corpus, store=store, scheduler=cluster.address, detach=True, min_count=10**6)
    with pytest.raises(BadInputError, match="lower --min-count"):
        job.wait()
    assert "lower --min-count" in covec("jobs", store).stdout


def test_whoever_waits_for_a_detached_job_gets_its_notices(covec, store, cluster, tmp_path):
    (tmp_path / "rows").write_text('{"id": "1", "text": "Rivers flow."}\n')
    where = "--store", store, "--scheduler", cluster.address
    covec("count", tmp_path / "rows", *where, "--min-count", 1, "--detach")
    assert "--corpus-format jsonl" in covec("wait", store).stderr


def test_killing_the_submitter_in_each_stage_loses_nothing(corpus, store, cluster, reference):
    command = [*STALLING_COVEC, "train", corpus, "--store", store, *FLAGS, "--job-id", "job"]
    command += ["--scheduler", cluster.address]
    finished = {}
    for stage in ("tokenise", "vocabulary", "count", "sweeps"):
        stalling.stall_in(store, stage)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as submitter:
            try:
                await_stall(store)
            finally:
                submitter.kill()
        assert Job(store).status().state == "interrupted"
        if stage == "vocabulary":
            finished = snapshot(store / "tokens")
    stalling.stall_in(store, None)
    output = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Resuming after" in output.stderr
    assert "Sweep 1:" not in output.stderr
    assert finished.items() <= snapshot(store / "tokens").items()
    assert bits(store) == reference


def test_a_detached_job_outlives_its_workers_and_uses_new_ones(corpus, store, tmp_path, reference):
    with DaskProcesses(tmp_path / "cluster", workers=1, preload=stalling.__file__) as cluster:
        stalling.stall_in(store, "tokenise")
        options = {"scheduler": cluster.address, "detach": True, "job_id": "job"}
        job = train(corpus, store=store, **options, **SETTINGS)
        for next_stage in ("count", "sweeps", None):
            await_stall(store)
            cluster.workers[-1].kill()  # the only one, so it holds the driver too
            cluster.workers[-1].wait()
            stalling.stall_in(store, next_stage)
            cluster.add_worker()
        until(lambda: job.status().is_finished)  # `wait` allows a driver only so long to restart
        assert job.wait().version == 1
    assert bits(store) == reference


def test_killing_the_scheduler_interrupts_a_job_that_then_resumes(
    corpus, store, tmp_path, reference
):
    with DaskProcesses(tmp_path / "cluster", workers=1) as cluster:
        command = [*STALLING_COVEC, "train", corpus, "--store", store, *FLAGS, "--job-id", "job"]
        command += ["--scheduler", cluster.address]
        stalling.stall_in(store, "sweeps")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as submitter:
            try:
                await_stall(store)
                cluster.scheduler.kill()
                cluster.scheduler.wait()
            finally:
                stalling.stall_in(store, None)
            errors = submitter.communicate()[1]
    assert submitter.returncode == 75
    assert "resume" in errors.splitlines()[-1]
    assert "Traceback" not in errors
    assert Job(store).status().state == "interrupted"
    Job(store).resume()
    assert bits(store) == reference


def test_a_worker_paused_by_its_cache_is_revived(corpus, store, tmp_path):
    def fill_cache():
        cache_of("a job whose driver died").kept("cells", lambda: np.ones(85_000_000), 10**9)

    with (
        DaskProcesses(tmp_path / "cluster", workers=1) as cluster,
        Client(cluster.address, set_as_default=False) as client,
    ):
        cluster.await_workers()
        (worker,) = client.nthreads()
        job = {"client": client, **SETTINGS, "sweeps": 1}
        with pytest.MonkeyPatch.context() as patch:

            def pause_first(runner, *arguments):
                client.run(fill_cache)
                until(lambda: client.scheduler_info()["workers"][worker]["status"] == "paused")
                return make_counts(runner, *arguments)

            patch.setattr(windows, "make_counts", pause_first)
            assert train(corpus / "0.txt.gz", store=store, **job).version == 1


def test_workers_that_cannot_see_the_store_are_reported_first(corpus, cluster):
    with pytest.raises(BadInputError, match=r"worker at .* cannot use the store memory://"):
        train(corpus, store="memory://only-here", scheduler=cluster.address, **SETTINGS)


def test_a_worker_with_another_covec_is_reported_first(corpus, store, tmp_path):
    metadata = tmp_path / "site" / "covec-0.0.1.dist-info" / "METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Metadata-Version: 2.1\nName: covec\nVersion: 0.0.1\n")
    env = {"PYTHONPATH": str(tmp_path / "site")}
    with (
        DaskProcesses(tmp_path / "cluster", workers=1, env=env) as cluster,
        pytest.raises(BadInputError, match=r"has covec 0\.0\.1, but this is covec"),
    ):
        train(corpus, store=store, scheduler=cluster.address, **SETTINGS)
    assert not Store(store).names("tokens")


def test_tls_and_s3_with_no_shared_disk(covec_command, corpus, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "id")
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    env = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
        "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True",
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(tmp_path / "ca.pem"),
    }
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        env[f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT"] = str(tmp_path / "id")

    def covec(*arguments):
        command = [*covec_command, *arguments]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    try:
        bucket = s3fs.S3FileSystem(endpoint_url=endpoint, key="test", secret="test")
        bucket.mkdir("secure")  # moto keeps one set of buckets for the process
        for name in ("0.txt.gz", "1.txt.gz"):
            bucket.put(str(corpus / name), f"secure/text/{name}")
        with DaskProcesses(tmp_path / "cluster", workers=1, env=env, scheme="tls") as cluster:
            assert cluster.address.startswith("tls://")
            where = "--store", "s3://secure/model", "--scheduler", cluster.address
            covec("train", "s3://secure/text", *where, *FLAGS, "--sweeps=1", "--detach")
            covec("wait", "s3://secure/model")
        assert "w1" in covec("lookup", "s3://secure/model", "w1")
        assert "0.txt.gz" in covec("sources", "s3://secure/model")
    finally:
        server.stop()
