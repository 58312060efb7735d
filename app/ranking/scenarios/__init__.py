"""The built-in scenarios: what each kind of list scores."""

from collections.abc import Iterator

from app.ranking.dislikes import demote_disliked
from app.ranking.scenarios.base import BuiltIn, ListInputs
from app.ranking.score_source import ScoreSource
from app.ranking.sources import sources_for_item, sources_for_user


def for_you(given: ListInputs) -> Iterator[ScoreSource]:
    user = given.request.user
    assert user
    sources = sources_for_user(user, given.model, given.eligible, given.cold_start, given.activity)
    return demote_disliked(sources, user, given.model, len(given.eligible))


def similar(given: ListInputs) -> Iterator[ScoreSource]:
    if not (item := given.request.item):
        return for_you(given)
    return sources_for_item(given.model_set, item, given.model, given.eligible, given.cold_start, given.activity)


BUILT_IN: dict[str, BuiltIn] = {
    "for_you": BuiltIn(for_you),
    "similar": BuiltIn(similar, about_item=True),
    "rerank": BuiltIn(for_you, keeps_seen=True),
}
