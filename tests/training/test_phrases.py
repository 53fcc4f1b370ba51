"""Finding phrases, joining them in kept tokens, and the capitals that are counted on the way."""

import json
from collections import Counter
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora import stored_capitals, stored_counts
from covec.contract.errors import BadInputError
from covec.text import splitting
from covec.train import Job, count, find_phrases, train, update
from covec.train.ingest import pieces
from covec.train.phrases import finding, ngrams

PLANTED = ["New York", "World War II", "Bank of England", "carbon dioxide"]
FOUND = sorted(phrase.lower() for phrase in PLANTED)


@cache
def sentences(lines=600, seed=0):
    """Nouns among grammar, in which "of the" is the commonest pair by far."""
    rng = np.random.default_rng(seed)
    nouns = [f"noun{at}" for at in range(400)] + ["new", "world", "war", "bank"] + PLANTED * 4
    links = ["of the", "of the", "in the", "the", "of", "in", "and", "and a", "a"]
    return [
        " ".join(f"{rng.choice(links)} {rng.choice(nouns)}" for _ in range(6)) for _ in range(lines)
    ]


def write(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


@given(st.lists(st.integers(-1, 2), max_size=60), st.integers(1, 3))
def test_runs_are_counted_as_a_counter_would(ids, least):
    sizes = range(2, ngrams.MAX_WORDS + 1)
    every = [(at, tuple(ids[at : at + n])) for n in sizes for at in range(len(ids) - n + 1)]
    counts = Counter(run for _, run in every if -1 not in run)
    names = Counter(run for at, run in every if at % 3 and (at + len(run) - 1) % 3)
    tokens = np.array([*ids, -1], np.int32)
    rows, found = ngrams.merged([ngrams.repeated(tokens, 3, least)])
    runs = [tuple(row[row >= 0].tolist()) for row in rows]
    assert dict(zip(runs, found, strict=True)) == {r: n for r, n in counts.items() if n >= least}
    again = ngrams.recount(tokens, np.arange(len(tokens)) % 3 > 0, rows)
    assert again.tolist() == [[counts[run], names[run]] for run in runs]


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_names_are_found_whole_and_grammar_is_not(client, case):
    assert sorted(find_phrases(map(case, sentences()), client=client)) == FOUND


def test_stretches_and_pieces_leave_the_phrases_as_they_are(client, monkeypatch):
    whole = find_phrases(sentences(), client=client)
    monkeypatch.setattr(splitting, "BLOCK_LENGTH", 20_000)
    monkeypatch.setattr(pieces, "PIECE_BLOCKS", 1)
    monkeypatch.setattr(finding, "SHARD_TOKENS", 2000)
    monkeypatch.setattr(finding, "MAX_CANDIDATES", 150)
    assert find_phrases(sentences(), client=client) == whole


def test_the_command_prints_a_file_for_the_phrases_flag(covec, tmp_path):
    corpus = write(tmp_path / "c.txt", sentences())
    printed = covec("phrases", corpus).stdout.splitlines()
    assert sorted(printed) == FOUND
    rows = json.loads(covec("phrases", corpus, "--json").stdout)
    assert [row["phrase"] for row in rows] == printed
    assert rows[0]["count"] == corpus.read_text().lower().count(printed[0])
    assert list(tmp_path.iterdir()) == [corpus]


@pytest.mark.parametrize("layout", ["small files", "lines", "one line"])
def test_joining_kept_tokens_equals_tokenising_with_the_phrases(
    tmp_path, client, monkeypatch, layout
):
    corpus = lines = [*sentences(), ""]
    if layout == "small files":
        for at, part in enumerate([lines[:200], [], lines[200:]]):
            corpus = write(tmp_path / "text" / f"{at}.txt", part).parent
    else:
        monkeypatch.setattr(splitting, "BLOCK_LENGTH", 20_001)
        monkeypatch.setattr(pieces, "PIECE_BLOCKS", 1)
        corpus = (
            [" ".join(lines)] if layout == "one line" else [" ".join(lines[:300]), *lines[300:]]
        )
    own, every = write(tmp_path / "own", ["and a"]), write(tmp_path / "all", ["and a", *FOUND])
    count(corpus, store=tmp_path / "a", phrases=own, find_phrases=True, window=2, client=client)
    if layout != "small files":  # a file's phrases are joined as it is read
        corpus = write(tmp_path / "c.txt", corpus)
    count(corpus, store=tmp_path / "b", phrases=every, window=2, client=client)
    assert stored_counts(tmp_path / "a") == stored_counts(tmp_path / "b")
    assert stored_capitals(tmp_path / "a") == stored_capitals(tmp_path / "b")
    assert stored_capitals(tmp_path / "a")["new_york"] == " ".join(lines).count("New York")


def test_a_resumed_job_joins_phrases_and_an_update_keeps_them(tmp_path, store, client, monkeypatch):
    first = write(tmp_path / "text" / "a.txt", sentences())
    write(tmp_path / "text" / "b.txt", sentences(50, seed=1))
    options = {"store": store, "client": client, "sweeps": 1}
    with monkeypatch.context() as patch, pytest.raises(OSError, match="power cut"):
        patch.setattr(finding, "choose", Mock(side_effect=OSError("power cut")))
        train(first.parent, dim=4, find_phrases=True, **options)
    monkeypatch.setattr(ngrams, "repeated", None)  # the finished passes are not run again
    model = Job(store).resume(client=client).wait()
    assert model.lookup(["New York", "World War II"]).keys == ["new_york", "world_war_ii"]
    assert model.embed(["Bank of England"]).tokens.tolist() == [1]

    more = write(tmp_path / "more.txt", ["Hong Kong and New York"] * 50)
    updated = update(more, drop="b.txt", **options)
    assert "hong_kong" not in updated
    assert stored_capitals(store)["new_york"] == first.read_text().count("New York") + 50


def test_piped_text_is_known_again_after_its_phrases_were_joined(store, client):
    options = {"store": store, "client": client, "sweeps": 1}
    train(iter(sentences()), dim=4, find_phrases=True, **options)
    assert update(iter(sentences()), **options).version == 1
    before = stored_capitals(store)["new_york"]
    update(iter(["In New York"]), **options)
    assert stored_capitals(store)["new_york"] == before + 1


def test_phrases_are_found_in_a_stores_tokens_once(store, client):
    count(sentences(), store=store, client=client)
    count(store=store, find_phrases=True, client=client)
    assert "world_war_ii" in stored_capitals(store)
    with pytest.raises(BadInputError, match="give the corpus"):
        count(store=store, find_phrases=True, client=client)


def test_a_text_without_phrases_is_counted_as_it_is(store, client, caplog):
    caplog.set_level("INFO", "covec")
    count(["a B c"], store=store, find_phrases=True, min_count=1, client=client)
    assert stored_capitals(store) == {"b": 1}
    assert "no phrases" in caplog.text


def test_a_word_list_admits_only_its_own_words_and_phrases(tmp_path, store, client):
    vocab = write(tmp_path / "vocab", ["New York", "Carbon", "the", "a++"])
    count(sentences(), store=store, find_phrases=True, vocab=vocab, client=client)
    assert {word for word, _ in stored_counts(store)} == {"new_york", "carbon", "the"}
