"""`covec.sklearn.Vectorizer`, as scikit-learn's users use it."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from corpora import topical_lines
from covec.contract.errors import BadInputError
from covec.model import Model
from covec.sklearn import Vectorizer
from handmade import publish, random_arrays

TEXTS = list(topical_lines(300, words=100, topics=3))
LABELS = [np.bincount([int(word[1:]) % 3 for word in text.split()]).argmax() for text in TEXTS]


@pytest.fixture
def wrapped(store):
    publish(store, ["cat", "dog"], random_arrays(2, 3))
    return Model.open(store)


def test_it_trains_within_a_search_and_a_pickle_holds_the_model(client):
    pipeline = make_pipeline(Vectorizer(min_count=2, client=client), RidgeClassifier())
    folds = [(np.arange(200), np.arange(200, 300))]
    search = GridSearchCV(pipeline, {"vectorizer__dim": [6]}, cv=folds).fit(TEXTS, LABELS)
    assert search.best_score_ > 0.9
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert best[0].model_.dim == 6
    np.testing.assert_array_equal(best.predict(TEXTS), search.predict(TEXTS))
    with pytest.raises(NotFittedError):
        clone(best[0]).transform(TEXTS)


@pytest.mark.parametrize("is_fitted", [False, True])
@pytest.mark.parametrize("is_path", [False, True])
def test_a_wrapped_model_outlives_its_store(store, wrapped, is_path, is_fitted):
    texts = ["cat dog", None, "Dog"]
    expected = wrapped.embed(texts, pooling="weighted").vectors
    vectorizer = Vectorizer(store if is_path else wrapped, pooling="weighted")
    pickled = pickle.dumps(vectorizer.fit(texts) if is_fitted else vectorizer)
    shutil.rmtree(store)
    again = clone(pickle.loads(pickled))
    np.testing.assert_array_equal(again.fit_transform(iter(texts)), expected)


def test_another_model_replaces_the_first(tmp_path, wrapped):
    publish(tmp_path / "other", ["cat"], random_arrays(1, 5))
    vectorizer = clone(Vectorizer(wrapped)).set_params(model=tmp_path / "other")
    assert vectorizer.fit_transform(["cat"]).shape == (1, 5)


@pytest.mark.parametrize("column", ["title", ["title"]])
def test_it_takes_a_column_of_a_data_frame(wrapped, column):
    frame = pd.DataFrame({"title": ["dog", np.nan], "price": [1, 2]}, index=[7, 3])
    columns = make_column_transformer((Vectorizer(wrapped), column)).set_output(transform="pandas")
    result = columns.fit_transform(frame)
    assert (result.columns[0], list(result.index)) == ("vectorizer__vectorizer0", [7, 3])
    np.testing.assert_array_equal(result, [wrapped.vectors[1], [0, 0, 0]])


def test_an_option_of_training_is_an_attribute():
    vectorizer = Vectorizer(dim=5)
    vectorizer.dim += 1
    assert clone(vectorizer).set_params(window=3).get_params() == {
        **Vectorizer().get_params(),
        "dim": 6,
        "window": 3,
    }


def test_mistakes_are_named(wrapped):
    for vectorizer, texts, message in [
        (Vectorizer(wrapped, dim=5), ["cat"], "dim is for training"),
        (Vectorizer(wrapped, pooling="max"), ["cat"], "no pooling 'max'"),
        (Vectorizer(wrapped), np.array([["cat", "dog"]]), "one column"),
        (Vectorizer(wrapped), "cat dog", "texts"),
        (Vectorizer(dimensions=5), ["cat"], "no option 'dimensions'"),
    ]:
        with pytest.raises(BadInputError, match=message):
            vectorizer.fit_transform(texts)
