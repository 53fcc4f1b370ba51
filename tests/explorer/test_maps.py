import shutil

import numpy as np
import pytest

from covec.model import Model
from covec.store.versions import open_target
from handmade import publish, random_arrays
from topics import SECOND_WEEK, TOPIC_OF, planted


@pytest.fixture
def map_of(tmp_path, monkeypatch):
    from covec.server.explorer.mapping import map_of  # slow to import, so not during collection

    monkeypatch.setenv("COVEC_CACHE_DIR", str(tmp_path / "cache"))
    return map_of


def points(drawn):
    return dict(zip(drawn.words, zip(drawn.x, drawn.y, drawn.clusters, strict=True), strict=True))


def nearest(drawn, word):
    x, y, _ = (at := points(drawn)).pop(word)
    return min(at, key=lambda other: np.hypot(at[other][0] - x, at[other][1] - y))


def test_topics_lie_together_and_share_colours(map_of, stores):
    drawn = map_of(open_target(f"{stores.text}@1"))
    assert all(TOPIC_OF[nearest(drawn, word)] == topic for word, topic in TOPIC_OF.items())
    coloured = {(cluster, TOPIC_OF[word]) for word, (*_, cluster) in points(drawn).items()}
    assert len(coloured) == len(drawn.typical)


def test_an_update_moves_only_the_words_that_changed(map_of, stores, tmp_path):
    files = sorted(stores.text.rglob("*"))
    first, second = (map_of(open_target(f"{stores.text}@{number}")) for number in (1, 2))
    before, after = points(first), points(second)
    assert {word for word in after if after[word] != before.get(word)} == {"blackberry", "kiwi"}
    for word in ("blackberry", "kiwi"):
        assert SECOND_WEEK[nearest(second, word)] == SECOND_WEEK[word]
    assert sorted(stores.text.rglob("*")) == files

    for damaged in (tmp_path / "cache").glob("store-*/maps-*/0*"):
        damaged.write_bytes(b"x")
    assert map_of(open_target(stores.text)) == second


def test_the_map_outlasts_the_version_that_began_it(map_of, stores, tmp_path):
    store = shutil.copytree(stores.text, tmp_path / "pruned.covec")
    before = points(map_of(open_target(f"{store}@1")))
    shutil.rmtree(store / "versions" / "00000001")
    assert points(map_of(open_target(store)))["paris"] == before["paris"]


def test_a_space_that_is_mostly_new_is_laid_out_afresh(map_of, tmp_path):
    few = dict(list(TOPIC_OF.items())[:3])
    map_of(publish(tmp_path / "s", list(few), planted(few), space="s"))
    drawn = map_of(publish(tmp_path / "s", list(TOPIC_OF), planted(TOPIC_OF), space="s"))
    assert all(TOPIC_OF[nearest(drawn, word)] == topic for word, topic in TOPIC_OF.items())


@pytest.mark.parametrize(("size", "dim", "scale"), [(1, 3, 1), (2, 1, 1), (9, 1, 1), (20, 4, 0)])
def test_any_version_has_a_map_even_without_a_cache(map_of, tmp_path, size, dim, scale):
    (tmp_path / "cache").write_text("a file, where a folder cannot be made")
    arrays = {"vectors": scale * random_arrays(size, dim)["vectors"]}
    drawn = map_of(publish(tmp_path / "s", [f"w{i}" for i in range(size)], arrays))
    assert len(drawn.words) == size
    assert np.isfinite([drawn.x, drawn.y]).all()


def test_a_rare_word_is_left_off_and_shown_beside_its_nearest(map_of, tmp_path, monkeypatch):
    from covec.server.explorer.locating import locate

    monkeypatch.setattr("covec.server.explorer.mapping.MAP_POINTS", len(TOPIC_OF) - 1)
    arrays = planted(TOPIC_OF)
    arrays["counts"][list(TOPIC_OF).index("oslo")] = 1
    drawn = map_of(version := publish(tmp_path / "s", list(TOPIC_OF), arrays))
    assert set(TOPIC_OF) - set(drawn.words) == {"oslo"}
    [(x, y, on_map)] = locate(model := Model(version), drawn, ["oslo"])
    beside = points(drawn)[model.neighbors("oslo")[0].word]
    assert not on_map and np.hypot(x - beside[0], y - beside[1]) < 1.5
