"""The default list's recipe: the models that suit the data and the budget, with weights learnt for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.models.blends.list_blend import ListBlend, ListRecipe
from app.models.context import FitContext
from app.models.neighbors.item_graph import ItemGraph
from app.training.list_weights import DECIMALS, learn_weights

_HEAD_SIZES = (6000, 4000, 3000, 2000, 1000)
_ENOUGH_OF_THE_USES = 0.9  # a head that holds this share needs neither to grow nor help with the tail
_GRAPH_ENTRIES, _MIN_GRAPH_ROW = 10_000_000, 32  # a large catalogue keeps shorter rows
_MAX_FACTOR_ITEMS = 100_000  # every list reads all of `ials`'s item vectors


class Learnt(NamedTuple):
    recipe: ListRecipe
    blend: ListBlend  # fitted on the training part
    left_out: dict[str, str]  # why, by model


def learn_recipe(
    train: Dataset, held: Sequence[Interactions], context: FitContext, cpu_seconds: float, memory_bytes: float
) -> Learnt:
    """`held` is feedback that `train` lacks, in the same shape. The allowances are for one fit of the recipe."""
    recipe, left_out = choose_models(train, cpu_seconds, memory_bytes)
    blend = learn_weights(recipe.fit(train, context), train, held)
    weights = dict(zip(blend.names, blend.coefficients.T.astype(float).round(DECIMALS).tolist(), strict=True))
    return Learnt(recipe.model_copy(update={"weights": weights}), blend, left_out)


def choose_models(data: Dataset, cpu_seconds: float, memory_bytes: float) -> tuple[ListRecipe, dict[str, str]]:
    """The fullest recipe within the budget: heads shrink first, then models go, down to co-occurrence alone."""
    left_out = {}
    if np.isnan(data.newest):
        left_out["next_item"] = left_out["graph"] = "the interactions have no times, so there is no order to learn from"
    if np.count_nonzero(data.feedback.column_counts) > _MAX_FACTOR_ITEMS:
        left_out["ials"] = f"scoring more than {_MAX_FACTOR_ITEMS:,} items with it would slow every list"
    uses = np.cumsum(np.sort(data.feedback.column_counts)[::-1])

    def covers(size: int) -> bool:
        return bool(uses[min(size, len(uses)) - 1] >= _ENOUGH_OF_THE_USES * uses[-1])

    sizes = _HEAD_SIZES[1:] if covers(_HEAD_SIZES[1]) else _HEAD_SIZES
    for expendable in ("ials", "ease", "next_item", "graph"):
        for size in sizes:
            recipe = _recipe(size, not covers(size), left_out, data.n_items)
            cost = recipe.cost(data)
            if cost.cpu_seconds <= cpu_seconds and cost.bytes <= memory_bytes:
                return recipe, left_out
        left_out.setdefault(expendable, "it would not fit in the default list's share of time and memory")
    return _recipe(0, True, left_out, data.n_items), left_out


def _recipe(head: int, neighbors: bool, left_out: dict[str, str], n_items: int) -> ListRecipe:
    usual = ListRecipe()
    graph = ItemGraph(top_k=int(np.clip(_GRAPH_ENTRIES // n_items, _MIN_GRAPH_ROW, ItemGraph().top_k)))
    heads = {name: getattr(usual, name).model_copy(update={"items": head}) for name in ("next_item", "ease")}
    tail = {"neighbors": neighbors, "graph": graph if neighbors else None}
    return usual.model_copy(update={**heads, **tail, **dict.fromkeys(left_out)})
