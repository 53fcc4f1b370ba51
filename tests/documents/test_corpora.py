"""What a document is, in each form that users have them."""

import json
import zipfile

import dask.bag
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from collections_of_documents import ids_of
from covec.contract.errors import BadInputError
from covec.io import parts
from covec.model.model import documents_of
from covec.train import train, update

ROWS = [
    {"id": 10, "title": "Rye", "text": "dark bread"},
    {"id": 11, "title": None, "text": "a distant comet"},
]
HELD = {"10": "Rye\ndark bread", "11": "a distant comet"}


def held(model):
    documents = documents_of(model)
    return {id: documents.text(row) for row, id in enumerate(documents.ids)}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_table_gives_its_id_title_and_text(index, tmp_path, suffix):
    frame, path = pd.DataFrame(ROWS), tmp_path / f"rows.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{suffix}")(path, index=False)
    assert held(index(path)) == HELD


@pytest.mark.parametrize(
    "convert",
    [
        iter,
        pd.DataFrame,
        lambda rows: pd.DataFrame(rows).set_index("id"),
        pa.Table.from_pylist,
        lambda rows: dask.bag.from_sequence(rows, npartitions=2),
        lambda _: HELD,
    ],
)
def test_python_objects_give_the_same(index, convert):
    assert held(index(convert(ROWS))) == HELD


def test_columns_can_be_chosen_and_ids_default_to_the_line(index, tmp_path):
    write(tmp_path, {"a.csv": 'sku,name,about\nA1,Loaf,"dark\nbread"\nB2,Comet,ice\n'})
    columns = {"text_column": ["name", "about"]}
    assert held(index(tmp_path / "a.csv", id_column="sku", **columns))["A1"] == "Loaf\ndark\nbread"
    assert held(index(tmp_path / "a.csv", **columns))["a.csv:4"] == "Comet\nice"


def test_a_spreadsheets_blank_rows_are_no_documents(index, tmp_path):
    write(tmp_path, {"a.csv": "id,text\nA1,rye\n,\nB2,comet\n,\n"})
    assert held(index(tmp_path / "a.csv")) == {"A1": "rye", "B2": "comet"}


def test_lines_keep_their_numbers_when_a_file_is_read_in_parts(index, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 64)
    lines = [f"line{number}" * bool(number % 5) for number in range(1, 41)]
    found = held(index(write(tmp_path, {"a.txt": "\n".join(lines)}) / "a.txt"))
    assert found == {f"a.txt:{line[4:]}": line for line in lines if line}


def test_a_folder_of_markdown_gives_a_document_a_file(index, tmp_path, caplog):
    files = {"guide/rye.md": "# Rye\r\n\r\nDark bread\r\n", "guide/notes.txt": "comets\nand ice"}
    folder = write(tmp_path / "docs", files | {"guide/logo.png": b"\x89PNG\r\n\x1a\n" + bytes(99)})
    write(folder, {"guide/_category_.json": '{\n"label": "Guide"\n}', "data.csv": "a,b\n1,2\n"})
    model = index(folder)
    assert "skipped, as it has no column 'text'" in caplog.text
    assert held(model) == {name: text.replace("\r", "") for name, text in files.items()}
    assert "logo.png: skipped" in caplog.text
    assert ids_of(model.search("breads", 1)) == ["guide/rye.md"]


def test_whole_files_on_request_and_in_an_archive(index, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("x/a.txt", "rye\nbread")
        archive.writestr("y/a.txt", "comet")
    found = held(index(tmp_path / "all.zip", document_per="file"))
    assert found == {"all.zip/x/a.txt": "rye\nbread", "all.zip/y/a.txt": "comet"}


def test_a_single_document_is_enough(index):
    assert ids_of(index(iter(["comets"]), dim=256).search("comet")) == ["1"]


def test_chinese_is_cut_into_words(index):
    model = index(iter(["我们在北京大学学习历史", "今天的天气非常好", "他喜欢吃面包"]))
    assert ids_of(model.search("天气怎么样", 1)) == ["2"]


def test_empty_documents_are_kept_but_never_found(index, caplog):
    model = index({"a": "rye bread", "b": "", "c": None, "d": "the", "e": "comet"})
    assert "3 document(s) have no word to search by and are never found, such as 'b'" in caplog.text
    assert ids_of(model.search("rye")) == ["a", "e"]
    assert model.search(like="b") == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": 1, "text": "a b"}, {"id": "1", "text": "c"}], "in rows.jsonl have the id '1'"),
        ([{"id": 1, "text": "rye"}, {"text": "c"}], "line 2: there is no id in 'id'"),
        ([{"id": 1, "body": "rye"}], "no column 'text'; choose with --text-column"),
        ([{"id": 1, "text": "the"}], "no document holds a word"),
        ([{"text": ""}], "holds no documents"),
    ],
)
def test_faults_are_named_and_leave_nothing(index, store, tmp_path, rows, message):
    write(tmp_path, {"rows.jsonl": "\n".join(map(json.dumps, rows))})
    with pytest.raises(BadInputError, match=message):
        index(tmp_path / "rows.jsonl")
    assert not list(store.glob("versions/*"))


def test_flags_of_another_kind_are_refused(index, store):
    with pytest.raises(BadInputError, match="--window does not apply to documents"):
        index(HELD, window=5)
    with pytest.raises(BadInputError, match="no stems for --language 'elvish'"):
        index(HELD, language="elvish")
    with pytest.raises(BadInputError, match="--language applies to documents; add --kind"):
        train(iter(["rye"]), store=store, language="german")


def test_a_code_is_found_before_its_relatives(index):
    numbered = [f"XJ-{number}-{letter}" for number in range(100, 110) for letter in "ABST"]
    codes = [*numbered, "3.14", "14.3", "AB100S", "AB100"]
    model = index(
        {code: f"A drill, {'cordless ' * (n % 7)}{code}." for n, code in enumerate(codes)}
    )
    assert [model.search(code.lower(), 1)[0].id for code in codes] == codes
    np.testing.assert_array_equal(*model.embed(["XJ-100-B", "XJ 100 B"]).vectors)


def test_an_update_in_a_script_that_is_not_cut_warns(index, store, client, caplog):
    index(HELD)
    update({"12": "rye"}, store=store, client=client)
    assert "--tokenizer icu" not in caplog.text
    update({"13": "ภาษาไทยง่ายมาก"}, store=store, client=client)
    assert "--tokenizer icu" in caplog.text


def test_ids_from_python_stay_as_written(index):
    releases = {"1": "rye", "1.0": "comet", "2.0": "court"}
    assert held(index(releases)) == releases
