import numpy as np
import pytest

from covec.model import Model
from handmade import publish, random_arrays

WORDS = [f"w{i}" for i in range(120)]
QUESTIONS = [np.random.default_rng(i).choice(120, 3, replace=False) for i in range(25)]


def scores_of(arrays):
    W, C, b, b_context = (arrays[name].astype(float) for name in ("W", "C", "b", "b_context"))
    return W @ C.T + b[:, None] + b_context


def answers(path, arrays, method):
    model = Model(publish(path, WORDS, arrays))
    return model.analogy_batch([[WORDS[i] for i in ids] for ids in QUESTIONS], 5, method=method)


def regauged(arrays):
    rng = np.random.default_rng(1)
    left, _, right = np.linalg.svd(rng.standard_normal((6, 6)))
    A = left * np.geomspace(0.1, 10, 6) @ right
    t, s = rng.standard_normal((2, 6))
    W, C = arrays["W"] @ A, arrays["C"] @ np.linalg.inv(A).T
    moved = {
        "vectors": W + t,
        "W": W + t,
        "C": C + s,
        "b": arrays["b"] - W @ s - t @ s,
        "b_context": arrays["b_context"] - C @ t,
    }
    return {name: values.astype(np.float32) for name, values in moved.items()}


@pytest.mark.parametrize("rank", [6, 3])
def test_answers_and_defects_equal_the_spread_of_score_rows(tmp_path, rank):
    arrays = random_arrays(120, 6)
    arrays["C"][:, rank:] = 0
    S = scores_of(arrays)
    for (a, b, c), hits in zip(QUESTIONS, answers(tmp_path, arrays, "gauge-free"), strict=True):
        spread = (S[b] - S[a] - S + S[c]).std(axis=1)
        best = [x for x in np.argsort(spread) if x not in (a, b, c)][:5]
        assert [hit.word for hit in hits] == [WORDS[x] for x in best]
        assert [hit.score for hit in hits] == pytest.approx(-spread[best], rel=1e-4)
        defects = spread[best] / (S[b] - S[a]).std()
        assert [hit.defect for hit in hits] == pytest.approx(defects, rel=1e-4)


def test_an_affine_gauge_moves_3cosadd_but_not_the_gauge_free_solver(tmp_path):
    arrays = random_arrays(120, 6)
    both = arrays, regauged(arrays)
    np.testing.assert_allclose(*map(scores_of, both), atol=1e-4)
    for old, new in zip(*(answers(tmp_path, side, "gauge-free") for side in both), strict=True):
        assert [hit.word for hit in new] == [hit.word for hit in old]
        assert [hit.defect for hit in new] == pytest.approx([hit.defect for hit in old], rel=1e-3)
    before, after = (answers(tmp_path, side, "3cosadd") for side in both)
    assert sum(old[0].word != new[0].word for old, new in zip(before, after, strict=True)) > 12


def test_an_exact_parallelogram_has_no_defect(tmp_path):
    arrays = random_arrays(120, 6)
    a, b, c = QUESTIONS[0]
    fourth = min(set(range(4)) - {a, b, c})
    arrays["W"][fourth] = arrays["W"][b] - arrays["W"][a] + arrays["W"][c]
    best = answers(tmp_path, arrays, "gauge-free")[0][0]
    assert best.word == WORDS[fourth]
    assert best.defect < 1e-5
