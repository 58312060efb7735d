"""Requests to one API worker that serves MovieLens 1M's default models, beside an empty FastAPI route.

The built-in scenarios are timed on Online Retail, since several of them learn from orders.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import mean, median, median_low
from typing import NamedTuple
from urllib.parse import quote

import polars as pl
import psutil

from app.ranking.scenarios import BUILT_IN
from benchmarks import datasets, logs
from benchmarks.load import Load, ceiling, pin, request, wrk
from benchmarks.report import Row
from benchmarks.stores import Store, databases, own_megabytes
from tests.support.server import Server, eventually

AXIS = "share of an empty FastAPI route's request rate"

_BATCH, _RUNS = 10_000, 7
_STUDIOS, _VIEWS, _SEARCH_RESULTS = 20, 10, 50
_CAMPAIGN = {
    "boost": [{"category": "Comedy", "factor": 2}],
    "pin": [{"item_id": "1", "position": 3}],
    "cap": {"studio": 2},
}


class Timing(NamedTuple):
    load: Load
    share: float  # of the empty route's rate


def load_movielens(store: Store, data: Path) -> None:
    store.run("import", "ratings", data / "ml-1m/ratings.dat.gz")
    store.run("import", "items", data / "ml-1m/movies.dat", "--columns", "item_id,title,categories")


class Traffic:
    """Requests spread over all users, in random order."""

    def __init__(self, data: Path) -> None:
        table, self._random = datasets.ratings(data), random.Random(0)
        self.users, self.items = (sorted(set(table[column])) for column in ("user_id", "item_id"))
        self._random.shuffle(self.users)

    def item(self) -> str:
        return self._random.choice(self.items)

    def lists(self, query: str = "") -> list[bytes]:
        return [request(f"/users/{user}/recommendations?n=10{query}") for user in self.users]

    def pairs(self, count: int) -> list[dict]:
        return [{"user_id": self._random.choice(self.users), "item_id": self.item()} for _ in range(count)]

    def ratings(self) -> list[dict]:
        return [{"user_id": user, "item_id": self.item(), "rating": self._random.randint(1, 5)} for user in self.users]

    def reads(self) -> dict[str, list[bytes]]:
        visitors = [[{"item_id": self.item(), "rating": 5} for _ in range(5)] for _ in self.users]
        return {
            "Predict": [request(f"/predict?user_id={user}&item_id={self.item()}") for user in self.users],
            "Top-10": self.lists(),
            "Similar items": [request(f"/items/{item}/similar?n=10") for item in self.items],
            "Top-10, filtered": self.lists("&category=Comedy&exclude=1&exclude=2"),
            "Top-10, with a boost, a pin and a cap": self.lists("&scenario=campaign"),
            "Top-10, explained": self.lists("&explain=true"),
            "Top-10, diverse": self.lists("&diversity=0.5"),
            "Top-10, anonymous": [request("/recommendations", {"history": history}) for history in visitors],
        }


def run(options, scratch: Path) -> Iterator[Row]:
    traffic = Traffic(options.data)
    for database, new_store in databases(options, scratch):
        store = new_store()
        load_movielens(store, options.data)
        store.run("train")
        with ceiling() as empty, store.serving("--no-worker") as server:
            pin(server.process.pid)
            studios = [{"item_id": item, "attributes": {"studio": int(item) % _STUDIOS}} for item in traffic.items]
            server.call("POST", "/items", studios)
            server.call("PUT", "/admin/scenarios/campaign", _CAMPAIGN)
            batches = [request("/predict", {"pairs": traffic.pairs(_BATCH)}) for _ in range(5)]
            batch = wrk(server.port, batches, connections=1, seconds=2)
            timings = dict(_timings(traffic, store, server, empty))
            memory = own_megabytes(server.process.pid)
        timings |= _scenario_timings(new_store(), options.data)
        for name, timing in timings.items():
            yield _row(database, name, timing)
        rate = f"{_BATCH * 1000 / batch.median:,.0f}"
        yield Row({"Database": database, "Pairs a second, 10,000 a request": rate, "Worker's own MB": f"{memory:.0f}"})


def _beside(empty: Callable[[], Load], measure: Callable[[], Load]) -> Timing:
    """A shared machine's speed drifts, so each run is compared with the empty route's just before and just after it."""
    ceilings, loads = [empty().rate], []
    for _ in range(_RUNS):
        loads.append(measure())
        ceilings.append(empty().rate)
    shares = (load.rate / mean(around) for load, around in zip(loads, pairwise(ceilings), strict=True))
    return Timing(median_low(loads), median(shares))


def _timings(traffic: Traffic, store: Store, server: Server, empty: Callable[[], Load]) -> Iterator[tuple[str, Timing]]:
    port, reads, idle = server.port, traffic.reads(), median_low(empty() for _ in range(_RUNS))
    yield "Empty FastAPI route", Timing(idle, 1)
    for name, requests in reads.items():
        yield name, _beside(empty, partial(wrk, port, requests))

    with _experiment(server):
        yield "Top-10 under an experiment", _beside(empty, partial(wrk, port, reads["Top-10"]))

    with store.start("worker") as worker:
        job = server.call("POST", "/admin/retrain")["job_id"]
        eventually(lambda: server.call("GET", f"/admin/jobs/{job}")["progress"] > 0.1)

        def empty_without_the_fit() -> Load:
            with _paused(worker.pid):
                return empty()

        for name in ("Predict", "Top-10"):
            yield f"{name}, during a retrain", _beside(empty_without_the_fit, partial(wrk, port, reads[name]))
        assert server.call("GET", f"/admin/jobs/{job}")["status"] == "running"
        server.call("DELETE", f"/admin/jobs/{job}")
        worker.terminate()

    def first_read_after_a_write() -> Load:
        server.call("POST", "/ratings", traffic.ratings())
        return wrk(port, reads["Top-10"], once=True)

    def writes() -> list[bytes]:
        return [request("/ratings", each) for each in traffic.ratings()]

    def in_turn() -> Load:
        return wrk(port, [each for pair in zip(writes()[16:], reads["Top-10"], strict=False) for each in pair])

    yield "Top-10, first after a write", _beside(empty, first_read_after_a_write)
    yield "One rating, durable", _beside(empty, lambda: wrk(port, writes()))
    yield "Ratings and top-10s in turn", _beside(empty, in_turn)


def _scenario_timings(store: Store, data: Path) -> dict[str, Timing]:
    log, chance = logs.read_log(data, "online-retail"), random.Random(0)
    users, items = (sorted(set(log[column])) for column in ("user_id", "item_id"))
    chance.shuffle(users)
    # The log has only purchases, so each customer is given some views on its last day.
    views = pl.DataFrame({"user_id": users * _VIEWS, "item_id": chance.choices(items, k=len(users) * _VIEWS)})
    views = views.with_columns(type=pl.lit("view"), time=log["time"].max() - pl.int_range(pl.len()) % logs.DAY)
    pl.concat([log.select(views.columns), views]).rename({"time": "timestamp"}).write_parquet(store.folder / "log")
    store.run("import", "events", store.folder / "log")
    store.run("train")

    def requests(scenario: str) -> list[bytes]:
        if scenario == "rerank":
            bodies = ({"user_id": user, "candidates": chance.sample(items, _SEARCH_RESULTS)} for user in users)
            return [request("/recommendations", {"scenario": scenario, "n": 10, **body}) for body in bodies]
        if BUILT_IN[scenario].about_item:
            return [request(f"/items/{quote(item)}/similar?scenario={scenario}") for item in items]
        return [request(f"/users/{user}/recommendations?scenario={scenario}") for user in users]

    with ceiling() as empty, store.serving("--no-worker") as server:
        pin(server.process.pid)
        return {f"Scenario `{name}`": _beside(empty, partial(wrk, server.port, requests(name))) for name in BUILT_IN}


@contextmanager
def _experiment(server: Server) -> Iterator[None]:
    """Both arms get the default list, so that the experiment is the only difference from plain top-10."""
    arms = {name: {"share": 0.5, "scenario": "for_you"} for name in ("a", "b")}
    metric = {"type": "purchase", "measure": "users"}
    server.call("PUT", "/admin/experiments/speed", {"scenario": "for_you", "arms": arms, "metric": metric})
    yield
    server.call("POST", "/admin/experiments/speed/stop")


@contextmanager
def _paused(worker: int) -> Iterator[None]:
    children = psutil.Process(worker).children()
    for child in children:
        child.suspend()
    try:
        yield
    finally:
        for child in children:
            child.resume()


def _row(database: str, name: str, timing: Timing) -> Row:
    load, share = timing
    cells = {"Database": database, "Requests": name, "Per second": f"{load.rate:,.0f}", "Share": f"{share:.0%}"}
    return Row(cells | {"Median ms": f"{load.median:.1f}", "p99 ms": f"{load.p99:.1f}"}, f"{name} ({database})", share)
