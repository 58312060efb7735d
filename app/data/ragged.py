"""Rows of any length in two flat arrays, so that a million of them cost no Python objects."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from app.data.arrays import Array

_MOST_CELLS = 2**32 - 1
_MOVED_AT_ONCE = 10_000


def grown(array: Array, length: int) -> Array:
    """The array if it has that many rows, or else a zero-filled copy with room to spare."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Turnover(NamedTuple):
    removed: Array
    added: Array


class Ragged:
    """Row r is cells[spans[r, 0] : spans[r, 1]].

    Cells are only ever appended, and `arrays` is replaced as a pair, so a thread may read while rows change.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self.filled = 0
        """How many rows are not empty."""
        self._end = self._wasted = 0
        self._adopt(np.zeros((1, 2), np.uint32), np.empty(0, dtype))

    def _adopt(self, spans: Array, cells: Array) -> None:
        self.arrays = spans, cells
        self._views = spans.reshape(-1).data, cells.view(np.uint8).data

    def reserve(self, rows: int) -> None:
        self._adopt(grown(self.arrays[0], rows), self.arrays[1])

    def texts(self, rows: Iterable[int]) -> list[str]:
        """Rows of UTF-8 bytes, decoded."""
        spans, cells = self._views
        return [str(cells[spans[2 * row] : spans[2 * row + 1]], "utf-8") for row in rows]

    def put(self, rows: Array, contents: Sequence[bytes]) -> Turnover | None:
        """Replace distinct rows, each given as the bytes of its cells. None if all are as they were."""
        spans, cells = self.arrays
        size, held = cells.itemsize, spans[rows].astype(np.int64)
        former: list[bytes] = []
        if (held[:, 1] > held[:, 0]).any():
            former = [bytes(self._views[1][start:stop]) for start, stop in (held * size).tolist()]
            differing = [place for place, content in enumerate(contents) if content != former[place]]
            rows = rows[differing]
            former, contents = [former[place] for place in differing], [contents[place] for place in differing]
        removed, added = (np.frombuffer(b"".join(each), cells.dtype) for each in (former, contents))
        if not len(removed) and not len(added):
            return None
        self._make_room(len(added))
        spans, cells = self.arrays
        lengths = np.fromiter(map(len, contents), np.int64, len(contents)) // size
        stops = self._end + lengths.cumsum()
        cells[self._end : self._end + len(added)] = added
        spans[rows] = np.column_stack([stops - lengths, stops])
        self._end += len(added)
        self._wasted += len(removed)
        self.filled += int(np.count_nonzero(lengths)) - sum(map(bool, former))
        return Turnover(removed, added)

    def _make_room(self, needed: int) -> None:
        spans, cells = self.arrays
        if self._end + needed <= len(cells):
            return
        compact = self._wasted > self._end // 4
        wanted = self._end - (self._wasted if compact else 0) + needed
        if wanted > _MOST_CELLS:
            raise MemoryError("the catalogue is too large to hold in memory")
        spans, room = spans.copy(), np.empty(min(2 * wanted + 4096, _MOST_CELLS), cells.dtype)
        if compact:
            self._end, self._wasted = _compact(spans, cells, room), 0
        else:
            room[: self._end] = cells[: self._end]
        self._adopt(spans, room)


def _compact(spans: Array, cells: Array, room: Array) -> int:
    """Copy the rows into `room` with no gaps, point the spans at them, and return where they end."""
    end = 0
    for first in range(0, len(spans), _MOVED_AT_ONCE):
        part = spans[first : first + _MOVED_AT_ONCE]
        starts = part[:, 0].astype(np.int64)
        lengths = part[:, 1] - starts
        stops = end + lengths.cumsum()
        places = np.arange(end, end := int(stops[-1]))
        room[places] = cells[places + (starts - stops + lengths).repeat(lengths)]
        part[:, 0], part[:, 1] = stops - lengths, stops
    return end
