"""The scenarios that list the user's own items and no others: `buy_again` and `recently_viewed`."""

from collections.abc import Iterator

import numpy as np

from app.data.arrays import Floats, Numbers, Times
from app.kernels.ranking.scenarios import due_scores
from app.ranking.activity import ROW
from app.ranking.scenarios.base import ListInputs
from app.ranking.score_source import ScoreSource, only_for
from app.ranking.user_context import UserContext


def buy_again(given: ListInputs) -> Iterator[ScoreSource]:
    """Yield the user's purchases, most due first."""
    user, learnt = given.user, given.model_set.tables.repurchases
    now = float(np.fmax(given.activity.now, 0))
    due = due_scores(user.items, *_purchases(given), now, learnt.appeal, learnt.log_gaps)
    yield _own(user, user.items, due)


def recently_viewed(given: ListInputs) -> Iterator[ScoreSource]:
    """Yield the items of the user's positive events, but for those bought. In a store of ratings, those rated."""
    user, log = given.user, given.user.history.log
    span = log.span(user.row)
    items, codes = log.columns[span], log.codes[span]
    viewed = items[log.type_values.take(codes) > 0]
    if not len(given.model_set.data.events):
        viewed = np.concatenate([_ratings_in_order(user, -np.inf)[0], viewed])
    # Of an item's several scores, the last one is kept.
    scores = np.reciprocal(np.arange(len(viewed), 0, -1, dtype=np.float32))
    source = _own(user, viewed, scores)
    source.scores[items[log.purchase_types.take(codes)]] = -np.inf
    yield source


def _purchases(given: ListInputs) -> tuple[Numbers, Times]:
    """Return the user's purchases in time order.

    In a store where nothing is bought, the strongest type of event stands in, or failing that, liked ratings.
    """
    user, log = given.user, given.user.history.log
    span = log.span(user.row)
    bought = log.purchase_types.take(log.codes[span])
    if not bought.any() and not given.activity.counts[ROW["sales"]].max():
        bought = log.strongest_types.take(log.codes[span])
        if not bought.any():
            return _ratings_in_order(user, user.history.liked_from)
    return log.columns[span][bought], log.times[span][bought]


def _ratings_in_order(user: UserContext, lowest: float) -> tuple[Numbers, Times]:
    """Return the items and times of the user's ratings from `lowest` up, the undated and then the oldest first."""
    ratings = user.history.ratings
    span = ratings.span(user.row)
    order = np.fmax(ratings.times[span], -np.inf).argsort(kind="stable")
    order = order[ratings.values[span][order] >= np.float32(lowest)]
    return ratings.columns[span][order], ratings.times[span][order]


def _own(user: UserContext, items: Numbers, scores: Floats) -> ScoreSource:
    """Score those items alone, less the ones that the user dislikes. Each is its own reason."""
    dense = only_for(items, scores, user.history.n_items)
    dense[user.items[user.values < 0]] = -np.inf
    return ScoreSource("history", dense, lambda listed: (listed, np.diag(dense[listed])))
