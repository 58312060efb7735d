"""Events, their types and their removal, over HTTP."""

import pytest

from app.data.fields import iso, now
from tests.support.samples import checkerboard
from tests.support.server import Server, nextpick

LINE = {"user_id": "ann", "item_id": "a", "type": "purchase"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("shop"), forked=True)
    server.call("POST", "/ratings", checkerboard())
    yield server
    server.stop()


def test_an_orders_lines_are_stored_once_and_can_be_deleted(shop):
    order = [LINE | {"item_id": item, "event_id": "1001", "order_id": 1001, "value": 9.5} for item in "abc"]
    assert [shop.call("POST", "/events", order) for _ in range(2)] == [{"accepted": 3, "stored": n} for n in (3, 0)]
    first, *_ = shop.call("GET", "/users/ann/events")["events"]
    assert (first["order_id"], first["value"]) == ("1001", 9.5)
    assert shop.delete("/users/ann/events").status_code == 422
    assert shop.call("DELETE", "/users/ann/events?order_id=1001&item_id=b") == {"deleted": 1}
    window = f"/admin/events?received_from=0&received_to={iso(now())}"
    assert shop.call("DELETE", f"{window}&type=view") == {"deleted": 0}
    assert shop.call("DELETE", f"{window}&type=purchase&dry_run=true") == {"deleted": 2}
    assert shop.call("DELETE", f"{window}&type=purchase") == {"deleted": 2}
    assert shop.call("GET", "/users/ann/events")["events"] == []


def test_a_types_setting_replaces_its_default_until_it_is_deleted(shop):
    def listed():
        return {each.pop("type"): each for each in shop.call("GET", "/admin/event-types")["event_types"]}

    shop.call("POST", "/events", LINE | {"user_id": "bob", "type": "Thumbs-Down"})
    shop.call("PUT", "/admin/event-types/Thumbs-Down", {"meaning": "ignored"})
    shop.call("PUT", "/admin/event-types/play", {"hides": "30d"})
    assert listed()["Thumbs-Down"] == {"events": 1, "meaning": "ignored", "hides": "never"}
    assert listed()["play"] == {"events": 0, "meaning": "positive", "hides": "30d"}
    assert shop.put("/admin/event-types/play", json={"hides": "soon"}).status_code == 422
    for name in ("play", "Thumbs-Down"):
        shop.call("DELETE", f"/admin/event-types/{name}")
    assert "play" not in listed()
    assert listed()["Thumbs-Down"] == {"events": 1, "meaning": "negative", "hides": "always"}


def test_the_busiest_user_is_found_and_stays_ignored(shop):
    shop.call("POST", "/events", [{"user_id": "bot", "item_id": "i0", "type": "view"}] * 90)
    shop.call("PUT", "/users/bot", {"attributes": {"agent": "curl"}})
    first = shop.call("GET", "/users?order=activity&limit=1")
    second = shop.call("GET", f"/users?order=activity&limit=1&cursor={first['next_cursor']}")
    assert [(each["user_id"], each["events"], each["ratings"]) for each in first["users"]] == [("bot", 90, 0)]
    assert 0 < second["users"][0]["ratings"] < 90
    assert shop.call("PUT", "/users/bot", {"ignored": True})["attributes"] == {"agent": "curl"}
    assert shop.call("PUT", "/users/bot", {"attributes": {}})["ignored"] is True
    assert shop.call("POST", "/users/account/merge", {"from_user_id": "bot"})["ignored"] is True


def test_a_swapped_file_is_undone_and_serving_forgets_its_ids(shop):
    def listed():
        return [entry["item_id"] for entry in shop.call("GET", "/users/nobody/recommendations?n=1000")["items"]]

    def counts():
        return [shop.call("GET", "/admin/stats")[name] for name in ("ratings", "events", "users", "items")]

    before, swapped = counts(), "user_id,item_id\n" + "".join(f"product{n},customer\n" for n in range(30))
    job_id = shop.post("/admin/import/events?wait=true", content=swapped).json()["job_id"]
    assert "customer" in listed()
    assert shop.delete(f"/admin/jobs/{job_id}").json()["code"] == "job_ended"
    assert "Users removed: 30." in nextpick(shop.data_dir, "undo", job_id, "--dry-run").stdout
    expected = {"deleted": 30, "restored": 0, "users": 30, "items": 1}
    assert shop.call("POST", f"/admin/jobs/{job_id}/undo?dry_run=true") == expected
    assert shop.call("POST", f"/admin/jobs/{job_id}/undo") == expected
    assert "customer" not in listed() and counts() == before
    assert [shop.get(path).status_code for path in ("/items/customer/similar", "/users/product1")] == [404, 404]
    shop.call("POST", "/items", {"item_id": "customer"})
    assert listed().count("customer") == 1
    assert "Rows deleted: 0." in nextpick(shop.data_dir, "undo", job_id).stdout
    assert shop.post("/admin/jobs/none/undo").status_code == 404
