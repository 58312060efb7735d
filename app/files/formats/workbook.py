"""Excel workbooks. Finding the sheet, and handing on its cells."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from app.files.formats.sheets import convert
from app.files.formats.table import FAULT, LINE
from app.files.parsing.column_mapping import ColumnMapping
from app.files.parsing.header import CELLS, Grid, head, named_header
from app.files.parsing.report import ReadReport, question, shown, unreadable

_BATCH_CELLS = 200_000


def open_workbook(
    path: Path, wanted: str | None, column_mapping: ColumnMapping, report: ReadReport, scratch: Path
) -> Grid:
    sheets = convert(path, wanted, scratch)
    listed = ", ".join(map(shown, list(sheets)[:20]))
    if wanted is not None and wanted not in sheets:
        raise unreadable(f"--sheet: the workbook has only {listed}")
    heads = {name: head(_cells(_sheet(sheets[name]).head(300))) for name in ([wanted] if wanted else sheets)}
    filled = [name for name in heads if heads[name]]
    fitting = [name for name in filled if named_header(heads[name], column_mapping)] or filled
    fitting = [name for name in fitting if name.casefold() == column_mapping.kind] or fitting
    if not fitting:
        raise unreadable("the workbook is empty")
    if len(fitting) > 1:
        text = f"several sheets could hold the {column_mapping.kind}: which is it?"
        raise question(text, "sheet", {name: name for name in fitting[:20]})
    sheet = _sheet(sheets[fitting[0]])

    def frames() -> Iterator[pl.DataFrame]:
        rows = _BATCH_CELLS // sheet.width
        for start in range(0, len(sheet), rows):
            report.progress(start / len(sheet), "checking the file")
            yield _cells(sheet.slice(start, rows), start + 1)

    report.note(f"A workbook, read from the sheet {shown(fitting[0])}.")
    return Grid(frames, heads[fitting[0]], column_mapping, report)


def _sheet(path: Path) -> pl.DataFrame:
    with path.open("rb") as file:
        return pl.read_ipc(file)


def _cells(sheet: pl.DataFrame, line: int = 1) -> pl.DataFrame:
    cells = sheet.select(pl.concat_list(pl.all())).to_series() if sheet.width else pl.Series([], dtype=pl.List(str))
    return pl.DataFrame({CELLS: cells}).with_columns(
        pl.int_range(line, line + len(cells)).alias(LINE), pl.lit(None, pl.String).alias(FAULT)
    )
