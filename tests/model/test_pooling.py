import hashlib
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from covec.model import BadInputError, Model
from covec.model.model import token_weights
from covec.model.whitening import fit_whitening
from handmade import publish, random_arrays

WORDS = ["the", "of", *(f"w{i}" for i in range(294)), "dance", "dancing", "sku100", "sku101"]


def weighted(model, *texts):
    return model.embed(texts, pooling="weighted").vectors


@pytest.fixture(scope="module")
def zipf(tmp_path_factory):
    """Unrelated words that share an offset, as trained ones do, with Zipf's frequencies."""
    vectors = random_arrays(300, 128)["vectors"] + 2
    arrays = {"vectors": vectors, "counts": 10**6 // np.arange(1, 301)}
    return Model(publish(tmp_path_factory.mktemp("zipf"), WORDS, arrays, vectors="given"))


def test_whitening_makes_running_text_centred_and_round():
    rng = np.random.default_rng(0)
    vectors, shares = rng.normal(3, [1, 2, 1.5], (500, 3)), rng.dirichlet(np.ones(500))
    whitening = fit_whitening(np.split(vectors, 5), shares)
    white = (vectors - whitening[-1]) @ whitening[:-1]
    np.testing.assert_allclose(shares @ white, 0, atol=1e-12)
    np.testing.assert_allclose(white.T * shares @ white, np.eye(3) / 3, atol=1e-12)


def test_an_empty_direction_is_not_blown_up():
    vectors = np.random.default_rng(0).normal(0, [1, 1, 1e-9], (500, 3))
    scales = fit_whitening([vectors], np.full(500, 1 / 500)).diagonal()
    assert scales[2] < 6 * scales[0]


def test_rare_words_decide_a_weighted_vector(zipf):
    texts = ["the of the w200", "w200", "the of the w201"]
    first, same, other = weighted(zipf, *texts)
    assert first @ same > 0.9 > 0.2 > first @ other
    assert np.linalg.norm([first, same, other], axis=1) == pytest.approx(1)
    first, same, other = zipf.embed(texts).vectors
    assert np.corrcoef(first, other)[0, 1] > np.corrcoef(first, same)[0, 1]


def test_a_stem_matches_in_a_sentence_but_a_code_does_not(zipf):
    dance, dancing, sku100, sku101 = weighted(zipf, *(f"{word} " * 10 for word in WORDS[-4:]))
    assert dance @ dancing > 0.2 > abs(sku100 @ sku101)


def test_equal_unknown_words_match(zipf):
    embedding = zipf.embed(["quokka", "the Quokka", "wombat", "", "?!"], pooling="weighted")
    alone, same, other, *empty = embedding.vectors
    assert alone @ same > 0.9 > 0.3 > abs(alone @ other)
    assert not np.any(empty)
    assert embedding.found.tolist() == [False, True, False, False, False]


@pytest.mark.parametrize("pooling", ["mean", "weighted"])
def test_a_vector_does_not_depend_on_its_batch(zipf, pooling, monkeypatch):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice([*WORDS, "Zzz", "é\n"], n)) for n in rng.integers(30, size=900)]
    whole = zipf.embed(texts, pooling=pooling)
    monkeypatch.setattr("covec.model.text_batches._BYTES_AT_ONCE", 100)
    parts = zipf.embed(texts, pooling=pooling)
    np.testing.assert_allclose(parts.vectors, whole.vectors, atol=1e-6)
    assert (parts.known.tolist(), parts.tokens.tolist()) == (
        [sum(token in WORDS for token in text.split()) for text in texts],
        [len(text.split()) for text in texts],
    )


def test_nulls_are_empty_texts_and_other_values_are_refused(zipf):
    for texts in (["w1", None, np.nan], pd.Series(["w1", pd.NA, None], [5, 3, 4], "string")):
        assert zipf.embed(texts).tokens.tolist() == [1, 0, 0]
    with pytest.raises(BadInputError, match="not int"):
        zipf.embed(["w1", 17])
    with pytest.raises(BadInputError, match="one column"):
        zipf.embed(pd.DataFrame({"text": ["w1"]}))
    with pytest.raises(BadInputError, match="mean or weighted"):
        zipf.embed([], pooling="max")


def test_without_counts_frequencies_come_from_rank(tmp_path, zipf):
    model = Model(publish(tmp_path, WORDS, {"vectors": zipf.vectors}, vectors="given"))
    tokens = token_weights(model, "The w5 w200 quokka")
    assert [(token.token, token.known) for token in tokens] == [
        ("the", True), ("w5", True), ("w200", True), ("quokka", False),
    ]  # fmt: skip
    weights = [token.weight for token in tokens]
    assert weights == sorted(set(weights))
    assert sum(weights) == pytest.approx(1)
    assert [token.weight for token in token_weights(model, "of x of", "mean")] == [0.5, 0, 0.5]


@pytest.mark.parametrize("vectors", [[[0, 0]], [[1, 2], [1, 2]], [[1e30, 0], [0, 1e-30]]])
def test_odd_imported_vectors_give_finite_answers(tmp_path, vectors):
    arrays = {"vectors": np.array(vectors, np.float32)}
    model = Model(publish(tmp_path, ["a", "b"][: len(vectors)], arrays, vectors="given"))
    assert np.linalg.norm(weighted(model, "a a b c")) == pytest.approx(1)


def test_weighted_vectors_follow_their_formula(zipf):
    """Users keep these vectors, so they must not change from release to release."""

    def direction(name):
        bits = f"{int(hashlib.shake_128(name.encode()).hexdigest(16), 16):0128b}"
        return (np.array(list(bits), float) * 2 - 1) / 128**0.5

    p = zipf.counts / zipf.counts.sum()
    whitening = fit_whitening([zipf.vectors], p)
    z = (zipf.vectors - whitening[-1]) @ whitening[:-1]
    g = 2.5 * 0.4 / (1 + 0.4**2)
    terms = [
        (p[0], z[0], "the"),
        (p[297], z[297], "danc"),
        (p[298], z[298], "sku100"),
        (p[-1], 0.7 * direction(" quokka"), "quok"),
    ]
    total = sum(np.log(1 + 0.02 / (p + 1e-6)) * (z + g * direction(stem)) for p, z, stem in terms)
    (vector,) = weighted(zipf, "The dancing SKU100 quokka")
    np.testing.assert_allclose(vector, total / np.linalg.norm(total), atol=1e-5)


@pytest.mark.parametrize("pooling", ["mean", "weighted"])
@pytest.mark.parametrize("joint", [" ", "\n", ",", " " + "x" * 9000 + ","])
def test_a_long_text_is_embedded_in_parts_to_the_same_vector(zipf, pooling, joint, monkeypatch):
    words = [*WORDS, *(f"new{number}" for number in range(2000))]
    texts = ["w1", joint.join(words if len(joint) == 1 else words[:20]), "w2"]
    whole = zipf.embed(texts, pooling=pooling)
    monkeypatch.setattr("covec.model.text_batches._BYTES_AT_ONCE", 100)
    monkeypatch.setattr("covec.model.pooling._FLOATS_AT_ONCE", 50 * 128)
    parts = zipf.embed(texts, pooling=pooling)
    np.testing.assert_allclose(parts.vectors, whole.vectors, atol=1e-5)
    assert (parts.tokens.tolist(), parts.known.tolist()) == (
        whole.tokens.tolist(),
        whole.known.tolist(),
    )


def test_memory_does_not_grow_with_a_texts_distinct_words(zipf, monkeypatch):
    monkeypatch.setattr("covec.model.text_batches._BYTES_AT_ONCE", 1 << 13)
    zipf.embed(["w1 " * 5000], pooling="weighted")  # imports SciPy
    text = " ".join(f"u{number}" for number in range(30_000))
    tracemalloc.start()
    try:
        assert zipf.embed([text], pooling="weighted").tokens.tolist() == [30_000]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30_000 * 128 * 4 / 3  # a third of one matrix of their vectors


@pytest.mark.parametrize("repeats", [1, 20_000])
def test_half_an_emoji_fails_no_batch(zipf, repeats):
    halved, clean = (["w1 w2 " * repeats + end, "w3"] for end in ("\ud83c", ""))
    np.testing.assert_array_equal(weighted(zipf, *halved), weighted(zipf, *clean))
    assert [each.token for each in token_weights(zipf, "w1 \ud83c")] == ["w1"]
