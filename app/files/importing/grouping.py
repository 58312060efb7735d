"""Brings each user's rows together, in bounded memory.

The store keeps rows in order of user. Arriving that way they fill its pages one after another; arriving in order
of time, each would rewrite a page of its own, and a large import would slow down as it went.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import IO

import polars as pl

HELD_ROWS, _HELD_BYTES = 400_000, 16 << 20  # long ids reach the second first

_BUCKETS = 256
_ORDERS = pl.col("user_id"), pl.col("user_id").str.pad_start(20)  # as text, and as numbers


class ByUser:
    """Groups rows by user, in buckets on disk that each hold all the rows of their users.

    A bucket is a stretch of the file for as long as that is sorted by user, and else those of one hash.
    """

    def __init__(self, spill: IO[bytes]) -> None:
        self._spill = spill
        self._held: list[pl.DataFrame] = []
        self._bytes = 0.0  # of those
        self._spilt: dict[int, list[tuple[int, int]]] = defaultdict(list)  # where each bucket's pieces lie
        self._orders = list(_ORDERS)  # those that the file has kept so far
        self._last = pl.Series("user_id", dtype=pl.String)
        self._stretch = 0

    def add(self, rows: pl.DataFrame) -> None:
        if self._orders and not self._stays_sorted(rows):
            earlier, held = [place for places in self._spilt.values() for place in places], self._held
            self._spilt, self._held, self._bytes = defaultdict(list), [], 0
            for frame in chain(map(self._read, earlier), held):
                self.add(frame)
        self._hold(rows)
        if self._is_full():
            self._write_out()

    def groups(self) -> Iterator[tuple[pl.DataFrame, bool]]:
        """Yield frames with each user's rows in the file's order, and whether the next goes on with the same users."""
        if self._spilt and self._held:
            self._write_out(last=True)
        for _, places in sorted(self._spilt.items()):
            for number, place in enumerate(places, 1):
                self._hold(self._read(place))
                if self._is_full() or (self._orders and number == len(places)):
                    yield self._grouped(), number < len(places)
        if self._held:
            yield self._grouped(), False

    def _stays_sorted(self, rows: pl.DataFrame) -> bool:
        ids = pl.concat([self._last, rows["user_id"].rle().struct.field("value").alias("user_id")]).to_frame()
        self._orders = [order for order in self._orders if ids.select(order).to_series().is_sorted()]
        self._last = ids["user_id"].tail(1)
        return bool(self._orders)

    def _hold(self, rows: pl.DataFrame) -> None:
        self._held.append(rows)
        self._bytes += rows.estimated_size()

    def _is_full(self) -> bool:
        return self._bytes >= _HELD_BYTES or sum(map(len, self._held)) >= HELD_ROWS

    def _take(self) -> pl.DataFrame:
        rows, self._held, self._bytes = pl.concat(self._held, rechunk=not self._orders), [], 0
        return rows

    def _grouped(self) -> pl.DataFrame:
        rows = self._take()
        if self._orders:
            return rows
        positions = rows.select("user_id").with_row_index().group_by("user_id", maintain_order=True).all()
        return rows[positions["index"].explode()]

    def _write_out(self, last: bool = False) -> None:
        rows = self._take()
        if not self._orders:
            rows = rows.with_columns(bucket=pl.col("user_id").hash() % _BUCKETS)
            for (bucket,), piece in rows.partition_by("bucket", as_dict=True, include_key=False).items():
                self._write(bucket, piece)
        elif not last and (end := (rows["user_id"] == self._last).arg_max()):
            self._write(self._stretch, rows[:end])
            self._hold(rows[end:])  # the last user may have more
            self._stretch += 1
        else:
            self._write(self._stretch, rows)

    def _write(self, bucket: int, piece: pl.DataFrame) -> None:
        # The oldest level has plain strings: the newer would write each piece with the whole frame's text.
        piece.write_ipc_stream(buffer := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
        self._spilt[bucket].append((self._spill.seek(0, io.SEEK_END), self._spill.write(buffer.getbuffer())))

    def _read(self, place: tuple[int, int]) -> pl.DataFrame:
        self._spill.seek(place[0])
        return pl.read_ipc_stream(self._spill.read(place[1]))
