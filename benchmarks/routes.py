"""Every kind of route and command, once on a small shop and once on a large one, while page views go on."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import polars as pl

from app.config import Settings
from app.data import list_ids
from app.data.fields import DAY, now
from app.experiments.definition import Definition
from app.ranking.scenarios import BUILT_IN, RERANK
from app.store import experiments, exposures, results
from app.store.engine.migration import open_store
from benchmarks.generated import write_events, write_items
from benchmarks.report import Row
from benchmarks.stores import Store
from tests.support.server import Server

SIZES = {"small": (50_000, 20_000, 2000), "large": (5_000_000, 2_000_000, 200_000)}  # events, visitors, items
_ONE_IN = 10  # events come from a list, visitors are in the experiment, and events are imported and undone
_REGULAR, _LONG_HISTORY = "21", 2000  # a customer, and their events
_ORIGIN = list_ids.ListOrigin("for_you", "earlier")
_EXPERIMENT = {
    "scenario": "trending",
    "arms": {"a": {"share": 0.5, "scenario": "trending"}, "b": {"share": 0.5, "scenario": "best_sellers"}},
    "metric": {"type": "purchase", "measure": "value"},
}
_RULES = {
    "where": {"where": {"price": {"lte": 20}, "brand": {"ne": "b1"}}, "fields": ["price"]},
    "a boost, a pin and a cap": {
        "boost": [{"category": "c1", "factor": 2}],
        "pin": [{"item_id": "7", "position": 3}],
        "cap": {"brand": 2},
    },
    "a boost of a million": {"boost": [{"item_ids": ["1999", "1500"], "factor": 1e6}]},
    "a cap that leaves three items": {"cap": {"size": 1}},
    "explore": {"explore": 0.2},
    "offset 900": {"offset": 900},
}

Work = tuple[str, Callable[[], object]]


def run(options, scratch: Path) -> Iterator[Row]:
    cells: dict[str, dict[str, str]] = {}
    for size in filter(options.wants, SIZES):
        store = _shop(scratch / size, *SIZES[size])
        with store.serving() as server:
            for name, request in _lists(server):
                request()  # the first use of an attribute reads it from the store
                milliseconds = median(_milliseconds(request) for _ in range(15))
                cells.setdefault(name, {"Request": name})[f"{size.title()}, ms"] = f"{milliseconds:,.1f}"
            for name, work in _administration(store, server):
                with _page_views(server) as waits:
                    milliseconds = _milliseconds(work)
                row = cells.setdefault(name, {"Work": name})
                row[f"{size.title()}, ms"] = f"{milliseconds:,.0f}"
                row[f"{size.title()}, slowest page view"] = f"{max(waits):,.0f}"
    return map(Row, cells.values())


def _shop(folder: Path, events: int, visitors: int, items: int) -> Store:
    """Return a trained store whose log ends now, with lists that have been served and an experiment a month old."""
    store, file = Store(folder), folder.with_suffix(".csv")
    write_events(file, events, visitors, items)
    log, row = pl.read_csv(file), pl.int_range(pl.len())
    log = log.with_columns(
        timestamp=pl.col("timestamp") - pl.col("timestamp").max() + now() // 1000,
        user_id=pl.when(row % (events // _LONG_HISTORY) == 1).then(int(_REGULAR)).otherwise("user_id"),
        value=pl.when(type="purchase").then(pl.col("item_id") % 90 + 5),
        order_id=pl.when(type="purchase").then("user_id"),
        list_id=pl.when(row % _ONE_IN == 0).then(pl.lit(list_ids.new(_ORIGIN))),
    )
    log.write_csv(file)
    store.run("import", "events", file)
    log[::_ONE_IN].with_columns(type=pl.lit("click")).write_csv(folder / "more.csv")
    write_items(file, items)
    number = pl.col("item_id")
    described = {"price": number % 90 + 5, "brand": pl.format("b{}", number % 300), "size": number % 3}
    pl.read_csv(file).with_columns(**described).write_csv(file)
    store.run("import", "items", file)
    store.run("train", "--force")
    started = now() - 30 * DAY
    with closing(open_store(Settings(data_dir=folder))) as database, database.writing() as transaction:
        results.add_lists(transaction, {(_ORIGIN, now() // DAY - day): events // 90 for day in range(90)})
        experiments.start(transaction, "month", Definition.model_validate(_EXPERIMENT), started)
        last = range(visitors - visitors // _ONE_IN, visitors)
        exposures.add(transaction, "month", started, {str(user): (started, user % 2) for user in last})
    return store


def _lists(server: Server) -> Iterator[Work]:
    post = partial(server.call, "POST", "/recommendations")
    for name, scenario in BUILT_IN.items():
        subject = {"item_id": "30"} if scenario.about_item else {"user_id": "11"}
        among = {"candidates": list(map(str, range(0, 2000, 10)))} if name == RERANK else {}
        yield f"Scenario `{name}`", partial(post, {"scenario": name, **subject, **among})
    for name, rules in _RULES.items():
        yield f"Top-10 with {name}", partial(post, {"user_id": "11", **rules})
    yield "Why not", partial(server.call, "GET", "/users/11/recommendations/1999")
    yield "An item's audience", partial(server.call, "GET", "/items/30/users", n=100)
    yield "A page view by a new visitor", partial(_page_view, server, (f"new{n}" for n in itertools.count()))
    yield f"A page view after {_LONG_HISTORY:,} events", partial(_page_view, server, itertools.repeat(_REGULAR))


def _administration(store: Store, server: Server) -> Iterator[Work]:
    def route(method: str, path: str, body: object = None, **query: object) -> Work:
        return f"`{method} {path}`{''.join(f' with `{name}`' for name in query)}", partial(
            server.call, method, path, body, **query
        )

    def command(*arguments: str, file: str | None = None) -> Work:
        return f"`nextpick {' '.join(arguments)}`", partial(store.run, *arguments, *filter(None, [file]))

    def undo(**query: object) -> object:
        job = server.call("GET", "/admin/jobs", kind="import")["jobs"][0]
        return server.call("POST", f"/admin/jobs/{job['job_id']}/undo", **query)

    yield route("GET", "/admin/stats")
    yield route("GET", "/admin/results")
    yield route("GET", "/admin/experiments/month")
    yield route("POST", "/admin/experiments/month/stop")
    yield route("DELETE", "/admin/experiments/month")
    yield route("PUT", "/admin/scenarios/cheap", _RULES["where"])
    yield route("GET", "/admin/event-types")
    yield route("PUT", "/admin/event-types/purchase", {"hides": "30d"})
    yield route("GET", "/users", order="activity")
    yield route("GET", "/items", q="w1eef")
    yield route("DELETE", f"/users/{_REGULAR}/events", type="purchase")
    yield route("POST", "/users/12/merge", {"from_user_id": "13"})
    yield (
        "`DELETE /admin/events`, of a second",
        partial(server.call, "DELETE", "/admin/events", received_from=now() - 1000, received_to=now()),
    )
    yield command("import", "events", file=str(store.folder / "more.csv"))
    yield "Counting what its undo would do", partial(undo, dry_run="true")
    yield "Its undo", undo
    yield command("export", "events", "-o", file=str(store.folder / "events.csv"))
    yield command("export", "lists")
    yield command("recommend", "11", "--scenario", "buy_again")


def _page_view(server: Server, users: Iterator[str]) -> None:
    server.call("POST", "/events", {"user_id": (user := next(users)), "item_id": "5", "type": "view"})
    server.listed(user)


@contextmanager
def _page_views(server: Server) -> Iterator[list[float]]:
    """Send a page view every 20 ms for as long as the block runs, and collect their times."""

    def send() -> None:
        while not waits or not done.wait(0.02):
            waits.append(_milliseconds(partial(_page_view, server, users)))

    done, waits, users = threading.Event(), [], (f"visitor{time.time_ns()}" for _ in itertools.count())
    with ThreadPoolExecutor(1) as threads:
        sending = threads.submit(send)
        try:
            yield waits
        finally:
            done.set()
    sending.result()


def _milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000
