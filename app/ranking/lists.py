"""Top-N lists: the model's best eligible items, topped up with popular ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.kernels.selection import best
from app.ranking.ensemble import POPULAR, Audience, Source


class Ranked(NamedTuple):
    items: Numbers
    scores: Floats
    sources: list[Source]


def rank(audience: Audience, model: str, user: int, eligible: Mask, n: int) -> Ranked:
    """The first `n` eligible items for that row of the audience. `eligible` may reach past the trained items."""
    items: list[Numbers] = []
    scores: list[Floats] = []
    sources: list[Source] = []
    for source, values in _tiers(audience, model, user, len(eligible)):
        if items:
            eligible = eligible.copy()
            eligible[items[-1]] = False
        items.append(best(values, eligible, n - len(sources)))
        scores.append(values[items[-1]])
        sources += [source] * len(items[-1])
        if len(sources) == n:
            break
    return Ranked(np.concatenate(items), np.concatenate(scores), sources)


def _tiers(audience: Audience, model: str, user: int, size: int) -> Iterator[tuple[Source, Floats]]:
    """Scores from the best source down. The last has an opinion on every item."""
    data = audience.data
    if model != POPULAR and data.ratings.row_counts[user] + data.events.row_counts[user]:
        yield audience.source, audience.scorer(model).scores(data, user)
    popular = audience.scorer(POPULAR).scores(data, user)
    yield "popular", popular if size <= len(popular) else np.pad(popular, (0, size - len(popular)))
