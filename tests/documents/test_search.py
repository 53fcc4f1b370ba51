import csv
import json

import numpy as np
import pytest

from collections_of_documents import TOPICS, ids_of, planted
from covec.contract.errors import BadInputError, NotFoundError
from covec.model import Model
from covec.model.documents import embedding, ranking
from covec.store.sets import write_set
from covec.store.versions import open_target
from handmade import publish, random_arrays

DOCUMENTS = planted()


def test_vectors_find_documents_that_lack_the_word(model):
    having = [id for id, text in DOCUMENTS.items() if "automobile" in text]
    assert sorted(ids_of(model.search("automobiles", 200, method="words"))) == sorted(having)
    for method in ("vectors", "hybrid"):
        found = ids_of(model.search("automobiles", 50, method=method))
        assert sum(id.startswith("cars-") for id in found) >= 45 > len(having) + 10


def test_a_code_finds_its_document_first(model):
    for number, (id, text) in enumerate(DOCUMENTS.items()):
        hit = model.search(f"CODE{number}", 1)[0]
        assert (hit.id, hit.text) == (id, text)


def test_a_term_without_a_vector_is_still_found(index):
    model = index(list(DOCUMENTS.values()), max_vocab=70)
    assert len(model) == 70
    assert ids_of(model.search("code17")) == ["18"]
    assert ids_of(model.search("code17 orbit"))[0] == "18"
    assert model.search("code17", method="vectors") == []


@pytest.mark.parametrize(("query", "unknown"), [("the zebra", ["zebra"]), ("the", []), ("", [])])
def test_a_query_without_a_known_word_has_no_hits(model, query, unknown):
    hits = model.search(query)
    assert (hits, hits.unknown) == ([], unknown)


def test_the_vectors_method_is_the_cosine_of_embeddings(model):
    embedded = model.embed(["a telescope", *DOCUMENTS.values()])
    np.testing.assert_allclose(np.linalg.norm(embedded.vectors, axis=1), 1, atol=1e-6)
    cosines = dict(zip(DOCUMENTS, embedded.vectors[1:] @ embedded.vectors[0], strict=True))
    for hit in model.search("a telescope", 200, method="vectors"):
        assert hit.score == pytest.approx(cosines[hit.id], abs=1e-3)


def test_embed_counts_known_tokens_and_gives_zeros_for_none(model):
    embedded = model.embed(["the stars zebra", "zebra", None])
    assert embedded.tokens.tolist() == [3, 1, 0]
    assert embedded.known.tolist() == [1, 0, 0]
    assert embedded.vectors.any(axis=1).tolist() == embedded.found.tolist() == [True, False, False]


def test_a_long_text_is_embedded_in_pieces_as_it_is_whole(model, monkeypatch):
    texts = ["comet", " ".join(DOCUMENTS.values()), "", "rye zebra"]
    whole = model.embed(texts)
    monkeypatch.setattr(embedding, "BATCH_LENGTH", 600)
    pieces = model.embed(texts)
    for name in ("vectors", "tokens", "known"):
        np.testing.assert_array_equal(getattr(pieces, name), getattr(whole, name))


def test_like_gives_others_of_the_topic(model):
    found = ids_of(model.search(like="law-3", k=20))
    assert "law-3" not in found
    assert [id.partition("-")[0] for id in found] == ["law"] * 20
    with pytest.raises(NotFoundError, match="no document with the id 'law'"):
        model.search(like="law")


@pytest.mark.parametrize("method", ["words", "vectors"])
def test_a_filter_keeps_the_order_and_the_scores(copy, method):
    model, allowed = Model.open(copy), list(DOCUMENTS)[::7]
    write_set(copy, "some", allowed)
    expected = [
        hit for hit in model.search("yeast court", 200, method=method) if hit.id in allowed
    ][:10]
    found = model.search("yeast court", among_set="some", method=method)
    assert ids_of(found) == ids_of(expected)
    assert [hit.score for hit in found] == pytest.approx([hit.score for hit in expected])


def test_fewer_hits_are_the_first_of_more(model):
    many = model.search("yeast court", 100)
    assert [hit.score for hit in many] == sorted((hit.score for hit in many), reverse=True)
    assert model.search("yeast court", 3) == many[:3]
    assert set(ids_of(model.search("yeast court", among=["law-3", "cars-0"]))) == {
        "law-3",
        "cars-0",
    }


def test_a_long_document_is_named_once_with_its_best_passage(index):
    sections = [f"# {name}\n\n{words} é\n\n" for name, words in TOPICS.items()]
    long = "".join(sections)
    model = index([{"id": "long", "text": long}, {"id": "x", "text": "yeast"}], passage_length=100)
    assert ids_of(model.search("galaxy judge engine")) == ["long", "x"]
    hit = model.search("galaxy")[0]
    assert (hit.text, hit.passage) == (sections[2], 2)
    assert long[hit.start :].startswith(hit.text)


def test_mapped_arrays_give_the_same_hits(trained, model):
    for _ in ("written", "reused"):
        mapped = Model(open_target(trained), mapped=True)
        assert mapped.search("rye bread") == model.search("rye bread")


def test_an_index_finds_nearly_what_exact_search_does(index, monkeypatch):
    monkeypatch.setattr(ranking, "EXACT_BELOW", 1000)
    monkeypatch.setattr(ranking, "_WORD_CANDIDATES", 64)
    documents = planted(3000)
    model = index(list(documents.values()), max_vocab=70)
    model.warm()
    assert model.info()["documents"]["index"] == "ivf"
    queries = [" ".join(text.split()[4:10]) for text in list(documents.values())[:50]]
    for method in ("hybrid", "vectors"):
        found, exact = (model.search_batch(queries, method=method, exact=e) for e in (False, True))
        shared = [len({*ids_of(a)} & {*ids_of(b)}) for a, b in zip(found, exact, strict=True)]
        assert np.mean(shared) >= 9.7


def test_a_model_of_words_says_how_to_get_one_of_documents(store):
    publish(store, ["a", "b"], random_arrays(2, 4))
    with pytest.raises(BadInputError, match="--kind documents"):
        Model.open(store).search("a")


def test_the_command_prints_hits_and_names_unknown_words(covec, trained):
    run = covec("search", trained, "code5", "zebra", "-k", 2)
    assert run.stdout.splitlines()[1].startswith("bread-5 ")
    assert "no document has 'zebra'" in run.stderr
    hit = json.loads(covec("search", trained, "code5", "--json").stdout)["hits"][0]
    assert (hit["id"], hit["text"]) == ("bread-5", DOCUMENTS["bread-5"])
    assert covec("search", trained, "--like", "nothing").returncode == 2
    assert covec("search", trained).returncode == 2


def test_the_command_answers_a_file_of_queries(covec, trained, tmp_path):
    (queries := tmp_path / "queries.txt").write_text("code1\n\nzebra\ncode2\n")
    (ids := tmp_path / "ids.txt").write_text("bread-1\nstars-2\n")
    command = "search", trained, "--file", queries, "-k", 1, "--among-file", ids
    assert covec(*command).stdout == "1\tbread-1\n3\n4\tstars-2\n"
    assert [each["query"] for each in json.loads(covec(*command, "--json").stdout)] == list("134")
    assert "1 of 3 queries have no hit" in covec(*command, "--out", tmp_path / "hits.csv").stderr
    with (tmp_path / "hits.csv").open() as file:
        rows = [(row["query"], row["rank"], row["id"]) for row in csv.DictReader(file)]
    assert rows == [("1", "1", "bread-1"), ("3", "", ""), ("4", "1", "stars-2")]
