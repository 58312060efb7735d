"""Rows of any length in two flat arrays, so that a million of them cost no Python objects."""

import math
import mmap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from app.data.arrays import Array

_MAX_CELLS = 2**32 - 1
_MOVED_AT_ONCE = 10_000


def _pages(size: int) -> mmap.mmap:
    """Map zeroed pages. Unlike the heap's, they cost nothing until written, and are freed when dropped."""
    return mmap.mmap(-1, max(size, 8), flags=mmap.MAP_PRIVATE)


def lasting_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Allocate zeros for a long-lived array that is replaced as it grows, and would leave holes in the heap."""
    count = math.prod(shape)
    return np.frombuffer(_pages(count * np.dtype(dtype).itemsize), dtype, count).reshape(shape)


def grown(array: Array, length: int) -> Array:
    """Return the array if it has that many rows, or else a zero-filled copy with room to spare."""
    return array if length <= len(array) else _copy(array, max(length, 2 * len(array)))


def _copy(array: Array, length: int) -> Array:
    copy = lasting_zeros((length, *array.shape[1:]), array.dtype)
    for first in range(0, len(array), _MOVED_AT_ONCE):
        if (part := array[first : first + _MOVED_AT_ONCE]).any():  # pages of zeros stay unwritten
            copy[first : first + len(part)] = part
    return copy


class Turnover(NamedTuple):
    removed: Array
    added: Array


class Ragged:
    """Rows of different lengths in one array: row r is cells[spans[r, 0] : spans[r, 1]].

    Cells are only ever appended, and `arrays` is replaced as a pair, so a thread may read while rows change.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self.filled = 0
        """How many rows are not empty."""
        self._end = self._wasted = 0
        self._type = np.dtype(dtype)
        self._adopt(np.zeros((1, 2), np.uint32), _pages(0))

    def _adopt(self, spans: Array, memory: mmap.mmap) -> None:
        self.arrays = spans, np.frombuffer(memory, self._type)
        self._views = spans, memory

    def reserve(self, rows: int) -> None:
        self._adopt(grown(self.arrays[0], rows), self._views[1])

    def texts(self, rows: Sequence[int] | Array) -> list[str]:
        """Rows of UTF-8 bytes, decoded."""
        spans, cells = self._views
        return [cells[start:stop].decode() for start, stop in spans.take(rows, axis=0).tolist()]

    def put(self, rows: Array, contents: Sequence[bytes]) -> Turnover | None:
        """Replace distinct rows, each given as the bytes of its cells. None if all are as they were."""
        spans, cells = self.arrays
        size, held = cells.itemsize, spans[rows].astype(np.int64)
        former: list[bytes] = []
        if (held[:, 1] > held[:, 0]).any():
            former = [self._views[1][start:stop] for start, stop in (held * size).tolist()]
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
        if wanted > _MAX_CELLS:
            raise MemoryError("the catalogue is too large to hold in memory")
        spans, memory = _copy(spans, len(spans)), _pages(min(2 * wanted + 4096, _MAX_CELLS) * cells.itemsize)
        room = np.frombuffer(memory, self._type)
        if compact:
            self._end, self._wasted = _compact(spans, cells, room), 0
        else:
            room[: self._end] = cells[: self._end]
        self._adopt(spans, memory)


def _compact(spans: Array, cells: Array, room: Array) -> int:
    """Copy the rows into `room` with no gaps, point the spans at them, and return where they end."""
    end = 0
    for first in range(0, len(spans), _MOVED_AT_ONCE):
        part = spans[first : first + _MOVED_AT_ONCE]
        if not part.any():
            continue
        starts = part[:, 0].astype(np.int64)
        lengths = part[:, 1] - starts
        stops = end + lengths.cumsum()
        places = np.arange(end, end := int(stops[-1]))
        room[places] = cells[places + (starts - stops + lengths).repeat(lengths)]
        part[:, 0], part[:, 1] = stops - lengths, stops
        part[lengths == 0] = 0
    return end
