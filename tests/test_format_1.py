"""A store of format 1, which every release must open whole. Never write the fixture again.

It has version 1 (trained with subwords on two small files), version 2 (an update, current), and
version 3 (imported vectors). The JSON file beside it has what it answered when it was written.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from corpora import naive_counts, stored_counts
from covec.model import Model
from covec.store.files import Store
from covec.store.versions import list_versions
from covec.train import jobs, update

FIXTURES = Path(__file__).parent / "fixtures"
ANSWERS = json.loads((FIXTURES / "format-1-answers.json").read_text())


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(FIXTURES / "format-1.covec", tmp_path / "store")


def test_every_version_is_whole_and_answers_as_it_did(store):
    versions = list_versions(Store(store))
    assert [each.description.origin for each in versions] == ["train", "update", "import"]
    assert Model.open(store).version == 2
    for version, expected in zip(versions, ANSWERS["versions"], strict=True):
        version.verify()
        model = Model.open(store, version=version.number)
        assert model.space == expected["space"]
        np.testing.assert_array_equal(model.lookup(["w1"]).vectors[0], expected["w1"])
        assert [hit.word for hit in model.neighbors("w1", k=3)] == expected["neighbors"]


def test_its_factors_and_spelling_answer_as_they_did(store):
    model = Model.open(store)
    hit = model.analogy("w1", "w7", "w2", k=1, method="gauge-free")[0]
    assert [hit.word, pytest.approx(hit.defect, rel=1e-4)] == ANSWERS["gauge-free"]
    spelled = model.lookup(["w1x"], spelling=True).vectors[0]
    np.testing.assert_allclose(spelled, ANSWERS["spelled"], atol=1e-5)


def test_its_jobs_tokens_and_counts_are_usable(store):
    assert [job.wait().version for job in jobs(store)] == [1, 2]
    lines = [line.split() for line in ANSWERS["text"]]
    assert stored_counts(store) == pytest.approx(naive_counts(lines, 3, 2))
    more = [["w1", "w2", "w3"]] * 5
    assert update(more, store=store).space == ANSWERS["versions"][0]["space"]
    assert stored_counts(store) == pytest.approx(naive_counts(lines + more, 3, 2))
