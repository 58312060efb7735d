"""What every format is read into."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

LINE, FAULT = "line", "fault"
# Where a number or a time belongs, in lower case.
MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-", "0000-00-00", "0000-00-00 00:00:00")
SAMPLE_ROWS = 100  # by which columns are chosen


class Cells(NamedTuple):
    """Some rows, column by column."""

    lines: list[int]
    faults: list[str | None]  # why a row could not be taken apart
    columns: dict[str, list[Any]]


class Table(ABC):
    """Rows with their cells under the names that `ColumnMapping.assign` gives. It can be read any number of times."""

    typed = False
    """The format tells numbers from text, so nothing need be inferred."""
    point_is_doubtful = False
    """Semicolons between cells hint at a locale in which 1.234 is a whole number."""

    @abstractmethod
    def frames(self) -> Iterator[pl.DataFrame]:
        """Yield frames of `LINE`, `FAULT` and the cells as text, null where empty."""

    def batches(self) -> Iterator[Cells]:
        """Yield the cells as Python values, of the types that the format gives."""
        for frame in self.frames():
            columns = frame.to_dict(as_series=False)
            yield Cells(columns.pop(LINE), columns.pop(FAULT), columns)

    def column(self, name: str) -> Iterator[pl.DataFrame]:
        """Yield frames of `LINE` and `cell`, for looking ahead at what one column holds."""
        for frame in self.frames():
            if name in frame.columns:
                yield frame.filter(pl.col(FAULT).is_null()).select(LINE, cell=pl.col(name)).drop_nulls()


def trimmed(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    return cells.set(empty, None) if (empty := (cells == "").fill_null(False)).any() else cells
