"""Experiments and results over HTTP. Each test has a scenario of its own on the shared server."""

import pytest

from app.data.fields import DAY, iso_day, now
from tests.support.samples import checkerboard
from tests.support.server import Server

METRIC = {"type": "purchase", "measure": "users"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("experiments"), "--no-worker", forked=True)
    server.call("POST", "/ratings", checkerboard())
    yield server
    server.stop()


def start(server, name, shares=(0.5, 0.5)):
    """Split the scenario `name`, which lists two items, against one that lists three."""
    server.call("PUT", f"/admin/scenarios/{name}", {"n": 2})
    server.call("PUT", f"/admin/scenarios/{name}-long", {"n": 3})
    arms = {"old": {"share": shares[0], "scenario": name}, "new": {"share": shares[1], "scenario": f"{name}-long"}}
    body = {"scenario": name, "arms": arms, "metric": METRIC}
    server.call("PUT", f"/admin/experiments/{name}", body)
    return body


def listed(server, user, scenario, **query):
    return server.call("GET", f"/users/{user}/recommendations", scenario=scenario, **query)


def users_in(server, name):
    return {arm: each["users"] for arm, each in server.call("GET", f"/admin/experiments/{name}")["arms"].items()}


def results_of(server, scenario, part="scenarios", **query):
    return [each for each in server.call("GET", "/admin/results", **query)[part] if each["scenario"] == scenario]


def refusal(server, method, path, body=None):
    reply = server.request(method, path, json=body)
    return reply.status_code, reply.json()["code"]


def test_a_click_and_the_purchase_after_it_are_credited_in_results_and_metrics(server):
    server.call("PUT", "/admin/scenarios/credit", {})
    first, second = (listed(server, "credit-ann", "credit") for _ in range(2))
    assert first["list_id"] != second["list_id"]
    pair = {"user_id": "credit-ann", "item_id": "credit-item"}
    server.call("POST", "/events", {**pair, "type": "click", "list_id": first["list_id"]})
    server.call("POST", "/events", {**pair, "type": "purchase", "value": 12.5})

    figures = {"scenario": "credit", "lists": 2, "events": {"click": 1, "purchase": 1}, "value": 12.5}
    figures |= {"rates": {"click": 0.5, "purchase": 0.5}, "values": {"purchase": 12.5}}
    today = iso_day(now() // DAY)
    assert results_of(server, "credit") == results_of(server, "credit", **{"from": today, "to": today}) == [figures]
    assert results_of(server, "credit", to=iso_day(now() // DAY - 1)) == []
    version = {"model_version": first["model_version"]}
    assert results_of(server, "credit", "versions", by_version="true") == [figures | version]
    [day] = server.call("GET", "/admin/results", **{"from": today})["days"]
    assert day["day"] == today and figures in day["scenarios"]
    assert server.call("GET", "/users/credit-ann/events")["events"][0]["list_id"] == first["list_id"]
    assert {
        'nextpick_lists_served{scenario="credit"} 2.0',
        'nextpick_list_events{scenario="credit",type="purchase"} 1.0',
        'nextpick_list_value{scenario="credit"} 12.5',
    } <= set(server.get("/metrics").text.splitlines())
    assert refusal(server, "GET", "/admin/results?from=2025-02-01&to=2025-01-01") == (422, "invalid_input")


def test_a_garbled_list_id_loses_no_event_and_earns_no_credit(server):
    server.call("PUT", "/admin/scenarios/garbled", {})
    real = server.call("GET", "/items/i0/similar", scenario="garbled")["list_id"]
    flipped = real[:20] + ("0" if real[20] != "0" else "1") + real[21:]
    garbled = [real[:-1], flipped, real.lower(), "", " x", "a\0b", "é" * 5000, 7, 1.5, True, None, {"a": 1}, [real]]
    events = [{"user_id": "garbler", "item_id": "garbled", "type": "click", "list_id": each} for each in garbled]
    assert server.call("POST", "/events", events)["stored"] == len(garbled)
    assert results_of(server, "garbled")[0]["events"] == {}


def test_users_get_their_arms_scenario_and_count_once(server):
    start(server, "split")
    replies = [listed(server, f"split{user}", "split") for user in range(20)]
    for user, reply in enumerate(replies):
        assert (reply["scenario"], reply["experiment"]) == ("split", "split")
        assert len(reply["items"]) == {"old": 2, "new": 3}[reply["arm"]]
        posted = server.call("POST", "/recommendations", {"user_id": f"split{user}", "scenario": "split"})
        assert posted["arm"] == reply["arm"]
    sizes = {arm: sum(reply["arm"] == arm for reply in replies) for arm in ("old", "new")}
    assert users_in(server, "split") == sizes and all(sizes.values())
    by_arm = {each["arm"]: each["lists"] for each in results_of(server, "split", "arms")}
    assert by_arm == {arm: 2 * size for arm, size in sizes.items()}
    report = server.call("GET", "/admin/experiments/split")
    assert report["verdict"].startswith("too early") and report["winner"] is None and report["split_ok"]
    assert report["days"][-1]["arms"]["new"]["users"] == sizes["new"]


def test_anonymous_requests_previews_and_why_not_enrol_nobody(server):
    start(server, "quiet", shares=(1, 999_999))
    anonymous = server.call("POST", "/recommendations", {"scenario": "quiet", "history": [{"item_id": "i0"}]})
    assert (anonymous["arm"], len(anonymous["items"])) == ("old", 2)
    preview = listed(server, "quiet-ann", "quiet", track="false")
    assert (preview["list_id"], len(preview["items"]), "arm" in preview) == (None, 2, False)
    assert server.call("GET", "/users/quiet-ann/recommendations/i0", scenario="quiet")["arm"] == "new"
    assert users_in(server, "quiet") == {"old": 0, "new": 0}
    assert results_of(server, "quiet")[0]["lists"] == 1 and results_of(server, "quiet", "arms") == []


def test_stopping_freezes_the_report_and_can_keep_the_winner(server):
    start(server, "win")
    arms = {f"win{user}": listed(server, f"win{user}", "win")["arm"] for user in range(90)}
    bought = [{"user_id": user, "item_id": "won", "type": "purchase"} for user in arms]
    server.call("POST", "/events", [each for each in bought if arms[each["user_id"]] == "new"])
    assert refusal(server, "POST", "/admin/experiments/win/stop", {"keep": "neither"}) == (422, "invalid_input")
    final = server.call("POST", "/admin/experiments/win/stop")
    assert (final["status"], final["winner"], final["arms"]["new"]["mean"]) == ("stopped", "new", 1)

    server.call("POST", "/events", bought)
    assert server.call("GET", "/admin/experiments/win") == final
    after = listed(server, "win0", "win")
    assert len(after["items"]) == 2 and "arm" not in after
    assert server.call("POST", "/admin/experiments/win/stop", {"keep": "new"}) == final | {"kept": "new"}
    assert len(listed(server, "win0", "win")["items"]) == 3
    assert refusal(server, "POST", "/admin/experiments/win/stop", {"keep": "old"}) == (409, "experiment_stopped")
    assert final | {"kept": "new", "days": []} in server.call("GET", "/admin/experiments")["experiments"]
    server.call("DELETE", "/admin/experiments/win")
    assert refusal(server, "GET", "/admin/experiments/win") == (404, "experiment_not_found")


def test_a_running_experiment_holds_its_scenario_and_its_arms(server):
    body = start(server, "held")
    assert server.call("PUT", "/admin/experiments/held", body)["status"] == "running"
    swapped = body | {"arms": dict(reversed(body["arms"].items()))}
    assert refusal(server, "PUT", "/admin/experiments/held", swapped) == (409, "experiment_exists")
    assert refusal(server, "PUT", "/admin/experiments/rival", body) == (409, "scenario_in_experiment")
    assert refusal(server, "PUT", "/admin/scenarios/held-long", {"n": 4}) == (409, "scenario_in_experiment")
    assert refusal(server, "DELETE", "/admin/scenarios/held") == (409, "scenario_in_experiment")
    assert refusal(server, "DELETE", "/admin/experiments/held") == (409, "experiment_running")
    server.call("POST", "/admin/experiments/held/stop")
    assert server.call("PUT", "/admin/experiments/rival", body)["status"] == "running"


@pytest.mark.parametrize(
    ("arms", "cause"),
    [
        ([(1, "for_you")], "arms"),
        ([(0, "for_you"), (1, "for_you")], "share"),
        ([(0.1, "for_you"), (0.1, "for_you")], "add up to 0.2"),
        ([(1, "for_you"), (1, "nothing")], "arms.1.scenario: there is no scenario 'nothing'"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(server, arms, cause):
    named = {str(place): {"share": share, "scenario": name} for place, (share, name) in enumerate(arms)}
    reply = server.put("/admin/experiments/bad", json={"scenario": "for_you", "arms": named, "metric": METRIC})
    assert reply.status_code == 422 and cause in reply.json()["detail"]


def test_exports_give_list_ids_and_exposures(server):
    start(server, "export")
    reply = listed(server, "export-ann", "export")
    event = {"user_id": "export-ann", "item_id": "i0", "type": "click", "list_id": reply["list_id"]}
    server.call("POST", "/events", event)
    assert sum(users_in(server, "export").values()) == 1
    assert f"export,export-ann,{reply['arm']}," in server.get("/admin/export/exposures").text
    assert reply["list_id"] in server.get("/admin/export/events").text
    assert refusal(server, "POST", "/admin/import/exposures") == (404, "not_found")
