"""A list is filled from tiers of scores, best source first, and every tier is held to the same eligible items."""

from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.kernels.ranking.selection import best, strongest
from app.kernels.ranking.terms import favour_popular
from app.ranking.content import Content
from app.ranking.model_set import POPULAR, ModelSet, Source
from app.ranking.peers import Peers
from app.ranking.placement import Explain, Placement
from app.ranking.predictions import rounded

REASONS = 3
_EXPLAINED_AT_ONCE = 100  # each takes a row as long as the user's history
_TIE_BREAK = 1e-3
_CONTRIBUTES = itemgetter(1)

Reasons = list[list[tuple[int, float]]]
"""For each listed item, some of the user's own with their contributions, largest first."""


class ColdStart(NamedTuple):
    """What places the items and users that the models have not learnt."""

    content: Content
    placement: Placement
    peers: Peers
    erased: Mask  # by user number


class Tier(NamedTuple):
    source: Source
    scores: Floats  # −∞ or absent where it has no opinion
    explain: Explain | None = None
    placement: Placement | None = None  # if the scores include those of unlearnt items


class RankedItems(NamedTuple):
    items: Numbers
    scores: Floats
    tiers: list[Tier]  # each item's

    def at(self, places: list[int]) -> "RankedItems":
        return RankedItems(self.items.take(places), self.scores.take(places), [self.tiers[place] for place in places])

    def after(self, offset: int) -> "RankedItems":
        return RankedItems(self.items[offset:], self.scores[offset:], self.tiers[offset:]) if offset else self

    def sources(self) -> list[Source]:
        sources = [tier.source for tier in self.tiers]
        if placement := next((tier.placement for tier in self.tiers if tier.placement), None):
            for place in placement.unlearnt(self.items.tolist()):
                if self.tiers[place].placement:
                    sources[place] = "content"
        return sources

    def reasons(self, barred: Mask) -> Reasons:
        """From the tier that gave each score. `barred` items are never named."""
        found: Reasons = [[] for _ in self.tiers]
        for tier in {id(tier): tier for tier in self.tiers}.values():
            if tier.explain:
                places = [place for place, each in enumerate(self.tiers) if each is tier]
                for first in range(0, len(places), _EXPLAINED_AT_ONCE):
                    some = places[first : first + _EXPLAINED_AT_ONCE]
                    items = self.items if len(some) == len(found) else self.items[some]
                    for place, reasons in zip(some, leading(*tier.explain(items), barred), strict=True):
                        found[place] = reasons
        return found


def leading(own: Numbers, contributions: Floats, barred: Mask, signed: bool = False) -> Reasons:
    """The largest positive contributions to each row or, if `signed`, the largest either way."""
    items, values = strongest(np.ascontiguousarray(contributions, np.float32), own, barred, REASONS, signed)
    pairs = list(zip(items.ravel().tolist(), rounded(values.ravel(), 6), strict=True))
    return [list(filter(_CONTRIBUTES, pairs[first : first + REASONS])) for first in range(0, len(pairs), REASONS)]


def fill(tiers: Iterator[Tier], eligible: Mask, n: int) -> RankedItems:
    """The first `n` eligible items. Later tiers are not even computed once the list is full."""
    picks = _best_of(next(tiers), eligible, n)
    while len(picks.items) < n:
        eligible = eligible.copy()
        eligible[picks.items] = False
        if not eligible.any() or (tier := next(tiers, None)) is None:
            break
        items, scores, origins = _best_of(tier, eligible, n - len(picks.items))
        picks = RankedItems(np.append(picks.items, items), np.append(picks.scores, scores), picks.tiers + origins)
    return picks


def _best_of(tier: Tier, eligible: Mask, n: int) -> RankedItems:
    items = best(tier.scores, eligible, n)
    return RankedItems(items, tier.scores.take(items), [tier] * len(items))


def locate(tiers: Iterable[Tier], eligible: Mask, item: int) -> tuple[int, RankedItems]:
    """How many items `fill` puts before an eligible one, and that item as a list of one."""
    ahead, waiting = 0, eligible.copy()
    for tier in tiers:
        scores = tier.scores[: len(waiting)]
        scored = waiting[: len(scores)] & (scores > -np.inf)
        if item < len(scored) and scored[item]:
            ahead += int(np.count_nonzero(scored[:item] & (scores[:item] >= scores[item])))
            ahead += int(np.count_nonzero(scored[item:] & (scores[item:] > scores[item])))
            return ahead, RankedItems(np.array([item], np.int32), scores[item : item + 1], [tier])
        ahead += int(np.count_nonzero(scored))
        waiting[: len(scored)] &= ~scored
    raise AssertionError("the last tier scores every item")


def popular(model_set: ModelSet, size: int) -> Tier:
    """It has an opinion on every item, and so comes last."""
    scores = model_set.scorers[POPULAR].scores(model_set.data, 0)
    if size > len(scores):
        scores = np.concatenate([scores, np.zeros(size - len(scores), np.float32)])
    return Tier("popular", scores)


def described_like(model_set: ModelSet, content: Content, own: Numbers, weights: Floats, eligible: Mask) -> Tier:
    """The eligible items by the weighted likeness of their descriptions to those of `own`; ties go to the popular."""
    scores = content.likeness(own, weights, eligible)
    favour_popular(scores, model_set.scorers[POPULAR].scores(model_set.data, 0), _TIE_BREAK)
    return Tier("content", scores, lambda items: (own, content.cosines_between(items, own) * weights))
