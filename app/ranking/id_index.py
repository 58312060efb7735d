"""Finds the number of a user's or an item's id, in 12 bytes an id."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from app.data.arrays import Array, Numbers
from app.data.dataset import UNKNOWN
from app.data.ragged import lasting_zeros

_MAX_RECENT = 30_000


class IdIndex:
    """Holds a keyed 64-bit hash of each id's bytes, not the id: the latest in a dict, and the rest sorted."""

    def __init__(self) -> None:
        self._recent: dict[int, int] = {}
        self._keys, self._numbers = np.empty(0, np.int64), np.empty(0, np.int32)

    def add(self, ids: Iterable[bytes], numbers: Iterable[int]) -> None:
        """Add ids with their numbers. An id that is added again has the later number, which may be UNKNOWN."""
        self._recent.update(zip(map(hash, ids), numbers, strict=True))
        if len(self._recent) > _MAX_RECENT:
            keys = np.fromiter(self._recent, np.int64)
            order = keys.argsort()
            # Each goes before any equal key, which it thereby hides.
            places = self._keys.searchsorted(keys[order]) + np.arange(len(keys))
            self._keys = _merged(self._keys, places, keys[order])
            self._numbers = _merged(self._numbers, places, np.fromiter(self._recent.values(), np.int32)[order])
            self._recent = {}

    def find(self, id_: str) -> int:
        key = hash(id_.encode())
        if (number := self._recent.get(key)) is not None:
            return number
        keys = self._keys.data
        place = bisect_left(keys, key)
        return int(self._numbers[place]) if place < len(keys) and keys[place] == key else UNKNOWN

    def find_all(self, ids: Sequence[str]) -> Numbers:
        keys = list(map(hash, map(str.encode, ids)))
        numbers = np.fromiter(map(self._recent.get, keys, repeat(-1)), np.int32, len(keys))
        if len(self._keys):
            wanted = np.array(keys, np.int64)
            places = np.minimum(self._keys.searchsorted(wanted), len(self._keys) - 1)
            np.copyto(numbers, self._numbers[places], where=(numbers < 0) & (self._keys[places] == wanted))
        return np.maximum(numbers, UNKNOWN)


def _merged(held: Array, places: Array, new: Array) -> Array:
    merged = lasting_zeros((len(held) + len(new),), held.dtype)
    others = np.ones(len(merged), bool)
    others[places] = False
    merged[others], merged[places] = held, new
    return merged
