"""Columns whose values repeat, as ids and ratings do: work on a value is done once for all its rows."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from app.data.arrays import Array

Value = TypeVar("Value")


class Coded(Sequence[Value]):
    """A dictionary-encoded column: row r holds values[places[r]]. The values are in the order of their first rows."""

    def __init__(self, values: Sequence[Value], places: Array) -> None:
        self.values, self.places = values, places

    @staticmethod
    def of(column: Sequence[Value]) -> "Coded[Value]":
        return column if isinstance(column, Coded) else Coded(column, np.arange(len(column)))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any) -> Any:
        """Return one row's value, or a list for a slice or an array of rows."""
        if isinstance(rows, int):
            return self.values[self.places.item(rows)]
        return np.fromiter(self.values, object, len(self.values)).take(self.places[rows]).tolist()

    def __iter__(self) -> Iterator[Value]:
        return map(self.values.__getitem__, self.places.tolist())

    def integers(self: "Coded[int]") -> Array:
        return np.array(self.values, np.int64).take(self.places)
