"""Updates, pruning, resuming and planning."""

import json

import numpy as np
import pytest

from collections_of_documents import ids_of, planted, write_documents
from corpora import bits
from covec.contract.errors import BadInputError, RetryableError
from covec.model import Model
from covec.model.model import documents_of
from covec.store.versions import open_target
from covec.train import Job, plan, train, update
from covec.train.documents import blocks, term_vectors
from covec.train.kinds import documents

DOCUMENTS = planted()


def test_an_update_adds_replaces_and_removes(copy, model, client, tmp_path, caplog):
    caplog.set_level("INFO")
    added = {f"new-{n}": f"volcano lava{n % 3} magma crater" for n in range(9)}
    write_documents(tmp_path / "more.jsonl", added | {"cars-0": "a sourdough loaf"})
    (gone := tmp_path / "gone.txt").write_text("bread-1\nnever\n")
    new = update(tmp_path / "more.jsonl", store=copy, remove_ids=gone, client=client)
    assert "Adding 9 document(s), replacing 1 and removing 1" in caplog.text
    assert "1 id(s) are not in the store, such as 'never'" in caplog.text
    assert sorted(documents_of(new).ids) == sorted({*DOCUMENTS, *added} - {"bread-1"})
    assert new.search("sourdough")[0].text == "a sourdough loaf"
    assert new.search("code0 code1") == []
    assert set(ids_of(new.search("lava1", 9, method="vectors"))) == set(added)

    texts = list(DOCUMENTS.values())[2:]
    assert new.space == model.space
    np.testing.assert_allclose(new.embed(texts).vectors, model.embed(texts).vectors, atol=1e-6)
    again = update(tmp_path / "more.jsonl", store=copy, remove_ids=gone, client=client)
    assert again.version == new.version == 2


def test_a_removed_text_is_gone_after_prune(covec, index, store, client, tmp_path):
    index({"a": "rye bread", "b": "zqxsecret comet", "c": "a comet"})
    (tmp_path / "ids").write_text("b\n")
    update(store=store, remove_ids=tmp_path / "ids", client=client)
    assert covec("prune", store, "--keep", 1).returncode == 0
    assert not [f for f in store.rglob("*") if f.is_file() and b"zqxsec" in f.read_bytes()]
    assert [folder.name for folder in (store / "versions").iterdir()] == ["00000002"]
    version = open_target(store)  # whose arrays are compressed
    assert version.read("text").tobytes() == b"rye breada comet"
    assert not any("zqx" in str(version.read(name).tolist()) for name in version.arrays)


def test_files_keep_their_ids_wherever_the_update_is_run(index, store, client, tmp_path):
    (folder := tmp_path / "docs" / "guide").mkdir(parents=True)
    for name in ("rye", "comet", "court"):
        (folder / f"{name}.md").write_text(name)
    index(folder.parent)
    (folder / "rye.md").write_text("yeast")
    model = update(folder / "rye.md", store=store, drop="*/cou*", client=client)
    assert list(documents_of(model).ids) == ["guide/comet.md", "guide/rye.md"]
    assert ids_of(model.search("yeast", 1)) == ["guide/rye.md"]
    with pytest.raises(BadInputError, match="would remove every document"):
        update(store=store, drop="*", client=client)


def test_a_file_given_again_replaces_all_its_lines(index, store, client, tmp_path):
    (file := tmp_path / "a.txt").write_text("rye\ncomet\ncourt\n")
    index(file)
    file.write_text("yeast\n")
    assert list(documents_of(update(file, store=store, client=client)).ids) == ["a.txt:1"]


def test_texts_from_python_are_numbered_on(index, store, client, caplog):
    index(iter(["rye bread"]))
    model = update(iter(["comet ice", "court case"]), store=store, client=client)
    assert ids_of(model.search("court", 1, method="vectors")) == ["3"]
    assert "`covec train` on all of them would search better" in caplog.text


def test_worker_processes_give_the_same_bits(beir, trained, store):
    train(beir / "corpus.jsonl", store=store, kind="documents", dim=16, workers=2)
    assert bits(store) == bits(trained)


def test_many_blocks_and_a_sample_search_as_well(index, beir, store, client, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_DOCUMENTS", 33)
    monkeypatch.setattr(term_vectors, "SAMPLE_POSTINGS", 1000)
    index(beir / "corpus.jsonl", dim=16)
    model = update({"cars-100": "rye"}, store=store, client=client)
    assert all(id.startswith("stars") for id in ids_of(model.search("comet", 40)))
    for number, (id, text) in enumerate(DOCUMENTS.items()):
        found = [(hit.id, hit.text) for hit in model.search(f"code{number}", method="words")]
        assert found == ([] if number == 100 else [(id, text)])


def test_a_resumed_job_repeats_no_finished_task(index, beir, trained, store, client, monkeypatch):
    def interrupt(*_):
        raise RetryableError("the cluster is gone")

    with monkeypatch.context() as patch:
        patch.setattr(documents, "publish", interrupt)
        with pytest.raises(RetryableError):
            index(beir / "corpus.jsonl", dim=16)
    for module, name in ((blocks, "_write_blocks"), (term_vectors, "fit_term_vectors")):
        monkeypatch.setattr(module, name, interrupt)
    Job(store).resume(client=client).wait()
    assert bits(store) == bits(trained)
    assert len(documents_of(Model.open(store))) == len(DOCUMENTS)


def test_plan_counts_a_small_collection_exactly(beir, trained):
    forecast = plan(beir / "corpus.jsonl", kind="documents", dim=16)
    version = open_target(trained)
    assert forecast.words == version.size
    assert forecast.cells == version.arrays["posting_terms"].length
    assert forecast.stage_seconds.keys() == version.description.training.seconds.keys()
    assert not forecast.warnings
    small = plan(beir / "corpus.jsonl", kind="documents", dim=2048, workers=1, memory_limit="565MB")
    assert "the workers are too small" in small.warnings[0]


def test_sources_lists_the_documents(covec, trained):
    listed = json.loads(covec("sources", trained, "--json").stdout)
    assert listed == [{"id": id, "size": len(t), "passages": 1} for id, t in DOCUMENTS.items()]


def test_a_set_is_checked_against_the_ids(covec, copy, tmp_path):
    (tmp_path / "ids").write_text("cars-0\nbread-1\nrye\n")
    written = covec("sets", copy, "some", tmp_path / "ids", "--json")
    assert json.loads(written.stdout)["known"] == 2
    assert "1 of the items, such as 'rye'" in written.stderr
