"""The user whom a list is for."""

from typing import NamedTuple, Self

from app.data.arrays import Floats, Numbers
from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.ranking.model_set import UserBatch


class UserContext(NamedTuple):
    batch: UserBatch
    row: int  # in the batch
    history: Dataset  # the batch's data, or the same with items that are newer than the models
    pairs: Interactions  # the history's
    items: Numbers  # those that this user has met, ascending
    values: Floats  # for each of them: above 0 if liked, and below 0 if disliked
    modelled: bool  # the models have learnt at least one of them

    @classmethod
    def of(cls, batch: UserBatch, row: int, history: Dataset | None = None) -> Self:
        trained, history = batch.model_set.data, history or batch.data
        pairs = batch.model_set.trained_pairs if history is trained else history.pairs
        span = pairs.span(row)
        items = pairs.columns[span]
        known = items if history.n_items == trained.n_items else items[items < trained.n_items]
        modelled = len(items) > 0 if history is trained else bool(trained.active_items.take(known).any())
        return cls(batch, row, history, pairs, items, pairs.values[span], modelled)
