"""Weighted text vectors stay comparable within a space, also one that the release began."""

import numpy as np
import pytest

from covec.model import Model
from covec.model.whitening import whitening_of
from covec.store.versions import open_target
from covec.train import train, update
from release import scene


@pytest.mark.parametrize("name", ["plain", "subwords"])
def test_the_whitening_outlives_the_first_version(name, tmp_path, client, covec):
    store, texts = scene.unpack(name, tmp_path), list(scene.lines(40, 500))
    whitening = whitening_of(open_target(store))
    kept = Model.open(store).embed(texts, pooling="weighted")
    for week in (1, 2):
        model = update(scene.lines(2, 100 * week), store=store, client=client)
        assert covec("prune", store, "--keep", 1).returncode == 0
        np.testing.assert_array_equal(whitening_of(open_target(store)), whitening)
        now = model.embed(texts, pooling="weighted")
        assert now.space == kept.space
        assert np.vecdot(now.vectors, kept.vectors).mean() > 0.9  # as its 34 words do
    assert covec("lookup", f"{store}@1", "w1").returncode == 2

    train(store=store, client=client, **scene.SETTINGS)  # a new space
    assert not np.allclose(whitening_of(open_target(store)), whitening, atol=0.01)
