"""Writes show on the next request of any worker, and an erased history is gone from all of them."""

import sqlite3
from contextlib import ExitStack, closing, suppress

import httpx
import psutil

from tests.support.samples import checkerboard
from tests.support.server import eventually


def listed(client, user, **query):
    return [entry["item_id"] for entry in client.get(f"/users/{user}/recommendations", params=query).json()["items"]]


def one_client_for_each_worker(server, stack):
    """A kept-alive connection stays with the process that accepted it."""
    clients = {}

    def both_reached():
        client = stack.enter_context(
            httpx.Client(base_url=server.base_url, headers=server.headers, trust_env=False, verify=False)
        )
        port = client.get("/health/ready").extensions["network_stream"].get_extra_info("client_addr")[1]
        for process in server.children():
            with suppress(psutil.NoSuchProcess):  # a retrain's child ends just after its job
                if any(each.raddr and each.raddr.port == port for each in process.net_connections()):
                    clients[process.pid] = client
        return len(clients) == 2 and all(each.get("/health/ready").is_success for each in clients.values())

    eventually(both_reached)
    return list(clients.values())


def test_a_write_to_one_worker_shows_on_the_next_request_to_the_other(serve):
    server = serve("--workers", 2)
    server.call("POST", "/ratings", checkerboard())
    server.retrain(models={"bias_svd": {}}, only=True, force=True)
    with ExitStack() as stack:
        writer, reader = one_client_for_each_worker(server, stack)
        for turn in range(30):
            writer, reader = reader, writer
            user, top = f"u{turn}", listed(reader, f"u{turn}")[0]
            pair = {"user_id": user, "item_id": top}
            before = reader.get("/predict", params=pair).json()["rating"]
            writer.post("/ratings", json=pair | {"rating": 0})
            assert top not in listed(reader, user) and reader.get("/predict", params=pair).json()["rating"] < before
            writer.delete(f"/users/{user}/ratings/{top}")
            assert top in listed(reader, user)
            writer.patch(f"/items/{top}", json={"available": False})
            assert top not in listed(reader, user)
            writer.patch(f"/items/{top}", json={"available": True})
            writer.delete(f"/users/{user}")
            assert listed(reader, user) == listed(reader, "stranger")


def test_a_replica_follows_without_the_change_signal(serve, postgres, tmp_path):
    url = postgres.new_database()
    first, second = (serve(forked=True, data_dir=tmp_path / name, database_url=url) for name in "ab")
    first.call("POST", "/items", [{"item_id": "hat"}, {"item_id": "sock"}])
    first.call("POST", "/events", {"user_id": "ann", "item_id": "hat", "type": "view"})
    assert eventually(lambda: second.listed("ann") == ["sock"])


def test_erasure_outlasts_a_rollback_and_the_return_of_the_id(serve):
    server = serve(forked=True)
    secret = "erased-person"
    history = [row | {"user_id": secret} for row in checkerboard(users=1)]
    server.call("POST", "/ratings", [*checkerboard(), *history, {"user_id": secret, "item_id": "rare", "rating": 5}])
    server.call("POST", "/ratings", {"user_id": "u1", "item_id": "rare", "rating": 3})
    server.call("POST", "/users", {"user_id": secret, "attributes": {"town": "Tiny"}})
    server.call("POST", "/events", {"user_id": secret, "item_id": "i0", "type": "view"})
    old, _ = (server.retrain(models={"user_knn": {}}, only=True, force=True)["model_version"] for _ in range(2))

    def answers(user):
        asked = [(f"/users/{user}/recommendations", {"explain": "true"}), (f"/users/{user}/recommendations/i2", {})]
        asked += [("/predict", {"user_id": user, "item_id": "i2", "explain": "true"})]
        return [server.call("GET", path, **query) | {"user_id": None, "list_id": None} for path, query in asked]

    def neighbours_rating():
        return server.call("GET", "/predict", user_id="u0", item_id="rare")["rating"]

    assert answers(secret) != answers("stranger")
    swayed = neighbours_rating()
    server.call("DELETE", f"/users/{secret}")
    assert answers(secret) == answers("stranger") and neighbours_rating() < swayed
    server.call("POST", f"/admin/versions/{old}/activate")
    assert answers(secret) == answers("stranger") and neighbours_rating() < swayed

    with closing(sqlite3.connect(f"file:{server.data_dir}/nextpick.db?mode=ro", uri=True)) as connection:
        assert not [line for line in connection.iterdump() if secret in line or "Tiny" in line]
    assert not [path for path in (server.data_dir / "versions").rglob("*.*") if secret.encode() in path.read_bytes()]

    server.call(
        "POST",
        "/ratings",
        [{"user_id": user, "item_id": "i1", "rating": 5, "timestamp": 9} for user in (secret, "new")],
    )
    assert answers(secret) == answers("new")
