import gzip

import pyarrow as pa
import pyarrow.parquet
import pytest

from covec.contract.errors import BadInputError
from covec.formats.labels import labels_among, read_labels

LABELS = {"007": "Soap, 8 oz", "12": '12" Comb'}
FILES = {
    "plain.csv": 'id,title\n007,"Soap, 8 oz"\n12,"12"" Comb"\n',
    "movies.csv": 'genre,movieId,title\nx,007,"Soap, 8 oz"\ny,12,"12"" Comb"\n',
    "excel.csv": '\ufeffRange\r\n\r\nSKU;Product Name\r\n007;Soap, 8 oz\r\n12;12" Comb\r\n;\r\n',
    "bare.tsv": '007\tSoap, 8 oz\n12\t12" Comb\n13\t\n',
    "bare.csv": '007,"Soap, 8 oz"\n\n12,"12"" Comb"\n007,A second title\n',
    "named.txt": 'item\tlabel\n007\t Soap,  8 oz\n12\t12" Comb\n',
    "rows.jsonl": '{"title": "Soap, 8 oz", "id": "007"}\n{"id": 12, "title": "12\\" Comb"}\n',
    "object.json": '{"007": "Soap, 8 oz", "12": "12\\" Comb"}',
}


@pytest.mark.parametrize("name", FILES)
def test_tables_as_people_save_them_give_the_same_labels(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name].encode())
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(FILES[name].encode()))
    assert read_labels(tmp_path / name) == read_labels(tmp_path / f"{name}.gz") == LABELS


def test_parquet_may_hold_ids_as_numbers(tmp_path):
    table = pa.table({"title": ["Comb", "Lost"], "price": [1, 2], "item_id": [12.0, None]})
    pyarrow.parquet.write_table(table, tmp_path / "items.parquet")
    assert read_labels(tmp_path / "items.parquet") == {"12": "Comb"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no label"),
        (b"A1\nA2\n", "holds no label"),
        (b"A1,Soap\nA2,Comb, wide\n", "line 2: this row has 3 fields"),
        (b'A1,"Soap\non two lines"\n', "line 1: a quote is not closed"),
        (b"id,title\nA1,Cr\xe8me\n", "line 2: .* save it as UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, content, message):
    (tmp_path / "labels.csv").write_bytes(content)
    with pytest.raises(BadInputError, match=message):
        read_labels(tmp_path / "labels.csv")


def test_an_id_in_lower_case_takes_a_label_only_from_an_absent_one():
    labels = {"A1": "Soap", "B2": "Comb", "C3": "Brush"}
    assert labels_among(labels, {"a1", "B2", "b2"}) == {"a1": "Soap", "B2": "Comb"}
