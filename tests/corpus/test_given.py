"""Whether a Python corpus is files or texts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from covec.contract.errors import BadInputError
from covec.train import Files, Texts
from covec.train.ingest.given import classify

SENTENCES = ["the cat sat on the mat", "the dog sat on the log"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "old texts").mkdir()
    (tmp_path / "old texts/a").touch()
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "s3://bucket/My Texts/",
        "gs://bucket/my texts",
        "https://example.org/my texts/part one",
        "https://example.org/my texts.gz",
        "old texts/*",
        "old texts/**/a",
        "old text?",
        "old texts",
        "missing.txt",
        "/mnt/Shared Drive/week 1.txt",
        "C:\\My Texts\\a.parquet",
    ],
)
def test_a_url_a_glob_that_matches_or_a_path_is_never_text(name):
    assert classify([name]) == ([name], None)
    assert classify((name, "a.txt")) == ([name, "a.txt"], None)


@pytest.mark.parametrize("corpus", [["My Texts"], ["old txets"], ["my texts/", "Other Texts"]])
def test_a_few_texts_that_may_be_mistyped_paths_get_a_notice(corpus, caplog):
    assert classify(corpus) == ([], corpus)
    assert f"{corpus[0]!r} names no file" in caplog.text and "Files(" in caplog.text


@pytest.mark.parametrize(
    "corpus",
    [
        ["old texts", "old txets"],
        ["old texts/*", *SENTENCES],
        ["s3://bucket/My Texts/", *SENTENCES],
        [Path("my texts"), *SENTENCES],
        iter(["old texts/a"]),
        {"s3://bucket/My Texts/"},
        np.array(["old texts"]),
        pd.Series(["./old texts"]),
    ],
)
def test_a_doubtful_corpus_is_refused_with_the_way_to_say(corpus):
    with pytest.raises(BadInputError, match=r"Files\(.*Texts\("):
        classify(corpus)


@pytest.mark.parametrize(
    "texts",
    [
        SENTENCES,
        ["hello world"],
        ["see https://example.org/a.html", "it fell by 1/2 to 3.50"],
        ["I like Node.js", "it costs 3.50"],
        ["Is it 5 * 3?", "This and/or that.", "See [1] for more"],
        ["https://example.org/a what a day", "so it is"],
        [*SENTENCES * 10, "https://example.org/a", "old texts", "yes"],
        [["old texts"], ["a.txt"]],
        ["data", "...", *SENTENCES, "and so on"],
        ["read it at http://example.org/", "https://example.org is a site"],
        ["see you later :-/", "the code is in src/", "/r/cats is a place", *SENTENCES],
        ["use src/*.py to match them", "is it a*b/c*d or not?"],
        ["he and/or she went home early"],
        ["input/output is slow", "New York City"] * 3,
    ],
)
def test_sentences_stay_sentences(texts):
    for corpus in texts, iter(texts), pd.Series(texts):
        paths, rows = classify(corpus)
        assert (paths, list(rows)) == ([], texts)


@pytest.mark.parametrize("line", ["/home /cart /pay", "http://a.org/1 http://a.org/2", "yes", "."])
def test_an_iterator_may_hold_histories_of_pages_or_single_words(line):
    assert list(classify(iter([line] * 20)).stream) == [line] * 20


def test_the_caller_may_say_which_is_meant():
    assert classify(Files(SENTENCES)) == (SENTENCES, None)
    assert classify(Texts(["old texts", "a.txt"])) == ([], ["old texts", "a.txt"])
    assert classify(Path("old texts").glob("*")) == (["old texts/a"], None)
