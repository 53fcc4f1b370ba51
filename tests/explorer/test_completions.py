from types import SimpleNamespace

import numpy as np
import pytest

from covec.model.vocabulary import Vocabulary
from covec.server.explorer.lexicon import Lexicon
from covec.text.tokenizer import Tokenizer

TITLES = {
    "1": "L'Oréal Paris Elvive",
    "2": "Burt’s Bees Lip Balm",
    "3": "كِتَابُ الأَغَانِي",
    "4": "Spider-Man: Homecoming",
    "5": "Smørrebrød Cook\u00adbook",
    "6": "Heart Rate Monitor",
    "7": "Art Set",
}
NO_CATALOG = SimpleNamespace(
    titles=None, columns=[], row=lambda _: {}, is_new=[False] * len(TITLES)
)


def completions(words, typed, labels, **options):
    counts = np.arange(len(words), 0, -1)
    lexicon = Lexicon(Vocabulary(words, Tokenizer()), counts, labels, **options)
    return [entry.word for entry in lexicon.complete(typed)]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("loreal", ["1"]),
        ("l’oréal", ["1"]),
        ("l´oreal", ["1"]),
        ("burt's", ["2"]),
        ("كتاب الاغاني", ["3"]),
        ("spiderman", ["4"]),
        ("spider man", ["4"]),
        ("smorrebrod cookbook", ["5"]),
        ("elvvie loreal", ["1"]),
        ("homecomming", ["4"]),
        ("cart", ["7"]),
        ("2", ["2"]),
        ("'", []),
    ],
)
def test_a_title_is_found_as_people_type_it(typed, expected):
    assert completions(list(TITLES), typed, TITLES, catalog=NO_CATALOG) == expected


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("wich", "which"), ("thier", "their"), ("teh", "the"), ("volcanoe", "volcano")],
)
def test_a_close_spelling_is_offered_beside_any_number_of_matches(typed, meant):
    words = [*(f"{typed}-{number:04}" for number in range(20)), meant]
    assert completions(words, typed, {}) == [*words[:7], meant]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("new", ["new", "news", "new_york", "x1", "renew"]),
        ("New Y", ["new_york", "new", "news"]),
        ("cafe", ["café"]),
        ("soap brand", ["x1"]),
        ("renwe", ["renew"]),
        ("\n", []),
    ],
)
def test_completions_put_the_word_then_the_frequent_first(typed, expected):
    counts = {"renew": 9, "new": 1, "new_york": 2, "a\nb": 7, "news": 3, "café": 4, "x1": 5}
    vocabulary = Vocabulary(list(counts), Tokenizer())
    lexicon = Lexicon(vocabulary, np.array(list(counts.values())), {"x1": "Brand-new Soap"})
    assert [entry.word for entry in lexicon.complete(typed)] == expected
