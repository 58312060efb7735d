"""Reads and a worker's memory as a million writes pile up with no retrain.

The writes are ratings: half by MovieLens 1M's own users, whose histories nearly double, and half by 50,000 new ones.
After each quarter, each of its new users reads once, and then reads spread over all the trained users are measured.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil

from benchmarks.load import request, wrk
from benchmarks.report import Row
from benchmarks.serving import Traffic, load_movielens
from benchmarks.stores import Store, own_megabytes
from tests.support.server import Server

AXIS = "time for a top-10, as a multiple of that before any write"

_WRITES, _STEPS, _BATCH, _RATINGS_EACH = 1_000_000, 4, 10_000, 10


def run(options, scratch: Path) -> Iterator[Row]:
    traffic, store = Traffic(options.data), Store(scratch / "churn")
    load_movielens(store, options.data)
    store.run("train")
    yield from measure(traffic, store)


def measure(traffic: Traffic, store: Store) -> Iterator[Row]:
    reads, chance = traffic.reads(), random.Random(0)
    with store.serving("--no-worker") as server:
        first = None
        for written in range(0, _WRITES + 1, _WRITES // _STEPS):
            if written:
                newcomers = [f"new-{written}-{n}" for n in range(_WRITES // _STEPS // 2 // _RATINGS_EACH)]
                users = newcomers * _RATINGS_EACH + chance.choices(traffic.users, k=_WRITES // _STEPS // 2)
                for start in range(0, len(users), _BATCH):
                    part = users[start : start + _BATCH]
                    rows = [
                        {"user_id": user, "item_id": traffic.item(), "rating": chance.randint(1, 5)} for user in part
                    ]
                    server.call("POST", "/ratings", rows)
                _cost(server, [request(f"/users/{user}/recommendations") for user in newcomers])
            # The first read of a changed user folds them in, and is reported apart from the reads that follow.
            cold, _ = (_cost(server, reads[name]) for name in ("Top-10", "Predict"))
            top, predict = (median(_cost(server, reads[name]) for _ in range(3)) for name in ("Top-10", "Predict"))
            first = first or (top, predict)
            cells = {
                "Writes since training": f"{written:,}",
                "Top-10, µs": f"{top:.0f} ({top / first[0]:.2f}×)",
                "Predict, µs": f"{predict:.0f} ({predict / first[1]:.2f}×)",
                "First top-10 after a user's write, µs": f"{cold:.0f}" if written else "",
                "Worker's own MB": f"{own_megabytes(server.process.pid):.0f}",
            }
            yield Row(cells, f"{written:,} writes", top / first[0])


def _cost(server: Server, requests: list[bytes]) -> float:
    """The worker's processor time for each request, in microseconds, when each is sent once."""
    worker = psutil.Process(server.process.pid)
    before = sum(worker.cpu_times()[:2])
    wrk(server.port, requests, once=True)
    return (sum(worker.cpu_times()[:2]) - before) / len(requests) * 1e6
