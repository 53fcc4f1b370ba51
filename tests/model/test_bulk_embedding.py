import gzip
import io
import json
import pickle
import sys
import time
import zipfile

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from covec.model import BadInputError, Model
from covec.server import Server
from covec.store.versions import open_target
from handmade import publish, random_arrays

TEXTS = ["W1, w2!", "", 'New York\nand "café"', None, "zzz", "w3 " * 50, ""]
LINES = [(text or "").replace("\n", " ") for text in TEXTS]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("covec.io.rows._BATCH_LENGTH", 300)


def write_corpus(path):
    frame, lines = pd.DataFrame({"id": range(len(TEXTS)), "text": TEXTS}), "\r\n".join([*LINES, ""])
    match path.suffix:
        case ".txt":
            path.write_bytes(lines.encode("utf-8-sig"))
        case ".gz":
            path.write_bytes(gzip.compress(lines.encode()))
        case ".zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("a.csv", frame[:3].to_csv())
                archive.writestr("b.txt", "\n".join([*LINES[3:], ""]))
        case ".csv":
            (frame[["text"]] if path.stem == "alone" else frame).to_csv(path, index=False)
        case ".jsonl":
            frame.to_json(path, orient="records", lines=True)
        case ".parquet":
            frame.to_parquet(path, row_group_size=2)
        case "":
            path.mkdir()
            frame[:2].to_parquet(path / "0.parquet")
            frame[2:].to_csv(path / "1.tsv", sep="\t")
    return path


@pytest.mark.parametrize(
    "name", ["a.txt", "a.txt.gz", "a.zip", "a.csv", "alone.csv", "a.jsonl", "a.parquet", "folder"]
)
def test_any_corpus_gives_a_row_for_each_row(covec, store, model, tmp_path, name):
    corpus, out = write_corpus(tmp_path / name), tmp_path / "out.npy"
    result = covec("embed", store, "--file", corpus, "--pooling", "weighted", "--out", out)
    assert (result.returncode, result.stdout) == (0, "")
    expected = model.embed(TEXTS, pooling="weighted").vectors
    np.testing.assert_allclose(np.load(out), expected, atol=1e-6)


def test_parquet_says_where_its_vectors_came_from(covec, store, model, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    pd.DataFrame({"words": [["w1", "zzz"], None, []]}).to_parquet(corpus / "tokens.parquet")
    command = "embed", store, "--file", corpus, "--text-column", "words", "--json"
    for _ in range(2):  # the first run's output is not read by the second
        result = covec(*command, "--out", corpus / "out.parquet")
    origin = {"version": 1, "space": model.space, "pooling": "mean"}
    assert json.loads(result.stdout) == {"rows": 3, "zeros": 2, "dim": 8, **origin}
    table = pq.read_table(corpus / "out.parquet")
    assert table["vector"].to_pylist() == [model.vectors[1].tolist(), [0] * 8, [0] * 8]
    assert (table["tokens"].to_pylist(), table["known"].to_pylist()) == ([2, 0, 0], [1, 0, 0])
    assert table.schema.metadata[b"space"].decode() == model.space


def test_standard_input_is_printed_a_line_for_a_line(covec, store, monkeypatch):
    for flags in ([], ["--json"]):
        piped = io.TextIOWrapper(io.BytesIO("\n".join([*LINES, ""]).encode()))
        monkeypatch.setattr(sys, "stdin", piped)
        result, typed = covec("embed", store, "-", *flags), covec("embed", store, *LINES, *flags)
        assert (result.stdout, result.stderr) == (typed.stdout, typed.stderr)
    assert json.loads(result.stdout)["tokens"] == [2, 0, 3, 0, 1, 50, 0]


def test_an_empty_file_gives_no_rows(covec, store, tmp_path):
    (tmp_path / "empty.txt").touch()
    for out in ("out.npy", "out.parquet"):
        covec("embed", store, "--file", tmp_path / "empty.txt", "--out", tmp_path / out)
    assert np.load(tmp_path / "out.npy").shape == (0, 8)
    assert pq.read_table(tmp_path / "out.parquet").num_rows == 0


@pytest.mark.parametrize("name", ["out.npy", "out.parquet"])
def test_a_bad_row_leaves_the_earlier_output(covec, store, tmp_path, name):
    (tmp_path / "good.txt").write_text("w1\n" * 20)
    (tmp_path / "bad.txt").write_bytes(b"w1\n\xff\n")
    (out := tmp_path / name).write_text("earlier")
    files = "--file", tmp_path / "good.txt", "--file", tmp_path / "bad.txt"
    result = covec("embed", store, *files, "--out", out)
    assert result.returncode == 2
    assert "bad.txt, line 2" in result.stderr
    assert (out.read_text(), len(list(tmp_path.iterdir()))) == ("earlier", 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to embed"),
        (["w1", "--file", "a.parquet"], "not both"),
        (["w1", "--out", "out.csv"], ".npy or .parquet"),
        (["--file", "absent.txt", "--out", "out.npy"], "does not exist"),
        (["--file", "a.parquet", "--out", "./a.parquet"], "is the input too"),
    ],
)
def test_a_mistake_writes_nothing(covec, store, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    before = write_corpus(tmp_path / "a.parquet").read_bytes()
    result = covec("embed", store, *arguments)
    assert result.returncode == 2
    assert message in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_server_that_moves_on_still_gives_one_versions_vectors(covec, tmp_path, monkeypatch):
    from covec.client import Client
    from covec.io import rows

    store, words = tmp_path / "store", [f"w{i}" for i in range(5)]
    first, batches = Model(publish(store, words, random_arrays(5, 4))), rows.row_batches

    def promoting(*arguments):
        yield next(rest := batches(*arguments))
        publish(store, words, random_arrays(5, 4, seed=1))
        with Client(target) as client:
            while client.lookup([]).version == 1:
                time.sleep(0.02)
        yield from rest

    monkeypatch.setattr(rows, "row_batches", promoting)
    corpus, out = write_corpus(tmp_path / "a.jsonl"), tmp_path / "out.npy"
    with Server([store], port=0, poll_seconds=0.05) as server:
        target = f"grpc://{server.address}"
        result = covec("embed", target, "--file", corpus, "--pooling", "weighted", "--out", out)
    assert result.returncode == 0, result.stderr
    expected = first.embed(TEXTS, pooling="weighted").vectors
    np.testing.assert_allclose(np.load(out), expected, atol=1e-6)


def test_a_series_comes_out_in_order_with_its_index(model):
    series = pd.Series(TEXTS, [9, 3, 3, 7, 1, 0, 5], name="review")
    expected = model.embed(TEXTS, pooling="weighted").vectors
    parted = dd.from_pandas(series, 3, sort=False)
    for vectors in (
        model.embed_series(series, pooling="weighted"),
        model.embed_series(parted, pooling="weighted").compute(),
    ):
        assert (vectors.name, vectors.index.tolist()) == ("review", series.index.tolist())
        np.testing.assert_allclose(np.stack(vectors), expected, atol=1e-6)
    np.testing.assert_allclose(model.embed(parted, pooling="weighted").vectors, expected)
    assert model.embed_series(series[:0]).empty
    for mistake in (TEXTS, series.to_frame(), np.array(LINES)):
        with pytest.raises(BadInputError, match="series"):
            model.embed_series(mistake)


def test_a_dask_frame_with_vectors_is_saved_to_parquet(model, tmp_path):
    frame = dd.from_pandas(pd.DataFrame({"text": TEXTS, "n": range(len(TEXTS))}), 3)
    frame = frame[frame["n"] >= 3]  # which empties a partition
    frame["vector"] = model.embed_series(frame["text"])
    frame.to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    for saved in (pd.read_parquet(tmp_path), dd.read_parquet(tmp_path).compute(scheduler="sync")):
        vectors = np.stack(saved["vector"])
        assert vectors.dtype == np.float32
        np.testing.assert_allclose(vectors, model.embed(TEXTS[3:]).vectors, atol=1e-6)


def test_a_model_travels_as_its_address_and_is_opened_once(store):
    model = Model(open_target(store), vectors="sum")
    model.warm()
    sent = pickle.dumps(model)
    assert len(sent) < 500
    assert pickle.loads(sent) is pickle.loads(sent)
    np.testing.assert_array_equal(pickle.loads(sent).vectors, model.vectors)
