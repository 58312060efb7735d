"""Checks a file's ratings against the scale, and picks one for a store that has none."""

import polars as pl

from app.config import Scale
from app.files.formats.table import LINE
from app.files.options import BadRow
from app.files.parsing.report import LISTED, ReadReport
from app.store.ratings import USUAL_SCALES, off_scale

_MAX_SHARE_OUTSIDE = 0.01


class ScaleCheck:
    def __init__(self, scale: Scale | None, report: ReadReport) -> None:
        self._given, self._report = scale, report
        self._rows = 0
        self._outside = dict.fromkeys([scale] if scale else USUAL_SCALES, 0)
        self._first: dict[Scale, list[BadRow]] = {each: [] for each in self._outside}

    def add(self, rows: pl.DataFrame) -> None:
        self._rows += len(rows)
        for scale, first in self._first.items():
            outside = rows.select(LINE, "rating").filter(~pl.col("rating").is_between(*scale))
            self._outside[scale] += len(outside)
            for line, rating in outside.head(LISTED - len(first)).iter_rows():
                first.append(BadRow(line=line, column="rating", cause=off_scale(rating, scale)))
            if self._given and first and not self._report.skips_bad_rows:
                self._report.reject(first)

    def finish(self) -> Scale:
        """Return the smallest scale that holds 99% of the rows, or else the one that holds most."""
        allowed = max(_MAX_SHARE_OUTSIDE * self._rows, min(self._outside.values()))
        scale = next(scale for scale, outside in self._outside.items() if outside <= allowed)
        self._report.reject(self._first[scale], self._outside[scale])
        self._report.rows -= self._outside[scale]
        if not self._given and self._rows:
            self._report.note(f"The rating scale is taken to be {scale}; NEXTPICK_RATING_SCALE sets another.")
        return scale
