"""Queries of a shop's model, whose ids are numbers, alike on every transport."""

import inspect

import numpy as np
import pytest

from covec.client import AsyncClient, Client
from covec.contract.errors import UnknownWordError
from covec.contract.scope import Filters
from covec.model import Model
from covec.server import Server
from covec.store.arrays import TEXT
from covec.store.sets import write_set
from handmade import publish, random_arrays
from over_http import fetch
from service.congruence import agreed, outcomes_of

IDS, DIM = range(10, 60), 4
VERBATIM = {"kind": "whitespace", "keep_case": True, "phrases": []}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("stores") / "shop.covec"
    titles = np.array(["" if item == 11 else f"Mug {item}" for item in IDS], TEXT)
    arrays = random_arrays(len(IDS), DIM) | {"titles": titles}
    settings = {"kind": "sequences", "scoring": {"next": {}, "later": {"popularity": 9.0}}}
    publish(path, list(map(str, IDS)), arrays, tokenizer=VERBATIM, settings=settings)
    write_set(path, "stock", range(10, 40))
    write_set(path, "mugs", range(30, 60))
    write_set(path, "recalled", range(10, 36))
    return path


@pytest.fixture(scope="module")
def shop_server(shop):
    with Server([shop], port=0, http_port=0) as server:
        yield server


@pytest.fixture(scope="module")
def ask(shop, shop_server):
    outcomes = outcomes_of(shop, shop_server, "shop")
    return lambda query: agreed(outcomes(query))


def items(hits):
    return [int(hit.word) for hit in hits]


@pytest.mark.parametrize(
    "query",
    [
        lambda m, key: m.neighbors(key(12), negative=[key(13)], exclude=[key(14)]),
        lambda m, key: m.neighbors([key(12), "13"], among=map(key, range(20, 25))),
        lambda m, key: m.neighbors([key(item) for item in IDS[:DIM]]),  # as many as a vector has
        lambda m, key: m.neighbors_batch([key(12), key(13)]),
        lambda m, key: m.analogy(key(12), key(13), key(14)),
        lambda m, key: m.similarity(key(12), key(13)),
        lambda m, key: m.predict({key(12): 5, key(13): 1}),
    ],
)
@pytest.mark.parametrize("integer", [int, np.int64])
def test_an_integer_is_an_id_in_every_query(query, integer, ask):
    answer = ask(lambda m: query(m, integer))
    assert not isinstance(answer, Exception)
    assert answer == ask(lambda m: query(m, str))


def test_integers_are_looked_up(ask, shop, shop_server):
    assert ask(lambda m: m.lookup(np.array([12, 7]))).keys == ["12", None]
    model = Model.open(shop)
    assert [key in model for key in (12, np.int32(12), 7, True, None)] == [1, 1, 0, 0, 0]
    url = f"{shop_server.http_url}/v1/models/shop"
    assert fetch(f"{url}/lookup", {"words": [12, "13"]}).json["keys"] == ["12", "13"]
    asked = {"histories": [{"items": [12], "exclude": [30]}], "filter": {"among": {"words": [30]}}}
    (result,) = fetch(f"{url}/predict", asked).json["results"]
    assert (result["keys"], result["hits"]) == (["12"], [])


def test_integers_are_a_vector_only_where_they_cannot_be_ids(ask):
    assert isinstance(ask(lambda m: m.neighbors([12, 13, 14, 7])), UnknownWordError)
    assert ask(lambda m: m.neighbors(np.array([12, 13, 14, 15]))).keys == ["12", "13", "14", "15"]
    as_floats = ask(lambda m: m.neighbors([12.0, -3.0, 0.0, 5.0]))
    assert items(ask(lambda m: m.neighbors([12, -3, 0, 5]))) == items(as_floats)
    one_hot = ask(lambda m: m.neighbors([0.0, 1.0, 0.0, 0.0]))
    assert items(ask(lambda m: m.neighbors([0, 1, 0, 0]))) == items(one_hot)


def test_ids_of_imported_items_are_not_taken_for_a_vector(tmp_path):
    publish(tmp_path / "a", list(map(str, IDS)), random_arrays(len(IDS), DIM))
    model = Model.open(tmp_path / "a")
    assert model.neighbors([12, 13, 12, 14]).keys == ["12", "13", "12", "14"]
    with pytest.raises(UnknownWordError):
        model.neighbors([12, 13, 14, 7])


@pytest.mark.parametrize("owner", [Model, Client, AsyncClient])
def test_help_shows_the_filters_by_name(owner):
    for name in "neighbors", "analogy", "predict", "search":
        for method in getattr(owner, name), getattr(owner, f"{name}_batch"):
            defaults = {key: p.default for key, p in inspect.signature(method).parameters.items()}
            assert [defaults[key] for key in Filters.__annotations__] == [
                None,
                None,
                (),
                None,
                0,
                False,
            ]


def test_hits_carry_titles(ask):
    for hits in (
        ask(lambda m: m.neighbors(10, among=[11, 12])),
        ask(lambda m: m.analogy(13, 14, 15, among=[11, 12])),
        ask(lambda m: m.predict([13], among=[11, 12])),
    ):
        assert {hit.word: hit.title for hit in hits} == {"11": None, "12": "Mug 12"}


def test_a_hit_is_in_all_sets_and_in_none_that_is_left_out(ask):
    both = ["stock", "mugs"]
    assert sorted(items(ask(lambda m: m.predict([12], 50, among_set=both)))) == [*range(30, 40)]
    hits = ask(lambda m: m.predict([12], 50, among_set=both, exclude_set="recalled", exclude=[39]))
    assert sorted(items(hits)) == [36, 37, 38]


def test_each_history_has_its_own_exclusions(ask):
    first, second = items(ask(lambda m: m.predict([12], 2)))
    popular = items(ask(lambda m: m.predict([], 2)))
    batch = ask(lambda m: m.predict_batch([[12], [12], []], 1, excludes=[[first], [], popular[:1]]))
    assert list(map(items, batch)) == [[second], [first], popular[1:]]


def test_weights_reach_the_model(ask):
    alone = items(ask(lambda m: m.predict([12], 5, exclude=[13])))
    assert items(ask(lambda m: m.predict({12: 1, 13: 0}, 5))) == alone
    assert items(ask(lambda m: m.predict([12, 13], 5))) != alone


def test_hits_say_which_items_caused_them(ask):
    assert not any(hit.because for hit in ask(lambda m: m.predict([12, 13])))
    hits = ask(lambda m: m.predict([12, 13], 3, explain=True))
    assert hits[0].because
    assert {item for hit in hits for item in hit.because} <= {"12", "13"}


def test_the_horizon_reaches_the_model(ask):
    later = items(ask(lambda m: m.predict([12], 3, horizon="later")))
    assert later != items(ask(lambda m: m.predict([12], 3)))
    assert max(later) < 30  # its weights favour popular items
