"""Neither a caller's changes nor one query's fault reaches any other answer."""

import json
import operator
import pickle
import random

import numpy as np
import pytest

from covec.model import BadInputError, Model, UnknownWordError


@pytest.mark.parametrize(
    "change",
    [
        lambda words: words.sort(),
        lambda words: words.reverse(),
        lambda words: words.clear(),
        lambda words: words.pop(0),
        lambda words: words.remove("w1"),
        lambda words: words.append("<pad>"),
        lambda words: words.insert(0, "<pad>"),
        lambda words: words.extend(["<pad>"]),
        lambda words: operator.iadd(words, ["<pad>"]),
        lambda words: operator.imul(words, 2),
        lambda words: operator.delitem(words, slice(5)),
        lambda words: random.Random(0).shuffle(words),
    ],
)
def test_changing_the_words_changes_only_the_callers_list(model, change):
    before, hits = list(model.words), model.neighbors("w1")
    change(mine := model.words)
    change(plain := list(before))
    assert mine == plain != before
    assert model.words == before
    assert model.neighbors("w1") == hits


def test_the_words_are_a_list_that_is_not_copied_for_each_use(model):
    assert model.words is model.words
    assert isinstance(model.words, list)
    assert model.words.index("paris") == 297
    assert json.loads(json.dumps(model.words)) == model.words
    assert type(pickle.loads(pickle.dumps(model.words))) is list


def test_arrays_and_answers_cannot_alter_the_model(store, arrays):
    model = Model.open(store)
    info, hits = json.dumps(model.info()), model.neighbors("w0")
    for array in (model.vectors, model.counts):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.setflags(write=True)
        array.resize((1, array.size))
    for unit in (False, True):
        model.lookup(["w0"], unit=unit).vectors[:] = 0
    model.embed(["w0"]).vectors[:] = 0
    for part in model.info().values():
        if isinstance(part, dict | list):
            part.clear()
    np.testing.assert_array_equal(model.vectors, arrays["vectors"])
    assert (json.dumps(model.info()), model.neighbors("w0")) == (info, hits)


def assert_in_place(batch, good, odd, message):
    first, fault, last = batch([good[0], odd, good[1]])
    assert isinstance(fault, BadInputError | UnknownWordError)
    assert message in str(fault)
    for answer, alone in zip((first, last), batch(good), strict=True):
        if isinstance(alone, float):
            assert answer == pytest.approx(alone)
        else:
            assert [hit.word for hit in answer] == [hit.word for hit in alone]


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ([np.nan] * 8, "NaN"),
        (np.zeros(8), "all zeros"),
        (np.ones(7), "8 values"),
        (np.array(1.0), "must be a list"),
        ([1.0, "w1"], "all words or all numbers"),
        (["w1", 1.5], "must be text"),
        ([], "a word or a vector"),
        (None, "must be a list"),
        ("zzzz", "not in the vocabulary"),
    ],
)
def test_an_odd_search_costs_only_its_own_answer(model, odd, message):
    assert_in_place(model.neighbors_batch, ["w1", np.ones(8)], odd, message)


def test_an_odd_negative_costs_only_its_own_answer(model):
    def batch(negatives):
        return model.neighbors_batch(["w1"] * len(negatives), negatives=negatives)

    assert_in_place(batch, [[], ["w2"]], "w3", "negative must be a list")


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (("w1", "W1", "w3"), "two different words"),
        (("w1", "w2"), "3 words"),
        (("w1", "w2", None), "must be text"),
        ("abc", "must be a list"),
    ],
)
def test_an_odd_analogy_costs_only_its_own_answer(model, odd, message):
    def batch(triples):
        return model.analogy_batch(triples, method="gauge-free")

    assert_in_place(batch, [("w1", "w2", "w3"), ("w4", "w5", "w6")], odd, message)


@pytest.mark.parametrize(
    ("odd", "message"), [(("w1",), "2 words"), (("w1", np.nan), "must be text"), (None, "a list")]
)
def test_an_odd_pair_costs_only_its_own_answer(model, odd, message):
    assert_in_place(model.similarity_batch, [("w1", "w2"), ("w3", "w4")], odd, message)
