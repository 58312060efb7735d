"""Explanations: which of the user's own items contributed most to a score."""

from operator import itemgetter

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.kernels.ranking.selection import strongest
from app.ranking.predictions import rounded
from app.ranking.ranked_items import RankedItems
from app.ranking.user_context import UserContext

MAX_REASONS = 3
_EXPLAINED_AT_ONCE = 100  # each takes a row as long as the user's history
_CONTRIBUTION = itemgetter(1)

Reasons = list[list[tuple[int, float]]]
"""For each listed item, some of the user's own with their contributions, largest first."""


def list_reasons(ranked: RankedItems, user: UserContext, barred: Mask) -> Reasons:
    """Ask the source of each item for its reasons. A reason is an item that the user liked, and is never `barred`."""
    found: Reasons = [[] for _ in ranked.sources]
    for source in {id(source): source for source in ranked.sources}.values():
        if not source.explain:
            continue
        places = [place for place, each in enumerate(ranked.sources) if each is source]
        for first in range(0, len(places), _EXPLAINED_AT_ONCE):
            some = places[first : first + _EXPLAINED_AT_ONCE]
            own, contributions = source.explain(ranked.items.take(some))
            liked = user.values.take(user.items.searchsorted(own), mode="clip") > 0
            for place, reasons in zip(some, top_reasons(own, contributions * liked, barred), strict=True):
                found[place] = reasons
    return found


def top_reasons(own: Numbers, contributions: Floats, barred: Mask, signed: bool = False) -> Reasons:
    """Pick the largest positive contributions to each row or, if `signed`, the largest either way."""
    items, values = strongest(np.ascontiguousarray(contributions, np.float32), own, barred, MAX_REASONS, signed)
    pairs = list(zip(items.ravel().tolist(), rounded(values.ravel(), 6), strict=True))
    rows = (pairs[first : first + MAX_REASONS] for first in range(0, len(pairs), MAX_REASONS))
    return [list(filter(_CONTRIBUTION, row)) for row in rows]
