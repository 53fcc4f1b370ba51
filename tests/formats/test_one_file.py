"""`--format covec`, and exports that are made smaller by `--dtype` and `--max-vocab`."""

import pickle
import shutil
import zipfile

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from covec.contract.errors import BadInputError, DamagedStoreError
from covec.formats import export, import_file
from covec.model import Model
from covec.store.arrays import TEXT
from covec.store.quantization import rounded
from covec.store.sets import write_set
from handmade import publish, random_arrays

WORDS = ["the", "cat", "dog", "cats", "dogs"]
ARRAYS = random_arrays(5, 8) | {
    "counts": np.array([50, 9, 2, 30, 2]),
    "ngrams": np.array(["<ca", "dog"], TEXT),
    "ngram_vectors": random_arrays(2, 8, seed=1)["W"],
}
ERRORS = {"float32": 0, "float16": 2e-3, "int8": 2e-2}


@pytest.fixture
def out(tmp_path, store):
    publish(store, WORDS[:1], random_arrays(1, 2))
    publish(store, WORDS, ARRAYS)
    return tmp_path / "model.covec"


def test_one_file_answers_as_its_store_did(covec, store, out):
    def answers(target):
        model = pickle.loads(pickle.dumps(Model.open(target)))
        model.warm()
        return [
            (model.version, model.space),
            model.lookup(["cat", "doggy"], spelling=True).vectors.tolist(),
            model.embed(["The catty dog"], pooling="weighted").vectors.tolist(),
            list(model.analogy("cat", "cats", "dog", method="gauge-free")),
            list(model.neighbors("cat", among_set="pets")),
            covec("neighbors", f"{target}@2", "cat").stdout,
        ]

    write_set(store, "pets", ["dog"])
    assert covec("export", store, out, "--format", "covec").returncode == 0
    expected = answers(store)
    shutil.rmtree(store)
    assert answers(out) == expected


def test_a_versions_other_files_come_along(store, out):
    (store / "versions/00000002/tokenizer.json").write_text("{}")
    export(store, out, "covec")
    export(out, out, "covec", dtype="int8")
    assert zipfile.ZipFile(out).read("versions/00000002/tokenizer.json") == b"{}"


def test_an_open_model_keeps_its_file_when_the_path_is_replaced(store, out):
    export(store, out, "covec")
    model = Model.open(out)
    export(f"{store}@1", out, "covec")
    assert (model.words, Model.open(out).words) == (WORDS, WORDS[:1])


def test_the_file_is_read_only_and_unzips_to_a_store(covec, tmp_path, store, out, saved):
    export(store, out, "covec")
    before = out.read_bytes()
    for command in (
        ["promote", out, 2],
        ["import", saved("a 1.5 2\n", "v"), "--store", out, "--format", "glove"],
    ):
        done = covec(*command)
        assert done.returncode and "read-only" in done.stderr
    assert out.read_bytes() == before
    zipfile.ZipFile(out).extractall(tmp_path / "unzipped")
    write_set(tmp_path / "unzipped", "pets", ["dog"])
    assert Model.open(tmp_path / "unzipped").neighbors("cat", among_set="pets")[0].word == "dog"


def test_a_file_that_could_not_be_opened_is_not_written(store, out):
    with pytest.raises(BadInputError, match="cannot be compressed"):
        export(store, f"{out}.gz", "covec")


def test_a_damaged_file_is_named_so(store, out):
    export(store, out, "covec")
    content, row = out.read_bytes(), ARRAYS["vectors"][2].tobytes()
    for damaged in (content[: len(content) // 2], content.replace(row, row[::-1])):
        out.write_bytes(damaged)
        with pytest.raises(DamagedStoreError, match=r"model\.covec.* damaged"):
            Model.open(out).lookup(["cat"])


@pytest.mark.parametrize("dtype", ERRORS)
def test_a_smaller_file_keeps_the_commonest_words_and_spells_the_rest(store, out, dtype):
    export(store, out, "covec", dtype=dtype, max_vocab=3)
    model, whole = Model.open(out), Model.open(store)
    assert (model.words, model.counts.tolist()) == (["the", "cat", "cats"], [50, 9, 30])
    np.testing.assert_allclose(model.vectors, ARRAYS["vectors"][[0, 1, 3]], atol=ERRORS[dtype])
    assert model.lookup(["dog"], spelling=True).spelled.all()
    texts = [each.embed(["the cats"], pooling="weighted").vectors[0] for each in (model, whole)]
    assert np.dot(*texts) > 0.999


def test_sizes_follow_the_type(store, tmp_path):
    publish(store, list(map(str, range(500))), {"vectors": random_arrays(500, 200)["W"]})
    for format in ("covec", "npz", "parquet"):
        sizes = []
        for dtype in ERRORS:
            export(store, tmp_path / "out", format, dtype=dtype)
            sizes.append((tmp_path / "out").stat().st_size / (500 * 200))
        assert sizes == pytest.approx([4, 2, 1], abs=0.2)


@pytest.mark.parametrize(
    ("format", "dtype"),
    [
        ("glove", "float16"),
        ("word2vec", "float16"),
        ("word2vec-binary", "float32"),
        ("npz", "float16"),
        ("npz", "int8"),
    ],
)
def test_smaller_exports_read_back(tmp_path, store, out, format, dtype):
    export(store, out, format, dtype=dtype, max_vocab=4)
    import_file(out, tmp_path / "back", format)
    model = Model.open(tmp_path / "back")
    assert model.words == WORDS[:4]
    np.testing.assert_allclose(model.vectors, ARRAYS["vectors"][:4], atol=ERRORS[dtype])


def test_parquet_has_a_scale_beside_int8(store, out):
    export(store, out, "parquet", dtype="int8", max_vocab=2)
    table = pq.read_table(out).to_pydict()
    assert (table["word"], table["count"]) == (["the", "cats"], [50, 30])
    vectors = np.array(table["vector"]) * np.array(table["scale"])[:, None]
    np.testing.assert_allclose(vectors, ARRAYS["vectors"][[0, 3]], atol=ERRORS["int8"])


def test_stanfords_files_are_cut_alike(tmp_path, saved, store):
    record = np.dtype("<i4,<i4,<f8")
    cells = np.array([(1, 2, 1), (1, 3, 2), (2, 3, 3), (3, 1, 4)], record)
    import_file(saved(cells), store, "cooccurrence", vocab=saved("a 9\nb 1\nc 5\n", "vocab"))
    export(store, tmp_path / "words", "vocab", max_vocab=2)
    export(store, tmp_path / "cells", "cooccurrence", max_vocab=2)
    assert (tmp_path / "words").read_text() == "a 9\nc 5\n"
    assert np.fromfile(tmp_path / "cells", record).tolist() == [(1, 2, 2), (2, 1, 4)]
    publish(store, WORDS, ARRAYS)
    export(store, tmp_path / "factors", "glove-binary", max_vocab=2)
    rows = np.fromfile(tmp_path / "factors").reshape(4, 9)
    np.testing.assert_array_equal(rows[2:, :-1], ARRAYS["C"][[0, 3]])
    np.testing.assert_array_equal(rows[:2, -1], ARRAYS["b"][[0, 3]])


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("glove", {"dtype": "int8"}, "glove format cannot hold --dtype int8.*npz, parquet"),
        ("word2vec-binary", {"dtype": "float16"}, "cannot hold --dtype float16"),
        ("vocab", {"dtype": "float16"}, "cannot hold --dtype float16"),
        ("npz", {"dtype": "float64"}, "--dtype cannot be 'float64'"),
        ("npz", {"dtype": "float16"}, "too large for --dtype float16"),
        ("npz", {"max_vocab": 0}, "--max-vocab must be"),
        ("covec", {"max_vocab": 1}, "array 'postings' needs every word"),
        ("covec", {"vectors": "sum"}, "--vectors does not apply"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, store, format, options, message):
    publish(store, ["a", "b"], {"vectors": np.eye(2, dtype="f4") * 1e6, "postings": np.arange(3)})
    with pytest.raises(BadInputError, match=message):
        export(store, tmp_path / "out", format, **options)
    assert not (tmp_path / "out").exists()


@given(
    arrays(np.float32, (3, 4), elements=st.floats(allow_nan=False, allow_infinity=False, width=32))
)
def test_int8_is_within_half_a_step_and_rounds_only_once(rows):
    once = rounded(rows, "int8")
    steps = np.abs(rows).max(axis=1, keepdims=True) / 127
    assert (np.abs(once - rows) <= 0.51 * steps + 2e-36).all()
    np.testing.assert_array_equal(rounded(once, "int8"), once)
