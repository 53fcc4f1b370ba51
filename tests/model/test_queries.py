import json
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covec.model import BadInputError, Model, UnknownWordError
from covec.model.exact import top
from handmade import publish, random_arrays


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def words_of(hits):
    return [hit.word for hit in hits]


def assert_ranked_by(hits, scores, model, left_out, k=10):
    expected = [i for i in np.argsort(-scores) if i not in left_out][:k]
    assert words_of(hits) == [model.words[i] for i in expected]
    assert [hit.score for hit in hits] == pytest.approx(scores[expected], rel=1e-4, abs=1e-5)
    assert [hit.count for hit in hits] == model.counts[expected].tolist()


def test_lookup_keeps_order_and_marks_misses(model, arrays):
    found = model.lookup(["w7", "zzzz", "w2", "w7"])
    assert found.vectors.dtype == np.float32
    np.testing.assert_array_equal(found.vectors[[0, 2, 3]], arrays["vectors"][[7, 2, 7]])
    assert not found.vectors[1].any()
    assert found.found.tolist() == [True, False, True, True]
    assert found.keys == ["w7", None, "w2", "w7"]
    assert (found.version, found.space) == (1, model.space)
    assert model.lookup([]).vectors.shape == (0, 8)
    scaled = model.lookup(["w7"], unit=True).vectors[0]
    np.testing.assert_allclose(scaled, unit(arrays["vectors"][7]), rtol=1e-6)


def test_a_word_not_found_as_typed_is_tried_as_the_tokeniser_writes_it(model):
    typed = ["Paris!", unicodedata.normalize("NFD", "CAFÉ"), "New York", "paris w1", "", "\ud800"]
    assert model.lookup(typed).keys == ["paris", "café", "new_york", None, None, None]
    assert model.neighbors("PARIS").keys == ["paris"]
    assert "Paris" in model
    assert "london" not in model


def test_neighbours_of_a_word_of_several_and_of_a_vector(model, arrays):
    U = unit(arrays["vectors"])
    assert_ranked_by(model.neighbors("w3"), U @ U[3], model, {3})
    mixed = model.neighbors(["w3", "w4"], negative=["w5"])
    assert_ranked_by(mixed, U @ unit(U[3] + U[4] - U[5]), model, {3, 4, 5})
    assert mixed.keys == ["w3", "w4", "w5"]
    for vector in (arrays["vectors"][3], (U[3].astype(float) * 1e300).tolist()):
        assert_ranked_by(model.neighbors(vector), U @ U[3], model, set())
    away = model.neighbors(arrays["vectors"][3], negative=["w5"])
    assert_ranked_by(away, U @ unit(U[3] - U[5]), model, {5})


def test_cosine_analogies_follow_their_definitions(model, arrays):
    U = unit(arrays["vectors"])
    added = U @ unit(U[2] - U[1] + U[3])
    assert_ranked_by(model.analogy("w1", "w2", "w3"), added, model, {1, 2, 3})
    a, b, c = (U[[1, 2, 3]] @ U.T + 1) / 2
    multiplied = model.analogy("w1", "w2", "w3", method="3cosmul")
    assert_ranked_by(multiplied, b * c / (a + 1e-6), model, {1, 2, 3})
    assert all(hit.defect is None for hit in multiplied)


@pytest.mark.parametrize("method", ["3cosadd", "3cosmul", "gauge-free"])
def test_filters_select_from_the_full_ranking(model, method):
    def answers(**options):
        return words_of(model.analogy("w1", "w2", "w3", method=method, **options))

    everything = answers(k=10**9)
    assert len(everything) == len(model) - 3
    among = ["w2", "w50", "W60", "w70", "w70", "zzzz"]
    assert answers(among=among) == [w for w in everything if w in {"w50", "w60", "w70"}]
    assert answers(among=[]) == []
    assert answers(exclude=[*everything[:2], "zzzz"]) == everything[2:12]
    common = {word for word, count in zip(model.words, model.counts, strict=True) if count >= 1000}
    assert answers(min_count=1000) == [word for word in everything if word in common][:10]


def test_a_batch_equals_its_single_queries_and_reports_each_miss(model):
    queries = [*model.words, "zzzz", ["w1", "w2"], model.vectors[4]]
    negatives = [[]] * 301 + [["w3"], ["yyyy"]]
    answers = model.neighbors_batch(queries, 3, negatives=negatives)
    assert [answers[i].word for i in (300, 302)] == ["zzzz", "yyyy"]
    for i in (0, 255, 256, 299, 301):
        single = model.neighbors(queries[i], 3, negative=negatives[i])
        assert words_of(answers[i]) == words_of(single)
    miss, hits = model.analogy_batch([("w1", "zzzz", "w3"), ("w1", "w2", "w3")])
    assert isinstance(miss, UnknownWordError)
    assert words_of(hits) == words_of(model.analogy("w1", "w2", "w3"))
    assert model.neighbors_batch([]) == model.analogy_batch([]) == model.similarity_batch([]) == []


@given(st.integers(0, 99), st.integers(1, 30), st.sampled_from([3, 10_000]), st.booleans())
def test_tiled_selection_equals_a_stable_sort(seed, depth, levels, subset):
    rng = np.random.default_rng(seed)
    scores = rng.integers(levels, size=(3, 200)).astype(np.float32)
    among = np.flatnonzero(rng.random(200) < 0.5) if subset else np.arange(200)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("covec.model.exact._TILE_ROWS", 17)
        ranking = top(lambda rows: scores[:, rows], 3, among if subset else 200, depth)
    expected = among[np.argsort(-scores[:, among], kind="stable")[:, :depth]]
    np.testing.assert_array_equal(ranking.ids, expected)


def test_similarity_and_text_means(model, arrays):
    V = arrays["vectors"]
    assert model.similarity("w1", "w2") == pytest.approx(unit(V[1]) @ unit(V[2]), abs=1e-6)
    embedding = model.embed(["W1, w1 zzzz\nNew York.", "zzzz", ""])
    np.testing.assert_allclose(embedding.vectors[0], (2 * V[1] + V[299]) / 3, atol=1e-6)
    assert not embedding.vectors[1:].any()
    assert embedding.found.tolist() == [True, False, False]
    assert (embedding.tokens.tolist(), embedding.known.tolist()) == ([4, 1, 0], [3, 0, 0])


def test_an_unknown_word_is_a_key_error_that_names_it(model):
    for query in (
        lambda: model.neighbors("zzzz"),
        lambda: model.analogy("w1", "w2", "zzzz"),
        lambda: model.similarity("w1", "zzzz"),
    ):
        with pytest.raises(KeyError, match="zzzz"):
            query()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (lambda m: m.neighbors("w1", 0), "k must be"),
        (lambda m: m.neighbors("w1", 2.5), "k must be"),
        (lambda m: m.neighbors("w1", min_count=-1), "min_count must be"),
        (lambda m: m.neighbors([np.nan] * 8), "NaN"),
        (lambda m: m.neighbors(np.full(8, np.inf)), "infinity"),
        (lambda m: m.neighbors(np.zeros(8)), "all zeros"),
        (lambda m: m.neighbors(np.ones(7)), "8 values, not 7"),
        (lambda m: m.neighbors(np.ones((2, 8))), "8 values"),
        (lambda m: m.neighbors([1.0, "w1"]), "all words or all numbers"),
        (lambda m: m.neighbors([np.ones(8), "w1"]), "all words or all numbers"),
        (lambda m: m.neighbors([]), "a word or a vector"),
        (lambda m: m.neighbors(None), "must be a list"),
        (lambda m: m.neighbors("w1", negative="w2"), "negative must be a list"),
        (lambda m: m.neighbors("w1", among="w2"), "among must be a list"),
        (lambda m: m.neighbors_batch(["w1"], negatives=[]), "one list of negatives"),
        (lambda m: m.neighbors("w1", spelling=True), "--subwords"),
        (lambda m: m.analogy("w1", "w2", "w3", method="3cos"), "3cosadd, 3cosmul, gauge-free"),
        (lambda m: m.analogy("w1", "W1", "w3", method="gauge-free"), "two different words"),
        (lambda m: m.analogy_batch(["w1", "w2", "w3"]), "must be a list"),
        (lambda m: m.similarity_batch([("w1", "w2")], spelling=True), "--subwords"),
        (lambda m: m.lookup("w1"), "words must be a list"),
        (lambda m: m.lookup([1.7]), "must be text"),
        (lambda m: m.embed("some text"), "texts must be a list"),
        (lambda m: m.infer("zzzz", ["w1 zzzz"]), "trained version"),
    ],
)
def test_a_bad_query_says_what_is_wrong(model, query, message):
    with pytest.raises(BadInputError, match=message):
        query(model)


def test_imported_vectors_with_zeros_and_no_counts(tmp_path):
    vectors = np.array([[0, 0], [1e30, 0], [1e-30, 1e-30], [-1, 0]], np.float32)
    version = publish(tmp_path, ["pad", "a", "b", "c"], {"vectors": vectors}, vectors="given")
    model = Model(version)
    hits = model.neighbors("a")
    assert words_of(hits) == ["b", "pad", "c"]
    assert [hit.score for hit in hits] == pytest.approx([0.5**0.5, 0, -1])
    assert {hit.count for hit in hits} == {0}
    assert model.neighbors("pad") == []
    assert model.similarity("pad", "a") == 0
    assert model.info()["methods"] == ["3cosadd", "3cosmul"]
    with pytest.raises(BadInputError, match="needs context vectors"):
        model.analogy("a", "b", "c", method="gauge-free")
    with pytest.raises(BadInputError, match="needs context vectors"):
        Model(version, vectors="sum")
    with pytest.raises(BadInputError, match="no word frequencies"):
        model.neighbors("a", min_count=2)


def test_other_vectors_are_in_another_space(tmp_path):
    arrays = random_arrays(5, 3)
    version = publish(tmp_path, list("abcde"), arrays)
    summed = Model(version, vectors="sum")
    np.testing.assert_array_equal(summed.vectors, arrays["W"] + arrays["C"])
    assert summed.space != Model(version).space == Model(version, vectors="word").space


def test_info_is_json_and_measures_the_gauge(model, arrays):
    info = json.loads(json.dumps(model.info(), allow_nan=False))
    W, C = arrays["W"], arrays["C"]
    assert (info["words"], info["dim"], info["gauge"]["rank"]) == (300, 8, 8)
    imbalance = np.linalg.norm(W.T @ W - C.T @ C) / np.linalg.norm(W.T @ W)
    assert info["gauge"]["imbalance"] == pytest.approx(imbalance, rel=1e-4)
    centring = np.linalg.norm(C.mean(axis=0)) / np.sqrt((C**2).sum(axis=1).mean())
    assert info["gauge"]["centring"]["contexts"] == pytest.approx(centring, rel=1e-4)
    assert {way["index"] for way in info["search"].values()} == {"exact"}


def test_threads_share_a_model_from_its_first_query(store, model):
    fresh = Model.open(store)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(fresh.neighbors, model.words[:64]))
    assert answers == [model.neighbors(word) for word in model.words[:64]]


def test_importing_the_package_leaves_out_the_heavy_libraries():
    code = "import sys, covec.model; print(*{'faiss', 'scipy', 'pyarrow'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
