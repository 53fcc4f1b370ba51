"""Files whose fields are parted by tabs, so that their words may hold spaces."""

import pytest

from covec.contract.errors import BadInputError
from covec.formats import import_file
from covec.model import Model


@pytest.mark.parametrize("header", ["", "2 2\n", "2\t2\r\n"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("new york\t1\t2\nsan jose\t3\t4\n", ["new york", "san jose"]),
        ("new york\t1 2\nrome\t3 4\n", ["new york", "rome"]),
        ("route 66\t1\t2\nrome\t3\t4\n", ["route 66", "rome"]),
        ("rome\t1\t2\nweb 2.0\t3\t4\n", ["rome", "web 2.0"]),
        ("phone 14\t1.0\t2.0\nphone 15\t3.0\t4.0\n", ["phone 14", "phone 15"]),
        ("new york \t 1\t 2\t\r\n rome    \t 3\t 4\t\r\n", ["new york", "rome"]),
        ("new  york\t1\t2\n \t3\t4\n", ["new  york", " "]),
        ("new york\t1\t2\nrome 3 4\n", ["new york", "rome"]),
        ("oslo 1.0\t2\nrome 3.0\t4\n", ["oslo", "rome"]),
        ("oslo 1\t2\nrome 3\t4\n", ["oslo", "rome"]),
    ],
)
def test_a_tab_ends_a_word(saved, store, caplog, header, text, words):
    import_file(saved(header + text), store, "glove")
    model = Model.open(store)
    assert model.words == words
    assert model.lookup(words).vectors.tolist() == [[1, 2], [3, 4]]
    assert not caplog.messages


@pytest.mark.parametrize("row", ["rome\t3", "rome\t3\t4\t5", "rome\t\t4", "rome 5\t4"])
def test_a_row_of_another_width_is_refused(saved, store, row):
    with pytest.raises(BadInputError, match=r"line 3: .* where 2 are expected"):
        import_file(saved(f"new york\t1\t2\noslo\t1\t2\n{row}\n"), store, "glove")


def test_a_vocab_file_gives_the_counts_of_words_with_spaces(saved, store):
    vocab = saved("san jose\t7\nnew york\t9\n", "vocab")
    import_file(saved("new york\t1\t2\nsan jose\t3\t4\n"), store, "glove", vocab=vocab)
    assert Model.open(store).counts.tolist() == [9, 7]


@pytest.mark.parametrize("text", ["new york\t1\t2\nrome\t3\t4\n", "a\t1\nb\tabout\t2\nc\t3\n"])
def test_a_vocab_file_has_only_two_columns(saved, store, text):
    with pytest.raises(BadInputError, match="not in the vocab format"):
        import_file(saved(text), store, "vocab")


def test_quoted_words_get_a_notice(saved, store, caplog):
    import_file(saved('"new york"\t1\t2\n"rome"\t3\t4\n'), store, "glove")
    assert "every word is in quotes" in caplog.text


@pytest.mark.parametrize("name", ["", "word"])
def test_the_header_that_pandas_writes_is_no_word(saved, store, caplog, name):
    import_file(saved(f"{name}\t0\t1\t2\nnew york\t1.5\t2\t3\n"), store, "glove")
    model = Model.open(store)
    assert (model.words, model.vectors.tolist()) == (["new york"], [[1.5, 2, 3]])
    assert "for a header" in caplog.text
