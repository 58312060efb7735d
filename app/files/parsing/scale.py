"""Checks a file's ratings against the scale, and picks one for a store that has none."""

from collections import Counter

import polars as pl

from app.config import Scale
from app.files.formats.table import LINE
from app.files.parsing.report import LISTED, Fault, ReadReport, question
from app.store.ratings import USUAL_SCALES, off_scale

_MAX_SHARE_OUTSIDE = 0.01
_ZEROS_PER_LOW_RATING, _FEWEST_ZEROS = 3, 3  # with more, zero is not just the lowest rating
_RATING = pl.col("rating")
_COUNTED = {"-1": _RATING == -1, "0": _RATING == 0, "negative": _RATING < 0, "positive": _RATING > 0}
_COUNTED |= {"over 2": _RATING > 2, "over 20": _RATING > 20}  # the lowest fifth of ten points, and of a hundred


class ScaleCheck:
    """`unrated` is the option: without it, a value that seems to mean "not rated" raises a question."""

    def __init__(self, scale: Scale | None, unrated: str | None, report: ReadReport) -> None:
        self._given, self._report = scale, report
        self._rows = 0
        self._outside = dict.fromkeys([scale] if scale else USUAL_SCALES, 0)
        self._first: dict[Scale, list[Fault]] = {each: [] for each in self._outside}
        self._asks = not unrated
        self._counts: Counter[str] = Counter()

    def add(self, rows: pl.DataFrame) -> None:
        self._rows += len(rows)
        if self._asks:
            self._counts.update(rows.select(**{name: test.sum() for name, test in _COUNTED.items()}).row(0, named=True))
        for scale, first in self._first.items():
            outside = rows.select(LINE, "rating").filter(~pl.col("rating").is_between(*scale))
            self._outside[scale] += len(outside)
            for line, rating in outside.head(LISTED - len(first)).iter_rows():
                cell, _, cause = off_scale(rating, scale).partition(" ")
                first.append(Fault(line, "rating", cause, cell))
            if self._given and first and not self._report.skips_bad_rows:
                self._ask_about_unrated()
                self._report.reject(first)

    def finish(self) -> Scale:
        """Return the smallest scale that holds 99% of the rows, or else the one that holds most."""
        self._ask_about_unrated()
        allowed = max(_MAX_SHARE_OUTSIDE * self._rows, min(self._outside.values()))
        scale = next(scale for scale, outside in self._outside.items() if outside <= allowed)
        if first := self._first[scale]:
            self._report.reject(first, {("rating", first[0].cause): self._outside[scale]})
        self._report.rows -= self._outside[scale]
        if not self._given and self._rows:
            self._report.note(f"The rating scale is taken to be {scale}; NEXTPICK_RATING_SCALE sets another.")
        return scale

    def _ask_about_unrated(self) -> None:
        """Raise a question if -1 is the only negative rating, or zeros far outnumber the next lowest ratings."""
        counts = self._counts
        if not counts["over 2"] or counts["negative"] > counts["-1"]:  # thumbs, or a scale around zero
            return
        low = counts["positive"] - counts["over 20" if counts["over 20"] > counts["positive"] / 2 else "over 2"]
        if counts["-1"]:
            value, sign = -1, "it is the only rating below zero"
        elif counts["0"] >= _FEWEST_ZEROS and counts["0"] > _ZEROS_PER_LOW_RATING * low:
            value, sign = 0, f"the next lowest ratings are in only {low:,}"
        else:
            return
        if self._given and value < self._given.low and self._report.skips_bad_rows:  # they are left out anyway
            return
        raise question(
            f"column {self._report.column('rating')}: {value} is in {counts[str(value)]:,} rows, and {sign}."
            " Does it mean unrated?",
            "unrated",
            {str(value): "yes: leave those rows out", "none": "no: it is a rating"},
        )
