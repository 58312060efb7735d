"""What a scheduled retrain costs against a requested one, and how accurate twenty in a row stay."""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from app.cli.train import train_and_wait
from app.config import Settings
from app.jobs.scheduler import SCHEDULED
from app.store.engine.migration import open_store
from benchmarks import datasets
from benchmarks.accuracy import grade_lists, grade_ratings, split
from benchmarks.report import Row
from benchmarks.stores import Store

_RUNS, _GRADED_EVERY = 20, {"ml-100k": 5, "ml-1m": 10}
_STEP = 0.008  # of the log. Twenty are 19% of what came before, just short of what calls for a new selection.


def run(options, scratch: Path) -> Iterator[Row]:
    if options.wants("cost"):
        store, log = Store(scratch / "cost"), datasets.ratings(options.data).sort("timestamp")
        _add(store, log[: len(log) * 99 // 100])
        _retrain(store, {})
        _add(store, log[len(log) * 99 // 100 :])
        scheduled, requested = _retrain(store, SCHEDULED), _retrain(store, {})
        cells = {"Data": "ml-1m", "Requested, seconds": f"{requested:.1f}", "Scheduled, seconds": f"{scheduled:.1f}"}
        yield Row(cells | {"Share": f"{scheduled / requested:.0%}"})
    for name in filter(options.wants, _GRADED_EVERY):
        yield from _replay(name, datasets.ratings(options.data, name), scratch)


def _replay(data_name: str, table: pl.DataFrame, scratch: Path) -> Iterator[Row]:
    """Each user's last five ratings are held out, and the rest arrive in the order of time."""
    store, (log, test) = Store(scratch / data_name), split(table.sort("timestamp"), "last5")
    step = round(_STEP * len(log))
    stored = len(log) - _RUNS * step
    _add(store, log[:stored])
    _retrain(store, {})
    for runs in range(1, _RUNS + 1):
        _add(store, log[stored : stored + step])
        stored += step
        _retrain(store, SCHEDULED)
        if runs % _GRADED_EVERY[data_name] == 0:
            fresh = Store(shutil.copytree(store.folder, scratch / f"{data_name}-{runs}"))
            _retrain(fresh, {})
            cells, due = (
                {"Data": data_name, "Scheduled runs": f"{runs} in a row"},
                test.filter(pl.col("user").is_in(log[:stored]["user"].implode())),
            )
            for name, each in ("", store), (" after a requested run", fresh):
                with each.serving("--no-worker") as server:
                    cells[f"RMSE{name}"] = grade_ratings(server, due)["RMSE"]
                    cells[f"nDCG@10{name}"] = grade_lists(server, log[:stored], due, 5)["nDCG@10"]
            yield Row(cells)


def _add(store: Store, ratings: pl.DataFrame) -> None:
    file = store.folder.with_suffix(".csv")
    ratings.select("user_id", "item_id", "rating", "timestamp").write_csv(file)
    store.run("import", "ratings", file)


def _retrain(store: Store, request: dict[str, bool]) -> float:
    """Run one job as a worker would, and return its seconds."""
    settings = Settings(data_dir=store.folder)
    with closing(open_store(settings)) as database:
        started = time.perf_counter()
        result = train_and_wait(settings, database, request).result
        if result["contest"] == bool(request):
            raise SystemExit("a scheduled run selected afresh, so it is not the run that was to be measured")
        return time.perf_counter() - started
