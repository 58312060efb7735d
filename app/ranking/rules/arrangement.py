"""Fills a list's places one by one, under pins, caps and exploration.

Every page is cut from the same sequence, which starts at the first place. That is what keeps paging whole.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from app.data.arrays import Mask
from app.kernels.ranking.selection import best
from app.ranking.activity import ROW, ItemActivity
from app.ranking.column import Key
from app.ranking.ranked_items import RankedItems
from app.ranking.rules.forms import MovingRule
from app.ranking.rules.in_force import Cap, RulesInForce
from app.ranking.rules.order import Order, Scored
from app.ranking.score_source import ScoreSource

_ENOUGH_USERS = 10  # `explore` draws from the items that fewer have met
_GROWTH = 4


class Placed(NamedTuple):
    item: int
    score: float
    source: ScoreSource
    rule: MovingRule | None


def as_ranked(entries: Iterable[Placed]) -> RankedItems:
    items, scores, sources, rules = tuple(zip(*entries, strict=True)) or ((),) * 4
    moved_by = {item: rule for item, rule in zip(items, rules, strict=True) if rule}
    return RankedItems(np.array(items, np.int32), np.array(scores, np.float32), list(sources), moved_by)


class Arrangement:
    """One pass down one list. Pinned items and the item asked about count against the caps before any other."""

    def __init__(
        self, order: Order, rules: RulesInForce, eligible: Mask, activity: ItemActivity, asked_about: int | None
    ) -> None:
        self._order, self._rules, self._activity = order, rules, activity
        self._waiting = eligible.copy()  # neither placed nor known to be capped
        self._tallies: list[tuple[Cap, dict[Key, int]]] = [(cap, {}) for cap in rules.caps]
        pinned = sorted((item for item in rules.pins if eligible[item]), key=rules.pins.__getitem__)
        self._pins = deque(Placed(*each, "pin") for each in order.scored(pinned))
        if asked_about:
            self._count(asked_about)
        for pin in self._pins:
            self._waiting[pin.item] = False
            self._count(pin.item)

    def entries(self, expected: int) -> Iterator[Placed]:
        """Yield the whole list. `expected` is about how much of it will be read."""
        pins, places, share = self._pins, self._rules.pins, self._rules.explore
        ordinary = self._queue(self._order.first, 2 * expected if self._rules.caps else expected, None)
        explored, phase = self._explored(expected) if share else (iter(()), 0.0)
        for place in count():
            if pins and places[pins[0].item] == place:
                yield pins.popleft()
                continue
            exploring = share and int((place + 1) * share + phase) > int(place * share + phase)
            if not (entry := (exploring and next(explored, None)) or next(ordinary, None)):
                break
            yield entry
        yield from pins  # those whose places lie past the end

    def capped_by(self, item: int) -> str | None:
        """Name an attribute whose cap has no room for the item, given what has been placed so far."""
        for cap, counts in self._tallies:
            for key in cap.column.keys(item):
                if counts.get(key, 0) >= cap.limit:
                    return cap.attribute
        return None

    def _explored(self, expected: int) -> tuple[Iterator[Placed], float]:
        """Return the little-met items in an order drawn by lot, and a lot that shifts the places which they take."""
        lots = np.random.default_rng(self._rules.seed).random(len(self._waiting), np.float32)
        users = self._activity.counts[ROW["votes"], : len(lots)]
        drawn = np.ones(len(lots), bool) if self._rules.factors is None else self._rules.factors >= 1
        drawn[: len(users)] &= users < _ENOUGH_USERS
        drawn[self._rules.disliked] = False

        def first(n: int, among: Mask) -> list[Scored]:
            return self._order.scored(best(lots, among & drawn, n).tolist())

        return self._queue(first, int(expected * self._rules.explore) + 1, "explore"), float(lots[0])

    def _queue(self, first: Callable[[int, Mask], list[Scored]], n: int, rule: MovingRule | None) -> Iterator[Placed]:
        """Yield the items in the order that `first` gives, passing over any that is placed or capped by its turn."""
        waiting, factors = self._waiting, self._rules.factors
        while True:
            batch = first(n, waiting)
            for item, score, source in batch:
                if waiting[item]:
                    waiting[item] = False
                    if not self.capped_by(item):
                        self._count(item)
                        boosted = factors is not None and factors.item(item) != 1
                        yield Placed(item, score, source, rule or ("boost" if boosted else None))
            if len(batch) < n:
                return
            self._drop_capped()
            n *= _GROWTH

    def _count(self, item: int) -> None:
        for cap, counts in self._tallies:
            for key in cap.column.keys(item):
                counts[key] = counts.get(key, 0) + 1

    def _drop_capped(self) -> None:
        """Rule out at once all the items whose value is used up, so that a tight cap need not walk the catalogue."""
        for cap, counts in self._tallies:
            if full := [key for key, placed in counts.items() if placed >= cap.limit]:
                self._waiting &= ~cap.column.holders(full, len(self._waiting))
