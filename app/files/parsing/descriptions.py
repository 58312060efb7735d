"""Checking items and users a column at a time, with the API's own validation."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import orjson
import polars as pl
from pydantic import TypeAdapter, ValidationError

from app.data.fields import parse_attribute, parse_id, parse_text
from app.data.records import Attributes, Categories, Embedding
from app.files.formats.objects import whole
from app.files.formats.table import Cells, Table
from app.files.options import ReadOptions
from app.files.parsing import attributes, null_ids
from app.files.parsing.attributes import NULLS, Converter
from app.files.parsing.column_mapping import EXTRA, OFFERS, WITHHOLDS, ColumnMapping
from app.files.parsing.contents import truth
from app.files.parsing.lists import members, parse_list
from app.files.parsing.names import ONLINE, REQUIRED, WITHHELD_SINCE, plain
from app.files.parsing.report import Fault, ReadReport, shown

Row = dict[str, Any]

_NO_CATEGORIES = "(no genres listed)"
_TOTALS = ("total", "totals", "grand total", "sum")
_TAG = re.compile(r"(?:\s*</?[a-zA-Z!][^<>]*>)+\s*")

_check_attributes = TypeAdapter[Any](Attributes).validate_python
_check_categories = TypeAdapter[Any](Categories).validate_python
_check_embedding = TypeAdapter[Any](Embedding).validate_python


def checked(table: Table, mapping: ColumnMapping, options: ReadOptions, report: ReadReport) -> Iterator[list[Row]]:
    """Yield the good rows in the API's form. They may also have `deleted`, and extra columns as `more_attributes`."""
    reader = _Reader(table, mapping, options, report)
    return map(reader.rows, table.batches())


class _Reader:
    def __init__(self, table: Table, mapping: ColumnMapping, options: ReadOptions, report: ReadReport) -> None:
        [self._key] = REQUIRED[report.kind]
        self._typed, self._mapping, self._report = table.typed, mapping, report
        self._attributes = {} if table.typed else attributes.converters(table, options, report)
        self._typed_attribute = cache(lambda name: attributes.typed_converter(name, table, options, report))
        self._null_ids = null_ids.NullIdFinder(table, self._key, options.null_ids, report)
        self._faults: dict[int, Fault | None] = {}  # by place in the batch; None for a row that is left out

    def rows(self, batch: Cells) -> list[Row]:
        lines = batch.lines
        self._faults = {at: Fault(lines[at], None, cause) for at, cause in enumerate(batch.faults) if cause}
        given = batch.columns | {name: [text] * len(lines) for name, text in self._mapping.constants.items()}
        columns = {name: self._convert(name, cells, lines) for name, cells in given.items()}
        self._check_ids(columns.setdefault(self._key, [None] * len(lines)), lines)
        if flags := [columns.pop(name) for name in list(columns) if name.startswith((OFFERS, WITHHOLDS))]:
            columns["available"] = [False not in said and (True in said or None) for said in zip(*flags, strict=True)]
            self._report.tally("Rows that a flag makes unavailable", columns["available"].count(False))
        extras = {name.removeprefix(EXTRA): columns.pop(name) for name in list(columns) if name.startswith(EXTRA)}
        if extras:
            columns["more_attributes"] = [each or None for each in _records(extras)]
        rows = _records(columns)
        for at, row in enumerate(rows) if extras else ():
            if "more_attributes" in row and (len(row) == 2 or "attributes" in row or len(extras) > 256):
                self._check_extras(row, at, lines[at])
        self._report.reject([fault for _, fault in sorted(self._faults.items()) if fault])
        return [row for at, row in enumerate(rows) if at not in self._faults] if self._faults else rows

    def _convert(self, name: str, cells: list[Any], lines: list[int]) -> list[Any]:
        """Return a column's values, with None for an empty or bad cell. Equal texts are converted once."""
        convert = self._converter(name)
        try:
            if self._typed:
                return [None if cell is None or cell != cell else convert(cell) for cell in cells]
            known = {cell: convert(cell) for cell in set(cells) if cell is not None}
            return list(map(known.get, cells))
        except ValueError:
            pass
        values: list[Any] = [None] * len(cells)
        for at, cell in enumerate(cells):
            try:
                values[at] = None if cell is None or cell != cell else convert(cell)
            except ValueError as error:
                self._faults.setdefault(at, Fault(lines[at], name, _cause(error), shown(cell)))
        return values

    def _converter(self, name: str) -> Converter:
        if name.startswith(EXTRA):
            return _attribute(name.removeprefix(EXTRA), self._attributes.get(name) or self._typed_attribute(name))
        if name.startswith(OFFERS):
            return _online if plain(name) == ONLINE else truth
        if name.startswith(WITHHOLDS) and WITHHELD_SINCE.fullmatch(plain(name)):
            return lambda cell: False if re.search("[1-9]", str(cell)) else None  # MySQL has a date of zeros for none
        if name.startswith(WITHHOLDS):
            return lambda cell: None if (said := truth(cell)) is None else not said
        header = self._report.headers.get(name, "").lower()
        if name in ("title", "text") and self._mapping.is_export:
            return _text
        if name == "text" and "html" in header:
            return lambda cell: _prose(html.unescape(_TAG.sub(" ", cell)).strip() if type(cell) is str else cell)
        if name == "categories" and header.endswith("_seq"):
            return lambda cell: _categories(str(cell).split())
        return _FIELDS.get(name, _id)

    def _check_ids(self, ids: list[str | None], lines: list[int]) -> None:
        cells = pl.Series(ids, dtype=pl.String)
        for at in cells.is_null().arg_true():
            self._faults.setdefault(at, Fault(lines[at], self._key, "is empty"))
        if not self._mapping.is_export and (nulls := self._null_ids.find(cells)) is not None:
            for at in nulls.arg_true():
                left_out = self._null_ids.leaves_out(lines[at], cells[at])
                self._report.tally(null_ids.LEFT_OUT, left_out)
                self._faults[at] = None if left_out else Fault(lines[at], self._key, null_ids.CAUSE, shown(cells[at]))

    def _check_extras(self, row: Row, at: int, line: int) -> None:
        """Check a row that has further columns, and join them to its `attributes` if it gives those."""
        if len(row) == 2 and not self._typed and row.get(self._key, "").casefold() in _TOTALS:
            self._faults.setdefault(at, Fault(line, self._key, "looks like a row of totals"))
        if "attributes" in row:
            row["attributes"] = row["attributes"] | row.pop("more_attributes")
        if len(row.get("attributes") or row["more_attributes"]) > 256:
            self._faults.setdefault(at, Fault(line, None, "has more than 256 attributes"))


def _records(columns: dict[str, list[Any]]) -> list[Row]:
    """Return the columns as rows, which leave out what is None."""
    rows: list[Row] = [{} for _ in next(iter(columns.values()))]
    for name, values in columns.items():
        for row, value in zip(rows, values, strict=True):
            if value is not None:
                row[name] = value
    return rows


def _cause(error: ValueError) -> str:
    if isinstance(error, ValidationError):
        return "is not valid: " + error.errors(include_input=False)[0]["msg"].removeprefix("Value error, ")
    return str(error)


def _attribute(name: str, convert: Converter) -> Converter:
    def checked_value(cell: Any) -> Any:
        return None if (value := convert(cell)) is None else parse_attribute(value)

    try:
        parse_id(name)
    except ValueError:  # a fault only in the rows that have a value
        return lambda cell: _check_attributes({name: checked_value(cell)})
    return checked_value


def _id(cell: Any) -> str:
    return parse_id(cell.strip() if type(cell) is str else whole(cell))


def _text(cell: Any) -> str:
    return parse_text(str(whole(cell)) if type(cell) in (int, float) else cell)


def _title(cell: Any) -> str | None:
    if type(cell) is str:
        return None if cell in NULLS else parse_text(cell)
    if isinstance(cell, list | dict) and (parts := members(cell)) is not None:
        return parse_text(" ".join(filter(None, (str(part).strip() for part in parts)))) or None
    return _text(cell)


def _prose(cell: Any) -> str | None:
    """Return a text, whose paragraphs may stand in a list."""
    is_list = type(cell) is str and cell.startswith(("['", '["', "[]"))
    return _title(parts if is_list and (parts := parse_list(cell, bare=False)) is not None else cell)


def _categories(cell: Any) -> list[str] | None:
    """Read a list, or split `Comedy|Drama`, `Comedy; Drama` or `Comedy, Drama`."""
    if not isinstance(cell, str):
        names = members(cell)
    elif cell in NULLS:
        return None
    elif (names := parse_list(cell)) is None and not cell.startswith(("[{", '{"', "{'")):
        separator = next((each for each in "|;" if each in cell), ",")
        names = [name for name in cell.split(separator) if name.strip() != _NO_CATEGORIES]
    if names is None:
        raise ValueError("is not a list of names")
    stripped = (name.strip() if type(name) is str else whole(name) for name in names)
    found: list[str] = _check_categories([name for name in stripped if name != ""])
    return found


def _flag(cell: Any) -> bool | None:
    if (said := truth(cell)) is None and cell not in (*NULLS, "nan", "NaN"):
        raise ValueError("is not true or false")
    return said


def _online(cell: Any) -> bool | None:
    with suppress(ValueError, TypeError):
        if float(cell) == 2:
            return False
    return truth(cell)


def _json(cell: Any, expected: str) -> Any:
    try:
        return orjson.loads(cell) if isinstance(cell, str) else cell
    except orjson.JSONDecodeError:
        raise ValueError(f"is not a JSON {expected}") from None


def _given_attributes(cell: Any) -> Any:
    found = None if cell in NULLS else _json(cell, "object")
    if isinstance(found, dict):
        found = {key: attributes.from_typed(value) for key, value in found.items() if value is not None}
    return None if found is None else _check_attributes(found)


_FIELDS: dict[str, Converter] = {
    "title": _title,
    "text": _prose,
    "categories": _categories,
    "attributes": _given_attributes,
    "embedding": lambda cell: None if cell in NULLS else _check_embedding(_json(cell, "list of numbers")),
    "available": _flag,
    "ignored": _flag,
    "deleted": lambda cell: _flag(cell) or None,
}
