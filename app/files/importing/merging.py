"""Holds a catalogue's rows on disk, and gives back one row for each id."""

from array import array
from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

import numpy as np
import orjson

Row = dict[str, Any]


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
        _, first, group = np.unique(np.array(self._hashes), return_index=True, return_inverse=True)
        self._order = np.argsort(first[group], kind="stable")
        return len(first)

    def rows(self) -> Iterator[tuple[str, bytes]]:
        """Yield each id with its row as JSON, in the order of their first rows."""
        starts = (np.cumsum(self._sizes) - self._sizes)[self._order]
        self._spill.seek(0)
        lines = self._spill if (np.diff(starts) > 0).all() else map(self._line_at, starts)
        for id_, group in groupby((line.partition(b"\t") for line in lines), itemgetter(0)):
            texts = [text for _, _, text in group]
            text = texts[0] if len(texts) == 1 else orjson.dumps(reduce(self._merged, map(orjson.loads, texts)))
            yield id_.decode(), text

    def _line_at(self, start: int) -> bytes:
        self._spill.seek(start)
        return self._spill.readline()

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
