"""What a power cut would leave: a file's content if it was synced, its name if its folder was."""

import os
import stat
import sys

import pytest

from covec.formats import export, import_file
from covec.train import train, update
from release.scene import lines

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it cannot sync folders")


def identity(status):
    return status.st_ino, status.st_size, status.st_mtime_ns


class Disk:
    def __init__(self):
        self.contents, self.names = set(), set()

    def fsync(self, descriptor):
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            with os.scandir(descriptor) as entries:
                self.names |= {(status.st_ino, entry.name, entry.inode()) for entry in entries}
        else:
            self.contents.add(identity(status))

    def lost(self, files, root):
        def is_named(path):
            entry = path.parent.stat().st_ino, path.name, path.stat().st_ino
            return entry in self.names and (path.parent == root or is_named(path.parent))

        files = [path for path in files if path.is_file()]
        assert files
        return [f for f in files if not (identity(f.stat()) in self.contents and is_named(f))]


@pytest.fixture
def disk(monkeypatch):
    disk = Disk()
    monkeypatch.setattr(os, "fsync", disk.fsync)
    return disk


def test_all_that_was_reported_as_done_survives(tmp_path, disk, client, covec):
    store, other = tmp_path / "new" / "folder" / "store", tmp_path / "other"
    train(lines(30), store=store, client=client, dim=2, sweeps=1)
    update(lines(10, 30), store=store, client=client)
    assert covec("regauge", store).returncode == covec("promote", store, 1).returncode == 0
    for kind in ("vocab", "cooccurrence", "word2vec"):
        export(store, tmp_path / kind, kind)
        import_file(tmp_path / kind, other, kind)
    export(store, tmp_path / "projector", "projector")
    assert disk.lost(tmp_path.rglob("*"), tmp_path) == []


def test_a_document_appears_only_after_the_arrays_that_it_names(
    tmp_path, disk, client, monkeypatch
):
    link, lost = os.link, []

    def checking_link(draft, target):
        if target.name == "manifest.json":
            lost.append(disk.lost(target.parent.glob("*/**/*"), tmp_path))
        link(draft, target)

    monkeypatch.setattr(os, "link", checking_link)
    train(lines(30), store=tmp_path / "store", client=client, dim=2, sweeps=1)
    assert lost == [[], [], []]  # tokens, counts and the version
