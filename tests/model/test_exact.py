import numpy as np
import pytest

from covec.model import exact


@pytest.mark.parametrize("depth", [1, 4, 60, 700, 5000])
@pytest.mark.parametrize("shape", ["random", "ties", "rising", "falling"])
def test_tiles_give_what_a_stable_sort_gives(shape, depth):
    scores = np.random.default_rng(depth).standard_normal((5, 70_001), np.float32)
    scores = {
        "random": scores,
        "ties": scores.round(),
        "rising": np.sort(scores),
        "falling": -np.sort(scores),
    }[shape]
    found = exact.top(lambda tile: scores[:, tile], len(scores), scores.shape[1], depth)
    expected = (-scores).argsort(kind="stable")[:, :depth]
    np.testing.assert_array_equal(found.ids, expected)
    np.testing.assert_array_equal(found.scores, np.take_along_axis(scores, expected, axis=1))
