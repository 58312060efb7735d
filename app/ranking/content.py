"""What the catalogue says about each item, in a form that ranks: its categories, and its terms weighted by rarity."""

from array import array
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np
import orjson

from app.data.arrays import Array, Floats, Mask, Numbers
from app.data.ragged import Ragged
from app.kernels.ranking.terms import LABELS, TERMS, cosines, holding, split_terms

_LABEL_WEIGHT = 2  # a category was chosen to describe the item, and a word may be there by chance
_KEPT_MASKS, _KEPT_COMBINATIONS = 16, 2048


class Content:
    """Changed on one thread; others may read it meanwhile."""

    def __init__(self) -> None:
        self.categories, self.terms = Ragged(np.uint32), Ragged(np.uint16)
        self.revision = 0
        """Grows when an item's terms change."""
        self._codes: dict[str, int] = {}
        self._packed = lru_cache(_KEPT_COMBINATIONS)(self._pack)
        self._masks: dict[frozenset[str], Mask] = {}
        self._holders = np.zeros(TERMS, np.int32)
        self._squares = -1, np.empty(0, np.float32)

    def reserve(self, size: int) -> None:
        self.categories.reserve(size)
        self.terms.reserve(size)
        self._masks.clear()

    def put(
        self,
        items: Array,
        categories: Sequence[str],
        attributes: Sequence[str],
        titles: Sequence[str],
        texts: Sequence[str],
    ) -> None:
        """Categories and attributes are compact JSON. Whatever an item lacks is empty text."""
        if self.categories.put(items, list(map(self._packed, categories))):
            self._masks.clear()
        text = "\0".join(chain(chain.from_iterable(zip(categories, attributes, titles, texts, strict=True)), [""]))
        rows = [b""] * len(items)
        if len(text) > 4 * len(items):
            terms, stops = split_terms(np.frombuffer(text.lower().encode(), np.uint8), len(items))
            flat = terms.tobytes()
            rows = [flat[start:stop] for start, stop in pairwise([0, *(stops * terms.itemsize).tolist()])]
        if turnover := self.terms.put(items, rows):
            np.subtract.at(self._holders, turnover.removed, np.int32(1))
            np.add.at(self._holders, turnover.added, np.int32(1))
            self.revision += 1

    def _pack(self, categories: str) -> bytes:
        names = dict.fromkeys(orjson.loads(categories or "[]"))
        return array("I", (self._codes.setdefault(name, len(self._codes)) for name in names)).tobytes()

    def in_categories(self, names: Collection[str], size: int) -> Mask:
        """The items in any of those categories. The caller must not change the array."""
        key = frozenset(names)
        if (mask := self._masks.pop(key, None)) is None:
            wanted = np.array(sorted(self._codes[name] for name in key if name in self._codes), np.uint32)
            mask = holding(self.categories.arrays, wanted, size)
            if len(self._masks) == _KEPT_MASKS:
                del self._masks[next(iter(self._masks))]
        self._masks[key] = mask
        return mask

    @property
    def squares(self) -> Floats:
        """The square of each term's weight."""
        if self._squares[0] != (revision := self.revision):
            weights = rarity(self._holders, self.terms.filled)
            weights[:LABELS] *= _LABEL_WEIGHT
            weights[self._holders < 2] /= 2  # it can match nothing, and should not drown the terms that can
            self._squares = revision, weights * weights
        return self._squares[1]

    def likeness(self, items: Numbers, weights: Floats, wanted: Mask) -> Floats:
        """For each item that is `wanted`, the weighted sum of its cosines with `items`."""
        rows = self.terms.arrays
        return cosines(rows, rows, self.squares, items, weights, wanted)

    def cosines_between(self, items: Numbers, others: Numbers) -> Floats:
        """A row for each of `items`, and a column for each of `others`."""
        (spans, terms), squares = self.terms.arrays, self.squares
        columns, every, one = (spans[others], terms), np.ones(len(others), bool), np.ones(1, np.float32)
        return np.stack([cosines(columns, (spans, terms), squares, item, one, every) for item in items[:, None]])


def rarity(holders: Array, population: int) -> Floats:
    """Inverse document frequency."""
    return np.log((population + 1) / np.maximum(holders, 1), dtype=np.float32)
