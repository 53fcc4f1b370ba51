"""The parts of the method, each against an independent statement of it."""

import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array
from scipy.special import log_softmax

from covec.model.documents import bm25
from covec.model.documents.passages import split_passages
from covec.model.documents.terms import Analyzer
from covec.text.tokenizer import Tokenizer
from covec.train.documents.fitting import contrastive_gradient, truncated_svd
from covec.train.documents.stop_words import stop_words_of


def analyzer(language="english", kind="words"):
    return Analyzer(Tokenizer.newest(kind), language, stop_words_of(language))


@pytest.mark.parametrize(
    ("language", "text", "terms"),
    [
        ("english", "The flows were Flowing", "flow flow"),
        ("english", "vitamin D", "vitamin d"),
        ("english", "set max_items, _really_", "set max_item max item realli"),
        ("german", "Die Häuser und das Haus", "haus haus"),
        ("finnish", "talossa", "talo"),
        ("none", "The flows", "the flows"),
    ],
)
def test_terms_are_stems_without_stop_words(language, text, terms):
    assert analyzer(language).terms(text) == terms.split()


def test_a_chinese_word_is_also_found_by_its_characters():
    assert analyzer(kind="icu").terms("北京") == ["北京", "北", "京"]


def test_many_texts_are_counted_as_each_is_alone():
    texts = ["Flows flow\nin the Straße", "", "the", "snake_case flows"] * 1000
    counted = analyzer().count(texts)
    for text, row in zip(texts[:4], counted.counts[-4:].toarray(), strict=True):
        assert sorted(np.repeat(counted.terms, row.astype(int))) == sorted(analyzer().terms(text))


def test_bm25_is_that_of_bm25s():
    random = np.random.default_rng(0)
    texts = [list(map(str, random.integers(0, 30, size))) for size in random.integers(1, 40, 50)]
    counts = csr_array([np.bincount(list(map(int, text)), minlength=30) for text in texts])
    peer = bm25s.BM25()
    peer.index(texts, show_progress=False)
    index, terms = bm25.inverted(counts), np.array([3, 7])
    found = bm25.scores(index, terms, bm25.query_weights(index, terms, np.float32([2, 1])))
    np.testing.assert_allclose(found, peer.get_scores(["3", "3", "7"]), rtol=1e-5)


def test_the_svd_finds_a_low_rank_and_pads_it_with_zeros():
    random = np.random.default_rng(0)
    dense = (random.random((60, 3)) @ random.standard_normal((3, 40))).astype(np.float32)
    axes, values = truncated_svd(csr_array(dense), 5, random)
    np.testing.assert_allclose(values[:3], np.linalg.svd(dense)[1][:3], rtol=1e-3)
    np.testing.assert_allclose(dense @ axes @ axes.T, dense, atol=1e-3)
    assert axes.shape == (40, 5)
    assert values[3:].max() < 1e-2


def test_the_gradient_is_that_of_the_softmax_loss():
    random = np.random.default_rng(0)
    queries, passages = (random_array((6, 9), density=0.8, rng=random).tocsr() for _ in "qp")
    vectors, direction = random.standard_normal((2, 9, 4))

    def loss(vectors):
        a, b = (side @ vectors for side in (queries, passages))
        cosines = a @ b.T / np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
        return -np.trace(log_softmax(5 * cosines, axis=1)) / 5

    slope = (loss(vectors + 1e-6 * direction) - loss(vectors - 1e-6 * direction)) / 2e-6
    assert np.vdot(contrastive_gradient(queries, passages, vectors), direction) == pytest.approx(
        slope
    )


@given(st.lists(st.sampled_from(["word", " ", "\n", "\n\n", ". ", "\n# ", "x" * 150, "。"])))
def test_passages_are_bounded_and_join_to_the_text(pieces):
    text = "".join(pieces)
    passages = list(split_passages(text, 100))
    assert "".join(passages) == text
    assert max(map(len, passages)) <= 100
    assert len(passages) == 1 or min(map(len, passages)) >= 25


def test_passages_end_before_headings_and_else_after_sentences():
    sections = [f"## Part {number}\n\n" + "Some words. " * 6 + "\n" for number in range(3)]
    assert list(split_passages("".join(sections), 100)) == sections
    assert all(each.endswith(". ") for each in split_passages("Some more words. " * 30, 100))
