"""A job that fails on bad input keeps its status, and stands in no later job's way."""

import json

import pytest

from covec.contract.errors import BadInputError, RetryableError
from covec.model import Model
from covec.train import Job, jobs, train, update
from covec.train.cluster.connection import Cluster
from covec.train.job import driver
from covec.train.kinds import text as text_kind

QUICK = {"dim": 4, "sweeps": 1, "subwords": False}


@pytest.fixture
def bad(tmp_path):
    (path := tmp_path / "bad.txt").write_bytes(b"caf\xe9 au lait\n")
    return path


def test_a_first_job_keeps_its_error_and_none_of_its_data(covec, client, store, bad):
    with pytest.raises(BadInputError) as raised:
        train(bad, store=store, client=client)
    [status] = json.loads(covec("jobs", store, "--json").stdout)
    assert (status["state"], status["error"]) == ("failed", str(raised.value))
    assert covec("wait", store).returncode == 2 and not list(store.glob("tokens/*"))


def test_each_way_that_an_update_fails_is_listed(client, store, text, bad):
    train(text, store=store, client=client, **QUICK)
    errors = []
    for corpus in bad, text.with_name("missing.txt"), iter([object()]), []:
        with pytest.raises(BadInputError) as raised:
            update(corpus, store=store, client=client)
        errors.append(("update", "failed", str(raised.value)))
    statuses = [job.status() for job in jobs(store)[1:]]
    assert [(each.command, each.state, each.error) for each in statuses] == errors


def test_its_id_is_free_for_the_mended_job(client, store, text, bad):
    for corpus, reason in (bad, "bad.txt"), (text.with_name("missing.txt"), "missing.txt"):
        with pytest.raises(BadInputError):
            train(corpus, store=store, client=client, job_id="week-1", **QUICK)
        assert reason in Job(store, "week-1").status().error
    assert train(text, store=store, client=client, job_id="week-1", **QUICK).version == 1
    assert [job.status().state for job in jobs(store)] == ["succeeded"]


def test_it_does_not_hide_an_interrupted_job(client, store, text, bad, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(text_kind, "fit_factors", interrupt)
        train(text, store=store, client=client, **QUICK)
    with pytest.raises(BadInputError):
        train(bad, store=store, client=client)
    assert Job(store).resume(client=client).wait().version == 1


def raising(error):
    def fail(*_):
        raise error

    return fail


def test_a_cluster_that_is_down_is_listed_and_its_id_stays_free(client, store, text, monkeypatch):
    train(text, store=store, client=client, **QUICK)
    with monkeypatch.context() as patch, pytest.raises(RetryableError):
        patch.setattr(Cluster, "connect", raising(RetryableError("no scheduler")))
        train(store=store, client=client, job_id="week-2", **QUICK)
    status = Job(store).status()
    assert (status.id, status.error, status.exit_status) == ("week-2", "no scheduler", 75)
    assert train(store=store, client=client, job_id="week-2", **QUICK).version == 2


def test_a_repeated_command_that_fails_is_listed_once(client, store, text, monkeypatch):
    for error in KeyboardInterrupt(), BadInputError("too few words"):
        monkeypatch.setattr(text_kind, "fit_factors", raising(error))
        with pytest.raises(type(error)):
            train(text, store=store, client=client, **QUICK)
    assert [job.status().error for job in jobs(store)] == ["too few words"]


def test_a_version_keeps_its_counts_when_its_check_cannot_run(client, store, text, monkeypatch):
    monkeypatch.setattr(driver, "_check", raising(BadInputError("cannot compare")))
    with pytest.raises(BadInputError):
        train(text, store=store, client=client, max_drift=0.5, **QUICK)
    assert Model.open(store, 1).cooccurrence().nnz and Job(store).status().is_resumable
