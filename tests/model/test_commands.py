import json

import numpy as np
import pytest

from covec.server import Server
from handmade import publish, random_arrays


def first_column(result):
    assert result.returncode == 0, result.stderr
    return [line.split()[0] for line in result.stdout.splitlines()[1:]]


def test_lookup_prints_vectors_that_read_back_exactly(covec, store, model):
    key, *values = covec("lookup", store, "Paris").stdout.split()
    assert key == "paris"
    np.testing.assert_array_equal(np.array(values, np.float32), model.vectors[297])
    found = json.loads(covec("lookup", f"{store}@1", "w1", "W2", "--unit", "--json").stdout)
    assert (found["keys"], found["space"]) == (["w1", "w2"], model.space)
    assert np.linalg.norm(found["vectors"], axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    "command",
    [("lookup", "w1"), ("neighbors",), ("analogy", "w1", "w2"), ("similarity", "w1")],
    ids=lambda command: command[0],
)
def test_an_unknown_word_is_one_line_with_suggestions(covec, store, command):
    result = covec(command[0], store, *command[1:], "parsi")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == "covec: 'parsi' is not in the vocabulary; did you mean 'paris'?\n"


def test_searches_pass_their_options_on(covec, store, model, tmp_path):
    expected = model.neighbors(["w1", "w2"], 4, negative=["w3"], exclude=["w9"], min_count=900)
    flags = "-k", 4, "--negative", "w3", "--exclude", "w9", "--min-count", 900
    assert first_column(covec("neighbors", store, "w1", "w2", *flags)) == [h.word for h in expected]

    (tmp_path / "among.txt").write_bytes(b"\xef\xbb\xbfw10\r\nParis\r\n")
    flags = "--method", "gauge-free", "--among", "w5", "--among-file", tmp_path / "among.txt"
    reply = json.loads(covec("analogy", store, "w1", "w2", "w3", *flags, "--json").stdout)
    hits = model.analogy("w1", "w2", "w3", method="gauge-free", among=["w5", "w10", "paris"])
    assert [(hit["word"], hit["defect"]) for hit in reply["hits"]] == [
        (hit.word, hit.defect) for hit in hits
    ]


def test_similarity_embed_and_info(covec, store, model):
    cosine = float(covec("similarity", store, "w1", "w2").stdout)
    assert cosine == pytest.approx(model.similarity("w1", "w2"), abs=1e-6)
    result = covec("embed", store, "W1, w2!", "zzzz")
    vectors = np.loadtxt(result.stdout.splitlines(), np.float32)
    np.testing.assert_array_equal(vectors, model.embed(["w1 w2", ""]).vectors)
    assert "text 2 has no known word" in result.stderr
    assert json.loads(covec("info", store, "--json").stdout) == model.info()
    assert {"imbalance", "centring", "methods"} <= set(first_column(covec("info", store)))


def test_infer_reads_sentences_as_people_save_them(covec, tmp_path):
    arrays = random_arrays(4, 3) | dict.fromkeys(["row_sums", "column_sums"], np.full(4, 9.0))
    settings = {"window": 5, "objective": "smoothed", "gamma": 0.5, "ridge": 1.0}
    tokenizer = {"kind": "whitespace", "keep_case": True, "phrases": []}
    store, file = tmp_path / "store", tmp_path / "sentences.txt"
    publish(store, ["a", "b", "é", "d"], arrays, settings=settings, tokenizer=tokenizer)

    def infer(content, *flags):
        file.write_bytes(content)
        return covec("infer", store, "x", file, *flags)

    clean = infer("a x é\nd b x\n".encode(), "--json").stdout
    assert (json.loads(clean)["occurrences"], json.loads(clean)["contexts"]) == (2, 4)
    assert infer("\ufeffa x é\r\n\r\nd b x".encode(), "--json").stdout == clean
    legacy = "a x é\rd b x".encode("cp1252")
    assert infer(legacy, "--json", "--encoding", "cp1252").stdout == clean
    refused = infer(legacy)
    assert refused.returncode == 2
    assert "--encoding" in refused.stderr
    assert len(first_column(infer(b"a x b", "-k", 3))) == 3


def test_words_cannot_drive_the_terminal(covec, tmp_path):
    publish(tmp_path, ["a", "\x1b[2J\nb"], random_arrays(2, 2))
    for result in (covec("neighbors", tmp_path, "a"), covec("lookup", tmp_path, "\x1b[2J\nb")):
        assert "\\x1b[2J\\nb" in result.stdout


def test_an_unexpected_space_fails_the_check(covec, store, model):
    assert covec("lookup", store, "w1", "--expected-space", model.space).returncode == 0
    assert covec("lookup", store, "w1", "--expected-space", "other").returncode == 4


def test_a_server_as_target_gives_the_same_output(covec, store, tmp_path, monkeypatch):
    monkeypatch.setenv("COVEC_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("COVEC_TOKEN", raising=False)
    commands = [
        ("lookup", "Paris", "w1", "--json"),
        ("lookup", "parsi"),
        ("neighbors", "w1", "w2", "--negative", "w3", "--exclude", "w4"),
        ("analogy", "w1", "w2", "w3", "--method", "gauge-free"),
        ("similarity", "w1", "w2"),
        ("embed", "w1 w2", "--json"),
        ("info",),
    ]
    with Server([store], port=0, metrics_port=0) as server:
        for command, *arguments in commands:
            local = covec(command, store, *arguments)
            remote = covec(command, f"grpc://{server.address}", *arguments)
            assert remote.returncode == local.returncode
            assert remote.stdout == local.stdout
            assert local.stderr in remote.stderr
