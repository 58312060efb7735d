import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import MARKUP, button, card


def test_results_show_what_each_scenario_earned(visit, shop):
    page = visit(shop, "#/results")
    page.get_by_label("Period").select_option("90")
    page.get_by_label("Measure").select_option("lists")
    page.reload()
    results = shop.call("GET", "/admin/results")
    [basket] = [each for each in results["scenarios"] if each["scenario"] == "basket"]
    cells = card(page, "By scenario").get_by_role("row", name="basket").get_by_role("cell")
    expect(cells).to_contain_text(["basket", f"{basket['lists']:,}", f"{basket['value']:,.2f}"])

    yesterday = str(datetime.now(UTC).date() - timedelta(1))
    [day] = [each for each in results["days"] if each["day"] == yesterday]
    chart = card(page, "By day").get_by_role("figure")
    chart.press("End")
    chart.press("ArrowLeft")
    for row in day["scenarios"]:
        expect(chart).to_contain_text(f"{row['scenario']}{row['lists']}")


def test_the_dashboards_own_lists_are_not_counted(visit, shop):
    page, tracked = visit(shop), []
    page.on("response", lambda reply: re.search("recommendations|similar", reply.url) and tracked.append(reply))
    for address in ("explore", "explore?item=red-lamp", "try", "scenarios?name=shop_front"):
        page.goto(f"{shop.base_url}/#/{address}")
        page.locator(".ranked").first.wait_for()
        expect(page.locator(".placeholder")).to_have_count(0)
    assert len(tracked) >= 6 and {reply.json()["list_id"] for reply in tracked} == {None}


def test_an_experiments_interval_narrows_and_its_winner_is_kept(visit, shop):
    def interval():
        low, high = re.search(r"\((\S+)% to (\S+)%\)", chart.inner_text().replace("−", "-")).groups()
        return float(low), float(high)

    page, report = visit(shop, "#/experiments"), shop.call("GET", "/admin/experiments/front-holdout")
    expect(page.locator(".verdict")).to_have_text(report["verdict"])
    chart, arm = card(page, "Lift over the control").get_by_role("figure"), report["arms"]["personal"]
    chart.press("End")
    low, high = interval()
    assert (low, high) == pytest.approx((100 * arm["low"], 100 * arm["high"]), abs=0.051)
    for _ in range(12):
        chart.press("ArrowLeft")
    early_low, early_high = interval()
    assert early_high - early_low > high - low

    button(page, "Stop and keep personal").click()
    expect(page.get_by_text("Stopped. shop_front will serve")).to_be_in_viewport()
    assert shop.call("GET", "/admin/experiments/front-holdout")["kept"] == "personal"


def test_an_experiment_is_started_stopped_and_deleted(visit, shop):
    page = visit(shop, "#/experiments")
    button(page, "New experiment").click()
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("Scenario to split").select_option("reorder")
    arms = page.get_by_role("group", name="arm")
    expect(arms.nth(1).get_by_label("Serves")).to_have_value("reorder")
    button(page, "Add an arm").click()
    arms.nth(2).get_by_label("Serves").select_option("trending")
    arms.nth(2).get_by_label("Arm", exact=True).fill("A")
    button(page, "Start").click()
    expect(page.get_by_role("alert")).to_have_text("Two arms have the same name.")
    arms.nth(2).get_by_label("Arm", exact=True).fill("C")
    button(page, "Start").click()
    expect(card(page, "Lift over the control")).to_contain_text("too little data")
    started = shop.call("GET", "/admin/experiments")["experiments"][0]
    assert [arm["scenario"] for arm in started["arms"].values()] == ["best_sellers", "reorder", "trending"]
    assert (started["name"], started["metric"]) == (MARKUP, {"type": "purchase", "measure": "users"})

    button(page, "Stop").click()
    button(page, "Delete").click()
    expect(page.get_by_role("heading", name="front-holdout")).to_be_visible()
    assert len(shop.call("GET", "/admin/experiments")["experiments"]) == 1
