"""The further columns of items and users, read as attributes of one type each."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import orjson
import polars as pl

from app.data.fields import MAX_MEMBERS
from app.files.formats.objects import whole
from app.files.formats.table import FAULT, LINE, MISSING, Table
from app.files.options import ReadOptions
from app.files.parsing.column_mapping import EXTRA
from app.files.parsing.lists import LOOKS_LIKE_LIST, members, parse_list
from app.files.parsing.names import MONEY, plain
from app.files.parsing.numbers import CURRENCY, Numbers, are_numbers, without_currency
from app.files.parsing.report import ReadReport, shown

Converter = Callable[[Any], Any]

NULLS = "NULL", "\\N"  # as a database writes an empty text

_TRUTH = {"true": True, "false": False}
_CODE = r"^(0[0-9]|\+|[0-9]{16})"  # postcodes, phone and serial numbers, which a number would garble
_CURRENCY = re.compile(CURRENCY)
_RECORD = re.compile(r"""\{[^:]*['"]\s*:""")
_FORMULA_ERRORS = ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#error!"]
_NO_NUMBER = {*MISSING, *_FORMULA_ERRORS}
_LONGEST_NUMBER = 64


def from_typed(cell: Any) -> Any:
    """Return a value of JSON or Parquet as an attribute. What no list can hold is kept as JSON text."""
    if not isinstance(cell, list | dict):
        return cell
    if (found := members(cell)) is not None and len(found) <= MAX_MEMBERS:
        return found[0] if isinstance(cell, dict) and len(found) == 1 else found
    try:
        return orjson.dumps(cell, default=str).decode()
    except TypeError as error:
        raise ValueError(f"cannot be kept as text: {error}") from None


def typed_converter(name: str, table: Table, options: ReadOptions, report: ReadReport) -> Converter:
    """Return the function for a column of JSON or Parquet. Many systems write a price there as text."""
    if not MONEY.search(plain(name)):
        return from_typed
    as_number = _as_number(Numbers(table, name, options.decimal, report))
    currencies: dict[str, str] = {}

    def convert(cell: Any) -> Any:
        if type(cell) is not str:
            return from_typed(cell)
        sign = "".join(_CURRENCY.findall(cell)).strip()
        value = cell if sign and currencies.setdefault(name, sign) != sign else as_number(cell)
        fate = "that is no amount in its currency stays text" if type(value) is str else "is read as numbers"
        report.note(f"Text in {shown(name.removeprefix(EXTRA))} {fate}.")
        return value

    return convert


def converters(table: Table, options: ReadOptions, report: ReadReport) -> dict[str, Converter]:
    """Read the whole table, and return a function for each further column that converts its cells."""
    surveys: dict[str, _Survey] = defaultdict(_Survey)
    if any(name.startswith(EXTRA) for name in report.headers):
        for frame in table.frames():
            frame = frame.filter(frame[FAULT].is_null())
            for name in frame.columns:
                if name.startswith(EXTRA):
                    surveys[name].add(frame.select(LINE, cell=frame[name]).drop_nulls())
    return {name: survey.converter(name, table, options, report) for name, survey in surveys.items()}


class _Survey:
    """Counts what a column's cells look like."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._currencies: set[str] = set()
        self._has_decimals = False
        self._odd: tuple[int, str] | None = None  # the first line and cell that is not a number

    def add(self, rows: pl.DataFrame) -> None:
        cells = rows["cell"].unique_counts().to_frame("rows").with_columns(rows["cell"].unique(maintain_order=True))
        cell = pl.col("cell")
        short = pl.when(cell.str.len_bytes() <= _LONGEST_NUMBER).then(cell).otherwise(pl.lit("text"))
        cells = cells.with_columns(lower=short.str.to_lowercase(), number=are_numbers(short.str.replace(CURRENCY, "")))
        lower = pl.col("lower")
        looks = (
            pl.when(lower.is_in(_FORMULA_ERRORS)).then(pl.lit("error"))
            .when(lower.is_in(list(_TRUTH))).then(pl.lit("flag"))
            .when(pl.col("number") & cell.str.contains(_CODE)).then(pl.lit("code"))
            .when("number").then(pl.lit("number"))
            .when(cell.str.contains(LOOKS_LIKE_LIST)).then(pl.lit("list"))
            .otherwise(pl.lit("text"))
        )  # fmt: skip
        cells = cells.filter(~lower.is_in(MISSING)).with_columns(looks=looks)
        self._counts.update(dict(cells.group_by("looks").agg(pl.sum("rows")).iter_rows()))
        signs = cells.filter("number")["cell"].str.extract(CURRENCY, 0).str.strip_chars()
        self._has_decimals |= cells.filter("number")["cell"].str.contains("[.,][0-9]{1,2}$").any()
        self._currencies.update(signs.drop_nulls().unique())
        if not self._odd and len(odd := cells.filter(pl.col("looks") != "number")):
            self._odd = rows.filter(cell == odd["cell"][0]).row(0)

    def converter(self, name: str, table: Table, options: ReadOptions, report: ReadReport) -> Converter:
        column, counts = shown(name.removeprefix(EXTRA)), self._counts
        if report.headers[name].endswith("_seq"):
            return str.split
        if set(counts) == {"flag"}:
            return lambda cell: _TRUTH.get(cell.lower())
        if set(counts) == {"list"}:
            return _as_list
        numbers, others = counts["number"], counts.total() - counts["number"] - counts["error"]
        is_money = bool(self._currencies or MONEY.search(plain(name)))
        if not numbers and not (is_money and others):
            return _as_text
        odd = f"line {self._odd[0]} has {shown(self._odd[1])}" if self._odd else ""
        if len(self._currencies) > 1:
            report.note(f"{column} is kept as text, since amounts in several currencies do not compare.")
            return _as_text
        if counts["code"] or others > numbers / (1 if is_money or self._has_decimals else 9):
            report.note(f"{column} is kept as text, since {odd}.")
            return _as_text
        if odd:
            report.note(f"{column} is kept as numbers, but {odd}. Such cells stay text, and formula errors are empty.")
        if self._currencies:
            report.note(f"{column} is kept as numbers, without its {min(self._currencies)}.")
        return _as_number(Numbers(table, name, options.decimal, report))


def _as_text(cell: str) -> str | None:
    return None if cell in NULLS else cell


def _as_list(cell: str) -> Any:
    if cell.lower() in MISSING:
        return None
    found = parse_list(cell, bare=cell.startswith("{") or "," in cell)
    if found is None or len(found) > MAX_MEMBERS:
        return cell
    return found[0] if len(found) == 1 and _RECORD.match(cell) else found


def _as_number(numbers: Numbers) -> Converter:
    def convert(cell: str) -> Any:
        try:
            return whole(numbers.parse(without_currency(cell)))
        except ValueError:
            return None if cell.lower() in _NO_NUMBER else cell

    return convert
