"""Every view opens and answers in Firefox and in WebKit."""

import pytest

from clusters import until
from covec.model import Model
from films import FILMS
from other_browsers import ENTER, firefox, webkit

NOTE_PROBLEMS = """window.problems = [];
for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
  addEventListener(type, (e) => problems.push(`${type}: ${e.message ?? e.reason ?? e.blockedURI}`));
console.error = (...parts) => problems.push(parts.join(" "));"""
IS_PAINTED = """const within = (root) => [...root.querySelectorAll("*")]
  .flatMap((element) => [element, ...(element.shadowRoot ? within(element.shadowRoot) : [])]);
return within(document).some((canvas) => canvas.getContext?.("2d")
  .getImageData(0, 0, canvas.width, canvas.height).data.some((value) => value > 0));"""
NAMES = ".hits tbody .name"


@pytest.mark.parametrize("launch", [firefox, webkit])
def test_every_view_answers(launch, stores, direct_url, trained, trained_url, tmp_path):
    def open_server(url):
        browser.goto(url)
        browser.evaluate(NOTE_PROBLEMS)

    def visit(address, ready):
        browser.evaluate("location.hash = arguments[0]", address)
        shows(ready)

    def shows(selector, texts=None):
        def is_shown():
            assert browser.evaluate("return problems") == []
            found = browser.texts(selector)
            return found[: len(texts)] == texts if texts else found

        until(is_shown, 240)

    text = Model.open(stores.text)
    with launch(tmp_path) as browser:
        open_server(direct_url)
        visit("#/text/words", ".hero input")
        browser.type(".hero input", f"cello{ENTER}")
        shows(NAMES, [hit.word for hit in text.neighbors("cello", 15)])
        browser.click("#tabs a:nth-child(2)")
        shows(".details h2", ["cello"])
        until(lambda: browser.evaluate(IS_PAINTED), 240)
        visit("#/text/analogies", ".analogy")
        for place, word in enumerate(("apple", "paris", "pear"), 1):
            browser.type(f".search:nth-of-type({place}) input", word + ENTER)
        shows(NAMES, [hit.word for hit in text.analogy("apple", "paris", "pear", 8)])
        visit("#/text/texts?q=piano&lines=pear%0Acello", ".ranked")
        shows(".line", ["cello", "pear"])
        visit("#/text/versions", "#findings .bad")
        visit("#/text/jobs", ".curve circle")
        browser.evaluate("history.back()")
        shows("#findings")

        open_server(trained_url)
        visit("#/films/items", ".search input")
        browser.type(".search input", f"amber{ENTER}birch{ENTER}")
        shows(".history .name", [FILMS["0"].title, FILMS["1"].title])
        shows(NAMES, [hit.title for hit in Model.open(trained.films).predict(["0", "1"], 5)])
        visit("#/docs/search", ".query input")
        browser.type(".query input", f"telescopes{ENTER}")
        shows(".source .name", [hit.id for hit in Model.open(trained.docs).search("telescopes")])
        shows("mark", ["telescope"])
        visit("#/docs/map?q=stars-6", ".details .hits")
