"""What a token is, and that the bulk reader agrees with `Tokenizer.split` wherever text is cut."""

import json
import sys
import tracemalloc
import unicodedata

import numpy as np
import pandas as pd
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from covec.contract.errors import BadInputError
from covec.io.listing import find_files
from covec.settings.reading import Reading
from covec.store.records import as_json, from_json
from covec.text.tokenizer import MAX_TOKEN_LENGTH, Tokenizer
from covec.train.ingest.parts import read_part, read_rows
from covec.train.ingest.tokenizer_choice import make_tokenizer

NEWEST, RELEASED = Tokenizer.newest(), Tokenizer(revision=1)
AWKWARD = [
    *"ab AB_1.'=<\t\r\n\v\x1c\x85\xa0\u2028ΣσİßJ。我😀",
    *["\r\n", "\u0301", "\u030c", "\u0338", "\u200c", "\u200d", "\u1100", "\u1161", "\u2adc"],
    *"\xad\ufe0f\u200b\u2060\u20e3\u0640\u094d\u0628ﬁＡ",
    *["a b ", "A b ", "b a ", "é" * (MAX_TOKEN_LENGTH - 1), "x" * MAX_TOKEN_LENGTH],
]
texts = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), max_size=30).map("".join)
phrase_lists = st.lists(st.lists(st.sampled_from("ab"), min_size=2, max_size=4), max_size=3)
tokenizers = st.builds(
    Tokenizer,
    st.sampled_from(["words", "whitespace"]),
    st.booleans(),
    phrase_lists,
    st.sampled_from([1, 2]),
)
sizes = st.tuples(st.integers(3, 60), st.integers(3, 90), st.integers(1, 9))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't stop: x_1, 3.14!", ["don", "t", "stop", "x_1", "3", "14"]),
        ("Cafe\u0301 CAFÉ", ["café", "café"]),
        ("नमस्ते दुनिया।", ["नमस्ते", "दुनिया"]),
        ("ΟΔΟΣ.ΑΛΛΗ", ["οδος", "αλλη"]),
        ("می\u200cخواهم \u200cرفت\u200c", ["می\u200cخواهم", "رفت"]),
        ("👩\u200d🔬 lab\xa0coat", ["lab", "coat"]),
        ("a =\u0338 b", ["a", "b"]),
    ],
)
def test_words(text, tokens):
    assert NEWEST.split(text) == RELEASED.split(text) == tokens


@pytest.mark.parametrize(
    ("text", "tokens", "released"),
    [
        ("good ❤\ufe0ffilm ❤\ufe0f", "good film", "good \ufe0ffilm \ufe0f"),
        ("exam\xadple", "example", "exam ple"),
        ("a\u2060b c\ufeffd e\u200ef g\u200bh", "ab cd ef g h", "a b c d e f g h"),
        ("cafe\xad\u0301", "café", "cafe \u0301"),
        ("1\ufe0f\u20e3 #\ufe0f\u20e3", "1", "1\ufe0f\u20e3 \ufe0f\u20e3"),
        ("葛\U000e0100城 \u3164", "葛城", "葛\U000e0100城 \u3164"),
        ("ᠬᠠᠷ\u180eᠠ", "ᠬᠠᠷᠠ", "ᠬᠠᠷ ᠠ"),
        ("Auf\u200clage", "auflage", "auf\u200clage"),
        ("می\u200c\u200cرود", "می\u200cرود", "می\u200c\u200cرود"),
        ("İstanbul i\u0307stanbul", "istanbul istanbul", "i\u0307stanbul i\u0307stanbul"),
        ("ﬁne Ｆｉｎｅ 𝐅𝐢𝐧𝐞 \xb5m", "fine fine fine \u03bcm", "ﬁne ｆｉｎｅ 𝐅𝐢𝐧𝐞 \xb5m"),
        ("ｶﾞｽ", "ガス", "ｶﾞｽ"),
        ("ﺑﺎﺏ بــاب", "باب باب", "ﺑﺎﺏ بــاب"),
    ],
)
def test_typography_is_no_part_of_a_word_but_released_stores_keep_their_rules(
    text, tokens, released
):
    assert NEWEST.split(text) == tokens.split(" ")
    assert RELEASED.split(text) == released.split(" ")


@pytest.mark.parametrize(
    "word", ["x²", "1½", "maße", "ㅋㅋ", "น้ำ", "ශ්\u200dරී", "র\u200d্যাব", "ışık"]
)
def test_what_makes_another_word_is_kept(word):
    assert NEWEST.split(word) == [word]


def test_no_invisible_character_is_a_token_or_changes_one():
    every = "".join(map(chr, range(0xF0000)))
    for invisible in regex.findall(r"\p{Default_Ignorable_Code_Point}", every):
        parts = invisible in "\u200b\u2061\u2062\u2063\u2064"
        tokens = NEWEST.split(f"{invisible} {invisible}a{invisible}b{invisible}")
        assert tokens == (["a", "b"] if parts else ["ab"])


def test_rules_from_a_later_covec_are_refused():
    with pytest.raises(BadInputError, match="revision 99, not 1 to 2"):
        Tokenizer(revision=99)


def test_capitals_are_counted_in_any_script_phrase_or_list():
    rows = ["Émile émile ÉMILE iPod “Σοφία” 東京 New York new York new york", ["Ab", "ab"]]
    [piece] = read_rows(rows, Tokenizer.newest(phrases=[["new", "york"]]))
    capitals = zip(
        np.array(piece.words)[piece.capitalised], piece.frequencies[piece.capitalised], strict=True
    )
    assert dict(capitals) == {"émile": 2, "σοφία": 1, "new_york": 1, "Ab": 1}


def test_keep_case_still_composes():
    assert Tokenizer.newest(keep_case=True).split("Cafe\u0301, Bar") == ["Café", "Bar"]


def test_whitespace_changes_nothing():
    text = "<unk> A\xa0b\tCafe\u0301,\x85\x1c\fz"
    assert Tokenizer("whitespace").split(text) == ["<unk>", "A\xa0b", "Cafe\u0301,\x85\x1c", "z"]


def test_the_longest_phrase_from_the_left_wins_and_stops_at_a_line_end():
    phrases = [["new", "york"], ["new", "york", "city", "hall"], ["york", "city"]]
    lines = Tokenizer.newest(phrases=phrases).split_lines(
        "New York City Hall\nnew york city\nnew\nyork"
    )
    assert lines == [["new_york_city_hall"], ["new_york", "city"], ["new"], ["york"]]


@given(tokenizers)
def test_a_tokenizer_survives_json(tokenizer):
    assert from_json(json.loads(json.dumps(as_json(tokenizer))), Tokenizer, "") == tokenizer


@given(texts)
def test_a_token_is_its_own_token_and_accents_may_be_decomposed(text):
    tokens = NEWEST.split(text)
    assert NEWEST.split(" ".join(tokens)) == tokens
    assert NEWEST.split(unicodedata.normalize("NFD", text)) == tokens


@settings(max_examples=200)
@given(text=texts, tokenizer=tokenizers, sizes=sizes)
def test_a_file_gives_the_tokens_of_split_wherever_it_is_cut(
    tmp_path, read, shrink, text, tokenizer, sizes
):
    shrink(*sizes)
    text = "a" + text.replace("\0", "")  # neither a byte-order mark nor a binary file
    (tmp_path / "c.txt").write_bytes(text.encode())
    assert read(tmp_path / "c.txt", tokenizer) == tokenizer.split_lines(text)


@given(words=st.lists(st.sampled_from("aabbc\n"), max_size=40), phrases=phrase_lists, sizes=sizes)
def test_phrases_are_joined_across_every_cut(tmp_path, read, shrink, words, phrases, sizes):
    shrink(*sizes)
    text, tokenizer = " ".join(words), Tokenizer.newest(phrases=phrases)
    (tmp_path / "c.txt").write_bytes(text.encode())
    assert read(tmp_path / "c.txt", tokenizer) == tokenizer.split_lines(text)


@given(rows=st.lists(texts, max_size=4), tokenizer=tokenizers, sizes=sizes)
def test_rows_give_the_tokens_of_split(lines_of, shrink, rows, tokenizer, sizes):
    shrink(*sizes)
    expected = [line for row in rows for line in tokenizer.split_lines(row) or [[]]]
    assert lines_of(read_rows(rows, tokenizer)) == expected


@pytest.mark.parametrize("tokenizer", [NEWEST, RELEASED])
def test_every_character_is_read_alike_in_bulk(lines_of, tokenizer):
    notable = (
        c
        for c in map(chr, range(sys.maxunicode + 1))
        if c.isascii() or c.lower() != c or unicodedata.combining(c) or unicodedata.decomposition(c)
    )
    text = " ".join(f"I{c}={c}.{c}" for c in notable)
    assert lines_of(read_rows([text], tokenizer)) == tokenizer.split_lines(text)


@pytest.mark.parametrize("kind", ["words", "whitespace"])
def test_long_tokens_are_dropped_and_counted(tmp_path, read_pieces, lines_of, shrink, kind):
    shrink(500, 3000, 2)
    longest = "é" * MAX_TOKEN_LENGTH
    (tmp_path / "c.txt").write_bytes(f"a {longest} {longest}e {'z' * 20_000} b".encode())
    pieces = read_pieces(tmp_path / "c.txt", Tokenizer.newest(kind))
    assert lines_of(pieces) == [["a", longest, "b"]]
    assert sum(piece.too_long for piece in pieces) == 2


@pytest.mark.parametrize("unit", ["word ", "x", "我们。"])
def test_an_endless_line_is_never_held_whole(tmp_path, shrink, unit):
    shrink(4096, 1 << 30, 4096)
    size = 1 << 20
    (tmp_path / "c.txt").write_bytes(unit.encode() * (size // len(unit.encode())))
    [source] = find_files([tmp_path])
    tracemalloc.start()
    try:
        pieces = read_part(source, {}, Reading(), NEWEST)
        tokens = sum(piece.frequencies.sum() + piece.too_long for piece in pieces)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert tokens == (1 if unit == "x" else size // len(unit.encode()))
    assert peak < size / 2


def test_python_rows_may_be_texts_lists_arrays_or_nulls(lines_of):
    rows = ["A b\n", ["A b", 7, None, ""], np.array([1, 2]), ("x" * 999,), None, pd.NA, np.nan]
    pieces = list(read_rows(iter(rows), NEWEST))
    assert lines_of(pieces) == [["a", "b"], ["A b", "7"], ["1", "2"], []]
    assert (sum(p.nulls for p in pieces), sum(p.too_long for p in pieces)) == (3, 1)


@pytest.mark.parametrize("row", [b"bytes", 3, {"a"}, {"text": "a"}, [1.5], [["a"]], "\ud800"])
def test_another_kind_of_row_is_refused_by_number(row):
    with pytest.raises(BadInputError, match="row 2"):
        list(read_rows(["fine", row], NEWEST))


def test_a_phrase_file_is_split_like_the_corpus(tmp_path):
    (tmp_path / "p").write_bytes("\ufeffNew York\r\n\r\nalone\r\nSa\u0303o-Paulo".encode())
    phrases = make_tokenizer("words", False, tmp_path / "p").phrases
    assert phrases == (("new", "york"), ("são", "paulo"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"new_york\n", "no phrase"),
        (b"s\xe3o paulo", "UTF-8"),
        (b"a b\n" + b"a " * 999, "a a a.* the limit"),
    ],
    ids=["joined already", "latin-1", "a corpus"],
)
def test_a_bad_phrase_file_is_refused(tmp_path, content, message):
    (tmp_path / "p").write_bytes(content)
    with pytest.raises(BadInputError, match=message):
        make_tokenizer("words", False, tmp_path / "p")
