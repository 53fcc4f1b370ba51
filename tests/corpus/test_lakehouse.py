"""Folders of Delta Lake, Iceberg and Hudi are read only if all their rows are live."""

import json
import shutil
import uuid

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from covec.contract.errors import BadInputError


@pytest.fixture
def table(tmp_path):
    return tmp_path / "orders"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(content), path)
    else:
        path.write_text("\n".join(map(json.dumps, content)))


def commit(table, version, add=(), remove=(), **details):
    actions = [{"add": {"path": f"day%3D1/{name}.parquet", **details}} for name in add]
    actions += [{"remove": {"path": f"day=1/{name}.parquet"}} for name in remove]
    write(table / f"_delta_log/{version:020}.json", [{"commitInfo": {}}, *actions])
    for name in add:
        write(table / f"day=1/{name}.parquet", [{"text": name}])


def test_delta_is_read_until_a_file_is_replaced_and_again_once_vacuumed(table, tmp_path, read):
    commit(table, 0, add=["a"])
    commit(table, 1, add=["b"])
    assert read(table) == read(shutil.make_archive(tmp_path / "a", "zip", table)) == [["a"], ["b"]]
    commit(table, 2, add=["ab"], remove=["a", "b"])
    remote = f"memory://{uuid.uuid4().hex}"
    fsspec.filesystem("memory").put(str(table), remote, recursive=True)
    archive = shutil.make_archive(tmp_path / "a", "zip", table)
    for corpus in (table, table / "day=1", f"{table}/**/*.parquet", remote, archive):
        with pytest.raises(BadInputError, match=r"is a Delta Lake table, .* export its live rows"):
            read(corpus)
    assert read(table / "day=1/a.parquet") == [["a"]]
    for name in "ab":
        (table / f"day=1/{name}.parquet").unlink()
    assert read(table) == [["ab"]]


def test_delta_is_followed_from_its_checkpoint(table, read):
    write(table / "day=1/a.parquet", [{"text": "a"}])
    live = [{"add": {"path": "day=1/a.parquet", "size": 1}}, {"add": None}]
    write(table / f"_delta_log/{10:020}.checkpoint.parquet", live)
    commit(table, 11, add=["b"])
    assert read(table) == [["a"], ["b"]]
    write(table / "day=1/uncommitted.parquet", [{"text": "c"}])
    with pytest.raises(BadInputError, match="Delta Lake"):
        read(table)


def test_delta_with_a_deletion_vector_is_refused(table, read):
    commit(table, 0, add=["a"])
    commit(table, 1, add=["a"], remove=["a"], deletionVector={"cardinality": 1})
    with pytest.raises(BadInputError, match="Delta Lake"):
        read(table)


@pytest.mark.parametrize(("live", "deletes"), [(1, 0), (2, 1)])
def test_iceberg(table, read, live, deletes):
    def snapshot(version, live, deletes):
        summary = {"total-data-files": str(live), "total-delete-files": str(deletes)}
        metadata = {"current-snapshot-id": 7, "snapshots": [{"snapshot-id": 7, "summary": summary}]}
        write(table / f"metadata/v{version}.metadata.json", [metadata])

    for name in "ab":
        write(table / f"data/day=1/{name}.parquet", [{"text": name}])
    snapshot(9, 2, 0)
    assert read(table) == [["a"], ["b"]]
    snapshot(10, live, deletes)
    for corpus in (table, table / "data"):
        with pytest.raises(BadInputError, match="orders is an Iceberg table"):
            read(corpus)


@pytest.mark.parametrize("change", ["2024/01/f1-0_0-2-2_2.parquet", ".hoodie/2.deltacommit"])
def test_hudi(table, read, change):
    write(table / ".hoodie/hoodie.properties", [])
    write(table / "2024/01/f1-0_0-1-1_1.parquet", [{"text": "a"}])
    write(table / "2024/01/f2-0_0-1-1_1.parquet", [{"text": "b"}])
    assert read(table) == [["a"], ["b"]]
    write(table / change, [{"text": "a"}])
    with pytest.raises(BadInputError, match="orders is a Hudi table"):
        read(table)
