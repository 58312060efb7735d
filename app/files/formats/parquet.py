from collections.abc import Iterator
from pathlib import Path

import polars as pl

from app.files.formats.table import FAULT, LINE, SAMPLE_ROWS, Cells, Table, trimmed
from app.files.options import check_size
from app.files.parsing.column_mapping import ColumnMapping
from app.files.parsing.report import ReadReport
from app.files.writer import ISO_FORMAT

_BATCH_ROWS = 250_000
_DESCRIBED_ROWS = 20_000  # items and users may carry long texts


class Parquet(Table):
    """A Parquet file as a table. A row's line is its place in the file, from 1."""

    typed = True

    def __init__(self, path: Path, limit: int, column_mapping: ColumnMapping, report: ReadReport) -> None:
        self._scan = pl.scan_parquet(path, glob=False)
        self._limit, self._report = limit, report
        while nested := [
            name
            for name, type_ in self._scan.collect_schema().items()
            if type_ == pl.Struct and column_mapping.opens(name)
        ]:
            self._scan = self._scan.unnest(nested, separator=".")
        self._rows: int = self._scan.select(pl.len()).collect().item()
        report.note("A Parquet file.")
        first = self._scan.head(SAMPLE_ROWS).collect()
        columns = [["" if cell is None else str(cell) for cell in column.to_list()] for column in first]
        self._fields = column_mapping.assign(first.columns, list(zip(*columns, strict=True)))
        check_size(self._rows * len(self._fields), limit)  # a cell takes a byte at the least

    def _batches(self, rows: int) -> Iterator[tuple[int, pl.DataFrame]]:
        size = 0
        columns = self._scan.select(pl.nth(at).alias(name) for name, at in self._fields.items())
        for start in range(0, self._rows, rows):
            self._report.progress(start / self._rows, "checking the file")
            batch = columns.slice(start, rows).collect()
            check_size(size := size + int(batch.estimated_size()), self._limit)
            yield start + 1, pl.DataFrame([_plain(column) for column in batch])

    def frames(self) -> Iterator[pl.DataFrame]:
        for line, batch in self._batches(_BATCH_ROWS):
            texts = pl.DataFrame([trimmed(_as_text(column)) for column in batch])
            lines = pl.int_range(line, line + len(batch)).alias(LINE)
            yield texts.with_columns(lines, pl.lit(None, pl.String).alias(FAULT))

    def batches(self) -> Iterator[Cells]:
        for line, batch in self._batches(_DESCRIBED_ROWS):
            yield Cells(list(range(line, line + len(batch))), [None] * len(batch), batch.to_dict(as_series=False))


def _plain(column: pl.Series) -> pl.Series:
    """Convert a column to the types that JSON has."""
    type_ = column.dtype
    if isinstance(type_, pl.Datetime):
        return column.dt.convert_time_zone("UTC").dt.to_string(ISO_FORMAT)
    if type_.is_temporal() or type_ in (pl.Categorical, pl.Enum, pl.Binary):
        return column.cast(pl.String)
    if isinstance(type_, pl.Decimal) and not type_.scale:
        return column.cast(pl.Int128)
    if type_.is_decimal() or type_ == pl.Float32:  # by way of text, so that 3.7 stays 3.7
        return column.cast(pl.String).cast(pl.Float64)
    return column


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():  # the NUL makes every field refuse it
        return column.is_null().replace_strict({True: None, False: "\0a list or a record"}, return_dtype=pl.String)
    if column.dtype.is_float():  # a data frame keeps whole numbers as floats once one of them is missing
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)
