"""An item that no model has learnt borrows the scores of the learnt items whose descriptions are most like its own.

That puts it on the scale of whichever model is asked, so it can take its place among the model's own items.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.data.dataset import Dataset
from app.kernels.ranking.cold_start import borrowed_scores, nearest_rows
from app.kernels.ranking.selection import best
from app.ranking.content import Content

Explain = Callable[[Numbers], tuple[Numbers, Floats]]
"""From listed items to the user's own, and what each of those (columns) adds to each listed item's score (rows)."""

# These bound the work of placing, and that which placing adds to a request, whatever the size of the catalogue.
MAX_PLACED, _MAX_LENDERS = 2000, 20_000
_LENDERS_EACH, _TYPICAL = 12, 64
_SHARPNESS = 3  # a lender's weight is this power of its cosine
_DOUBT = 0.005  # the weight of the average item, near which a faint likeness leaves one


@dataclass(frozen=True, eq=False)
class Placement:
    learnt: Mask
    items: Numbers  # ascending
    lenders: Numbers  # a row for each of `items`
    shares: Floats
    typical: Numbers
    complete: bool  # every item that the models number was learnt

    @classmethod
    def of(cls, data: Dataset, content: Content | None = None) -> Self:
        """Place the newest described items. Without content, nothing is placed."""
        learnt = data.active_items
        items = anchors = np.empty(0, np.int32)
        lenders, shares = np.empty((0, _LENDERS_EACH), np.int32), np.empty((0, _LENDERS_EACH), np.float32)
        if content and content.terms.filled:
            spans, terms = content.terms.arrays
            described = spans[:, 1] > spans[:, 0]
            anchors = _anchors(data, described[: len(learnt)] & learnt)
            described[: len(learnt)] &= ~learnt
            unlearnt = _last(described, MAX_PLACED)
            if len(anchors) and len(unlearnt):
                places, found = nearest_rows(spans[anchors], spans[unlearnt], terms, content.squares, _LENDERS_EACH)
                alike = found[:, 0] > 0
                items, lenders, shares = unlearnt[alike], anchors[places[alike]], found[alike] ** _SHARPNESS
                shares /= shares.sum(axis=1, keepdims=True) + np.float32(_DOUBT)
        return cls(learnt, items, lenders, shares, anchors[:_TYPICAL].copy(), bool(learnt[1:].all()))

    def scores(self, scores: Floats, own_placing: bool = False) -> Floats:
        """A model's scores with the placed items' added. Without its `own_placing`, it scores only learnt items."""
        if not len(self.items) and (self.complete or own_placing):
            return scores
        trusted = np.ones(len(scores), bool) if own_placing else self.learnt
        size = max(len(scores), int(self.items[-1]) + 1 if len(self.items) else 0)
        return borrowed_scores(scores, trusted, size, self.typical, self.items, self.lenders, self.shares)

    def unlearnt(self, items: list[int]) -> list[int]:
        """The places in `items` of those that no model has learnt."""
        learnt, size = self.learnt.data, len(self.learnt)
        return [place for place, item in enumerate(items) if item >= size or not learnt[item]]

    def explain(self, model: Explain, own_placing: bool, items: Numbers) -> tuple[Numbers, Floats]:
        """A placed item's score is made of its lenders', and so are its reasons."""
        placed = self.unlearnt(items.tolist()) if len(self.items) else []
        placed = [place for place in placed if not own_placing or items[place] >= len(self.learnt)]
        if not placed:
            return model(items)
        rows, asked = self.items.searchsorted(items[placed]), items.copy()
        asked[placed] = self.lenders[rows, 0]
        distinct, where = np.unique(np.concatenate([asked, self.lenders[rows].ravel()]), return_inverse=True)
        own, parts = model(distinct)
        result = parts[where[: len(items)]]
        for place, shares, lenders in zip(
            placed, self.shares[rows], where[len(items) :].reshape(len(rows), -1), strict=True
        ):
            result[place] = shares @ parts[lenders]
        return own, result


def _anchors(data: Dataset, candidates: Mask) -> Numbers:
    """The best known of the candidates, shuffled: a tie in likeness must not favour hits or the oldest items."""
    counts = np.add(data.ratings.column_counts, data.events.column_counts, dtype=np.float32)
    chosen = best(counts, candidates, _MAX_LENDERS)
    return chosen[np.argsort(chosen.astype(np.int64) * 2654435761 % 2**32)]


def _last(chosen: Mask, wanted: int) -> Numbers:
    """Without listing all the others, of which there may be a million."""
    start = len(chosen)
    while start and np.count_nonzero(chosen[start:]) < wanted:
        start = max(0, start - max(wanted, len(chosen) - start))
    return (start + np.flatnonzero(chosen[start:])[-wanted:]).astype(np.int32)
