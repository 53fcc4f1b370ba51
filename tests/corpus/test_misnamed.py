"""Files whose content is not what their name says, and quotes that could join or lose rows."""

import csv
import gzip
import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covec.contract.errors import BadInputError
from covec.io import delimited, json_rows
from covec.io.files import open_file
from covec.io.tables import read_columns
from covec.io.texts import read_rows
from covec.settings.reading import Reading

OBJECTS = [{"id": "1", "text": "Rivers flow."}, {"id": "2", "text": "Lakes, less so."}]
LINES = [["rivers", "flow"], ["lakes", "less", "so"]]
JSONL = "".join(json.dumps(row) + "\n" for row in OBJECTS)
ARTICLES = (
    '<doc id="1" url="u?a=1" title="River > "Sea"">\nRivers &amp; flow.\n</doc>\n'
    '<doc id="2" url="u" title="Lake">Lakes, less so.</doc>'
)


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def rows_of(path, **options):
    with open_file(path, Reading(**options)) as file:
        return list(read_rows(file))


@pytest.mark.parametrize("name", ["c", "c.txt", "c.gz", "c.zip"])
@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (JSONL, "--corpus-format jsonl"),
        ("\ufeff\r\n" + JSONL, "--corpus-format jsonl"),
        (json.dumps(OBJECTS, indent=2), "--corpus-format jsonl"),
        (json.dumps([{"text": "long " * 9000}]), "--corpus-format jsonl"),
        (f"{OBJECTS[0]}\n", "--corpus-format jsonl"),
        ('["rivers", "flow"]\n["lakes"]\n', "--corpus-format jsonl"),
        ('id,text\n1,Rivers flow.\n2,"Lakes,\nless so."\n', "--corpus-format csv"),
        ("Report\n\nkey;body\na;Rivers flow.\nb;Lakes\n", "--corpus-format csv"),
        ("1\tRivers flow.\n2\tLakes, less so.\n", "--corpus-format csv"),
        ('"Rivers\\nflow."\n"Caf\\u00e9s do not."\n', "--corpus-format jsonl"),
        ("<!DOCTYPE html>\n<title>Rivers", "HTML or XML"),
        ("<page>\n<title>Rivers</title>", "HTML or XML"),
        ("Rivers flow.<br /><br />Lakes, less so.", "HTML or XML"),
    ],
    ids=range(13),
)
def test_structured_text_read_as_prose_gets_a_notice(saved, read, caplog, name, content, advice):
    path = saved(name, gzip.compress(content.encode()) if name == "c.gz" else content)
    if name == "c.zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("_posts/c", content)
    assert read(path, corpus_format="text") and not caplog.text
    assert read(path) and advice in caplog.text and "--corpus-format text" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "Hello, world.\nGoodbye, moon.\nYes, sir.\n",
        "[1] See below.\n{{cite}} and {braces}\n",
        '["Quoted," he said] at last.\n',
        "<unk> said <s> hello </s>\n",
        "\tAn indented line.\n\tAnother.\n",
        '"Who is there?"\n"Only me."\n',
        " " * 256 + "gustar mucho",
        "In 1,000 days\nor 2,000 nights\n",
        "Close it with </div>. " + "More words follow. " * 100,
    ],
    ids=range(9),
)
def test_prose_gets_no_notice(saved, read, caplog, text):
    assert read(saved("c", text)) and not caplog.text


def test_markup_within_a_table_gets_a_notice(saved, read, caplog):
    assert read(saved("c.csv", "id,text\n1,Good.<br /><br />Go.\n")) and "HTML" in caplog.text


def test_sentences_that_are_taken_for_tokens_get_a_notice(saved, read, caplog):
    assert read(saved("c.json", '{"text": ["new york city", "phone 15"]}')) and not caplog.text
    read(saved("c.json", '{"text": ["Rivers flow to the sea.", "Lakes do not flow."]}'))
    assert "read as sentences" in caplog.text


@pytest.mark.parametrize("text", ["rivers flow", "реки текут к морю", "الأنهار تجري"])
def test_utf_16_without_its_mark_is_refused_in_any_alphabet(saved, read, text):
    path = saved("c.txt", text.encode("utf-16-le"))
    with pytest.raises(BadInputError, match="--encoding"):
        read(path)
    assert read(path, encoding="utf-16-le") == [text.split()]


def test_binary_content_is_refused_however_errors_are_handled(saved, read):
    pq.write_table(pa.Table.from_pylist(OBJECTS), parquet := io.BytesIO())
    kinds = {
        gzip.compress(JSONL.encode()): r"\.gz",
        parquet.getvalue(): "--corpus-format",
        b"%PDF-1.4\n1 0 obj": "a PDF",
    }
    for content, advice in kinds.items():
        for name in "c", "c.csv", "c.jsonl":
            with pytest.raises(BadInputError, match=advice):
                read(saved(name, content), encoding="latin-1")


@pytest.mark.parametrize("sizes", [(1 << 20, 1 << 20, 99), (7, 30, 99)])
def test_the_tags_of_wikipedia_extractors_are_left_out(saved, read, shrink, caplog, sizes):
    shrink(*sizes)
    assert read(saved("wiki_00", ARTICLES)) == LINES
    assert len(caplog.records) == 1 and "<doc>" in caplog.text
    assert read(saved("wiki_00", ARTICLES), corpus_format="text")[0][:2] == ["doc", "id"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=1).replace("\n", "\r\n"),
        json.dumps([row["text"] for row in OBJECTS]),
        json.dumps([row["text"] for row in OBJECTS], indent=1),
        json.dumps(LINES),
        "\n".join(json.dumps(row, indent=1) for row in OBJECTS),
        JSONL,
    ],
    ids=range(7),
)
def test_a_json_file_gives_its_rows(saved, read, content):
    assert read(saved("c.json", content)) == LINES


def test_a_json_array_is_not_divided_and_has_a_limit(saved, read, shrink, monkeypatch):
    shrink(16, 20, 99)
    path = saved("c.json", json.dumps(OBJECTS, indent=1))
    assert read(path) == LINES
    assert read(saved("d.json", json.dumps([row["text"] for row in OBJECTS]))) == LINES
    monkeypatch.setattr(json_rows, "MAX_DOCUMENT_LENGTH", 50)
    with pytest.raises(BadInputError, match=r"over 50 characters.*a row a line"):
        read(path)


@pytest.mark.parametrize(
    ("content", "quoting", "rows"),
    [
        ('id\ttext\n1\t"Fine" she said\n2\t"so\n', "none", ['"Fine" she said', '"so']),
        ('id,text\n1,"a \\"fine\\" day"\n2,a\\,b\n', "backslash", ['a "fine" day', "a,b"]),
        ('id,text\n1,"C:\\new\\\\"\n2,"a\nb"\n', "backslash", ["C:\\new\\", "a\nb"]),
        ('id\ttext\n1\t"a\n2\tb"\n', "standard", ["a\n2\tb"]),
        ('id,text\n1,"Good film.\nGo now, see it"\n', None, ["Good film.\nGo now, see it"]),
        ('text\na\n\n""\nb\n', None, ["a", None, None, "b"]),
    ],
)
def test_quoting(saved, caplog, content, quoting, rows):
    assert rows_of(saved("c.csv", content), quoting=quoting) == rows and not caplog.text


@pytest.mark.parametrize(
    "content",
    ['id\ttext\n1\t"Fine\n2\tit is 5"\n', 'id,text\n1,"Fine\n2,it is 5"\n', 'text\n"a\nb"\n'],
)
def test_rows_that_two_stray_quotes_join_are_reported(saved, caplog, content):
    path = saved("c.tsv", content)
    assert len(rows_of(path)) == 1
    assert "line 2" in caplog.text and "--quoting none" in caplog.text
    assert len(rows_of(path, quoting="none")) == 2


def test_commas_are_text_in_a_tsv_file_of_one_column(saved):
    assert rows_of(saved("c.tsv", "text\nLakes, less so.\n")) == ["Lakes, less so."]


def columns_of(path, quoting=None):
    try:
        with open_file(path, Reading(quoting=quoting)) as file:
            batches = list(read_columns(file, {"--b": "b", "--a": "a"}))
    except BadInputError as error:
        return str(error)
    return [
        (batch.place(row), batch.values(1)[row], batch.values(0)[row])
        for batch in batches
        for row in range(len(batch))
    ]


FIELDS = st.sampled_from(["", "a", "007", "é", " b", '"', '""', '"a"', '"a,"', 'a"', '"a"b', "\\"])


@settings(max_examples=200)
@given(
    st.lists(st.lists(FIELDS, min_size=1, max_size=3) | st.tuples(FIELDS, FIELDS), max_size=3),
    st.sampled_from([None, "none", "backslash"]),
)
def test_arrow_reads_a_block_as_the_csv_module_does(saved, rows, quoting):
    path = saved("c.csv", "\n".join(map(",".join, [["a", "b"], *rows])) + "\n")
    fast = columns_of(path, quoting)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_regular_columns", lambda *_: None)
        assert fast == columns_of(path, quoting)


@given(st.lists(st.tuples(*[st.text('ab,"\n', min_size=1, max_size=4)] * 2)), st.integers(1, 20))
def test_what_a_csv_writer_wrote_reads_back_across_blocks(saved, shrink, rows, block):
    shrink(block, 1 << 20, 99)
    rows = [row for row in rows if set(row) != {"a", "b"}]  # which would be the header again
    csv.writer(text := io.StringIO()).writerows([("a", "b"), *rows])
    assert [row[1:] for row in columns_of(saved("c.csv", text.getvalue()))] == rows


def test_values_stay_as_they_were_written(saved):
    path = saved("c.jsonl", '{"a": 1234567890123456789, "b": 1.50}\n\n{"b": "007"}\n')
    assert [row[1:] for row in columns_of(path)] == [("1234567890123456789", "1.50"), (None, "007")]
    assert columns_of(path)[1][0].endswith("line 3")
