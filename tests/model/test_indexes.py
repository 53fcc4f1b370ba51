import shutil
import subprocess

import numpy as np
import pytest

from covec.contract.errors import BadInputError, DamagedStoreError
from covec.model import Model, index, tables
from handmade import publish, random_arrays

SIZE = 4000
WORDS = [f"w{i}" for i in range(SIZE)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COVEC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(tables, "EXACT_BELOW", 1000)  # so that these indexes build in a moment
    return tmp_path / "cache"


def clustered(size=SIZE, seed=0):
    arrays = random_arrays(size, 16, seed)
    rng = np.random.default_rng(seed)
    arrays["W"] += rng.standard_normal((40, 16), np.float32)[rng.integers(40, size=size)]
    return arrays


def vectors_only(path, seed=0):
    arrays = {"vectors": clustered(1200, seed)["W"]}
    return publish(path, WORDS[:1200], arrays, vectors="given")


def warmed(version, **options):
    model = Model(version, **options)
    model.warm()
    return model


def index_used(model):
    return model.info()["search"]["neighbors"]["index"]


def recall(search, *arguments, **options):
    found, truth = (search(*arguments, exact=exact, **options) for exact in (False, True))
    assert [len(hits) for hits in found] == [len(hits) for hits in truth]
    shared = [{h.word for h in x} & {h.word for h in y} for x, y in zip(found, truth, strict=True)]
    return sum(map(len, shared)) / sum(map(len, truth))


def test_recall_on_fresh_queries_meets_the_floor(tmp_path):
    model = warmed(publish(tmp_path / "store", WORDS, clustered()))
    rng = np.random.default_rng(7)
    triples = [[WORDS[i] for i in rng.choice(SIZE, 3, replace=False)] for _ in range(300)]
    words = [a for a, _, _ in triples]
    measured = {
        "neighbors": recall(model.neighbors_batch, words),
        "3cosadd": recall(model.analogy_batch, triples),
        "gauge-free": recall(model.analogy_batch, triples, method="gauge-free"),
    }
    for query, way in model.info()["search"].items():
        assert way["index"] == "ivf"
        assert measured[query] >= 0.99
        assert way["recall"] == pytest.approx(measured[query], abs=0.02)

    for options in ({"k": 100}, {"k": 3000}, {"among": WORDS[::3]}, {"among": WORDS[:5]}):
        assert recall(model.neighbors_batch, words[:30], **options) >= 0.95
    filtered = model.neighbors_batch(words, min_count=10_000)
    assert min(hit.count for hits in filtered for hit in hits) >= 10_000
    assert recall(model.neighbors_batch, words, min_count=10_000) >= 0.95
    nearest = [hit.word for hit in model.neighbors("w0", 60, exact=True)]
    assert [hit.word for hit in model.neighbors("w0", exclude=nearest[:50])] == nearest[50:]


def test_precomputed_neighbours_are_those_that_a_search_finds(tmp_path, monkeypatch):
    answers = []
    for listed in (0, 700):
        monkeypatch.setattr(index, "_PRECOMPUTED_WORDS", listed)
        model = warmed(vectors_only(tmp_path / str(listed)))
        assert len(model._tables.index("cosine").precomputed) == listed
        answers.append([model.neighbors_batch(WORDS[690:710], k) for k in (1, 10, 11)])
    assert answers[0] == answers[1]


def test_each_target_for_recall_has_its_own_tuning(tmp_path, covec):
    version = vectors_only(tmp_path / "store")
    assert covec("index", tmp_path / "store", "--recall", 0.8).returncode == 0
    assert index_used(Model(version)) == "exact"
    low, usual = Model.open(tmp_path / "store", recall=0.8), warmed(version)
    measured = [recall(model.neighbors_batch, WORDS[:1200:4]) for model in (low, usual)]
    assert 0.8 <= measured[0] < 0.99 <= measured[1]
    assert index_used(warmed(version, recall=1)) == "exact"
    with pytest.raises(BadInputError, match=r"--recall must be a number from 0\.5 to 1"):
        Model(version, recall=99)


@pytest.mark.parametrize("shape", ["equal", "half zero", "two tight groups", "one dimension"])
def test_awkward_vectors_still_get_the_best_scores(tmp_path, shape):
    W = random_arrays(1200, 1 if shape == "one dimension" else 7)["W"]
    if shape == "equal":
        W[:] = 1
    elif shape == "half zero":
        W[::2] = 0
    elif shape == "two tight groups":
        W = W / 100 + np.tile(W[:2], (600, 1))
    model = warmed(publish(tmp_path / "store", WORDS[:1200], {"vectors": W}))
    found, truth = (
        [[hit.score for hit in hits] for hits in model.neighbors_batch(WORDS[1:400:2], exact=exact)]
        for exact in (False, True)
    )
    assert np.mean(np.array(found) >= np.array(truth)[:, -1:] - 2e-6) >= 0.95


def test_an_index_is_built_only_on_request_and_only_once(tmp_path):
    version = vectors_only(tmp_path / "store")
    model = Model(version)
    assert len(model.neighbors("w1")) == 10
    assert index_used(model) == "exact"
    assert not (tmp_path / "store/indexes").exists()
    model.warm()
    assert index_used(model) == index_used(Model(version)) == "ivf"
    files = {path: path.stat().st_mtime_ns for path in tmp_path.glob("store/indexes/00000001/*")}
    warmed(version)
    assert {path: path.stat().st_mtime_ns for path in files} == files
    assert len(files) == 2


def test_a_damaged_index_is_set_aside_and_then_rebuilt(tmp_path, caplog):
    version = vectors_only(tmp_path / "store")
    warmed(version)
    (file,) = (path for path in tmp_path.glob("store/indexes/*/*") if path.suffix != ".json")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    model = Model(version)
    assert model.neighbors("w1") == model.neighbors("w1", exact=True)
    assert index_used(model) == "exact"
    warmed(version)
    assert index_used(Model(version)) == "ivf"
    assert len(list(file.parent.iterdir())) == 2


@pytest.mark.parametrize(
    "change",
    [{"tunings": {"neighbors": {"effort": 3}}}, {"tunings": None}, {"file": "gone"}, {"format": 9}],
)
def test_an_index_from_another_release_is_rebuilt(tmp_path, change):
    version = vectors_only(tmp_path / "store")
    expected = warmed(version).neighbors("w1")
    (manifest,) = tmp_path.glob("store/indexes/*/*.json")
    key = str(manifest.relative_to(tmp_path / "store"))
    version.store.replace(key, version.store.read(key, dict) | change)
    assert index_used(Model(version)) == "exact"
    assert warmed(version).neighbors("w1") == expected
    assert index_used(Model(version)) == "ivf"


def test_files_made_for_other_vectors_are_not_used(tmp_path):
    warmed(vectors_only(tmp_path / "store"), mapped=True)
    shutil.rmtree(tmp_path / "store/versions")
    again = vectors_only(tmp_path / "store", seed=1)
    assert again.number == 1
    assert index_used(Model(again)) == "exact"
    np.testing.assert_array_equal(Model(again, mapped=True).vectors, again.read("vectors"))


def test_a_store_that_cannot_be_written_has_its_index_in_the_cache(tmp_path, cache):
    version = vectors_only(tmp_path / "store")
    (tmp_path / "store/indexes").touch()  # blocks writing, even for root
    warmed(version)
    assert index_used(Model(version)) == "ivf"
    shutil.rmtree(cache)
    assert index_used(Model(version)) == "exact"


def test_with_nowhere_to_write_everything_stays_in_memory(tmp_path, cache):
    version = vectors_only(tmp_path / "store")
    (tmp_path / "store/indexes").touch()
    cache.touch()
    model = warmed(version, mapped=True)
    assert index_used(model) == "ivf"
    assert recall(model.neighbors_batch, WORDS[:50]) >= 0.95


def test_an_object_store_keeps_the_index_for_other_machines(tmp_path, cache):
    version = vectors_only(f"memory://{tmp_path.name}")
    expected = warmed(version).neighbors("w1")
    shutil.rmtree(cache)
    elsewhere = Model(version)
    assert index_used(elsewhere) == "ivf"
    assert elsewhere.neighbors("w1") == expected


def test_two_processes_that_build_at_once_do_the_work_once(tmp_path, covec_command):
    words = [f"w{i}" for i in range(10_000)]
    vectors = np.ascontiguousarray(clustered(10_000)["W"][:, :4])
    version = publish(tmp_path / "store", words, {"vectors": vectors}, vectors="given")
    command = [*covec_command, "index", tmp_path / "store", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    runs = [subprocess.Popen(command, **pipes) for _ in range(2)]
    results, notices = zip(*(run.communicate() for run in runs), strict=True)
    assert [run.returncode for run in runs] == [0, 0]
    assert results[0] == results[1]
    assert "".join(notices).count("building") == 1
    assert index_used(Model(version)) == "ivf"


def test_mapped_models_share_files_and_mend_them(tmp_path, cache):
    version = publish(tmp_path / "store", WORDS[:200], random_arrays(200, 8))
    plain = Model(version)
    warmed(version, mapped=True)
    files = sorted(cache.glob("*/0*/*"))
    assert [file.stem for file in files] == ["gauge-free", "unit-vectors", "vectors"]
    files[0].write_bytes(bytes(files[0].stat().st_size))
    files[1].write_bytes(b"")
    kept = files[2].stat().st_ino
    mapped = warmed(version, mapped=True)
    assert files[2].stat().st_ino == kept
    shutil.rmtree(cache)
    assert mapped.neighbors("w1") == plain.neighbors("w1")
    question = "w1", "w2", "w3"
    assert mapped.analogy(*question, method="gauge-free") == plain.analogy(
        *question, method="gauge-free"
    )


def test_the_cache_drops_old_versions_and_removed_stores(tmp_path, cache):
    def use(name, seed):
        arrays = {"vectors": random_arrays(5, 4, seed)["W"]}
        return warmed(publish(tmp_path / name, WORDS[:5], arrays), mapped=True)

    first, *_ = [use("store", seed) for seed in range(6)]
    assert sorted(int(folder.name[:8]) for folder in cache.glob("*/0*")) == [4, 5, 6]
    assert len(first.neighbors("w1")) == 4
    shutil.rmtree(tmp_path / "store")
    use("other", 0)
    assert len(list(cache.iterdir())) == 1


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("array", ["words", "vectors", "counts", "W", "C"])
def test_warming_refuses_a_damaged_version(tmp_path, array, mapped):
    version = publish(tmp_path / "store", WORDS[:50], random_arrays(50, 4))
    (chunk,) = tmp_path.glob(f"store/versions/*/*/{array}/c.*")
    chunk.write_bytes(chunk.read_bytes()[::-1])
    with pytest.raises(DamagedStoreError, match=array):
        warmed(version, mapped=mapped)
