"""Logs as they are published and exported all give the sessions of the clean file."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from covec.contract.errors import BadInputError
from covec.events.frames import frame_events
from covec.events.parsing import file_events
from covec.events.sequences import read_sessions
from covec.io import parts
from covec.io.listing import find_files
from covec.settings.declaring import Chosen
from covec.settings.events import Events
from covec.settings.reading import Reading

ROWS = [(1, 2, 4, 881250100), (1, 30, 3, 881250101), (71, 10, 5, 881250103), (71, 2, 1, 881250102)]
CLEAN = [("1", "2 30"), ("71", "2 10")]
NAMES = "user,item,rating,time"
NUMBERS = {"group_by": "1", "item_column": "2", "order_by": "4"}


def sessions(log, **options):
    chosen = Chosen({"group_by": "user", "order_by": "time", **options})
    found = read_sessions(log, chosen.over(Events()), chosen.over(Reading()))
    return [(session.group, " ".join(session.items)) for session in found]


def lines(delimiter=",", rows=ROWS):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        else:
            pq.write_table(pa.table(content), path)
        return path

    return save


@pytest.mark.parametrize("name", ["u.data", "log.txt", "log.csv", "log.tsv"])
@pytest.mark.parametrize("delimiter", "\t,;|")
def test_a_log_without_a_header_keeps_its_first_event(saved, caplog, name, delimiter):
    log = saved(lines(delimiter), name)
    assert sessions(log, header=NAMES) == sessions(log, **NUMBERS) == CLEAN
    assert not caplog.text
    with pytest.raises(BadInputError, match=r"seems to be data; .* --header, or give their num"):
        sessions(log)


def test_the_first_events_values_are_no_names(saved):
    with pytest.raises(BadInputError, match="has no column '881250100'; choose with"):
        sessions(saved(lines()), group_by="1", item_column="2", order_by="881250100")


def test_a_header_in_the_file_is_never_an_event(saved, caplog):
    own = saved(f"{NAMES}\n{lines()}")
    reordered = saved(f"time,rating,item,user\n{lines(rows=[row[::-1] for row in ROWS])}", "r.csv")
    assert sessions(own, **NUMBERS) == sessions([own], header=NAMES) == CLEAN
    assert sessions(reordered, header=NAMES) == CLEAN
    assert not caplog.text
    assert sessions(saved(f"who,what,stars,when\n{lines()}"), header=NAMES) == CLEAN
    assert "which --header replaces" in caplog.text


def test_the_numbers_that_pandas_writes_are_names(saved):
    log = saved(pd.DataFrame(ROWS).to_csv(index=False))
    assert sessions(log, group_by="0", item_column="1", order_by="3") == CLEAN


def test_a_first_row_of_words_is_data_with_a_notice(saved, caplog):
    log = saved("ann,tea\nbob,jam\nbob,oil\n")
    found = read_sessions(log, Events(group_by="1", item_column="2"))
    assert [session[:2] for session in found] == [("ann", ["tea"]), ("bob", ["jam", "oil"])]
    assert "took its first row for data" in caplog.text


def test_comments_above_a_log_without_a_header(saved):
    log = saved(f"# Ratings\n# 4 rows\n\n{lines(chr(9))}", "log.txt")
    assert sessions(log, header=NAMES) == sessions(log, **NUMBERS) == CLEAN


@pytest.mark.parametrize("header", ["user,item,time", "user,item,rating,time,more"])
def test_header_must_name_every_column(saved, header):
    with pytest.raises(BadInputError, match=r"has 4 columns, but --header names [35]"):
        sessions(saved(lines()), header=header)


@pytest.mark.parametrize(
    ("written", "given"),
    [("::", "::"), (" ", "space"), ("  \t ", "space"), ("¦", "¦"), ("\x01", r"\x01"), ("~", "~")],
)
def test_any_delimiter_can_be_given(saved, written, given):
    bare = saved(lines(written), "ratings.dat")
    named = saved(lines(written, [NAMES.split(","), *ROWS]), "named.txt")
    assert sessions(bare, delimiter=given, header=NAMES) == CLEAN
    assert sessions(bare, delimiter=given, **NUMBERS) == sessions(named, delimiter=given) == CLEAN
    if "\t" not in written:
        for log, options in [(bare, {}), (bare, {"header": NAMES}), (bare, NUMBERS), (named, {})]:
            with pytest.raises(BadInputError, match="give --delimiter"):
                sessions(log, **options)


def test_a_quoted_field_keeps_the_delimiter(saved):
    assert sessions(saved('user::item::time\nu::"a::b"::1\n'), delimiter="::") == [("u", "a::b")]
    log = saved('  user item time \nu  "a b"  1\n\n')
    assert sessions(log, delimiter="space") == [("u", "a b")]


def test_a_large_log_without_a_suffix_is_read_whole_in_parts(saved, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 40)
    for header, settings in [("", Events(**NUMBERS)), (f"{NAMES}\n", Events(group_by="user"))]:
        [found] = find_files([saved(header + lines(rows=ROWS * 5), "u.data")])
        planned = parts.plan_parts(found, Reading())
        files = (file for part in planned for file in parts.open_part(found, part, Reading()))
        items = [item for batch in file_events(files, settings) for item in batch.items.to_pylist()]
        assert len(planned) > 5 and items == [str(row[1]) for row in ROWS] * 5


@pytest.mark.parametrize(
    "start", [NAMES, f"\ufeff{NAMES}", '"user","item","rating","time"', f"Export\n\n{NAMES}"]
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_files_joined_with_cat(saved, caplog, start, end):
    log = saved("".join(f"{start}\n{lines(rows=[row])}" for row in ROWS).replace("\n", end))
    assert sessions(log) == sessions(log, **NUMBERS) == CLEAN
    assert [each.group for each in read_sessions(log, Events(group_by="user"))] == ["1", "71"]
    assert not caplog.text


def test_joined_files_with_other_orders_of_columns_are_refused(saved):
    with pytest.raises(BadInputError, match="line 3: the header recurs here in another order"):
        sessions(saved("user,item,time\nu,a,1\nitem,user,time\nb,u,2\n"))


NESTED = [
    {"session": 1, "events": [{"aid": 30, "ts": 6}, {"aid": 2, "ts": 5}]},
    {"session": 5, "events": []},
    {"session": 6, "events": None},
    {"session": 71, "events": [{"aid": 2, "ts": 5}, {"aid": None, "ts": 6}, {"aid": 10, "ts": 7}]},
]
PATHS = {"group_by": "session", "item_column": "events.aid", "order_by": "events.ts"}


def every_form(saved, rows):
    table = pa.Table.from_pylist(rows)
    return [
        saved("".join(json.dumps(row) + "\n" for row in rows), "log.jsonl"),
        saved(json.dumps(rows, indent=1), "log.json"),
        saved(table, "log.parquet"),
        *(table, pl.from_arrow(table), pd.DataFrame(rows), table.to_pandas()),
    ]


def test_a_list_of_events_in_each_row(saved):
    for log in every_form(saved, NESTED):
        assert sessions(log, **PATHS) == CLEAN
        with pytest.raises(BadInputError, match=r"no column 'events\.id'.* 'events\.aid'"):
            sessions(log, **{**PATHS, "item_column": "events.id"})


def test_objects_within_objects_and_lists_within_lists(saved):
    visits = [{"at": 2, "cart": [{"sku": {"id": "c"}}]}, {"at": 1, "cart": [{"sku": {"id": "a"}}]}]
    paths = {"group_by": "who.id", "item_column": "visits.cart.sku.id", "order_by": "visits.at"}
    for log in every_form(saved, [{"who": {"id": "u"}, "visits": visits}]):
        assert sessions(log, **paths) == [("u", "a c")]


def test_a_name_with_a_dot_is_still_a_name(saved):
    for log in every_form(saved, [{"user": "u", "item.id": "a", "time": 1}]):
        assert sessions(log, item_column="item.id") == [("u", "a")]


def test_lists_side_by_side(saved):
    rows = [
        {"user": 1, "item": [30, 2], "time": [6, 5]},
        {"user": 71, "item": [2, 10], "time": [1, 2]},
    ]
    as_text = saved(pd.DataFrame(rows).to_csv(index=False))
    for log in (*every_form(saved, rows), as_text):
        assert sessions(log) == CLEAN
    for log in every_form(saved, [*rows, {"user": 2, "item": [1], "time": [1, 2]}]):
        with pytest.raises(BadInputError, match="3: 'item' lists 1 values and another column 2"):
            sessions(log)


def test_bracketed_ids_are_no_lists(saved):
    log = saved("user,item,time\n[deleted],{0a-1b},1\n[deleted],[7],2\n")
    assert sessions(log) == [("[deleted]", "{0a-1b} [7]")]


def test_objects_that_were_saved_as_text_get_a_notice(saved, caplog):
    sessions(saved('user,item,time\nu,"[{""aid"": 10}]",1\n'))
    assert "which look like lists or objects" in caplog.text


def test_json_rows_that_are_arrays(saved):
    log = saved("".join(json.dumps(row) + "\n" for row in ROWS), "log.jsonl")
    assert sessions(log, header=NAMES) == sessions(log, **NUMBERS) == CLEAN
    with pytest.raises(BadInputError, match="give --header"):
        sessions(log)
    with pytest.raises(BadInputError, match="line 1: the row has 4 values, but --header names 3"):
        sessions(log, header="user,item,time")


def test_numbers_choose_columns_in_every_format(saved):
    for log in every_form(saved, [dict(zip(NAMES.split(","), row, strict=True)) for row in ROWS]):
        assert sessions(log, **NUMBERS) == CLEAN


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_partitions_are_columns(saved, tmp_path, caplog, suffix):
    folders = {
        "shop=a%2Fb/dt=2024-02-01 10%3A00%3A00": "late",
        "shop=a%2Fb/dt=2024-01-31 23%3A00%3A00": "early",
        "shop=c/dt=2024-01-31 23%3A00%3A00": "other",
        "shop=c/dt=__HIVE_DEFAULT_PARTITION__": "undated",
    }
    for folder, item in folders.items():
        content = {"parquet": {"item": [item]}, "csv": f"item\n{item}\n"}
        saved(content.get(suffix, json.dumps({"item": item})), f"log/{folder}/part-0.{suffix}")
    found = sessions(tmp_path / "log", group_by="shop", order_by="dt")
    assert found == [("a/b", "early late"), ("c", "other")]
    assert "1 with an empty 'dt'" in caplog.text


def test_a_files_own_column_goes_before_a_folders(saved):
    assert sessions(saved(f"{NAMES}\n{lines()}", "user=me/log.csv")) == CLEAN


def test_polars_categories(saved):
    frame = pl.DataFrame(ROWS, NAMES.split(","), orient="row").cast(pl.String)
    types = {"user": pl.Categorical, "item": pl.Enum(["10", "2", "30"]), "time": pl.Categorical}
    frame = frame.cast(types)
    frame.write_parquet(path := saved("", "log.parquet"))
    for log in (frame, pl.concat([frame[:1], frame[1:]], rechunk=False), path):
        assert sessions(log) == CLEAN


@pytest.mark.parametrize("null", ["\\N", "NULL", "NA", "None", "undefined", "(not set)", "-1"])
def test_a_spelling_of_null_is_an_id_with_a_notice_until_it_is_named(saved, caplog, null):
    rows = [*ROWS, (null, 2, 1, 5), (null, 10, 1, 6), (1, null, 1, 881250109)]
    frame = pd.DataFrame(rows, columns=NAMES.split(",")).astype(str)
    logs = saved(f"{NAMES}\n{lines(rows=rows)}"), saved(frame, "log.parquet")
    for log in (*logs, saved(frame.to_json(orient="records", lines=True), "log.jsonl")):
        caplog.clear()
        assert sessions(log, null=["?", null]) == CLEAN
        assert "--null" not in caplog.text
        assert (null, "2 10") in sessions(log)
        notices = [message for message in caplog.messages if "give --null" in message]
        assert len(notices) == 2 and f"{null!r} in column 'user'" in notices[0]
    [batch] = frame_events(frame, Events(group_by="user"), nulls=(null,))
    assert batch.survey.events == len(ROWS)


@pytest.mark.parametrize("kind", [pa.int64(), pa.float64(), pa.decimal128(38, 9)])
def test_a_number_may_stand_for_null(saved, kind):
    log = saved({"user": pa.array([0, 7]).cast(kind), "item": ["a", "b"], "time": [1, 2]}, "l.pq")
    assert sessions(log, null=0) == [("7", "b")]


def test_decimal_ids_lose_their_zeros(saved):
    ids = pa.array(map(Decimal, ["10", "0", "12.5", "1" + "0" * 25]), pa.decimal128(38, 9))
    table = pa.table({"user": ids.take([0] * 4), "item": ids, "time": range(4)})
    for log in (table, saved(table, "log.parquet"), table.to_pandas()):
        assert sessions(log) == [("10", f"10 0 12.5 1{'0' * 25}")]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("10.0 nan 200.0", "10 200"),
        ("10.0 NaN 10 200", "10 10 200"),
        ("10.000000000 0E-9", "10 0"),
        ("10.0 1.2345678E7", "10 12345678"),
        ("99999 1e+05", "99999 100000"),
        ("7.1E+01 8E+00", "71 8"),
        ("10.0 10.5", "10.0 10.5"),
        ("10.0 010 1E5", "10.0 010 1E5"),
    ],
)
def test_ids_that_were_floats(saved, written, read):
    rows = [("u", item, at) for at, item in enumerate(written.split())]
    assert sessions(saved(f"user,item,time\n{lines(rows=rows)}")) == [("u", read)]


@pytest.mark.parametrize("items", ["4.00638E+12 4E+12", "17 4.00638E+12", "A1 4,00638E+12"])
def test_ids_that_a_spreadsheet_rounded_get_a_notice(saved, caplog, items):
    rows = [("u", item, at) for at, item in enumerate(items.split())]
    assert sessions(saved(f"user;item;time\n{lines(';', rows)}")) == [("u", items)]
    [notice] = caplog.messages
    assert "00638E+12', which a spreadsheet has rounded, so different ids have merged" in notice


def test_polars_categories_within_lists_and_structs():
    event = pl.Struct({"aid": pl.Categorical, "ts": pl.Int64})
    rows = {"session": ["1"], "events": [[{"aid": "30", "ts": 6}, {"aid": "2", "ts": 5}]]}
    frame = pl.DataFrame(rows, {"session": pl.Enum(["1"]), "events": pl.List(event)})
    assert sessions(frame, **PATHS) == CLEAN[:1]


def test_a_key_of_a_parquet_map(saved):
    details = pa.array([[("sku", "a"), ("ad", "x")]], pa.map_(pa.string(), pa.string()))
    log = saved({"user": ["u"], "details": details, "time": [1]}, "log.parquet")
    assert sessions(log, item_column="details.sku") == [("u", "a")]


@pytest.mark.parametrize("sign", "#%")
def test_a_comment_as_wide_as_a_row_is_no_event(saved, sign):
    log = saved(f"{sign} bip unweighted\n{sign} 4 2 3\n{lines(' ')}", "out.ratings")
    assert sessions(log, delimiter="space", header=NAMES) == CLEAN
    assert sessions(log, delimiter="space", **NUMBERS) == CLEAN


def test_a_first_event_that_looks_like_the_header_of_pandas_gets_a_notice(saved, caplog):
    edges = sessions(saved("0\t1\n1\t5\n1\t6\n"), group_by="1", item_column="2", order_by=None)
    assert edges == [("0", "1"), ("1", "5 6")] and "took its first row for data" in caplog.text
    log = saved("0,1,2\n7,5,3\n7,5,4\n")
    assert sessions(log, group_by="1", item_column="2", order_by=None) == [("5", "3 4")]
    assert "so column 1 is the second; if that row is data, give --header" in caplog.text


def test_header_keeps_a_first_item_that_reads_like_a_name(saved, caplog):
    log = saved("ann,book title\nbob,oil\n")
    assert sessions(log, header="user,item", order_by=None)[0] == ("ann", "book title")
    assert not caplog.text


def test_a_header_with_unusual_names_may_recur(saved):
    log = saved("".join(f"who,what,stars,when\n{lines(rows=[row])}" for row in ROWS))
    assert sessions(log, header=NAMES) == sessions(log, **NUMBERS) == CLEAN


@pytest.mark.parametrize(
    ("item", "notice"),
    [
        *((item, "has rounded") for item in ("4.00638e+12", "4.00638E+012")),
        *((item, "if they are lists") for item in ("10,20,30", "10|20|30", "N10 N20 N30")),
        *((item, "give --null") for item in ("-", "?", "NONE", "(none)")),
    ],
)
def test_other_suspect_ids_stay_as_written_with_a_notice(saved, caplog, item, notice):
    log = saved(f"user;item;time\nu;17;1\nu;{item};2\n")
    assert sessions(log) == [("u", f"17 {item}")]
    assert len(caplog.messages) == 1 and notice in caplog.text


@pytest.mark.parametrize(("cell", "items"), [("[5]", ["5"] * 60), ("[]", []), ("", [])])
def test_saved_lists_may_start_with_short_ones(saved, cell, items):
    log = saved("user,item\n" + f"u,{cell}\n" * 60 + 'u,"[10, 20]"\n')
    assert sessions(log, order_by=None) == [("u", " ".join([*items, "10", "20"]))]


def test_whole_numbers_of_any_type_beside_text():
    items = [Decimal("10.00"), "A1", np.float32(12), float("inf")]
    frame = pd.DataFrame({"user": "u", "item": items, "time": range(4)})
    assert sessions(frame) == [("u", "10 A1 12 inf")]


def test_a_polars_frame_that_cannot_be_read_says_why():
    frame = pl.DataFrame(ROWS, NAMES.split(","), orient="row")
    with pytest.raises(BadInputError, match=r"give its \.collect\(\)"):
        sessions(frame.lazy())
    with pytest.raises(BadInputError, match="cast it to text"):
        sessions(frame.cast({"user": pl.Int128}))
