"""Checking items and users a row at a time, with the API's own validation."""

import math
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from app.data.records import Item, User
from app.data.validation import describe
from app.files.formats.objects import whole
from app.files.formats.table import FAULT, LINE, MISSING, Record, Table
from app.files.options import BadRow, ReadOptions
from app.files.parsing.column_mapping import EXTRA, REQUIRED
from app.files.parsing.numbers import CURRENCY, Numbers, is_number
from app.files.parsing.report import ReadReport, shown

_TRUTH = {"true": True, "false": False}
_YES_OR_NO = _TRUTH | {"yes": True, "no": False, "y": True, "n": False, "t": True, "f": False, "1": True, "0": False}
_CODE = re.compile(r"0[0-9]|\+|[0-9]{16}")  # postcodes, phone and serial numbers, which a number would garble
_CURRENCY = re.compile(CURRENCY)
_QUOTED_ENTRY = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_NO_CATEGORIES = "(no genres listed)"
_TOTALS = ("total", "totals", "grand total", "sum")


class _BadCell(ValueError):
    def __init__(self, column: str | None, cause: str) -> None:
        self.column, self.cause = column, cause


def checked(table: Table, options: ReadOptions, report: ReadReport) -> Iterator[dict[str, Any]]:
    """Yield the good rows in the API's form. They may also have `deleted`, and extra columns as `more_attributes`."""
    reader = _Reader(table, options, report)
    for record in table.records():
        try:
            row = reader.row(record)
        except _BadCell as error:
            report.reject([BadRow(line=record.line, column=error.column, cause=error.cause)])
        else:
            yield row


class _Reader:
    def __init__(self, table: Table, options: ReadOptions, report: ReadReport) -> None:
        [self._key] = REQUIRED[report.kind]
        self._validate: Callable[[object], dict[str, Any]] = TypeAdapter[Any](
            Item if report.kind == "items" else User
        ).validate_python
        self._typed = table.typed
        self._types = {} if table.typed else _attribute_types(table, report)
        self._numbers = {
            name: lru_cache(4096)(Numbers(table, name, options.decimal, report).parse)
            for name, type_ in self._types.items()
            if type_ is float
        }

    def row(self, record: Record) -> dict[str, Any]:
        if record.fault:
            raise _BadCell(None, record.fault)
        row: dict[str, Any] = {}
        extras = {}
        for name, cell in record.cells.items():
            if cell is None or (type(cell) is float and math.isnan(cell)):
                continue
            if not name.startswith(EXTRA):
                row[name] = _field(name, cell)
            elif (value := self._attribute(name, cell)) is not None:
                extras[name.removeprefix(EXTRA)] = value
        if not self._typed and extras and len(row) == 1 and str(row.get(self._key)).casefold() in _TOTALS:
            raise _BadCell(self._key, "looks like a row of totals")
        deleted, replaces = row.pop("deleted", False), "attributes" in row
        if extras and isinstance(row.get("attributes", {}), dict):
            row["attributes"] = row.get("attributes", {}) | extras
        try:
            row = self._validate(row)
        except ValidationError as error:
            column, _, cause = describe(error).partition("; ")[0].partition(": ")
            raise _BadCell(shown(column)[1:-1], cause.replace("is required", "is empty")) from None
        if extras and not replaces:
            row["more_attributes"] = row.pop("attributes")
        return row | {"deleted": True} if deleted else row

    def _attribute(self, name: str, cell: Any) -> Any:
        if self._typed:  # attributes are single values, so a list or an object is kept as its JSON
            return _as_json(name, cell) if isinstance(cell, list | dict) else cell
        if self._types[name] is str:
            return cell
        if cell.lower() in MISSING:
            return None
        if self._types[name] is bool:
            return _TRUTH[cell.lower()]
        return whole(self._numbers[name](_CURRENCY.sub("", cell, 1)))


def _as_json(name: str, cell: object) -> str:
    try:
        return orjson.dumps(cell, default=str).decode()
    except TypeError as error:
        raise _BadCell(shown(name.removeprefix(EXTRA)), f"cannot be kept as text: {error}") from None


def _field(name: str, cell: Any) -> Any:
    if name in ("available", "deleted", "ignored"):
        if (truth := _YES_OR_NO.get(str(whole(cell)).lower())) is None:
            raise _BadCell(name, f"{shown(cell)} is not true or false")
        return truth
    if name == "categories":
        return _categories(cell) if isinstance(cell, str) else cell if isinstance(cell, list) else [whole(cell)]
    if name == "attributes":
        try:
            found = orjson.loads(cell) if isinstance(cell, str) else cell
        except orjson.JSONDecodeError:
            raise _BadCell(name, f"{shown(cell)} is not a JSON object") from None
        return {key: value for key, value in found.items() if value is not None} if isinstance(found, dict) else found
    if name == "embedding" and isinstance(cell, str):
        try:
            return orjson.loads(cell)
        except orjson.JSONDecodeError:
            raise _BadCell(name, f"{shown(cell)} is not a JSON list of numbers") from None
    if name in ("title", "text"):
        return str(whole(cell)) if type(cell) in (int, float) else cell
    return cell.strip() if isinstance(cell, str) else whole(cell)


def _categories(cell: str) -> Any:
    """Split `Comedy|Drama`, `Comedy; Drama`, `Comedy, Drama`, or a list as JSON or Python writes it."""
    if cell.startswith("[") and cell.endswith("]"):
        try:
            return orjson.loads(cell)
        except orjson.JSONDecodeError:
            if entries := _QUOTED_ENTRY.findall(cell):
                return [single or double for single, double in entries]
    separator = next((each for each in "|;" if each in cell), ",")
    return [name for entry in cell.split(separator) if (name := entry.strip()) and name != _NO_CATEGORIES]


def _attribute_types(table: Table, report: ReadReport) -> dict[str, type]:
    """Return each extra column's type: numbers, or true and false, only if every one of its cells is."""
    possible: dict[str, set[type]] = {}
    spoilt: dict[str, tuple[int, str]] = {}
    currencies: dict[str, str] = {}
    numeric = set()
    for frame in table.frames():
        frame = frame.filter(frame[FAULT].is_null())
        extras = [name for name in frame.columns if name.startswith(EXTRA)]
        if not extras:
            break
        for name in extras:
            types = possible.setdefault(name, {bool, float})
            for cell in frame[name].drop_nulls().unique(maintain_order=True) if types else ():
                if cell.lower() in MISSING:
                    continue
                types &= {bool} if cell.lower() in _TRUTH else {float} if _is_amount(cell) else set()
                if float in types and (sign := _CURRENCY.search(cell)):  # amounts in two currencies do not compare
                    types &= {float} if currencies.setdefault(name, sign[0].strip()) == sign[0].strip() else set()
                if not types:
                    spoilt[name] = frame[LINE].filter(frame[name] == cell)[0], cell
                    break
                if float in types:
                    numeric.add(name)
    for name in sorted(numeric & spoilt.keys()):
        line, cell = spoilt[name]
        report.note(f"{shown(name.removeprefix(EXTRA))} is kept as text, since line {line} has {shown(cell)}.")
    for name in sorted(currencies.keys() - spoilt.keys()):
        report.note(f"{shown(name.removeprefix(EXTRA))} is kept as numbers, without its {currencies[name]}.")
    return {name: types.pop() if len(types) == 1 else str for name, types in possible.items()}


def _is_amount(cell: str) -> bool:
    return is_number(_CURRENCY.sub("", cell, 1)) and not _CODE.match(cell)
