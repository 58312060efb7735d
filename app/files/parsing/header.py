"""Rows of cells, as delimited text and workbooks have them: finding the header, and checking rows against it."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import polars as pl

from app.files.formats.table import FAULT, LINE, SAMPLE_ROWS, Table, trimmed
from app.files.options import Kind
from app.files.parsing.column_mapping import ColumnMapping
from app.files.parsing.names import REQUIRED, recognise
from app.files.parsing.numbers import is_number
from app.files.parsing.report import ReadReport, question, shown, unreadable
from app.files.writer import FORMULA_START

CELLS = "cells"

_HEADER_WITHIN = 30
_MAX_COLUMNS = 1000
_NUMBERED_NAME = re.compile(r"(col|column|field|var|v|x)[ _]?[0-9]", re.IGNORECASE)
_USUAL_ORDER: dict[Kind, list[str]] = {
    "ratings": ["user_id", "item_id", "rating", "timestamp"],
    "events": ["user_id", "item_id", "type", "timestamp"],
}


class Row(NamedTuple):
    line: int
    cells: list[str]


def head(frame: pl.DataFrame) -> list[Row]:
    """Return the first rows that are not empty."""
    rows = frame.head(3 * SAMPLE_ROWS).select(LINE, pl.col(CELLS).list.head(_MAX_COLUMNS + 1)).iter_rows()
    stripped = (Row(line, [(cell or "").strip() for cell in cells]) for line, cells in rows)
    return [row for row in stripped if any(row.cells)][:SAMPLE_ROWS]


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """Return the most common number of cells, and the share of rows that have it."""
    count, width = max((count, width) for width, count in Counter(len(row.cells) for row in rows).items())
    return width, count / len(rows)


def named_header(rows: list[Row], column_mapping: ColumnMapping) -> Row | None:
    """Return the row that names the most fields, if it names all that are needed."""
    named = [(row, column_mapping.fields(row.cells)) for row in rows[:_HEADER_WITHIN]]
    whole = [
        (len(fields), _filled(row), -row.line, row)
        for row, fields in named
        if not column_mapping.missing(fields)
        and (not column_mapping.keeps_extras or _heads_the_rest(row, rows, len(fields)))
    ]
    return max(whole)[-1] if whole else None


def partial_header(rows: list[Row], column_mapping: ColumnMapping, least: int = 2) -> Row | None:
    """Return the first full row if it is all words, of which at least so many name a field."""
    width = usual_width(rows)[0] if rows else 0
    row = next((row for row in rows if len(row.cells) >= width and 2 * _filled(row) > width), None)
    is_header = row and not _has_digits(row) and len(column_mapping.fields(row.cells)) >= least
    return row if is_header else None


def _heads_the_rest(row: Row, rows: list[Row], named: int) -> bool:
    """Whether the rows around confirm a header. In a catalogue, `film` or `name` may be words in a text."""
    if row is rows[0] and not _has_digits(row):
        return True
    width, share = usual_width([each for each in rows if each.line >= row.line])
    return abs(width - len(row.cells)) <= 1 and share >= 0.5 and (row is rows[0] or named > 1 or not _has_digits(row))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


class Grid(Table):
    """A table made of rows of cells. `read` gives frames of `LINE`, `FAULT` and `CELLS`, a list of text."""

    def __init__(
        self,
        read: Callable[[], Iterator[pl.DataFrame]],
        rows: list[Row],
        column_mapping: ColumnMapping,
        report: ReadReport,
    ):
        if not rows:
            raise unreadable("the file is empty")
        self._read = read
        self._header = (
            _header_under_given_names(rows, column_mapping)
            if column_mapping.in_order
            else _header(rows, column_mapping)
        )
        first = self._header or next(
            (row for row in rows if _filled(row) > 1 or len(column_mapping.in_order) == 1), rows[0]
        )
        self._start = first.line + bool(self._header)
        body = [row for row in rows if row.line >= self._start]
        self._width = len(self._header.cells) if self._header else usual_width(body)[0]
        if self._width > _MAX_COLUMNS:
            raise unreadable(f"the file has more than {_MAX_COLUMNS} columns")
        if len(column_mapping.in_order) > self._width:
            text = f"{len(column_mapping.in_order)} columns are named, and the file has {self._width}"
            raise question(f"{text}. Does something else stand between its cells?", "separator")
        names = column_mapping.in_order or (self._header.cells if self._header else _usual_names(body, column_mapping))
        if above := [row for row in rows if row.line < first.line]:
            report.note(f"Passed over what stands above line {first.line}, beginning {shown(above[0].cells[0])}.")
        report.note(f"The header is on line {first.line}." if self._header else "There is no header.")
        nested = column_mapping.within_cells(names)
        self._nested = {len(names) + more: each for more, each in enumerate(nested.items())}
        self._fields = column_mapping.assign(
            [*names, *nested], [row.cells for row in body], self._header.cells if self._header else ()
        )
        if column_mapping.in_order and len(names) < self._width:
            report.note(f"Not used: the columns after the first {len(names)}.")
        # Separators at the end of the header need not be repeated on every row.
        self._least = max(at for at, cell in enumerate(first.cells) if cell) + 1 if self._header else self._width
        self._verbatim = column_mapping.is_export

    def frames(self) -> Iterator[pl.DataFrame]:
        cells, count = pl.col(CELLS), pl.col(CELLS).list.len()
        for frame in self._read():
            frame = frame.filter(pl.col(LINE) >= self._start)
            if (frame[CELLS].list.len() != self._width).any():
                beyond = cells.list.slice(self._width).list.join("").str.strip_chars() != ""
                cause = pl.format(f"has {{}} cells where {self._width} are expected", count)
                ragged = pl.when(beyond | (count < self._least)).then(cause)
                frame = frame.with_columns(pl.coalesce(FAULT, ragged))
            named = frame.select(LINE, FAULT, *(self._column(frame, at, name) for name, at in self._fields.items()))
            yield named.filter(~self._holds_no_row(frame, named))

    def _column(self, frame: pl.DataFrame, at: int, name: str) -> pl.Series:
        path, at = self._nested.get(at, ("", at))
        cells = frame[CELLS].list.get(at, null_on_oob=True)
        if path:  # the cells hold JSON objects
            cells = cells.str.json_path_match("$" + "".join(f"[{json.dumps(key)}]" for key in path.split(".")[1:]))
        if not (self._verbatim and name in ("title", "text")):  # our own export pads nothing
            cells = trimmed(cells)
        if cells.str.starts_with('="').any():  # how exports keep a spreadsheet from dropping a leading zero
            cells = trimmed(cells.str.replace('^="([^"]*)"$', "$1"))
        if cells.str.starts_with("'").any():
            cells = cells.str.replace(f"^'({FORMULA_START})", "$1")
        return cells.alias(name)

    def _holds_no_row(self, frame: pl.DataFrame, named: pl.DataFrame) -> pl.Series:
        """Select empty rows, and repeats of the header, as in files that were joined end to end."""
        name, at = next(iter(self._fields.items()))
        header = self._header.cells if self._header else [""] * self._width
        if not (named[name].has_nulls() or at >= len(header) or (named[name] == header[at]).any()):
            return pl.repeat(False, len(frame), eager=True)
        joined = frame[CELLS].list.eval(pl.element().str.strip_chars().str.strip_prefix("\ufeff")).list.join("")
        return (joined == "") | (joined == "".join(header))


def _header(rows: list[Row], column_mapping: ColumnMapping) -> Row | None:
    """Return the header, if there is one. Rows in the usual order need none, so one of unknown names comes last."""
    header = named_header(rows, column_mapping)
    header = header or (partial_header(rows, column_mapping) if _may_be_header(rows) else None)
    body = [row for row in rows if _filled(row) > 1] or rows
    return header or (None if _usual_order(body, column_mapping.kind) else partial_header(rows, column_mapping, 0))


def _usual_order(body: list[Row], kind: Kind) -> list[str]:
    """Return the fields of rows without a header if they look like the usual order, and else none."""
    order, first = _USUAL_ORDER.get(kind, []), body[0].cells
    usual = usual_width(body)[0]
    width = max((at + 1 for row in body for at, cell in enumerate(row.cells[:usual]) if cell), default=0)
    fits = len(REQUIRED[kind]) <= width <= min(len(order), len(first))
    if fits and kind == "ratings":
        fits = is_number(first[2])
    elif fits:  # a third column of numbers could be a count or a time
        fits = (width < 3 or not first[2][:1].isdigit()) and not any(_is_set_apart(body, at) for at in range(width))
    return order[:width] if fits else []


def _usual_names(body: list[Row], column_mapping: ColumnMapping) -> list[str]:
    """Return column names for a file without a header. Raises a question unless its rows are in the usual order."""
    first, needed = body[0], REQUIRED[column_mapping.kind]
    cells = ", ".join(map(shown, first.cells[:12]))
    if not (order := _usual_order(body, column_mapping.kind)):
        raise question(
            f"no column is named as the {' or '.join(needed)} in line {first.line} ({cells}): say what the columns"
            f" hold, in order ({','.join(needed)},…) or by header (field=header)",
            "columns",
        )
    if _may_be_header(body):
        by_header = ",".join(map("{}={}".format, order, first.cells))
        answers = {by_header: "it is a header", ",".join(order): "it is a row"}
        raise question(f"line {first.line} may be a header or a row ({cells}): which is it?", "columns", answers)
    return order


def _may_be_header(rows: list[Row]) -> bool:
    """Whether the first row is all words or names such as `Column1`, none of which comes again in its column."""
    first = rows[0].cells
    if any(any(map(str.isdigit, cell)) and not _NUMBERED_NAME.fullmatch(cell) for cell in first):
        return False
    below = (row.cells for row in rows if row.cells != first)
    return not any(name and name == cell for cells in below for name, cell in zip(first, cells, strict=False))


def _header_under_given_names(rows: list[Row], column_mapping: ColumnMapping) -> Row | None:
    """Return the header of a file read with `--columns`, which is known by differing from the rows below."""
    wide = [row for row in rows if _filled(row) >= min(2, len(column_mapping.in_order))]
    if not wide:
        return None
    first, kind = wide[0], column_mapping.kind
    fields, found = (
        {at: field for field, at in recognise(kind, names).items()} for names in (column_mapping.in_order, first.cells)
    )
    ids = [at for at, field in fields.items() if field in ("user_id", "item_id")]
    if all(at in found or _is_set_apart(wide, at) for at in ids) and (
        column_mapping.keeps_extras or not _has_digits(first)
    ):
        return first
    named = {at for at, _ in found.items() & fields.items()}
    if any(fields[at] in ("title", "categories") for at in named) and not _has_digits(first):  # `Nr,Name`
        return first
    if not column_mapping.keeps_extras and named.intersection(ids) and _may_be_header(wide):  # `user,thing`
        return first
    if column_mapping.kind == "events":  # a row may be all words, so one id such as `1984` below it shows nothing
        differs = any(_is_set_apart(wide, at) for at in range(len(first.cells)))
    else:
        differs = len(wide) == 1 or _has_digits(wide[1])
    if not column_mapping.keeps_extras and not _has_digits(first) and differs:
        return first
    lower = named_header(rows, column_mapping)  # under a title
    return lower if lower and set(ids) <= set(column_mapping.fields(lower.cells).values()) else None


def _has_digits(row: Row) -> bool:
    return any(cell[:1].isdigit() or is_number(cell) for cell in row.cells)


def _is_set_apart(rows: list[Row], at: int) -> bool:
    """Whether the column's first cell is its only one without a digit."""
    digits = [any(map(str.isdigit, row.cells[at])) for row in rows if at < len(row.cells)]
    return len(digits) > 1 and not digits[0] and all(digits[1:])
