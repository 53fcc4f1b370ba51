"""Training on event logs: sorting through the store, and the daily cycle."""

import json
from collections import Counter

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpora import bits, snapshot, stored_counts
from covec.contract.errors import BadInputError, NotFoundError, RetryableError
from covec.events.ids import IdColumn
from covec.events.sequences import read_sessions
from covec.settings.events import Events
from covec.store.arrays import read_array
from covec.store.counts import open_counts
from covec.store.files import Store
from covec.store.tokens import LINE_END, translated_pieces
from covec.train import Job, count, train, update
from covec.train.ingest import sessions
from covec.train.job.pruning import prune

LOG = {"group_by": "user", "order_by": "time", "session_gap": "30m"}
FIT = {"dim": 4, "sweeps": 1, "min_count": 1}
START, HOUR = 1_700_000_000, 3600


@pytest.fixture
def frame():
    """Six hours of events, many at the same minute as another of their user's."""
    rng = np.random.default_rng(0)
    columns = {"user": rng.zipf(1.3, 900) % 60, "item": rng.zipf(1.2, 900) % 150}
    names = {name: [f"{name} {each:03}" for each in ids] for name, ids in columns.items()}
    return pd.DataFrame({**names, "time": START + 60 * rng.integers(360, size=900)})


@pytest.fixture
def days(frame, tmp_path):
    """Three files, with a few events that arrive late."""
    day = np.where(frame.index % 50, (frame.time - START) // (2 * HOUR), 2)
    for number, rows in frame.groupby(day):
        rows.to_csv(tmp_path / f"day{number}.csv", index=False)
    return sorted(tmp_path.glob("day*.csv"))


@pytest.fixture
def small_tasks(monkeypatch):
    """The workers are threads of this process."""
    monkeypatch.setattr(sessions, "MOST_EVENTS", 250)


def kept_sessions(path):
    counts = open_counts(store := Store(path))
    words = read_array(store, counts.words).tolist()
    ids = np.concatenate(list(translated_pieces(store, counts.lines, {})))
    assert ids[-1] == LINE_END
    lines = np.split(ids, np.flatnonzero(ids == LINE_END) + 1)
    return Counter(tuple(words[at] for at in line[:-1]) for line in lines if len(line) > 1)


def expected_sessions(log, keep=lambda item: True, **options):
    found = read_sessions(log, Events(**{**LOG, **options}))
    return Counter(filter(None, (tuple(filter(keep, session.items)) for session in found)))


def test_a_log_counts_as_its_sessions_would(client, store, frame, tmp_path):
    frame = frame.drop_duplicates(["user", "time"])
    ordered = frame.sort_values(["user", "time"])
    session = (ordered.groupby("user").time.diff().fillna(HOUR) > 1800).cumsum()
    lines = ordered.groupby(session).item.agg(list).tolist()
    count(frame, store=store, client=client, **LOG)
    count(lines, store=tmp_path / "lines", client=client, kind="sequences")
    assert stored_counts(store) == stored_counts(tmp_path / "lines")


def test_the_bits_depend_on_neither_rows_files_nor_tasks(client, frame, days, tmp_path, request):
    train(frame, store=tmp_path / "whole", client=client, **LOG, **FIT)
    request.getfixturevalue("small_tasks")
    shuffled = frame.sample(frac=1, random_state=1)
    shuffled["time"] = pd.to_datetime(shuffled.time, unit="s")
    for name, log in {"files": days[::-1], "dask": dd.from_pandas(shuffled, 2, sort=False)}.items():
        train(log, store=tmp_path / name, client=client, **LOG, **FIT)
        assert bits(tmp_path / name) == bits(tmp_path / "whole")


@pytest.mark.parametrize("kind", ["distinct times", "one time", "one event"])
def test_a_huge_user_is_divided_among_tasks(client, store, frame, small_tasks, monkeypatch, kind):
    huge = frame.assign(user="crawler", time=START + (frame.index if "distinct" in kind else 0))
    log = pd.concat([frame[:100], huge.assign(item="item 001") if "event" in kind else huge])
    sizes, order = [], sessions.sorting_order
    monkeypatch.setattr(sessions, "sorting_order", lambda k: sizes.append(len(k[0])) or order(k))
    count(log, store=store, client=client, min_count=1, max_group_events=0, **LOG)
    assert max(sizes) <= 250
    assert kept_sessions(store) == expected_sessions(log)


def test_a_rare_item_is_left_out_but_keeps_its_session_going(client, store, frame, small_tasks):
    count(frame, store=store, client=client, min_count=4, **LOG)
    seen = Counter(frame.item)
    assert kept_sessions(store) == expected_sessions(frame, lambda item: seen[item] >= 4)


def test_without_times_rows_and_files_keep_their_order(client, store, days, small_tasks):
    for files in (days, days[::-1]):
        count(files, store=store, client=client, min_count=1, group_by="user")
        assert kept_sessions(store) == expected_sessions(files, order_by=None, session_gap=None)


def test_the_daily_cycle(client, store, days, tmp_path, covec):
    def counts_of(files, **options):
        count(files, store=tmp_path / "full", client=client, min_count=1, **{**LOG, **options})
        return stored_counts(tmp_path / "full")

    everything, latest = counts_of(days), counts_of(days[1:])
    finer = counts_of(days[1:], session_gap="5m")
    first = train(days[:2], store=store, client=client, **LOG, **FIT)
    days[0].unlink()
    days[1].unlink()
    assert update(days[2], store=store, client=client).space == first.space
    assert stored_counts(store) == everything
    assert update(days[2], store=store, client=client, **LOG).version == 2

    update(store=store, client=client, drop="day0.csv")
    assert stored_counts(store) == latest
    listed = json.loads(covec("sources", store, "--json").stdout)
    assert [source["address"] for source in listed] == list(map(str, days[1:]))
    assert listed[1]["tokens"] == len(pd.read_csv(days[2]))

    kept = kept_sessions(store)
    prune(Store(store), 1, tokens=False, dry_run=False)
    assert len(list((store / "tokens").iterdir())) == 3  # two days, and their sessions
    assert kept_sessions(store) == kept
    count(store=store, client=client, session_gap="5m")
    assert stored_counts(store) == finer

    prune(Store(store), 1, tokens=True, dry_run=False)
    with pytest.raises(NotFoundError, match=r"no longer keeps .*day1\.csv"):
        count(store=store, client=client, window=2)


def test_a_job_resumes_in_the_middle_of_sorting(client, store, days, small_tasks, monkeypatch):
    expected, order, calls = expected_sessions(days), sessions.sorting_order, []

    def failing(keys):
        calls.append(None)
        if len(calls) == 3:
            raise RetryableError("the store is away")
        return order(keys)

    monkeypatch.setattr(sessions, "sorting_order", failing)
    with pytest.raises(RetryableError):
        count(days, store=store, client=client, min_count=1, **LOG)
    assert Job(store).status().stage == "order"
    assert snapshot(next(store.glob("scratch/*/ranges")))
    for day in days:
        day.unlink()
    monkeypatch.setattr(sessions, "is_after", None)  # no events are spread again
    Job(store).resume(client=client)
    assert kept_sessions(store) == expected


def test_the_command_reports_and_refuses_in_one_line(covec, store, days):
    flags = "--store", store, "--group-by", "user", "--order-by"
    missing = covec("count", *days, *flags, "when")
    assert missing.returncode == 2
    (line,) = missing.stderr.splitlines()
    assert "no column 'when'; choose with --order-by from 'user', 'item', 'time'" in line
    assert Job(store).status().error in line

    days[0].write_text("user,item,time\nu,a,01/02/2024\nu,b,02/01/2024\n,c,02/01/2024\n")
    assert "is ambiguous" in covec("count", days[0], *flags, "time").stderr
    counted = covec("count", days[0], *flags, "time", "--date-order", "day-first", "--min-count", 1)
    assert "Skipped 1 of 3 rows: 1 with an empty 'user'" in counted.stderr
    assert kept_sessions(store) == {("b", "a"): 1}


def test_standard_input(client, store, days, monkeypatch):
    with days[0].open() as file:
        monkeypatch.setattr("sys.stdin", file)
        count("-", store=store, client=client, corpus_format="csv", **LOG)
    assert kept_sessions(store) == expected_sessions(days[0])


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([["a", "b"]], LOG, "is files or a data frame"),
        ("log.csv", {"order_by": "time"}, "--order-by needs --group-by"),
        ("log.csv", {**LOG, "text_column": "item"}, "--text-column does not apply"),
        (pd.DataFrame({"user": [1], "item": [2]}), {}, "add group_by"),
        (pd.DataFrame({"user": [None], "item": [2]}), {"group_by": "user"}, "holds no events"),
        (pd.DataFrame({"user": [1, 2], "item": 3}), {"group_by": "user"}, "no sequence has two"),
    ],
)
def test_mistakes(client, store, corpus, options, message):
    with pytest.raises(BadInputError, match=message):
        count(corpus, store=store, client=client, **options)


def test_an_item_that_is_not_utf8_is_refused(client, store, tmp_path):
    items = pa.array([b"a", b"b\xffc"]).view(pa.string())
    pq.write_table(
        pa.table({"user": [1, 1], "item": items, "time": [1, 2]}), tmp_path / "a.parquet"
    )
    with pytest.raises(BadInputError, match=r"item b'b\\xffc' is not UTF-8"):
        count(tmp_path / "a.parquet", store=store, client=client, group_by="user", order_by="time")


def test_ids_that_an_earlier_release_kept_with_zeros(client, store, tmp_path, monkeypatch):
    days = [tmp_path / "day1.csv", tmp_path / "day2.csv"]
    for day, path in enumerate(days):
        rows = (f"u{at % 3},{at % 4}.000000000,{START + 20 * day + at}\n" for at in range(12))
        path.write_text("user,item,time\n" + "".join(rows))
    with monkeypatch.context() as patched:
        patched.setattr(IdColumn, "read", lambda _, column: column)
        assert "2.000000000" in train(days[0], store=store, client=client, **LOG, **FIT).words
    with pytest.raises(BadInputError, match=r"item '0' of .*day2.csv as '0.000000000'.* train"):
        update(days[1], store=store, client=client)
    assert sorted(train(days, store=store, client=client, **LOG, **FIT).words) == list("0123")
