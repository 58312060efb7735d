"""The pipeline's rank step, and its result."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.kernels.ranking.selection import best
from app.ranking.model_set import Source
from app.ranking.rules.forms import MovingRule
from app.ranking.score_source import ScoreSource


class RankedItems(NamedTuple):
    items: Numbers
    scores: Floats
    sources: list[ScoreSource]  # one for each item
    moved_by: Mapping[int, MovingRule] | None = None  # by item; set last, on a finished page

    def at(self, places: list[int]) -> "RankedItems":
        return RankedItems(self.items.take(places), self.scores.take(places), [self.sources[each] for each in places])

    def after(self, offset: int) -> "RankedItems":
        return RankedItems(self.items[offset:], self.scores[offset:], self.sources[offset:]) if offset else self

    def source_names(self) -> list[Source]:
        """Name each item's source as replies do. An item that a model scored by its description is `content`."""
        names: list[Source] = []
        for item, source in zip(self.items.tolist(), self.sources, strict=True):
            if item in source.trending:
                names.append("trending")
            else:
                names.append("content" if source.placement and not source.placement.has_learnt(item) else source.name)
        return names


def top_items(sources: Iterator[ScoreSource], eligible: Mask, n: int) -> RankedItems:
    """Take the best `n` eligible items from the first source, and fill what is missing from the next ones."""
    if (source := next(sources, None)) is None:
        return RankedItems(np.empty(0, np.int32), np.empty(0, np.float32), [])
    ranked = _best_of(source, eligible, n)
    while len(ranked.items) < n:
        eligible = eligible.copy()
        eligible[ranked.items] = False
        if not eligible.any() or (source := next(sources, None)) is None:
            break
        more = _best_of(source, eligible, n - len(ranked.items))
        items, scores = np.append(ranked.items, more.items), np.append(ranked.scores, more.scores)
        ranked = RankedItems(items, scores, ranked.sources + more.sources)
    return ranked


def _best_of(source: ScoreSource, eligible: Mask, n: int) -> RankedItems:
    items = best(source.scores, eligible, n)
    return RankedItems(items, source.scores.take(items), [source] * len(items))
