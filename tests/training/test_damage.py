"""Damage and interruption inside one process, where each can be placed exactly."""

import errno
import itertools
import json
import threading

import numpy as np
import pytest
import zarr
from fsspec.implementations.local import LocalFileSystem

from corpora import bits, snapshot, write_text
from covec.contract.errors import (
    BadInputError,
    CovecError,
    DamagedStoreError,
    StoreBusyError,
    StoreError,
)
from covec.model import Model
from covec.model.publishing import Stream, drafting
from covec.store import lease
from covec.store.arrays import TEXT, ArrayReader, ArrayWriter, read_array, write_array, write_bare
from covec.store.files import Store, unique_name
from covec.store.lease import writing
from covec.store.versions import open_target
from covec.train import Job, train, update
from covec.train.cluster import tasks
from covec.train.cluster.memory import Budget
from covec.train.cluster.progress import Progress
from covec.train.solver import half_sweep, sweeps


def flip(path):
    raw = bytearray(path.read_bytes())
    raw[len(raw) // 2] ^= 1
    path.write_bytes(raw)


def delete(path):
    path.unlink()


def interrupt_at(monkeypatch, stage, after=0):
    """Stop the driver as a stage starts, as Ctrl-C would, `after` it has run so many times."""
    enter, turns = Progress.stage, itertools.count()

    def stage_or_stop(self, name):
        if name == stage and next(turns) >= after:
            raise KeyboardInterrupt
        return enter(self, name)

    monkeypatch.setattr(Progress, "stage", stage_or_stop)


@pytest.mark.parametrize("harm", [flip, delete])
@pytest.mark.parametrize("name", ["c.1.0", "zarr.json"])
def test_a_damaged_array_is_named(store, harm, name):
    ref = write_array(Store(store), "a", np.zeros((3000, 1000), np.float32))
    if (harm, name) == (flip, "zarr.json"):
        metadata = store / "a" / name
        metadata.write_text(metadata.read_text().replace("3000", "3001"))
    else:
        harm(store / "a" / name)
    with pytest.raises(DamagedStoreError, match=f"{store}/a/{name} is"):
        read_array(Store(store), ref)


@pytest.mark.parametrize("harm", [flip, delete])
def test_a_damaged_bare_array_is_named(store, harm):
    values = np.arange(12, dtype=np.float32).reshape(3, 4).T
    ref = write_bare(Store(store), "scratch/a", values)
    np.testing.assert_array_equal(read_array(Store(store), ref), values, strict=True)
    harm(store / "scratch/a")
    with pytest.raises(DamagedStoreError, match=f"{store}/scratch/a is"):
        read_array(Store(store), ref)


def test_an_array_written_in_uneven_parts_reads_back(store):
    values = np.arange(2_400_000, dtype=np.float32).reshape(-1, 8)
    writer = ArrayWriter(Store(store), "a", values.shape, values.dtype)
    for part in np.split(values, [0, 5, 150_000, 150_001]):
        writer.append(part)
    np.testing.assert_array_equal(read_array(Store(store), writer.finish()), values)


@pytest.mark.parametrize("shape", [(0,), (1,), (101,), (0, 3), (5, 0), (101, 3), (7, 2, 2)])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "uint8", "int64", "bool", TEXT])
def test_zarr_itself_reads_what_is_written(store, shape, dtype):
    values = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    if dtype is TEXT and len(shape) > 1:
        values = values.ravel()
    ref = write_array(Store(store), "a", values, chunk_bytes=40)
    np.testing.assert_array_equal(zarr.open_array(store / "a", mode="r")[:], values, strict=True)
    for start, stop in (0, 200), (3, 3), (4, 57), (100, 101):
        found = ArrayReader(Store(store), ref).rows(start, stop)
        np.testing.assert_array_equal(found, values[start:stop], strict=True)


@pytest.mark.parametrize("quantized", ["float16", "int8"])
def test_zarr_itself_reads_quantised_rows(store, quantized):
    writer = ArrayWriter(Store(store), "a", (2, 2), np.float32, quantized=quantized)
    writer.append(values := np.array([[127, 1], [0, -127]], np.float32))
    np.testing.assert_array_equal(read_array(Store(store), writer.finish()), values)
    np.testing.assert_array_equal(zarr.open_array(store / "a", mode="r")[:], values)


@pytest.mark.parametrize("kept", [slice(0), slice(1, None), slice(-1)])
def test_an_array_that_has_lost_a_codec_is_named(store, kept):
    ref = write_array(Store(store), "a", np.arange(9))
    fields = json.loads((metadata := store / "a/zarr.json").read_text())
    metadata.write_text(json.dumps(fields | {"codecs": fields["codecs"][kept]}))
    with pytest.raises(DamagedStoreError, match=f"{metadata} is damaged"):
        ArrayReader(Store(store), ref)


@pytest.mark.parametrize("content", [b"", bytes(4)])
def test_a_chunk_of_nothing_is_named(store, content):
    ref = write_array(Store(store), "a", np.arange(9))
    (store / "a/c.0").write_bytes(content)
    with pytest.raises(DamagedStoreError, match=f"{store}/a/c.0 is damaged"):
        read_array(Store(store), ref)


def test_integers_are_compressed_and_keep_the_hash_of_their_values(store):
    ids = np.random.default_rng(0).zipf(1.3, 100_000).clip(max=70_000).astype(np.int32)
    refs, sizes = [], []
    for key, values in {"ids": ids, "packed": ids.view(np.uint8)}.items():
        refs.append(write_array(Store(store), key, values, chunk_bytes=100_000))
        sizes.append([path.stat().st_size for path in (store / key).glob("c.*")])
        np.testing.assert_array_equal(read_array(Store(store), refs[-1]), values)
    assert refs[0].hash == refs[1].hash
    assert sum(sizes[0]) < ids.nbytes / 2 and sizes[1] == [100_004] * 4


def test_a_damaged_or_newer_manifest_is_refused(client, store, text):
    train(text, store=store, client=client, dim=4)
    manifest = store / "versions/00000001/manifest.json"
    saved = json.loads(manifest.read_text())
    manifest.write_text(json.dumps({**saved, "created": "never"}))
    with pytest.raises(DamagedStoreError, match=r"manifest\.json is damaged"):
        Model.open(store)
    manifest.write_text(json.dumps({**saved, "format": 4}))
    with pytest.raises(BadInputError, match=r"format 4, but .* format 3"):
        Model.open(store)


@pytest.mark.parametrize("harm", [flip, delete])
@pytest.mark.parametrize("pattern", ["tokens/*/*/ids/c.0", "counts/*/*/*/cells/c.0"])
def test_damaged_input_is_named_and_publishes_nothing(client, store, text, harm, pattern):
    train(text, store=store, client=client, dim=4)
    chunk = next(store.glob(pattern))
    harm(chunk)
    options = {"store": store, "client": client, "dim": 4}
    options |= {"window": 3} if "tokens" in pattern else {}
    folder = store.joinpath(*chunk.relative_to(store).parts[:2])
    with pytest.raises(DamagedStoreError, match=f"{chunk} is .*; remove {folder} and"):
        train(text, **options)
    assert Store(store).numbers("versions") == [1]
    open_target(store).verify()

    Store(store).delete(str(folder.relative_to(store)))
    assert train(text, **options).version == 2


@pytest.mark.parametrize("harm", [flip, delete])
@pytest.mark.parametrize("pattern", ["0", "index/c.0.0"])
def test_a_damaged_run_is_named_and_counted_again(
    client, tmp_path, store, text, monkeypatch, small_blocks, harm, pattern
):
    options = {"client": client, "dim": 4, "sweeps": 1}
    texts = [text, write_text(tmp_path / "more.txt", 3000, seed=1)]
    train(texts, store=tmp_path / "whole", **options)
    monkeypatch.setattr(Budget, "counting_tokens", lambda *_: 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, "merge")
        train(texts, store=store, **options)
    harm(damaged := next(store.glob(f"scratch/*/runs/*/{pattern}")))
    with pytest.raises(DamagedStoreError, match=f"{damaged} is .*`covec resume` makes it again"):
        Job(store).resume(client=client)
    Job(store).resume(client=client)
    assert bits(store) == bits(tmp_path / "whole")


def test_a_job_that_resumes_in_the_transpose_keeps_its_runs(
    client, tmp_path, store, text, monkeypatch, small_blocks
):
    options = {"client": client, "dim": 4, "sweeps": 1, "backward": 0.5}
    texts = [text, write_text(tmp_path / "more.txt", 3000, seed=1)]
    train(texts, store=tmp_path / "whole", **options)
    monkeypatch.setattr(Budget, "counting_tokens", lambda *_: 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, "merge", after=1)
        train(texts, store=store, **options)
    Job(store).resume(client=client)
    assert bits(store) == bits(tmp_path / "whole")


@pytest.mark.parametrize("where", ["tokens", "counts", "factors/3", "versions"])
def test_a_full_disk_is_named_and_the_job_resumes(client, store, text, monkeypatch, where):
    train(text, store=store, client=client, dim=4)
    write_text(text, seed=1)

    def unless_full(put):
        def put_or_fail(*arguments, **options):
            if any(f"/{where}/" in str(each) for each in arguments[:2]):
                raise OSError(errno.ENOSPC, "No space left on device")
            return put(*arguments, **options)

        return put_or_fail

    with monkeypatch.context() as patch:
        patch.setattr(LocalFileSystem, "pipe_file", unless_full(LocalFileSystem.pipe_file))
        with pytest.raises(StoreError, match=f"cannot write {store}/.*{where}/.*No space left"):
            train(text, store=store, client=client, dim=4)
    assert Store(store).numbers("versions") == [1]
    assert "No space" in Job(store).status().error
    assert Job(store).resume(client=client).wait().version == 2


def test_nothing_that_is_not_finite_is_published(store):
    with (
        pytest.raises(CovecError, match="not finite"),
        writing(Store(store), "test") as lease,
        drafting(lease) as draft,
    ):
        draft.write(vectors=np.array([[np.nan]], np.float32))
    assert not Store(store).numbers("versions")


def test_a_stream_that_fails_stops_the_others_and_leaves_nothing(store):
    endless = Stream(["W"], 10**9, itertools.repeat([np.ones((1, 2), np.float32)]))
    with (
        pytest.raises(CovecError, match="C holds a value that is not finite"),
        writing(Store(store), "test") as lease,
        drafting(lease) as draft,
    ):
        draft.write_streams([Stream(["C"], 1, [[np.array([[np.inf]], np.float32)]]), endless])
    assert not Store(store).numbers("versions")


@pytest.mark.parametrize(
    "stage", ["tokenise", "vocabulary", "count", "start", "sweeps", "align", "spelling", "publish"]
)
def test_an_interrupted_update_leaves_the_old_version_and_resumes_to_the_same_bits(
    client, tmp_path, text, monkeypatch, stage
):
    more = write_text(tmp_path / "more.txt", 100, seed=1)
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    for store in (whole, broken):
        train(text, store=store, client=client, dim=4, subwords=True, sweeps=2)
    update(more, store=whole, client=client)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, stage)
        update(more, store=broken, client=client)
    assert Model.open(broken).version == 1
    interrupted = Job(broken)
    assert interrupted.status().state == "interrupted"

    assert update(more, store=broken, client=client).version == 2
    assert interrupted.status().state == "succeeded"
    assert bits(broken) == bits(whole)


def test_resuming_refuses_text_that_has_changed(client, store, text, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, "count")
        train(text, store=store, client=client, dim=4)
    write_text(text, seed=1)
    with pytest.raises(BadInputError, match="has changed"):
        Job(store).resume(client=client)


def test_tasks_of_an_earlier_attempt_that_finish_late_change_nothing(
    client, tmp_path, text, monkeypatch, small_blocks
):
    options = {"client": client, "dim": 4, "sweeps": 3, "tolerance": 0}
    train(text, store=tmp_path / "whole", **options)
    store, calls, call, advance = tmp_path / "late", [], tasks._call, sweeps._advance

    def stop_midway(runner, plan, shares, state, folder):
        if state.halves == 2:
            raise KeyboardInterrupt
        return advance(runner, plan, shares, state, folder)

    def remember(runner, function, arguments, home):
        calls.append((function, runner.store, lambda: arguments))
        return submit(runner, function, arguments, home)

    submit = tasks.Runner._submit
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sweeps, "_advance", stop_midway)
        patch.setattr(tasks.Runner, "_submit", remember)
        train(text, store=store, **options)
    assert any(function is half_sweep._solve_partition for function, *_ in calls)

    halves = []

    def replay_then_advance(runner, plan, shares, state, folder):
        if not halves:
            before = snapshot(store / "scratch") | snapshot(store / "counts")
            for each in calls:
                call(*each)
            assert before.items() <= snapshot(store).items()
        halves.append(state.halves)
        return advance(runner, plan, shares, state, folder)

    monkeypatch.setattr(sweeps, "_advance", replay_then_advance)
    train(text, store=store, **options)
    assert halves == [2, 3, 4, 5]
    assert bits(store) == bits(tmp_path / "whole")


def test_a_write_that_is_retried_after_landing_still_wins():
    store = Store(f"memory://{unique_name()}")
    assert [store.create("key", {"by": by}) for by in ("me", "me", "you")] == [True, True, False]


def test_documents_may_gain_keys(client, store, text):
    model, key = train(text, store=store, client=client, dim=4), "versions/00000001/manifest.json"
    manifest = Store(store).read(key, dict)
    manifest["description"]["added_later"] = True
    Store(store).replace(key, manifest)
    assert Model.open(store).space == model.space


def test_old_damaged_records_do_not_block_the_store(client, store, text, covec):
    for _ in range(2):
        train(text, store=store, client=client, dim=4, sweeps=1)
    for pattern in ("jobs/*/status.json", "versions/*1/manifest.json", "current/*2.json"):
        next(store.glob(pattern)).write_text("")
    assert covec("promote", store, 2).returncode == 0
    assert train(text, store=store, client=client, dim=4, sweeps=1).version == 3


def test_of_many_writers_one_gets_the_lease(store):
    Store(store).prepare()
    start, won = threading.Barrier(8), []

    def claim(name):
        start.wait()
        try:
            won.append(lease.Lease(Store(store), name))
        except StoreBusyError:
            return

    threads = [threading.Thread(target=claim, args=(f"job {at}",)) for at in range(8)]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert len(won) == 1
    won[0].release()
    assert lease.live_holder(Store(store)) is None


def test_a_silent_holder_is_displaced_and_knows_it(store, monkeypatch):
    stalled = lease.Lease(Store(store), "job one")
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0)
    successor = lease.Lease(Store(store), "job two")
    with pytest.raises(StoreBusyError, match="another writer took"):
        stalled.require()
    stalled.release()
    assert successor.is_held()
    successor.release()
