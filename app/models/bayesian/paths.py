"""One side's drifting biases while they are sampled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Floats
from app.data.sparse import Interactions, offsets_of
from app.kernels.bayesian.drift import Paths, find_knots
from app.kernels.linear.timeline import time_order


class BlockPaths(NamedTuple):
    """A block's paths on one grid, as `redraw_path` takes them."""

    knots: Array
    gaps: Array
    values: Floats
    total: Floats  # of the kept samples of values[1:]


class SampledPaths:
    """The current paths and their running totals, laid out as the fitted model holds them to spare a copy."""

    def __init__(self, ratings: Interactions, blocks: Sequence[slice], widths: Array) -> None:
        self.block_paths: list[list[BlockPaths]] = [[] for _ in blocks]
        room, used = len(widths) * len(ratings), 0  # pages that are never written cost nothing
        cells, totals = np.empty(room, np.int32), np.zeros(room, np.float32)
        indptrs = np.empty((len(widths), ratings.n_rows + 1), np.int64)
        timelines = [_timeline(ratings, rows) for rows in blocks] if len(widths) else []
        for width, indptr in zip(widths, indptrs, strict=True):
            for rows, timeline, block_paths in zip(blocks, timelines, self.block_paths, strict=True):
                knots, offsets, own, gaps = find_knots(*timeline, width, rows.stop - rows.start)
                span = slice(used, used + len(own) - 1)
                indptr[rows.start : rows.stop + 1], cells[span], used = used + offsets - 1, own[1:], span.stop
                block_paths.append(BlockPaths(knots, gaps, np.zeros(len(own), np.float32), totals[span]))
        self.knot_counts = indptrs[:, -1] - indptrs[:, 0]
        self._totals = widths, indptrs, cells[:used], totals[:used]

    def mean(self, kept: int) -> Paths:
        """Return the mean paths. They overwrite the totals, so no sample can be added afterwards."""
        totals = self._totals[-1]
        totals /= np.float32(kept)
        return self._totals


def _timeline(ratings: Interactions, rows: slice) -> tuple[Array, Array, Array]:
    """Those rows' ratings: their order by row and then time, their rows counted from the first, and their times."""
    counts, times = ratings.row_counts[rows], ratings.times[ratings.indptr[rows.start] : ratings.indptr[rows.stop]]
    owners = np.arange(len(counts), dtype=np.int32).repeat(counts)
    return time_order(offsets_of(counts), times), owners, times
