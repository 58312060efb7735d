"""Random writes, deletes, stock changes, retrains and rollbacks, against a plain model of what a list may hold."""

from itertools import count

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.server import Server

USERS, ITEMS = ("ann", "bob", "cy"), tuple("abcdefg")
users, items = st.sampled_from(USERS), st.sampled_from(ITEMS)
categories = st.lists(st.sampled_from(["x", "y", "z"]), max_size=2)
descriptions = st.fixed_dictionaries(
    {},
    optional={
        "available": st.booleans(),
        "categories": categories,
        "attributes": st.fixed_dictionaries({}, optional={"price": st.integers(1, 3)}),
        "title": st.sampled_from(["red hat", "red sock", "blue sock"]),
    },
)
requests = st.fixed_dictionaries(
    {"n": st.integers(1, 5)},
    optional={
        "user_id": users,
        "history": st.lists(st.fixed_dictionaries({"item_id": items}, optional={"rating": st.just(2)}), max_size=2),
        "category": categories,
        "exclude": st.lists(items, max_size=3),
        "candidates": st.lists(items, min_size=3, max_size=7),
        "where": st.just({"price": {"lte": 2}}),
        "include_seen": st.booleans(),
        "diversity": st.sampled_from([0.3, 1]),
        "explain": st.booleans(),
    },
)


class Shop(RuleBasedStateMachine):
    def __init__(self, server):
        super().__init__()
        self.server, self.versions = server, []
        self.items, self.deleted = {}, set()
        self.rated, self.met = ({user: set() for user in USERS} for _ in range(2))

    @initialize()
    def fill(self):
        self.rate("ann", ["a", "b", "c"], 5)
        self.rate("bob", ["b", "c", "d"], 4)

    def teardown(self):
        self.server.stop()

    @rule(user=users, chosen=st.lists(items, min_size=1, max_size=3), rating=st.integers(0, 5))
    def rate(self, user, chosen, rating):
        self.server.call("POST", "/ratings", [{"user_id": user, "item_id": item, "rating": rating} for item in chosen])
        self.rated[user].update(chosen)
        self.items = {item: {} for item in chosen} | self.items

    @rule(user=users, item=items)
    def view(self, user, item):
        self.server.call("POST", "/events", {"user_id": user, "item_id": item, "type": "view"})
        self.met[user].add(item)
        self.items.setdefault(item, {})

    @rule(user=users, item=items)
    def unrate(self, user, item):
        self.server.call("DELETE", f"/users/{user}/ratings/{item}")
        self.rated[user].discard(item)

    @rule(item=items, fields=descriptions, whole=st.booleans())
    def describe(self, item, fields, whole):
        self.server.call(*(("PUT", f"/items/{item}") if whole else ("POST", "/items")), {"item_id": item, **fields})
        self.items[item] = fields if whole else self.items.get(item, {}) | fields
        self.deleted.discard(item)

    @rule(item=items)
    def delete(self, item):
        self.server.call("DELETE", f"/items/{item}")
        self.items[item] = {}
        self.deleted.add(item)

    @rule(user=users, heir=users)
    def erase_or_merge(self, user, heir):
        if user == heir:
            self.server.call("DELETE", f"/users/{user}")
        else:
            self.server.call("POST", f"/users/{heir}/merge", {"from_user_id": user})
        for history in (self.rated, self.met):
            history[heir] |= history[user]
            history[user] = set()

    @precondition(lambda self: any(self.rated.values()))
    @rule(model=st.sampled_from(["item_knn", "bias_svd", "user_knn"]))
    def retrain(self, model):
        self.server.call("POST", "/admin/versions/release")
        self.versions.append(self.server.retrain(models={model: {}}, only=True, force=True)["model_version"])

    @precondition(lambda self: len(self.versions) > 1)
    @rule(back=st.integers(2, 3))
    def roll_back(self, back):
        version = self.versions[-back:][0]
        self.server.call("POST", f"/admin/versions/{version}/activate")
        assert self.server.call("GET", "/users/ann/recommendations")["model_version"] == version

    def own(self, request):
        user = request.get("user_id")
        stored = self.rated[user] | self.met[user] if user else set()
        return stored | {each["item_id"] for each in request.get("history", ())}

    def eligible(self, request):
        return sorted(
            item
            for item, fields in self.items.items()
            if item not in self.deleted
            and fields.get("available", True)
            and (request.get("include_seen") or item not in self.own(request))
            and item not in request.get("exclude", ())
            and item in request.get("candidates", ITEMS)
            and (not request.get("category") or set(request["category"]) & set(fields.get("categories", ())))
            and ("where" not in request or fields.get("attributes", {}).get("price", 9) <= 2)
        )

    @rule(request=requests)
    def page_through(self, request):
        wanted, found = self.eligible(request), []
        for offset in range(0, len(wanted) + 1, request["n"]):
            page = self.server.call("POST", "/recommendations", request | {"offset": offset})["items"]
            assert len(page) == min(request["n"], len(wanted) - offset)
            assert {reason["item_id"] for entry in page for reason in entry.get("because", ())} <= self.own(request)
            found += [entry["item_id"] for entry in page]
        assert sorted(found) == wanted

    @invariant()
    def lists_hold_what_qualifies(self):
        for user in USERS:
            entries = self.server.call("GET", f"/users/{user}/recommendations", explain="true")["items"]
            own = self.own({"user_id": user})
            assert sorted(entry["item_id"] for entry in entries) == self.eligible({"user_id": user})
            assert all(entry["title"] == self.items[entry["item_id"]]["title"] for entry in entries if "title" in entry)
            assert {reason["item_id"] for entry in entries for reason in entry["because"]} <= own
            assert own or {entry["source"] for entry in entries} <= {"popular"}
        similar = self.server.call("GET", "/items/a/similar")["items"]
        assert sorted(entry["item_id"] for entry in similar) == self.eligible({"exclude": ["a"]})


@pytest.mark.parametrize(("kind", "runs"), [("sqlite", 6), ("postgresql", 2)])
def test_no_list_breaks_the_rules(request, tmp_path, kind, runs):
    numbers = count()

    def shop():
        url = request.getfixturevalue("postgres").new_database() if kind == "postgresql" else None
        return Shop(Server(tmp_path / str(next(numbers)), forked=True, database_url=url))

    limits = settings(max_examples=runs, stateful_step_count=50, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(shop, settings=limits)
