"""A frame of cells that is checked a column at a time."""

from collections.abc import Callable
from typing import Any

import polars as pl

from app.data import fields
from app.files.formats.table import FAULT, LINE
from app.files.parsing.report import LISTED, Fault, ReadReport, shown


class Batch:
    """A frame of cells, and each row's first fault."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame.with_row_index("row")  # in JSON, many rows may share a line
        self._faults = [self._frame.filter(pl.col(FAULT).is_not_null()).select("row", LINE, column=None, cause=FAULT)]
        self._left_out = pl.repeat(False, len(frame), eager=True)

    def cells(self, name: str) -> pl.Series:
        if name in self._frame.columns:
            return self._frame[name]
        return pl.repeat(None, len(self), dtype=pl.String, eager=True).alias(name)

    def replace(self, name: str, cells: pl.Expr) -> None:
        self._frame = self._frame.with_columns(cells.alias(name))

    def first(self, name: str, rows: pl.Series) -> tuple[int, str]:
        """Return the line and the cell of the first of those rows."""
        line, cell = self._frame.select(LINE, name).filter(rows).row(0)
        return line, cell

    def leave_out(self, rows: pl.Series) -> int:
        """Drop those rows, whatever else is wrong with them, and return how many are dropped only now."""
        new = rows.fill_null(False) & ~self._left_out
        self._left_out |= new
        return int(new.sum())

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
        """Report the bad rows, and return those columns of the others."""
        frame = pl.DataFrame([self._frame[LINE], *columns])
        faults = pl.concat(self._faults, how="diagonal_relaxed").unique("row", keep="first").sort("row")
        faults = faults.filter(~self._left_out.gather(faults["row"]))
        if len(faults):
            totals = {(name, cause): rows for name, cause, rows in faults.group_by("column", "cause").len().iter_rows()}
            report.reject([_fault(row) for row in faults.head(LISTED).iter_rows(named=True)], totals)
        dropped = self._left_out.clone().scatter(faults["row"], True)
        return frame.filter(~dropped) if dropped.any() else frame


def _fault(row: dict[str, Any]) -> Fault:
    cell = shown(row["cell"].removeprefix("\0")) if row.get("cell") else ""
    return Fault(row[LINE], row["column"], row["cause"], cell)
