"""The explorer in Chromium: the first view, searches, the map, panning, and large models.

    python benchmarks/explorer.py STORE [--large 1000000]
    python benchmarks/explorer.py DOCUMENT_STORE     # such as one that search_scale.py --work keeps

Needs the dev extra and a Chromium on PATH. Without a GPU the browser draws on the same cores that
the server uses. The map is computed into an empty cache.
"""

import argparse
import contextlib
import http.client
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from covec.model import Model
from covec.model.model import documents_of, version_of
from covec.store.documents import has_documents
from covec.store.files import Store
from harness import COVEC
from serving_large import publish_synthetic

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsers import launch

# Milliseconds from a key or Enter until the page holds the answer.
TIME_ANSWER = """([text, isEnter]) => new Promise((resolve) => {
  const input = document.querySelector("main input");
  const target = document.querySelector(isEnter ? ".results" : ".completions");
  const start = performance.now();
  new MutationObserver(() => target.childElementCount && resolve(performance.now() - start))
    .observe(target, { childList: true });
  input.value = text;
  const enter = new KeyboardEvent("keydown", { key: "Enter" });
  if (input.form) input.form.requestSubmit();
  else input.dispatchEvent(isEnter ? enter : new Event("input"));
})"""
WATCH_FIRST_VIEW = """new MutationObserver(() => {
  if (document.querySelector("main .chip")) window.firstView ??= performance.now();
}).observe(document, { childList: true, subtree: true })"""
WATCH_FRAMES = """() => {
  const frames = (window.frameTimes = []);
  const note = (time) => frameTimes === frames && frames.push(time) && requestAnimationFrame(note);
  requestAnimationFrame(note);
}"""
FETCHED_BYTES = """performance.getEntriesByType("resource")
  .filter((entry) => entry.initiatorType === "fetch")
  .reduce((sum, entry) => sum + entry.decodedBodySize, 0)"""


@contextlib.contextmanager
def exploring(store):
    with tempfile.TemporaryDirectory() as cache:
        command = [*COVEC, "explore", f"m={store}", "--port", "0", "--no-browser"]
        environment = os.environ | {"COVEC_CACHE_DIR": cache}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as run:
            try:
                url = run.stdout.readline().strip()
                while call(url, "/readyz").get("status") != "SERVING":
                    time.sleep(0.2)
                yield url
            finally:
                run.terminate()


def call(url, path, body=None):
    with contextlib.closing(http.client.HTTPConnection(url.split("/")[2])) as connection:
        connection.request("POST" if body else "GET", path, body and json.dumps(body))
        return json.load(connection.getresponse())


def spread(milliseconds):
    median, high = np.percentile(milliseconds, [50, 95])
    return f"median {median:.1f} ms, 95% within {high:.1f} ms, of {len(milliseconds)}"


def first_view(browser, url):
    for visit in ("the server's first", "a later one"):
        page = browser.new_context(viewport={"width": 1280, "height": 800}).new_page()
        page.add_init_script(WATCH_FIRST_VIEW)
        page.goto(url)
        page.wait_for_selector("main .chip")
        print(
            f"first view, with an empty browser cache, {visit}: {page.evaluate('firstView'):.0f} ms"
        )
    print(f"data fetched for it: {page.evaluate(FETCHED_BYTES):,} bytes")
    return page


def first_view_and_search(browser, url, words):
    page = first_view(browser, url)
    typed = {
        "completion": [(word[:4], False) for word in words],
        "neighbours": [(word, True) for word in words],
    }
    for name, keys in typed.items():
        print(f"{name}: {spread([page.evaluate(TIME_ANSWER, list(key)) for key in keys])}")
    return page


def documents(browser, store):
    searcher = documents_of(Model.open(store))
    rows = range(0, len(searcher), max(1, len(searcher) // 40))
    queries = [" ".join(searcher.text(row).split()[:5]) for row in rows]
    print(f"{len(searcher):,} documents")
    del searcher
    with exploring(store) as url:
        page = first_view(browser, url)
        times = [page.evaluate(TIME_ANSWER, [query, True]) for query in queries]
        print(f"a search by all three methods: {spread(times)}")
        start = time.perf_counter()
        page.get_by_role("link", name="Map", exact=True).click()
        page.wait_for_selector(".legend", timeout=0)
        print(f"computing and opening the map: {time.perf_counter() - start:.1f} s")


def query_times(url, words, until):
    times = []
    while not until(len(times)):
        body = {"queries": [{"words": [words[len(times) % len(words)]]}]}
        start = time.perf_counter()
        assert call(url, "/v1/models/m/neighbors", body)["results"][0]["hits"]
        times.append(1000 * (time.perf_counter() - start))
        time.sleep(0.005)
    return times


def map_beside_queries(url, words):
    print(f"queries alone: {spread(query_times(url, words, lambda count: count == 300))}")
    start = time.perf_counter()
    times = query_times(
        url, words, lambda n: n % 50 == 0 and call(url, "/v1/models/m/map")["result"]
    )
    seconds, drawn = time.perf_counter() - start, call(url, "/v1/models/m/map")["result"]
    print(f"map of {len(drawn['words']):,} words: {seconds:.1f} s")
    print(f"queries meanwhile: {spread(times)}")


def panning(page):
    start = time.perf_counter()
    page.get_by_role("link", name="Map", exact=True).click()
    page.wait_for_selector(".details :is(table, .legend)")
    print(f"opening the computed map: {time.perf_counter() - start:.2f} s")
    for zoom in (1, 4):
        page.evaluate(f"location.hash = '#/m/map?at=0_0_{zoom}'")
        page.wait_for_timeout(1000)
        page.mouse.move(800, 400)
        page.mouse.down()
        page.evaluate(WATCH_FRAMES)
        for step in range(1, 121):
            page.mouse.move(800 + 250 * math.sin(step / 10), 400 + 120 * math.sin(step / 15))
        frames = np.diff(page.evaluate("frameTimes"))
        page.mouse.up()
        print(f"frames while dragging at zoom {zoom}: {spread(frames)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store")
    parser.add_argument("--large", type=int, metavar="WORDS", help="also open a synthetic model")
    arguments = parser.parse_args()

    def sample(store):
        words = Model.open(store).words
        return words[:: len(words) // 40]

    with sync_playwright() as playwright, contextlib.closing(launch(playwright)) as browser:
        if has_documents(version_of(Model.open(arguments.store))):
            documents(browser, arguments.store)
            return
        words = sample(arguments.store)
        with exploring(arguments.store) as url:
            page = first_view_and_search(browser, url, words)
            map_beside_queries(url, words)
            panning(page)
        if arguments.large:
            print(f"\n{arguments.large:,} words")
            with tempfile.TemporaryDirectory() as folder:
                publish_synthetic(Store(store := Path(folder, "large.covec")), arguments.large)
                with exploring(store) as url:
                    first_view_and_search(browser, url, sample(store))


if __name__ == "__main__":
    main()
