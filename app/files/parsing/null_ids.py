"""Ids that stand for no id, such as a database's NULL."""

import polars as pl

from app.errors import InvalidInput
from app.files.formats.table import Table
from app.files.options import NullIds
from app.files.parsing.report import ReadReport, question, shown

CAUSE = "stands for no id"
LEFT_OUT = "Rows left out for having no id"

_NULLS = ["NULL", "null", "(null)", "\\N", "None", "nan", "NaN", "<NA>", "#N/A", "undefined", "(not set)"]
# These are real ids, unless one is the commonest in its column.
_DOUBTFUL = ["NA", "N/A", "n/a", "-", "?", "none", "unknown", "Unknown", "anonymous", "Anonymous", "guest", "Guest"]
_GUEST_NUMBERS = ["0", "-1"]  # doubtful only as the customer of an order
_FEWEST_DOUBTFUL = 3


class NullIdFinder:
    """Finds them in one column."""

    def __init__(self, table: Table, field: str, meaning: NullIds | None, report: ReadReport) -> None:
        self._table, self._field, self._meaning, self._report = table, field, meaning, report
        self._doubtful = _DOUBTFUL if field in ("user_id", "item_id") else []
        self._nulls = _NULLS

    def find(self, cells: pl.Series, in_orders: bool = False) -> pl.Series | None:
        """Select the cells that stand for no id, or return None if none does."""
        doubtful = self._doubtful + _GUEST_NUMBERS if in_orders and self._doubtful else self._doubtful
        if self._meaning == "real" or not (found := cells.is_in(self._nulls + doubtful)).any():
            return None
        if cells.filter(found).is_in(doubtful).any():
            self._nulls, self._doubtful = self._nulls + self._commonest(doubtful), []
            return self.find(cells)
        return found.fill_null(False)

    def _commonest(self, doubtful: list[str]) -> list[str]:
        """Return the doubtful ids that are commoner than any other. Raises a question unless their meaning is given."""
        counts = pl.DataFrame(schema={"cell": pl.String, "len": pl.UInt32})
        for cells in self._table.column(self._field):
            counts = pl.concat([counts, cells.group_by("cell").len()], how="vertical_relaxed").group_by("cell").sum()
            counts = counts.top_k(100_000, by="len")  # bounds the memory, and keeps every id that could matter
        most = counts.filter(~pl.col("cell").is_in(doubtful + _NULLS)).select(pl.max("len")).item() or 0
        common = counts.filter(pl.col("cell").is_in(doubtful), pl.col("len") > most, pl.col("len") >= _FEWEST_DOUBTFUL)
        if len(common) and not self._meaning:
            cell, rows = common.row(0)
            raise _ask(f"column {self._report.column(self._field)}: {shown(cell)} is in {rows:,} rows")
        return common["cell"].to_list()

    def leaves_out(self, line: int, cell: str) -> bool:
        """Whether a row with no id is left out as the user said, or else is a bad row. May raise a question."""
        if not self._meaning and not self._report.skips_bad_rows:
            raise _ask(f"{self._report.where(line, self._field)}: the id is {shown(cell)}")
        return self._meaning == "missing"


def _ask(finding: str) -> InvalidInput:
    answers = {"missing": "yes: leave such rows out, but keep guests' orders", "real": "no: it is an id"}
    return question(f"{finding}. Does that mean that there is none?", "null_ids", answers)
