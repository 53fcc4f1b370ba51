"""The page says nothing that the store contradicts, also while the store changes."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from covec.contract.errors import BadInputError
from covec.server import Server
from covec.store.files import Store
from covec.store.jobs import JobRecord, Status
from covec.store.lease import writing
from covec.store.versions import delete_version
from handmade import publish
from reverse_proxy import ReverseProxy
from topics import SECOND_WEEK, TOPIC_OF, planted, publish_items

SUBMITTED = "2024-02-01T00:00:00Z"


@pytest.fixture
def store(stores, tmp_path):
    return Store(shutil.copytree(stores.text, tmp_path / "text.covec"))


def publish_week(store, parent, **description):
    arrays = planted(SECOND_WEEK, jitter=0.02)
    publish(store.url, list(SECOND_WEEK), arrays, space="s", parent=parent, **description)


def test_versions_follows_the_store_without_a_reload(page, serve, store):
    titles = page.locator(".lineage .title")
    page.goto(f"{serve(store.url)}/#/text/versions")
    expect(page.locator("#findings h2")).to_have_text("From version 1 to version 2")
    publish_week(store, 2)
    expect(page.locator("#notice")).to_have_text("Version 3 is now being served.")
    expect(page.locator(".newer")).to_contain_text("Version 3 is newer than both")

    publish_week(store, 3, current=False)
    JobRecord(store, "j").save(Status("j", "update", SUBMITTED, "rejected", error="too far"))
    publish_week(store, 3, current=False, job="j")
    delete_version(store, 1)
    expect(titles).to_have_text(
        ["Version 5rejected", "Version 4not promoted", "Version 3current", "Version 2"]
    )
    expect(page.locator("main")).to_contain_text("The store has no version 1")
    expect(page.locator("#version option")).to_have_text(
        ["v3 · served", "v5 · rejected", "v4", "v3", "v2"]
    )
    page.get_by_role("link", name="Compare 3 with 5").click()
    expect(page.locator("#findings .verdict")).to_have_text("Version 5 was rejected: too far.")


def test_a_comparison_leads_with_the_verdict_once_there_is_one(page, serve, store, covec, tmp_path):
    job, lead = JobRecord(store, "j"), page.locator("#findings > h2 + *")
    publish_week(store, 2, current=False, job="j")
    with writing(store, job.lease_name):
        job.save(Status("j", "update", SUBMITTED, stage="check"))
        page.goto(f"{serve(store.url)}/#/text/versions")
        expect(lead).to_contain_text("Version 3 has no verdict yet")
        reason = "drift from version 2 is 0.3 over 46 words, above --max-drift 0.1"
        error = f"version 3 was published but is not current: {reason}"
        job.save(Status("j", "update", SUBMITTED, "rejected", error=error))
    expect(lead).to_have_text(f"Version 3 was rejected: {reason}.")

    result = covec("diff", store.url, 3, 2, "--html", tmp_path / "out.html")
    assert f"version 3 was rejected: {reason}" in result.stderr
    page.goto((tmp_path / "out.html").as_uri())
    expect(lead).to_have_text(f"Version 3 was rejected: {reason}.")


@pytest.mark.parametrize("status", [429, 503])
def test_jobs_says_when_it_is_stale_and_recovers(page, serve, store, status):
    page.expected_problems = str(status)
    job, badge = JobRecord(store, "j"), page.locator(".job .badge").first
    with ReverseProxy(serve(store.url)) as proxy, writing(store, job.lease_name):
        job.save(Status("j", "update", SUBMITTED))
        page.goto(f"{proxy.url}/#/text/jobs")
        expect(badge).to_have_text("running")
        with proxy.refusing("/jobs", status):
            expect(page.locator(".stale")).to_contain_text("last updated at")
            job.save(Status("j", "update", SUBMITTED, "succeeded"))
        expect(badge).to_have_text("succeeded")
        expect(page.locator(".stale")).to_have_count(0)
        page.goto("about:blank")


def test_a_stopped_first_job_says_why_and_how_to_go_on(page, serve, tmp_path):
    store = Store(tmp_path / "new.covec")
    with writing(store, JobRecord(store, "j1").lease_name):
        JobRecord(store, "j1").save(Status("j1", "train", SUBMITTED, stage="count"))
    page.goto(serve(store.url, wait=True))
    expect(page.get_by_text("No version is being served")).to_be_visible()
    expect(page.locator(".job .badge")).to_have_text("interrupted")
    expect(page.locator(".resume code")).to_have_text("covec resume STORE j1")


def test_the_objectives_axis_has_whole_labels(page, serve, store):
    for id, values in enumerate([[26.123e6], [26.1234e6, 26.1231e6], [-1234.56, -1234.57]]):
        status = Status(str(id), "train", SUBMITTED, "failed", objectives=values)
        JobRecord(store, status.id).save(status)
    page.goto(f"{serve(store.url)}/#/text/jobs")
    expect(page.locator(".curve")).to_have_count(5)
    for width in (1280, 320):
        page.set_viewport_size({"width": width, "height": 700})
        for curve in page.locator(".curve").all():
            labels = curve.locator("text.end")
            assert min(labels.evaluate_all("(all) => all.map((text) => text.getBBox().x)")) >= 0
            assert len(set(labels.all_text_contents())) == labels.count()


def test_labels_belong_to_one_model(page, serve, tmp_path):
    text, films, books = (tmp_path / f"{name}.covec" for name in ("text", "films", "books"))
    publish(text, ["2012", *list(TOPIC_OF)[1:]], planted(TOPIC_OF))
    for shop in (films, books):
        publish_items(shop, prefix="201")
        shop.with_suffix(".csv").write_text(f"id,title\n2012,One of the {shop.stem}\n")

    def headwords(url, *models):
        for model in models:
            page.goto("about:blank")
            page.goto(f"{url}/#/{model}/words?q=2012")
            yield page.locator(".headword .name").inner_text()

    url = serve(text, films, labels=films.with_suffix(".csv"))
    assert list(headwords(url, "text", "films")) == ["2012", "One of the films"]
    url = serve(films, books, labels=[f"books={books.with_suffix('.csv')}"])
    assert list(headwords(url, "films", "books")) == ["2012", "One of the books"]
    url = serve(films, books, labels=films.with_suffix(".csv"))
    assert list(headwords(url, "books")) == ["2012"]
    with pytest.raises(BadInputError, match="names 'film'; the models are films"):
        Server([films], port=None, http_port=0, labels="film=films.csv").__enter__()


def test_the_map_and_its_address_agree(page, url):
    def shown_zoom_is(zoom):
        """A key makes the map write what it shows into the address."""
        before = page.url
        page.get_by_role("application").press("+")
        page.wait_for_url(lambda address: address != before and "at=" in address)
        return float(page.url.rpartition("_")[2]) == pytest.approx(1.6 * zoom, 0.02)

    for leave in (page.get_by_label("Clear the selection").click, page.go_back):
        page.goto(f"{url}/#/text/map")
        expect(page.locator(".legend")).to_be_visible()
        page.get_by_placeholder("Find on the map").fill("cello")
        page.keyboard.press("Enter")
        page.wait_for_url(re.compile("q=cello&at="))
        assert shown_zoom_is(float(page.url.rpartition("_")[2]))
        leave()
        expect(page.locator(".legend")).to_be_visible()
        assert page.url == f"{url}/#/text/map"
        assert shown_zoom_is(1)
