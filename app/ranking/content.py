"""What the catalogue says about each item, in a form that ranks: its categories, its terms and its embedding."""

from array import array
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
import orjson

from app.data.arrays import Array, Floats, Mask, Numbers, quantised
from app.data.ragged import Ragged, grown
from app.kernels.ranking.terms import TERMS, WEIGHT_BITS, cosines, embedding_cosines, holding, overlaps, split_terms
from app.models.text.tokens import normalise

_KEPT_MASKS, _KEPT_COMBINATIONS = 16, 2048
_SPLIT_AT_ONCE = 500  # items; long texts take several times their size on the way


class Category(NamedTuple):
    code: int
    share: float  # of the items that have a category


class Content:
    """The items' descriptions, by number. It is changed on one thread, and others may read it meanwhile."""

    def __init__(self) -> None:
        self.categories, self.terms, self.embeddings = Ragged(np.uint32), Ragged(np.uint32), Ragged(np.int8)
        self.checksums: Array = np.zeros(1, np.uint32)
        """Of each item's terms and embedding; 0 if it has neither."""
        self.revision = 0
        """Grows when a checksum changes."""
        self._codes: dict[str, int] = {}
        self._category_sizes: Array = np.zeros(1, np.int32)  # by code
        self._packed = lru_cache(_KEPT_COMBINATIONS)(self._pack)
        self._masks: dict[frozenset[str], Mask] = {}
        self._holders = np.zeros(TERMS, np.int32)
        self._rarity = -1, np.empty(0, np.float32)

    @property
    def any_described(self) -> bool:
        return bool(self.terms.filled or self.embeddings.filled)

    def reserve(self, size: int) -> None:
        for rows in (self.categories, self.terms, self.embeddings):
            rows.reserve(size)
        self.checksums = grown(self.checksums, size)
        self._masks.clear()

    def put(
        self,
        items: Array,
        categories: Sequence[str],
        attributes: Sequence[str],
        titles: Sequence[str],
        texts: Sequence[str],
        embeddings: Sequence[str] = (),
    ) -> None:
        """Replace those items' descriptions. All but titles and texts are JSON, and what an item lacks is empty."""
        if turnover := self.categories.put(items, list(map(self._packed, categories))):
            self._masks.clear()
            self._category_sizes = grown(self._category_sizes, len(self._codes))
            np.subtract.at(self._category_sizes, turnover.removed, np.int32(1))
            np.add.at(self._category_sizes, turnover.added, np.int32(1))
        labels, terms = list(map(_labels, categories, attributes)), []
        for first in range(0, len(items), _SPLIT_AT_ONCE):
            terms += _terms(*(field[first : first + _SPLIT_AT_ONCE] for field in (labels, titles, texts)))
        if turnover := self.terms.put(items, terms):
            np.subtract.at(self._holders, turnover.removed >> WEIGHT_BITS, np.int32(1))
            np.add.at(self._holders, turnover.added >> WEIGHT_BITS, np.int32(1))
        vectors = [_embedding_bytes(each) if each else b"" for each in embeddings] or [b""] * len(items)
        if self.embeddings.put(items, vectors) or turnover:
            self.checksums[items] = list(map(crc32, terms, map(crc32, vectors)))
            self.revision += 1

    def _pack(self, categories: str) -> bytes:
        names = dict.fromkeys(orjson.loads(categories or "[]"))
        return array("I", (self._codes.setdefault(name, len(self._codes)) for name in names)).tobytes()

    def has_category(self, name: str) -> bool:
        return name in self._codes and bool(self._category_sizes[self._codes[name]])

    def in_categories(self, names: Collection[str], size: int) -> Mask:
        """Mark the items in any of those categories. The caller must not change the array."""
        key = frozenset(names)
        if (mask := self._masks.pop(key, None)) is None:
            wanted = np.array(sorted(self._codes[name] for name in key if name in self._codes), np.uint32)
            mask = holding(self.categories.arrays, wanted, size)
            if len(self._masks) == _KEPT_MASKS:
                del self._masks[next(iter(self._masks))]
        self._masks[key] = mask
        return mask

    def rarest_shared_category(self, items: Numbers) -> Category | None:
        """Return the smallest of the categories that all of the items are in."""
        (spans, cells), sizes = self.categories.arrays, self._category_sizes
        shared = None
        for start, stop in spans[items].tolist():
            codes = set(cells[start:stop].tolist())
            if not (shared := codes if shared is None else shared & codes):
                break
        if not shared:
            return None
        size, code = min((int(sizes.take(code, mode="clip")), code) for code in shared)
        return Category(code, size / max(self.categories.filled, 1))

    def have_category(self, items: Numbers, code: int) -> Mask:
        spans, cells = self.categories.arrays
        return holding((spans[items], cells), np.array([code], np.uint32), len(items))

    def category_overlaps(self, item: int, others: Numbers) -> Floats:
        """Return the share of categories that each of `others` has in common with the item; 1 if either has none."""
        return overlaps(self.categories.arrays, item, others)

    @property
    def rarity(self) -> Floats:
        """Each term's weight in today's catalogue."""
        if self._rarity[0] != (revision := self.revision):
            weights = rarity(self._holders, self.terms.filled)
            weights[self._holders < 2] /= 2  # it can match nothing, and should not drown the terms that can
            self._rarity = revision, weights
        return self._rarity[1]

    def embedding(self, item: int) -> Floats:
        """Return the item's embedding, of length 1. It is empty if there is none."""
        spans, cells = self.embeddings.arrays
        vector = cells[spans[item, 0] : spans[item, 1]].astype(np.float32)
        return vector / np.float32(np.sqrt(vector @ vector + 1e-12))

    def likeness(self, items: Numbers, weights: Floats, wanted: Mask) -> Floats:
        """For each item that is `wanted`, return the weighted sum of its cosines with `items`."""
        return self._likeness(items, weights, slice(None), wanted)

    def cosines_between(self, items: Numbers, others: Numbers) -> Floats:
        """Return a row for each of `items`, with a column for each of `others`."""
        every, one = np.ones(len(others), bool), np.ones(1, np.float32)
        return np.stack([self._likeness(item, one, others, every) for item in items[:, None]])

    def _likeness(self, items: Numbers, weights: Floats, among: Numbers | slice, wanted: Mask) -> Floats:
        """Where both sides have embeddings, a cosine is the mean of the terms' and the embeddings'."""
        spans, cells = self.terms.arrays
        found = cosines((spans[among], cells), (spans, cells), self.rarity, items, weights, wanted)
        vectors = list(map(self.embedding, items.tolist())) if self.embeddings.filled else []
        if width := max(map(len, vectors), default=0):
            profile = weights @ np.array([each if len(each) == width else np.zeros(width) for each in vectors])
            spans, cells = self.embeddings.arrays
            meanings = embedding_cosines((spans[among], cells), profile.astype(np.float32), wanted)
            found = np.where(np.isnan(meanings), found, (found + meanings) / 2)
        return found


def rarity(holders: Array, population: int) -> Floats:
    """Return the inverse document frequency of terms that so many of the population hold."""
    return np.log((population + 1) / np.maximum(holders, 1), dtype=np.float32)


@lru_cache(_KEPT_COMBINATIONS)
def _labels(categories: str, attributes: str) -> str:
    """Return a word for each category and each attribute's text. Numbers are near or far, not equal or unequal."""
    labels = orjson.loads(categories or "[]")
    for name, held in sorted(orjson.loads(attributes or "{}").items()):
        labels += [f"{name}={each}" for each in (held if isinstance(held, list) else [held]) if isinstance(each, str)]
    return " ".join([f"{crc32(label.casefold().encode()):x}" for label in labels])


def _terms(labels: Sequence[str], titles: Sequence[str], texts: Sequence[str]) -> list[bytes]:
    """Return each item's cells."""
    if not any(chain(labels, titles, texts)):
        return [b""] * len(labels)
    text = normalise(" " + "\0 ".join(chain.from_iterable(zip(labels, titles, texts, strict=True))) + "\0")
    cells, stops = split_terms(np.frombuffer(text.encode("utf-32-le"), np.uint32), len(labels))
    flat = cells.tobytes()
    return [flat[start:stop] for start, stop in pairwise([0, *(stops * cells.itemsize).tolist()])]


def _embedding_bytes(embedding: str) -> bytes:
    """Return the embedding's bytes, or none if it has no direction."""
    vector = quantised(np.array(orjson.loads(embedding), np.float64))
    return vector.tobytes() if vector.any() else b""
