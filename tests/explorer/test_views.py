"""Each view in Chromium, against a real server: directly, and over a rough link."""

import shutil

import pytest
from playwright.sync_api import expect

from covec.model import Model
from covec.server import Server
from covec.store.files import Store
from covec.store.jobs import JobRecord, Status
from covec.store.lease import writing
from handmade import publish
from topics import ITEM_TITLES, MARKUP, SECOND_WEEK, TOPIC_OF, planted

NAMES = ".hits tbody .name"


def serving(store, **settings):
    return Server([store], **{"port": None, "http_port": 0, "poll_seconds": 0.1, **settings})


def test_a_search_completes_and_a_click_moves_on(page, url, stores):
    page.goto(f"{url}/")
    expect(page.get_by_text("Start anywhere")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("Par")
    expect(page.locator(".completions .name")).to_have_text(["paris", "parma", "pear"])
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    hits = Model.open(stores.text).neighbors("parma", 15)
    expect(page.locator(NAMES)).to_have_text([hit.word for hit in hits])
    first = page.locator(".hits tbody tr").first
    expect(first.locator(".number")).to_have_text([f"{hits[0].score:.3f}", f"{hits[0].count:,}"])

    first.get_by_role("link").press("Enter")
    expect(page.locator(".headword")).to_have_text(hits[0].word)
    expect(page.locator(".headword")).to_be_focused()
    assert page.url == f"{url}/#/text/words?q={hits[0].word}"
    page.go_back()
    expect(page.locator(".headword")).to_have_text("parma")


def test_an_address_pins_a_version_and_a_slip_gets_suggestions(page, url):
    page.goto(f"{url}/#/text/words?q=pager")
    expect(page.get_by_text("“pager” is not in version 2")).to_be_visible()
    page.get_by_label("Version").select_option("1")
    expect(page.locator(".headword")).to_have_text("pager")
    assert page.url == f"{url}/#/text@1/words?q=pager"
    page.goto(f"{url}/#/text/words?q=voilin")
    page.get_by_role("link", name="violin").click()
    expect(page.locator(".headword")).to_have_text("violin")


def test_another_sites_page_may_link_but_not_embed(page, direct_url, tmp_path):
    url, page.expected_problems = direct_url, "Failed to load resource"
    other = tmp_path / "other.html"
    other.write_text(f'<img src="{url}/assets/icon.svg"><a href="{url}/#/text/words?q=pear">it</a>')
    page.goto(other.as_uri())
    assert page.evaluate("document.images[0].naturalWidth") == 0
    page.get_by_role("link").click()
    expect(page.locator(".headword")).to_have_text("pear")


def test_words_stay_text_and_the_policy_holds(page, direct_url):
    page.goto(f"{direct_url}/#/text/words?q=phone")
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
    expect(page.get_by_role("link", name="a\\u202eb")).to_be_visible()
    assert page.locator("main img").count() == 0
    assert page.problems == []
    page.evaluate("document.body.insertAdjacentHTML('beforeend', '<p id=p onclick=ran=1>x</p>')")
    page.click("#p")
    while not page.problems:
        page.wait_for_timeout(50)
    assert "Content Security Policy" in page.problems.pop()
    assert page.evaluate("window.ran") is None


def test_the_map_finds_a_word_and_follows_pointer_and_keys(page, url, stores):
    def place(after=None):
        page.wait_for_url(lambda address: "at=" in address and address != after)
        return [float(value) for value in page.url.rpartition("at=")[2].split("_")]

    page.goto(f"{url}/#/text/map")
    expect(page.get_by_text(f"All {len(SECOND_WEEK)} words")).to_be_visible()
    surface = page.get_by_role("application")
    plain = surface.screenshot()
    page.get_by_placeholder("Find on the map").fill("cello")
    page.keyboard.press("Enter")
    hits = Model.open(stores.text).neighbors("cello", 12)
    expect(page.locator(NAMES)).to_have_text([hit.word for hit in hits])
    x, y, zoom = place()
    assert surface.screenshot() != plain

    surface.hover()  # the word that was found is in the middle
    expect(page.locator(".tip")).to_have_text("cello")
    box, before = surface.bounding_box(), page.url
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 40, box["y"] + box["height"] / 2 + 40, steps=2)
    page.mouse.up()
    dragged = place(before)
    assert dragged != [x, y, zoom] and dragged[0] <= x and dragged[1] >= y and dragged[2] == zoom
    before = page.url
    surface.press("+")
    assert place(before)[2] == pytest.approx(1.6 * zoom, 0.02)

    page.goto(f"{url}/#/text/map?at={x}_{y}_100")
    expect(page.locator(".legend")).to_be_visible()
    surface.click()
    expect(page.locator(".details h2")).to_have_text("cello")
    assert place() == [x, y, 100]


def test_three_solvers_answer_side_by_side(page, url, stores):
    page.goto(f"{url}/#/text/analogies")
    for term, word in zip("abc", ("apple", "paris", "pear"), strict=True):
        page.get_by_placeholder(term, exact=True).fill(word)
    page.get_by_role("button", name="Solve").click()
    model = Model.open(stores.text)
    for place, method in enumerate(("3cosadd", "3cosmul", "gauge-free")):
        hits = model.analogy("apple", "paris", "pear", 8, method=method)
        expect(page.locator(".solver").nth(place).locator(NAMES)).to_have_text(
            [h.word for h in hits]
        )
    expect(page.locator(".solver").last).to_contain_text(f"{hits[0].defect:.3f}")


def test_texts_are_ranked_with_their_weights(page, url):
    page.goto(f"{url}/#/text/texts")
    page.get_by_label("Query").fill("piano")
    page.get_by_label("Lines to rank").fill("apple pear\n\n...\nviolin cello flute zzyzx")
    page.get_by_role("button", name="Rank").click()
    page.reload()
    expect(page.locator(".line")).to_have_text(["violin cello flute zzyzx", "apple pear", "..."])
    expect(page.locator(".token.unknown bdi")).to_have_text(["zzyzx"])
    shares = page.locator(".ranked li").first.locator("small").all_inner_texts()
    assert sum(int(share.partition("%")[0]) for share in shares) == pytest.approx(100, abs=2)


def test_a_history_of_titles_gives_predictions(page, url):
    page.goto(f"{url}/#/shop/items")
    page.get_by_placeholder("Add by title or id").fill("shampoo creme")
    page.keyboard.press("Enter")
    expect(page.locator(".history .name")).to_have_text([ITEM_TITLES["A0"]])
    page.locator(NAMES).first.filter(has_text=ITEM_TITLES["A1"]).click(force=True)
    expect(page.locator(NAMES).first).to_have_text(ITEM_TITLES["A2"])
    assert page.url.endswith("/items?item=A0&item=A1")
    page.get_by_label(f"Remove {ITEM_TITLES['A0']}").click()
    expect(page.locator(".history .name")).to_have_text([ITEM_TITLES["A1"]])
    page.goto(f"{url}/#/shop/items?item=nothing")
    expect(page.get_by_text("The most popular items")).to_be_visible()
    expect(page.locator(".history")).to_contain_text("unknown, skipped")


def test_versions_are_compared_as_the_command_writes_it(page, url, stores, covec, tmp_path):
    page.goto(f"{url}/#/text/versions")
    expect(page.locator("#findings")).to_contain_text("Worse beyond noise on pairs.txt")
    expect(page.locator(".lineage .title")).to_have_text(["Version 2current", "Version 1"])
    expect(page.locator("#vocabulary .chip")).to_have_text(["kiwi", "pager"])
    mover = page.locator(".movers > li").first
    expect(mover.locator("h3 a")).to_have_text("blackberry")
    assert {TOPIC_OF[word] for word in mover.locator("del").all_inner_texts()} == {"fruit"}
    assert MARKUP in mover.locator("ins").all_inner_texts()
    shown = page.locator(".comparison").inner_text()

    with page.expect_download() as download:
        page.get_by_role("button", name="Save as HTML").click()
    assert covec("diff", stores.text, 1, 2, "--html", tmp_path / "out.html").returncode == 0
    assert download.value.path().read_bytes() == (tmp_path / "out.html").read_bytes()
    page.get_by_role("link", name="pager").first.click()
    expect(page.locator(".headword")).to_have_text("pager")
    page.goto((tmp_path / "out.html").as_uri())
    assert page.locator(".comparison").inner_text() == shown


def test_jobs_show_their_objective_and_errors(page, url):
    page.goto(f"{url}/#/text/jobs")
    expect(page.locator(".job .badge")).to_have_text(["failed", "succeeded", "succeeded"])
    expect(page.locator(".reason")).to_have_text("<b>a.txt</b> is not UTF-8")
    expect(page.locator(".job").last.locator("circle")).to_have_count(3)
    page.goto(f"{url}/#/shop/jobs")
    expect(page.get_by_text("No jobs")).to_be_visible()


def test_a_first_job_is_watched_until_its_version_is_served(page, tmp_path):
    store = Store(tmp_path / "new.covec")
    job, progress = JobRecord(store, "j"), page.get_by_role("progressbar")
    with serving(store.url, wait=True) as server:
        with writing(store, job.lease_name):
            page.goto(server.http_url)
            expect(page.get_by_text("Waiting for a version")).to_be_visible()
            for done in (1, 3):
                job.save(
                    Status("j", "train", "2024-01-01T00:00Z", stage="count", done=done, total=4)
                )
                if done == 1:
                    page.get_by_role("link", name="jobs", exact=True).click()
                expect(progress).to_have_attribute("value", str(done))
        page.get_by_role("link", name="Words").click()
        publish(store.url, list(TOPIC_OF), planted(TOPIC_OF))
        expect(page.get_by_text("Start anywhere")).to_be_visible()
        publish(store.url, list(SECOND_WEEK), planted(SECOND_WEEK))
        expect(page.get_by_role("heading", name="Version 2")).to_be_visible()
        expect(page.locator("#notice")).to_contain_text("Version 2 is now being served")
        page.goto("about:blank")


def test_the_token_is_asked_for_and_a_lost_server_is_found_again(page, stores, tmp_path):
    page.expected_problems = "401|ERR_CONNECTION|ERR_EMPTY"
    store = shutil.copytree(stores.text, tmp_path / "text.covec")
    with serving(store, token="secret") as server:
        page.goto(f"{server.http_url}/#/text/words?q=rome")
        expect(page.get_by_label("Token")).to_be_focused()
        assert page.problems == []
        for token in ("wrong", "secret"):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            if token == "wrong":
                expect(page.get_by_text("refused that token")).to_be_visible()
        expect(page.locator(".headword")).to_have_text("rome")
    page.get_by_role("link", name="oslo").click()
    expect(page.get_by_text("The server is out of reach")).to_be_visible()
    expect(page.locator("#notice")).to_contain_text("lost")
    with serving(store, token="secret", http_port=int(server.http_url.rpartition(":")[2])):
        expect(page.locator(".headword")).to_have_text("oslo")
        expect(page.locator("#notice")).to_be_empty()
        page.goto("about:blank")


def test_a_wrong_address_says_what_is_wrong(page, direct_url):
    url, page.expected_problems = direct_url, "404"
    for address, message in {
        "other/words": "no model “other”",
        "text/toString": "no such view",
        "text@9/words": "no version 9",
        "text/versions?old=1&new=9": "no version 9",
    }.items():
        page.goto(f"{url}/#/{address}")
        expect(page.locator("main")).to_contain_text(message)


def test_every_view_fits_a_phone_in_the_dark(page, direct_url):
    url = direct_url
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    for address, ready in {
        "text/words?q=phone": ".hits",
        "text/map?q=phone": ".details .hits",
        "text/analogies?a=apple&b=phone&c=pear": ".solver",
        f"text/texts?q=pear&lines={'w' * 90}": ".ranked",
        "shop/items?item=A0": ".predictions",
        "text/versions": ".comparison",
        "text/jobs": ".job",
    }.items():
        page.goto(f"{url}/#/{address}")
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, address
        expect(page.locator("#tabs a").last).to_be_in_viewport(ratio=0.99)
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")
    page.get_by_label("light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 243)")
    page.get_by_label("light and dark").click()
