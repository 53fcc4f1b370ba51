"""Training and querying in a language without spaces, and with a tokenizer.json."""

import json
import logging

import dask.bag
import numpy as np
import pytest
import tokenizers

from covec.model import BadInputError, Model
from covec.model.model import token_weights
from covec.text import segmentation
from covec.train import train, update

TOPICS = [
    ["学生", "学校", "学习", "大学", "数学", "科学", "老师", "考试"],
    ["汽车", "火车", "车站", "车辆", "卡车", "公路", "司机", "交通"],
    ["音乐", "乐队", "乐器", "快乐", "娱乐", "钢琴", "歌曲", "舞蹈"],
]


def lines(count, joint="", topics=TOPICS, seed=0):
    rng = np.random.default_rng(seed)
    return [joint.join(rng.choice(topics[n % len(topics)], 12)) + "。" for n in range(count)]


def tokens(model, text):
    return [each.token for each in token_weights(model, text)]


@pytest.fixture(scope="module")
def chinese(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chinese")
    (folder / "c.txt").write_text("\n".join(lines(600)))
    return train(folder / "c.txt", store=folder / "s", client=client, dim=8, min_count=50)


def test_chinese_is_cut_in_training_and_in_queries_with_no_flag(chinese):
    assert set(chinese.words) == {word for topic in TOPICS for word in topic}
    assert {hit.word for hit in chinese.neighbors("火车", k=3)} <= set(TOPICS[1])
    assert tokens(chinese, "学生用iPhone学习数学") == ["学生", "用", "iphone", "学习", "数学"]
    assert chinese.info()["tokenizer"]["icu_version"] == segmentation.icu_version()


def test_an_unknown_word_is_spelled_by_its_characters(chinese):
    found = chinese.lookup(["电车"], spelling=True)
    assert found.spelled.all()
    assert chinese.neighbors(found.vectors[0], k=1)[0].word in TOPICS[1]


def test_texts_match_by_their_characters_in_any_batch(chinese):
    texts = [word * 10 for word in ("蝴蝶", "蝶", "蜘蛛")]
    vectors = chinese.embed(texts, pooling="weighted").vectors
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    in_bulk = chinese.embed(texts * 2000, pooling="weighted").vectors
    np.testing.assert_allclose(in_bulk[-3:], vectors, atol=1e-5)


def test_segmented_text_keeps_its_words_and_raw_queries_find_them(client, store):
    topics = [[*TOPICS[0], "中华人民共和国"], *TOPICS[1:]]
    corpus = dask.bag.from_sequence(lines(300, " ", topics), npartitions=4)
    model = train(corpus, store=store, client=client, dim=4, sweeps=1)
    assert tokens(model, "中华人民共和国的学生") == ["中华人民共和国", "的", "学生"]
    assert model.embed(["中华人民共和国的学生"] * 9000).known.tolist() == [2] * 9000


def test_an_update_keeps_its_parents_rules_and_says_so(client, store, tmp_path, caplog):
    english = lines(300, " ", [list("abcdef"), list("uvwxyz")])
    train(iter(english), store=store, client=client, dim=4, sweeps=1)
    (tmp_path / "c.txt").write_text("学生学习数学 a b\n学生学习数学，学生学习数学\n" * 9)
    with caplog.at_level(logging.WARNING):
        model = update(tmp_path / "c.txt", store=store, client=client)
    assert "学生学习数学" in model and "--tokenizer icu" in caplog.text


def test_another_icu_is_refused_for_an_update_and_noted_for_queries(
    client, store, monkeypatch, caplog
):
    train(iter(lines(300)), store=store, client=client, dim=4, sweeps=1)
    monkeypatch.setattr(segmentation, "icu_version", lambda: "999.1")
    with pytest.raises(BadInputError, match=r"has ICU 999\.1"):
        update(iter(lines(9, seed=1)), store=store, client=client)
    assert "学生" in Model.open(store) and "has ICU 999.1" in caplog.text


def test_a_tokenizer_json_is_kept_in_the_store(client, store, tmp_path):
    corpus = lines(300, " ", [["CC", "CCO", "N"], ["OCN", "NCC", "ON"]])
    pieces = ["[UNK]", "C", "O", "N", "##C", "##O", "##N"]
    model = tokenizers.models.WordPiece({piece: at for at, piece in enumerate(pieces)})
    library = tokenizers.Tokenizer(model)
    library.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    library.save(str(path := tmp_path / "tokenizer.json"))
    train(iter(corpus), store=store, client=client, dim=2, sweeps=1, tokenizer=path)
    path.unlink()
    model = update(iter(["NOC CON"] * 9), store=store, client=client)
    assert sorted(model.words) == sorted(pieces[1:])
    assert tokens(model, "OCC?") == ["O", "##C", "##C"]
    assert "##C" not in json.dumps(model.info())
