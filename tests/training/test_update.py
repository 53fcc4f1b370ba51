import json
import os

import numpy as np
import pytest

from corpora import bits, is_as_before_but_for_a_status, snapshot, stored_counts, write_text
from covec.contract.errors import BadInputError, CheckFailedError
from covec.model import Model
from covec.store.files import Store
from covec.store.versions import open_target
from covec.train import Job, count, train, update
from covec.train.job.pruning import prune
from covec.train.kinds import text as text_kind


@pytest.fixture
def weeks(tmp_path):
    """Four files that share a piece, and a later one with words of its own."""
    early = [write_text(tmp_path / "text" / f"week{at}.txt", 250, seed=at) for at in range(4)]
    return [*early, write_text(tmp_path / "new" / "week4.txt", 200, seed=4, words=330)]


@pytest.fixture
def first(client, store, weeks):
    return train(weeks[:4], store=store, client=client, dim=6, min_count=2, window=4)


def counts_of(client, folder, files):
    count(files, store=folder, client=client, min_count=2, window=4)
    return stored_counts(folder)


def mean_cosine(old, new):
    words = [word for word in old.words[:150] if word in new]
    vectors = (model.lookup(words, unit=True).vectors for model in (old, new))
    return np.einsum("ij,ij->i", *vectors).mean()


def test_an_update_counts_as_a_full_run_and_keeps_the_coordinates(
    client, store, weeks, first, tmp_path
):
    expected = counts_of(client, tmp_path / "full", weeks)
    for old in weeks[:4]:
        old.unlink()  # the kept tokens serve
    second = update(weeks[4], store=store, client=client)
    assert stored_counts(store) == expected
    assert set(second.words) > set(first.words)
    assert second.space == first.space
    assert open_target(store).description.parent == 1
    assert mean_cosine(first, second) > 0.98
    texts = weeks[4].read_text().splitlines()
    kept, fresh = (model.embed(texts, pooling="weighted").vectors for model in (first, second))
    assert np.vecdot(kept, fresh).mean() > 0.97

    afresh = train(store=store, client=client, dim=6)
    assert afresh.space != first.space
    warm, cold = (open_target(f"{store}@{n}").description.training.objective for n in (2, 3))
    assert len(warm) < len(cold)
    assert warm[-1] < 1.005 * cold[-1]


def test_files_are_known_by_address_and_stamp(client, store, weeks, first, tmp_path, covec):
    assert update(weeks[:2], store=store, client=client).version == 1
    write_text(weeks[1], 250, seed=9)
    update([weeks[0].parent, weeks[1]], store=store, client=client, drop="week2.*")
    remaining = [weeks[0], weeks[1], weeks[3]]
    assert stored_counts(store) == counts_of(client, tmp_path / "full", remaining)
    listed = json.loads(covec("sources", store, "--json").stdout)
    assert {each["address"]: each["tokens"] for each in listed} == dict.fromkeys(
        map(os.fspath, remaining), 5000
    )


def test_subwords_and_a_fixed_vocabulary_are_kept(client, store, weeks, tmp_path):
    (tmp_path / "vocab").write_text("".join(f"w{at}\n" for at in (*range(100), 305)))
    options = {"store": store, "client": client}
    first = train(weeks[0], dim=6, subwords=True, vocab=tmp_path / "vocab", **options)
    (tmp_path / "vocab").unlink()
    second = update(weeks[4], **options)
    assert set(second.words) - set(first.words) == {"w305"}
    assert "ngrams" in bits(store)
    assert mean_cosine(first, second) > 0.9


def test_dimensions_lost_to_the_ridge_come_back_with_more_text(client, store, tmp_path):
    options = {"store": store, "client": client, "sweeps": 15, "tolerance": 0}
    train(
        write_text(tmp_path / "little.txt", 6, words=40), dim=8, min_count=1, ridge=1.5, **options
    )
    update(write_text(tmp_path / "more.txt", 900, words=40), **options)
    before, after = (open_target(f"{store}@{n}").description.training.rank for n in (1, 2))
    assert before < 5 <= after


def test_a_failed_check_publishes_but_does_not_promote(client, store, weeks, first, covec):
    with pytest.raises(CheckFailedError, match=r"version 2 .* not current.*drift"):
        update(weeks[4], store=store, client=client, max_drift=0)
    assert Model.open(store).version == 1
    assert Job(store).status().state == "rejected"
    assert covec("wait", store).returncode == 4

    assert update(weeks[4], store=store, client=client, promote=False).version == 3
    assert Model.open(store).version == 1
    assert update(weeks[4], store=store, client=client, max_drift=0.05).version == 4
    assert Model.open(store).version == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give the text"),
        ({"drop": [""]}, "matches no"),
        ({"drop": "nothing*"}, "matches no"),
        ({"drop": "*"}, "no tokens"),
    ],
)
def test_a_refused_update_changes_nothing(client, store, first, options, message):
    before = snapshot(store)
    with pytest.raises(BadInputError, match=message):
        update(store=store, client=client, **options)
    assert is_as_before_but_for_a_status(store, before)


def test_a_job_resumed_late_does_not_undo_a_newer_version(client, store, weeks, first, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(text_kind, "fit_factors", interrupt)
        update(weeks[4], store=store, client=client, job_id="late")
    count(store=store, client=client)
    assert prune(Store(store), 1, tokens=False, dry_run=False) == ([], [])
    weeks[4].unlink()
    update(store=store, client=client, drop=weeks[0])
    with pytest.raises(CheckFailedError, match="version 2 became current after"):
        Job(store, "late").resume(client=client)
    assert Model.open(store).version == 2


def test_an_updates_encoding_applies_to_its_own_files(client, store, first, tmp_path):
    (tmp_path / "old.txt").write_bytes(("café w1 " * 9).encode("latin-1"))
    (tmp_path / "new.txt").write_bytes(("naïve w1 " * 9).encode())
    update(tmp_path / "old.txt", store=store, client=client, encoding="latin-1")
    assert (
        update(tmp_path / "new.txt", store=store, client=client)
        .lookup(["café", "naïve"])
        .found.all()
    )


def test_prune_keeps_the_current_version_and_what_it_needs(client, store, weeks, first, covec):
    update(weeks[4], store=store, client=client)
    update(store=store, client=client, drop=weeks[4])
    assert covec("promote", store, 1).returncode == 0
    before = snapshot(store)
    assert "Would remove version 2" in covec("prune", store, "--keep", 1, "--dry-run").stdout
    assert snapshot(store) == before

    covec("prune", store, "--keep", 1)
    listed = json.loads(covec("versions", store, "--json").stdout)
    assert [(each["version"], each["current"]) for each in listed] == [(1, True), (3, False)]
    assert len(list((store / "tokens").iterdir())) == 1
    assert update(weeks[4], store=store, client=client).version == 4

    covec("prune", store, "--keep", 1, "--tokens")
    assert not list((store / "tokens").iterdir())
    assert Model.open(store).neighbors("w1")
    with pytest.raises(BadInputError, match="no longer keeps the tokens"):
        update(store=store, client=client, drop=weeks[0])


def test_a_folder_whose_files_were_written_again_gets_a_warning(
    client, store, weeks, first, caplog
):
    update(weeks[4].parent, store=store, client=client)
    assert "compaction" not in caplog.text
    weeks[0].rename(weeks[0].with_name("compacted.txt"))
    update(weeks[0].parent, store=store, client=client)
    assert f"1 file(s) that were added earlier, such as {weeks[0]}, have left" in caplog.text
