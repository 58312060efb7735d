import pytest
from playwright.sync_api import expect

from tests.support.browser import search

LONG = "The Extraordinarily Long and Winding Chronicle of the Lighthouse Keeper, Part"
WANTED = {"Up": "Up (2009)", "her": "Her (2013)", "война": "Война и мир (1966)", "AMÉLIE": "Amélie (2001)"}


@pytest.fixture(scope="module", autouse=True)
def catalogue(films):
    """Titles that hold the words come before those that are them. All are unavailable, to stay out of lists."""
    names = [*(f"Another Supper {n}" for n in range(10)), *WANTED.values(), f"{LONG} One", f"{LONG} Two", " "]
    films.call(
        "POST", "/items", [{"item_id": f"s{n}", "title": name, "available": False} for n, name in enumerate(names)]
    )
    films.call("POST", "/users", [{"user_id": "eli1"}, {"user_id": "eli2"}])


def test_enter_on_an_unknown_id_opens_no_other_user(visit, films):
    page = visit(films, "#/explore")
    search(page, "Find a user", "eli")
    expect(page.get_by_role("heading", name="User eli", exact=True)).to_be_visible()
    expect(page.get_by_text("The store has no such user")).to_be_visible()
    page.get_by_role("combobox", name="Find a user").fill("eli")
    page.get_by_role("option", name="eli2").wait_for()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="User eli2")).to_be_visible()


def test_a_short_title_is_found_first_in_any_case(visit, films):
    page = visit(films, "#/explore")
    for text, title in WANTED.items():
        search(page, "Find an item", text)
        expect(page.get_by_role("heading", name=f"Item {title}")).to_be_visible()


def test_suggestions_can_be_told_apart_and_the_selected_one_stays_in_sight(visit, films):
    page = visit(films, "#/try")
    page.set_viewport_size({"width": 360, "height": 400})
    box, options = page.get_by_role("combobox", name="Find a title"), page.get_by_role("option")
    box.fill("lighthouse")
    expect(options.locator("span")).to_have_text([f"{LONG} One", f"{LONG} Two"])
    assert options.first.locator("span").evaluate("text => text.scrollWidth <= text.clientWidth")
    box.fill("s16")
    expect(options).to_have_text(["s16"])  # its title is blank
    box.fill("supper")
    expect(options).to_have_count(8)
    box.press("ArrowUp")
    expect(options.last).to_have_attribute("aria-selected", "true")
    expect(options.last).to_be_in_viewport(ratio=0.9)
