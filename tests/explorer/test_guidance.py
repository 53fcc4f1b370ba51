"""A slip, an odd question or unusual text leads somewhere."""

from urllib.parse import urlencode

import numpy as np
from playwright.sync_api import expect

from covec.model import Model
from handmade import publish, random_arrays
from topics import ITEM_TITLES


def test_matches_do_not_shut_out_a_close_spelling(page, serve, tmp_path):
    words = ["the", *(f"teh{letter}ran" for letter in "abcdefghij")]
    publish(tmp_path / "m.covec", words, random_arrays(len(words), 4))
    page.goto(serve(tmp_path / "m.covec"))
    page.get_by_placeholder("Search for a word").fill("teh")
    expect(page.locator(".completions .name")).to_have_text([*words[1:8], "the"])
    page.keyboard.press("Enter")
    expect(page.locator(".state .chip").first).to_have_text("the")


def test_enter_takes_a_titles_typo_and_an_only_match_but_a_link_does_not(page, url):
    page.goto(f"{url}/#/shop/items?item=6")
    expect(page.locator(".history")).to_contain_text("unknown, skipped")
    page.get_by_placeholder("Add by title or id").focus()
    page.keyboard.type("condtioner\n7\n")
    expect(page.locator(".history .name")).to_have_text(["6", ITEM_TITLES["A1"], "A7"])


def test_an_analogy_says_whether_to_trust_it(page, serve, tmp_path):
    words, arrays = [f"w{n}" for n in range(60)], random_arrays(60, 30)
    W = arrays["W"]
    W /= np.linalg.norm(W, axis=1, keepdims=True)
    W[3] = W[1] - W[0] + W[2]
    publish(tmp_path / "m.covec", words, arrays)
    url, verdict = serve(tmp_path / "m.covec"), page.locator(".verdict")
    page.goto(f"{url}/#/m/analogies?a=w0&b=w1&c=w2")
    expect(verdict).to_have_text(
        "The solvers agree on w3. The fit is close: its cosine of 1.000 beats 100% of random "
        "questions on this model."
    )
    triples = [words[n : n + 3] for n in range(4, 20)]
    answers = Model.open(tmp_path / "m.covec").analogy_batch(triples, 1)
    a, b, c = triples[np.argmin([hits[0].score for hits in answers])]
    page.goto(f"{url}/#/m/analogies?a={a}&b={b}&c={c}")
    expect(verdict).to_contain_text("The fit is within reach of chance")

    page.goto(f"{url}/#/m/analogies?a=w0&b=W0&c=w2")
    expect(page.get_by_text("The first two are the same")).to_have_count(1)
    expect(page.locator(".hits")).to_have_count(0)


def test_ordinary_invisible_characters_stay_invisible(page, direct_url):
    lines = ["pi\u00adano", "\u200fשלום\u200e piano", "\u202bعود\u202c", "a\u202eb"]
    query = urlencode({"q": "piano", "lines": "\n".join(lines)})
    page.goto(f"{direct_url}/#/text/texts?{query}")
    expect(page.locator(".line")).to_have_count(4)
    assert set(page.locator(".line").all_text_contents()) == {*lines[:2], "عود", "a\\u202eb"}
    assert "\\u00ad" not in page.locator("main").text_content()
