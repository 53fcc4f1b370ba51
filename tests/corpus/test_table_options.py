"""--header, --delimiter, --null and several columns, wherever a table is read."""

import json
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from covec.contract.errors import BadInputError
from covec.evaluate.testsets import read_test_set
from covec.events.id_lists import read_ids
from covec.formats.labels import read_labels
from covec.io.files import open_file
from covec.io.tables import read_columns
from covec.io.texts import python_rows, read_rows
from covec.settings.reading import Layout, Reading, TableOptions
from covec.store.records import as_json, from_json

ARTICLES = [{"title": "Red mug", "body": "It is red"}, {"title": None, "body": "No title"}]


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        if isinstance(content, str):
            (tmp_path / name).write_text(content)
        else:
            pq.write_table(pa.table(content), tmp_path / name)
        return tmp_path / name

    return save


def test_a_released_reading_is_stored_as_it_was():
    usual = {"corpus_format": None, "encoding": "utf-8", "encoding_errors": "strict"}
    assert as_json(Reading()) == {**usual, "text_column": None}
    for given in ("body", ["body"], ("body",)):
        assert as_json(Reading(text_column=given)) == {**usual, "text_column": "body"}


def test_every_option_comes_back_from_a_store():
    reading = Reading(header="a, b", delimiter="tab", null=["NA", 0], text_column=["a", 2])
    assert (reading.header, reading.delimiter, reading.null) == (("a", "b"), "\t", ("NA", "0"))
    assert from_json(as_json(reading), Reading, "a record") == reading


@pytest.mark.parametrize(
    "options", [{"header": "a,a"}, {"header": ""}, {"delimiter": ""}, {"null": [None]}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(BadInputError, match=f"--{next(iter(options))} takes"):
        TableOptions(**options)


def test_several_text_columns_are_read_in_order(saved, read):
    paths = [
        saved("c.csv", "body,title\nIt is red,Red mug\nNo title,\n"),
        saved("c.jsonl", "\n".join(map(json.dumps, ARTICLES))),
        saved("c.parquet", pa.Table.from_pylist(ARTICLES)),
    ]
    expected = [["red", "mug"], ["it", "is", "red"], ["no", "title"]]
    for path in paths:
        assert read(path, text_column=["title", "body"]) == expected
        with pytest.raises(BadInputError, match="no column 'more'; choose with --text-column from"):
            read(path, text_column=["title", "more"])


def test_text_in_a_file_without_a_header(saved, read):
    path = saved("c.txt", '1\t"Red,\nmug"\n0\tN/A\n1\tblue, cup\n')
    for options in ({"text_column": 2}, {"header": "label,text"}):
        assert read(path, null="N/A", **options) == [["red"], ["mug"], ["blue", "cup"]]


def test_a_path_through_a_list_gives_ready_tokens(saved, read):
    rows = [{"events": [{"aid": 10}, {"aid": 20}]}]
    for path in saved("c.jsonl", json.dumps(rows[0])), saved("c.pq", pa.Table.from_pylist(rows)):
        assert read(path, text_column="events.aid") == [["10", "20"]]


@pytest.mark.parametrize("name", ["baskets.txt", "baskets.csv"])
def test_delimiter_alone_makes_each_line_a_list_of_items(saved, read, name):
    path = saved(name, 'whole milk,eggs,,\n"oil, olive", NA, Tea\n')
    assert read(path, delimiter=",", null="NA") == [["whole milk", "eggs"], ["oil, olive", "Tea"]]


def test_an_optional_column_may_be_absent(saved):
    for path in (
        saved("c.csv", "text,_id\na,7\n"),
        saved("c.jsonl", '\n{"text": "a", "_id": 7}'),
        saved("c.parquet", {"text": ["a"], "_id": ["7"]}),
    ):
        with open_file(path) as file:
            [batch] = read_columns(file, {"--text-column": "text"}, optional=["id", "_id"])
        assert [batch.values(at) for at in range(3)] == [["a"], [None], ["7"]]
        assert [batch.lacks(at) for at in range(3)] == [False, True, False]
        assert batch.number(0) == (1 if path.suffix == ".parquet" else 2)


def test_all_columns_may_include_the_partitions(saved, tmp_path):
    (tmp_path / "brand=Acme/id=7").mkdir(parents=True)
    with open_file(saved("brand=Acme/id=7/c.parquet", {"id": [1]})) as file:
        [batch] = read_columns(file, {}, with_partitions=True)
    assert (batch.names, batch.values(0), batch.values(1)) == (["id", "brand"], [1], ["Acme"])


def test_a_json_key_that_comes_late_is_not_dropped_silently(saved, shrink, caplog):
    shrink(10, 1 << 20, 99)
    with open_file(saved("c.jsonl", '{"id": 1}\n{"id": 2, "size": 3}\n')) as file:
        assert [batch.names for batch in read_columns(file, {})] == [["id"], ["id"]]
    assert "left out the key 'size'" in caplog.text


def test_ids_are_spelled_alike_in_labels_and_sets(saved):
    decimals = pa.array([Decimal(10), None, Decimal(12)], pa.decimal128(38, 9))
    for path in (
        saved("a.parquet", {"title": ["Mug", "Lost", "Comb"], "item_id": decimals}),
        saved("a.csv", "title,item_id\nMug,10.0\nLost,nan\nComb,12.0\n"),
        saved("a.jsonl", '{"id": 10.0, "title": "Mug"}\n{"id": 12, "title": "Comb"}'),
    ):
        assert read_labels(path) == {"10": "Mug", "12": "Comb"}
        assert read_ids(path) == ["10", "12"]
    assert read_labels(saved("b.csv", "what,shown\n10.0,Mug\nnan,Lost\n")).get("10") == "Mug"
    for name, text in [("a.txt", "10.0\nnan\n12.0\n"), ("c.csv", "item_id\n10.0\n\n12.0\n")]:
        assert read_ids(saved(name, text)) == ["10", "12"]
    assert read_ids(saved("d.txt", "7.0\n8.0\n"), is_known="7.0".__eq__) == ["7.0", "8"]


def test_labels_and_sets_take_the_options(saved):
    path = saved("movies.dat", "1::Heat, The::Crime\n\\N::Lost::\n2::Up::Family\n")
    options = TableOptions(delimiter="::", header="id,title,genres", null="\\N")
    assert read_labels(path, options) == {"1": "Heat, The", "2": "Up"}
    assert read_ids(path, options) == ["1", "2"]
    assert read_ids(path, TableOptions(delimiter="::"), "3") == ["Crime", "Family"]


@pytest.mark.parametrize("above", ["", "Stock\n\n", "Stock,\n,\n", "sep=,\n", "Goods,\n"])
def test_a_header_is_found_under_titles(saved, above):
    path = saved("a.csv", f"{above}item_id,stock,\n10,4,\n12,5,\n")
    assert read_ids(path) == ["10", "12"]
    with open_file(path) as file:
        [batch] = read_columns(file, {})
    assert (batch.names, batch.values(0)) == (["item_id", "stock"], ["10", "12"])


@pytest.mark.parametrize(
    ("text", "notice"),
    [("10,4\n12,5\n", "--item-column"), ('"1,200"\n', "commas"), ("\uff17\n", "full-width")],
)
def test_suspect_ids_get_a_notice(saved, caplog, text, notice):
    assert read_ids(saved("a.csv", text)) == text.replace('"', "").split()
    assert notice in caplog.text


def test_a_plain_list_keeps_every_line(saved):
    assert read_ids(saved("a.csv", 'android\nSKU 12\n"a,b"\n')) == ["android", "SKU 12", "a,b"]


def items_of(path, **options):
    with open_file(path, Reading(**options)) as file:
        return list(read_rows(file, as_items=True))


@pytest.mark.parametrize(
    "cell",
    [
        *("[10, 20, 30]", "[10,20,null,30]", "[10 20 30]", "[10.0, 20.0, nan, 30.0]", "{10,20,30}"),
        *("['10', '20', '30']", '["10", "20", "30"]', "['10' '20'\n '30']", "(10, 20, 30)"),
        "[np.int64(10), np.int64(20), np.int64(30)]",
    ],
)
def test_a_list_that_was_saved_in_a_cell_gives_its_items(saved, caplog, cell):
    path = saved("c.csv", pd.DataFrame({"text": [cell, "[A1]", "[]"]}).to_csv())
    assert items_of(path) == [["10", "20", "30"], ["A1"], []]
    assert list(python_rows([cell], as_items=True)) == [["10", "20", "30"]]
    assert not caplog.text


@pytest.mark.parametrize(("cell", "items"), [("[5]", ["5"]), ("[]", []), ("", None)])
def test_saved_lists_may_start_with_short_ones_and_hold_nulls(saved, cell, items):
    path = saved("c.csv", "id,text\n" + f"1,{cell}\n" * 60 + '2,"[10, -1, 20]"\n')
    assert items_of(path, null="-1") == [items] * 60 + [["10", "20"]]


def test_baskets_that_pandas_padded_have_whole_ids(saved):
    path = saved("c.txt", "10,20.0,\n007.0,30.0,7.5\n")
    assert items_of(path, delimiter=",") == [["10", "20"], ["007.0", "30", "7.5"]]


def test_items_of_a_saved_list_keep_their_spaces_and_quotes():
    items = ["whole milk", "it's", 'a "b", c', "café\\"]
    for cell in (repr(items), json.dumps(items)):
        assert list(python_rows([cell], as_items=True)) == [items]
    assert list(python_rows([[10.0, float("nan"), Decimal("20.00")]])) == [["10", "", "20"]]


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("c.txt", "whole milk,eggs\n", "give --delimiter ','"),
        ("c.txt", "whole milk,eggs\ntea,jam\noil,salt\n", "give --delimiter ','"),
        ("c.txt", "10, 20, 30\n40\n", "give --delimiter ','"),
        ("c.txt", "whole milk,eggs\nsoda\nbeer\njam\ntea\n", "give --delimiter ','"),
        ("c.txt", "WHITE HANGING HEART HOLDER,RED WOOLLY HOT BOTTLE\n", "give --delimiter ','"),
        ("c.csv", "text\n" + "[A1]\n" * 60 + '"[A1, A2]"\n', "'[A1, A2]' was split at spaces"),
        ("c.txt", "a|b|c\nd|e\n", "give --delimiter '|'"),
        ("c.txt", "['a', 'b']\n['c']\n", "give --corpus-format jsonl"),
        ("c.csv", 'text\n"10,20"\n', "if ',' separates their items"),
        ("c.csv", "text\n[1 2]\n[1 2 3]\n[1 2 ... 9]\n", "'[1 2 ... 9]' is no whole list"),
    ],
)
def test_items_that_are_not_separated_by_spaces_get_a_notice(saved, caplog, name, content, advice):
    items_of(saved(name, content))
    assert len(caplog.messages) == 1 and advice in caplog.text


def test_prose_and_spaced_items_get_no_notice(saved, caplog):
    text = "Well, it was the best of times, or so they said.\n[CLS] a , b [SEP]\n10 20 30\n"
    assert items_of(saved("c.txt", text)) == text.splitlines()
    assert not caplog.text


def test_test_sets_take_the_options(saved):
    path = saved("pairs.dat", "7.5::new york::city\nNA::cat::dog\n1::sun::moon\n")
    options = Layout(delimiter="::", header="score,word1,word2", null="NA")
    assert read_test_set(path, options)["rows"] == [["new york", "city", 7.5], ["sun", "moon", 1]]
    # The options may be meant for a corpus that the same command reads.
    other = saved("pairs.csv", "word1,word2,score\nsun,moon,1\nsea,sky,2\n")
    assert read_test_set(other, options)["rows"] == [["sun", "moon", 1], ["sea", "sky", 2]]
