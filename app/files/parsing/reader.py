"""Reads a file of any format into checked rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import orjson
import polars as pl

from app.config import Scale
from app.data.fields import MAX_ID_BYTES, iso_or_none
from app.errors import InvalidInput
from app.files.formats.delimited import open_delimited
from app.files.formats.objects import STARTS_AS_JSON, Objects
from app.files.formats.parquet import Parquet
from app.files.formats.source import Text, first_bytes, unpack
from app.files.formats.table import LINE, Table
from app.files.formats.workbook import open_workbook
from app.files.importing.grouping import ByUser
from app.files.importing.merging import ById
from app.files.options import ReadOptions
from app.files.parsing import descriptions, interactions
from app.files.parsing.column_mapping import ColumnMapping
from app.files.parsing.names import REQUIRED
from app.files.parsing.report import LISTED, PREVIEWED, ReadReport, unreadable
from app.files.parsing.scale import ScaleCheck

_PREVIEWED_ENTRIES = 20


class Checked:
    """A file that has been read to its end and found good. Its rows wait on disk."""

    scale: Scale | None = None
    lists_sales = False  # so equal lines all count

    def __init__(self, spill: IO[bytes]) -> None:
        self._by_user, self.by_id = ByUser(spill), ById(spill)

    def fill(
        self, table: Table, mapping: ColumnMapping, options: ReadOptions, scale: Scale | None, report: ReadReport
    ) -> None:
        if mapping.keeps_extras:
            self._fill_descriptions(table, mapping, options, report)
            return
        check = (
            ScaleCheck(scale, options.unrated or ("none" if mapping.is_export else None), report)
            if report.kind == "ratings"
            else None
        )
        first: list[dict[str, Any]] = []
        for rows in interactions.checked(table, mapping, options, report):
            if check:
                check.add(rows)
            self._by_user.add(rows := rows.drop(LINE))
            first += rows.head(LISTED - len(first)).drop("mark", "bulk", strict=False).to_dicts()
            report.rows += len(rows)
        self.scale, self.lists_sales = check.finish() if check else None, mapping.lists_sales
        kept = (row for row in first if not self.scale or self.scale.low <= row["rating"] <= self.scale.high)
        report.preview = [
            _previewed(row | {"timestamp": iso_or_none(row["timestamp"])}) for row in islice(kept, PREVIEWED)
        ]

    def _fill_descriptions(
        self, table: Table, mapping: ColumnMapping, options: ReadOptions, report: ReadReport
    ) -> None:
        [key], count = REQUIRED[report.kind], 0
        for rows in descriptions.checked(table, mapping, options, report):
            self.by_id.add(rows, key, keep_first=mapping.is_order_log)
            count += len(rows)
        report.rows = self.by_id.finish()
        report.preview = [_previewed(orjson.loads(row)) for _, row in islice(self.by_id.rows(), PREVIEWED)]
        if mapping.is_order_log:
            report.note(f"Lines of orders: {count:,}. Each product is stored once, as its first lines describe it.")
        elif count > report.rows:
            report.note(
                f"Rows that repeat an id: {count - report.rows:,}. Their filled cells replace the earlier ones."
            )

    def interactions(self) -> Iterator[tuple[pl.DataFrame, bool]]:
        """Yield the rows as `ByUser.groups` does, with one rating for each pair."""
        for rows, goes_on in self._by_user.groups():
            yield _newest(rows.filter(pl.col("rating").is_between(*self.scale))) if self.scale else rows, goes_on


def _previewed(row: dict[str, Any]) -> dict[str, Any]:
    """Return a row without its empty fields, and with long texts and lists cut short."""

    def short(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: short(each) for name, each in islice(value.items(), _PREVIEWED_ENTRIES)}
        if isinstance(value, list):
            return list(map(short, value[:_PREVIEWED_ENTRIES])) + ["…"] * (len(value) > _PREVIEWED_ENTRIES)
        return f"{value[:MAX_ID_BYTES]}…" if isinstance(value, str) and len(value) > MAX_ID_BYTES else value

    return {name.removeprefix("more_"): short(value) for name, value in row.items() if value is not None}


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
                mapping = ColumnMapping(options, report)
                checked.fill(
                    _open_table(plain, mapping, options, limit, report, scratch), mapping, options, scale, report
                )
            else:  # as JSON Lines with no rows is
                report.note("The file is empty.")
        except OSError as error:
            raise InvalidInput(f"cannot read {path}: {error.strerror or error}", "cannot_read") from None
        except UnicodeError as error:
            raise unreadable(f"the file holds broken text ({str(error).rpartition(': ')[2]}); see --encoding") from None
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise unreadable(f"the file cannot be read: {str(error).splitlines()[0][:200]}") from error
        yield checked


def _open_table(
    path: Path, column_mapping: ColumnMapping, options: ReadOptions, limit: int, report: ReadReport, scratch: Path
) -> Table:
    """Open the file in the format that its content shows: standard input and a request's body have no name."""
    magic = first_bytes(path)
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
