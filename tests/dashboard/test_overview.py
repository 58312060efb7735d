import signal

from playwright.sync_api import expect

from tests.support.browser import card, tab_to
from tests.support.server import eventually


def test_the_overview_shows_the_store_and_its_traffic(visit, films):
    films.listed("u0")
    page, stats = visit(films), films.call("GET", "/admin/stats")
    expect(page.locator(".tiles dd")).to_have_text([f"{stats[n]:,}" for n in ("ratings", "events", "users", "items")])
    expect(card(page, "Live version")).to_contain_text(stats["model_version"])
    expect(card(page, "Routes")).to_contain_text("GET /users/{user_id}/recommendations")

    fives = films.call("GET", "/admin/distributions")["histogram"][-1]["count"]
    tab_to(page, histogram := card(page, "Ratings given").get_by_role("figure"))
    page.keyboard.press("End")
    expect(histogram).to_have_text(f"Ratings{fives}Rated 5")


def test_the_ratings_chart_follows_a_rating_that_is_replaced(visit, films):
    rating = {"user_id": "fickle", "item_id": "i0"}
    films.call("POST", "/ratings", rating | {"rating": 4})
    page, fives = visit(films), films.call("GET", "/admin/distributions")["histogram"][-1]["count"]
    histogram = card(page, "Ratings given").get_by_role("figure")
    before = histogram.element_handle()
    films.call("POST", "/ratings", rating | {"rating": 5})
    page.clock.fast_forward(3000)
    before.wait_for_element_state("hidden")
    histogram.press("End")
    expect(histogram).to_have_text(f"Ratings{fives + 1}Rated 5")


def test_a_failed_retrain_shows_beside_the_live_version(visit, shop):
    types = [f"/admin/event-types/{each['type']}" for each in shop.call("GET", "/admin/event-types")["event_types"]]
    for path in types:
        shop.call("PUT", path, {"meaning": "ignored"})
    job = shop.call("POST", "/admin/retrain", wait="true")
    for path in types:
        shop.call("DELETE", path)
    page = visit(shop)
    expect(page.get_by_role("alert")).to_contain_text(f"The last retrain failed: {job['error']}")
    expect(card(page, "Live version")).to_contain_text(shop.call("GET", "/admin/stats")["model_version"])
    expect(card(page, "Over time").get_by_role("figure")).to_have_text("Events")


def test_a_hung_service_is_reported_and_the_page_is_fresh_soon_after(visit, films):
    page = visit(films)
    card(page, "Ratings given").get_by_role("figure").wait_for()
    films.signal_all(signal.SIGSTOP)
    try:
        eventually(lambda: page.clock.fast_forward(10_000) or page.get_by_role("alert").count())
        expect(page.get_by_role("alert")).to_contain_text("The service does not answer")
        page.clock.fast_forward(50_000)
    finally:
        films.signal_all(signal.SIGCONT)
    expect(page.get_by_role("alert")).to_have_count(0)
    films.call("PUT", "/users/after-the-hang", {})
    page.clock.fast_forward(5000)
    expect(page.locator(".tiles dd").nth(2)).to_have_text(f"{films.call('GET', '/admin/stats')['users']:,}")
