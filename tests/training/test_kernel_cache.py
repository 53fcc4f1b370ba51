"""Each call of `adding` is as a new process: it knows only what the cache's folder holds."""

import errno

import pytest
from numba.core import config
from numba.core.caching import IndexDataCacheFile

from covec.train.compiling import kernel


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def adding(amount):
    def add(number):
        return number + amount

    return kernel(add)


@pytest.mark.parametrize(("amount", "number"), [(2, 10), (1, 0.5)], ids=["closure", "signature"])
def test_variants_that_are_saved_at_once_keep_their_own_code(monkeypatch, amount, number):
    save_data = IndexDataCacheFile._save_data

    def after_a_rival(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(IndexDataCacheFile, "_save_data", save_data)
            patch.setattr(IndexDataCacheFile, "_load_index", lambda _: {})  # it looked earlier
            adding(amount)(number)
        save_data(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", after_a_rival)
        adding(1)(10)
    first, rival = adding(1), adding(amount)
    assert (first(10), rival(number)) == (11, number + amount)
    assert first.stats.cache_hits and rival.stats.cache_hits


def test_a_full_disk_fails_no_kernel(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_save_data", refuse)
    assert [adding(1)(10), adding(1)(10)] == [11, 11]


@pytest.mark.parametrize("suffix", ["nbc", "nbi"])
def test_a_file_that_was_cut_short_is_compiled_again(folder, suffix):
    adding(1)(10)
    [path] = folder.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:40])
    assert adding(1)(10) == 11
