from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field

from app.data.arrays import Array
from app.data.dataset import Dataset
from app.data.sparse import Sparse, offsets_of
from app.kernels.neighbors.graph import step_rows, two_step_rows
from app.kernels.ranking import selection
from app.models.base import ModelConfig
from app.models.context import FitContext, Shard
from app.models.linear.item_regression import Cost
from app.models.linear.next_item import Recency
from app.models.linear.table_scorer import TableScorer

_STEP_DECAY, _BACKWARDS = 0.8, 0.7
_OLDEST_WEIGHT = 0.3  # against the newest interaction's 1
_SECOND_STEP_ENTRIES = 32  # of each row


class ItemGraph(ModelConfig):
    """score = x_u (P + γP²) / degree^0.15: a random walk of one or two steps from the user's recent items.

    P joins the items that lie a few steps apart in someone's history, the nearer and the newer the more. It is
    sparse, so unlike `next_item` it reaches the whole catalogue. An unknown user gets the popular list.
    """

    memory: float = Field(3, ge=0.1, le=1000, description="In a list, an item fades by 1/e after this many later ones.")
    span: int = Field(8, ge=1, le=100, description="How many steps apart two items may be, to be joined.")
    second_step: float = Field(4, ge=0, le=100, description="γ: what a walk of two steps counts for.")
    top_k: int = Field(128, ge=1, le=5000, description="Weights kept for each item.")

    def fit(self, data: Dataset, context: FitContext) -> TableScorer:
        profile = Recency(self.memory)
        return TableScorer(self.table(data, context), profile, profile.inputs(data))

    def table(self, data: Dataset, context: FitContext) -> Sparse:
        _, items, _ = path = _paths(data)
        counts = np.bincount(items, minlength=data.n_items)
        places = Shard(offsets_of(counts), (items.argsort(kind="stable"),))
        steps = np.outer([1, _BACKWARDS], _STEP_DECAY ** np.arange(self.span))
        near, far = (
            _table(_one_step, places, context, path, steps, data.n_items, keep)
            for keep in (self.top_k, _SECOND_STEP_ENTRIES)
        )
        context.progress(0.5)
        walk = far.arrays, float(self.second_step), (counts + 1.0) ** -0.15, self.top_k
        return _table(_two_steps, Shard(near.indptr, (near.columns, near.values)), context, *walk)

    def cost(self, data: Dataset) -> Cost:
        steps = max(len(data.feedback), len(data.log))
        entries = min(self.top_k * data.n_items, 2 * self.span * steps)
        return Cost(6e-7 * steps + 1e-7 * entries, 50 * steps + 30 * entries)


def _paths(data: Dataset) -> tuple[Array, Array, Array]:
    """Return the users, items and weights of every interaction with an item that is not disliked, in time order."""
    feedback, log = data.feedback, data.log
    users, items, times = feedback.rows(), feedback.columns, feedback.times
    if len(log):  # a return to an earlier item is a step too
        earlier = log.select(log.type_values[log.codes] > 0)
        keys, known = earlier.pair_keys(), feedback.pair_keys()
        at = known.searchsorted(keys).clip(max=len(known) - 1)
        earlier = (
            earlier.select((known[at] == keys) & (earlier.times < times[at]))
            if len(known)
            else earlier.select(keys < 0)
        )
        users, items = np.append(users, earlier.rows()), np.append(items, earlier.columns)
        times = np.append(times, earlier.times)
    # Interactions that share a time have no order, so they are shuffled.
    shuffled = np.random.default_rng(0).permutation(len(items))
    by_time = shuffled[np.fmax(times, -np.inf)[shuffled].argsort(kind="stable")]
    weights = np.empty(len(items), np.float32)
    weights[by_time] = np.linspace(_OLDEST_WEIGHT, 1, len(items), dtype=np.float32)
    order = by_time[users[by_time].argsort(kind="stable")]
    return users[order], items[order], weights[order]


def _table(work: Callable[..., tuple[Array, Array]], rows: Shard, context: FitContext, *shared: object) -> Sparse:
    sizes = np.diff(rows.indptr)
    parts = context.map_parts(work, rows, sizes + sizes.mean() + 1, *shared)
    counts, keys = (np.concatenate(each) for each in zip(*parts, strict=True))
    return Sparse(offsets_of(counts), selection.indices(keys), selection.scores(keys), rows.n_rows)


def _one_step(places: Shard, *shared: Any) -> tuple[Array, Array]:
    return step_rows(places.first, places.arrays, *shared)


def _two_steps(near: Shard, *shared: Any) -> tuple[Array, Array]:
    return two_step_rows(near.first, near.arrays, *shared)
