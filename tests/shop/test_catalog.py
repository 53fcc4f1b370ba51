import json
import shutil

import numpy as np
import pandas as pd
import pytest

from covec.contract.errors import BadInputError
from covec.events.catalogs import read_catalog
from covec.io.files import open_file
from covec.io.tables import read_columns
from covec.model.items.catalog import Catalog
from covec.settings.events import CatalogLayout
from covec.store.versions import open_target
from covec.train import train, update


def words(hits):
    return [hit.word for hit in hits]


def described(path, **layout):
    with open_file(path) as file:
        table = read_catalog(path.name, read_columns(file, {}), CatalogLayout(**layout))
    names = np.array(table.attributes.to_pylist(), object)
    rows = np.split(table.attribute_ids, table.starts[1:-1])
    titles = table.titles.to_pylist() if table.titles else [None] * len(rows)
    return {
        item: (title, sorted(names[row]))
        for item, title, row in zip(table.ids.to_pylist(), titles, rows, strict=True)
    }


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_catalogue_gives_titles_and_the_values_that_items_share(tmp_path, suffix):
    table = pd.DataFrame(
        {
            "id": [1, 2, 3, 2],
            "Name": ["Green tea", "Black TEA", None, "A second row"],
            "tags": [["hot", "loose"], ["Hot"], [], ["loose", "rare"]],
            "price": [2.5, 2.5, 3.0, 2.5],
        }
    )
    path = tmp_path / f"items.{suffix}"
    if suffix == "csv":
        table.assign(tags=table.tags.str.join(" | ")).to_csv(path, index=False)
    elif suffix == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_parquet(path)
    shared = ["Name\ttea", "tags\tHot", "tags\tloose"]
    assert described(path) == {
        "1": ("Green tea", shared),
        "2": ("Black TEA", shared),
        "3": ("", []),
    }
    assert described(path, catalog_columns=["price"])["1"] == ("Green tea", ["price\t2.5"])
    with pytest.raises(BadInputError, match="no column 'sku'; choose with --catalog-id"):
        described(path, catalog_id="sku")


def test_a_frames_row_numbers_are_not_taken_for_ids(tmp_path):
    path = tmp_path / "items.csv"
    pd.DataFrame({"id": [1, 2], "title": ["Tea", "Jug"]}).to_csv(path)
    with pytest.raises(BadInputError, match=r"has no name.*--catalog-id"):
        described(path)
    assert described(path, catalog_id="id") == {"1": ("Tea", []), "2": ("Jug", [])}
    assert described(path, catalog_id=1) == {"0": ("Tea", []), "1": ("Jug", [])}


def test_a_few_titles_without_spaces_are_split_among_many_others(tmp_path):
    titles = [*(f"Item{n}" for n in range(1000)), "红色手机", "黑色手机"]
    pd.DataFrame({"title": titles}).to_csv(tmp_path / "items.csv", index_label="id")
    assert described(tmp_path / "items.csv")["1001"] == ("黑色手机", ["title\t手机"])


def test_new_items_are_predicted_and_asked_about_like_their_kind(shop):
    model, new = shop.model, ["odd-new", "tea-new", "tools-new"]
    catalog = Catalog(open_target(shop.store))
    assert np.array(model.words)[catalog.is_new].tolist() == new
    assert catalog.row(model.words.index("tea-new")) == {"aisle": ["tea"]}
    for aisle in ("tea", "tools"):
        (hit,) = model.predict([f"{aisle}-1"], k=1, among=new)
        assert (hit.word, hit.count, hit.title[:4]) == (f"{aisle}-new", 0, "Item")
        for hits in model.predict([f"{aisle}-new"], k=5), model.neighbors(f"{aisle}-new", k=5):
            assert {word.split("-")[0] for word in words(hits)} - {"toys"} == {aisle}
    assert model.predict(["odd-new"]).popular  # nothing is known of it


def test_a_catalogue_changes_no_factor_and_an_update_replaces_it_without_sweeps(
    shop, client, tmp_path
):
    store = tmp_path / "store"
    plain = shop.train(shop.folder / "log.csv", store)
    assert plain.predict(["tea-1"])[0].title is None
    added = update(store=store, client=client, catalog=shop.folder / "items.csv")
    assert "sweeps" not in added.info()["training"]["seconds"]
    assert added.space == plain.space
    before, after, together = map(open_target, (f"{store}@1", store, shop.store))
    assert all(after.arrays[name].hash == ref.hash for name, ref in together.arrays.items())
    assert all(np.array_equal(before.read(n), after.read(n)[: len(plain)]) for n in "WC")
    assert update(store=store, client=client, catalog=shop.folder / "items.csv").version == 2

    frame = shop.make_catalog("books-new").set_index("sku")
    replaced = update(store=store, client=client, catalog=frame)
    assert replaced.words[len(plain) :] == ["books-new"]


def test_an_update_keeps_the_catalogue_and_a_new_item_earns_its_own_vector(shop, client, tmp_path):
    store = shutil.copytree(shop.store, tmp_path / "store")
    day = pd.DataFrame({"user": "u0", "item": ["tea-1", "tea-new"], "time": shop.log.time.max()})
    model = update(day, store=store, client=client)
    assert model.counts[model.words.index("tea-new")] == 1
    assert model.words[-2:] == ["odd-new", "tools-new"]
    assert model.predict(["tea-1"], among=["tea-new"])[0].title == "Item48 x48"
    version = open_target(store)  # one event is too few to do without the catalogue
    assert version.arrays["rare_contexts"].length == 3
    assert not np.allclose(version.read("vectors")[-3], version.read("W")[-3])


def test_the_next_catalogue_is_read_like_the_last(shop, client, tmp_path):
    store, path = shutil.copytree(shop.store, tmp_path / "store"), tmp_path / "items.csv"
    layout = {"catalog_header": "row,sku,label,a,b", "catalog_id": "sku", "catalog_title": "label"}
    for new, given in (("tea-new", layout), ("toys-new", {})):
        shop.make_catalog(new).to_csv(path, header=False)
        model = update(store=store, client=client, catalog=path, **given)
        titles = {hit.word: hit.title for hit in model.predict([], among=["tea-0", new])}
        assert titles == {"tea-0": "Item0 x0", new: "Item48 x48"}


def test_a_catalogue_that_cannot_apply_is_refused(shop, client, tmp_path):
    store, items = shutil.copytree(shop.store, tmp_path / "store"), shop.folder / "items.csv"
    with pytest.raises(BadInputError, match=r"none of the log's items: it has 'Item0 x0'"):
        update(store=store, client=client, catalog=items, catalog_id="title")
    with pytest.raises(BadInputError, match="--catalog-id needs --catalog"):
        update(store=store, client=client, catalog_id="sku")
    with pytest.raises(BadInputError, match="--catalog applies to an event log"):
        train([["a", "b"]], store=tmp_path / "text", client=client, catalog=items)


def test_the_command_gives_titles_and_reasons_one_by_one_and_in_bulk(shop, covec, tmp_path):
    asked = "predict", shop.store, "--explain", "-k", 1
    weighed = "tea-1", "tools-5", "--item-weights", "20,1"
    (hit,) = json.loads(covec(*asked, *weighed, "--json").stdout)["hits"]
    assert (hit["word"], hit["title"], hit["because"]) == ("tea-2", "Item2 x2", ["tea-1"])
    covec(
        *asked, "--file", shop.folder / "log.csv", "--horizon", "later", "--out", tmp_path / "o.csv"
    )
    rows = pd.read_csv(tmp_path / "o.csv")
    assert len(rows) == 400
    assert rows.title.str.startswith("Item").all()
    assert rows.because.notna().mean() > 0.5
