"""The first half of an import: check the whole file, stage its rows, and queue the job that stores them."""

import secrets
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl

from app.config import Scale, Settings
from app.data.coded import Coded
from app.data.records import FIRST_MARK, MARKS
from app.errors import Conflict
from app.files.importing.apply import discard, sweep
from app.files.importing.prefetch import one_ahead
from app.files.options import Kind, ReadOptions
from app.files.parsing.reader import Checked, read_file
from app.files.parsing.report import Progress, ReadReport, no_progress
from app.files.scratch import scratch_folder
from app.store import imports, jobs, numbering, ratings, records, staging, state
from app.store.engine.database import Database
from app.store.engine.transaction import Read, Write, dump_json
from app.store.staging import Part

# Live writes wait while a part is stored, so a part is a few hundredths of a second's work.
PART_ROWS = 32_768
_DESCRIBED_ROWS, _DESCRIBED_BYTES = 2000, 4 << 20
_PARTS_AT_ONCE = 3

_ALIKE = ["user_id", "item_id", "type", "order_id", "weight", "timestamp"]
_OPTIONAL = "order_id", "value", "list_id", "bulk"  # left out of a part where no row has one


def accept(
    settings: Settings,
    database: Database,
    kind: Kind,
    path: Path,
    options: ReadOptions,
    dry_run: bool = False,
    progress: Progress = no_progress,
    name: str | None = None,
) -> tuple[ReadReport, jobs.StoredJob | None]:
    """Check a file, stage its rows and queue their job, which completes even if this process dies.

    Returns the report and the job. A dry run makes no job.
    """
    report = ReadReport(kind, options.skip_bad_rows, progress)
    report.name = name and name.encode(errors="replace").decode()  # a path need not be valid text
    scale = database.read(_scale_in_force)
    with (
        scratch_folder(settings) as scratch,
        read_file(path, options, scale, settings.max_import_bytes, report, scratch) as checked,
    ):
        if dry_run:
            return report, None
        sweep(database)
        if kind in records.KEY and report.rows > _DESCRIBED_ROWS:
            checked.by_id.sort(lambda ids: database.read(numbering.known_numbers, kind, records.KEY[kind], ids))
        batch, staged, rows = secrets.token_hex(8), 0, 0
        parts = _described(checked, kind) if kind in ("items", "users") else _interactions(checked, kind)
        try:
            for some in one_ahead(iter(lambda: list(islice(parts, _PARTS_AT_ONCE)), [])):
                database.write(staging.put, batch, staged, [part for part, _ in some])
                staged, rows = staged + len(some), rows + sum(count for _, count in some)
                progress(rows / report.rows, "staging")
        except BaseException:
            discard(database, batch)
            raise
    if rows < report.rows:
        report.note(f"Rows that rate an item again: {report.rows - rows:,}. The newest rating stands.")
    request = {"batch": batch, "kind": kind, "parts": staged}
    try:
        return report, database.write(_submit, request, checked.scale if rows else None, report)
    except Conflict:
        discard(database, batch)
        raise


def _scale_in_force(transaction: Read) -> Scale | None:
    """Return the store's rating scale, or None while a file may still pick one."""
    current = state.get(transaction)
    return current.scale if current.chosen_scale or ratings.any_stored(transaction) else None


def _submit(transaction: Write, request: dict[str, Any], scale: Scale | None, report: ReadReport) -> jobs.StoredJob:
    if staging.count(transaction, request["batch"]) != request["parts"]:
        raise Conflict("the import stalled for so long that its rows were cleared away: run it again")
    picked = None if _scale_in_force(transaction) else scale
    if scale and scale != state.get(transaction).chosen_scale:
        if _scale_in_force(transaction) not in (None, scale):
            raise Conflict("the store's rating scale was set while the file was read: run the import again")
        state.put(transaction, scale_low=scale.low, scale_high=scale.high)
    job = staging.submit(transaction, request, {"summary": report.summary()}, ended=False)
    imports.register(transaction, job.job_id, request["kind"], picked)
    return job


def _interactions(checked: Checked, kind: Kind) -> Iterator[tuple[Part, int]]:
    counted = None
    for rows, goes_on in one_ahead(checked.interactions()):
        if kind == "events":
            rows, counted = _with_stated(rows, counted, goes_on, checked.lists_sales)
        for part in rows.iter_slices(PART_ROWS):
            given = (each for each in part if each.name not in _OPTIONAL or each.count())
            columns = {each.name + "s" * (each.name not in ("stated", "bulk")): _column(each) for each in given}
            span = part.select(low=pl.min("rating"), high=pl.max("rating")).row(0) if kind == "ratings" else ()
            yield Part(dump_json(Coded.of(columns["user_ids"]).values), staging.encode(columns), *span), len(part)


def _column(cells: pl.Series) -> Any:
    """Return the cells coded by their values, by their runs or not at all, whichever suits the column."""
    if cells.name in ("item_id", "rating", "type"):
        values = cells.unique(maintain_order=True)
        return Coded(values.to_list(), cells.replace_strict(values, pl.int_range(len(values), eager=True)).to_numpy())
    lengths, values = cells.rle().struct.unnest()
    if 2 * len(values) > len(cells):
        return cells.to_list()
    return Coded(values.to_list(), np.arange(len(values)).repeat(lengths.cast(pl.Int64).to_numpy()))


def _with_stated(
    events: pl.DataFrame, counted: pl.DataFrame | None, goes_on: bool, lists_sales: bool
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Add the column `stated`, which is equal for an event and its repeats.

    One with neither time nor id is known by its order and weight, and by how many like it the file had before:
    all count, and the same file again adds none. So is a dated sale that equals an earlier line.
    `counted` carries those counts on to a frame of the same users.
    """
    events = events.with_columns(pl.col("weight").fill_null(1.0), stated=pl.coalesce("mark", "timestamp")).drop("mark")
    nameless = ((events["stated"].is_null() | lists_sales) & events["event_id"].is_null()).arg_true()
    alike = events[nameless].select(*_ALIKE, count=pl.lit(1, pl.Int64))
    if counted is not None:
        alike = pl.concat([counted, alike])
    numbered = alike.select("weight", "timestamp", pl.col("count").cum_sum().over(_ALIKE)).tail(len(nameless))
    marked = numbered.with_columns(row=nameless).filter(pl.col("timestamp").is_null() | (pl.col("count") > 1))
    if len(marked):
        bits = marked["weight"].to_numpy().view(np.uint64) + marked["timestamp"].fill_null(0).to_numpy().view(np.uint64)
        mixed = (bits ^ bits >> 32) * np.uint64(0x9E3779B97F4A7C15) + marked["count"].to_numpy().astype(np.uint64)
        marks = (mixed % MARKS + FIRST_MARK).astype(np.int64)
        events = events.with_columns(events["stated"].scatter(marked["row"], marks))
    return events, alike.group_by(_ALIKE).sum() if goes_on else None


def _described(checked: Checked, kind: Kind) -> Iterator[tuple[Part, int]]:
    rows: dict[str, bytes] = {}
    size = 0
    for id_, row in checked.by_id.rows():
        rows[id_] = row
        size += len(row)
        if len(rows) >= _DESCRIBED_ROWS or size >= _DESCRIBED_BYTES:
            yield _described_part(rows, kind), len(rows)
            rows, size = {}, 0
    if rows:
        yield _described_part(rows, kind), len(rows)


def _described_part(rows: dict[str, bytes], kind: Kind) -> Part:
    content = {"rows": orjson.Fragment(b"[%b]" % b",".join(rows.values()))}
    if kind == "items":
        return Part("[]", dump_json(content))
    return Part(dump_json(list(rows)), dump_json({"user_ids": list(rows), **content}))
