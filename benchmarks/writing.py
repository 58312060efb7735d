"""Getting MovieLens 1M in and out, beside the bare database driver, and the commands that read it."""

import sqlite3
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import orjson
import polars as pl
import psycopg

from benchmarks import datasets
from benchmarks.report import Row
from benchmarks.stores import Cost, Store, databases

AXIS = "share of the bare driver's rows a second"

_FIELDS = "user_id", "item_id", "rating", "timestamp"
_BATCH, _ROUNDS = 10_000, 3
_COLUMNS = "(user_id TEXT, item_id TEXT, rating REAL, timestamp BIGINT"
_TABLE = f"CREATE TABLE bare {_COLUMNS}, PRIMARY KEY (user_id, item_id))"
_UPSERT = "ON CONFLICT (user_id, item_id) DO UPDATE SET rating = excluded.rating, timestamp = excluded.timestamp"


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def bare(store: Store, rows: list[tuple]) -> float:
    """Seconds for the driver alone to upsert rows that are already in memory, in one transaction."""
    if store.url:
        with psycopg.connect(store.url) as connection:
            connection.execute(f"{_TABLE}; CREATE TEMPORARY TABLE arriving {_COLUMNS})")
            started = time.perf_counter()
            with connection.cursor().copy("COPY arriving FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            connection.execute(f"INSERT INTO bare SELECT * FROM arriving {_UPSERT}")
    else:
        with sqlite3.connect(store.folder / "bare.db") as connection:
            connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {_TABLE} WITHOUT ROWID")
            started = time.perf_counter()
            connection.executemany(f"INSERT INTO bare VALUES (?, ?, ?, ?) {_UPSERT}", rows)
    return time.perf_counter() - started


def run(options, scratch: Path) -> Iterator[Row]:
    table, file = datasets.ratings(options.data).select(_FIELDS), scratch / "ratings.csv"
    table.write_csv(file)
    for database, new_store in databases(options, scratch):
        rounds = defaultdict(list)
        for _ in range(_ROUNDS):
            reference = bare(new_store(), table.rows())
            for name, cost in [("Bare driver", Cost(reference, 0)), *_ways_in(table, file, new_store)]:
                rounds[name].append((reference / cost.seconds, cost))
        for name, timed in rounds.items():
            share, cost = (statistics.median_low(each) for each in zip(*timed, strict=True))
            cells = {"Database": database, "Way in": name, "Rows a second": f"{len(table) / cost.seconds:,.0f}"}
            cells |= {"Share": f"{share:.0%}", "Peak MB": f"{cost.megabytes:.0f}" if cost.megabytes else ""}
            yield Row(cells, f"{name} ({database})", share)
    if options.database != "postgresql" and options.wants("commands"):
        for name, cost in _commands(Store(scratch / "commands"), file, scratch):
            peak = f"{cost.megabytes:.0f}" if cost.megabytes else ""
            yield Row({"On SQLite": name, "Seconds": f"{cost.seconds:.3g}", "Peak MB": peak})


def _ways_in(table: pl.DataFrame, file: Path, new_store: Callable[[], Store]) -> Iterator[tuple[str, Cost]]:
    bodies = [orjson.dumps(part.to_dicts()) for part in table.iter_slices(_BATCH)]
    with new_store().serving() as server:
        took = seconds(lambda: [server.post("/ratings", content=body).raise_for_status() for body in bodies])
    yield "POST /ratings, 10,000 at a time", Cost(took, 0)
    with new_store().serving() as server:
        took = seconds(lambda: server.post("/admin/import/ratings?wait=true", content=file.read_bytes()))
        assert server.call("GET", "/admin/stats")["ratings"] == len(table)
    yield "POST /admin/import", Cost(took, 0)
    yield "nextpick import", new_store().run("import", "ratings", file)


def _commands(store: Store, file: Path, scratch: Path) -> Iterator[tuple[str, Cost]]:
    store.run("import", "ratings", file)
    yield "`nextpick train`", store.run("train")
    yield "`nextpick evaluate`", store.run("evaluate")
    yield "`nextpick export ratings`", store.run("export", "ratings", "--output", scratch / "out.csv")
    yield "`nextpick recommend --all`", store.run("recommend", "--all", "--output", scratch / "lists.csv")
    yield "`nextpick backup`", store.run("backup", scratch / "backup")
    yield "`nextpick restore`", Store(scratch / "restored").run("restore", scratch / "backup")
    starts = []
    for user in range(1, 4):
        started = time.perf_counter()
        with store.serving() as server:
            starts.append(time.perf_counter() - started)
            erasure = seconds(lambda user=user, server=server: server.call("DELETE", f"/users/{user}"))
    yield "`nextpick serve`, until ready", Cost(statistics.median(starts), 0)
    yield "Erasing a user", Cost(erasure, 0)
