import pytest
from playwright.sync_api import expect

from tests.support.browser import button, card, tab_to
from tests.support.load import ENDLESS


def test_models_stand_beside_the_baseline_and_popularity(visit, films):
    page = visit(films, "#/models")
    live = next(each for each in films.call("GET", "/admin/versions")["versions"] if each["live"])
    for title, name, measure in ("Predicting ratings", "baseline", "rmse"), ("Ranking lists", "popular", "ndcg"):
        for model in (name, "item_knn"):
            row = card(page, title).get_by_role("row", name=model)
            shown = float(row.locator(".number").first.inner_text())
            assert shown == pytest.approx(live["models"][model]["metrics"][measure], abs=0.00051)
    expect(card(page, "Learning curves")).to_contain_text("bias_svd")


def test_the_replay_stands_beside_simple_counting(visit, shop):
    page = visit(shop, "#/models")
    replay = shop.call("GET", "/admin/versions")["versions"][0]["replay"]["first_list"]
    rows = card(page, "Replay: a visit’s first list").get_by_role("row")
    expect(rows).to_have_count(1 + len(replay["counts"]))
    shown = [float(row.locator(".number").first.inner_text()) for row in rows.all()]
    assert shown == pytest.approx([replay["ndcg"], *replay["counts"].values()], abs=0.00051)
    expect(card(page, "Predicting ratings")).to_contain_text("There are no ratings")


def test_a_model_is_added_with_its_settings_and_removed(visit, films):
    def added():
        return {each["name"]: each["added"] for each in films.call("GET", "/admin/models")["models"]}["als"]

    page = visit(films, "#/models")
    button(page, "Choose models").click()
    page.get_by_role("checkbox", name="als", exact=True).check()
    page.reload()
    page.get_by_role("spinbutton", name="factors").fill("4")
    button(page, "Retrain with these").click()
    expect(page.get_by_text("which is now live")).to_be_in_viewport()
    expect(card(page, "All measures")).to_contain_text("als")
    assert added() == {"factors": 4}

    button(page, "Choose models").click()
    button(page, "Remove: als").click()
    expect(page.get_by_text("als is removed")).to_be_in_viewport()
    assert added() is None


def test_a_rejected_retrain_can_be_forced_and_rolled_back_by_keyboard(visit, films):
    first = films.call("GET", "/admin/stats")["model_version"]
    poor = {"models": {"slope_one": {}}, "only": True}  # it cannot learn that tastes differ
    assert films.call("POST", "/admin/retrain", poor, wait="true")["status"] == "rejected"
    page = visit(films, "#/models")
    tab_to(page, button(page, "Publish anyway"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("which is now live")).to_be_visible()
    forced = films.call("GET", "/admin/versions")["versions"][0]
    assert "by force" in forced["verdict"] and forced["rating_model"] == "slope_one"

    tab_to(page, button(page, f"Roll back: {first}"))
    page.keyboard.press("Enter")
    expect(button(page, "Release")).to_be_visible()
    assert films.call("GET", "/admin/stats")["model_version"] == first
    button(page, "Release").press("Enter")
    expect(button(page, "Release")).to_be_hidden()
    assert not films.call("GET", "/admin/stats")["pinned"]


def test_a_retrain_under_a_rollback_does_not_read_as_live(visit, films):
    films.call("POST", f"/admin/versions/{films.call('GET', '/admin/stats')['model_version']}/activate")
    page = visit(films, "#/models")
    button(page, "Retrain now").click()
    outcome = page.get_by_text("The retrain made version")
    outcome.wait_for()
    newest = films.call("GET", "/admin/versions")["versions"][0]["version"]
    expect(outcome).to_contain_text(f"{newest}, but it is not live")
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text(f"the newer version {newest} is not live")).to_be_visible()
    films.call("POST", "/admin/versions/release")


def test_a_running_retrain_shows_its_progress_and_can_be_cancelled(visit, films):
    job = films.call("POST", "/admin/retrain", ENDLESS)
    page = visit(films, "#/models")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_role("button", name="Cancel").press("Enter")
    expect(page.get_by_text("The retrain was cancelled")).to_be_visible()
    assert films.call("GET", f"/admin/jobs/{job['job_id']}")["status"] == "cancelled"
