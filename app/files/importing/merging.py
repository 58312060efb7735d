"""Holds a catalogue's rows on disk, and gives back one row for each id."""

from array import array
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import orjson

from app.files.parsing.report import PREVIEWED

Row = dict[str, Any]


class ById:
    """Memory goes to eight bytes a row, and to the rows of ids that are still to come again."""

    def __init__(self, spill: IO[bytes]) -> None:
        self._spill, self._hashes = spill, array("q")
        self._keep_first = False
        self._is_last = np.zeros(0, bool)
        self.first: dict[str, Row] = {}  # the first few ids' rows

    def add(self, rows: list[Row], key: str, keep_first: bool) -> None:
        """Add rows whose id is under `key`. Where an id repeats, later cells win, unless `keep_first`."""
        self._keep_first = keep_first
        ids = [row[key] for row in rows]
        self._hashes.extend(map(hash, ids))
        self._spill.write(
            b"".join([b"%b\t%b\n" % (id_.encode(), orjson.dumps(row)) for id_, row in zip(ids, rows, strict=True)])
        )
        for id_, row in zip(ids, rows, strict=True):
            if id_ in self.first or len(self.first) < PREVIEWED:
                self.first[id_] = self._merged(self.first.get(id_), row)

    def finish(self) -> int:
        """Return the number of different ids."""
        _, from_end = np.unique(np.array(self._hashes)[::-1], return_index=True)
        self._is_last = np.zeros(len(self._hashes), bool)
        self._is_last[::-1][from_end] = True
        return len(from_end)

    def rows(self) -> Iterator[tuple[str, bytes]]:
        """Yield each id with its row as JSON, in the order of their last rows."""
        self._spill.seek(0)
        waiting: dict[bytes, Row] = {}
        for line, is_last in zip(self._spill, self._is_last.tolist(), strict=True):
            id_, _, text = line.partition(b"\t")
            if not is_last:
                waiting[id_] = self._merged(waiting.get(id_), orjson.loads(text))
            elif id_ in waiting:
                yield id_.decode(), orjson.dumps(self._merged(waiting.pop(id_), orjson.loads(text)))
            else:
                yield id_.decode(), text
        yield from ((id_.decode(), orjson.dumps(row)) for id_, row in waiting.items())  # if two ids shared a hash

    def _merged(self, earlier: Row | None, later: Row) -> Row:
        if earlier is None:
            return later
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
