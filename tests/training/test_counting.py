import io
import sys
from collections import Counter

import dask.bag
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from corpora import naive_counts, stored_counts, topical_lines, write_text
from covec.contract.errors import BadInputError
from covec.store import counts as stored
from covec.store.arrays import read_array
from covec.store.cells import Cells, pack
from covec.store.counts import open_counts
from covec.store.files import Store
from covec.store.tokens import LINE_END
from covec.text.blocks import string_array
from covec.train import count
from covec.train.cluster.memory import Budget
from covec.train.counting import merging, pairs, runs
from covec.train.ingest import streams
from covec.train.ingest.pieces import TokenPiece


def cut_into_pieces(lines, size):
    stream = [token for line in lines for token in (*line, None)]
    for start in range(0, len(stream), size):
        stretch = stream[start : start + size]
        seen = Counter(filter(None, stretch))
        places = {word: place for place, word in enumerate(seen)}
        ids = np.array([places.get(token, LINE_END) for token in stretch], np.int32)
        frequencies = np.array(list(seen.values()), np.int64)
        yield TokenPiece(ids, string_array(list(seen)), frequencies, 0, 0)


def vocabulary(store):
    counts = open_counts(Store(store))
    words, frequencies = (read_array(Store(store), a) for a in (counts.words, counts.frequencies))
    return list(zip(words.tolist(), frequencies.tolist(), strict=True))


@settings(max_examples=15)
@given(
    lines=st.lists(st.lists(st.sampled_from("aaabbcdefghi"), max_size=25), min_size=1, max_size=3),
    window=st.integers(1, 6),
    min_count=st.integers(1, 3),
    weighting=st.sampled_from(["harmonic", "flat"]),
    backward=st.sampled_from([1, 0.25, 0]),
    piece=st.integers(2, 30),
    group=st.integers(1, 60),
    block=st.integers(8, 60),
)
def test_counts_equal_a_double_loop_however_the_work_is_cut(
    client, tmp_path_factory, lines, window, min_count, weighting, backward, piece, group, block
):
    expected = naive_counts(lines, window, min_count, weighting, backward)
    assume(expected)
    store = tmp_path_factory.mktemp("counts")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "read_rows", lambda rows, _: cut_into_pieces(rows, piece))
        patch.setattr(Budget, "counting_tokens", lambda *_: group)
        patch.setattr(Budget, "merging_bytes", lambda _: group * 200)
        patch.setattr(runs, "_FILE_BYTES", 5000)
        for module in (stored, pairs, merging):
            patch.setattr(module, "BLOCK_CELLS", block)
        options = {"window": window, "min_count": min_count, "weighting": weighting}
        count(lines, store=store, client=client, backward=backward, **options)
    assert stored_counts(store) == pytest.approx(expected, rel=2e-7)
    if backward < 1:
        mirrored = {(j, i): value for (i, j), value in stored_counts(store).items()}
        assert stored_counts(store, transposed=True) == mirrored


def test_sequences_keep_every_item_as_written_and_in_order(client, store):
    count(["SKU-1 sku-1 007"], store=store, client=client, kind="sequences", window=1)
    forward = {("SKU-1", "sku-1"): 1, ("sku-1", "007"): 1}
    assert stored_counts(store) == pytest.approx(forward | {(j, i): 0.05 for i, j in forward})


def test_a_window_reaches_across_pieces_that_hold_only_rare_words(client, store, monkeypatch):
    line = ["a", "b", *(f"rare{i}" for i in range(7)), "b", "a"]
    monkeypatch.setattr(streams, "read_rows", lambda rows, _: cut_into_pieces(rows, 2))
    monkeypatch.setattr(Budget, "counting_tokens", lambda *_: 1)
    count([line], store=store, client=client, window=3, min_count=2)
    assert stored_counts(store) == pytest.approx(naive_counts([line], 3, 2))


def test_a_vocabulary_merged_in_partitions_is_the_same(client, tmp_path, monkeypatch):
    lines = [line.split() for line in topical_lines(60)]
    options = {"client": client, "min_count": 2, "max_vocab": 90}
    count(lines, store=tmp_path / "whole", **options)
    monkeypatch.setattr(streams, "read_rows", lambda rows, _: cut_into_pieces(rows, 300))
    monkeypatch.setattr(Budget, "dictionary_entries", lambda _: 250)
    count(lines, store=tmp_path / "parts", **options)
    assert vocabulary(tmp_path / "parts") == vocabulary(tmp_path / "whole")
    assert len(vocabulary(tmp_path / "whole")) == 90


def test_ties_are_ordered_by_signed_bytes(client, store):
    count([["b", "a", "é", "aé", "z", "z"]], store=store, client=client, min_count=1)
    assert [word for word, _ in vocabulary(store)] == ["z", "é", "aé", "a", "b"]


def test_every_way_to_give_text_counts_alike(client, tmp_path, monkeypatch):
    lines = list(topical_lines(30))
    expected = naive_counts([line.split() for line in lines], 10, 5)
    for at in range(6):
        (tmp_path / "folder").mkdir(exist_ok=True)
        (tmp_path / "folder" / f"{at}.txt").write_text("\n".join(lines[at::6]))
    (tmp_path / "folder" / "empty.txt").touch()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
    bag = dask.bag.from_sequence(lines, npartitions=3)
    corpora = {
        "folder": tmp_path / "folder",
        "paths": (tmp_path / "folder").glob("*.txt"),
        "stdin": "-",
        "sentences": lines,
        "generator": (line.upper() for line in lines),
        "tokens": [line.split() for line in lines],
        "bag": bag,
        "series": bag.map(lambda line: (line,)).to_dataframe(meta={"text": str})["text"],
    }
    for name, corpus in corpora.items():
        count(corpus, store=tmp_path / f"{name}.covec", client=client)
        assert stored_counts(tmp_path / f"{name}.covec") == pytest.approx(expected), name


def test_a_fixed_vocabulary_keeps_rare_words_and_skips_others(client, store, tmp_path):
    (tmp_path / "vocab.txt").write_text("Cat 7\nmat 3\nunicorn 1\n")
    count(["the cat sat on the mat"], store=store, client=client, vocab=tmp_path / "vocab.txt")
    assert stored_counts(store) == {("cat", "mat"): 1, ("mat", "cat"): 1}


def test_each_line_of_a_fixed_vocabulary_is_used_or_reported(client, store, tmp_path, caplog):
    (tmp_path / "vocab.txt").write_text("river,9\nphone 15\nlake 2\nunicorn 1\n")
    rows = [["river", "phone", "phone 15"], ["lake", "sea"]]
    count(rows, store=store, client=client, vocab=tmp_path / "vocab.txt")
    assert stored_counts(store) == {("river", "phone 15"): 1, ("phone 15", "river"): 1}
    assert "--vocab: found no word for 'unicorn 1'" in caplog.text


def test_a_workers_doubts_about_files_reach_the_caller_once(client, store, tmp_path, caplog):
    paths = [tmp_path / name for name in "abc"]
    for path in paths:
        path.write_text('{"id": "1", "text": "Rivers flow."}\n')
    for _ in "reading", "reusing":
        caplog.clear()
        count(paths, store=store, client=client, min_count=1)
        [notice] = [line for line in caplog.messages if "--corpus-format jsonl" in line]
        assert "a (and 2 more)" in notice


def test_stages_are_reused_until_their_input_changes(client, store, text):
    def stages(*corpus, **options):
        return set(count(*corpus, store=store, client=client, **options).status().seconds)

    assert stages(text) == {"tokenise", "vocabulary", "count"}
    assert stages(text) == set()
    assert stages(text, window=3) == {"vocabulary", "count"}
    assert stages(window=2) == {"vocabulary", "count"}
    assert "tokenise" in stages(text, keep_case=True)
    write_text(text, seed=1)
    assert "tokenise" in stages(text)
    lines = [line.split() for line in text.read_text().splitlines()]
    assert stored_counts(store) == pytest.approx(naive_counts(lines, 10, 5), rel=2e-7)


def test_a_count_past_the_fixed_point_range_is_refused():
    huge = Cells(np.array([0, 1]), np.zeros(1, np.int32), np.array([2**62 + 1]))
    with pytest.raises(BadInputError, match="count is above"):
        merging._total([pack(huge)] * 4, 1, 1)
