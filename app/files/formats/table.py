"""What every format is read into."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

LINE, FAULT = "line", "fault"
MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-")  # where a number or a time belongs


class Record(NamedTuple):
    line: int
    fault: str | None  # why the row could not be taken apart
    cells: dict[str, Any]


class Table(ABC):
    """Rows with their cells under the names that `ColumnMapping.assign` gives. It can be read any number of times."""

    typed = False
    """The format tells numbers from text, so nothing need be inferred."""
    point_is_doubtful = False
    """Semicolons between cells hint at a locale in which 1.234 is a whole number."""

    @abstractmethod
    def frames(self) -> Iterator[pl.DataFrame]:
        """Yield frames of `LINE`, `FAULT` and the cells as text, null where empty."""

    def records(self) -> Iterator[Record]:
        for frame in self.frames():
            for cells in frame.iter_rows(named=True):
                yield Record(cells.pop(LINE), cells.pop(FAULT), cells)

    def column(self, name: str) -> Iterator[pl.DataFrame]:
        """Yield frames of `LINE` and `cell`, for looking ahead at what one column holds."""
        for frame in self.frames():
            if name in frame.columns:
                yield frame.filter(pl.col(FAULT).is_null()).select(LINE, cell=pl.col(name)).drop_nulls()


def trimmed(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    return cells.set(empty, None) if (empty := (cells == "").fill_null(False)).any() else cells
