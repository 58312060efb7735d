"""New and young items, scored by their descriptions on the scale of whichever model is asked.

Three things make such an item's prior for a user: the model's scores for the learnt items described most like it, its
likeness to what the user likes, and the audience that its description predicts. The item leaves the prior as it
gains users of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from app.data.arrays import Array, Floats, Numbers, Stored
from app.data.dataset import Dataset
from app.kernels.ranking.cold_start import LENDERS, appeals, blend_likeness, by_anchor, placed_scores
from app.kernels.ranking.selection import best
from app.ranking.content import Content
from app.ranking.content_model import FACTORS, NEIGHBORS, ContentModel

Explain = Callable[[Numbers], tuple[Numbers, Floats]]
"""From listed items to the user's own, and what each of those (columns) adds to each listed item's score (rows)."""

# These bound what placing adds to a request, whatever the size of the catalogue.
MAX_NEW, _MAX_YOUNG, _TYPICAL = 2000, 1000, 64
_YOUNG_BELOW = 10  # users
_SURE_FROM = 25  # users, from which an item's audience alone says what is like it
_LENDERS_WEIGHT, _LIKENESS_WEIGHT, _AUDIENCE_WEIGHT = 0.3, 7.5, 18.0
_DOUBT = 0.02  # is added to the sum of the neighbours' weights, so that a faint likeness counts for little
_TWIN = 0.6  # how similar the same description makes two items: about what a sequel's shared audience does
_NO_CATEGORY = 0.1  # what is left of that when they share no category: a word in two titles may be chance
_NO_ITEMS, _NO_VALUES = np.empty(0, np.int32), np.empty(0, np.float32)


class _Index(NamedTuple):
    """The placed items in the form that the kernels take."""

    by_anchor: tuple[Array, Array, Array]
    scales: Floats
    lending: tuple[Numbers, Numbers, Floats, Floats]
    typical: Numbers


@dataclass(frozen=True, eq=False)
class Placement(Stored, tag="Placement"):
    """The placed items, each as `ContentModel.read` gives it. A row depends on the model and its description alone."""

    users: Array  # by item: how many it had in training, up to 255
    young: Numbers  # the items that are placed, if described, although they have users
    model: ContentModel | None
    items: Numbers  # ascending
    checksums: Array  # of the descriptions that were read
    neighbors: Numbers
    likeness: Floats
    factors: Floats

    @classmethod
    def empty(cls, data: Dataset) -> Self:
        """Return a placement that places nothing, whatever the descriptions."""
        users = np.minimum(np.maximum(data.ratings.column_counts, data.events.column_counts), 255).astype(np.uint8)
        return cls(users, _NO_ITEMS, None, _NO_ITEMS, np.empty(0, np.uint32), *_blank_rows(0))

    @classmethod
    def fit(cls, data: Dataset, content: Content) -> Self:
        """Learn what the descriptions predict, and place the catalogue as it is now."""
        empty = cls.empty(data)
        newest_first = empty.users[::-1].astype(np.float32)
        fewest = best(-newest_first, (newest_first > 0) & (newest_first < _YOUNG_BELOW), _MAX_YOUNG)
        return replace(empty, young=data.n_items - 1 - fewest, model=ContentModel.fit(data, content)).updated(content)

    def updated(self, content: Content) -> Self:
        """Return the placement for the present descriptions. Only those that changed are read again."""
        if not self.model:
            return self
        items = self._to_place(content.checksums > 0)
        checksums = content.checksums[items]  # before the descriptions, which may change meanwhile
        _, kept, former = np.intersect1d(items, self.items, assume_unique=True, return_indices=True)
        same = checksums[kept] == self.checksums[former]
        kept, former = kept[same], former[same]
        if len(kept) == len(items) == len(self.items):
            return self
        neighbors, likeness, factors = rows = _blank_rows(len(items))
        for new, old in zip(rows, (self.neighbors, self.likeness, self.factors), strict=True):
            new[kept] = old[former]
        for row in np.delete(np.arange(len(items)), kept).tolist():
            neighbors[row], likeness[row], audience = self.model.read(content, int(items[row]))
            factors[row] = _AUDIENCE_WEIGHT * audience
        return type(self)(self.users, self.young, self.model, items, checksums, *rows)

    def _to_place(self, described: Array) -> Numbers:
        """Choose among the described items: the young, and the newest of those with no users."""
        young = self.young[self.young < len(described)]
        young = young[described[young]]
        described[: len(self.users)] &= self.users[: len(described)] == 0
        return np.sort(np.concatenate([young, np.flatnonzero(described)[-MAX_NEW:]])).astype(np.int32)

    @cached_property
    def _index(self) -> _Index:
        anchors = self.model.anchors if self.model else _NO_ITEMS
        weights = self.likeness**2
        shares = _LENDERS_WEIGHT * weights[:, :LENDERS] / (weights[:, :LENDERS].sum(axis=1, keepdims=True) + _DOUBT)
        users = np.where(self.items < len(self.users), self.users.take(self.items, mode="clip"), 0)
        priors = (1 - (users / _YOUNG_BELOW) ** 2).astype(np.float32)
        return _Index(
            by_anchor(self.neighbors, self.likeness, len(anchors)),
            _LIKENESS_WEIGHT / (weights.sum(axis=1) + _DOUBT),
            (self.items, anchors.take(self.neighbors[:, :LENDERS]), shares, priors),
            anchors[:_TYPICAL],
        )

    @cached_property
    def _all_learnt(self) -> bool:
        return bool(self.users[1:].all())

    def scores(
        self, scores: Floats, own: Numbers = _NO_ITEMS, values: Floats = _NO_VALUES, own_placing: bool = False
    ) -> Floats:
        """Return a model's scores for a user, with the placed items' put in. They like their `own` of positive value.

        With `own_placing`, the model can score items that have no users, and only those newer than it are placed.
        """
        if not len(self.items) and (self._all_learnt or own_placing):
            return scores
        return self._placed(scores, own[values > 0], own_placing)[0]

    def _placed(self, scores: Floats, liked: Numbers, own_placing: bool) -> tuple[Floats, float]:
        index = self._index
        return placed_scores(scores, self.users, own_placing, index.typical, index.lending, self._appeals(liked))

    def _appeals(self, liked: Numbers) -> Floats:
        if not (model := self.model):
            return _NO_VALUES
        return appeals(liked, model.anchor_of, model.tastes, self._index.by_anchor, self._index.scales, self.factors)

    def has_learnt(self, item: int) -> bool:
        """Whether the item had users in training."""
        return item < len(self.users) and self.users.item(item) > 0

    def barely_learnt(self, items: Numbers) -> bool:
        """Whether these are a few items that at most one user had in training: the models can say nothing of them."""
        return len(items) < _YOUNG_BELOW and not (self.users[items[items < len(self.users)]] > 1).any()

    def explain(
        self, model: Explain, scores: Floats, own: Numbers, values: Floats, own_placing: bool, items: Numbers
    ) -> tuple[Numbers, Floats]:
        """Explain the result of `scores`, given the same arguments and the model's own explanation.

        What placing adds to an item is divided among the liked items, by how much each makes it appeal.
        """
        placed = np.isin(items, self.items)
        if not self.model or not placed.any():
            return model(items)
        liked, known = own[values > 0], items < len(scores)
        known[known] = np.isfinite(scores[items[known]]) & (own_placing | (self.users[items[known]] > 0))
        named, parts = model(items[known]) if known.any() else (_NO_ITEMS, np.empty((0, 0), np.float32))
        columns = np.union1d(named, liked)
        result = np.zeros((len(items), len(columns)), np.float32)
        result[np.ix_(known, columns.searchsorted(named))] = parts

        final, base = self._placed(scores, liked, own_placing)
        added = final[items] - np.where(known, scores.take(items, mode="clip"), base)
        liked = np.intersect1d(liked, self.model.anchors)
        anchors = self.model.anchor_of[liked]
        for place, row in zip(np.flatnonzero(placed), self.items.searchsorted(items[placed]), strict=True):
            direct = (anchors[:, None] == self.neighbors[row]) @ self.likeness[row] ** 2
            appeal = (self._index.scales[row] * direct + self.model.tastes[anchors] @ self.factors[row]).clip(min=0)
            result[place, columns.searchsorted(liked)] += added[place] * appeal / (appeal.sum() + 1e-12)
        return columns, result

    def similar(self, by_use: Floats, item: int, content: Content) -> Floats:
        """Blend a model's likenesses to a learnt item with those of the descriptions.

        Of two items, the one with fewer users decides how far their shared audience is believed.
        """
        others, likeness = _NO_ITEMS, _NO_VALUES
        if (model := self.model) and (anchor := model.anchor_of[item]) >= 0:
            indptr, rows, values = self._index.by_anchor
            span = slice(indptr[anchor], indptr[anchor + 1])
            others, likeness = self.items[rows[span]], values[span]
        if model and self.users[item] < _SURE_FROM:
            apart = (others >= len(model.anchor_of)) | (model.anchor_of.take(others, mode="clip") < 0)
            others = np.concatenate([others[apart], model.anchors])
            likeness = np.concatenate([likeness[apart], model.compare(content, item)[0]])
        likeness = likeness * (_NO_CATEGORY + (1 - _NO_CATEGORY) * content.category_overlaps(item, others))
        return blend_likeness(by_use, self.users, item, _SURE_FROM, others, _TWIN * likeness)


def _blank_rows(count: int) -> tuple[Numbers, Floats, Floats]:
    return (
        np.zeros((count, NEIGHBORS), np.int32),
        np.zeros((count, NEIGHBORS), np.float32),
        np.zeros((count, FACTORS), np.float32),
    )
