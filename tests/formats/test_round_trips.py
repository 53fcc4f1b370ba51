"""Whatever is written reads back, in covec and in gensim."""

import itertools

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from covec.contract.errors import BadInputError
from covec.formats import export, import_file
from covec.model import Model
from covec.store.versions import open_target
from handmade import publish, random_arrays

GENSIM_OPTIONS = {
    "word2vec": ({}, {}),
    "word2vec-binary": ({"binary": True}, {"binary": True}),
    "glove": ({"write_header": False}, {"no_header": True}),
}
ODD_WORDS = ["\ufeffa", "\xa0", "a\xa0b", "\x85", "\u2028", "\x0b", "\x1c", '"', "#", "7", "nan"]
WORDS = [*ODD_WORDS, "<unk>", "Zürich", "東京", *(f"w{n}" for n in range(40))]

any_word = st.text(st.characters(codec="utf-8", exclude_characters=" \t\r\n"), min_size=1).filter(
    lambda word: not word.endswith("\0")
)
any_float = st.floats(width=32, allow_nan=False, allow_infinity=False)
folders = itertools.count()


@st.composite
def tables(draw):
    words = draw(st.lists(any_word, min_size=1, max_size=6, unique=True))
    return words, draw(
        arrays(np.float32, (len(words), draw(st.integers(1, 4))), elements=any_float)
    )


@pytest.mark.parametrize("format", [*GENSIM_OPTIONS, "npz"])
@settings(max_examples=20)
@given(table=tables())
@example(table=(ODD_WORDS, np.arange(len(ODD_WORDS), dtype=np.float32)[:, None]))
@example(table=(["2", "3"], np.ones((2, 1), np.float32)))
def test_any_words_and_values_read_back_exactly(tmp_path, format, table):
    words, vectors = table
    store, out = tmp_path / str(next(folders)), tmp_path / "out"
    publish(store, words, {"vectors": vectors})
    export(store, out, format)
    import_file(out, store, format)
    copy = open_target(f"{store}@2")
    assert copy.read("words").tolist() == words
    assert copy.read("vectors").tobytes() == vectors.tobytes()


@settings(max_examples=10)
@given(words=st.lists(any_word, min_size=1, max_size=6, unique=True))
@example(words=ODD_WORDS)
def test_factors_and_any_words_read_back_from_stanfords_pair_of_files(tmp_path, words):
    store, written = tmp_path / str(next(folders)), random_arrays(len(words), 3)
    publish(store, words, written)
    export(store, tmp_path / "vocab", "vocab")
    export(store, tmp_path / "bin", "glove-binary")
    import_file(tmp_path / "bin", store, "glove-binary", vocab=tmp_path / "vocab", vectors="word")
    copy = open_target(store)
    assert (copy.number, copy.read("words").tolist()) == (2, words)
    for name, values in written.items():
        np.testing.assert_array_equal(copy.read(name), values)


def assert_same_neighbours(model, keyed):
    assert keyed.index_to_key == model.words
    np.testing.assert_array_equal(keyed.vectors, model.vectors)
    for word in ("\xa0", "東京", "w7"):
        ours, theirs = model.neighbors(word, k=5), keyed.most_similar(word, topn=5)
        assert [hit.word for hit in ours] == [word for word, _ in theirs]
        assert [hit.score for hit in ours] == pytest.approx([s for _, s in theirs], abs=1e-5)


@pytest.mark.parametrize("format", GENSIM_OPTIONS)
# gensim leaves open the file whose lines it counts.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_gensim_loads_what_we_write(tmp_path, store, format):
    publish(store, WORDS[::-1], random_arrays(len(WORDS), 8))
    export(store, tmp_path / "out.gz", format)
    keyed = KeyedVectors.load_word2vec_format(str(tmp_path / "out.gz"), **GENSIM_OPTIONS[format][1])
    assert_same_neighbours(Model.open(store), keyed)


@pytest.mark.parametrize("format", GENSIM_OPTIONS)
def test_we_load_what_gensim_writes(tmp_path, store, format, small_blocks):
    keyed, words = KeyedVectors(8), [*WORDS[::-1], "tab\tinside", "return\rinside"]
    keyed.add_vectors(words, random_arrays(len(words), 8)["vectors"])
    for place, word in enumerate(words):
        keyed.set_vecattr(word, "count", 1000 - place)
    keyed.save_word2vec_format(str(tmp_path / "in"), **GENSIM_OPTIONS[format][0])
    import_file(tmp_path / "in", store, format)
    assert_same_neighbours(Model.open(store), keyed)


@pytest.mark.parametrize("format", [*GENSIM_OPTIONS, "vocab"])
@pytest.mark.parametrize("word", ["new york", "new\nyork", "new\tyork", "", "y" * 5000])
def test_a_word_that_would_not_read_back_is_refused_by_name(tmp_path, store, format, word):
    publish(store, ["a", word], random_arrays(2, 2))
    with pytest.raises(BadInputError, match="would not read back") as refusal:
        export(store, tmp_path / "out", format)
    assert repr(word)[:20] in str(refusal.value)
    assert list(tmp_path.iterdir()) == [store]


def test_npz_carries_white_space_and_every_array(tmp_path, store, small_blocks):
    words, written = ["new york", " ", "a\nb", "c\0d"], random_arrays(4, 3)
    publish(store, words, written)
    export(store, tmp_path / "out.npz", "npz")
    with np.load(tmp_path / "out.npz", allow_pickle=False) as archive:
        assert set(archive) == {"words", *written}
        assert (archive["words"].dtype.kind, archive["words"].tolist()) == ("U", words)
    import_file(tmp_path / "out.npz", store, "npz")
    copy = open_target(store)
    assert (copy.number, copy.description.vectors) == (2, "word")
    for name, values in written.items():
        np.testing.assert_array_equal(copy.read(name), values)


def test_npz_refuses_a_word_that_it_would_shorten(tmp_path, store):
    publish(store, ["a", "a\0"], random_arrays(2, 2))
    with pytest.raises(BadInputError, match=r"'a\\x00' holds"):
        export(store, tmp_path / "out", "npz")
