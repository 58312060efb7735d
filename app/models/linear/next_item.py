import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from app.data.arrays import Array, Floats
from app.data.dataset import Dataset
from app.data.sparse import Interactions, Sparse, offsets_of
from app.kernels.linear.item_regression import add_transpose
from app.kernels.linear.timeline import FAINT, follower_rows, moments, recency, time_order
from app.models.base import ModelConfig
from app.models.context import FitContext, Shard
from app.models.linear.item_regression import FLOPS, Cost, Dropout, Head, HeadSize, Kept, Ridge, head_size, invert
from app.models.linear.table_scorer import Profile, TableScorer


def decay_of(memory: float) -> float:
    return math.exp(-1 / memory)


@dataclass(frozen=True, eq=False)
class Recency(Profile, tag="Recency"):
    """x = exp(−age / memory), where age counts the user's later items."""

    memory: float

    def weights(self, feedback: Interactions) -> Floats:
        weights = np.zeros((1, len(feedback)), np.float32)
        order = time_order(feedback.indptr, feedback.times)
        recency(feedback.indptr, feedback.times, order, np.array([decay_of(self.memory)]), weights)
        return weights.ravel()


class NextItem(ModelConfig):
    """score = x_u W: ridge regression from a user's recent items to the one that they take next, with a zero diagonal.

    W = (G + λI + δN)⁻¹ (C − D). Each time i comes d steps after j, G_ji and G_ij gain ρ^d, and C_ji gains ρ^d if i was
    liked; ρ is exp(−1 / span), N holds each item's count, as does G's diagonal, and the diagonal D zeroes W's.
    Items that share a time, or have none, are in no order. An unknown user gets the popular list.
    """

    memory: float = Field(8, ge=0.1, le=1000, description="In a list, an item fades by 1/e after this many later ones.")
    span: float = Field(10, ge=0.1, le=100, description="The same in training.")
    regularization: Ridge = 100
    dropout: Dropout = 0.5
    disliked: float = Field(0.1, ge=0, le=1, description="What a next item counts for if neither liked nor disliked.")
    items: HeadSize = 5000
    top_k: Kept = 200

    def fit(self, data: Dataset, context: FitContext) -> TableScorer:
        profile = Recency(self.memory)
        return TableScorer(self.table(data, context), profile, profile.inputs(data))

    def table(self, data: Dataset, context: FitContext) -> Sparse:
        """W, pruned."""
        head = Head.of(data.feedback, self.items)
        gram, wanted = self._normal_equations(data.feedback, head, context)
        context.progress(0.2)
        inverse = invert(gram)
        wanted[np.diag_indices(len(head))] -= np.einsum("ij,ij->j", inverse, wanted) / inverse.diagonal()
        return head.table(lambda rows: inverse[rows] @ wanted, self.top_k, context)

    def _normal_equations(self, feedback: Interactions, head: Head, context: FitContext) -> tuple[Floats, Floats]:
        """The lower triangle of G with its penalties, and C."""
        if not len(head):
            return np.zeros((0, 0), np.float32), np.zeros((0, 0), np.float32)
        order = time_order(feedback.indptr, feedback.times)
        firsts, sizes, leads_on = moments(feedback.indptr, feedback.times, order)
        items = head.places(feedback.columns[order])
        timeline = (items, np.maximum(feedback.values[order], np.float32(self.disliked)), firsts, sizes, leads_on)
        counts = feedback.column_counts[head.items]
        # Sorting 16-bit keys takes linear time. Entries outside the head sort first.
        places = np.argsort(items.astype(np.int16), kind="stable")[len(items) - counts.sum() :]
        decay = decay_of(self.span)
        parts = context.map_parts(_followers, Shard(offsets_of(counts), (places,)), counts, timeline, decay, len(head))
        gram, wanted = np.concatenate(parts, axis=1)
        add_transpose(gram)
        dropped = 2 * FAINT / (1 - decay)  # at least what cutting off faint pairs took, so G stays positive definite
        np.fill_diagonal(gram, counts * (1 + dropped + self.dropout) + self.regularization)
        return gram, wanted

    def cost(self, data: Dataset) -> Cost:
        feedback = data.feedback
        size = head_size(feedback, self.items)
        seconds = 3 * size**3 / FLOPS + 2e-8 * size**2 + (2e-7 + 1.5e-8 * self.span) * len(feedback)
        return Cost(seconds, 8 * size**2 + 20 * size * min(self.top_k, size) + 50 * len(feedback))


def _followers(places: Shard, timeline: tuple[Array, ...], decay: float, size: int) -> Floats:
    """Return those items' rows of the two sums of `follower_rows`."""
    sums = np.zeros((2, places.n_rows, size), np.float32)
    follower_rows(places.arrays, timeline, decay, sums[0], sums[1])
    return sums
