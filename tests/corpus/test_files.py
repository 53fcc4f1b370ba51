"""Text, archives and tables, as people save them."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from covec.contract.errors import BadInputError
from covec.io import files
from covec.io.listing import find_files
from covec.io.parts import plan_parts
from covec.settings.reading import Reading
from covec.text.tokenizer import Tokenizer

TEXT = "Café au lait\nis good\n"
LINES = [["café", "au", "lait"], ["is", "good"]]
WHITESPACE = Tokenizer("whitespace")


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def parquet(values, **options):
    pq.write_table(
        pa.table({"id": range(len(values)), "text": values}), out := io.BytesIO(), **options
    )
    return out.getvalue()


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.compress,
    "zip": lambda content: zipped({"text8": content}),
}


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("tokenizer", [Tokenizer(), WHITESPACE])
@pytest.mark.parametrize(
    "text", [TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\r"), "\ufeff" + TEXT, TEXT.rstrip()]
)
def test_line_ends_and_a_byte_order_mark_change_nothing(saved, read, text, tokenizer):
    assert read(saved("c.txt", text), tokenizer) == tokenizer.split_lines(TEXT)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-8-sig"])
def test_encodings(saved, read, shrink, encoding):
    shrink(5, 7, 2)
    assert read(saved("c.txt", TEXT.encode(encoding)), encoding=encoding) == LINES


@pytest.mark.parametrize("sizes", [(1 << 20, 1 << 20, 99), (5, 1 << 20, 99), (7, 30, 99)])
def test_undecodable_bytes_are_placed(saved, read, shrink, sizes):
    shrink(*sizes)
    path = saved("c.txt", b"fine\r\n" * 20 + b"a caf\xe9 b")
    with pytest.raises(BadInputError, match=r"c.txt, line 21: byte 0xe9 at offset 125.*--encoding"):
        read(path)
    assert read(path, WHITESPACE, encoding_errors="replace")[-1] == ["a", "caf\ufffd", "b"]


def test_files_that_are_not_text_are_refused(saved, read):
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        archive.add(saved("c.txt", TEXT), "c.txt")
    for content in tar.getvalue(), zipped({"c": TEXT}), "no mark".encode("utf-16-le"):
        with pytest.raises(BadInputError, match="not plain text"):
            read(saved("c.txt", content))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_are_read_whole_or_refused(saved, read, suffix):
    packed = COMPRESSORS[suffix](TEXT.encode())
    assert read(saved(f"c.{suffix.upper()}", packed)) == LINES
    for damaged in packed[:-5], packed[: len(packed) // 2], TEXT:
        with pytest.raises(BadInputError, match=rf"c.{suffix} is not a whole .{suffix} file"):
            read(saved(f"c.{suffix}", damaged))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_concatenated_streams_are_all_read(saved, read, suffix):
    assert read(saved(f"c.{suffix}", COMPRESSORS[suffix](TEXT.encode()) * 2)) == LINES * 2


def test_each_member_of_a_zip_has_its_own_format_and_ends_its_line(saved, read):
    members = {
        "b.jsonl.gz": gzip.compress(b'{"text": "two"}'),
        "a": "one",
        "c.parquet": parquet(["three"]),
        "d.parquet.gz": gzip.compress(parquet(["four"])),
        "__MACOSX/._a": b"\0\xff",
        "e/": "",
    }
    assert read(saved("c.zip", zipped(members))) == [["one"], ["two"], ["three"], ["four"]]


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n1,"Café, au ""lait"""\n2,is good\n',
        "\ufefftext;id\r\nCafé, au lait;1\r\nis good;2",
        "id\t Text \n1\tCafé au lait\n\n2\tis good\n\t\n",
        'My reviews,\n,\nid,text\n1,"Café au lait\r\nis good"\n',
        "Review,,Marks\nid,text,score\n1,Café au lait,2\n2,is good,3\n",
        'sep=;\nid;text;;\n1; "Café; au lait";;\n2;is good\n',
    ],
)
def test_csv_as_people_save_it(saved, read, content):
    assert read(saved("c.csv", content)) == LINES


def test_a_csv_field_may_be_long(saved, read):
    assert read(saved("c.csv", "text\n" + "word " * 40_000)) == [["word"] * 40_000]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "id,text\n1,a\n2\n", "line 3.*2 fields, this row 1"),
        ("c.csv", 'id,text\n1,"a\nb"\n2,a, b\n', "line 4.*this row 3"),
        ("c.csv", 'id,text\n1,"cut off\nhere', "line 2.*not valid CSV"),
        ("c.csv", "id,type,body\n1,text,a\n", "--text-column from 'id', 'type', 'body'"),
        ("c.csv", "text,text\na,b\n", "two columns"),
        ("c.jsonl", '{"text": "a"}\n{"text": "cut', "line 2.*not JSON"),
        ("c.jsonl", '{"body": "a"}\n', "--text-column from 'body'"),
        ("c.jsonl", '{"text": {"a": 1}}\n', "line 1.*dict"),
        ("c.jsonl", '{"text": [0.5]}\n', "line 1.*the number 0.5"),
        ("c.jsonl", '{"text": "\\ud83d"}\n', "line 1.*--encoding-errors"),
        pytest.param("c.jsonl", "[" * 100_000, "line 1.*not JSON", id="deep"),
        ("c.jsonl", '["a text", "another"]', "one JSON array"),
        ("c.csv", ",type,body\n0,text,a\n", "no column 'text'"),
        ("c.json", '[{"text": "a"},\n{"text": 1}]', "row 2.*the number 1"),
        ("c.json", '[{"text": "a"},\n{"text": "b"', "line 2.*not JSON"),
        ("c.json", '{"data": [{"text": "a"}]}', "--text-column from 'data'"),
        ("c.csv", '{"id": 1, "text": "a"}\n', "--corpus-format jsonl"),
        ("c.csv", "Rivers flow.\n", "--corpus-format"),
        ("c.tsv", 'id\ttext\n1\t"Fine" she said\n', "line 2.*--quoting none"),
        ("c.tsv", 'id\ttext\n1\t"Fine\n2\tshe said\n', "line 2.*--quoting none"),
        ("c.csv", 'id,text\n1,"a \\"fine\\" day"\n', "line 2.*--quoting backslash"),
        ("c.csv", 'id,text\n1,"a \\"fine\\", day"\n', "line 2.*--quoting"),
        ("c.parquet", TEXT, "not a whole Parquet file"),
        pytest.param("c.parquet", parquet(["a"])[:-9], "not a whole Parquet", id="cut parquet"),
        pytest.param("c.parquet", parquet([None, 0.5]), "row 2.*float", id="floats"),
    ],
)
def test_a_bad_table_is_refused_with_the_place(saved, read, name, content, message):
    with pytest.raises(BadInputError, match=f"{name}.*{message}"):
        read(saved(name, content))


def test_a_row_past_the_limit_is_refused(saved, read, shrink, monkeypatch):
    shrink(16, 1 << 20, 99)
    monkeypatch.setattr(files, "MAX_ROW_LENGTH", 100)
    with pytest.raises(BadInputError, match="line 2: a row may hold 100 characters"):
        read(saved("c.jsonl", f'"a"\n"{"a " * 100}"\n'))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "id,text\n1,\n2,NA\n3,\n"),
        ("c.jsonl", '{"id": 1}\n\n{"text": "NA"}\r\n{"text": null}'),
        ("c.parquet", parquet([None, "NA", None])),
    ],
    ids=["csv", "jsonl", "parquet"],
)
def test_nulls_are_skipped_and_counted(saved, read_pieces, lines_of, name, content):
    pieces = read_pieces(saved(name, content))
    assert lines_of(pieces) == [["na"]]
    assert sum(piece.nulls for piece in pieces) == 2


@pytest.mark.parametrize("rows", [[["SKU 1", "É"], []], [[2**62, 3], [4]]])
def test_lists_hold_ready_tokens(saved, read, rows):
    expected = [[str(token) for token in row] for row in rows]
    jsonl = "\n".join(json.dumps({"items": row}) for row in rows)
    assert read(saved("c.jsonl", jsonl), text_column="items") == expected
    assert read(saved("c.parquet", parquet(rows))) == expected


@pytest.mark.parametrize(
    "kind", [pa.large_string(), pa.binary(), pa.dictionary(pa.int8(), pa.string())]
)
def test_parquet_columns_of_text(saved, read, kind):
    assert read(saved("c.parquet", parquet(pa.array(TEXT.splitlines()).cast(kind)))) == LINES


@pytest.mark.parametrize("name", ["c.txt", "c.jsonl", "c.parquet"])
def test_a_large_file_is_read_in_several_parts(saved, read, shrink, name):
    shrink(64, 200, 10)
    rows = [f"row {number}" for number in range(100)]
    content = {
        "c.txt": " ".join(rows),
        "c.jsonl": "\n".join(json.dumps({"text": row}) for row in rows),
        "c.parquet": parquet(rows, row_group_size=7),
    }[name]
    [source] = find_files([saved(name, content)])
    assert len(plan_parts(source, Reading())) > 2
    expected = [content.split()] if name == "c.txt" else [row.split() for row in rows]
    assert read(source.address) == expected


def test_a_later_part_names_the_line_in_the_whole_file(saved, read, shrink):
    shrink(64, 200, 10)
    with pytest.raises(BadInputError, match="line 101"):
        read(saved("c.jsonl", '{"text": "a"}\n' * 100 + "{"))


def test_a_chosen_column_makes_a_table_of_a_file_without_a_suffix(saved, read):
    path = saved("export", "id,body\n1,a\n")
    assert read(path, text_column="body") == [["a"]]
    assert read(path, text_column="body", corpus_format="csv") == [["a"]]


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"encoding": "zip"},
        {"encoding_errors": "x"},
        {"corpus_format": "x"},
    ],
)
def test_unknown_options_are_refused(options):
    with pytest.raises(BadInputError, match=r"there is no --|must be one of"):
        Reading(**options)
