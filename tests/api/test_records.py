"""Items, users and events over HTTP, on both databases."""

import pytest

from tests.support.server import Server

BLANK = {"title": None, "text": None, "categories": [], "attributes": {}, "available": True}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    server = Server(tmp_path_factory.mktemp("records"), "--no-worker", database_url=url)
    yield server
    server.stop()


def rate(server, *rows):
    names = "user_id", "item_id", "rating", "timestamp"
    server.call("POST", "/ratings", [dict(zip(names, row, strict=False)) for row in rows])


def test_post_and_patch_change_the_fields_given_and_put_replaces(server):
    server.call("POST", "/items", {"item_id": "a/b", "title": "First", "categories": ["x"]})
    server.call("POST", "/items", [{"item_id": "a/b", "attributes": {"price": 5}}])
    patched = server.call("PATCH", "/items/a%2Fb", {"available": False})
    described = {"title": "First", "categories": ["x"], "attributes": {"price": 5}, "available": False}
    assert patched == server.call("GET", "/items/a%2Fb") == {"item_id": "a/b", **BLANK, **described}
    assert server.call("PUT", "/items/a%2Fb", patched) == patched
    assert server.call("PUT", "/items/a%2Fb", {"text": "New"}) == {"item_id": "a/b", **BLANK, "text": "New"}
    assert server.put("/items/other", json=patched).status_code == 422


def test_a_deleted_item_stays_hidden_until_it_is_posted_again(server):
    server.call("POST", "/items", {"item_id": "gone", "title": "Old"})
    assert [server.delete("/items/gone").status_code for _ in range(2)] == [204, 204]
    rate(server, ("fan", "gone", 5))
    assert server.patch("/items/gone", json={"title": "Patched"}).json()["code"] == "item_not_found"
    assert server.get("/items/gone").status_code == 404
    assert "gone" not in server.listed("stranger", n=1000)
    server.call("POST", "/items", {"item_id": "gone"})
    assert server.call("GET", "/items/gone") == {"item_id": "gone", **BLANK}
    assert "gone" in server.listed("stranger", n=1000)


def test_an_item_can_be_taken_out_of_stock_before_anything_else_names_it(server):
    server.call("PATCH", "/items/early", {"available": False})
    rate(server, ("fan", "early", 5))
    assert "early" not in server.listed("stranger", n=1000)


def test_search_is_literal_ignores_case_and_pages(server):
    titles = ["100% Wool", "100 Wool", "wool_sock", "Woolly"]
    server.call("POST", "/items", [{"item_id": f"s{n}", "title": title} for n, title in enumerate(titles)])
    first = server.call("GET", "/items", q="WOOL", limit=3)
    rest = server.call("GET", "/items", q="WOOL", limit=3, cursor=first["next_cursor"])
    assert [item["title"] for item in first["items"] + rest["items"]] == titles and rest["next_cursor"] is None
    assert [item["item_id"] for item in server.call("GET", "/items", q="0%")["items"]] == ["s0"]
    assert [item["item_id"] for item in server.call("GET", "/items", q="l_")["items"]] == ["s2"]
    assert server.call("GET", "/users", cursor="9" * 18)["users"] == []
    assert server.get("/items", params={"q": "\0"}).status_code == 422


def test_a_repeated_event_counts_once_if_it_can_be_recognised(server):
    view = {"user_id": "viewer", "item_id": "film", "type": "view"}
    for _ in range(2):
        server.call("POST", "/events", [view | {"event_id": "e1"}, view | {"timestamp": 1000, "weight": 2}, view])
    events = server.call("GET", "/users/viewer/events")["events"]
    assert [(each["event_id"], each["weight"]) for each in events] == [("e1", 1), (None, 2), (None, 1), (None, 1)]
    assert events[1]["timestamp"] == "1970-01-01T00:16:40Z"


def test_an_erased_id_returns_as_a_stranger(server):
    server.call("POST", "/users", {"user_id": "leaver", "attributes": {"age": 30}})
    rate(server, ("leaver", "film", 4))
    server.call("POST", "/events", {"user_id": "leaver", "item_id": "film", "type": "view"})
    [found] = server.call("GET", "/users", q="LEAV")["users"]
    assert found == {"user_id": "leaver", "attributes": {"age": 30}, "ignored": False}
    assert [server.delete("/users/leaver").status_code for _ in range(2)] == [204, 204]
    assert server.get("/users/leaver").json()["code"] == "user_not_found"
    assert server.call("GET", "/users", q="leaver")["users"] == []
    assert server.call("PUT", "/users/leaver", {})["attributes"] == {}
    assert server.call("GET", "/users/leaver/ratings")["ratings"] == []
    assert server.call("GET", "/users/leaver/events")["events"] == []


def test_merge_keeps_the_newer_rating_and_erases_the_visitor(server):
    rate(server, ("member", "m1", 1, 100), ("member", "m2", 2, 300))
    rate(server, ("guest", "m1", 5, 200), ("guest", "m2", 5, 200), ("guest", "m3", 3, 200))
    views = [("member", "m1"), ("guest", "m1"), ("guest", "m2")]
    server.call("POST", "/events", [{"user_id": u, "item_id": i, "type": "view", "timestamp": 5} for u, i in views])
    server.call("PUT", "/users/member", {"attributes": {"plan": "paid"}})
    server.call("PUT", "/users/guest", {"attributes": {"plan": "free", "city": "Oslo"}})
    for _ in range(2):
        merged = server.call("POST", "/users/member/merge", {"from_user_id": "guest"})
    assert merged["attributes"] == {"plan": "paid", "city": "Oslo"}
    ratings = server.call("GET", "/users/member/ratings")["ratings"]
    assert {each["item_id"]: each["rating"] for each in ratings} == {"m1": 5, "m2": 2, "m3": 3}
    assert [each["item_id"] for each in server.call("GET", "/users/member/events")["events"]] == ["m1", "m2"]
    assert server.get("/users/guest").status_code == 404
    assert server.post("/users/member/merge", json={"from_user_id": "member"}).status_code == 422
