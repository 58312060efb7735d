"""The items as they are now, by number."""

from collections.abc import Sequence

import numpy as np

from app.data.arrays import Mask
from app.store.changes import ItemChange


class Catalogue:
    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.ids = [""]
        self.titles: list[str | None] = [None]
        self.listed: Mask = np.zeros(1, bool)

    def apply(self, changes: Sequence[ItemChange]) -> None:
        if not changes:
            return
        growth = max(0, max(change.number for change in changes) + 1 - len(self.ids))
        self.ids += [""] * growth
        self.titles += [None] * growth
        self.listed = np.pad(self.listed, (0, growth))
        for number, item_id, title, listed in changes:
            self.numbers[item_id] = number
            self.ids[number], self.titles[number], self.listed[number] = item_id, title, listed
