from dataclasses import dataclass

import numpy as np
from pydantic import Field

from app.data.arrays import Floats
from app.data.dataset import Dataset
from app.data.sparse import Interactions, Sparse
from app.kernels.linear.item_regression import gram_rows
from app.models.base import ModelConfig
from app.models.context import FitContext, Shard
from app.models.linear.item_regression import FLOPS, Cost, Dropout, Head, HeadSize, Kept, Ridge, head_size, invert
from app.models.linear.table_scorer import Profile, TableScorer
from app.models.strength import Strength


@dataclass(frozen=True, eq=False)
class Interest(Profile, tag="Interest"):
    """x = √strength for a liked item, and `disliked` times that for any other."""

    strength: Strength
    disliked: float

    def weights(self, feedback: Interactions) -> Floats:
        return np.sqrt(self.strength.of(feedback)) * np.where(feedback.values > 0, 1, np.float32(self.disliked))


class EASE(ModelConfig):
    """score = x_u B, where B minimises ‖X − XB‖² + Σ_j (λ + δ‖x_j‖²)‖B_j‖² with a zero diagonal (Steck 2019, 2020).

    An unknown user gets the popular list.
    """

    regularization: Ridge = 100
    dropout: Dropout = 1
    disliked: float = Field(0.4, ge=0, le=1, description="What an item counts for that was neither liked nor disliked.")
    items: HeadSize = 5000
    top_k: Kept = 200

    def fit(self, data: Dataset, context: FitContext) -> TableScorer:
        profile = Interest(Strength.learn(data.feedback), self.disliked)
        inputs, head = profile.inputs(data), Head.of(data.feedback, self.items)
        gram = _gram(inputs, head, context)
        np.fill_diagonal(gram, gram.diagonal() * (1 + self.dropout) + self.regularization)
        context.progress(0.3)
        inverse = invert(gram)
        scale = -1 / inverse.diagonal()
        return TableScorer(head.table(lambda rows: inverse[rows] * scale, self.top_k, context), profile, inputs)

    def cost(self, data: Dataset) -> Cost:
        feedback = data.feedback
        size = head_size(feedback, self.items)
        pairs = float(np.square(np.minimum(feedback.row_counts, size)).sum()) / 2
        seconds = size**3 / FLOPS + 1.5e-8 * size**2 + 1e-9 * pairs + 1e-7 * len(feedback)
        return Cost(seconds, 4 * size**2 + 20 * size * min(self.top_k, size) + 40 * len(feedback))


def _gram(inputs: Sparse, head: Head, context: FitContext) -> Floats:
    """The lower triangle of XᵀX over the head."""
    places = head.places(inputs.columns)
    by_user = Sparse(inputs.indptr, places, inputs.values, len(head)).select(places >= 0)
    if not len(head):
        return np.zeros((0, 0), np.float32)
    by_item, _ = by_user.transpose()
    rows = Shard(by_item.indptr, (by_item.columns, by_item.values))
    return np.concatenate(context.map_parts(_gram_rows, rows, by_item.row_counts, by_user))


def _gram_rows(by_item: Shard, by_user: Sparse) -> Floats:
    gram = np.zeros((by_item.n_rows, by_user.n_columns), np.float32)
    gram_rows(by_item.first, by_item.arrays, by_user.arrays, gram)
    return gram
