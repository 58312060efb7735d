"""The built-in scenarios and an item's audience, on a small shop whose right answers are known."""

import random

import pytest

from tests.support.samples import START, checkerboard
from tests.support.server import Server

DAY = 86_400
NOW = START + 200 * DAY
READ_KEY = "test-read-key-0123456789"
KINDS = {"tea": "green tea leaves", "tool": "steel garden tool"}


def event(user, item, kind, days_ago, **more):
    return {"user_id": user, "item_id": item, "type": kind, "timestamp": round(NOW - days_ago * DAY)} | more


def shop_events():
    choose, events = random.Random(0), []
    for number in range(60):
        user, kind, when = f"u{number}", "tea" if number % 2 else "tool", 100 + number
        for item in choose.sample(range(8), 4):
            events.append(event(user, f"{kind}{item}", "purchase", choose.uniform(0.1, 190)))
        events += [event(user, "poster", "view", when - day) for day in range(10)]
        if number < 20:  # they own two cameras; the order ids alone tell the orders apart, and join their lines
            events += [
                event(user, "camera", "purchase", when, order_id="1"),
                event(user, "card", "purchase", when - 0.1, order_id="1"),
                event(user, "other_camera", "purchase", when, order_id="2"),
            ]
    for number in range(30):  # guests, whose lines share only a moment
        events += [event(f"guest{number}", item, "purchase", 60 + number) for item in ("lamp", "bulb")]
    events += [event("ann", "milk", "purchase", 0.5 + 7 * week) for week in range(12)]
    events += [event("ann", "coffee", "purchase", 30 * month) for month in (1, 2, 3)]
    events += [event("ann", "kettle", "purchase", 80), event("ann", "kettle", "return", 79)]
    events += [event("ann", item, "view", days) for item, days in [("lamp", 9), ("bulb", 8), ("lamp", 7), ("milk", 6)]]
    return [*events, event("ann", "card", "view", 5), event("ann", "card", "dislike", 4)]


def described(item, kind):
    return {"item_id": item, "title": f"{KINDS[kind]} {item}", "categories": [kind]}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Tests that write use users and items of their own."""
    server = Server(tmp_path_factory.mktemp("shop"), forked=True, read_key=READ_KEY)
    server.call("POST", "/items", [described(f"{kind}{number}", kind) for kind in KINDS for number in range(8)])
    server.call("POST", "/events", shop_events())
    server.retrain(force=True)
    yield server
    server.stop()


def entries(server, scenario, **body):
    return server.call("POST", "/recommendations", {"scenario": scenario} | body)["items"]


def ids(server, scenario, **body):
    return [entry["item_id"] for entry in entries(server, scenario, **body)]


def audience(server, item, n=1000):
    return [each["user_id"] for each in server.call("GET", f"/items/{item}/users", n=n)["users"]]


def test_bought_together_learns_from_orders_and_not_from_who_bought(shop):
    assert "other_camera" in ids(shop, "similar", item_id="camera", n=2)
    listed = shop.call("GET", "/items/camera/similar", scenario="bought_together")["items"]
    assert [entry["item_id"] for entry in listed if entry["source"] == "orders"] == ["card"]
    assert len(listed) == 10


def test_bought_together_completes_a_basket_and_names_the_reason(shop):
    basket = [{"item_id": "lamp"}, {"item_id": "camera"}]
    listed = entries(shop, "bought_together", history=basket, n=2, explain=True)
    reasons = {entry["item_id"]: [each["item_id"] for each in entry["because"]] for entry in listed}
    assert reasons == {"bulb": ["lamp"], "card": ["camera"]}


def test_a_regular_is_offered_what_they_have_bought_before_but_never_what_is_in_the_basket(shop):
    basket = [{"item_id": item} for item in ("lamp", "bulb", "camera")]
    listed = ids(shop, "bought_together", user_id="u1", history=basket, include_seen=True, n=100)
    assert listed[0] == "card"
    assert not {"lamp", "bulb", "camera"} & set(listed)


def test_categories_can_be_capped_tested_and_returned_like_an_attribute(shop):
    options = {"where": {"category": {"exists": True}}, "cap": {"category": 1}, "fields": ["category"]}
    assert sorted(each["attributes"]["category"] for each in entries(shop, "new", **options)) == [["tea"], ["tool"]]
    shop.call("POST", "/items", [{"item_id": "poster", "categories": ["art"]}])
    assert ids(shop, "new", where={"category": "art"}) == ["poster"]
    shop.call("PUT", "/items/poster", {})
    assert ids(shop, "new", where={"category": "art"}) == []


def test_a_boost_of_unknown_items_alone_is_pointed_out(shop):
    boosts = [{"item_ids": ["gone", "lamp"], "factor": 2}, {"item_ids": ["lmap"], "factor": 2}]
    assert shop.call("POST", "/recommendations", {"boost": boosts})["notices"] == ["There is no item 'lmap' to boost."]


def test_an_item_with_no_orders_borrows_the_partners_of_its_like(shop):
    assert ids(shop, "bought_together", item_id="other_camera", n=2) in (["card", "camera"], ["camera", "card"])


def test_buy_again_puts_the_due_before_the_frequent_and_is_not_padded(shop):
    assert ids(shop, "buy_again", user_id="ann", explore=0.5) == ["coffee", "milk"]
    assert ids(shop, "buy_again", user_id="ann", history=[{"item_id": "coffee"}]) == ["milk"]
    assert shop.call("GET", "/users/ann/recommendations/lamp", scenario="buy_again")["rule"] == "scenario"


def test_buy_again_follows_the_latest_purchase(shop):
    shop.call("POST", "/events", event("bob", "soap", "view", 50))
    assert ids(shop, "buy_again", user_id="bob") == []
    weekly = [event("bob", "soap", "purchase", 7 * week) for week in range(1, 6)]
    shop.call("POST", "/events", weekly + [event("bob", "salt", "purchase", days) for days in (16, 36, 56)])
    assert ids(shop, "buy_again", user_id="bob") == ["soap", "salt"]
    shop.call("POST", "/events", event("bob", "soap", "purchase", 0.2))
    assert ids(shop, "buy_again", user_id="bob") == ["salt", "soap"]


def test_recently_viewed_is_newest_first_without_the_bought_and_the_disliked(shop):
    assert ids(shop, "recently_viewed", user_id="ann") == ["lamp", "bulb"]
    assert ids(shop, "recently_viewed", user_id="ann", history=[{"item_id": "bulb"}]) == ["bulb", "lamp"]


def test_best_sellers_count_purchases_and_trending_what_rises_both_at_once(shop):
    assert set(ids(shop, "best_sellers", n=2)) == {"lamp", "bulb"}  # the poster has twenty times as many views
    shop.call("POST", "/events", [event(f"fan{number}", "hit", "purchase", 0.1) for number in range(8)])
    assert ids(shop, "trending", n=1) == ["hit"]
    assert "hit" not in ids(shop, "best_sellers")
    shop.call("POST", "/events", [event(f"fan{number}", "hit", "purchase", 0.1) for number in range(8, 40)])
    assert [(entry["item_id"], entry["score"]) for entry in entries(shop, "best_sellers", n=1)] == [("hit", 40)]
    assert ids(shop, "bought_together", n=1) == ["hit"]  # for a stranger
    for number in range(40):
        shop.call("DELETE", f"/users/fan{number}")
    assert "hit" not in ids(shop, "best_sellers") + ids(shop, "trending", n=3)


def test_new_items_come_first_in_the_users_order_and_find_their_audience(shop):
    added = ["tea_a", "tool_a", "tea_b", "tool_b"]
    shop.call("POST", "/items", [described(item, item[:-2]) for item in added])
    assert ids(shop, "new", n=4) == added[::-1]
    assert set(ids(shop, "new", user_id="u1", n=2)) == {"tea_a", "tea_b"}
    assert set(ids(shop, "new", user_id="u2", n=2)) == {"tool_a", "tool_b"}
    whole = ids(shop, "new", user_id="u1", n=100)
    assert sorted(whole) == sorted(ids(shop, "for_you", user_id="u1", n=100))
    assert set(audience(shop, "tea_a", 30)) == {f"u{number}" for number in range(1, 60, 2)}


def test_an_audience_follows_writes_and_is_closed_to_the_read_key(shop):
    shop.call("POST", "/events", [event(user, f"tool{n}", "purchase", 3) for user in "wxyz" for n in (1, 2, 3)])
    assert set("wxyz") <= set(audience(shop, "tool0"))
    shop.call("POST", "/events", event("x", "tool0", "purchase", 2))
    shop.call("PUT", "/users/y", {"ignored": True})
    shop.call("DELETE", "/users/z")
    found = set(audience(shop, "tool0"))
    assert found & set("wxyz") == {"w"}
    assert found.isdisjoint(each["user_id"] for each in shop_events() if each["item_id"] == "tool0")
    assert shop.get("/items/tool0/users", headers={"Authorization": f"Bearer {READ_KEY}"}).status_code == 403
    assert shop.get("/items/nothing/users").status_code == 404


def test_rerank_keeps_every_available_candidate_with_the_unknown_last(shop):
    shop.call("POST", "/items", {"item_id": "sold_out", "available": False})
    known = [f"{kind}{number}" for kind in ("tool", "tea") for number in range(8)]
    body = {"user_id": "u1", "candidates": ["zeta", "sold_out", *known, "alpha", "zeta"]}
    whole = ids(shop, "rerank", **body)
    assert sorted(whole[:16]) == sorted(known)
    assert whole[0].startswith("tea")
    assert whole[16:] == ["zeta", "alpha"]
    assert [item for offset in range(0, 25, 5) for item in ids(shop, "rerank", **body, n=5, offset=offset)] == whole
    assert ids(shop, "rerank", **body, exclude=["zeta"])[16:] == ["alpha"]


@pytest.mark.parametrize("scenario", ["similar", "bought_together", "trending", "best_sellers", "new"])
def test_a_store_of_ratings_fills_every_list(trained, scenario):
    for subject in ({}, {"user_id": "u0"}, {"item_id": "i0"}):
        assert len(ids(trained, scenario, n=5, explain=True, **subject)) == 5


def test_in_a_store_of_ratings_the_users_own_items_are_those_rated(trained):
    own = sorted((row for row in checkerboard() if row["user_id"] == "u0"), key=lambda row: -row["timestamp"])
    liked = [row["item_id"] for row in own if row["rating"] >= 4]
    assert ids(trained, "recently_viewed", user_id="u0") == liked
    assert sorted(ids(trained, "buy_again", user_id="u0")) == sorted(liked)
    assert ids(trained, "recently_viewed") == ids(trained, "buy_again") == []


def test_a_store_of_views_answers_before_any_training(serve):
    server = serve(forked=True)
    assert ids(server, "trending") == ids(server, "new") == ids(server, "best_sellers") == []
    views = [("ann", "a", 9), ("ann", "a", 6), ("ann", "a", 3), ("ann", "b", 0), ("bob", "a", 9), ("bob", "c", 8)]
    server.call("POST", "/events", [event(user, item, "view", days) for user, item, days in views])
    assert ids(server, "recently_viewed", user_id="ann") == ["b", "a"]
    assert ids(server, "buy_again", user_id="ann") == ["a", "b"]
    assert ids(server, "best_sellers")[0] == ids(server, "bought_together", item_id="c")[0] == "a"
    assert ids(server, "trending")[0] == "b"
    assert ids(server, "new") == ["c", "b", "a"]
    assert audience(server, "c") == ["ann"]
