"""Requests to one API worker that serves MovieLens 1M's default models, beside an empty FastAPI route.

The built-in scenarios are timed on Online Retail, since several of them learn from orders.
"""

import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from statistics import mean, median, median_low
from typing import NamedTuple
from urllib.parse import quote

import polars as pl
import psutil

from app.ranking.model_set import LIST_BLEND
from app.ranking.scenarios import BUILT_IN
from benchmarks import datasets, logs
from benchmarks.load import Load, ceiling, pin, request, wrk
from benchmarks.report import Row
from benchmarks.stores import Store, databases, own_megabytes
from tests.support.server import Server, eventually

AXIS = "share of an empty FastAPI route's request rate"

_BATCH, _RUNS = 10_000, 5
_EDITS_A_SECOND = 20
# These two are compared with plain top-10, and not with the empty route.
_UNDER_AN_EXPERIMENT, _WHILE_EDITING = "Under an experiment", f"While {_EDITS_A_SECOND} items a second are edited"
_STUDIOS, _VIEWED_SHARE, _SEARCH_RESULTS = 20, 0.1, 50
_CAMPAIGN = {
    "boost": [{"category": "Comedy", "factor": 2}],
    "pin": [{"item_id": "1", "position": 3}],
    "cap": {"studio": 2},
}


class Timing(NamedTuple):
    load: Load
    share: float  # of the reference's rate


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

    def pairs(self, size: int) -> list[dict]:
        return [{"user_id": self._random.choice(self.users), "item_id": self.item()} for _ in range(size)]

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
    traffic, reads_timed = Traffic(options.data), False
    for database, new_store in databases(options, scratch):
        store = new_store()
        load_movielens(store, options.data)
        store.run("train")
        with ceiling() as empty, store.serving("--no-worker") as server:
            pin(server.process.pid)
            timings = {"Empty FastAPI route": Timing(median_low(empty() for _ in range(_RUNS)), 1)}
            if not reads_timed:  # they do not depend on the database
                timings |= _read_timings(traffic, store, server, empty)
                batches = [request("/predict", {"pairs": traffic.pairs(_BATCH)}) for _ in range(5)]
                rate = _BATCH * 1000 / wrk(server.port, batches, connections=1, seconds=2).median
                memory = own_megabytes(server.process.pid)
            timings |= _write_timings(traffic, server, empty)
        if not reads_timed:
            timings |= _shop_timings(new_store(), options.data)
        reads_timed = True
        for name, timing in timings.items():
            yield _row(database, name, timing)
    yield Row({"Pairs a second, 10,000 a request": f"{rate:,.0f}", "Worker's own MB": f"{memory:.0f}"})


def _beside(reference: Callable[[], Load], measure: Callable[[], Load]) -> Timing:
    """A shared machine's speed drifts, so each run is compared with the reference just before and just after it."""
    ceilings, loads = [reference().rate], []
    for _ in range(_RUNS):
        loads.append(measure())
        ceilings.append(reference().rate)
    shares = (load.rate / mean(around) for load, around in zip(loads, pairwise(ceilings), strict=True))
    return Timing(median_low(loads), median(shares))


def _read_timings(
    traffic: Traffic, store: Store, server: Server, empty: Callable[[], Load]
) -> Iterator[tuple[str, Timing]]:
    port, reads = server.port, traffic.reads()
    studios = [{"item_id": item, "attributes": {"studio": int(item) % _STUDIOS}} for item in traffic.items]
    server.call("POST", "/items", studios)
    server.call("PUT", "/admin/scenarios/campaign", _CAMPAIGN)
    for name, requests in reads.items():
        yield name, _beside(empty, partial(wrk, port, requests))

    plain, names = partial(wrk, port, reads["Top-10"]), map("speed{}".format, count())

    def under_an_experiment() -> Load:
        with _experiment(server, next(names)):
            return plain()

    def while_editing() -> Load:
        with _editing(server, traffic):
            return plain()

    yield _UNDER_AN_EXPERIMENT, _beside(plain, under_an_experiment)
    yield _WHILE_EDITING, _beside(plain, while_editing)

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


def _write_timings(traffic: Traffic, server: Server, empty: Callable[[], Load]) -> Iterator[tuple[str, Timing]]:
    def first_read_after_a_write() -> Load:
        server.call("POST", "/ratings", traffic.ratings())
        return wrk(server.port, traffic.lists(), once=True)

    def writes() -> list[bytes]:
        return [request("/ratings", each) for each in traffic.ratings()]

    yield "Top-10, first after a write", _beside(empty, first_read_after_a_write)
    yield "One rating, durable", _beside(empty, lambda: wrk(server.port, writes()))
    yield "Page views with ratings", _beside(empty, lambda: _page_views(server, writes(), traffic.lists()))


def _page_views(server: Server, writes: list[bytes], lists: list[bytes], connections: int = 16) -> Load:
    """Send writes and lists in turn. A write goes far enough ahead to be stored before its user's list."""
    pairs = zip(writes[connections:] if connections > 1 else writes, lists, strict=False)
    return wrk(server.port, [each for pair in pairs for each in pair], connections)


def _shop_timings(store: Store, data: Path) -> Iterator[tuple[str, Timing]]:
    log, chance = logs.read_log(data, "online-retail"), random.Random(0)
    users, items = (sorted(set(log[column])) for column in ("user_id", "item_id"))
    chance.shuffle(users)
    # The log has only purchases, so a tenth of them are taken for views.
    viewed = pl.Series([chance.random() < _VIEWED_SHARE for _ in range(len(log))])
    types = pl.when(viewed).then(pl.lit("view")).otherwise("type")
    log.select("user_id", "item_id", type=types, timestamp="time").write_parquet(store.folder / "log")
    store.run("import", "events", store.folder / "log")
    store.run("train")

    def requests(scenario: str) -> list[bytes]:
        if scenario == "rerank":
            bodies = ({"user_id": user, "candidates": chance.sample(items, _SEARCH_RESULTS)} for user in users)
            return [request("/recommendations", {"scenario": scenario, "n": 10, **body}) for body in bodies]
        if BUILT_IN[scenario].about_item:
            return [request(f"/items/{quote(item)}/similar?scenario={scenario}") for item in items]
        return [request(f"/users/{user}/recommendations?scenario={scenario}") for user in users]

    def page_views(connections: int) -> Load:
        seen = [{"user_id": user, "item_id": chance.choice(items), "type": "view"} for user in users]
        return _page_views(server, [request("/events", each) for each in seen], requests("for_you"), connections)

    with ceiling() as empty, store.serving("--no-worker") as server:
        pin(server.process.pid)
        if (model := server.call("GET", f"/users/{users[0]}/recommendations")["model"]) != LIST_BLEND:
            raise SystemExit(f"{model} was selected, and the figures are to be those of {LIST_BLEND}")
        for name in BUILT_IN:
            yield f"Scenario `{name}`", _beside(empty, partial(wrk, server.port, requests(name)))
        yield "Page views with events", _beside(empty, partial(page_views, 16))
        yield "Page views with events, one client", _beside(empty, partial(page_views, 1))


@contextmanager
def _editing(server: Server, traffic: Traffic) -> Iterator[None]:
    """Give one item after another a new text, for as long as the block runs."""

    def edit() -> None:
        while not done.wait(-time.monotonic() % (1 / _EDITS_A_SECOND)):
            server.call("POST", "/items", {"item_id": traffic.item(), "text": f"Cut number {traffic.item()}"})

    done = threading.Event()
    with ThreadPoolExecutor(1) as threads:
        editing = threads.submit(edit)
        try:
            yield
        finally:
            done.set()
    editing.result()


@contextmanager
def _experiment(server: Server, name: str) -> Iterator[None]:
    """Both arms get the default list, so that the experiment is the only difference from plain top-10."""
    arms = {arm: {"share": 0.5, "scenario": "for_you"} for arm in ("a", "b")}
    metric = {"type": "purchase", "measure": "users"}
    server.call("PUT", f"/admin/experiments/{name}", {"scenario": "for_you", "arms": arms, "metric": metric})
    yield
    server.call("POST", f"/admin/experiments/{name}/stop")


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
    if name in (_UNDER_AN_EXPERIMENT, _WHILE_EDITING):
        return Row({"Top-10": name, "Share of plain top-10": f"{share:.0%}", "p99 ms": f"{load.p99:.1f}"})
    cells = {"Database": database, "Requests": name, "Per second": f"{load.rate:,.0f}", "Share": f"{share:.0%}"}
    return Row(cells | {"Median ms": f"{load.median:.1f}", "p99 ms": f"{load.p99:.1f}"}, f"{name} ({database})", share)
