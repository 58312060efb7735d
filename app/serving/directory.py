"""Every user's number, and when each last changed."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from app.data.arrays import Mask, Numbers, Offsets
from app.data.dataset import UNKNOWN
from app.data.ragged import grown
from app.ranking.id_index import IdIndex
from app.store.feeds.changes import UserChange


class Directory:
    """The arrays are by number, and may be longer than there are users."""

    def __init__(self) -> None:
        self.changed: Offsets = np.zeros(1, np.int64)
        self.erased: Mask = np.zeros(1, bool)
        self._index = IdIndex()

    def find(self, user_id: str) -> int:
        number = self._index.find(user_id)
        return UNKNOWN if self.erased[number] else number

    def find_all(self, user_ids: Sequence[str]) -> Numbers:
        numbers = self._index.find_all(user_ids)
        numbers[self.erased[numbers]] = UNKNOWN
        return numbers

    def apply(self, changes: Sequence[UserChange]) -> list[int]:
        """Returns the numbers of the users who were erased."""
        size = max(map(itemgetter(1), changes)) + 1
        self.changed, self.erased = grown(self.changed, size), grown(self.erased, size)
        held = self.changed.data
        ids, numbers, erased = [], [], []
        for changed, number, user_id in changes:
            if user_id is None:
                erased.append(number)
                self.erased[number] = True
            elif not held[number]:
                ids.append(user_id.encode())
                numbers.append(number)
            held[number] = changed
        self._index.add(ids, numbers)
        return erased
