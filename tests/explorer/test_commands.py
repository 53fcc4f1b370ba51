"""`explore`, `diff --html`, and the explorer's routes without a browser."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import urllib.request

import numpy as np
import pytest
import requests

from covec.model.index import EXACT_BELOW
from covec.server import Server
from covec.store.files import Store
from covec.store.jobs import JobRecord, Status
from covec.store.versions import open_target
from handmade import publish
from topics import ITEM_TITLES, MARKUP, TOPIC_OF, planted, publish_items, rated_pairs


@pytest.mark.skipif(sys.platform == "win32", reason="it stands a shell script in for the browser")
def test_explore_opens_the_browser_and_stops_on_ctrl_c(covec_command, stores, tmp_path):
    opener, opened = tmp_path / "browser", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" > "{opened}.part" && mv "{opened}.part" "{opened}"\n')
    opener.chmod(0o755)
    command = [*covec_command, "explore", stores.shop, "--port", "0", "--labels", stores.labels]
    environment = os.environ | {"BROWSER": str(opener)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            with urllib.request.urlopen(url) as reply:
                policy = reply.headers["content-security-policy"]
                assert reply.headers.get_all("x-content-type-options") == ["nosniff"]
            assert "default-src 'none'" in policy and "unsafe" not in policy
            while not opened.exists():
                time.sleep(0.05)
            assert f"{opened.read_text().strip()}/" == url
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_explore_builds_its_index_outside_the_store(covec_command, tmp_path):
    store, vectors = tmp_path / "big.covec", np.random.default_rng(0).normal(size=(EXACT_BELOW, 4))
    publish(store, [f"w{n}" for n in range(EXACT_BELOW)], {"vectors": vectors.astype(np.float32)})
    before = set(store.rglob("*"))
    command = [*covec_command, "explore", store, "--port", "0", "--no-browser"]
    environment = os.environ | {"COVEC_CACHE_DIR": str(tmp_path / "cache")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = process.stdout.readline().strip()
            while (reply := requests.get(f"{url}v1/models/big")).status_code == 503:
                time.sleep(0.1)
        finally:
            process.terminate()
    assert reply.json()["search"]["neighbors"]["index"] != "exact"
    assert set(store.rglob("*")) == before


def test_mistakes_are_reported_before_anything_is_served(covec, stores, tmp_path):
    for arguments, message in (
        (["explore", tmp_path / "typo"], "there is no covec store"),
        (["explore", f"{stores.text}@7"], "has no version 7"),
        (["explore", stores.text, "--port", 0, "--labels", tmp_path / "no.csv"], "no.csv"),
        (["serve", stores.text, "--labels", stores.labels], "give --http-port too"),
        (["explore", stores.shop, "--port", 0, "--after", 5], "name it with --check"),
        (["diff", stores.text, 1, 2, "--html", stores.labels], "must end in .html"),
    ):
        result = covec(*arguments)
        assert (result.returncode, result.stdout) == (2, "")
        assert message in result.stderr and result.stderr.count("\n") == 1


def test_the_token_guards_all_but_the_pages_own_files(stores):
    with Server([stores.text], port=None, http_port=0, token="secret") as server:
        statuses = {
            path: requests.get(server.http_url + path).status_code
            for path in (
                "/",
                "/assets/main.js",
                "/assets/%2e%2e/page.py",
                "/explorer/text/jobs",
                "/explorer/text/comparison?old=1&new=2",
                "/v1/models/text/map",
            )
        }
    assert list(statuses.values()) == [200, 200, 404, 401, 401, 401]


def test_requests_past_a_limit_are_refused(direct_url):
    url = direct_url
    for lines, message in (
        (["a"] * 1001, "1 to 1,000 lines"),
        (["a" * 100_001], "at most 100,000"),
    ):
        reply = requests.post(f"{url}/v1/models/text/rank", json={"query": "a", "lines": lines})
        assert reply.status_code == 400 and message in reply.json()["error"]["message"]
    assert requests.get(f"{url}/explorer/text/comparison?old=x&new=1").status_code == 400
    assert requests.get(f"{url}/v1/models/text/complete", {"q": "a" * 2000}).status_code == 400


def test_a_worker_reports_a_damaged_version_without_its_path(stores, tmp_path):
    store = shutil.copytree(stores.text, tmp_path / "text.covec")
    shutil.rmtree(store / open_target(f"{store}@1").arrays["vectors"].key)
    with Server([store], port=None, http_port=0) as server:
        while (reply := requests.get(f"{server.http_url}/explorer/text/comparison?old=1&new=2")).ok:
            assert reply.json()["result"] is None
            time.sleep(0.1)
    assert reply.json()["error"]["message"] == "the version is damaged"


def test_diff_gives_each_change_with_its_error(covec, stores, tmp_path):
    (tmp_path / "pairs.txt").write_text("".join(f"{a} {b} {r}\n" for a, b, r in rated_pairs()))
    result = covec("diff", stores.text, 2, 1, "--check", tmp_path / "pairs.txt", "--json")
    [score] = json.loads(result.stdout)["scores"]
    alone = json.loads(covec("evaluate", stores.text, tmp_path / "pairs.txt", "--json").stdout)
    assert (score["old"], score["old_error"]) == tuple(
        map(alone[0]["tests"][0].get, ("score", "error"))
    )
    assert score["change"] == pytest.approx(score["new"] - score["old"])
    assert score["change"] > 2 * score["error"] > 0


def test_the_page_warns_of_a_new_space_and_holds_only_text(covec, stores, tmp_path):
    store = shutil.copytree(stores.text, tmp_path / "text.covec")
    publish(store, list(TOPIC_OF), {"vectors": planted(TOPIC_OF)["vectors"][:, :5]})
    assert covec("diff", store, 2, 3, "--html", tmp_path / "out.html").returncode == 0
    page = (tmp_path / "out.html").read_text("utf-8")
    assert "vectors stored from version 2 do not apply to version 3" in page
    assert "&lt;img/src" in page
    for absent in (MARKUP, "\u202e", "<script", "href=", "/home/someone", str(tmp_path)):
        assert absent not in page


def test_items_are_compared_on_sequences_and_shown_by_title(covec, stores, tmp_path):
    store = shutil.copytree(stores.shop, tmp_path / "shop.covec")
    publish_items(store, step=2)
    (tmp_path / "held.txt").write_text("".join(f"A{n} A{n + 1}\n" for n in range(9)))
    options = "--labels", stores.labels, "--check", tmp_path / "held.txt"
    assert covec("diff", store, 1, 2, "--html", tmp_path / "out.html", *options).returncode == 0
    page = (tmp_path / "out.html").read_text("utf-8")
    assert "Worse beyond noise on held.txt" in page and "NDCG at 10" in page
    assert f"<bdi>{ITEM_TITLES['A1']}</bdi>" in page


def test_a_group_of_settings_is_shown_by_its_members(covec, tmp_path):
    store, out = tmp_path / "text.covec", tmp_path / "out.html"
    for word in (2.25, 1000.0):
        settings = {"blend": {"word": word, "name": 0.5}}
        publish(store, list(TOPIC_OF), planted(TOPIC_OF), settings=settings)
    assert covec("diff", store, 1, 2, "--html", out).returncode == 0
    assert "<code>blend.word</code> went from 2.25 to 1000." in out.read_text("utf-8")
    assert "blend.name" not in out.read_text("utf-8")
    assert covec("report", store, out).returncode == 0
    assert "<dt>blend.name</dt><dd>0.5</dd>" in out.read_text("utf-8")


def test_a_rejection_names_its_test_set_without_the_path(covec, stores, tmp_path):
    store = Store(shutil.copytree(stores.text, tmp_path / "text.covec"))
    error = "version 2 was published but is not current: /home/someone/pairs.txt: worse"
    JobRecord(store, "second").save(Status("second", "update", "2024", "rejected", error=error))
    verdicts = json.loads(covec("diff", store.url, 1, 2, "--json").stdout)["verdicts"]
    assert verdicts["new"] == {
        "check": "rejected",
        "reason": "pairs.txt: worse",
        "was_current": True,
    }
