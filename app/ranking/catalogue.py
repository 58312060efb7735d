"""The items as they are now, by number, in arrays."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, Self

import numpy as np

from app.data.arrays import Mask
from app.data.dataset import UNKNOWN
from app.data.list_attributes import list_attributes
from app.data.ragged import Ragged, grown
from app.ranking.column import AttributeColumn
from app.ranking.content import Content
from app.ranking.id_index import IdIndex

_BLANK = frozenset({"", "[]", "{}"})


class Catalogue:
    """Ids, titles, availability and descriptions, by item number. The masks may be longer than `size`."""

    def __init__(self) -> None:
        self.size = 1
        self.index = IdIndex()
        self.ids, self.titles = Ragged(np.uint8), Ragged(np.uint8)
        self.listed: Mask = np.zeros(1, bool)  # available and not deleted
        self.deleted: Mask = np.zeros(1, bool)
        self.described: Mask = np.zeros(1, bool)  # has a title, text, category, attribute or embedding
        self.content = Content()
        self.columns: dict[str, AttributeColumn] = {}
        """The attributes that filters have lately asked about."""

    @classmethod
    def of(cls, pages: Iterable[Sequence[tuple[Any, ...]]]) -> Self:
        catalogue = cls()
        for page in pages:
            catalogue.apply(page)
        return catalogue

    @classmethod
    def blank(cls, size: int) -> Self:
        """Return a catalogue of that many numbers, all available and with no ids or descriptions."""
        catalogue = cls()
        catalogue._reserve(size)
        catalogue.listed[1:size] = True
        return catalogue

    def apply(self, changes: Sequence[tuple[Any, ...]]) -> None:
        """Take in items as the store's change log gives them."""
        _, numbers, ids, available, deleted, categories, attributes, titles, texts, embeddings = zip(
            *changes, strict=True
        )
        if (size := max(numbers) + 1) > self.size:
            self._reserve(size)
        rows, encoded = np.array(numbers), list(map(str.encode, ids))
        new = self.ids.arrays[0][rows, 1] == self.ids.arrays[0][rows, 0]
        if not all(ids):
            self._forget([number for number, id_ in zip(numbers, ids, strict=True) if not id_])
        if new.any():
            encoded = list(compress(encoded, new.tolist()))
            self.ids.put(rows[new], encoded)
            self.index.add(encoded, rows[new].tolist())
        self.titles.put(rows, list(map(str.encode, titles)))
        self.deleted[rows] = deleted
        self.listed[rows] = np.array(available, bool) & ~self.deleted[rows]
        descriptions = zip(categories, attributes, titles, texts, embeddings, strict=True)
        self.described[rows] = [not _BLANK.issuperset(fields) for fields in descriptions]
        self.content.put(rows, categories, attributes, titles, texts, embeddings)
        if self.columns:
            described = list(map(list_attributes, attributes, categories))
            for name, column in self.columns.items():
                column.put(numbers, [each.get(name) for each in described])

    def among(self, ids: Sequence[str]) -> Mask:
        """Mark the items that have those ids."""
        found = np.zeros(self.size, bool)
        found.put(self.index.find_all(ids), True)
        return found

    def _forget(self, numbers: list[int]) -> None:
        """Make the ids of removed items unknown again, unless a new item has taken one."""
        for number, id_ in zip(numbers, self.ids.texts(numbers), strict=True):
            if self.index.find(id_) == number:
                self.index.add([id_.encode()], [UNKNOWN])

    def _reserve(self, size: int) -> None:
        self.listed, self.deleted = grown(self.listed, size), grown(self.deleted, size)
        self.described = grown(self.described, size)
        parts: list[Ragged | Content | AttributeColumn] = [self.ids, self.titles, self.content, *self.columns.values()]
        for part in parts:
            part.reserve(size)
        self.size = size
