"""How much each item has been liked lately, over spans from an hour to a year."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers, Stored
from app.data.dataset import Dataset
from app.data.votes import Votes, all_votes
from app.kernels.ranking import features, user_features
from app.kernels.ranking.activity import ALL, DISLIKES, LIKES, SALES, add_votes, vote_changes
from app.kernels.ranking.selection import BLOCK

VISIT_GAP = user_features.VISIT_GAP
_HOUR, _DAY = 3600.0, 86_400.0
COUNTS = {
    "likes_1h": (LIKES, _HOUR),
    "likes_6h": (LIKES, 6 * _HOUR),
    "likes_1d": (LIKES, _DAY),
    "likes_5d": (LIKES, 5 * _DAY),
    "likes_30d": (LIKES, 30 * _DAY),
    "likes_1y": (LIKES, 365 * _DAY),
    "likes": (LIKES, math.inf),
    "dislikes": (DISLIKES, math.inf),
    "dislikes_5d": (DISLIKES, 5 * _DAY),
    "votes": (ALL, math.inf),
    "votes_5d": (ALL, 5 * _DAY),
    "sales": (SALES, math.inf),
}
"""Each row of counts: the votes that it takes in, and the half-life with which they fade."""

RANKER_COUNTS = tuple(COUNTS)[:-1]  # the first rows, which are among the ranker's features
LIKE_COUNTS = tuple(name for name, (kind, _) in COUNTS.items() if kind == LIKES)
ROW = {name: row for row, name in enumerate(COUNTS)}
HALF_LIVES = np.array([half_life for _, half_life in COUNTS.values()])
_ROWS = np.array([kind for kind, _ in COUNTS.values()]), HALF_LIVES
_VOTES_AT_ONCE = 1_000_000
_MAX_LEAD = 500 * _HOUR  # of `now` over the origin: 2^500 is still far from overflow


@dataclass(frozen=True, eq=False)
class TrainedCounts(Stored, tag="TrainedCounts"):
    """The counts as they stood when a version's data was read."""

    counts: Array
    now: float  # NaN if nothing was dated

    @classmethod
    def of(cls, data: Dataset) -> Self:
        counts, (items, values, times, bought) = np.zeros((len(COUNTS), data.n_items)), all_votes(data)
        peaks = _peaks(counts)
        for first in range(0, len(items), _VOTES_AT_ONCE):
            some = slice(first, first + _VOTES_AT_ONCE)
            votes = np.array([items[some], values[some], np.minimum(times[some], data.newest), bought[some]])
            add_votes(counts, peaks, _ROWS, data.newest, votes, 1.0)
        return cls(counts, data.newest)

    @cached_property
    def peaks(self) -> Array:
        return _peaks(self.counts)


def _peaks(counts: Array) -> Array:
    """Return the highest count in each block of items."""
    return np.maximum.reduceat(counts, np.arange(0, counts.shape[1], BLOCK), axis=1)


class ItemActivity:
    """A version's counts, with the votes that have been added or taken back since.

    A count is kept as of `origin`, so time can pass without touching it. One thread changes it, and others may read.
    """

    def __init__(self, trained: TrainedCounts) -> None:
        self._trained = trained
        self.counts, self.origin, self.now = trained.counts, trained.now, trained.now
        self.peaks = trained.peaks
        self.fading: Array = np.ones(len(COUNTS))
        """What turns each row of `counts` into its present value."""

    def advance(self, now: float) -> None:
        """Set the present time. It must not go far back, since counts that have faded to nothing cannot return."""
        if math.isnan(self.origin):
            self.origin = now
        elif now - self.origin > _MAX_LEAD:
            self.counts, self.origin = self.counts * np.exp2((self.origin - now) / HALF_LIVES)[:, None], now
            self.peaks = _peaks(self.counts)
        self.now, self.fading = now, np.exp2((0 if math.isnan(now) else self.origin - now) / HALF_LIVES)

    def add(self, votes: Array, sign: float = 1.0) -> None:
        """Count votes, given as `add_votes` takes them, with times up to `now`. A sign of −1 takes them back."""
        if not votes.shape[1]:
            return
        held, size = self.counts.shape[1], int(votes[0].max()) + 1
        if size > held or self.counts is self._trained.counts:
            counts = np.zeros((len(COUNTS), max(size, held) + held // 16 + 64))
            counts[:, :held] = self.counts
            self.counts, self.peaks = counts, _peaks(counts)
        add_votes(self.counts, self.peaks, _ROWS, self.origin, np.ascontiguousarray(votes), sign)

    def likes_now_and_trained(self) -> tuple[Array, Array]:
        return self.counts[ROW["likes"]], self._trained.counts[ROW["likes"]]

    def most_liked(self, count: str, eligible: Mask, n: int) -> Numbers:
        """Return the eligible items that are highest by one of COUNTS, leaving out those with none."""
        rows = np.array([ROW[count]])
        return features.add_trending(self.counts, self.peaks, rows, n, eligible, np.empty(0, np.int32))

    def with_new_votes(self, trained_scores: Floats, size: int) -> Floats:
        """Return popularity scores for `size` items: those of training, plus the likes less the dislikes since."""
        scores = np.zeros(max(size, len(trained_scores)), np.float32)
        scores[: len(trained_scores)] = trained_scores
        if (counts := self.counts) is not self._trained.counts:
            for sign, held in ((1, counts), (-1, self._trained.counts)):
                net = held[ROW["likes"], : len(scores)] - held[ROW["dislikes"], : len(scores)]
                scores[: len(net)] += sign * net
        return scores


def changed_votes(before: Votes, after: Votes, row: int) -> tuple[Array, Array]:
    """Return the votes that one row has lost, and those that it has gained, in the form that `ItemActivity` takes."""
    return vote_changes(before[:], after[:], row)
