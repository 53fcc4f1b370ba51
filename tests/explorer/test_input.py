"""What a person does holds, whenever and whether the server replies."""

import shutil

from playwright.sync_api import expect

from handmade import publish
from topics import ITEM_TITLES, SECOND_WEEK, planted

HISTORY = ".history .name"
NAMES = ".hits tbody .name"
PHONE = {"width": 360, "height": 640}


def tab(page, title):
    page.locator("#tabs").get_by_role("link", name=title).click()


def test_typing_does_not_wait_for_completions(page, proxy):
    page.goto(f"{proxy.url}/#/text/analogies")
    page.get_by_placeholder("a", exact=True).focus()
    with proxy.holding():
        page.keyboard.type("apple\nparis\npear\n")
        assert page.url.endswith("?a=apple&b=paris&c=pear")
        page.keyboard.type("s")
    expect(page.locator(".solver")).to_have_count(3)
    expect(page.get_by_placeholder("c", exact=True)).to_have_value("pears")


def test_fast_typing_gives_the_history_that_was_typed(page, url):
    page.goto(f"{url}/#/shop/items")
    page.get_by_placeholder("Add by title or id").focus()
    page.keyboard.type("argan\n\nA5\n\nshampoo\nA7")
    expect(page.locator(HISTORY)).to_have_text([ITEM_TITLES["A1"], "A5", ITEM_TITLES["A0"]])
    assert page.url.endswith("?item=A1&item=A5&item=A0")
    expect(page.get_by_placeholder("Add by title or id")).to_have_value("A7")


def test_removed_items_stay_removed(page, proxy):
    page.expected_problems = "429"
    for trouble in (proxy.holding("predict"), proxy.refusing("predict", 429)):
        page.goto(f"{proxy.url}/#/shop/items?item=A3&item=A4&item=A5&item=A6")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        expect(page.locator(NAMES).first).to_have_text("A7")
        with trouble:
            page.get_by_label("Remove A3").click()
            page.get_by_label("Remove A4").click()
            expect(page.locator(HISTORY)).to_have_text(["A5", "A6"])
        expect(page.locator(NAMES)).to_have_count(8)
        assert page.url.endswith("?item=A5&item=A6")


def test_clicks_on_stale_predictions_extend_the_current_history(page, proxy):
    page.goto(f"{proxy.url}/#/shop/items?item=A3&item=A4")
    expect(page.locator(NAMES).first).to_have_text("A5")
    with proxy.holding():
        page.get_by_label("Remove A3").click()
        page.locator(".hits").get_by_role("link", name="A5").dblclick()
        page.locator(".hits").get_by_role("link", name="A8").click()
    expect(page.locator(NAMES).first).to_have_text("A9")
    assert page.url.endswith("?item=A4&item=A5&item=A8")


def test_an_earlier_reply_never_replaces_a_later_one(page, proxy):
    page.goto(f"{proxy.url}/#/text/words")
    field = page.get_by_placeholder("Search for a word")
    with proxy.holding("neighbors"):
        with page.expect_request("**/neighbors"):
            field.fill("rome")
            field.press("Enter")
        with page.expect_event("requestfailed", lambda request: "neighbors" in request.url):
            field.fill("cello")
            field.press("Enter")
    expect(page.locator(".headword")).to_have_text("cello")


def test_a_history_and_pasted_lines_outlast_other_tabs_and_models(page, url):
    page.goto(f"{url}/#/text/texts")
    page.get_by_label("Lines to rank").fill("not ranked yet")
    page.get_by_label("Model").select_option("shop")
    page.get_by_placeholder("Add by title or id").fill("A4")
    page.keyboard.press("Enter")
    tab(page, "Jobs")
    expect(page.get_by_text("No jobs")).to_be_visible()
    tab(page, "Items")
    expect(page.locator(HISTORY)).to_have_text(["A4"])
    page.get_by_label("Model").select_option("text")
    expect(page.get_by_label("Lines to rank")).to_have_value("not ranked yet")
    assert page.url.endswith("/text/texts")


def test_a_new_version_leaves_a_draft_and_its_focus(page, serve, stores, tmp_path):
    store = shutil.copytree(stores.text, tmp_path / "text.covec")
    page.goto(f"{serve(store)}/#/text/texts?q=pear&lines=plum")
    page.get_by_label("Lines to rank").fill("a draft")
    publish(store, list(SECOND_WEEK), planted(SECOND_WEEK))  # in a new space
    expect(page.locator("#notice")).to_contain_text("Version 3 is now being served, and is shown")
    expect(page.get_by_label("Lines to rank")).to_have_value("a draft")
    expect(page.get_by_label("Lines to rank")).to_be_focused()


def test_more_keeps_the_focus_and_back_the_scroll_position(page, url):
    page.set_viewport_size({"width": 1000, "height": 500})
    page.goto(f"{url}/#/text/words?q=rome")
    page.get_by_role("link", name="Show 100").press("Enter")
    links = page.locator(".hits tbody a")
    expect(links.nth(15)).to_be_focused()
    expect(links.nth(15)).to_be_in_viewport()
    links.nth(40).focus()
    position, word = page.evaluate("scrollY"), links.nth(40).inner_text()
    assert position > 1000
    page.keyboard.press("Enter")
    expect(page.locator(".headword")).to_have_text(word)
    expect(page.locator(".headword")).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".headword")).to_have_text("rome")
    assert page.evaluate("scrollY") == position


def test_on_a_phone_a_result_comes_into_view(page, url):
    page.set_viewport_size(PHONE)
    page.goto(f"{url}/#/text/texts")
    page.get_by_label("Query").fill("piano")
    page.get_by_label("Lines to rank").fill("cello")
    page.get_by_role("button", name="Rank").click()
    expect(page.locator(".line")).to_be_in_viewport(ratio=1)

    page.goto(f"{url}/#/shop/items?" + "&".join(["item=A3"] * 12))
    page.locator(".hits").get_by_role("link", name="A9").click()
    expect(page.locator(".predictions header")).to_contain_text("After A9")
    expect(page.locator(NAMES).first).to_be_in_viewport(ratio=1)

    page.goto(f"{url}/#/text/map?q=rome")
    last = page.locator(".details tbody a").last
    word = last.inner_text()
    last.click()
    expect(page.locator(".details h2")).to_have_text(word)
    expect(page.locator(".details h2")).to_be_in_viewport(ratio=1)
