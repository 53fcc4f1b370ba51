"""However many cores share a job, and however they share it, the result is the same."""

import gzip
import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora import bits, topical_lines
from covec.contract.errors import BadInputError
from covec.io import files
from covec.train import train
from covec.train.cluster import threads
from covec.train.cluster.memory import Budget
from covec.train.cluster.tasks import _shrinking_groups
from covec.train.cluster.threads import concurrently, using_threads
from covec.train.counting import vocabulary
from covec.train.ingest import events, pieces
from covec.train.job import driver


@pytest.fixture(autouse=True)
def many_cores(monkeypatch):
    monkeypatch.setattr(threads, "CPU_COUNT", 64)


def plan_for(monkeypatch, client, cores):
    budget = replace(driver.budget_of(client), limit=64 << 30, cluster_threads=cores)
    monkeypatch.setattr(driver, "_budget", lambda *_: budget)


def test_calls_run_side_by_side_and_few_are_made_ahead():
    together, made = threading.Barrier(3, timeout=60), []

    def calls():
        for number in range(30):
            made.append(number)
            yield lambda number=number: (together.wait(), number)[1]

    with using_threads(3):
        ahead = [(result, len(made) - 1 - result) for result in concurrently(calls())]
    assert [result for result, _ in ahead] == list(range(30))
    assert max(lead for _, lead in ahead) == 3


def test_a_call_that_fails_does_so_in_its_turn():
    with using_threads(4):
        results = concurrently(lambda n=n: 6 // n for n in (3, 2, 0, 1))
        assert [next(results), next(results)] == [2, 3]
        with pytest.raises(ZeroDivisionError):
            next(results)


@given(calls=st.integers(0, 500), cores=st.integers(1, 70))
def test_groups_have_each_call_once_and_leave_no_core_without(calls, cores):
    groups = list(_shrinking_groups(range(calls), cores))
    assert [call for group in groups for call in group] == list(range(calls))
    assert [len(group) for group in groups[-cores:]] == [1] * min(cores, calls)


def test_a_file_gets_its_share_of_the_threads_that_memory_allows():
    ample = Budget(64 << 30, 32, 32)
    assert [ample.reading_threads(share) for share in (0.001, 0.125, 1)] == [1, 4, 8]
    assert Budget(600_000_000, 1, 32).reading_threads(1) == 1


def as_text(lines):
    return "c.txt", "\n".join(lines), {}


def as_table(lines):
    return "c.csv", "\n".join(["text", *lines]), {}


def as_log(lines):
    rows = (
        f"{n},{item},{t}" for n, line in enumerate(lines) for t, item in enumerate(line.split())
    )
    options = {"group_by": "user", "order_by": "step", "score_weights": "fixed"}
    return "c.csv", "\n".join(["user,item,step", *rows]), options


@pytest.mark.parametrize("layout", [as_text, as_table, as_log])
def test_one_compressed_file_gives_the_same_bits_on_32_cores(
    client, tmp_path, monkeypatch, small_blocks, layout
):
    name, content, options = layout(list(topical_lines(3000)))
    (file := tmp_path / f"{name}.gz").write_bytes(gzip.compress(content.encode()))
    monkeypatch.setattr(files, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr("covec.text.splitting.BLOCK_LENGTH", 20_000)
    monkeypatch.setattr(pieces, "PIECE_TOKENS", 5000)
    monkeypatch.setattr(events, "PIECE_EVENTS", 5000)
    monkeypatch.setattr(vocabulary, "_LEAST_ENTRIES", 500)
    for cores in 1, 32:
        plan_for(monkeypatch, client, cores)
        train(file, store=tmp_path / str(cores), client=client, dim=4, sweeps=2, **options)
    assert bits(tmp_path / "32") == bits(tmp_path / "1")


def test_a_bad_byte_late_in_a_shared_file_is_named(client, tmp_path, store, monkeypatch):
    (file := tmp_path / "c.gz").write_bytes(gzip.compress(b"a b c\n" * 30_000 + b"\xff"))
    monkeypatch.setattr(files, "BLOCK_BYTES", 20_000)
    plan_for(monkeypatch, client, 8)
    with pytest.raises(BadInputError, match="line 30001: byte 0xff"):
        train(file, store=store, client=client)
