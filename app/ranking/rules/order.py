"""A list's order after boosts and diversity, worked out only as far down as it is needed.

A boost divides an item's rank, not its score. Scores differ in scale and sign between models, and between the sources
of one list, so no change to them could mean the same everywhere.
"""

import math
from collections.abc import Callable, Iterator
from copy import copy
from itertools import tee

import numpy as np

from app.data.arrays import Array, Mask, Numbers
from app.kernels.ranking.boosts import lifts
from app.ranking import diversity
from app.ranking.ranked_items import RankedItems, top_items
from app.ranking.score_source import ScoreSource

Scored = tuple[int, float, ScoreSource]  # an item, its score, and what gave it
Diversify = Callable[[RankedItems, range], RankedItems]
"""Reorders a list for variety, and returns that page of it."""

_DEEPENING = 8


class Order:
    def __init__(
        self, sources: Iterator[ScoreSource], eligible: Mask, factors: Array | None, diversify: Diversify | None
    ) -> None:
        [self._sources] = tee(sources, 1)  # a copy of it starts from the first again, and computes no source twice
        self._eligible, self._factors, self._diversify = eligible, factors, diversify
        self._lifted, self._greatest_lift = (0, 1.0) if factors is None else lifts(factors, eligible)

    def scored(self, items: list[int]) -> list[Scored]:
        """Return those items in the order given, each from the first source that scores it. Any other is left out."""
        found: dict[int, Scored] = {}
        sources = copy(self._sources)
        while len(found) < len(items) and (source := next(sources, None)):
            for item in items:
                if item not in found and item < len(source.scores) and (score := source.scores.item(item)) > -math.inf:
                    found[item] = item, score, source
        return [found[item] for item in items if item in found]

    def first(self, n: int, among: Mask) -> list[Scored]:
        """Return the first `n` of those eligible items, or all that the list holds."""
        if self._factors is None and not self._diversify:
            ranked = self._plain(among, n)
            return list(zip(ranked.items.tolist(), ranked.scores.tolist(), ranked.sources, strict=True))
        depth = int(n * min(self._greatest_lift, _DEEPENING)) + 1
        while True:
            if self._diversify:
                depth = diversity.depth(range(depth))
            ranked = self._plain(self._eligible, depth)
            whole = len(ranked.items) < depth
            places = self._boosted(ranked.items, whole)
            if self._diversify:
                places = _stretches(places, among.take(ranked.items.take(places)), whole)
                ranked = self._diversify(ranked.at(places.tolist()), range(len(places)))
                places = np.arange(len(places))
            places = places[among.take(ranked.items.take(places))]
            if whole or len(places) >= n or len(places) == np.count_nonzero(among):
                items, scores = ranked.items.tolist(), ranked.scores.tolist()
                return [(items[place], scores[place], ranked.sources[place]) for place in places[:n].tolist()]
            depth *= _DEEPENING

    def _plain(self, among: Mask, n: int) -> RankedItems:
        return top_items(copy(self._sources), among, n)

    def _boosted(self, items: Numbers, whole: bool) -> Array:
        """Return the places of the plain list's first items in boosted order, as far as no later one can intrude."""
        if self._factors is None:
            return np.arange(len(items))
        factors = self._factors.take(items)
        ranks = np.arange(1, len(items) + 1) / factors
        places = np.lexsort((-factors, ranks))  # a tie goes to the greater factor
        if whole:
            return places
        lift = self._greatest_lift if np.count_nonzero(factors > 1) < self._lifted else 1
        return places[: np.count_nonzero(ranks < (len(items) + 1) / lift)]


def _stretches(places: Array, wanted: Mask, whole: bool) -> Array:
    """Keep the stretches that diversity must reorder: those that are complete, and hold an item that is wanted."""
    count = len(places) if whole else len(places) // diversity.POOL * diversity.POOL
    stretch = np.arange(count) // diversity.POOL
    needed = np.bincount(stretch, wanted[:count]) > 0
    return places[:count][needed[stretch]]
