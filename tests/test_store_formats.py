"""A store of formats 1 and 2, which every release must open whole. Never write one again.

Each has version 1 (trained with subwords), version 2 (an update, current), and version 3 (imported
vectors). The JSON file beside it has what it answered when it was written. Format 3 added kinds
of store, which tests/release/test_stores.py opens.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from corpora import naive_counts, stored_counts
from covec.model import Model
from covec.store.files import FORMAT, Store
from covec.store.versions import list_versions
from covec.train import jobs, train, update

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=[1, 2])
def name(request):
    return f"format-{request.param}"


@pytest.fixture
def answers(name):
    return json.loads((FIXTURES / f"{name}-answers.json").read_text())


@pytest.fixture
def store(tmp_path, name):
    return shutil.copytree(FIXTURES / f"{name}.covec", tmp_path / "store")


def test_every_format_has_a_fixture():
    assert all(any(FIXTURES.glob(f"format-{number}*")) for number in range(1, FORMAT + 1))


def test_every_version_is_whole_and_answers_as_it_did(store, answers):
    versions = list_versions(Store(store))
    assert [each.description.origin for each in versions] == ["train", "update", "import"]
    assert Model.open(store).version == 2
    for version, expected in zip(versions, answers["versions"], strict=True):
        version.verify()
        model = Model.open(store, version=version.number)
        assert model.space == expected["space"]
        np.testing.assert_array_equal(model.lookup(["w1"]).vectors[0], expected["w1"])
        assert [hit.word for hit in model.neighbors("w1", k=3)] == expected["neighbors"]


def test_its_factors_and_spelling_answer_as_they_did(store, answers):
    model = Model.open(store)
    hit = model.analogy("w1", "w7", "w2", k=1, method="gauge-free")[0]
    assert [hit.word, pytest.approx(hit.defect, rel=1e-4)] == answers["gauge-free"]
    spelled = model.lookup(["w1x"], spelling=True).vectors[0]
    np.testing.assert_allclose(spelled, answers["spelled"], atol=1e-5)


def test_its_jobs_tokens_and_counts_are_usable(store, answers):
    assert [job.wait().version for job in jobs(store)] == [1, 2]
    lines = [line.split() for line in answers["text"]]
    assert stored_counts(store) == pytest.approx(naive_counts(lines, 3, 2))
    more = [["w1", "w2", "w3"]] * 5
    assert update(more, store=store).space == answers["versions"][0]["space"]
    assert stored_counts(store) == pytest.approx(naive_counts(lines + more, 3, 2))


def test_its_counts_are_fitted_where_they_lie(store):
    before = set(store.glob("counts/*/*"))
    assert train(store=store, dim=4).words == Model.open(store, version=2).words
    assert set(store.glob("counts/*/*")) - before <= set(store.glob("counts/latest/*"))


def test_what_a_server_reads_stays_of_format_1(store):
    update([["w1", "w2", "w3"]] * 5, store=store)
    read = [store / "covec.json", *store.glob("current/*"), *store.glob("versions/*/*.json")]
    assert {json.loads(path.read_text())["format"] for path in read} == {1}
