import json

import numpy as np
import pytest

from handmade import publish


@pytest.fixture
def explain(covec, store):
    return lambda *arguments: json.loads(covec("explain", store, *arguments, "--json").stdout)


def test_a_pair_is_explained_by_the_definitions(explain, counted):
    X, version = counted()
    rows, columns, total = X.sum(axis=1), X.sum(axis=0), X.sum()
    e_i, e_j = (np.sqrt(0.2 * total) * n**0.75 / (n**0.75).sum() for n in (rows, columns))
    damping = np.prod(np.minimum(1, np.sqrt(1e-3 * total / [rows[0], columns[2]])))
    W, C, b, b_context = map(version.read, ("W", "C", "b", "b_context"))

    found = explain("W0", "w2")

    assert (found["a"], found["count"], found["basis"]) == ("w0", 7, "counts")
    assert found["pmi"] == pytest.approx(np.log(7 * total / rows[0] / columns[2]))
    assert found["target"] == pytest.approx(np.log(7 + e_i[0] * e_j[2]))
    assert found["weight"] == pytest.approx(np.sqrt(damping * (7 + e_i[0] * e_j[2])))
    assert found["score"] == pytest.approx(W[0] @ C[1] + b[0] + b_context[1], abs=1e-5)


def test_contexts_carry_their_exact_ratios(explain, counted):
    X, _ = counted()
    p_a, p_b = X[0] / X[0].sum(), X[7] / X[7].sum()
    found = explain("w0", "w7")
    for side, leaning in (("contexts_a", p_a > p_b), ("contexts_b", p_b > p_a)):
        ratios = {f"w{j}": p_a[j] / p_b[j] if p_b[j] else None for j in np.flatnonzero(leaning)}
        assert {c["context"]: c["ratio"] for c in found[side]} == pytest.approx(ratios)


@pytest.mark.parametrize(
    ("settings", "weight", "target"),
    [
        ({"objective": "glove", "x_max": 10, "x0": None}, 0, None),
        ({"objective": "imputed", "x_max": 10, "x0": 0.5}, 0.05**0.75, np.log(0.5)),
        ({"baseline": "adagrad", "x_max": 10}, 0, None),
        ({"baseline": "svd"}, None, None),
    ],
)
def test_an_unseen_pair_under_each_objective(explain, counted, settings, weight, target):
    counted(settings)
    found = explain("w0", "w3")
    assert (found["count"], found["pmi"]) == (0, None)
    assert [found["weight"], found["target"]] == pytest.approx([weight, target])


def test_without_counts_the_ratios_come_from_the_scores(covec, explain, store, counted):
    _, version = counted()
    version.store.delete("counts")
    fitted = np.exp(version.read("W")[:2] @ version.read("C").T + version.read("b_context"))
    p_a, p_b = fitted / fitted.sum(axis=1, keepdims=True)

    found = explain("w0", "w2", "-k", 1)

    (context,) = found["contexts_a"]
    j = version.read("words").tolist().index(context["context"])
    assert (found["basis"], found["count"]) == ("scores", None)
    assert 1 < context["ratio"] == pytest.approx(p_a[j] / p_b[j], rel=1e-4)
    assert "no longer keeps the counts" in covec("explain", store, "w0", "w2").stderr


def test_bare_vectors_have_only_a_cosine(covec, store):
    publish(store, ["cat", "dog"], {"vectors": np.float32([[1, 0], [3, 4]])})
    result = covec("explain", store, "cat", "dog")
    assert result.stdout.split()[-2:] == ["cosine", "0.600"]
    assert "no context vectors" in result.stderr
    unknown = covec("explain", store, "cats", "dog")
    assert (unknown.returncode, "did you mean 'cat'" in unknown.stderr) == (2, True)
