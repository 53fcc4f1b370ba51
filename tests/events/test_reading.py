import gzip
import json
import logging
import uuid

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from covec.contract.errors import BadInputError
from covec.events.sequences import read_sessions
from covec.settings.events import Events

IDS = ["007", "7", "7.0", "1e3", "SKU 12", "NA", "a,b", "É", "9223372036854775807", "9" * 25]


def sessions(log, **options):
    found = read_sessions(log, Events(**{"group_by": "user", "order_by": "time", **options}))
    return [(session.group, " ".join(session.items)) for session in found]


@pytest.fixture
def csv(tmp_path):
    def write(*rows, name="log.csv"):
        (tmp_path / name).write_text("\n".join(["user,item,time", *rows, ""]))
        return tmp_path / name

    return write


def test_every_format_keeps_ids_as_written(tmp_path):
    rows = [(user, item, at) for user in ("01", "1") for at, item in enumerate(IDS)][::-1]
    frame = pd.DataFrame(rows, columns=["user", "item", "time"])
    frame.to_csv(tmp_path / "log.csv.gz")
    frame.to_csv(tmp_path / "log.tsv", sep="\t", index=False)
    frame.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "log.parquet")
    frames = [frame, frame.set_index("user"), frame.astype("category"), pa.table(frame)]
    for log in [*tmp_path.iterdir(), *frames]:
        assert sessions(log) == [("01", " ".join(IDS)), ("1", " ".join(IDS))]


def test_numbers_as_ids_keep_every_digit(tmp_path):
    ids = [2**63 - 1, 2**63 - 2, 2**64 + 1]
    rows = [{"user": 1, "item": item, "time": at} for at, item in enumerate(ids)]
    with gzip.open(tmp_path / "log.jsonl.gz", "wt") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    for log in (tmp_path / "log.jsonl.gz", pd.DataFrame(rows)):
        assert sessions(log) == [("1", " ".join(map(str, ids)))]


def test_a_column_that_a_null_turned_into_floats(tmp_path):
    frame = pd.DataFrame({"user": [1, 1, 1, None], "item": [12, None, 100, 5], "time": range(4)})
    frame.to_csv(tmp_path / "log.csv")
    frame.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "log.parquet")
    assert "12.0" in (tmp_path / "log.csv").read_text()
    for log in [frame, frame.assign(item=[12.0, None, "100", 5]), *tmp_path.iterdir()]:
        assert sessions(log) == [("1", "12 100")]


def test_floats_that_have_lost_digits_are_refused(tmp_path):
    frame = pd.DataFrame({"user": "u", "item": [5, 1234567890123456789, None], "time": range(3)})
    frame.to_csv(tmp_path / "log.csv")
    for log, place in [(frame, "the frame, row 2"), (tmp_path / "log.csv", "log.csv, line 3")]:
        with pytest.raises(BadInputError, match=f"{place}: .* 'item' is a float too large"):
            sessions(log)


def test_uuids_are_text_and_objects_are_no_ids(tmp_path):
    user = uuid.UUID(int=7)
    table = {"user": pa.array([user.bytes], pa.uuid()), "item": [1.5], "time": [0]}
    pq.write_table(pa.table(table), tmp_path / "log.parquet")
    assert sessions(tmp_path / "log.parquet") == [(str(user), "1.5")]
    with pytest.raises(BadInputError, match=r"row 1: .* in column 'item' is not an id"):
        sessions(pa.table(table | {"item": [{"id": 1}]}))


def test_incomplete_rows_are_counted_and_reported(csv, caplog):
    log = csv("u,a,1", ",b,2", "u, ,3", "u,,", "u,c,", "u,d,NULL", f"u,{'x' * 257},6", " u , e ,7")
    assert sessions(log) == [("u", "a e")]
    assert caplog.messages == [
        "Skipped 6 of 8 rows: 2 with an empty 'item', 2 with an empty 'time', "
        "1 with an empty 'user', 1 with more than 256 characters in 'item'"
    ]


def test_a_bad_time_is_named_with_its_line(csv):
    with pytest.raises(BadInputError, match=r"log\.csv, line 4: 'soon' in column 'time' is not a"):
        sessions(csv("u,,1", "u,a,2", "u,b,soon"))


def test_a_missing_column_lists_those_found(csv):
    for log in (csv("u,a,1"), pd.read_csv(csv("u,a,1"))):
        with pytest.raises(BadInputError, match=r"'sku'.*--item-column.*'user', 'item', 'time'"):
            sessions(log, item_column="sku")


def test_any_file_may_settle_the_order_of_day_and_month(csv):
    doubtful = csv("u,a,01/02/2024", "u,b,02/01/2024")
    with pytest.raises(
        BadInputError, match=r"'01/02/2024' \(.*line 2\) is ambiguous; give --date-"
    ):
        sessions(doubtful)
    assert sessions(doubtful, date_order="month-first") == [("u", "a b")]
    assert sessions(doubtful, date_order="day-first") == [("u", "b a")]
    day_first, month_first = csv("u,c,13/01/2024", name="d.csv"), csv("u,c,1/13/2024", name="m.csv")
    assert sessions([doubtful, day_first]) == [("u", "b c a")]
    assert sessions([doubtful, month_first]) == [("u", "a c b")]
    with pytest.raises(BadInputError, match=r"has the day first and .* the month"):
        sessions([day_first, month_first])
    with pytest.raises(BadInputError, match="cannot be month-first"):
        sessions(day_first, date_order="month-first")
    with pytest.raises(BadInputError, match="is ambiguous"):
        sessions(csv("u,a,24/01/31"))


def test_numbers_and_dates_do_not_mix(csv):
    with pytest.raises(BadInputError, match=r"mix numbers, as '5' .* with dates, as '2024-01-31'"):
        sessions([csv("u,a,5"), csv("u,b,2024-01-31", name="next.csv")])


@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
def test_only_a_longer_pause_ends_a_session_in_any_unit(csv, ticks):
    start, gap = 1_700_000_000 * ticks, 1800 * ticks
    log = csv(f"u,a,{start}", f"u,b,{start + gap}", f"u,c,{start + 2 * gap + 1}", f"v,d,{start}")
    for given in ("30m", gap):
        assert sessions(log, session_gap=given) == [("u", "a b"), ("u", "c"), ("v", "d")]


def test_gaps_between_dates_count_fractions(csv):
    log = csv("u,a,2024-01-31 23:59:59.9", "u,b,2024-02-01 00:00:00.4", "u,c,2024-02-01 00:00:01")
    assert sessions(log, session_gap="500ms") == [("u", "a b"), ("u", "c")]


def test_a_gap_needs_to_know_the_unit(csv, caplog):
    days = [(45322.5, 45323), (20240131, 20240201), (20240131140509,)]
    for times in [*days, (17 * 10**8, 17 * 10**11)]:
        with pytest.raises(BadInputError, match="needs the unit of the times"):
            sessions(csv(*(f"u,a,{time}" for time in times)), session_gap="1d")
    assert len(sessions(csv("u,a,0", "u,b,60", "u,c,121"), session_gap="1m")) == 2
    assert "takes them for seconds" in caplog.text


def test_ties_follow_neither_the_rows_nor_the_alphabet(csv):
    rows = [f"{user},{item},1" for user in range(400) for item in "ab"]
    found = sessions(csv(*rows))
    assert found == sessions(csv(*rows[::-1]))
    assert 160 < sum(items == "a b" for _, items in found) < 240


def test_without_times_the_rows_are_in_order(csv, caplog):
    caplog.set_level(logging.INFO)
    logs = csv("u,c,", "v,x,", "u,a,"), csv("u,b,", name="a.csv")
    assert sessions(logs, order_by=None) == [("u", "c a b"), ("v", "x")]
    assert "in the order of their rows" in caplog.text
