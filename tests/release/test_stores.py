"""Stores that each release wrote open whole, answer as they did, update and resume."""

import numpy as np
import pytest

from covec.formats import import_file
from covec.model import Model
from covec.store.sets import list_sets
from covec.train import Job, train, update
from release import format_3, scene, surface
from release.scene import LOGS, RELEASES, SETTINGS, TEXTS, recorded, unpack

ANSWERS = {release: recorded(release, "answers") for release in RELEASES}

each_release = pytest.mark.parametrize("release", RELEASES)


def each_store(is_wanted):
    stores = [(release, name) for release in RELEASES for name in ANSWERS[release]]
    return pytest.mark.parametrize("release, name", [row for row in stores if is_wanted(row[1])])


@pytest.fixture(scope="module", autouse=True)
def sources():
    scene.write_sources()


def flat(value):
    if isinstance(value, list | tuple):
        return [leaf for part in value for leaf in flat(part)]
    return [value]


def assert_ranking(hits, expected, within):
    """Each is {word: [score, ...]}. Another processor may order near ties otherwise."""
    scores = [[score for score, *_ in each.values()] for each in (hits, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=within)
    for word, facts in expected.items():
        if word in hits or facts[0] > scores[1][-1] + within:
            assert hits[word] == pytest.approx(facts, abs=within)


def assert_same(said, expected, within):
    for query, answer in expected.items():
        if isinstance(answer, dict):
            assert_ranking(said[query], answer, within)
        else:
            assert flat(said[query]) == pytest.approx(flat(answer), abs=within), query


def assert_answers(model, expected, within):
    assert_same(surface.answers(model), expected, within)


def in_its_space(model, expected):
    """A job that had no parent draws its space when it publishes."""
    number, _, *rest = expected["version"]
    return {**expected, "version": [number, model.space, *rest]}


@each_store(lambda name: not name.startswith("stopped"))
def test_it_is_whole_and_answers_as_it_did(release, name, tmp_path, covec):
    store = unpack(name, tmp_path, release)
    model = Model.open(store)
    model.warm()
    assert_answers(model, ANSWERS[release][name], 1e-4)
    for version in range(1, model.version + 1):
        assert covec("promote", store, version).returncode == 0  # which verifies it
    assert covec("prune", store, "--keep", 1).returncode == 0
    assert_answers(Model.open(store), ANSWERS[release][name], 1e-4)


def assert_follows(old, new, added):
    """`new` is an update of `old`, with these counts added."""
    assert (new.version, new.space) == (old.version + 1, old.space)
    assert new.info()["spelling"] == old.info()["spelling"]
    before, after = (dict(zip(m.words, m.counts.tolist(), strict=True)) for m in (old, new))
    assert after == before | {word: before.get(word, 0) + count for word, count in added.items()}
    cosines = np.vecdot(*(model.lookup(old.words, unit=True).vectors for model in (old, new)))
    assert cosines.mean() > 0.9


@each_store(lambda name: name in ("plain", "subwords", "updated", "high-quality", "phrases"))
def test_it_is_updated_by_its_own_rules(release, name, tmp_path, client):
    store = unpack(name, tmp_path, release)
    old = Model.open(store)
    new = update(iter(["New York exam\u00adple novel w1"] * 3), store=store, client=client)
    added = ["novel", "w1", *(["new", "york"] if name == "high-quality" else ["new_york"])]
    added += ["exam", "ple"] if release == "7d3f047" else ["example"]  # it cut at soft hyphens
    assert_follows(old, new, dict.fromkeys(added, 3))


@each_store(lambda name: name == "events")
def test_a_log_is_updated_with_its_columns_and_keeps_its_sets(release, name, tmp_path, client):
    store = unpack(name, tmp_path, release)
    old, sets = Model.open(store), list_sets(store)
    new = update(list(LOGS), store=store, client=client)
    items = [row.split(",")[1] for row in scene.events(30, 60)][1:]
    assert_follows(old, new, {item: items.count(item) for item in items})
    assert list_sets(store) == sets
    assert {hit.word for hit in new.predict(["w1"], among_set="in-stock")} == {
        "w2",
        "w7",
        "w10",
        "w13",
    }


@each_release
def test_its_sources_are_still_known(release, tmp_path, client):
    store = unpack("updated", tmp_path, release)
    assert update(list(TEXTS), store=store, client=client).version == 2
    dropped = update(drop=["b.txt"], store=store, client=client)
    assert (dropped.cooccurrence() != Model.open(store, 1).cooccurrence()).nnz == 0


@each_release
def test_an_imported_store_takes_more_versions(release, tmp_path):
    store = unpack("imported", tmp_path, release)
    (tmp_path / "more.vec").write_text("2 2\na 1 0\nb 0 1\n")
    assert import_file(tmp_path / "more.vec", store, "word2vec")["version"] == 2
    assert_answers(Model.open(store, 1), ANSWERS[release]["imported"], 1e-4)


@each_store(lambda name: name.startswith("stopped"))
def test_an_unfinished_job_ends_as_it_would_have(release, name, tmp_path, client, covec):
    store = unpack(name, tmp_path, release)
    assert covec("prune", store, "--keep", 1).returncode == 0
    job = Job(store)
    assert (job.status().state, job.status().stage) == ("interrupted", name.split("-")[2])
    model = job.resume(client=client).wait()
    assert Model.open(store).version == model.version
    expected = ANSWERS[release][name]
    # Another processor rounds differently, so the factors are close, not equal.
    assert_answers(model, expected if model.version > 1 else in_its_space(model, expected), 5e-3)


@each_release
def test_a_retry_with_its_job_id_resumes(release, tmp_path, client):
    store = unpack("stopped-in-tokenise", tmp_path, release)
    model = train(list(TEXTS), store=store, job_id="first", client=client, **SETTINGS)
    assert_answers(model, in_its_space(model, ANSWERS[release]["stopped-in-tokenise"]), 5e-3)


@pytest.mark.parametrize("name", ["documents", "catalog", "icu", "adapted"])
def test_a_store_of_format_3_answers_as_it_did_and_is_updated(name, tmp_path, client, covec):
    store = unpack(name, tmp_path, "format-3")
    assert covec("prune", store, "--keep", 1).returncode == 0  # which verifies what stays
    old, expected = Model.open(store), recorded("format-3", "answers")[name]
    assert_same(format_3.answers(name, old), expected, 1e-4)

    more = {
        "documents": {"d99": "w1 w2 novel"},
        "catalog": list(LOGS),
        "icu": iter(format_3.CHINESE),
        "adapted": list(TEXTS),
    }
    new = update(more[name], store=store, client=client)
    assert (new.version, new.space) == (old.version + 1, old.space)
    assert format_3.answers(name, new).keys() == expected.keys()
