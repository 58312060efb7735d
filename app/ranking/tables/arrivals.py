"""The order in which the items arrived."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.data.arrays import Floats, Numbers, Stored, Times
from app.data.dataset import Dataset
from app.kernels.ranking.scenarios import DAY

_DOUBT = 5  # mean gaps between an item's users, by which it may have come before the first of them
_RECENT_SHARE, _MAX_RECENT = 0.1, 30 * DAY  # of the time that the data covers


@dataclass(frozen=True, eq=False)
class Arrivals(Stored, tag="Arrivals"):
    """The trained items, newest first. Any item with a higher number is newer than all of them."""

    newest_first: Numbers
    unmet: int  # how many of the first came after every item that someone has met
    recent: int  # how many of the first came lately, those included

    @classmethod
    def fit(cls, data: Dataset) -> Self:
        times = _arrival_times(data)
        dated = times[np.isfinite(times)]
        lately = min(_RECENT_SHARE * (data.newest - dated.min()), _MAX_RECENT) if len(dated) else 0
        unmet, recent = int(np.sum(times == np.inf)), int(np.sum(times > data.newest - lately))
        return cls((times.argsort(kind="stable")[::-1] + 1).astype(np.int32), unmet, max(unmet, recent))

    def newest(self, n: int, size: int) -> Numbers:
        """Return the `n` newest items of a catalogue of that size, newest first."""
        later = np.arange(size - 1, max(len(self.newest_first), size - 1 - n), -1, dtype=np.int32)
        items = np.concatenate([later, self.newest_first[: n - len(later)]])
        return items[items < size]

    def ranks(self, size: int) -> Floats:
        """Return each item's place, counted from 1 for the oldest."""
        trained = len(self.newest_first)
        ranks = np.arange(max(size, trained + 1), dtype=np.float32)
        ranks[self.newest_first] = np.arange(trained, 0, -1, dtype=np.float32)
        return ranks


def _arrival_times(data: Dataset) -> Times:
    """Estimate when each item from number 1 on arrived: −∞ if before all dates, and ∞ if after every item with users.

    Items are numbered in order of first mention, so each was there by the time that it or a later one was first met.
    But a catalogue may be loaded in any order, and so an item that users took up suddenly is dated by that.
    """
    first = np.full(data.n_items, np.inf)
    for items, times in (
        (data.ratings.columns, data.ratings.times),
        (data.log.columns, data.log.times),
        (data.visitors.items, data.visitors.times),
    ):
        np.minimum.at(first, items, np.fmax(np.minimum(times, data.newest), -np.inf))
    by_number = np.minimum.accumulate(first[::-1])[::-1]
    users = data.pairs.column_counts
    telling = (users > 1) & np.isfinite(first)
    taken_up = first[telling] - _DOUBT * (data.newest - first[telling]) / (users[telling] - 1)
    by_number[telling] = np.maximum(by_number[telling], taken_up)
    return by_number[1:]


NO_ARRIVALS = Arrivals(np.empty(0, np.int32), 0, 0)
