"""Each call of `adding` is as a new process: it knows only what the cache's folder holds."""

import errno
import json
import subprocess
import sys

import pytest
from numba.core import config
from numba.core.caching import IndexDataCacheFile

from covec.train.compiling import awaits_caching, kernel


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


def test_a_kernel_awaits_caching_until_it_is_first_compiled():
    assert awaits_caching(adding(1))
    adding(1)(10)
    assert not awaits_caching(adding(1))


COMPILED_AFTERWARDS = """
import gc, json, sys
from numba.core.dispatcher import Dispatcher
from covec.train import train
from covec.train.job.precompiling import compile_later_kernels
from covec.train.solver import schedule

def variants():
    kernels = (each for each in gc.get_objects() if type(each).__base__ is Dispatcher)
    return {(k.__module__, k.__name__, str(s)) for k in kernels for s in k.overloads}

compile_later_kernels(8)
before = variants()
train(sys.argv[1], store="small", dim=8)
schedule.LARGE_CELLS = 0
train(sys.argv[1], store="large", dim=8)
print(json.dumps(sorted({module.rpartition(".")[2] for module, *_ in variants() - before
                         if module.startswith("covec")})))
"""


def test_precompiling_leaves_a_job_only_its_first_kernels(tmp_path, text):
    command = sys.executable, "-c", COMPILED_AFTERWARDS, text
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert json.loads(printed) == ["splitting_kernels", "word_table"]
