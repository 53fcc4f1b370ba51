"""Ways in which a version, or a job's start, could be lost."""

import errno
import threading

import numpy as np
import pytest

from covec.contract.errors import BadInputError
from covec.model import Model
from covec.store import lease, promotion
from covec.store.files import Store
from covec.store.versions import Version, open_version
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
    is_refused = threading.Event()

    def prune_until_refused():
        after(monkeypatch, lease, "busy_error", is_refused.set)
        waiting.start()
        assert is_refused.wait(120)

    after(monkeypatch, promotion, "current_number", prune_until_refused)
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


def fill_disk(monkeypatch, store, room_needed=2000):
    """Make every write fail as on a full disk, until so many bytes of the store have gone."""

    def size():
        return sum(path.stat().st_size for path in store.rglob("*") if path.is_file())

    def put(self, *arguments, put=Store._put, **options):
        if size() > capacity:
            raise OSError(errno.ENOSPC, "No space left on device")
        put(self, *arguments, **options)

    capacity = size() - room_needed
    monkeypatch.setattr(Store, "_put", put)


def test_prune_frees_a_full_disk(tmp_path, covec, monkeypatch):
    store = scene.unpack("updated", tmp_path)
    expected = covec("prune", store, "--keep", 1, "--dry-run").stdout
    fill_disk(monkeypatch, store)
    assert "No space left" in covec("promote", store, 1).stderr
    pruned = covec("prune", store, "--keep", 1)
    assert (pruned.stdout, pruned.stderr) == (expected.replace("Would remove", "Removed"), "")
    assert held(store) == [2]
    assert covec("promote", store, 2).returncode == 0


def test_on_a_full_disk_prune_still_yields_to_a_writer(store, covec, monkeypatch):
    for guard in (lease.writing, lease.holding_pointer):
        with guard(Store(store), "job long"), monkeypatch.context() as patch:
            fill_disk(patch, store)
            assert (covec("prune", store, "--keep", 1).returncode, held(store)) == (3, [1, 2, 3])


def test_a_disk_that_stays_full_loses_only_what_was_to_go(store, covec, monkeypatch):
    fill_disk(monkeypatch, store, room_needed=10**9)
    pruned = covec("prune", store, "--keep", 2)
    assert (pruned.stdout, held(store)) == ("Removed version 1\n", [2, 3])
    assert "is still full" in pruned.stderr


def test_what_a_job_lost_on_a_full_disk_is_recorded(unfinished, covec, monkeypatch):
    fill_disk(monkeypatch, unfinished)
    assert covec("prune", unfinished, "--keep", 1, "--tokens").returncode == 0
    assert Job(unfinished).status().abandoned


def test_old_counts_go_though_a_job_can_be_resumed(tmp_path, covec, client, monkeypatch):
    """The job that filled a disk is such a job, and counts take most of the room."""
    store = scene.unpack("updated", tmp_path)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(lease.Lease, "require", lambda _: 1 / 0)
        update(scene.lines(5), store=store, client=client, sweeps=1)
    first = open_version(Store(store), 1).description.counts
    assert covec("prune", store, "--keep", 1).returncode == 0
    assert first not in Store(store).names("counts")
    assert Job(store).resume(client=client).wait().version == 3
