import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covec.contract.errors import BadInputError
from covec.evaluate import table
from covec.evaluate.testsets import read_groups, read_relation, read_test_set

PAIRS = [["tiger", "cat", 7.35], ["café", "bar", 6.0], ["old", "new", 1.5]]


@pytest.mark.parametrize(
    "text",
    [
        "tiger\tcat\t7.35\ncafé\tbar\t6\nold\tnew\t1.5",
        "\ufefftiger  cat 7.35 \r\n\r\ncafe\u0301 bar\t6\r\nold new 1.5\r\n",
        "# rated 0-10\rtiger,cat,7.35\r# next\rcafé, bar, 6\rold,new,1.5\r",
        "Word 1;Word 2;Ähnlichkeit\ntiger;cat;7,35\ncafé;bar;6\nold;new;1,5\n;;\n",
        'a,b,sim,,\n"tiger","cat","7,35",,\ncafé,bar,6,,\nold,new,15e-1,,\n',
        "tiger cat 7,35\ncafé bar 6,0\nold new 1,5\n",
        "Word 1 Word 2 Human (mean)\ntiger cat 7.35\ncafé bar 6\nold new 1.5\n",
        "Ratings,,\nfirst,second,value\ntiger,cat,7.35\ncafé,bar,6\nold,new,1.5\n",
        "My ratings\n\nfirst,second,value\ntiger,cat,7.35\ncafé,bar,6\nold,new,1.5\n",
        "tiger-n cat-n 7.35\ncafé-n bar-n 6\nold-j new-j 1.5\n",
        "tiger\tcat\tN\t7.35\tHYPER\ncafé\tbar\tN\t6\tNONE\nold\tnew\tA\t1.5\tANTONYMS\n",
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\tSD(SimLex)\n"
        "tiger\tcat\tN\t7.35\t4.1\t1\ncafé\tbar\tN\t6\t4\t2\nold\tnew\tA\t1.5\t2\t0.4\n",
        "Word 1,Word 2,Human (mean),1,2\ntiger,cat,7.35,7,8\ncafé,bar,6,5,7\nold,new,1.5,1,2\n",
        ",left,right,value\n0,tiger,cat,7.35\n1,café,bar,6\n2,old,new,1.5\n",
        "score,word1,word2\n7.35,tiger,cat\n6,café,bar\n1.5,old,new\n",
        "tiger\t\tcat\t7.35\ncafé\tbar\t\t6\nold\tnew\t1.5\n",
    ],
)
def test_pairs_read_the_same_however_they_were_saved(write, text):
    assert read_test_set(write(text))["rows"] == PAIRS


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1001 1002 3\n1003 1004 -4\n", [["1001", "1002", 3], ["1003", "1004", -4]]),
        ("vitamin-a pill 3\nsun-n sky-n 4\n", [["vitamin-a", "pill", 3], ["sun-n", "sky-n", 4]]),
        (
            "new york\tcity\t3\na\u0085b\tnull\t4\n",
            [["new york", "city", 3], ["a\u0085b", "null", 4]],
        ),
        ('"#tag" c# 3\n:) smile 4\n', [["#tag", "c#", 3], [":)", "smile", 4]]),
        ("w1 w2 3\nw3 w4 4\n", [["w1", "w2", 3], ["w3", "w4", 4]]),
    ],
)
def test_unusual_words_stay_words(write, text, rows):
    assert read_test_set(write(text))["rows"] == rows


@pytest.mark.parametrize(
    ("text", "section"),
    [
        (": my family\nboy girl he she\n\nking queen son daughter\n", "my family"),
        (":family,,,\r\nboy,girl,he,she\r\nking,queen,son,daughter\r\n", "family"),
        ("a\tb\tc\td\n: family\nboy\tgirl\the\tshe\nking\tqueen\tson\tdaughter\n", "family"),
        ("word1;word2;word3;target\nboy;girl;he;she\nking;queen;son;daughter\n", ""),
        ("category,word1,word2,word3,target\nf,boy,girl,he,she\nf,king,queen,son,daughter\n", "f"),
        ("# no sections\nboy girl he she\nking queen son daughter\n", ""),
    ],
)
def test_analogies_read_the_same_however_they_were_saved(write, text, section):
    found = read_test_set(write(text))
    assert found["kind"] == "analogies"
    assert found["rows"] == [
        [section, "boy", "girl", "he", "she"],
        [section, "king", "queen", "son", "daughter"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no test items"),
        (": empty\n# nothing\n", "holds no test items"),
        (": s\nboy girl he she\nking queen son\n", "line 3: expected 4 fields"),
        ("a b 1\nc d high\ne f 3\n", "line 2: the rating 'high' is not a number"),
        ("a b NaN\nc d 2\ne f 3\n", "line 1: the rating 'NaN' is not a number"),
        ("a b 1\nc d 1e999\ne f 3\n", "line 2: the rating '1e999' is not a number"),
        ("a b\nc d 2\ne f 3\n", "line 1: the rating '' is not a number"),
        ("a,b,about 5\nc,d,2\ne,f,3\n", "line 1: the rating 'about 5' is not a number"),
        ("a,b,score\nc,d,high\ne,f,3\ng,h,4\n", "line 2: the rating 'high' is not a number"),
        ("a b 1\nc d\ne f 3\n", "line 2: the rating '' is not a number"),
        ("a,b,1\nc,d,2,5\ne,f,3\n", "line 2: expected two words and a rating"),
        ("a,b,7,35\nc,d,2,5\n", "line 1: cannot tell which columns"),
        ("t\tlove\tsex\t6.7\nh\ttiger\tcat\t7.3\n", "line 1: cannot tell which columns"),
        ("paris france\nrome italy\n", "--relation FILE .* --groups FILE"),
        ("It was a dark and stormy night\n", "line 1: not a test set"),
        ("a b 1\ncafé bar 2\n".encode("latin-1"), "line 2: not UTF-8"),
        ("a b 1\n".encode("utf-16-le"), "not plain text"),
        pytest.param("x" * 200_000, "not a test set", id="one long line"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_place_and_cause(write, content, message):
    with pytest.raises(BadInputError, match=message):
        read_test_set(write(content))


def test_files_past_the_limits_are_refused(write):
    with pytest.raises(BadInputError, match="over 32 MiB"):
        read_test_set(write(b"a b 1\n" * (table.MAX_BYTES // 6 + 1)))
    with pytest.raises(BadInputError, match="over 5,000 words"):
        read_groups(write((f"w{i}", "x") for i in range(5001)))


def test_two_column_files_lose_their_header_and_repeats(write):
    path = write("Head,Tail\nnew york,ny\nrome,italy\nrome,italy\n")
    assert read_relation(path)["rows"] == [["new york", "ny"], ["rome", "italy"]]
    assert read_groups(write("label,word\nanimal,cat\n"))["rows"] == [["cat", "animal"]]
    with pytest.raises(BadInputError, match="line 2: expected 2 fields"):
        read_groups(write("cat animal\nguinea pig animal\ndog animal\n"))


CELLS = st.sampled_from(["a", "word1", "score", "1", "2,5", "", '"', ": s", "#", "N", "\xa0"])


@settings(max_examples=300)
@given(st.lists(st.lists(CELLS, max_size=6), max_size=5), st.sampled_from("\t;, "))
def test_any_table_is_read_whole_or_refused(write, rows, separator):
    path = write("\n".join(map(separator.join, rows)))
    for read in (read_test_set, read_relation):
        with contextlib.suppress(BadInputError):
            found = read(path)
            width = {"analogies": 5, "pairs": 3, "relation": 2}[found["kind"]]
            assert {len(row) for row in found["rows"]} == {width}
