"""How good lists are. They come from the list pipeline, as served ones do."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Numbers
from app.data.dataset import UNKNOWN, Dataset
from app.data.sparse import Interactions
from app.evaluation.metrics import Metrics
from app.evaluation.splits import draws
from app.ranking.pipeline import ListPipeline
from app.ranking.request import ListRequest
from app.ranking.user_context import UserContext


class ListScores(NamedTuple):
    ndcg: Array  # one per user
    metrics: Metrics


def eval_users(train: Dataset, held: Interactions, limit: int) -> Numbers:
    """A fixed sample, in no order, of the users who have a history and liked something held out."""
    known = train.ratings.row_counts + train.events.row_counts > 0
    return _sample(np.flatnonzero(known & (held.select(held.values > 0).row_counts > 0)), limit)


def _sample(users: Array, limit: int) -> Numbers:
    return users[np.argsort(draws(users, 3))[:limit]].astype(np.int32)


def top_lists(pipeline: ListPipeline, model: str | None, users: Numbers, n: int) -> Numbers:
    """Return a row with each trained user's list. `UNKNOWN` fills a short one."""
    lists, batch = np.full((len(users), n), UNKNOWN, np.int32), pipeline.model_set.trained
    for row, user in enumerate(users.tolist()):
        items = pipeline.run(ListRequest(range(n), model, user=UserContext.of(batch, user))).items
        lists[row, : len(items)] = items
    return lists


def score_lists(pipeline: ListPipeline, model: str, held: Interactions, users: Numbers, n: int = 10) -> ListScores:
    return grade_lists(top_lists(pipeline, model, users, n), users, held, pipeline.model_set.data)


def grade_lists(lists: Numbers, users: Numbers, held: Interactions, train: Dataset) -> ListScores:
    """A hit is a held-out item that the user liked."""
    n, liked = lists.shape[1], held.select(held.values > 0)
    hits = np.isin(users.astype(np.int64)[:, None] * liked.n_columns + lists, liked.pair_keys())
    wanted, discounts = liked.row_counts[users], 1 / np.log2(np.arange(n) + 2)
    ndcg = hits @ discounts / np.cumsum(discounts)[np.minimum(wanted, n) - 1]
    shown, history = lists[lists != UNKNOWN], train.pairs
    surprise = np.log2(np.count_nonzero(history.row_counts) / np.maximum(history.column_counts[shown], 1))
    metrics = {
        "ndcg": ndcg.mean(),
        "precision": hits.mean(),
        "recall": np.mean(hits.sum(axis=1) / wanted),
        "coverage": len(np.unique(shown)) / (train.n_items - 1),
        "novelty": surprise.sum() / max(len(shown), 1),
    }
    return ListScores(ndcg, {name: float(value) for name, value in metrics.items()})


def list_change(before: ListPipeline, after: ListPipeline, max_users: int, n: int = 10) -> float | None:
    """The share of entries in the default lists that are new, for a sample of the users whom both know."""
    datasets = before.model_set.data, after.model_set.data
    known = [data.user_numbers[data.ratings.row_counts + data.events.row_counts > 0] for data in datasets]
    users = _sample(np.intersect1d(known[0], known[1], assume_unique=True), max_users)
    old, new = (top_lists(each, None, each.model_set.data.rows_of(users), n) for each in (before, after))
    kept = (new[:, :, None] == old[:, None, :]).any(axis=2)[new != UNKNOWN]
    return float(1 - kept.mean()) if len(kept) else None


def max_eval_users(data: Dataset) -> int:
    """How many users' lists to score: each costs a pass over the catalogue."""
    return int(np.clip(5e7 / data.n_items, 150, 1500))
