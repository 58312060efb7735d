"""How time and memory grow, on generated data in SQLite."""

import random
import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median_low

import polars as pl

from app.config import Settings
from app.snapshots.folder import Snapshots
from app.store import records
from app.store.engine.migration import open_store
from app.store.numbering import user_numbers
from benchmarks.generated import write_events, write_items, write_ratings
from benchmarks.load import pin, request, wrk
from benchmarks.report import Row
from benchmarks.stores import Cost, Store, own_megabytes

AXIS = "seconds for each million rows"

# Ratings, users, items.
SHAPES = {
    "1M": (1_000_000, 7_000, 4_000),
    "10M": (10_000_000, 70_000, 10_000),
    "million-items": (4_000_000, 100_000, 1_000_000),
    "100M": (100_000_000, 480_000, 17_770),
}
VISITORS = 10_000_000, 4_000_000, 200_000  # events, users, items
_TWO_MODELS = "train", "--model", "bias_svd", "--model", "svdpp", "--only", "--force"


def run(options, scratch: Path) -> Iterator[Row]:
    served = []
    for shape, (ratings, users, items) in SHAPES.items():
        if not options.wants(shape) or (shape == "100M" and not (options.thorough or options.only)):
            continue
        store, file = Store(scratch / shape), scratch / f"{shape}.csv"
        count = write_ratings(file, ratings, users, items)
        rounds = range(1 if shape == "100M" else 3)
        yield _row(shape, count, "Import", median_low(_import(store, file) for _ in rounds))
        file.unlink()
        if shape != "million-items":
            yield _row(shape, count, "Retrain bias_svd and svdpp", median_low(store.run(*_TWO_MODELS) for _ in rounds))
        yield _row(shape, count, "Default retrain", store.run("train", "--force"))
        served.append(_lists(shape, store, users))
        if shape == "million-items":
            write_items(file, items)
            yield _row(shape, items, "Import of the items", store.run("import", "items", file))
            served.append(_lists(f"{shape}, with titles", store, users))
    if options.wants("visitors"):
        store, file = Store(scratch / "visitors"), scratch / "visitors.csv"
        count = write_events(file, *VISITORS)
        yield _row("visitors", count, "Import", store.run("import", "events", file))
        yield _row("visitors", count, "Default retrain", store.run("train", "--force"))
        served.append(_lists("visitors", store, VISITORS[1]))
    yield from served
    if options.wants("idle-users"):
        yield from _idle_users(scratch)


def _idle_users(scratch: Path) -> Iterator[Row]:
    """Retrain 20,000 ratings alone, beside erased users, and beside visitors with one event each."""
    ratings, events = scratch / "few.csv", scratch / "idle.csv"
    write_ratings(ratings, 20_000, 500, 1000)
    views = {"user_id": pl.format("v{}", "n"), "item_id": pl.col("n") % 1000, "timestamp": 1_600_000_000 + pl.col("n")}
    pl.select(n=pl.int_range(320_000)).select(**views, type=pl.lit("view")).write_csv(events)
    for beside in ("nobody", "200,000 erased users", "320,000 one-event visitors"):
        store = Store(scratch / beside)
        if "erased" in beside:
            with closing(open_store(Settings(data_dir=store.folder))) as database, database.writing() as transaction:
                records.remove(transaction, "users", user_numbers(transaction, [f"gone{n}" for n in range(200_000)]))
        store.run("import", "ratings", ratings)
        if "visitors" in beside:
            store.run("import", "events", events)
        seconds = store.run("train", "--force").seconds
        size = sum(file.stat().st_size for file in Snapshots(Settings(data_dir=store.folder)).root.glob("*/*"))
        yield Row(
            {"20,000 ratings, beside": beside, "Retrain, seconds": f"{seconds:.1f}", "Version, MB": f"{size / 1e6:.1f}"}
        )


def _import(store: Store, file: Path) -> Cost:
    shutil.rmtree(store.folder, ignore_errors=True)
    return store.run("import", "ratings", file)


def _lists(name: str, store: Store, users: int) -> Row:
    started = time.perf_counter()
    with store.serving("--no-worker") as server:
        ready = time.perf_counter() - started
        pin(server.process.pid)
        lists = [request(f"/users/{random.Random(n).randrange(users)}/recommendations") for n in range(5000)]
        load = wrk(server.port, lists, connections=1, seconds=5)
        wrk(server.port, lists, seconds=3)
        memory, model = own_megabytes(server.process.pid), server.call("GET", "/users/0/recommendations")["model"]
    cells = {"Data": name, "List model": f"`{model}`", "Ready, seconds": f"{ready:.1f}"}
    cells |= {"Top-10 median ms": f"{load.median:.2f}", "p99 ms": f"{load.p99:.2f}"}
    return Row(cells | {"Worker's own MB": f"{memory:.0f}"})


def _row(shape: str, count: int, work: str, cost: Cost) -> Row:
    cells = {"Data": shape, "Rows": f"{count:,}", "Work": work, "Seconds": f"{cost.seconds:.1f}"}
    return Row(cells | {"Peak MB": f"{cost.megabytes:,.0f}"}, f"{work}, {shape}", cost.seconds / count * 1e6)
