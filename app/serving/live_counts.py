"""Keeps one version's item activity equal to what the store holds now.

The counts are those of training, plus the difference between each changed user's votes now and then. Nothing else
goes in, so deletes, undos, merges and restarts need no cases of their own, and all replicas agree.
"""

import heapq
import logging
import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from app.data.arrays import Array
from app.data.clock import LATEST_USERS, newest_time
from app.data.dataset import Dataset
from app.data.votes import Votes, votes_of, votes_of_users
from app.ranking.activity import ItemActivity, changed_votes
from app.ranking.model_set import ModelSet

_MAX_BYTES, _BYTES_PER_USER = 48 << 20, 450
_MAX_SETBACK = 10 * 3600  # seconds that the clock may go back before the counts are made again

log = logging.getLogger("nextpick.serving")


class _Change(NamedTuple):
    """How one user's votes differ from those of training."""

    lost: Array
    gained: Array
    latest: float  # the time of the latest vote gained, or −∞
    counted_at: float  # the clock when they were counted: a vote that lay ahead of it was counted as of then

    @property
    def size(self) -> int:
        return _BYTES_PER_USER + self.lost.nbytes + self.gained.nbytes


class LiveCounts:
    def __init__(self, model_set: ModelSet) -> None:
        self.activity = ItemActivity(model_set.trained_counts)
        self.full = False
        """Whether so much has changed since training that further users are not counted."""
        self._model_set, self._trained_now = model_set, self.activity.now
        self._changes: dict[int, _Change] = {}
        self._bytes = 0
        self._latest_users: list[int] = []  # those who set the clock

    def update(self, users: list[int], histories: Dataset, ignored: Collection[int]) -> None:
        """Count those users as the rows of `histories` show them. `ignored` names the rows that count for nothing."""
        trained, numbers = self._model_set.data, np.array(users)
        before = votes_of_users(trained, numbers)
        before, after = before._replace(times=np.minimum(before.times, trained.newest)), votes_of(histories)
        too_busy = histories.pairs.row_counts > trained.max_user_items
        nothing = Votes(np.zeros_like(after.indptr), *after[1:])
        changed = {}
        for row, user in enumerate(users):
            if user in self._changes or not self.full:
                lost, gained = changed_votes(before, nothing if row in ignored or too_busy[row] else after, row)
                changed[user] = _Change(lost, gained, np.fmax.reduce(gained[2], initial=-np.inf), math.nan)
        # Those whose votes were ahead of the clock are counted again, since it may move.
        ahead = {user: held for user in self._latest_users if (held := self._changes[user]).latest > held.counted_at}
        self._replace(ahead | changed)
        if self._bytes > _MAX_BYTES and not self.full:
            self.full = True
            log.warning("so much has changed that further users count for others' lists only from the next retrain")

    def _replace(self, changed: dict[int, _Change]) -> None:
        went_back = any(
            changed[user].latest < self._changes[user].latest for user in changed.keys() & self._latest_users
        )
        former = [self._changes[user] for user in changed if user in self._changes]
        self._count(former, -1.0)
        self._changes |= changed
        self._bytes += sum(change.size for change in changed.values()) - sum(change.size for change in former)
        contenders = self._changes.keys() if went_back else changed.keys() | self._latest_users
        self._latest_users = heapq.nlargest(LATEST_USERS, contenders, key=lambda user: self._changes[user].latest)

        latest = [time for user in self._latest_users if (time := self._changes[user].latest) > -np.inf]
        now = float(np.fmax(newest_time(np.array(latest + [self._trained_now] * LATEST_USERS)), self._trained_now))
        if now < self.activity.now - _MAX_SETBACK:
            self.activity, changed = ItemActivity(self._model_set.trained_counts), self._changes
        self.activity.advance(now)
        counted = {user: change._replace(counted_at=now) for user, change in changed.items()}
        self._changes |= counted
        self._count(counted.values(), 1.0)

    def _count(self, changes: Collection[_Change], sign: float) -> None:
        if not changes:
            return
        lost = np.concatenate([change.lost for change in changes], axis=1)
        gained = np.concatenate([change.gained for change in changes], axis=1)
        counted_at = np.array([change.counted_at for change in changes])
        gained[2] = np.minimum(gained[2], counted_at.repeat([change.gained.shape[1] for change in changes]))
        # Additions come first, since a count stops at zero.
        more, fewer = (gained, lost) if sign > 0 else (lost, gained)
        self.activity.add(more)
        self.activity.add(fewer, -1.0)
