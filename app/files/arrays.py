"""A ratings or events file as arrays, for work that needs no store."""

import sys
import tempfile
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl

from app.config import DEFAULT_SCALE, Scale
from app.data.arrays import Array
from app.errors import InvalidInput
from app.files.options import ReadOptions, Summary
from app.files.parsing.reader import read_file
from app.files.parsing.report import ReadReport


class InteractionArrays(NamedTuple):
    """One row for each rated pair or each event, in order of user and item. Number n stands for the id at n - 1."""

    user_ids: list[str]
    item_ids: list[str]
    users: Array
    items: Array
    values: Array  # the rating; 1 for an event
    weights: Array
    times: Array  # epoch seconds, NaN where undated
    codes: Array  # places in `types`
    types: list[str]
    scale: Scale
    summary: Summary


def read_interactions(
    path: Path,
    kind: Literal["ratings", "events"] = "ratings",
    options: ReadOptions | None = None,
    scale: Scale | None = None,
) -> InteractionArrays:
    options = options or ReadOptions()
    report = ReadReport(kind, options.skip_bad_rows)
    with (
        tempfile.TemporaryDirectory() as scratch,
        read_file(path, options, scale, sys.maxsize - 1, report, Path(scratch)) as checked,
    ):
        if not report.rows:
            raise InvalidInput(f"the file holds no {kind}")
        rows = pl.concat(rows for rows, _ in checked.interactions())
    pair, weight = ["user_id", "item_id"], pl.col("weight").fill_null(1)
    model_time = pl.when(pl.col("bulk").is_null()).then("timestamp")
    if kind == "ratings":
        rows = rows.sort("timestamp", maintain_order=True).unique(pair, keep="last")
        rows = rows.with_columns(model_time, value="rating", weight=weight, type=pl.lit(""))
    else:
        stated = pl.coalesce("mark", "timestamp")
        has_id, unnamed = pl.col("event_id").is_not_null(), pl.col("event_id").is_null()
        first_by_id = pl.struct(*pair, "type", "event_id").is_first_distinct()
        first_by_time = pl.struct(*pair, "type", "event_id", stated, "order_id", weight).is_first_distinct()
        rows = rows.filter((has_id & first_by_id) | (unnamed & (stated.is_null() | first_by_time)))
        rows = rows.with_columns(model_time, value=1, weight=weight)
    user_ids, item_ids, types = (rows[name].unique().sort().to_list() for name in (*pair, "type"))
    rows = rows.select(
        pl.col(pair).rank("dense").cast(pl.Int32),
        pl.col("value", "weight").cast(pl.Float32),
        pl.col("timestamp") / 1000,
        pl.col("type").rank("dense") - 1,
    ).sort(pair)
    users, items, values, weights, times, codes = (column.to_numpy(writable=True) for column in rows)
    scale = checked.scale or DEFAULT_SCALE
    return InteractionArrays(
        user_ids, item_ids, users, items, values, weights, times, codes, types, scale, report.summary()
    )
