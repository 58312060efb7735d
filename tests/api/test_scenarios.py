"""Stored scenarios, and the filters and options that every list route takes. No model is needed for them."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from app.config import Settings
from app.files import backup
from app.store import scenarios
from app.store.engine.migration import open_store
from tests.support.server import Server, eventually


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat()


ATTRIBUTES = {
    "a": {"price": 5, "tags": ["red", "wool"], "sizes": [1, 10], "published": days_ago(1), "code": 2**60 + 1},
    "b": {"price": 9.5, "tags": ["blue"], "sizes": 4, "published": days_ago(5)[:10]},
    "c": {"price": 20, "tags": "red", "sizes": [True], "published": int(time.time()) - 3600},
    "d": {"price": 30, "tags": [], "published": ["soon", days_ago(-2)]},
}
CATEGORIES = {"a": ["hats", "sale"], "b": ["hats"], "c": ["socks", "sale"], "d": []}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Four described items, and `e`, which only an event has named."""
    server = Server(tmp_path_factory.mktemp("shop"), "--no-worker", forked=True)
    items = [{"item_id": item, "attributes": ATTRIBUTES[item], "categories": CATEGORIES[item]} for item in "abcd"]
    server.call("POST", "/items", items)
    server.call("POST", "/events", {"user_id": "ann", "item_id": "e", "type": "view"})
    yield server
    server.stop()


def letters(reply):
    return "".join(sorted(entry["item_id"] for entry in reply["items"]))


def on_every_route(shop, **options):
    """The items that pass, which every list route must agree on."""
    query = {name: json.dumps(value) if name == "where" else value for name, value in options.items()}
    found = letters(shop.call("POST", "/recommendations", options))
    assert letters(shop.call("GET", "/users/nobody/recommendations", **query)) == found
    assert letters(shop.call("GET", "/items/e/similar", **query)) == found.replace("e", "")
    assert shop.call("GET", "/users/nobody/recommendations/b", **query)["eligible"] == ("b" in found)
    return found


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"where": {"tags": "red"}}, "ac"),
        ({"where": {"tags": {"in": ["wool", "blue"]}}}, "ab"),
        ({"where": {"tags": {"ne": "wool"}}}, "bcde"),
        ({"where": {"tags": {"not_in": ["red", "green"]}}}, "bde"),
        ({"where": {"tags": {"gt": "s"}}}, "a"),
        ({"where": {"tags": {"exists": True}}}, "abcd"),
        ({"where": {"sizes": 1.0}}, "a"),
        ({"where": {"sizes": True}}, "c"),
        ({"where": {"sizes": {"gte": 4}}}, "ab"),
        ({"where": {"published": {"gte": "now-3d"}}}, "acd"),
        ({"where": {"published": {"gte": "now-1w", "lte": "now"}}}, "abc"),
        ({"where": {"published": {"gt": "now+24h"}}}, "d"),
        ({"where": {"published": {"lt": "now-90m"}}}, "ab"),
        ({"exclude_category": "sale"}, "bde"),
        ({"category": "hats", "exclude_category": ["sale", "socks"]}, "b"),
        ({"described_only": True}, "abcd"),
    ],
)
def test_a_filter_means_the_same_on_every_route(shop, options, expected):
    assert on_every_route(shop, **options) == expected


def test_a_filter_follows_an_attribute_that_changes_its_kind(shop):
    for value, passes in [(["x", "y"], True), ("y", False), (["y"], False), ("x", True), (["x"], True), (3, False)]:
        shop.call("PATCH", "/items/b", {"attributes": ATTRIBUTES["b"] | {"changing": value}})
        assert on_every_route(shop, where={"changing": "x"}) == "b" * passes
    shop.call("PATCH", "/items/b", {"attributes": ATTRIBUTES["b"]})
    assert shop.call("POST", "/recommendations", {"where": {"changing": "x"}})["notices"]


def test_fields_come_back_as_they_were_stored(shop):
    entries = shop.call("GET", "/users/nobody/recommendations", fields=["price,tags", "sizes", "published,code"])[
        "items"
    ]
    found = {entry["item_id"]: entry["attributes"] for entry in entries}
    assert json.dumps(found, sort_keys=True) == json.dumps(ATTRIBUTES | {"e": {}}, sort_keys=True)


@pytest.mark.parametrize(
    "options",
    [
        {"where": {"typo": {"ne": 1}}},
        {"category": ["hats", "typo"]},
        {"exclude_category": "typo"},
        {"fields": ["typo"]},
        {"cap": {"typo": 1}},
        {"boost": [{"category": "typo", "factor": 2}]},
        {"boost": [{"where": {"typo": 1}, "factor": 2}]},
        {"pin": [{"item_id": "typo", "position": 1}]},
    ],
)
def test_a_name_that_matches_nothing_is_pointed_out(shop, options):
    for method, path in ("POST", "/recommendations"), ("PUT", "/admin/scenarios/mistyped"):
        [notice] = shop.call(method, path, options)["notices"]
        assert "'typo'" in notice
    assert "notices" not in shop.call("POST", "/recommendations", {"category": "hats", "where": {"price": 0}})
    quoted = shop.call("POST", "/recommendations", {"where": {"price": {"lte": "20"}}})
    assert quoted["notices"] == ["No item's 'price' is text, as the value in its test is."]


def test_a_requests_filters_add_to_its_scenarios_and_its_other_options_replace_them(shop):
    settings = {"category": ["hats", "socks"], "where": {"price": {"gt": 5}}, "candidates": list("abce")}
    shop.call("PUT", "/admin/scenarios/home", settings)
    assert on_every_route(shop, scenario="home") == "bc"
    assert on_every_route(shop, scenario="home", category="sale") == "c"
    assert on_every_route(shop, scenario="home", where={"price": {"gt": 0, "lt": 10}}) == "b"
    assert letters(shop.call("POST", "/recommendations", {"scenario": "home", "candidates": list("cd")})) == "c"

    pin = [{"item_id": "d", "position": 1}]
    shop.call("PUT", "/admin/scenarios/home", {"n": 1, "include_seen": True, "exclude": "a", "pin": pin})
    reply = shop.call("GET", "/users/ann/recommendations", scenario="home")
    assert (letters(reply), reply["items"][0]["rule"], reply["scenario"]) == ("d", "pin", "home")
    assert sorted(shop.listed("ann", scenario="home", n=9, exclude="b")) == list("cde")
    assert sorted(shop.listed("ann", scenario="home", n=9, include_seen=False)) == list("bcd")
    assert letters(shop.call("POST", "/recommendations", {"scenario": "home", "pin": []})) == "e"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"base": "home"}, "for_you"),
        ({"model": "absent"}, "absent"),
        ({"user_id": "ann"}, "user_id"),
        ({"where": {"published": {"gte": "now-3 days"}}}, "now-3d"),
        ({"boost": [{"factor": 2}]}, "item_ids"),
        ({"boost": [{"category": "hats", "factor": 0}]}, "factor"),
        ({"boost": [{"category": "hats", "factor": 2, "from": "2030-01-02", "until": "2030-01-01"}]}, "before"),
        ({"pin": [{"item_id": "a", "position": 0}]}, "position"),
        ({"pin": [{"item_id": "a", "position": 1, "until": 9e14}]}, "9999"),
        ({"pin": [{"item_id": "a", "position": 1}, {"item_id": "b", "position": 1, "from": 0}]}, "same position"),
        ({"cap": {"brand": 0}}, "brand"),
        ({"explore": 2}, "explore"),
    ],
)
def test_a_bad_scenario_is_refused_and_not_stored(shop, settings, named):
    reply = shop.put("/admin/scenarios/bad", json=settings)
    assert reply.status_code == 422 and named in reply.json()["detail"]
    for path in "/admin/scenarios/bad", "/users/ann/recommendations?scenario=bad":
        assert shop.get(path).json()["code"] == "scenario_not_found"


def test_a_bad_where_in_a_query_names_its_fault(shop):
    for where, named in ("price<3", "JSON"), ('{"price": {"below": 3}}', "below"):
        reply = shop.get("/items/a/similar", params={"where": where})
        assert reply.status_code == 422 and named in reply.json()["detail"]


def test_a_scenario_reads_back_as_it_was_saved(shop):
    week = "2030-01-08T00:00:00Z"
    pins = [{"item_id": "a", "position": 1, "until": week}, {"item_id": "b", "position": 1, "from": week}]
    settings = {"base": "similar", "where": {"tags": "red"}, "pin": pins, "cap": {"tags": 2}}
    saved = shop.call("PUT", "/admin/scenarios/weekly", settings)
    assert saved.items() >= settings.items() and saved == shop.call("GET", "/admin/scenarios/weekly")
    everything = shop.call("GET", "/admin/scenarios")["scenarios"]
    assert everything[0]["name"] == "for_you" and saved in everything


def test_a_built_in_scenario_can_be_overridden_and_reset(shop):
    assert shop.call("PUT", "/admin/scenarios/similar", {"category": "socks"})["base"] == "similar"
    assert letters(shop.call("GET", "/items/a/similar")) == "c"
    preview = shop.call("POST", "/recommendations", {"base": "similar", "item_id": "a", "exclude": "b"})
    assert letters(preview) == "cde" and preview["list_id"] is None
    assert shop.post("/recommendations", json={"base": "similar", "scenario": "similar"}).status_code == 422
    shop.call("DELETE", "/admin/scenarios/similar")
    assert letters(shop.call("GET", "/items/a/similar")) == "bcde"


def test_scenarios_reach_other_replicas_and_backups(serve, settings, database, database_url, tmp_path):
    url = database_url or f"sqlite:///{settings.data_dir}/nextpick.db"
    one, other = (serve("--no-worker", data_dir=tmp_path / name, database_url=url, forked=True) for name in "ab")
    one.call("POST", "/items", [{"item_id": item} for item in "abc"])
    for pinned in "cb":
        one.call("PUT", "/admin/scenarios/home", {"n": 1, "pin": [{"item_id": pinned, "position": 1}]})
        assert one.listed("ann", scenario="home") == [pinned]
        eventually(lambda: other.get("/users/ann/recommendations?scenario=home").is_success, 10)
        eventually(lambda pinned=pinned: other.listed("ann", scenario="home") == [pinned], 10)

    backup.back_up(database, tmp_path / "backup", lambda version: None)
    restored = open_store(Settings(data_dir=tmp_path / "restored"))
    backup.restore(restored, tmp_path / "backup", tmp_path, None)
    assert restored.read(scenarios.get_all) == database.read(scenarios.get_all) != {}
    restored.close()

    one.call("DELETE", "/admin/scenarios/home")
    eventually(lambda: other.get("/users/ann/recommendations?scenario=home").status_code == 404, 10)


def test_a_reply_can_be_put_back_unchanged(shop):
    path, boost = "/admin/scenarios/copy", {"category": "hats", "factor": 2, "until": "2999-01-01"}
    saved = shop.call("PUT", path, {"base": "new", "where": {"prise": 5}, "boost": [boost]})
    assert "notices" in saved and shop.call("PUT", path, saved) == saved
    shown = shop.call("GET", path)
    assert shop.call("PUT", path, shown) == saved
    assert shop.put(path, json=shown | {"nmae": "copy"}).status_code == 422
    shop.call("DELETE", path)
