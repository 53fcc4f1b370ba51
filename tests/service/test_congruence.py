"""The same queries through Model, both clients and HTTP give the same answers and errors."""

import asyncio
import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covec.client import AsyncClient, Client
from covec.contract.errors import CovecError
from covec.model import Model
from covec.server import Server
from covec.v1 import limits
from handmade import publish, random_arrays
from service.congruence import agreed, outcomes_of, plain

VECTOR = np.linspace(-1, 1, 8, dtype=np.float32)
TRIPLES = [("paris", "france", "rome"), ("paris", "zzz", "rome"), ("w1", "w2", "W3")]
MANY = [f"w{i % 310}" for i in range(2 * limits.LOOKUP_WORDS + 1)]

ANSWERED = {
    "lookup": lambda m: m.lookup(["paris", "zzz", "PARIS", "cafe\u0301", "東京", "", "a b"]),
    "lookup nothing": lambda m: m.lookup([]),
    "lookup unit": lambda m: m.lookup(iter(["rome", "zzz"]), unit=True),
    "lookup spelling": lambda m: m.lookup(["parisian", "zzz", "paris"], spelling=True),
    "lookup in parts": lambda m: m.lookup(MANY),
    "lookup past the message limit": lambda m: m.lookup(["x" * 1000] * 4300 + ["paris"]),
    "neighbors": lambda m: m.neighbors("Paris"),
    "neighbors all": lambda m: m.neighbors("paris", 1000),
    "neighbors of words": lambda m: m.neighbors(["paris", "rome"], 3, negative=["w1"], exact=True),
    "neighbors of a vector": lambda m: m.neighbors(VECTOR, negative=["w1"]),
    "neighbors of a list": lambda m: m.neighbors([1, 2, 3, 4, 5, 6, 7, 8]),
    "neighbors among": lambda m: m.neighbors("paris", among={"w1", "w2", "zzz"}, exclude=["w2"]),
    "neighbors among none": lambda m: m.neighbors("paris", among=[]),
    "neighbors in a set": lambda m: m.neighbors("w1", among_set="cities", exclude=["rome"]),
    "neighbors common": lambda m: m.neighbors("paris", min_count=1480),
    "neighbors spelling": lambda m: m.neighbors("parisian", spelling=True),
    "neighbors batch": lambda m: m.neighbors_batch(
        ["paris", "zzz", VECTOR, ["w1", "w2"]], 4, negatives=[[], [], ["w3"], ["yyy"]]
    ),
    "neighbors of a matrix": lambda m: m.neighbors_batch(np.array([VECTOR, -VECTOR])),
    "neighbors in parts": lambda m: m.neighbors_batch(MANY[:1100], 1),
    "neighbors of nothing": lambda m: m.neighbors_batch([]),
    "3cosadd": lambda m: m.analogy("paris", "france", "rome"),
    "3cosmul": lambda m: m.analogy("paris", "france", "rome", 3, method="3cosmul"),
    "gauge-free": lambda m: m.analogy("w1", "w2", "w3", method="gauge-free", among=["w4", "w5"]),
    "analogy spelling": lambda m: m.analogy("parisian", "france", "rome", spelling=True),
    "analogy batch": lambda m: m.analogy_batch(TRIPLES, 2, method="gauge-free"),
    "predict": lambda m: m.predict(["w1", "zzz", 7, "W2"], 3),
    "predict for a stranger": lambda m: m.predict([], 3, exclude=["paris"]),
    "predict in parts": lambda m: m.predict_batch([["w1"], [1.5], "w2", ["zzz"]] * 600, 1),
    "predict with weights": lambda m: m.predict({"w1": 5, "zzz": 2, "w2": 0, "w3": 0.5}, 3),
    "predict with exclusions": lambda m: m.predict_batch(
        [[("w1", 2), "w2"], [], [("w1", -1)], ["w1"]], 3, excludes=[["w9"], ["paris"], [], "w2"]
    ),
    "several sets": lambda m: m.predict(["w9"], among_set=["cities", "few"]),
    "sets to leave out": lambda m: m.neighbors("w9", among_set="few", exclude_set=["cities"]),
    "half an emoji": lambda m: m.embed(["paris \ud83c", "rome"], pooling="weighted"),
    "half an emoji for a word": lambda m: m.lookup(["\ud83c", "rome\ud83c", "rome"]),
    "similarity": lambda m: m.similarity("paris", "parisian", spelling=True),
    "similarity batch": lambda m: m.similarity_batch([("w1", "w1"), ("w1", "zzz"), ("w2", "w3")]),
    "embed": lambda m: m.embed(["Paris, France!", "", "zzz parisian"], spelling=True),
    "embed weighted": lambda m: m.embed(["Paris, France!", None, "zzz"], pooling="weighted"),
    "odd triples": lambda m: m.analogy_batch(
        [("w1", "w2"), ("w1", "w1", "w2"), ("w1", 2, "w3"), *TRIPLES], method="gauge-free"
    ),
    "odd pairs": lambda m: m.similarity_batch([("w1",), ("w1", "w2"), ("w1", None)]),
    "odd queries": lambda m: m.neighbors_batch([0 * VECTOR, "w1", [], VECTOR[:3], 7, "w2"]),
    "embed nothing": lambda m: m.embed([]),
    "embed in parts": lambda m: m.embed(MANY[:1100]),
    "infer": lambda m: m.infer("parisian", ["a parisian in rome", "w1 w2 Parisian w3"]),
    "suggest": lambda m: m.suggest("pariss"),
    "info": lambda m: m.info(),
}
REFUSED = {
    "unknown word": lambda m: m.neighbors("zzz"),
    "unknown word in an analogy": lambda m: m.analogy("paris", "zzz", "yyy"),
    "unknown word in a pair": lambda m: m.similarity("paris", "zzz"),
    "one string for a list": lambda m: m.lookup("paris"),
    "one string for a filter": lambda m: m.neighbors("paris", among="rome"),
    "one pair for a list of pairs": lambda m: m.similarity_batch(["w1", "w2"]),
    "one triple for a list of triples": lambda m: m.analogy_batch(["w10", "w11", "w12"]),
    "no word": lambda m: m.similarity("paris", None),
    "empty query": lambda m: m.neighbors([]),
    "one string for a history": lambda m: m.predict("w1"),
    "one history for a list of them": lambda m: m.predict_batch(["w1", "w2"]),
    "no such set": lambda m: m.neighbors("w1", among_set="towns"),
    "no name for a set": lambda m: m.predict(["w1"], among_set=""),
    "no such set to leave out": lambda m: m.predict(["w1"], exclude_set=["few", "towns"]),
    "ids for a set": lambda m: m.predict(["w1"], among_set=[1, 2]),
    "a word for a weight": lambda m: m.predict({"w1": "buy"}),
    "too few exclusions": lambda m: m.predict_batch([["w1"], ["w2"]], excludes=[[]]),
    "no such horizon": lambda m: m.predict(["w1"], horizon="soon"),
    "no documents": lambda m: m.search("paris"),
    "short vector": lambda m: m.neighbors(VECTOR[:3]),
    "zero vector": lambda m: m.neighbors(0 * VECTOR),
    "nan": lambda m: m.neighbors(np.nan * VECTOR),
    "negative count": lambda m: m.neighbors("paris", min_count=-1),
    "no relation": lambda m: m.analogy("w1", "w1", "w2", method="gauge-free"),
    "no such pooling": lambda m: m.embed(["paris"], pooling="max"),
    "no evidence": lambda m: m.infer("zzz", ["paris rome"]),
}
REFUSED_IN_OTHER_WORDS = {
    "k of 0": lambda m: m.neighbors("paris", 0),
    "fractional k": lambda m: m.neighbors("paris", 2.5),
    "no such method": lambda m: m.analogy("w1", "w2", "w3", method="guess"),
    "a fraction for a word": lambda m: m.lookup([7.5]),
    "a matrix for a vector": lambda m: m.neighbors(np.array([VECTOR, VECTOR])),
    "too few negatives": lambda m: m.neighbors_batch(["w1", "w2"], negatives=[[]]),
}


@pytest.fixture(scope="module")
def outcomes(store, server):
    return outcomes_of(store, server, "full")


@pytest.mark.parametrize("name", ANSWERED | REFUSED)
def test_answers_and_errors_agree(name, outcomes):
    local = agreed(outcomes((ANSWERED | REFUSED)[name]))
    assert isinstance(local, CovecError) == (name in REFUSED), local


def few(items):
    return st.lists(items, max_size=4)


def calls(*arguments, **options):
    return st.tuples(st.tuples(*arguments), st.fixed_dictionaries({}, optional=options))


flag = st.booleans()
known = st.sampled_from(["paris", "ROME", "cafe\u0301", "東京", "parisian", "w1", "w2", "w3"])
word = st.one_of(known, known, known, st.text(max_size=5))
text = few(word).map(" ".join)
vector = st.lists(st.floats(-1e6, 1e6, width=32), min_size=7, max_size=8).map(np.float32)
query = word | few(word) | vector
scope = {
    "k": st.integers(1, 5),
    "among": st.none() | few(word),
    "among_set": st.sampled_from([None, "cities", ["few", "cities"]]),
    "exclude_set": st.sampled_from([None, "few", ["few", "cities"]]),
    "exclude": few(word),
    "min_count": st.integers(0, 1500),
    "exact": flag,
}
method = st.sampled_from(["3cosadd", "3cosmul", "gauge-free"])
QUERIES = {
    "lookup": calls(few(word), unit=flag, spelling=flag),
    "neighbors": calls(query, negative=few(word), spelling=flag, **scope),
    "neighbors_batch": calls(few(query), spelling=flag, **scope),
    "analogy": calls(word, word, word, method=method, spelling=flag, **scope),
    "analogy_batch": calls(few(st.tuples(word, word, word)), method=method, **scope),
    "predict": calls(
        few(word) | st.dictionaries(word, st.floats(0, 9), max_size=3), keep_seen=flag, **scope
    ),
    "predict_batch": calls(few(few(word)), keep_seen=flag, **scope),
    "similarity": calls(word, word, spelling=flag),
    "similarity_batch": calls(few(st.tuples(word, word)), spelling=flag),
    "embed": calls(few(text), pooling=st.sampled_from(["mean", "weighted"]), spelling=flag),
    "infer": calls(word, st.lists(text, min_size=1, max_size=4)),
    "suggest": calls(word),
    "info": calls(),
}


@pytest.mark.parametrize("name", QUERIES)
@settings(max_examples=20)
@given(st.data())
def test_any_query_gets_one_answer(name, outcomes, data):
    arguments, options = data.draw(QUERIES[name])
    agreed(outcomes(lambda m: getattr(m, name)(*arguments, **options)))


@pytest.mark.parametrize("name", REFUSED_IN_OTHER_WORDS)
def test_kinds_of_error_agree(name, outcomes):
    assert all(isinstance(error, ValueError) for error in outcomes(REFUSED_IN_OTHER_WORDS[name]))


@pytest.mark.parametrize("remote", [Client, AsyncClient])
def test_signatures_agree(remote):
    def parameters(method):
        found = list(inspect.signature(method).parameters.values())[1:]
        return [(parameter.name, parameter.kind, parameter.default) for parameter in found]

    shared = [name for name in vars(remote) if name[0] != "_" and hasattr(Model, name)]
    assert set(shared) == {*QUERIES, "search", "search_batch"}
    for name in shared:
        assert parameters(getattr(remote, name)) == parameters(getattr(Model, name)), name


def test_a_stream_of_searches_answers_as_a_batch_does(server, client):
    queries = ["paris", "zzz", VECTOR, 7, 0 * VECTOR, ["w1", "w2"]] * 5

    async def gather(given):
        async with AsyncClient(server.address) as remote:
            return [hits async for hits in remote.neighbors_stream(given, 3, exclude=["w5"])]

    expected = plain(client.neighbors_batch(queries, 3, exclude=["w5"]))
    assert plain(list(client.neighbors_stream(iter(queries), 3, exclude=["w5"]))) == expected
    assert plain(asyncio.run(gather(queries))) == expected
    assert list(client.neighbors_stream([])) == asyncio.run(gather([])) == []
    with pytest.raises(CovecError, match="k must be"):
        list(client.neighbors_stream(queries, 0))
    with pytest.raises(ZeroDivisionError):  # the caller's own error is not lost
        list(client.neighbors_stream(f"w{1 // n}" for n in (1, 0)))


def test_the_stream_is_the_whole_vocabulary(tmp_path):
    words, arrays = [f"w{i}" for i in range(1300)], random_arrays(1300, 8)
    publish(tmp_path, words, arrays)

    async def gather(address):
        async with AsyncClient(address) as remote:
            return [rows async for rows in remote.vocabulary(unit=True)]

    with Server([tmp_path], port=0) as server, Client(server.address) as remote:
        parts, bare = list(remote.vocabulary()), list(remote.vocabulary(words_only=True))
        unit = np.vstack([rows.vectors for rows in asyncio.run(gather(server.address))])
    assert len(parts) > 1
    assert [word for rows in bare for word in rows.words] == words
    assert {rows.vectors.shape[1] for rows in bare} == {0}
    assert np.array_equal(np.vstack([rows.vectors for rows in parts]), arrays["vectors"])
    assert np.array_equal(np.hstack([rows.counts for rows in parts]), arrays["counts"])
    assert np.allclose(unit * np.linalg.norm(arrays["vectors"], axis=1)[:, None], arrays["vectors"])
