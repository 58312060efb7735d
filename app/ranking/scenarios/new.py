"""The newest items, the user's kind first."""

from collections.abc import Generator, Iterator
from itertools import tee

import numpy as np

from app.data.arrays import Numbers
from app.ranking.placement import MAX_NEW
from app.ranking.scenarios.base import ListInputs
from app.ranking.scenarios.modelled import for_you
from app.ranking.score_source import ScoreSource, only_for

_BY_TASTE = 100  # of the newest eligible items


def new(given: ListInputs) -> Iterator[ScoreSource]:
    """Yield the items that nobody had met in training, then the other recent ones, and then the rest by their age.

    Within each of the first two groups, the user's taste comes before age.
    """
    arrivals, size = given.model_set.tables.arrivals, len(given.eligible)
    newest = arrivals.newest(MAX_NEW, size)
    places = np.flatnonzero(given.eligible.take(newest))[:_BY_TASTE]
    items, ranks = newest.take(places), (size - 1 - places).astype(np.float32)
    later = max(size - 1 - len(arrivals.newest_first), 0)
    unmet, recent = places.searchsorted([later + arrivals.unmet, later + arrivals.recent]).tolist()
    if recent and len(given.user.items):
        groups = slice(unmet), slice(unmet, recent)
        for group, sources in zip(groups, tee(_by_taste(given, items[:recent])), strict=True):
            unscored = yield from _restricted(sources, items[group], size)
            if unscored:
                yield ScoreSource("new", only_for(items[group], ranks[group], size))
    yield ScoreSource("new", only_for(items, ranks, size))  # quicker to rank than the whole catalogue
    yield ScoreSource("new", arrivals.ranks(size))


def _by_taste(given: ListInputs, items: Numbers) -> Iterator[ScoreSource]:
    eligible = np.zeros(len(given.eligible), bool)
    eligible[items] = True
    return (source for source in for_you(given._replace(eligible=eligible)) if source.name != "popular")


def _restricted(sources: Iterator[ScoreSource], items: Numbers, size: int) -> Generator[ScoreSource, None, int]:
    """Yield the sources with scores for those items alone, until all have one. Returns how many still have none."""
    while len(items) and (source := next(sources, None)):
        scores = source.scores.take(items, mode="clip")
        scored = (items < len(source.scores)) & (scores > -np.inf)
        yield source._replace(scores=only_for(items[scored], scores[scored], size))
        items = items[~scored]
    return len(items)
