"""Named sets: written apart from versions, followed by open models, and kept to in any search."""

import json
import threading
from itertools import count

import numpy as np
import pytest

from clusters import until
from covec.contract.errors import BadInputError, NotFoundError
from covec.model import Model, named_sets, tables
from covec.store.files import unique_name
from covec.store.sets import list_sets, remove_set, write_set
from handmade import publish, random_arrays

AS_WRITTEN = {"kind": "whitespace", "keep_case": True, "phrases": []}
ITEMS = ["007", "7", "SKU", "SKU 12", "a1", "A1", "9" * 19, '"q', *(f"i{n}" for n in range(1492))]


def publish_items(store, items=ITEMS):
    arrays = random_arrays(len(items), 8)
    sums = dict.fromkeys(["row_sums", "column_sums"], arrays["counts"].astype(float))
    return publish(store, items, arrays | sums, tokenizer=AS_WRITTEN)


@pytest.fixture
def store(tmp_path):
    publish_items(tmp_path / "shop")
    return tmp_path / "shop"


def words(hits):
    return [hit.word for hit in hits]


def searches(model, **scope):
    ways = "3cosadd", "3cosmul", "gauge-free"
    return [
        model.neighbors("i0", **scope),
        *model.neighbors_batch(["i1", "i2"], **scope),
        *(model.analogy("i0", "i1", "i2", method=way, **scope) for way in ways),
        *model.analogy_batch([("i3", "i1", "i2")], **scope),
        model.predict(["i0", "i100"], **scope),
        *model.predict_batch([["i1"], ["unknown"]], **scope),
    ]


def test_every_search_keeps_to_a_set_and_fills_k(store, monkeypatch):
    monkeypatch.setattr(tables, "EXACT_BELOW", 0)
    model = Model.open(store)
    model._tables.index("cosine", build=True)
    for step in (2, 7, 100):
        chosen = ITEMS[8::step]
        write_set(store, "some", [*chosen, "not yet known"])
        found = searches(model, among_set="some")
        assert all(len(hits) == 10 and set(words(hits)) <= set(chosen) for hits in found)
        assert found == searches(model, among=chosen)

    narrowed = {"among": ITEMS[:700], "exclude": ["i100"], "min_count": 5}
    assert set(words(model.neighbors("i1", among_set="some", **narrowed))) == {
        f"i{n}" for n in (0, 200, 300, 400, 500, 600)
    }
    write_set(store, "some", [])
    assert not any(searches(model, among_set="some"))


def test_ids_stay_text_and_a_set_outlives_versions(store, covec, tmp_path):
    lines = ["007", "SKU 12", "SKU 13", '"a1"', '"q', "9" * 19, "007", ""]
    (tmp_path / "stock.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    written = covec("sets", store, "in stock", tmp_path / "stock.csv", "--json")
    assert [json.loads(written.stdout)[key] for key in ("size", "known")] == [6, 5]
    assert "such as 'SKU 13', are not in version 1" in written.stderr

    def found():
        printed = covec("neighbors", store, "i0", "--among-set", "in stock", "--json")
        return {hit["word"] for hit in json.loads(printed.stdout)["hits"]}

    assert found() == {"007", "SKU 12", "a1", '"q', "9" * 19}
    publish_items(store, ["SKU 13", *reversed(ITEMS[1:])])
    assert covec("prune", store, "--keep", 1, "--tokens").stdout == "Removed version 1\n"
    assert found() == {"SKU 13", "SKU 12", "a1", '"q', "9" * 19}
    assert covec("sets", store, "in stock").stdout.splitlines()[:3] == lines[:3]


def test_names_are_text_and_never_paths(store, covec):
    names = ["../covec", "A", "a", "a/b", "für Kinder"]
    for number, name in enumerate(names):
        write_set(store, name, [7] * 3 + ITEMS[8 : 8 + number])
    listed = json.loads(covec("sets", store, "--json").stdout)
    assert [(each["name"], each["size"]) for each in listed] == [*zip(names, count(1))]
    assert words(Model.open(store).neighbors("i0", among_set="../covec")) == ["7"]
    assert covec("sets", store, "--remove", "a").returncode == 0
    assert [each.name for each in list_sets(store)] == ["../covec", "A", "a/b", "für Kinder"]


def test_mistakes_change_nothing(store, covec, tmp_path):
    write_set(store, "kept", ["7"])
    (empty := tmp_path / "empty.txt").write_text("\n")
    (items := tmp_path / "items.txt").write_text("007\n")
    for arguments in (
        (store, "kept", empty),
        (store, "kept", tmp_path / "absent.txt"),
        (store, "", items),
        (store, "a\nb", items),
        (f"{store}@1", "kept", items),
        (tmp_path / "absent", "kept", items),
        (store, "--remove", "absent"),
        (store, "absent"),
    ):
        refused = covec("sets", *arguments)
        assert (refused.returncode, refused.stderr.count("\n")) == (2, 1), arguments
    with pytest.raises(BadInputError, match="must be a list"):
        write_set(store, "kept", "007")
    with pytest.raises(BadInputError, match="the name of a stored set"):
        Model.open(store).neighbors("i0", among_set=[7.5])
    assert [(each.name, each.items) for each in list_sets(store)] == [("kept", ["7"])]


@pytest.mark.parametrize("is_local", [True, False])
def test_an_open_model_follows_a_set(is_local, tmp_path, monkeypatch):
    monkeypatch.setattr(named_sets, "_REMOTE_SECONDS", 0.01)
    store = tmp_path if is_local else f"memory://{unique_name()}"
    model = Model(publish_items(store))

    def found():
        try:
            return words(model.neighbors("i0", among_set="stock"))
        except NotFoundError:
            return None

    assert found() is None
    for items in (["i1"], ["i2"], None, ["i3"]):
        write_set(store, "stock", items) if items else remove_set(store, "stock")
        until(lambda items=items: found() == items, seconds=0 if is_local else 30)


def test_a_damaged_set_is_named_and_an_open_model_keeps_the_last_one(store, caplog):
    write_set(store, "stock", ["i1"])
    (model := Model.open(store)).neighbors("i0", among_set="stock")
    next(store.glob("sets/*")).write_text("{}")
    assert words(model.neighbors("i0", among_set="stock")) == ["i1"]
    assert "as it was last read" in caplog.text
    with pytest.raises(Exception, match=r"sets/.* is damaged"):
        Model.open(store).neighbors("i0", among_set="stock")


def test_searches_see_one_whole_set_while_it_is_replaced(store):
    halves, model = (ITEMS[8:20], ITEMS[20:32]), Model.open(store)
    write_set(store, "stock", halves[0])
    writer = threading.Thread(
        target=lambda: [write_set(store, "stock", halves[turn % 2]) for turn in range(20)]
    )
    writer.start()
    while writer.is_alive():
        hits = model.neighbors(np.ones(8), k=30, among_set="stock")
        assert set(words(hits)) in map(set, halves)
