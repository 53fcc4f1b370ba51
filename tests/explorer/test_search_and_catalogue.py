"""The views of a document model and of a shop with a catalogue, on models that were trained."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from collections_of_documents import TOPICS
from covec.model import Model
from films import CUT, FILMS

NAMES = ".hits tbody .name"


@pytest.fixture(scope="module")
def direct_url(trained_url):
    return trained_url


def ids_in(column):
    return column.locator(".source .name")


def test_a_search_shows_three_methods_with_the_matching_words_marked(page, url, trained):
    page.goto(f"{url}/#/docs")
    expect(page.get_by_text("Version 2 has 204 documents")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("Telescopes zzyzx\n")
    model, columns = Model.open(trained.docs), page.locator(".method")
    for place, method in enumerate(("hybrid", "vectors", "words")):
        hits = model.search("Telescopes zzyzx", method=method)
        expect(ids_in(columns.nth(place))).to_have_text([hit.id for hit in hits])
    expect(columns.last.locator(".passage").first).to_have_text(hits[0].text)
    assert set(page.locator("mark").all_text_contents()) == {"telescope"}
    expect(page.locator(".callout")).to_have_text("No document has: zzyzx.")

    columns.last.get_by_role("link", name="More like this").first.click()
    expect(page.locator(".original .passage")).to_have_text(hits[0].text)
    expect(ids_in(columns.first)).to_have_text([hit.id for hit in model.search(like=hits[0].id)])
    page.get_by_label("cars and bread").select_option("only these")
    kept = model.search(like=hits[0].id, among_set="cars and bread")
    expect(ids_in(columns.first)).to_have_text([hit.id for hit in kept])
    page.goto(f"{url}/#/docs/search?q=zzyzx")
    expect(page.get_by_text("Nothing was found")).to_be_visible()


def test_a_passage_stays_text_and_is_cut_around_its_match(page, direct_url):
    page.goto(f"{direct_url}/#/docs/search?{urlencode({'q': 'needle'})}")
    passage = page.locator(".method").last.locator(".passage")
    expect(passage.locator("mark")).to_have_text(["needle"])
    expect(passage).to_contain_text("<img src=x> needle")
    assert passage.text_content().startswith("… ") and len(passage.text_content()) < 330
    assert page.locator("main img").count() == 0


def test_the_map_of_documents_names_its_clusters_and_finds_by_text(page, url):
    page.goto(f"{url}/#/docs/map")
    expect(page.get_by_text("All 204 documents")).to_be_visible()
    topic_of = {word: topic for topic, words in TOPICS.items() for word in words.split()}
    names = [text.partition(",")[0] for text in page.locator(".legend li").all_inner_texts()]
    assert {topic_of.get(name) for name in names} >= set(TOPICS)
    page.get_by_placeholder("Find on the map").fill("code6")
    page.keyboard.press("Enter")
    expect(page.locator(".details h2 .id")).to_have_text("stars-6")
    assert all("stars" in id for id in page.locator(".hits .id").all_inner_texts()[:5])
    page.locator(".details h2 a").click()
    expect(page.locator(".original h2")).to_have_text("More like stars-6")


def test_items_show_the_catalogue_reasons_horizons_and_sets(page, url, trained):
    model = Model.open(trained.films)

    def expect_hits(**options):
        hits = model.predict(["0", "1"], 15, explain=True, **options)
        expect(page.locator(NAMES)).to_have_text([hit.title for hit in hits])
        return hits

    page.goto(f"{url}/#/films/items")
    page.get_by_placeholder("Add by title or id").focus()
    page.keyboard.type(f"{FILMS['0'].title}\n{FILMS['1'].title.lower()}\n")
    first, row = expect_hits()[0], page.locator(".hits tbody tr").first
    expect(row.locator(".attributes")).to_have_text(FILMS[first.word].genre)
    causes = " · ".join(FILMS[item].title for item in first.because)
    expect(row.locator(".because")).to_have_text(f"Because of {causes}")

    page.get_by_role("link", name="Later").click()
    expect(page.locator(".predictions h2")).to_have_text("Likely in the coming weeks")
    expect_hits(horizon="later")
    page.get_by_label("in stock").select_option("only these")
    page.get_by_label("recalled").select_option("leave out")
    hits = expect_hits(horizon="later", among_set="in stock", exclude_set="recalled")
    assert {hit.word for hit in hits} == {"2", "4", "unreleased"}
    expect(page.locator("th:has(.badge.new) .id")).to_have_text(["unreleased"])


def test_versions_compares_search_and_shows_the_same_queries(page, direct_url, trained):
    page.goto(f"{direct_url}/#/docs/versions")
    expect(page.locator("#findings")).to_contain_text("Version 2 passed its job's check")
    expect(page.locator(".changes tbody th")).to_have_text("beirNDCG at 10 on 4 of 4")
    expect(page.locator("#figures")).to_contain_text("of 204 in version 2")
    case = page.locator(".case").first
    expect(case.locator("h3")).to_have_text("car")
    for place, number in enumerate((1, 2)):
        links = case.locator("ol").nth(place).locator("a")
        hits = Model.open(trained.docs, number).search("car", 5)
        assert links.evaluate_all("(all) => all.map((a) => a.dataset.word)") == [h.id for h in hits]
    links.first.click()
    expect(page.locator(".original .passage")).to_have_text(hits[0].text)


def test_versions_compares_on_a_split_by_time_and_warns_of_a_leak(page, serve, trained):
    page.goto(
        f"{serve(trained.films, check=[trained.log], after=CUT, horizon='later')}/#/films/versions"
    )
    expect(page.locator(".changes tbody th")).to_contain_text("NDCG at 10 of later items")
    expect(page.locator("#findings .verdict")).to_have_text(
        "Version 2's score on log.csv is too high: it was trained on 100% of the events that the "
        "test asks for."
    )
    case = page.locator(".case").first
    history = case.locator("h3 a").evaluate_all("(all) => all.map((a) => a.dataset.word)")
    for place, number in enumerate((1, 2)):
        hits = Model.open(trained.films, number).predict(history, 5, horizon="later")
        expect(case.locator("ol").nth(place).locator("a")).to_have_text([h.title for h in hits])
    assert "{" not in page.locator("#findings").inner_text()
