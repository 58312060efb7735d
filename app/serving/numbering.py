"""Ids to numbers, in 12 bytes an id."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from app.data.arrays import Numbers
from app.data.dataset import UNKNOWN

_MOST_RECENT = 50_000


class Numbering:
    """Holds a keyed 64-bit hash of each id's bytes, not the id: the latest in a dict, and the rest sorted."""

    def __init__(self) -> None:
        self._recent: dict[int, int] = {}
        self._keys, self._numbers = np.empty(0, np.int64), np.empty(0, np.int32)

    def add(self, ids: Iterable[bytes], numbers: Iterable[int]) -> None:
        """An id that is added again has the later number."""
        self._recent.update(zip(map(hash, ids), numbers, strict=True))
        if len(self._recent) > _MOST_RECENT:
            keys = np.fromiter(self._recent, np.int64)
            order = keys.argsort()
            places = self._keys.searchsorted(keys[order])  # before any equal key, which it thereby hides
            self._keys = np.insert(self._keys, places, keys[order])
            self._numbers = np.insert(self._numbers, places, np.fromiter(self._recent.values(), np.int32)[order])
            self._recent = {}

    def find(self, id_: str) -> int:
        key = hash(id_.encode())
        if number := self._recent.get(key):
            return number
        keys = self._keys.data
        place = bisect_left(keys, key)
        return int(self._numbers[place]) if place < len(keys) and keys[place] == key else UNKNOWN

    def find_all(self, ids: Sequence[str]) -> Numbers:
        keys = list(map(hash, map(str.encode, ids)))
        numbers = np.fromiter(map(self._recent.get, keys, repeat(UNKNOWN)), np.int32, len(keys))
        if len(self._keys):
            wanted = np.array(keys, np.int64)
            places = np.minimum(self._keys.searchsorted(wanted), len(self._keys) - 1)
            np.copyto(numbers, self._numbers[places], where=(numbers == UNKNOWN) & (self._keys[places] == wanted))
        return numbers
