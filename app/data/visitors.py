"""One-event visitors. They count for popularity, but one event links no items, so models are fitted without them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers, Stored, Times
from app.data.event_log import EventLog

MIN_VISITORS = 1000
"""Fewer cost so little that they keep their rows, which lets a new store learn from all that it has."""


@dataclass(frozen=True, eq=False)
class Visitors(Stored, tag="Visitors"):
    """Each visitor's one event, as a vote."""

    numbers: Numbers  # of the users, ascending
    items: Numbers
    values: Floats  # above 0 for a like, and below 0 for a dislike
    times: Times
    bought: Mask

    def __len__(self) -> int:
        return len(self.numbers)

    @classmethod
    def of(cls, log: EventLog, users: Mask) -> Self:
        """Take the one event of each of those rows of the log, unless its type is ignored."""
        numbers = np.flatnonzero(users).astype(np.int32)
        places = log.indptr[numbers]
        values, bought = log.type_values[log.codes[places]], log.purchase_types[log.codes[places]]
        return cls(numbers, log.columns[places], values, log.times[places], bought).select(values != 0)

    def select(self, chosen: Array) -> Self:
        """Return those that a mask marks, or those at some ascending places."""
        return type(self)(self.numbers[chosen], *(each[chosen] for each in self.votes))

    @property
    def votes(self) -> tuple[Array, ...]:
        return self.items, self.values, self.times, self.bought


NO_VISITORS = Visitors(
    np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0), np.empty(0, bool)
)
