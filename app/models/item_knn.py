from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from app.data.dataset import Dataset
from app.models.base import ModelConfig
from app.models.baseline import Baseline
from app.models.context import FitContext
from app.models.neighbor_scorer import ItemNeighborScorer, SimilarityScorer
from app.models.similarity import cosine_table


class ItemKNN(ModelConfig):
    """r̂ = b_ui + Σ ρ_ij (r_uj − b_uj) / Σ|ρ_ij| over the nearest items that the user rated (Sarwar et al. 2001).

    Lists come from a second table, of how often two items are liked by the same users: an item's score is its
    likeness to the user's items, the recent ones most. An unknown user gets the baseline.
    """

    needs_ratings: ClassVar[bool] = False

    neighbors: int = Field(20, ge=1, le=2000, description="How many of the user's ratings one prediction rests on.")
    top_k: int = Field(500, ge=1, le=5000, description="Similarities kept for each item.")
    shrinkage: float = Field(25, ge=0, le=1e6, description="λ in n/(n + λ): distrusts items with few raters in common.")
    damping: float = Field(
        0.05, ge=0, le=100, description="Added to Σ|ρ|, so that weak neighbours move a prediction little."
    )
    list_neighbors: int = Field(
        100, ge=0, le=5000, description="Similarities kept for lists; 0 ranks by predicted rating."
    )
    memory: float = Field(6, ge=0.1, le=1e6, description="In lists, an item fades by 1/e after this many later ones.")

    def fit(self, data: Dataset, context: FitContext) -> ItemNeighborScorer | SimilarityScorer:
        if not len(data.ratings):
            return self._ranker(data, context)
        ratings, centre = data.ratings, Baseline().fit(data, context)
        residuals = ratings.values - centre.item_bias[ratings.columns] - centre.user_bias.repeat(ratings.row_counts)
        table = cosine_table(
            replace(ratings, values=(residuals / data.spread).astype(np.float32)), self.shrinkage, self.top_k, context
        )
        context.progress(0.7)
        ranker = self._ranker(data, context) if self.list_neighbors else None
        return ItemNeighborScorer(table, centre, self.neighbors, self.damping, ranker)

    def _ranker(self, data: Dataset, context: FitContext) -> SimilarityScorer:
        liked = data.feedback.select(data.feedback.values > 0)
        # Two likes by someone who likes everything say little about how alike the two items are.
        evidence = (np.maximum(liked.row_counts, 1) ** -0.25).astype(np.float32).repeat(liked.row_counts)
        table = cosine_table(replace(liked, values=evidence), 2, max(self.list_neighbors, 1), context)
        return SimilarityScorer(table, self.memory)
