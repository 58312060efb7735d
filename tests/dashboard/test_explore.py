import json
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.browser import MARKUP, button, card, search, tab_to, titles
from tests.support.samples import START


def test_a_user_is_explored_by_keyboard(visit, films):
    page = visit(films, "#/explore")
    search(page, "Find a user", "u1")
    expect(page.get_by_role("heading", name="User u1", exact=True)).to_be_visible()
    rated = films.call("GET", "/users/u1/ratings")["ratings"]
    expect(card(page, "History").get_by_role("listitem")).to_have_count(len(rated))
    expect(card(page, "History")).to_contain_text("Film ")
    listed = films.call("GET", "/users/u1/recommendations")["items"]
    expect(card(page, "Recommended").get_by_role("link")).to_have_text(titles(listed))
    best = films.call("GET", "/predict", user_id="u1", item_id=listed[0]["item_id"])
    expect(card(page, "Recommended").get_by_role("listitem").first).to_contain_text(f"{best['low']:.1f}–")
    expect(card(page, "Recommended")).to_contain_text("Because of Film")

    tab_to(page, card(page, "Compare with").get_by_role("combobox"))
    page.keyboard.type("popular")
    popular = films.call("GET", "/users/u1/recommendations", model="popular")["items"]
    expect(card(page, "Compare with").get_by_role("link")).to_have_text(titles(popular))

    search(page, "Ask about an item", f"Film {int(rated[0]['item_id'][1:]):02}")
    expect(card(page, "Why is an item missing?")).to_contain_text("kept out")
    search(page, "Ask about an item", listed[1]["title"])
    expect(card(page, "Why is an item missing?")).to_contain_text("rank 2")


def test_an_item_is_shown_beside_its_neighbours(visit, films):
    page = visit(films, "#/explore")
    search(page, "Find an item", "film 07")
    similar = films.call("GET", "/items/i7/similar")["items"]
    expect(card(page, "Similar items").get_by_role("link")).to_have_text(titles(similar))


def test_the_chosen_models_outlast_a_reload_and_back_and_each_says_why(visit, films):
    page = visit(films, "#/explore?user=u1")
    selects = [card(page, title).get_by_role("combobox") for title in ("Recommended", "Compare with")]
    for select, model in zip(selects, ("popular", "bias_svd"), strict=True):
        select.select_option(model)
    last = films.call("GET", "/users/u1/recommendations", n=100)["items"][-1]
    search(page, "Ask about an item", last["item_id"])
    answers = card(page, "Why is an item missing?").get_by_role("listitem")
    answers.first.get_by_role("link").click()
    card(page, "About").wait_for()
    for step in (page.go_back, page.reload):
        step()
        for at, model in enumerate(("popular", "bias_svd")):
            expect(selects[at]).to_have_value(model)
            why = films.call("GET", f"/users/u1/recommendations/{quote(last['item_id'], safe='')}", model=model)
            expect(answers.nth(at)).to_contain_text(f"{model}: {why['detail']}")


def test_an_item_is_offered_only_the_models_that_can_answer(visit, films):
    page = visit(films, "#/explore?item=i7&model=baseline")
    expect(card(page, "Similar items").get_by_role("link")).to_have_count(10)
    offered = card(page, "Similar items").get_by_role("option").all_text_contents()
    served = films.call("GET", "/admin/models")["served"]["lists"]
    able = {name for name in served if films.get("/items/i7/similar", params={"model": name}).is_success}
    assert set(offered) == {"default", *able} and "baseline" in set(served) - able


@pytest.fixture
def heavy_user(films):
    """Their newest rating is of the last of 1,100 items, and their one event is newer still."""
    rows = [{"user_id": "heavy", "item_id": f"h{n}", "rating": 3, "timestamp": START + n} for n in range(1100)]
    order = {"type": "purchase", "weight": 3, "value": 7.5, "timestamp": START + 2000}
    text = "\n".join(map(json.dumps, rows))
    job = films.post("/admin/import/ratings", content=text, params={"wait": "true"}).json()
    films.call("POST", "/events", {"user_id": "heavy", "item_id": "i0", **order})
    yield "heavy"
    films.call("POST", f"/admin/jobs/{job['job_id']}/undo")
    films.call("DELETE", "/users/heavy")


def test_a_long_history_begins_with_the_newest_and_shows_weights(visit, films, heavy_user):
    history = card(visit(films, f"#/explore?user={heavy_user}"), "History")
    names = ["Film 00", *(f"h{n}" for n in reversed(range(1100)))]
    expect(history.locator(".name")).to_have_text(names[:200])
    expect(history.locator("li").first).to_contain_text("weight 3 · value 7.50")
    button(history, "Show older").click()
    expect(history.locator(".name")).to_have_text(names[:400])


def test_markup_shows_as_text(visit, films):
    page = visit(films, "#/explore")
    search(page, "Find a user", MARKUP)
    expect(page.locator(".subject")).to_have_text(f"User {MARKUP}{MARKUP} {MARKUP}")
    expect(card(page, "History")).to_contain_text(MARKUP)
    search(page, "Ask about an item", MARKUP)
    card(page, "Why is an item missing?").get_by_role("link", name=MARKUP).first.click()
    expect(card(page, "About")).to_have_text(f"About{MARKUP}Id{MARKUP * 3}")
    expect(page.locator(".subject")).to_have_text(f"Item {MARKUP}{MARKUP}")
    assert page.locator("main img").count() == 0
