"""Stores with planted topics, a server for them, and a browser that fails a test on any error."""

import contextlib
import re
from types import SimpleNamespace

import pytest

import collections_of_documents as documents
import films
from browsers import ADVICE, find_chromium, launch
from covec.server import Server
from covec.store.sets import write_set
from covec.train import train, update
from covec.train.cluster.connection import Cluster
from reverse_proxy import ReverseProxy
from topics import ITEM_TITLES, publish_items, publish_two_weeks

PATIENCE_MS = 240_000  # a job or a map can take minutes on a busy machine
REFUSED = "status of (429|503)"  # Chromium logs each refusal itself


@pytest.fixture(scope="session")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    text, shop, labels = folder / "text.covec", folder / "shop.covec", folder / "labels.tsv"
    publish_two_weeks(text)
    publish_items(shop)
    labels.write_text("".join(f"{item}\t{title}\n" for item, title in ITEM_TITLES.items()), "utf-8")
    return SimpleNamespace(text=text, shop=shop, labels=labels)


@pytest.fixture(scope="session")
def direct_url(stores):
    with Server([stores.text, stores.shop], port=None, http_port=0, labels=stores.labels) as server:
        yield server.http_url


def _train_documents(folder, client):
    store, first = folder / "docs.covec", documents.planted()
    first["long"] = "Straw lies here. " * 30 + "<img src=x> needle. " + "Hay lies there. " * 20
    beir = documents.write_beir(folder / "beir", first)
    train(first, store=store, kind="documents", dim=16, client=client)
    update(documents.planted(3, seed=1, prefix="new"), store=store, check=[beir], client=client)
    write_set(store, "cars and bread", [id for id in first if id.startswith(("cars", "bread"))])
    return store


def _train_films(folder, log, client):
    """Version 1 has the events before the cut, and version 2 has all."""
    store, catalog = folder / "films.covec", films.write_catalog(folder / "films.csv")
    for until in (films.CUT, None):
        settings = {"group_by": "user", "order_by": "time", "score_weights": "fixed"}
        train(log, store=store, catalog=catalog, until=until, client=client, **settings)
    write_set(store, "in stock", ["2", "3", "4", "unreleased"])
    write_set(store, "recalled", ["3"])
    return store


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A document model and a shop with a catalogue, each with two versions."""
    folder = tmp_path_factory.mktemp("trained")
    log = films.write_log(folder / "log.csv")
    with Cluster().connect() as client:
        return SimpleNamespace(
            docs=_train_documents(folder, client), films=_train_films(folder, log, client), log=log
        )


@pytest.fixture(scope="session")
def trained_url(trained):
    with Server([trained.docs, trained.films], port=None, http_port=0) as server:
        yield server.http_url


@pytest.fixture(params=["direct", "rough"])
def url(request, direct_url, page):
    """The server itself, and then a proxy that delays, reorders and refuses its replies."""
    if request.param == "direct":
        yield direct_url
    else:
        with ReverseProxy(direct_url, is_rough=True) as proxy:
            page.expected_problems = REFUSED
            yield proxy.url
            page.goto("about:blank")


@pytest.fixture
def proxy(direct_url, page):
    """One that holds or refuses replies when it is told to."""
    with ReverseProxy(direct_url) as proxy:
        yield proxy
        page.goto("about:blank")


# Not for the session: while Playwright is open, no other test can run an event loop.
@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip(f"the explorer was NOT tested in a browser; {ADVICE}")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, contextlib.closing(launch(playwright)) as chromium:
        yield chromium


@pytest.fixture(scope="module")
def context(browser):
    made = browser.new_context(reduced_motion="reduce", ignore_https_errors=True)
    with contextlib.closing(made) as shared:
        shared.set_default_timeout(PATIENCE_MS)
        yield shared


@pytest.fixture
def page(context):
    """A test that expects failed requests gives a pattern as `page.expected_problems`."""
    with contextlib.closing(context.new_page()) as page:
        page.problems, page.expected_problems, asked = [], "^$", []
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on(
            "console", lambda m: m.type in ("error", "warning") and page.problems.append(m.text)
        )
        page.on("request", lambda request: asked.append(request.url))
        yield page
        assert [text for text in page.problems if not re.search(page.expected_problems, text)] == []
        assert all(re.match(r"https?://127\.0\.0\.1:|file:|blob:", address) for address in asked)


@pytest.fixture
def serve(page):
    """Starts servers that follow their stores closely, and leaves the page before they stop."""
    with contextlib.ExitStack() as servers:

        def start(*stores, **settings):
            settings = {"port": None, "http_port": 0, "poll_seconds": 0.1, **settings}
            return servers.enter_context(Server(list(stores), **settings)).http_url

        yield start
        page.goto("about:blank")
