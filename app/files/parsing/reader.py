"""Reads a file of any format into checked rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import orjson
import polars as pl

from app.config import Scale
from app.errors import InvalidInput
from app.files.formats.delimited import open_delimited
from app.files.formats.objects import STARTS_AS_JSON, Objects
from app.files.formats.parquet import Parquet
from app.files.formats.source import Text, first_bytes, unpack
from app.files.formats.table import LINE, Table
from app.files.formats.workbook import open_workbook
from app.files.importing.grouping import ByUser
from app.files.options import ReadOptions
from app.files.parsing import descriptions, interactions
from app.files.parsing.column_mapping import ColumnMapping
from app.files.parsing.report import ReadReport, unreadable
from app.files.parsing.scale import ScaleCheck


class Checked:
    """A file that has been read to its end and found good. Its rows wait on disk."""

    scale: Scale | None = None

    def __init__(self, spill: IO[bytes]) -> None:
        self._spill, self._by_user = spill, ByUser(spill)

    def fill(self, table: Table, options: ReadOptions, scale: Scale | None, report: ReadReport) -> None:
        if report.kind in ("items", "users"):
            for row in descriptions.checked(table, options, report):
                self._spill.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
                report.rows += 1
            return
        check = ScaleCheck(scale, report) if report.kind == "ratings" else None
        for rows in interactions.checked(table, options, report):
            if check:
                check.add(rows)
            self._by_user.add(rows.drop(LINE))
            report.rows += len(rows)
        self.scale = check.finish() if check else None

    def interactions(self) -> Iterator[tuple[pl.DataFrame, bool]]:
        """Yield the rows as `ByUser.groups` does, with one rating for each pair."""
        for rows, goes_on in self._by_user.groups():
            yield _newest(rows.filter(pl.col("rating").is_between(*self.scale))) if self.scale else rows, goes_on

    def descriptions(self) -> Iterator[tuple[dict[str, Any], int]]:
        """Yield each row, and its size in bytes."""
        self._spill.seek(0)
        return ((orjson.loads(line), len(line)) for line in self._spill)


@contextmanager
def read_file(
    path: Path, options: ReadOptions, scale: Scale | None, limit: int, report: ReadReport, scratch: Path
) -> Iterator[Checked]:
    """Check a whole file and yield its rows. With no `scale`, its ratings pick one. `scratch` is an empty folder."""
    with (scratch / "rows").open("w+b") as spill:
        checked = Checked(spill)
        try:
            plain = unpack(path, limit, scratch, report)
            if plain.stat().st_size:
                checked.fill(_open_table(plain, options, limit, report, scratch), options, scale, report)
            else:  # as JSON Lines with no rows is
                report.note("The file is empty.")
        except OSError as error:
            raise InvalidInput(f"cannot read {path}: {error.strerror or error}", "cannot_read") from None
        except UnicodeError as error:
            raise unreadable(f"the file holds broken text ({str(error).rpartition(': ')[2]}); see --encoding") from None
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise unreadable(f"the file cannot be read: {str(error).splitlines()[0][:200]}") from error
        yield checked


def _open_table(path: Path, options: ReadOptions, limit: int, report: ReadReport, scratch: Path) -> Table:
    """Open the file in the format that its content shows: standard input and a request's body have no name."""
    column_mapping, magic = ColumnMapping(report.kind, options.columns, report), first_bytes(path)
    if magic == b"PAR1":
        return Parquet(path, limit, column_mapping, report)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return open_workbook(path, options.sheet, column_mapping, report, scratch)
    text = Text(path, options.encoding, report)
    if not options.separator and STARTS_AS_JSON.match(next(text.blocks(), "")):
        return Objects(text, column_mapping, report)
    return open_delimited(text, options.separator, column_mapping, report)


def _newest(ratings: pl.DataFrame) -> pl.DataFrame:
    """Keep one row for each pair: the newest, then the later. A weight stays until another is given."""
    pair = "user_id", "item_id"
    if ratings.select(pl.col("user_id").hash(1).xor(pl.col("item_id").hash(2)).n_unique()).item() == len(ratings):
        return ratings
    in_order = pl.col("rating", "timestamp", "weight", "bulk").sort_by("timestamp", maintain_order=True)
    lists = ratings.group_by(pair, maintain_order=True).agg(in_order)
    return lists.with_columns(
        pl.col("rating", "timestamp", "bulk").list.last(), pl.col("weight").list.drop_nulls().list.last()
    )
