"""The scenarios that ask a model: `for_you` and `similar`."""

from collections.abc import Iterator

from app.ranking.dislikes import demote_disliked
from app.ranking.scenarios.base import ListInputs
from app.ranking.score_source import ScoreSource
from app.ranking.sources import sources_for_item, sources_for_user


def for_you(given: ListInputs) -> Iterator[ScoreSource]:
    sources = sources_for_user(given.user, given.model, given.eligible, given.cold_start, given.activity)
    return demote_disliked(sources, given.user, given.model, len(given.eligible))


def similar(given: ListInputs) -> Iterator[ScoreSource]:
    """Yield the items like the one asked about. With no such item, it is `for_you`."""
    if not (item := given.request.item):
        return for_you(given)
    return sources_for_item(given.model_set, item, given.model, given.eligible, given.cold_start, given.activity)
