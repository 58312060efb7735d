"""The rule that gives a fan of one category more of it.

The rule is not learnt: whatever their taste, people go on to rate what everyone has seen, so a ranker that is fitted
to a replay of ratings answers a few films of one genre with blockbusters. A replay of events has no such bias.
"""

import numpy as np

from app.data.arrays import Floats, Numbers
from app.ranking.content import Content
from app.ranking.model_set import LIST_BLEND
from app.ranking.score_source import ScoreSource
from app.ranking.user_context import UserContext

_MIN_LIKES, _MAX_ITEMS = 3, 30  # a longer history outweighs popularity by itself
_MAX_CHANCE = 1e-3  # that as many items, drawn at random, would all be in the category
_MAX_BONUS = 3  # in the units of both stages, which are log-odds

Bonuses = tuple[Numbers, Floats]


def fan_bonuses(user: UserContext, content: Content) -> Bonuses | None:
    """Return the items to raise and by how much, if all of the user's likes share a category beyond chance.

    An item of that category gains in proportion to the audience that it shares with those likes.
    """
    if not _MIN_LIKES <= len(user.items) <= _MAX_ITEMS or not content.categories.filled:
        return None
    data, table = user.batch.model_set.data, user.batch.model_set.scorers[LIST_BLEND].neighbor_table
    if table is None or len(data.ratings) < len(data.events):
        return None
    liked = user.items[(user.values > 0) & (user.items < data.n_items)]
    if len(liked) < _MIN_LIKES or not (shared := content.rarest_shared_category(liked)):
        return None
    if shared.share ** len(liked) > _MAX_CHANCE:
        return None
    neighbors = table.take_rows(liked)
    items, places = np.unique(neighbors.columns, return_inverse=True)
    likeness = np.bincount(places, neighbors.values, len(items))
    chosen = content.have_category(items, shared.code) & ~np.isin(items, user.items) & (likeness > 0)
    if not chosen.any():
        return None
    return items[chosen], (_MAX_BONUS * likeness[chosen] / likeness[chosen].max()).astype(np.float32)


def raised(source: ScoreSource, bonuses: Bonuses | None) -> ScoreSource:
    if not bonuses:
        return source
    scores = source.scores.copy()
    np.add.at(scores, *bonuses)
    return source._replace(scores=scores)
