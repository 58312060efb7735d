"""The newest items, the user's kind first."""

from collections.abc import Iterator

import numpy as np

from app.data.arrays import Numbers
from app.ranking.dislikes import demote_disliked
from app.ranking.model_set import LIST_BLEND
from app.ranking.placement import MAX_NEW
from app.ranking.scenarios.base import ListInputs
from app.ranking.scenarios.modelled import for_you
from app.ranking.score_source import ScoreSource, only_for
from app.ranking.sources import first_stage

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
    if recent and len(given.user.items) and (taste := _taste(given, items[:recent])):
        scores = np.where(items < len(taste.scores), taste.scores.take(items, mode="clip"), np.float32(-np.inf))
        for group in (slice(0, unmet), slice(unmet, recent)):
            if group.stop > group.start:
                yield taste._replace(scores=only_for(items[group], scores[group], size))
                yield ScoreSource("new", only_for(items[group], ranks[group], size))
    yield ScoreSource("new", only_for(items, ranks, size))  # quicker to rank than the whole catalogue
    yield ScoreSource("new", arrivals.ranks(size))


def _taste(given: ListInputs, items: Numbers) -> ScoreSource | None:
    """Score those items for the user. None if nothing is known of their taste."""
    user, eligible = given.user, np.zeros(len(given.eligible), bool)
    eligible[items] = True
    if given.model == LIST_BLEND:  # without the ranker, which goes by the likes that new items lack
        source = first_stage(user, eligible, given.cold_start)
        source = next(demote_disliked(iter([source]), user, given.model, len(eligible)))
    else:
        source = next(for_you(given._replace(eligible=eligible)))
    return None if source.name == "popular" else source
