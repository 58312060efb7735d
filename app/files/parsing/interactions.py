"""Checking ratings and events a column at a time.

Polars converts the usual cells. Every other distinct cell goes through a plain function, and those of
`app.data.fields` decide what is allowed, as they do for the API.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

from app.data import fields
from app.data.event_types import names_purchase
from app.data.records import FIRST_MARK, MARKS
from app.files.formats.table import MISSING, Table
from app.files.importing.prefetch import one_ahead
from app.files.options import ReadOptions
from app.files.parsing import null_ids, orders
from app.files.parsing.batch import Batch
from app.files.parsing.column_mapping import ColumnMapping
from app.files.parsing.dates import Times
from app.files.parsing.names import REQUIRED
from app.files.parsing.numbers import TWO_READINGS, Numbers, without_currency
from app.files.parsing.report import ReadReport, shown

DEFAULT_TYPE = "event"
GUEST = "guest-"  # before the id of an order that has no customer

_IDS = "user_id", "item_id", "anonymous_id", "order_id", "event_id", "type"
_NUMERIC = "rating", "weight", "value", "unit_price"
_LOOKS_CONVERTED = r"^[0-9]+\.0$|^[0-9](\.[0-9]+)?[eE]\+[0-9]+$"


def checked(table: Table, mapping: ColumnMapping, options: ReadOptions, report: ReadReport) -> Iterator[pl.DataFrame]:
    """Yield the good rows with their `LINE`, under the API's names. The scale is not checked yet."""
    times = Times(table, options, report)
    numbers = {name: Numbers(table, name, options.decimal, report) for name in _NUMERIC}
    finders = {name: null_ids.NullIdFinder(table, name, options.null_ids, report) for name in _IDS}
    filler = orders.OrderFiller()
    span: list[int] = []
    for frame in one_ahead(table.frames()):
        frame = frame.with_columns(**{name: pl.lit(text) for name, text in mapping.constants.items()})
        frame = _with_clock(frame)
        batch = Batch(filler.fill(frame) if mapping.lists_sales else frame)
        if not mapping.is_export:
            _settle_ids(batch, {name: finders[name] for name in _IDS if name in report.headers}, report)
        for name in REQUIRED[report.kind]:
            batch.refuse(name, batch.cells(name).is_null(), "is empty")
        columns = [batch.ids("user_id"), batch.ids("item_id")]
        weight = _numbers(batch, "weight", _optional(numbers["weight"].parse))
        if report.kind == "ratings":
            columns.append(rating := _numbers(batch, "rating", numbers["rating"].parse))
            if options.unrated not in (None, "none"):
                report.tally("Rows left out as unrated", batch.leave_out(rating == float(options.unrated)))
        else:
            value = _value(batch, weight, numbers, mapping, report)
            types = _types(batch, "type" in frame.columns, mapping, options, report)
            if mapping.lists_sales and names_purchase(options.event_type or orders.PURCHASE):
                orders.leave_out_unsold(batch, weight, report)
            if mapping.is_order_log:
                types, weight = orders.with_returns(types, weight, report)
            columns += [types, batch.ids("event_id"), batch.convert("mark", _nulls(batch, pl.Int64), _mark)]
        outside = (weight <= fields.MIN_WEIGHT) | (weight > fields.MAX_WEIGHT)
        batch.refuse("weight", outside, f"must be above {fields.MIN_WEIGHT} and at most {fields.MAX_WEIGHT:,.0f}")
        time = batch.convert("timestamp", times.parse(batch.cells("timestamp")), _optional(_time))
        batch.refuse("timestamp", time < fields.EARLIEST, fields.TOO_EARLY)
        batch.refuse("timestamp", time > fields.latest(), fields.TOO_LATE)
        columns += [time, weight]
        if report.kind == "events":
            columns += [
                batch.ids("order_id"),
                value,
                batch.convert("list_id", _nulls(batch, pl.String), fields.parse_list_id),
            ]
        good = batch.good([*columns, batch.convert("bulk", _nulls(batch, pl.Boolean), _bulk)], report)
        _note_converted_ids(good, report)
        span += good.select(first=pl.min("timestamp"), last=pl.max("timestamp")).row(0)
        yield good
    span = [time for time in span if time is not None]
    report.note(f"Times run from {fields.iso(min(span))} to {fields.iso(max(span))}." if span else "No row is dated.")


def _settle_ids(batch: Batch, finders: dict[str, null_ids.NullIdFinder], report: ReadReport) -> None:
    """Empty the ids that stand for none. A row with no user is its visitor's, or else a guest's order."""
    has_orders = "order_id" in finders
    nulls = {name: finder.find(batch.cells(name), has_orders and name == "user_id") for name, finder in finders.items()}

    def real(name: str) -> pl.Series:
        return batch.cells(name) if (rows := nulls.get(name)) is None else batch.cells(name).set(rows, None)

    users = real("user_id")
    stand_ins = {
        "anonymous_id": ("", "Rows stored under their visitor's id, since they have no user"),
        "order_id": (GUEST, f"Lines of guests, stored as anonymous baskets under the user {GUEST}ORDER"),
    }
    for name, (prefix, tally) in stand_ins.items():
        if name in finders and (empty := users.null_count()):
            users = users.fill_null(prefix + real(name))
            report.tally(tally, empty - users.null_count())
    for name in dict.fromkeys(("user_id", *finders)):
        cells = users if name == "user_id" else real(name)
        if (
            name in REQUIRED[report.kind]
            and (rows := nulls.get(name)) is not None
            and (rows := rows & cells.is_null()).any()
        ):
            if finders[name].leaves_out(*batch.first(name, rows)):
                report.tally(null_ids.LEFT_OUT, batch.leave_out(rows))
            batch.refuse(name, rows, null_ids.CAUSE)
        if nulls.get(name) is not None or cells.null_count() < batch.cells(name).null_count():
            batch.replace(name, pl.lit(cells))


def _with_clock(frame: pl.DataFrame) -> pl.DataFrame:
    if "clock" not in frame.columns:
        return frame
    is_clock = pl.col("clock").str.contains("^[0-9]{1,2}:") & ~pl.col("timestamp").str.contains(":")
    return frame.with_columns(
        timestamp=pl.when(is_clock).then(pl.col("timestamp") + " " + pl.col("clock")).otherwise("timestamp")
    )


def _numbers(batch: Batch, name: str, parse: Callable[[str], float | None]) -> pl.Series:
    cells = pl.lit(batch.cells(name))
    number = cells.cast(pl.Float64, strict=False)
    sure = pl.select(pl.when(number.is_finite() & ~cells.str.contains(TWO_READINGS)).then(number)).to_series()
    return batch.convert(name, sure, parse)


def _optional(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda cell: None if cell.lower() in MISSING else parse(cell)


def _time(cell: str) -> int:
    with suppress(ValueError):
        return fields.parse_moment(cell)
    raise ValueError("is not a time in a known form, such as 2021-03-14 10:30:00")


def _types(
    batch: Batch, has_column: bool, mapping: ColumnMapping, options: ReadOptions, report: ReadReport
) -> pl.Series:
    default = options.event_type or (orders.PURCHASE if mapping.is_order_log else DEFAULT_TYPE)
    if not has_column:
        why = "these are the lines of orders" if mapping.is_order_log else "no column gives one"
        report.note(f"Events have the type {shown(default)}{'' if options.event_type else f', since {why}'}.")
    elif not options.event_type:
        batch.refuse("type", batch.cells("type").is_null(), "is empty, and no other event type is given")
    return batch.ids("type").fill_null(default)


def _nulls(batch: Batch, type_: type[pl.DataType]) -> pl.Series:
    return pl.repeat(None, len(batch), dtype=type_, eager=True)


def _value(
    batch: Batch, weight: pl.Series, numbers: dict[str, Numbers], mapping: ColumnMapping, report: ReadReport
) -> pl.Series:
    """Return each line's money: its value, or else its unit price times its weight.

    A cell that is no amount makes a bad row only in an order log.
    """

    def parse(name: str, cell: str) -> float | None:
        try:
            return numbers[name].parse(without_currency(cell))
        except ValueError:
            if mapping.is_order_log:
                raise
            report.note(f"Cells of {shown(report.column(name))} that are no amount of money are not used.")
            return None

    def money(name: str) -> pl.Series:
        return _numbers(batch, name, _optional(partial(parse, name)))

    value = money("value").fill_null((money("unit_price") * weight.fill_null(1)).round(6))
    batch.refuse("value", value.abs() > fields.MAX_MONEY, f"must be within {fields.MAX_MONEY:,.0f} of zero")
    return value


def _bulk(cell: str) -> bool | None:
    word = cell.removeprefix("\0").lower()  # NUL marks a JSON value that is neither text nor a number
    if word not in ("true", "false"):
        raise ValueError("is not true or false")
    return word == "true" or None


def _mark(cell: str) -> int:
    if not re.fullmatch("m[0-9a-f]{1,15}", cell):
        raise ValueError("is not a mark that an export wrote")
    return FIRST_MARK + int(cell[1:], 16) % MARKS


def _note_converted_ids(rows: pl.DataFrame, report: ReadReport) -> None:
    for name in ("user_id", "item_id"):
        if rows[name].head(1000).str.contains(_LOOKS_CONVERTED).any():
            report.note(f"Some of {report.column(name)} look like 12.0 or 1E+11. They stay so: 12.0 is not the id 12.")
