from playwright.sync_api import expect

from tests.support.browser import button, card, search, titles


def test_a_visitors_list_follows_their_ratings_and_nothing_is_stored(visit, films):
    before, page = films.call("GET", "/admin/stats"), visit(films, "#/try")
    expect(card(page, "Your list").get_by_role("listitem")).to_have_count(10)
    search(page, "Find a title", "Film 03")
    expect(page.get_by_role("radiogroup", name="Film 03").get_by_role("radio").first).to_be_focused()
    for _ in range(4):
        page.keyboard.press("ArrowRight")
    wanted = films.call("POST", "/recommendations", {"history": [{"item_id": "i3", "rating": 5}]})["items"]
    expect(card(page, "Your list").locator(".name")).to_have_text(titles(wanted))
    expect(card(page, "Your list")).to_contain_text("From 1 rating")
    assert films.call("GET", "/admin/stats") == before


def test_ratings_outlast_back_and_one_can_be_removed(visit, films):
    page = visit(films, "#/try?rated=5:i3&rated=5:i5")
    search(page, "Find a title", "Film 07")
    page.get_by_role("radiogroup", name="Film 07").locator("label").last.click()
    history = [{"item_id": item, "rating": 5} for item in ("i3", "i5", "i7")]
    [best, *_] = films.call("POST", "/recommendations", {"history": history, "explain": True})["items"]
    assert len(best["because"]) > 1
    page.get_by_role("link", name="Overview").click()
    card(page, "Live version").wait_for()
    page.go_back()
    expect(card(page, "Your list")).to_contain_text("From 3 ratings")
    for reason in best["because"]:
        expect(card(page, "Your list").locator(".reason").first).to_contain_text(reason["title"])
    expect(page.get_by_role("radiogroup", name="Film 07").get_by_role("radio", name="5 stars")).to_be_checked()

    button(page, "Remove the rating of Film 05").click()
    wanted = films.call("POST", "/recommendations", {"history": history[::2]})["items"]
    expect(card(page, "Your list").locator(".name")).to_have_text(titles(wanted))


def test_each_star_of_a_scale_of_ten_is_a_whole_rating(visit, serve):
    server = serve(forked=True, rating_scale="1..10")
    server.call("POST", "/items", {"item_id": "untitled", "title": ""})
    server.call("POST", "/ratings", {"user_id": "ann", "item_id": "untitled", "rating": 9})
    page = visit(server, "#/try")
    stars = page.get_by_role("radiogroup", name="untitled").locator("label")
    expect(stars).to_have_count(10)
    expect(card(page, "Titles to rate").locator(".name")).to_have_text("untitled")
    with page.expect_request(lambda sent: '"rating"' in (sent.post_data or "")) as request:
        stars.nth(2).click()
    assert request.value.post_data_json["history"] == [{"item_id": "untitled", "rating": 3}]


def test_a_store_of_events_alone_has_likes_in_place_of_stars(visit, shop):
    page = visit(shop, "#/try")
    page.get_by_role("checkbox").first.check()
    expect(card(page, "Your list")).to_contain_text("Because of")
    assert page.get_by_text("★").count() == 0
