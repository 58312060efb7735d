"""What all the pages share: signing in, the policy, and fitting a phone."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import card
from tests.support.server import ADMIN_KEY, API_KEY

PAGES = {
    "#/": "Live version",
    "#/results": "By scenario",
    "#/experiments": "Lift over the control",
    "#/experiments?new=true": "New experiment",
    "#/scenarios": "Built in",
    "#/scenarios?name=film_night": "Preview",
    "#/explore": "Compare with",
    "#/try": "Your list",
    "#/data": "Event types",
    "#/models?choose=true&fit=als": "Versions",
}


def test_only_the_admin_key_signs_in(visit, films):
    page = visit(films, key=None)
    page.get_by_label("Admin key").fill(API_KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this service’s admin key")
    page.keyboard.insert_text(ADMIN_KEY)
    page.keyboard.press("Enter")
    expect(card(page, "Live version")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_link_signs_in_and_its_key_leaves_the_address(visit, films):
    page = visit(films, f"#key={ADMIN_KEY}", key=None)
    expect(card(page, "Live version")).to_be_visible()
    assert ADMIN_KEY not in page.url and ADMIN_KEY not in films.log


def test_every_page_fits_a_phone(visit, shop):
    page = visit(shop)
    page.set_viewport_size({"width": 360, "height": 740})
    for address, title in PAGES.items():
        page.goto(f"{shop.base_url}/{address}")
        expect(card(page, title)).to_be_visible()
        expect(page.locator(".placeholder")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_every_page_works_under_a_path_prefix(visit, films):
    page, refused = visit(films), []
    page.on("response", lambda reply: reply.status >= 400 and refused.append(reply.url))
    for link in page.get_by_role("navigation").get_by_role("link").all():
        link.click()
        expect(page.get_by_role("heading", level=1)).to_have_text(link.inner_text())
        expect(page.locator(".placeholder")).to_have_count(0)
        assert page.get_by_role("alert").count() == 0
    assert "/reco/#/models" in page.url and not refused


def test_the_api_reference_needs_no_other_host(visit, films):
    page = visit(films, "docs", key=None)
    page.get_by_text("The rating that a user would give an item").click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()


@pytest.mark.parametrize("path", ["/", "/docs", "/static/index.html"])
def test_pages_forbid_inline_code_and_other_hosts(films, path):
    policy = films.get(path).headers["content-security-policy"]
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert "default-src 'none'" in policy and sources == {"'none'", "'self'", "data:"}
