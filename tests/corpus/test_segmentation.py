"""Scripts without spaces, and tokenizer.json files: what is cut, and when."""

import gzip
import json
import logging
from dataclasses import replace

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from covec.contract.errors import BadInputError
from covec.io.listing import find_files
from covec.settings.reading import Reading
from covec.store.records import as_json, digest, from_json
from covec.text import bulk, huggingface
from covec.text.splitting import PLAIN_LOOPS, split_text
from covec.text.tokenizer import Tokenizer
from covec.train.ingest.given import classify
from covec.train.ingest.parts import read_rows
from covec.train.ingest.pieces import gather
from covec.train.ingest.tokenizer_choice import make_tokenizer, suited_to_files

WORDS, ICU = Tokenizer.newest(), Tokenizer.newest("icu")
CHINESE = "我们喜欢学习中文，因为历史很有意思。\n"
ENGLISH = "The quick brown fox jumps over the lazy dog, again and again.\n"
PARTS = ["中国", "学习", "の", "ｶﾞ", "ภาษา", "\u0e49", "_", "Ab", "1", "。", " ", "\n", "\xad"]
PARTS += ["中华人民" * 260, "x" * 1100]
texts = st.lists(st.sampled_from(PARTS), max_size=12).map("".join)
sizes = st.tuples(st.integers(200, 3000), st.integers(500, 9000), st.integers(1, 900))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("我们喜欢学习中文。", "我们 喜欢 学习 中文"),
        ("東京の大学でコンピューターを学ぶ", "東京 の 大学 で コンピューター を 学ぶ"),
        ("ภาษาไทยเป็นภาษา", "ภาษา ไทย เป็น ภาษา"),
        ("ភាសាខ្មែរជាភាសា", "ភាសាខ្មែរ ជា ភាសា"),
        ("ພາສາລາວເປັນພາສາ", "ພາສາ ລາວ ເປັນ ພາສາ"),
        ("မြန်မာဘာသာစကားသည်", "မြန်မာဘာသာ စကား သည်"),
        ("2024年用Ｐython3学习x², don't", "2024 年 用 python3 学习 x² don t"),
        ("한국어를 배웁니다 Café", "한국어를 배웁니다 café"),
        ("北京_大学学习", "北京_大学 学习"),
    ],
)
def test_scripts_without_spaces_are_cut_and_others_are_not(text, tokens):
    assert ICU.split(text) == tokens.split()


def test_released_rules_keep_clauses_and_their_digests():
    assert WORDS.split(CHINESE) == ["我们喜欢学习中文", "因为历史很有意思"]
    assert Tokenizer().suited_to(CHINESE) == Tokenizer()
    assert as_json(WORDS) == {"kind": "words", "keep_case": False, "phrases": [], "revision": 2}


@given(text=texts, length=st.integers(20, 3000))
def test_blocks_give_the_tokens_of_split_wherever_they_are_cut(lines_of, text, length):
    cut = [text[start : start + length] for start in range(0, len(text), length)]
    blocks = split_text(cut, ICU, PLAIN_LOOPS, ends_line=True)
    assert lines_of(gather(blocks, ICU)) == ICU.split_lines(text)


def test_text_without_punctuation_is_not_dropped():
    assert ICU.split("中国历史" * 5000) == ["中国", "历史"] * 5000


@pytest.mark.parametrize(
    ("files", "segments"),
    [
        ([CHINESE], True),
        ([ENGLISH * 900] * 40 + [CHINESE * 900], True),
        ([ENGLISH * 900 + CHINESE * 20], True),
        ([ENGLISH * 900 + "Yamato (ヤマト大王)\n"], False),
        (["Быстрая лиса. 한국어를 배웁니다\n"], False),
    ],
    ids=["chinese", "one file of many", "one file's end", "a quoted name", "spaced scripts"],
)
def test_a_sample_of_the_corpus_decides(tmp_path, files, segments):
    for number, text in enumerate(files):
        (tmp_path / f"{number:02}.txt.gz").write_bytes(gzip.compress(text.encode()))
    assert suited_to_files(WORDS, find_files([tmp_path]), Reading()) == (ICU if segments else WORDS)


@pytest.mark.parametrize(
    "segmented", ["中华人民共和国 成立 了 。\n", "ภาษาไทย เป็น ภาษา ที่ มี ระดับ เสียง\n"]
)
def test_a_segmented_file_keeps_its_words_beside_one_that_is_cut(tmp_path, read, segmented):
    (tmp_path / "a.txt").write_text(segmented)
    (tmp_path / "b.txt").write_text(CHINESE)
    assert ICU.split(segmented) != WORDS.split(segmented)
    assert read(tmp_path, ICU) == [WORDS.split(segmented), ICU.split(CHINESE)]


def test_a_segmented_start_does_not_decide_for_the_rest_of_a_file(tmp_path, read, shrink):
    shrink(6000, 1 << 30, 1 << 20)
    (tmp_path / "c.txt").write_text("中华人民共和国 成立 了\n" * 500 + CHINESE * 500)
    lines = read(tmp_path / "c.txt", ICU)
    assert (lines[0], lines[-1]) == (["中华人民共和国", "成立", "了"], ICU.split(CHINESE))


def test_spaces_between_thai_phrases_are_not_taken_for_segmentation(lines_of):
    text = "ภาษาไทยเป็นภาษาราชการ และเป็นภาษาประจำชาติ ของประเทศไทย"
    assert lines_of(read_rows([text], ICU)) == [ICU.split(text)]


def test_clauses_that_are_taken_for_words_get_a_notice(caplog):
    with caplog.at_level(logging.WARNING):
        list(read_rows([ENGLISH, "中国 历史 很 有 意思"], WORDS))
        assert not caplog.text
        list(read_rows([CHINESE], WORDS))
    assert "--tokenizer icu" in caplog.text


def test_a_list_of_sentences_without_spaces_is_not_taken_for_paths():
    sentences, names = ["我们喜欢学习中文", "ภาษาไทยเป็นภาษา"], ["语料.txt", "数据/新闻"]
    assert (classify(sentences).stream, classify(names).paths) == (sentences, names)


def test_another_icu_cuts_no_corpus_and_reuses_no_tokens():
    older = replace(ICU, icu_version="60.1")
    assert digest(older) != digest(ICU)
    with pytest.raises(BadInputError, match=rf"ICU 60\.1.*has ICU {ICU.icu_version}"):
        list(read_rows([CHINESE], older))


def test_a_phrase_file_is_cut_like_its_corpus(tmp_path):
    (tmp_path / "p").write_text("中国历史\n")
    assert make_tokenizer("words", False, tmp_path / "p").split("学习中国历史") == [
        "学习",
        "中国_历史",
    ]


def test_a_segmented_phrase_file_keeps_its_words(tmp_path):
    (tmp_path / "p").write_text("中华人民共和国 成立\n新 的 历史\n")
    assert ("中华人民共和国", "成立") in make_tokenizer("icu", False, tmp_path / "p").phrases


@pytest.fixture(scope="module")
def library():
    pieces = tokenizers.ByteLevelBPETokenizer()
    pieces.train_from_iterator([ENGLISH, CHINESE] * 9, vocab_size=300, show_progress=False)
    return tokenizers.Tokenizer.from_str(pieces.to_str())


@pytest.fixture(scope="module")
def pieces(library, tmp_path_factory):
    """From a file that also asks for padding, truncation and dropout."""
    copy = tokenizers.Tokenizer.from_str(library.to_str())
    copy.enable_truncation(4)
    copy.enable_padding(length=4)
    copy.model.dropout = 0.9
    copy.save(str(path := tmp_path_factory.mktemp("pieces") / "tokenizer.json"))
    return make_tokenizer(path)


def test_a_tokenizer_json_gives_the_librarys_pieces_from_the_record_alone(library, pieces):
    stored = from_json(json.loads(json.dumps(as_json(pieces))), Tokenizer, "")
    lines = [ENGLISH.strip(), "", "  if x:\treturn 学习"]
    expected = [library.encode(line).tokens for line in lines]
    assert stored.split_lines("\n".join(lines)) == expected
    split = bulk.by_tokenizer(lines, stored)
    assert [split.keys[place] for place in split.places] == [*expected[0], *expected[2]]
    assert split.starts.tolist()[:3] == [0, len(expected[0]), len(expected[0])]


@given(text=texts, sizes=sizes)
def test_pieces_do_not_depend_on_where_a_file_is_cut(
    tmp_path, read, shrink, monkeypatch, pieces, text, sizes
):
    shrink(*sizes)
    monkeypatch.setattr(huggingface, "_SPAN", huggingface.span_pattern(100))
    (tmp_path / "c.txt").write_text(text := "a" + text)
    assert read(tmp_path / "c.txt", pieces) == pieces.split_lines(text)


def test_the_unknown_piece_is_no_token(tmp_path):
    library = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "CC": 1}, "?"))
    library.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    library.save(str(tmp_path / "t.json"))
    assert make_tokenizer(tmp_path / "t.json").split("CC NO CC \ud83c") == ["CC", "CC"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("word", "one of words"), ("vocab.json", "not a Hugging Face"), ("gone.json", "gone.json")],
)
def test_a_bad_tokenizer_is_refused(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vocab.json").write_text('{"a": 0}')
    with pytest.raises(BadInputError, match=message):
        make_tokenizer(name)
