"""How good lists are. They come from `app.ranking`, as served ones do."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Numbers
from app.data.dataset import UNKNOWN, Dataset
from app.data.sparse import Interactions
from app.evaluation.metrics import Metrics
from app.evaluation.splits import draws
from app.ranking.lists import rank
from app.ranking.model_set import UserBatch


class ListScores(NamedTuple):
    ndcg: Array  # one per user
    metrics: Metrics


def eval_users(train: Dataset, held: Interactions, most: int) -> Numbers:
    """A fixed sample, in no order, of the users who have a history and liked something held out."""
    known = train.ratings.row_counts + train.events.row_counts > 0
    return _sample(np.flatnonzero(known & (held.select(held.values > 0).row_counts > 0)), most)


def _sample(users: Array, most: int) -> Numbers:
    return users[np.argsort(draws(users, 3))[:most]].astype(np.int32)


def top_lists(audience: UserBatch, model: str, users: Numbers, n: int) -> Numbers:
    """Each user's list from the whole catalogue, without what they have seen; `UNKNOWN` fills a short one."""
    data = audience.data
    lists = np.full((len(users), n), UNKNOWN, np.int32)
    eligible = np.arange(data.n_items) != UNKNOWN
    for row, user in enumerate(users.tolist()):
        seen = np.concatenate([each.columns[each.span(user)] for each in (data.ratings, data.events)])
        eligible[seen] = False
        items = rank(audience, model, user, eligible, n).items
        lists[row, : len(items)] = items
        eligible[seen] = True
    return lists


def score_lists(audience: UserBatch, model: str, held: Interactions, users: Numbers, n: int = 10) -> ListScores:
    return grade_lists(top_lists(audience, model, users, n), users, held, audience.data)


def grade_lists(lists: Numbers, users: Numbers, held: Interactions, train: Dataset) -> ListScores:
    """A hit is a held-out item that the user liked."""
    n, liked = lists.shape[1], held.select(held.values > 0)
    hits = np.isin(users.astype(np.int64)[:, None] * liked.n_columns + lists, liked.pair_keys())
    wanted, discounts = liked.row_counts[users], 1 / np.log2(np.arange(n) + 2)
    ndcg = hits @ discounts / np.cumsum(discounts)[np.minimum(wanted, n) - 1]
    shown, history = lists[lists != UNKNOWN], train.feedback
    surprise = np.log2(np.count_nonzero(history.row_counts) / np.maximum(history.column_counts[shown], 1))
    metrics = {
        "ndcg": ndcg.mean(),
        "precision": hits.mean(),
        "recall": np.mean(hits.sum(axis=1) / wanted),
        "coverage": len(np.unique(shown)) / (train.n_items - 1),
        "novelty": surprise.sum() / max(len(shown), 1),
    }
    return ListScores(ndcg, {name: float(value) for name, value in metrics.items()})


def list_change(before: UserBatch, after: UserBatch, max_users: int, n: int = 10) -> float | None:
    """The share of entries in the default lists that are new, for a sample of the users whom both know."""
    known = [np.flatnonzero(each.data.ratings.row_counts + each.data.events.row_counts) for each in (before, after)]
    users = _sample(np.intersect1d(known[0], known[1], assume_unique=True), max_users)
    old, new = (top_lists(each, each.model_set.list_model, users, n) for each in (before, after))
    kept = (new[:, :, None] == old[:, None, :]).any(axis=2)[new != UNKNOWN]
    return float(1 - kept.mean()) if len(kept) else None


def max_eval_users(data: Dataset) -> int:
    """How many users' lists to score: each costs a pass over the catalogue."""
    return int(np.clip(5e7 / data.n_items, 150, 1500))
