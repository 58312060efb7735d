import re
from urllib.parse import quote

from playwright.sync_api import expect

from tests.support.browser import MARKUP, button, card, search, titles


def names(page, side):
    return page.get_by_role("region", name=side).locator(".name")


def settings(server, name):
    found = server.call("GET", f"/admin/scenarios/{quote(name, safe='')}")
    return {key: found[key] for key in found.keys() - {"name", "built_in", "stored", "description", "about_item"}}


def is_stored(server, name):
    return name in [each["name"] for each in server.call("GET", "/admin/scenarios")["scenarios"]]


def add(page, title, noun):
    card(page, title).get_by_role("button", name=noun).click()
    return card(page, title).get_by_role("group", name=noun)


def test_a_scenario_is_made_in_the_form_and_previewed_before_it_is_saved(visit, shop):
    page = visit(shop, "#/scenarios")
    page.get_by_label("Name of a new scenario").fill(MARKUP)
    button(page, "New scenario").click()
    page.get_by_label("Length").fill("6")
    page.get_by_label("Not these categories").fill("Snacks, Collecting")
    test = add(page, "Filters", "attribute test")
    test.get_by_role("textbox", name="Attribute").fill("price")
    test.get_by_role("combobox").select_option("lte")
    test.get_by_label("Value").fill("35")
    boost = add(page, "Boosts", "boost")
    boost.get_by_label("Categories").fill("Coffee and tea")
    boost.get_by_label("Until").fill("2999-01-01")
    pin = add(page, "Pins", "pin")
    page.keyboard.insert_text("grey cushion")
    page.keyboard.press("Enter")
    expect(pin).to_contain_text("Grey cushion")
    add(page, "Caps", "cap").get_by_label("Attribute").fill("parent")
    search(page, "Find a user", "newcomer")

    wanted = {
        "n": 6,
        "exclude_category": ["Snacks", "Collecting"],
        "where": {"price": {"lte": 35}},
        "boost": [{"category": ["Coffee and tea"], "factor": 2, "until": "2999-01-01T00:00:00Z"}],
        "pin": [{"item_id": "grey-cushion", "position": 1}],
        "cap": {"parent": 2},
    }
    before, after = (shop.call("POST", "/recommendations", body)["items"] for body in ({"n": 6}, wanted))
    expect(page).to_have_url(re.compile("(?=.*parent)(?=.*newcomer)"))
    page.reload()
    expect(names(page, "Before")).to_have_text(titles(before))
    expect(names(page, "After")).to_have_text(titles(after))
    assert not is_stored(shop, MARKUP)

    button(page, "Save").click()
    expect(page.get_by_text("Saved.")).to_be_in_viewport()
    assert settings(shop, MARKUP) == {"base": "for_you", **wanted} and page.locator("main img").count() == 0
    button(page, "Delete").click()
    expect(card(page, "Your scenarios")).to_contain_text("basket")
    assert not is_stored(shop, MARKUP)


def test_saving_keeps_what_was_not_edited(visit, shop):
    where = {"brand": {"in": ["a, b", "7", 7, True], "ne": "x"}, "sale": {"exists": False}, "new": {"gte": "now-3d"}}
    boost = {"item_ids": ["red-lamp", "gone"], "where": where, "factor": 0.5, "from": "2020-01-02T03:04:05Z"}
    given = {"base": "trending", "offset": 2, "category": ['Say "hi", now', "Shop"], "boost": [boost], "explore": 0.1}
    shop.call("PUT", "/admin/scenarios/odd", given)
    page = visit(shop, "#/scenarios?name=odd")
    expect(card(page, "Preview")).to_contain_text("No item has the attribute 'sale'")
    page.get_by_label("Length").fill("3")
    button(page, "Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert settings(shop, "odd") == given | {"n": 3}


def test_a_list_about_an_item_is_previewed_without_a_filter_that_was_removed(visit, shop):
    plain = shop.call("GET", "/items/red-lamp/similar")["items"]
    shop.call("PUT", "/admin/scenarios/similar", {"category": ["Snacks"]})
    saved = shop.call("GET", "/items/red-lamp/similar")["items"]
    page = visit(shop, "#/scenarios?name=similar")
    search(page, "Find an item", "red lamp")
    page.get_by_label("Only these categories").fill("")
    expect(names(page, "Before: as saved")).to_have_text(titles(saved))
    expect(names(page, "After")).to_have_text(titles(plain))
    button(page, "Discard changes").click()
    expect(page.get_by_label("Only these categories")).to_have_value("Snacks")
    button(page, "Reset").click()
    card(page, "Built in").wait_for()
    assert settings(shop, "similar") == {"base": "similar"}
