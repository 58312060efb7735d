"""Holds a catalogue's rows on disk, and gives back one row for each id."""

import os
import sys
from array import array
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from itertools import groupby, repeat
from operator import itemgetter, methodcaller
from typing import IO, Any

import numpy as np
import orjson

Row = dict[str, Any]

_LOOKED_UP_BYTES = 1 << 20


class ById:
    """Keeps only each row's size and the hash of its id in memory."""

    def __init__(self, spill: IO[bytes]) -> None:
        self._spill, self._hashes, self._sizes = spill, array("q"), array("q")
        self._keep_first = False
        self._order = np.zeros(0, np.int64)

    def add(self, rows: list[Row], key: str, keep_first: bool) -> None:
        """Add rows whose id is under `key`. Where an id repeats, later cells win, unless `keep_first`."""
        self._keep_first = keep_first
        lines = [b"%b\t%b\n" % (row[key].encode(), orjson.dumps(row)) for row in rows]
        self._hashes.extend([hash(row[key]) for row in rows])
        self._sizes.extend(map(len, lines))
        self._spill.writelines(lines)

    def finish(self) -> int:
        """Return the number of different ids."""
        self._spill.flush()
        _, first, group = np.unique(np.array(self._hashes), return_index=True, return_inverse=True)
        self._order = np.argsort(first[group], kind="stable")
        return len(first)

    def sort(self, numbers_of: Callable[[list[str]], Mapping[str, int]]) -> None:
        """Put the ids that the store has first, in its order. It then rewrites each page once, and not for each row."""
        self._spill.seek(0)
        numbers = array("q")
        while lines := self._spill.readlines(_LOOKED_UP_BYTES):
            ids = [line[: line.index(b"\t")].decode() for line in lines]
            numbers.extend(map(numbers_of(ids).get, ids, repeat(sys.maxsize)))
        self._order = self._order[np.argsort(np.array(numbers)[self._order], kind="stable")]

    def rows(self) -> Iterator[tuple[str, bytes]]:
        """Yield each id with its row as JSON: in the order of their first rows, unless they were sorted."""
        sizes, file = np.array(self._sizes), self._spill.fileno()
        starts, sizes = (np.cumsum(sizes) - sizes)[self._order], sizes[self._order]
        lines = map(os.pread, repeat(file), sizes.data, starts.data)
        for id_, group in groupby(map(methodcaller("partition", b"\t"), lines), itemgetter(0)):
            (_, _, text), *later = group
            if later:
                text = orjson.dumps(reduce(self._merged, (orjson.loads(each[2]) for each in later), orjson.loads(text)))
            yield id_.decode(), text

    def _merged(self, earlier: Row, later: Row) -> Row:
        return _merged(later, earlier) if self._keep_first else _merged(earlier, later)


def _merged(earlier: Row, later: Row) -> Row:
    """Return the one row that does what those two do, in that order."""
    row = earlier | later
    row.pop("more_attributes", None)
    if "deleted" not in later:
        row.pop("deleted", None)
    if "attributes" not in later:
        name = "attributes" if "attributes" in earlier else "more_attributes"
        if name in earlier or "more_attributes" in later:
            row[name] = earlier.get(name, {}) | later.get("more_attributes", {})
    return row
