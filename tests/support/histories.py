"""Histories whose best lists are known."""

import numpy as np

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from tests.support.samples import START


def from_rows(rows, n_items=None):
    """From (user, item, rating, time) rows. A rating of 4 is a like, and a time may be NaN."""
    users, items, ratings, times = zip(*rows, strict=True)
    shape = max(users) + 1, n_items or max(items) + 1
    return Dataset.of(Interactions.from_pairs(shape, users, items, ratings, times=times), liked_from=4)


def scattered(users=40, items=15, moments=4, seed=0):
    """Random likes and dislikes at a few shared times, some of them undated."""
    random = np.random.default_rng(seed)
    times = [np.nan, *(START + 86_400 * np.arange(moments))]
    return from_rows(
        (user, item, random.choice([2, 5]), random.choice(times))
        for user in range(1, users + 1)
        for item in random.choice(np.arange(1, items + 1), random.integers(1, 7), replace=False)
    )


def episodes(users=200, items=60, length=8, seed=0):
    """Rows of users who each watch consecutive episodes of an endless series, a minute apart."""
    random = np.random.default_rng(seed)
    return [
        (user, (first + step) % items + 1, 5, START + began + 60 * step)
        for user, first, began in zip(
            range(1, users + 1), random.integers(items, size=users), random.integers(10**7, size=users), strict=True
        )
        for step in range(length)
    ]


def listeners(users=120, items=40, unit=1.0, seed=0):
    """Undated events only, with heavy-tailed counts. Even users play even items, and odd users odd ones."""
    random = np.random.default_rng(seed)
    same_side = np.add.outer(np.arange(users + 1), np.arange(items + 1)) % 2 == 0
    played = same_side & (random.random(same_side.shape) < 0.5)
    played[0], played[:, 0] = False, False
    counts = np.ceil(random.pareto(0.5, played.sum())) * unit
    events = Interactions.from_pairs(played.shape, *np.nonzero(played), counts)
    return Dataset.of(Interactions.from_pairs(played.shape), events)


def top(scorer, data, user, n):
    """The user's best unseen items."""
    scores = scorer.scores(data, user).copy()
    scores[data.feedback.columns[data.feedback.span(user)]] = -np.inf
    return [item for item in np.argsort(-scores, kind="stable")[:n].tolist() if scores[item] > -np.inf]
