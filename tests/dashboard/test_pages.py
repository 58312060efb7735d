import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import MARKUP
from tests.support.load import ENDLESS
from tests.support.samples import checkerboard
from tests.support.server import ADMIN_KEY, API_KEY

PAGES = {"#/": "Live version", "#/models": "Versions", "#/explore": "Compare with", "#/try": "Your list"}


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def titles(entries):
    return [entry["title"] for entry in entries]


def tab_to(page, control):
    """Fails unless the Tab key leads there."""
    control.wait_for()
    for _ in range(80):
        if control.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the keyboard does not reach {control}")


def search(page, label, text):
    tab_to(page, page.get_by_role("combobox", name=label))
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def drop(page, text):
    script = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "ratings.csv"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(script, text)


def test_only_the_admin_key_signs_in(visit, shop):
    page = visit(shop, key=None)
    page.get_by_label("Admin key").fill(API_KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this service’s admin key")
    page.keyboard.insert_text(ADMIN_KEY)
    page.keyboard.press("Enter")
    expect(card(page, "Live version")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_link_signs_in_and_its_key_leaves_the_address(visit, shop):
    page = visit(shop, f"#key={ADMIN_KEY}", key=None)
    expect(card(page, "Live version")).to_be_visible()
    assert ADMIN_KEY not in page.url and ADMIN_KEY not in shop.log


def test_the_overview_shows_the_store_and_its_traffic(visit, shop):
    shop.listed("u0")
    page, stats = visit(shop), shop.call("GET", "/admin/stats")
    expect(page.locator(".tiles dd")).to_have_text([f"{stats[n]:,}" for n in ("ratings", "events", "users", "items")])
    expect(card(page, "Live version")).to_contain_text(stats["model_version"])
    expect(card(page, "Routes")).to_contain_text("GET /users/{user_id}/recommendations")

    fives = shop.call("GET", "/admin/distributions")["histogram"][-1]["count"]
    tab_to(page, histogram := card(page, "Ratings given").get_by_role("figure"))
    page.keyboard.press("End")
    expect(histogram).to_have_text(f"Ratings{fives}Rated 5")


def test_an_empty_store_says_what_to_do_and_takes_a_dropped_file(visit, serve):
    server = serve(forked=True)
    page = visit(server)
    expect(card(page, "No ratings yet")).to_be_visible()
    drop(page, "user,item,rating\nann,dune,5\nbob,dune,<b>great</b>\n")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("line 3", re.I))
    drop(page, "user,item,rating,date\nann,dune,5,44269\nbob,dune,4,44270\n")
    page.get_by_label("Times count").select_option("days")  # offered, since the refusal names it
    page.get_by_role("button", name="Import", exact=True).click()
    expect(card(page, "Import a file")).to_contain_text("Imported 2 ratings")
    expect(page.locator(".tiles dd")).to_have_text(["2", "0", "2", "1"])

    drop(page, "user,item,rating\ncy,dune,3\n")  # into a store with data, a drop alone is not enough
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_enabled()
    assert len(server.call("GET", "/admin/jobs")["jobs"]) == 1
    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("The service does not answer")


def test_models_stand_beside_the_baseline_and_popularity(visit, shop):
    page = visit(shop, "#/models")
    live = next(each for each in shop.call("GET", "/admin/versions")["versions"] if each["live"])
    for title, name, measure in ("Predicting ratings", "baseline", "rmse"), ("Ranking lists", "popular", "ndcg"):
        for model in (name, "item_knn"):
            row = card(page, title).get_by_role("row", name=model)
            shown = float(row.locator(".number").first.inner_text())
            assert shown == pytest.approx(live["models"][model]["metrics"][measure], abs=0.00051)
    expect(card(page, "Learning curves")).to_contain_text("bias_svd")


def test_retrain_roll_back_and_release_by_keyboard(visit, shop):
    page, first = visit(shop, "#/models"), shop.call("GET", "/admin/stats")["model_version"]
    page.on("dialog", lambda dialog: dialog.accept())
    tab_to(page, page.get_by_role("button", name="Retrain now"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("The retrain made version")).to_be_visible()

    tab_to(page, page.get_by_role("button", name=f"Roll back: {first}"))
    page.keyboard.press("Enter")
    release = page.get_by_role("button", name="Release")
    expect(release).to_be_visible()
    assert shop.call("GET", "/admin/stats")["model_version"] == first
    release.press("Enter")
    expect(release).to_be_hidden()
    assert not shop.call("GET", "/admin/stats")["pinned"]


def test_a_running_retrain_shows_its_progress_and_can_be_cancelled(visit, shop):
    job = shop.call("POST", "/admin/retrain", ENDLESS)
    page = visit(shop, "#/models")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_role("button", name="Cancel").press("Enter")
    expect(page.get_by_text("The retrain was cancelled")).to_be_visible()
    assert shop.call("GET", f"/admin/jobs/{job['job_id']}")["status"] == "cancelled"


def test_a_user_is_explored_by_keyboard(visit, shop):
    page = visit(shop, "#/explore")
    search(page, "Find a user", "u1")
    expect(page.get_by_role("heading", name="User u1", exact=True)).to_be_visible()
    rated = shop.call("GET", "/users/u1/ratings")["ratings"]
    expect(card(page, "History").get_by_role("listitem")).to_have_count(len(rated))
    expect(card(page, "History")).to_contain_text("Film ")
    listed = shop.call("GET", "/users/u1/recommendations")["items"]
    expect(card(page, "Recommended").get_by_role("link")).to_have_text(titles(listed))
    best = shop.call("GET", "/predict", user_id="u1", item_id=listed[0]["item_id"])
    expect(card(page, "Recommended").get_by_role("listitem").first).to_contain_text(f"{best['low']:.1f}–")
    expect(card(page, "Recommended")).to_contain_text("Because of Film")

    tab_to(page, card(page, "Compare with").get_by_role("combobox"))
    page.keyboard.type("popular")
    popular = shop.call("GET", "/users/u1/recommendations", model="popular")["items"]
    expect(card(page, "Compare with").get_by_role("link")).to_have_text(titles(popular))

    search(page, "Ask about an item", f"Film {int(rated[0]['item_id'][1:]):02}")
    expect(card(page, "Why is an item missing?")).to_contain_text("kept out")
    search(page, "Ask about an item", listed[1]["title"])
    expect(card(page, "Why is an item missing?")).to_contain_text("rank 2")


def test_an_item_is_shown_beside_its_neighbours(visit, shop):
    page = visit(shop, "#/explore")
    search(page, "Find an item", "film 07")
    similar = shop.call("GET", "/items/i7/similar")["items"]
    expect(card(page, "Similar items").get_by_role("link")).to_have_text(titles(similar))


def test_a_visitors_list_follows_their_ratings_and_nothing_is_stored(visit, shop):
    before, page = shop.call("GET", "/admin/stats"), visit(shop, "#/try")
    expect(card(page, "Your list").get_by_role("listitem")).to_have_count(10)
    search(page, "Find a title", "Film 03")
    expect(page.get_by_role("radiogroup", name="Film 03").get_by_role("radio").first).to_be_focused()
    for _ in range(4):
        page.keyboard.press("ArrowRight")
    wanted = shop.call("POST", "/recommendations", {"history": [{"item_id": "i3", "rating": 5}]})["items"]
    expect(card(page, "Your list").locator(".name")).to_have_text(titles(wanted))
    expect(card(page, "Your list")).to_contain_text("From 1 rating")
    assert shop.call("GET", "/admin/stats") == before


def test_a_store_of_events_alone_has_likes_in_place_of_stars(visit, serve):
    server = serve(forked=True, models="item_knn")
    liked = [row for row in checkerboard() if row.pop("rating") > 3]
    server.call("POST", "/events", [row | {"type": "play"} for row in liked])
    server.call("PUT", "/items/i2", {"title": "Played once"})
    server.retrain()
    page = visit(server)
    expect(card(page, "Over time").get_by_role("figure")).to_have_text("Events")
    page.get_by_role("link", name="Models", exact=True).click()
    expect(card(page, "Predicting ratings")).to_contain_text("There are no ratings")
    page.get_by_role("link", name="Explore").click()
    expect(card(page, "History")).to_contain_text("Played once")
    expect(card(page, "Recommended").get_by_role("link")).to_have_count(10)
    page.get_by_role("link", name="Try it").click()
    page.get_by_role("checkbox").first.check()
    expect(card(page, "Your list")).to_contain_text("Because of")
    assert page.get_by_text("★").count() == 0


def test_markup_shows_as_text(visit, shop):
    page = visit(shop, "#/explore")
    search(page, "Find a user", MARKUP)
    expect(page.locator(".subject")).to_have_text(f"User {MARKUP}{MARKUP} {MARKUP}")
    expect(card(page, "History")).to_contain_text(MARKUP)
    search(page, "Ask about an item", "<img")
    card(page, "Why is an item missing?").get_by_role("link", name=MARKUP).click()
    expect(card(page, "About")).to_have_text(f"About{MARKUP}Id{MARKUP * 3}")
    expect(page.locator(".subject")).to_have_text(f"Item {MARKUP}{MARKUP}")
    assert page.locator("main img").count() == 0


def test_every_page_fits_a_phone(visit, shop):
    page = visit(shop)
    page.set_viewport_size({"width": 360, "height": 740})
    for address, title in PAGES.items():
        page.goto(f"{shop.base_url}/{address}")
        expect(card(page, title)).to_be_visible()
        expect(page.locator(".placeholder")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_the_api_reference_needs_no_other_host(visit, shop):
    page = visit(shop, "docs", key=None)
    page.get_by_text("The rating that a user would give an item").click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()


@pytest.mark.parametrize("path", ["/", "/docs", "/static/index.html"])
def test_pages_forbid_inline_code_and_other_hosts(shop, path):
    policy = shop.get(path).headers["content-security-policy"]
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert "default-src 'none'" in policy and sources == {"'none'", "'self'", "data:"}
