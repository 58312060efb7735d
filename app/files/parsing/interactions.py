"""Checking ratings and events a column at a time.

Polars converts the usual cells. Every other distinct cell goes through a plain function, and those of
`app.data.fields` decide what is allowed, as they do for the API.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from app.data import fields
from app.data.records import FIRST_MARK, MARKS
from app.files.formats.table import FAULT, LINE, MISSING, Table
from app.files.importing.prefetch import one_ahead
from app.files.options import BadRow, ReadOptions
from app.files.parsing.column_mapping import REQUIRED
from app.files.parsing.dates import Times
from app.files.parsing.numbers import CURRENCY, TWO_READINGS, Numbers
from app.files.parsing.report import LISTED, ReadReport, shown

DEFAULT_TYPE = "event"

_NUMERIC = "rating", "weight", "value", "unit_price"
_CURRENCY = re.compile(CURRENCY)
_LOOKS_CONVERTED = r"^[0-9]+\.0$|^[0-9](\.[0-9]+)?[eE]\+[0-9]+$"


class _Batch:
    """A frame of cells, and each row's first fault."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame.with_row_index("row")  # in JSON, many rows may share a line
        self._faults = [self._frame.filter(pl.col(FAULT).is_not_null()).select("row", LINE, column=None, cause=FAULT)]

    def cells(self, name: str) -> pl.Series:
        if name in self._frame.columns:
            return self._frame[name]
        return pl.repeat(None, len(self), dtype=pl.String, eager=True).alias(name)

    def __len__(self) -> int:
        return len(self._frame)

    def refuse(self, name: str, rows: pl.Series, cause: str | dict[str, str]) -> None:
        """Record a fault in those rows. `cause` is one for them all, or each distinct cell's."""
        if rows.any():
            bad = self._frame.select("row", LINE, cell=self.cells(name)).filter(rows)
            text = pl.lit(cause) if isinstance(cause, str) else pl.col("cell").replace_strict(cause)
            self._faults.append(bad.select("row", LINE, column=pl.lit(name), cause=text, cell="cell"))

    def convert(self, name: str, values: pl.Series, parse: Callable[[str], Any]) -> pl.Series:
        """Fill the gaps in `values` from the cells that `parse` accepts, and refuse the other cells."""
        cells = self.cells(name)
        parsed, causes = {}, {}
        for cell in cells.filter(values.is_null()).drop_nulls().unique().to_list():
            try:
                parsed[cell] = parse(cell)
            except ValueError as error:
                causes[cell] = str(error)
        if causes:
            self.refuse(name, cells.is_in(list(causes)), causes)
        if parsed:
            values = values.fill_null(cells.replace_strict(parsed, default=None, return_dtype=values.dtype))
        return values.alias(name)

    def ids(self, name: str) -> pl.Series:
        cells, causes = self.cells(name), {}
        for cell in cells.filter(~cells.str.contains(fields.PLAIN_ID)).unique().to_list():
            try:
                fields.parse_id(cell)
            except ValueError as error:
                causes[cell] = "must be text or a whole number" if cell.startswith("\0") else str(error)
        if causes:
            self.refuse(name, cells.is_in(list(causes)), causes)
        return cells

    def good(self, columns: list[pl.Series], report: ReadReport) -> pl.DataFrame:
        frame = pl.DataFrame([self._frame[LINE], *columns])
        faults = pl.concat(self._faults, how="diagonal_relaxed").unique("row", keep="first").sort("row")
        report.reject([_bad_row(fault) for fault in faults.head(LISTED).iter_rows(named=True)], len(faults))
        return frame.filter(~self._frame["row"].is_in(faults["row"].implode())) if len(faults) else frame


def _bad_row(fault: dict[str, Any]) -> BadRow:
    cell = f"{shown(fault['cell'].removeprefix(chr(0)))} " if fault.get("cell") else ""
    return BadRow(line=fault[LINE], column=fault["column"], cause=cell + fault["cause"])


def checked(table: Table, options: ReadOptions, report: ReadReport) -> Iterator[pl.DataFrame]:
    """Yield the good rows with their `LINE`, under the API's names. The scale is not checked yet."""
    times = Times(table, options, report)
    numbers = {name: Numbers(table, name, options.decimal, report) for name in _NUMERIC}
    span: list[int] = []
    for frame in one_ahead(table.frames()):
        batch = _Batch(_with_clock(frame))
        for name in REQUIRED[report.kind]:
            batch.refuse(name, batch.cells(name).is_null(), "is empty")
        columns = [batch.ids("user_id"), batch.ids("item_id")]
        if report.kind == "ratings":
            columns.append(_numbers(batch, "rating", numbers["rating"].parse))
        else:
            columns += _event_columns(batch, frame, options, report)
        weight = _numbers(batch, "weight", _optional(numbers["weight"].parse))
        outside = (weight <= fields.MIN_WEIGHT) | (weight > fields.MAX_WEIGHT)
        batch.refuse("weight", outside, f"must be above {fields.MIN_WEIGHT} and at most {fields.MAX_WEIGHT:,.0f}")
        time = batch.convert("timestamp", times.parse(batch.cells("timestamp")), _optional(_time))
        batch.refuse("timestamp", time < fields.EARLIEST, fields.TOO_EARLY)
        batch.refuse("timestamp", time > fields.latest(), fields.TOO_LATE)
        columns += [time, weight]
        if report.kind == "events":
            columns += [batch.ids("order_id"), _value(batch, weight, numbers)]
        good = batch.good([*columns, batch.convert("bulk", _nulls(batch, pl.Boolean), _bulk)], report)
        _note_converted_ids(good, report)
        span += good.select(first=pl.min("timestamp"), last=pl.max("timestamp")).row(0)
        yield good
    span = [time for time in span if time is not None]
    report.note(f"Times run from {fields.iso(min(span))} to {fields.iso(max(span))}." if span else "No row is dated.")


def _with_clock(frame: pl.DataFrame) -> pl.DataFrame:
    if "clock" not in frame.columns:
        return frame
    is_clock = pl.col("clock").str.contains("^[0-9]{1,2}:") & ~pl.col("timestamp").str.contains(":")
    return frame.with_columns(
        timestamp=pl.when(is_clock).then(pl.col("timestamp") + " " + pl.col("clock")).otherwise("timestamp")
    )


def _numbers(batch: _Batch, name: str, parse: Callable[[str], float | None]) -> pl.Series:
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


def _event_columns(batch: _Batch, frame: pl.DataFrame, options: ReadOptions, report: ReadReport) -> list[pl.Series]:
    if "type" not in frame.columns:
        report.note(f"Events have the type {shown(options.event_type or DEFAULT_TYPE)}, which --event-type sets.")
    elif not options.event_type:
        batch.refuse("type", batch.cells("type").is_null(), "is empty, and --event-type gives no other")
    marks = batch.convert("mark", _nulls(batch, pl.Int64), _mark)
    return [batch.ids("type").fill_null(options.event_type or DEFAULT_TYPE), batch.ids("event_id"), marks]


def _nulls(batch: _Batch, type_: type[pl.DataType]) -> pl.Series:
    return pl.repeat(None, len(batch), dtype=type_, eager=True)


def _value(batch: _Batch, weight: pl.Series, numbers: dict[str, Numbers]) -> pl.Series:
    """Return each line's money: its value, or else its unit price times its weight."""

    def money(name: str) -> pl.Series:
        return _numbers(batch, name, _optional(lambda cell: numbers[name].parse(_CURRENCY.sub("", cell, 1))))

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
            report.note(f"Some of {name} look like 12.0 or 1E+11. They are kept as written: 12.0 is not the id 12.")
