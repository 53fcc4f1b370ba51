"""`--format model2vec`, read back by model2vec itself."""

import numpy as np
import pytest
import tokenizers
from model2vec import StaticModel

from covec.contract.errors import BadInputError
from covec.formats import export
from covec.model import Model
from covec.model.model import vocabulary_of
from covec.store.records import as_json
from covec.text.tokenizer import Tokenizer
from handmade import publish, random_arrays

TEN_WORDS = "the cat saw a dog and the dogs saw cats"


def exported(store, words, tokenizer, **options):
    publish(store, words, random_arrays(len(words), 8), tokenizer=as_json(tokenizer))
    export(store, store.with_name("out"), "model2vec", **options)
    return Model.open(store), StaticModel.from_pretrained(store.with_name("out"))


@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-6), ("float16", 2e-3), ("int8", 2e-2)])
def test_a_sentence_gets_its_weighted_vector(store, dtype, error):
    words = sorted(set(TEN_WORDS.split()))
    model, static = exported(store, words, Tokenizer.newest(), dtype=dtype)
    expected = model.embed([TEN_WORDS], pooling="weighted").vectors[0]
    texts = [
        TEN_WORDS,
        f"unknown {TEN_WORDS.upper()}!",
        "dog " * 600 + "cat " * 600,
        "dog cat",
        "?",
    ]
    vectors = static.encode(texts)
    np.testing.assert_allclose(vectors[:2], [expected] * 2, atol=error)
    np.testing.assert_allclose(vectors[2], vectors[3], atol=max(error, 1e-4))
    assert static.embedding_dtype == dtype and not vectors[4].any()


@pytest.mark.parametrize(
    ("tokenizer", "words", "text"),
    [
        (
            Tokenizer.newest(),
            "café it s snake_case 3 5 office οδος istanbul acme हिन्दी soft abc",
            "CAFE\u0301, it’s snake_case: 3.5 oﬃce ΟΔΟΣ İstanbul Acme™ हिन्दी so\xadft ＡＢＣ other",
        ),
        (Tokenizer.newest(keep_case=True), "Paris paris", "Paris, paris PARIS"),
        (Tokenizer(), "café oﬃce", "Cafe\u0301 oﬃce office"),
        (Tokenizer.newest("whitespace"), "A-1 a b\xa0c ,", "A-1\ta a, b\xa0c , A-12"),
        (
            Tokenizer.newest(
                phrases=[["new", "york"], ["new", "york", "times"], ["los", "angeles"]]
            ),
            "new york times new_york new_york_times los timeshare",
            "New-York Times; new  york timeshare new\nyork new_york new yorker los angeles",
        ),
        (
            Tokenizer(revision=2, unlisted_phrases=True),
            "new york new_york e-mail u.s. mail , c++ c 5 1 -1 phone|15",
            "New York; new, york E-mail the U.S. , e-mails c++ c 5-1 -1 phone 15",
        ),
        (Tokenizer.newest("icu"), "我们 喜欢 北京 大学 gpu 的", "我们喜欢北京的GPU。大学"),
    ],
    ids=["words", "cased", "revision 1", "whitespace", "phrases", "imported keys", "icu"],
)
def test_text_is_cut_as_the_version_cuts_it(store, tokenizer, words, text):
    model, static = exported(store, [w.replace("|", " ") for w in words.split(" ")], tokenizer)
    keys = [key if key in model.words else None for key in vocabulary_of(model).keys_of(text)]
    # The library's own engine is that of sentence-transformers. model2vec has another.
    ids = static.tokenizer.encode(text).ids
    assert [model.words[id_ - 1] if id_ else None for id_ in ids] == keys
    assert static.tokenize([text]) == [list(filter(None, ids))]


def test_a_versions_own_tokenizer_json_is_kept(store):
    pieces = {"?": 0, "unused": 1, "##s": 2, "cat": 3}
    own = tokenizers.Tokenizer(tokenizers.models.WordPiece(pieces, unk_token="?"))
    own.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    model, static = exported(store, ["cat", "##s"], Tokenizer.from_definition(own.to_str()))
    expected = model.embed(["cats " * 5], pooling="weighted").vectors
    np.testing.assert_allclose(static.encode(["cats unused"]), expected, atol=1e-5)
    with pytest.raises(BadInputError, match="drop --max-vocab"):
        export(store, store.with_name("out"), "model2vec", max_vocab=1)


def test_the_card_and_the_command_say_what_is_lost(covec, store, tmp_path):
    publish(store, ["a", "b", "c"], random_arrays(3, 4))
    done = covec("export", store, tmp_path / "out", "--format", "model2vec", "--max-vocab", 2)
    card = (tmp_path / "out/README.md").read_text("utf-8")
    size = sum(file.stat().st_size for file in (tmp_path / "out").iterdir())
    assert f"The folder takes {size / 1e6:.2f} MB" in done.stderr
    assert card.startswith("---\nlibrary_name: model2vec\n")
    assert all("Only the 2 most frequent of 3 words" in text for text in (card, done.stderr))
    assert StaticModel.from_pretrained(tmp_path / "out").tokens == ("[UNK]", "a", "b")
