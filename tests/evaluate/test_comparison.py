"""The check before promotion, and `covec diff`."""

import itertools
import json

import numpy as np
import pytest

from covec.contract.errors import BadInputError
from covec.evaluate.check import objections, read_checks
from handmade import publish


@pytest.fixture
def version(store, planted):
    def version(noise=0.0, seed=0, *, size=80, dim=24, space="one"):
        vectors = planted.arrays(noise, seed)["vectors"][:size, :dim]
        return publish(store, planted.words[:size], {"vectors": vectors}, space=space)

    return version


@pytest.mark.parametrize("size", [12, 40, 300])
def test_an_equal_retrain_passes_and_a_worse_one_fails(version, planted, write, size):
    paths = write(planted.questions[:size], "questions"), write(planted.pairs[:size], "pairs")
    checks = json.loads(json.dumps(read_checks(paths)))
    current = version(0.4)
    for seed in (1, 2, 3):
        assert objections(version(0.4, seed), current, checks, None) == []
    worse = version(6, 4)
    on_questions, on_pairs = objections(worse, current, checks, None)
    assert "questions: accuracy" in on_questions
    assert "pairs: Spearman" in on_pairs
    assert objections(current, worse, checks, None) == []


def test_one_fact_that_many_questions_ask_for_is_noise(store, version, planted, write):
    questions = [(*p, *q) for p, q in itertools.permutations(planted.facts[:20], 2)]
    vectors = planted.arrays()["vectors"]
    vectors[40] *= -1
    current, candidate = version(), publish(store, planted.words, {"vectors": vectors})
    without_it_as_example = [question for question in questions if question[1] != "tail0"]
    assert objections(candidate, current, read_checks(write(without_it_as_example)), None) == []


def test_a_perfect_score_on_fewer_items_does_not_pass(version, planted, write):
    checks, full = read_checks(write(planted.questions)), version()
    assert objections(version(size=79), full, checks, None) == []
    (reason,) = objections(version(size=60), full, checks, None)
    assert "lacks words for 255 of the 400 items" in reason


def test_newly_covered_items_do_not_count_against_a_candidate(version, planted, write):
    unanswerable = [("head0", "tail0", f"head{i}", "tail39") for i in range(1, 30)]
    checks = read_checks(write([*planted.questions[:20], *unanswerable]))
    assert objections(version(), version(size=79), checks, None) == []


def test_a_first_version_fails_only_a_check_that_covers_nothing(version, planted, write):
    first = version(6)
    assert objections(first, None, read_checks(write(planted.pairs)), 0.0) == []
    (reason,) = objections(first, None, read_checks(write("un deux 1\ntrois un 2\n")), None)
    assert "covers 0 of its 2 items" in reason


def test_a_check_takes_no_two_column_file(write):
    with pytest.raises(BadInputError, match="--check takes analogies"):
        read_checks([write("paris france\n")])


def test_the_drift_limit_is_on_the_figure_that_diff_reports(covec, store, version):
    old, new = version(), version(0.3)
    drift = json.loads(covec("diff", store, 1, 2, "--json").stdout)["drift"]
    assert objections(new, old, [], drift + 1e-9) == []
    (reason,) = objections(new, old, [], drift - 1e-6)
    assert "above --max-drift" in reason
    assert objections(version(), old, [], 0.0) == []
    assert "different spaces" in objections(version(3, space="two"), old, [], 0.1)[0]
    assert "has 8 dimensions" in objections(version(dim=8), old, [], 2.0)[0]


def test_diff_matches_by_word_and_finds_what_moved(covec, store, planted):
    before = planted.arrays()["vectors"]
    after = before.copy()
    after[5] = -before[5]
    publish(store, planted.words[:-1], {"vectors": before[:-1]}, space="one")
    publish(store, planted.words[:0:-1], {"vectors": after[:0:-1]}, space="one")

    def neighbours(vectors):
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return [set(row[1:11]) for row in np.argsort(-unit @ unit.T)]

    found = json.loads(covec("diff", store, 1, 2, "--json").stdout)

    assert (found["added"], found["gone"], found["compared"]) == (["tail39"], ["head0"], 78)
    assert found["mean_cosine"] == pytest.approx(76 / 78)
    kept = map(set.intersection, neighbours(before[1:-1]), neighbours(after[1:-1]))
    assert found["neighbor_overlap"] == pytest.approx(np.mean([*map(len, kept)]) / 10)
    (moved,) = found["moved"]
    assert (moved["word"], moved["before"][0]) == ("head5", "tail5")
    assert "tail5" not in moved["after"]
    assert "tail5" in covec("diff", store, 1, 2).stdout


def test_diff_across_spaces_compares_neighbours(covec, store, planted, version):
    vectors = version().read("vectors")
    publish(store, planted.words, {"vectors": -vectors}, space="mirrored")
    version(dim=8)
    mirrored, narrow = (covec("diff", store, 1, new, "--json") for new in (2, 3))
    found = json.loads(mirrored.stdout)
    assert (round(found["mean_cosine"]), found["neighbor_overlap"], found["moved"]) == (-1, 1, [])
    assert "different spaces" in mirrored.stderr
    assert json.loads(narrow.stdout)["mean_cosine"] is None
    assert "different dimensions" in narrow.stderr


def test_versions_that_share_no_word(covec, store, version):
    old, new = version(), publish(store, ["x"], {"vectors": np.ones((1, 24), np.float32)})
    assert "the 0 most frequent" in covec("diff", store, 1, 2).stdout
    assert "share no word" in objections(new, old, [], 2.0)[0]
