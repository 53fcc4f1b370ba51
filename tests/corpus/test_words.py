"""Words without a Python object each: the compiled loops, the packed form and the hash table."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from covec.store.arrays import TEXT, write_array
from covec.store.files import Store
from covec.store.tokens import read_words, write_packed_words
from covec.text.blocks import from_packed, string_array, to_packed
from covec.text.packed import UNKNOWN, pack_words, unpack_words, word_starts
from covec.text.splitting import PLAIN_LOOPS, split_text
from covec.text.tokenizer import Tokenizer
from covec.train.counting.word_table import WordTable, word_hashes
from covec.train.ingest.splitting_kernels import COMPILED_LOOPS

PARTS = ["a", "B", "abcdefg", "abcdefgh", " ", "\n", "\0", ",", "é", "\xa0", "–", "’", "‘", "語"]
texts = st.lists(st.sampled_from(PARTS), max_size=60).map("".join)
words = st.lists(st.text("ab\0é😀", max_size=4), max_size=40)


@given(texts, st.sampled_from(["words", "whitespace"]))
def test_the_compiled_loops_give_the_blocks_of_the_plain_ones(text, kind):
    def blocks(loops):
        split = split_text([text], Tokenizer.newest(kind), loops, ends_line=True)
        return [(b.ids.tolist(), b.words.tolist(), b.capitalised.tolist()) for b in split]

    assert blocks(COMPILED_LOOPS) == blocks(PLAIN_LOOPS)


@given(words)
def test_packed_words_come_back_by_either_way(listed):
    packed = to_packed(string_array(["sliced off", *listed])[1:])
    assert packed.tobytes() == pack_words(listed).tobytes()
    assert unpack_words(packed) == from_packed(packed).tolist() == listed


def test_stored_words_have_one_hash_as_text_and_packed(tmp_path):
    store, listed = Store(tmp_path), ["a", "é\0", "", "東京"]
    as_text = write_array(store, "text", np.array(listed, TEXT))
    packed = write_packed_words(store, "packed", pack_words(listed))
    assert as_text.hash == packed.hash
    assert [unpack_words(read_words(store, ref)) for ref in (as_text, packed)] == [listed] * 2


@given(st.lists(words, max_size=5), words)
def test_a_word_table_numbers_words_as_a_dict_does(batches, asked):
    table, ids = WordTable(), {}
    for batch in batches:
        expected = [ids.setdefault(word, len(ids)) for word in batch]
        assert table.add(pack_words(batch)).tolist() == expected
    assert table.find(pack_words(asked)).tolist() == [ids.get(word, UNKNOWN) for word in asked]
    assert (len(table), unpack_words(table.words)) == (len(ids), list(ids))


def test_words_with_one_hash_stay_apart():
    packed = pack_words([f"word{number}" for number in range(400_000)])
    assert len(np.unique(word_hashes(packed, word_starts(packed), 0))) < 400_000
    assert np.array_equal(WordTable().add(packed), np.arange(400_000))
