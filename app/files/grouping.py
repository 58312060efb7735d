"""Brings each user's rows together, in bounded memory.

The store keeps rows in order of user. Arriving that way they fill its pages one after another; arriving in order
of time, each would rewrite a page of its own, and a large import would slow down as it went.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

import polars as pl

HELD_ROWS = 500_000

_BUCKETS = 256


class ByUser:
    def __init__(self, spill: IO[bytes]) -> None:
        self._spill = spill
        self._held: list[pl.DataFrame] = []
        self._spilt: dict[int, list[tuple[int, int]]] = defaultdict(list)  # where each bucket's pieces lie

    def add(self, rows: pl.DataFrame) -> None:
        self._held.append(rows)
        if sum(map(len, self._held)) >= HELD_ROWS:
            self._write_out()

    def groups(self) -> Iterator[tuple[pl.DataFrame, bool]]:
        """Frames that keep each user's rows in the file's order, and whether the next goes on with the same users."""
        if self._spilt:
            self._write_out()
        for _, places in sorted(self._spilt.items()):
            for number, (start, size) in enumerate(places, 1):
                self._spill.seek(start)
                self._held.append(pl.read_ipc_stream(self._spill.read(size)))
                if sum(map(len, self._held)) >= HELD_ROWS:
                    yield self._take(), number < len(places)
        if self._held:
            yield self._take(), False

    def _take(self) -> pl.DataFrame:
        rows, self._held = pl.concat(self._held, rechunk=True), []
        positions = rows.select("user_id").with_row_index().group_by("user_id", maintain_order=True).all()
        return rows[positions["index"].explode()]

    def _write_out(self) -> None:
        if not self._held:
            return
        rows, self._held = pl.concat(self._held, rechunk=True), []
        rows = rows.with_columns(bucket=pl.col("user_id").hash() % _BUCKETS)
        for (bucket,), piece in rows.partition_by("bucket", as_dict=True, include_key=False).items():
            # The oldest level has plain strings: the newer would write each piece with the whole frame's text.
            piece.write_ipc_stream(buffer := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
            self._spilt[bucket].append((self._spill.tell(), self._spill.write(buffer.getbuffer())))
