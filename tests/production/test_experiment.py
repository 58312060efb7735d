"""Simulated visitors on two replicas, whose report must agree with the visitors' own record."""

import random
from collections import Counter, defaultdict

import pytest

from tests.support.load import QUICK
from tests.support.samples import checkerboard
from tests.support.server import eventually

EXPERIMENT = {
    "scenario": "for_you",
    "arms": {"holdout": {"share": 0.4, "scenario": "best_sellers"}, "ours": {"share": 0.6, "scenario": "for_you"}},
    "metric": {"type": "purchase", "measure": "value"},
}


class Visitors:
    def __init__(self):
        self.random, self.arms, self.spent = random.Random(0), {}, Counter()
        self.lists, self.credited = Counter(), defaultdict(Counter)

    def look(self, server, user):
        reply = server.call("GET", f"/users/{user}/recommendations", n=3)
        assert self.arms.setdefault(user, reply["arm"]) == reply["arm"]
        self.lists[reply["arm"]] += 1
        return reply

    def visit(self, servers, count):
        """Each visitor gets a list from one replica, and may click and buy through any."""
        for _ in range(count):
            user = f"u{self.random.randrange(150)}"
            reply, price = self.look(self.random.choice(servers), user), self.random.randint(1, 50)
            credited, listed, chance = self.credited[reply["arm"]], reply["items"][0]["item_id"], self.random.random()
            if chance < 0.4:
                self.post(servers, user, listed, type="click", list_id=reply["list_id"])
                credited["click"] += 1
            if chance < 0.2:
                self.post(servers, user, listed, type="purchase", value=price)
                credited.update(purchase=1, value=price)
                self.spent[user] += price
            if chance > 0.9:  # found by other means: it counts for the experiment, and for no list
                self.post(servers, user, "elsewhere", type="purchase", value=price)
                self.spent[user] += price

    def post(self, servers, user, item, **event):
        self.random.choice(servers).call("POST", "/events", {"user_id": user, "item_id": item, **event})

    def figures(self, arm):
        users = [user for user in self.arms if self.arms[user] == arm]
        mean = sum(self.spent[user] for user in users) / len(users)
        return {"users": len(users), "mean": mean, "lists": self.lists[arm], **self.credited[arm]}


def reported(server):
    arms = server.call("GET", "/admin/experiments/launch")["arms"]
    return {
        each["arm"]: {name: arms[each["arm"]][name] for name in ("users", "mean")}
        | {"lists": each["lists"], "value": each["value"], **each["events"]}
        for each in server.call("GET", "/admin/results")["arms"]
    }


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_the_report_counts_what_visitors_did_across_replicas_a_retrain_an_outage_and_a_restart(replicas, postgres):
    first, second, visitors = replicas.serve(), replicas.serve("--no-worker"), Visitors()
    first.call("POST", "/ratings", checkerboard())
    first.call("POST", "/items", {"item_id": "elsewhere", "available": False})
    first.call("PUT", "/admin/experiments/launch", EXPERIMENT)
    eventually(lambda: "arm" in second.call("POST", "/recommendations", {}))
    visitors.visit([first, second], 100)
    first.retrain(**QUICK)
    second.stop()
    servers = [first, replicas.serve("--no-worker")]
    visitors.visit(servers, 100)

    postgres.stop()
    try:
        for user in range(20):
            visitors.look(servers[user % 2], f"in-the-outage-{user}")
        for server in servers:
            assert server.get("/admin/results").status_code == 503  # so it has tried to store its counts
    finally:
        postgres.start()

    expected = {arm: visitors.figures(arm) for arm in EXPERIMENT["arms"]}
    eventually(lambda: sum(each["lists"] for each in reported(first).values()) >= visitors.lists.total(), 30)
    assert [reported(server) for server in servers] == [expected] * 2
