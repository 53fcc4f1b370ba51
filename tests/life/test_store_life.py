"""A store's life as a seeded state machine: commands, interleaved and killed at any write."""

import contextlib
import os
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from covec.contract.errors import (
    BadInputError,
    CheckFailedError,
    CovecError,
    NotFoundError,
    StoreBusyError,
)
from covec.store import lease
from covec.store.files import Store
from covec.store.promotion import promote_stored
from covec.store.versions import list_versions, open_target
from covec.train import jobs, train, update
from covec.train.cluster import progress
from covec.train.job.pruning import prune
from release.scene import lines

SMALL = {"dim": 2, "sweeps": 1, "window": 2, "subwords": 0}
STEPS = 16
# How often each command comes, and about how many writes it makes.
COMMANDS = {
    "train": (1, 40),
    "update": (3, 40),
    "resume": (2, 25),
    "promote": (3, 3),
    "prune": (4, 9),
}


class Writes:
    """Runs `upset` before the nth write of a document or deletion, from whichever thread."""

    def __init__(self, patch):
        self.left, self.upset, self.is_dead, self.lock = -1, None, False, threading.Lock()
        for name in ("_put", "delete"):
            patch.setattr(Store, name, self.watching(getattr(Store, name)))
        self.is_settled = threading.Event()

        def busy_error(*arguments, original=lease.busy_error):
            self.is_settled.set()
            return original(*arguments)

        patch.setattr(lease, "busy_error", busy_error)
        # Writes that a timer makes would let the machine's speed decide which is the nth.
        patch.setattr(lease, "HEARTBEAT_SECONDS", 1000)
        patch.setattr(lease, "EXPIRY_SECONDS", 1000)
        patch.setattr(progress, "_REPORT_SECONDS", 1000)

    def watching(self, write):
        def watched(store, key, *arguments, **options):
            with self.lock:
                self.left -= 1
                is_due = self.left == -1
            if is_due:
                self.upset()
            if not self.is_dead:
                return write(store, key, *arguments, **options)
            if is_due and write.__name__ == "delete":  # it dies with a part deleted
                for path in sorted(Path(store.path(key)).rglob("c.*"))[::2]:
                    path.unlink()
            raise CovecError("killed")

        return watched

    def kill(self):
        self.is_dead = True


class Life:
    def __init__(self, path, client, writes, seed):
        self.path, self.store, self.client, self.writes = path, Store(path), client, writes
        self.random, self.published = random.Random(seed), {}

    def text(self):
        first = self.random.randrange(10**6)
        path = self.path.with_name(f"{first}.txt")
        path.write_text("\n".join(lines(20, first)))
        return path

    def train(self):
        options = {"promote": self.random.random() < 0.7, **SMALL}
        train(self.text(), store=self.path, client=self.client, **options)

    def update(self):
        sources = open_target(self.path).find_counts().sources
        if not all(self.store.has(f"tokens/{source.id}/manifest.json") for source in sources):
            return self.train()
        return update(self.text(), store=self.path, client=self.client)

    def resume(self):
        if resumable := self.resumable():
            self.random.choice(resumable).resume(client=self.client)

    def promote(self):
        promote_stored(self.store, self.random.choice(list_versions(self.store)).number)

    def prune(self):
        keep, tokens = self.random.choice([1, 1, 2]), self.random.random() < 0.1
        prune(self.store, keep, tokens=tokens, dry_run=False)

    def resumable(self):
        return [job for job in jobs(self.path) if job.status().is_resumable]

    def step(self):
        """One command, which at some write may be killed, or meet a promotion or a prune."""
        (name,) = self.random.choices(list(COMMANDS), [often for often, _ in COMMANDS.values()])
        upset = self.random.choice(["nothing", "kill", "kill", "promote", "prune"])
        at, rivals = self.random.randrange(COMMANDS[name][1]), []
        print(f"{name}, with {upset} at write {at}")

        def meet():
            """Go on once the rival has ended, or has been refused a lease that we hold."""
            self.writes.is_settled = is_settled = threading.Event()
            rivals.append(pool.submit(getattr(self, upset)))
            rivals[0].add_done_callback(lambda _: is_settled.set())
            is_settled.wait()

        if upset != "nothing":
            self.writes.upset, self.writes.left = self.writes.kill if upset == "kill" else meet, at
        with ThreadPoolExecutor(1) as pool:
            try:
                getattr(self, name)()
            except CovecError as error:
                lost_a_race = rivals and isinstance(error, StoreBusyError | NotFoundError)
                if not (self.writes.is_dead or lost_a_race or isinstance(error, CheckFailedError)):
                    raise
            self.writes.left = -1
        for rival in rivals:
            with contextlib.suppress(StoreBusyError, NotFoundError):
                rival.result()
        if self.writes.is_dead:
            shutil.rmtree(self.path / "lease", ignore_errors=True)  # as if it had expired
            self.writes.is_dead = False

    def check_versions(self):
        current = open_target(self.path)
        current.verify()
        assert current.find_counts()
        for version in list_versions(self.store):  # no number is ever used twice
            assert self.published.setdefault(version.number, version.arrays) == version.arrays

    def check_jobs(self):
        for job in jobs(self.path):
            if job.status().abandoned:
                with pytest.raises(BadInputError, match="cannot be resumed, as `covec prune`"):
                    job.resume(client=self.client)
        for job in self.resumable():
            with contextlib.suppress(CheckFailedError):  # it was overtaken, and does not promote
                job.resume(client=self.client)
            assert job.status().is_finished


@pytest.mark.parametrize("seed", range(int(os.environ.get("COVEC_TEST_LIVES", "2"))))
def test_the_current_version_opens_and_a_resumable_job_resumes(seed, tmp_path, client, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    train(lines(30), store=tmp_path / "store", client=client, **SMALL)
    life = Life(tmp_path / "store", client, Writes(monkeypatch), seed)
    for _ in range(STEPS):
        life.step()
        life.check_versions()
    life.check_jobs()
    life.check_versions()
