"""Ways in which a version, or a job's start, could be lost."""

import threading

import numpy as np
import pytest

from covec.contract.errors import BadInputError
from covec.model import Model
from covec.store import lease, promotion
from covec.store.files import Store
from covec.store.versions import Version
from covec.train import Job, update
from covec.train.job import driver, pruning
from handmade import publish
from release import scene


@pytest.fixture
def store(tmp_path):
    """Versions 1 to 3, of which 3 is current."""
    for _ in range(3):
        publish(tmp_path / "store", ["a", "b"], {"vectors": np.eye(2, dtype=np.float32)})
    return tmp_path / "store"


def held(store):
    return Store(store).numbers("versions")


def after(monkeypatch, owner, name, action):
    """Run `action` once, as soon as a function has first returned."""
    function, results = getattr(owner, name), []

    def wrapped(*arguments, **options):
        monkeypatch.setattr(owner, name, function)
        result = function(*arguments, **options)
        results.append(action())
        return result

    monkeypatch.setattr(owner, name, wrapped)
    return results


def test_a_version_pruned_as_it_is_promoted_does_not_become_current(store, covec, monkeypatch):
    after(monkeypatch, Version, "verify", lambda: covec("prune", store, "--keep", 1))
    late = covec("promote", store, 1)
    assert (late.returncode, Model.open(store).version) == (2, 3)
    assert "has no version 1" in late.stderr


def test_promote_and_prune_exclude_each_other(store, covec, monkeypatch):
    during = after(monkeypatch, pruning, "_unused", lambda: covec("promote", store, 1))
    assert covec("prune", store, "--keep", 2).returncode == 0
    assert (during[0].returncode, held(store)) == (3, [2, 3])

    options = {"tokens": False, "dry_run": False}
    waiting = threading.Thread(target=pruning.prune, args=(Store(store), 1), kwargs=options)
    after(monkeypatch, promotion, "current_number", lambda: (waiting.start(), waiting.join(0.3)))
    assert covec("promote", store, 2).returncode == 0
    waiting.join()
    assert (Model.open(store).version, held(store)) == (2, [2, 3])


def test_a_rollback_does_not_wait_for_a_job(store, covec):
    with lease.writing(Store(store), "job long") as job:
        assert covec("promote", store, 1).returncode == 0
        assert job.is_held()
    assert Model.open(store).version == 1


def test_a_job_does_not_undo_a_rollback_at_its_last_moment(tmp_path, client, covec, monkeypatch):
    store = scene.unpack("updated", tmp_path)
    after(monkeypatch, driver, "current_number", lambda: covec("promote", store, 1))
    with pytest.raises(Exception, match="version 1 became current after this job"):
        update(scene.lines(5), store=store, client=client, sweeps=1)
    assert (Model.open(store).version, held(store)) == (1, [1, 2, 3])


HARMS = {
    "altered chunk": lambda folder: next(folder.glob("*/vectors/c*")).write_bytes(b"altered"),
    "missing chunk": lambda folder: next(folder.glob("*/words/c*")).unlink(),
    "altered manifest": lambda folder: (folder / "manifest.json").write_text("{}"),
    "missing manifest": lambda folder: (folder / "manifest.json").unlink(),
}


@pytest.mark.parametrize("harm", HARMS)
def test_nothing_is_pruned_while_the_current_version_is_damaged(store, covec, harm):
    HARMS[harm](store / "versions/00000003")
    for flags in ([], ["--dry-run"]):
        refused = covec("prune", store, "--keep", 1, *flags)
        assert (refused.returncode, held(store)) == (1, [1, 2, 3])
        assert "promote a sound one" in refused.stderr

    assert covec("promote", store, 1).returncode == 0
    assert covec("prune", store, "--keep", 1).returncode == 0
    assert held(store) == [1, 2, 3]  # 2 is the newest sound one, and no number is used twice


@pytest.fixture
def unfinished(tmp_path, covec):
    """An interrupted update of version 1, beside a version 2."""
    scene.write_sources()
    store = scene.unpack("stopped-in-sweeps", tmp_path)
    assert covec("regauge", store).returncode == 0
    return store


def test_an_unfinished_update_keeps_its_parent(unfinished, covec, client):
    pruned = covec("prune", unfinished, "--keep", 1)
    assert "Keeping version 1, which job second needs" in pruned.stderr
    assert covec("promote", unfinished, 1).returncode == 0
    assert Job(unfinished).resume(client=client).wait().version == 3


def test_a_job_whose_start_is_pruned_no_longer_claims_to_be_resumable(unfinished, covec):
    pruned = covec("prune", unfinished, "--keep", 1, "--tokens")
    assert "Job second can no longer be resumed" in pruned.stderr
    assert Job(unfinished).status().state == "failed"
    assert covec("wait", unfinished).returncode == 2
    with pytest.raises(BadInputError, match="removed versions/00000001; submit it as a new job"):
        Job(unfinished).resume()
