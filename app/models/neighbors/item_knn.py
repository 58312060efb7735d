from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from app.data.dataset import Dataset
from app.data.sparse import Sparse
from app.kernels.neighbors.similarity import CO_RATED_COSINE, PEARSON
from app.models.base import RatingModel
from app.models.baselines.baseline import Baseline, BiasScorer, item_means, user_means
from app.models.context import FitContext
from app.models.neighbors.neighbor_scorer import ItemNeighborScorer, SimilarityScorer
from app.models.neighbors.similarity import co_rated_table, cosine_table


class ItemKNN(RatingModel):
    """r̂ = b_ui + Σ ρ_ij (r_uj − b_uj) / Σ|ρ_ij| over the nearest items that the user rated (Sarwar et al. 2001).

    Lists come from a second table, of how often two items are liked by the same users: an item's score is its
    likeness to the user's items, the recent ones most. An unknown user gets the baseline.
    """

    needs_ratings: ClassVar[bool] = False

    neighbors: int = Field(20, ge=1, le=2000, description="How many of the user's ratings one prediction rests on.")
    top_k: int = Field(500, ge=1, le=5000, description="Similarities kept for each item.")
    similarity: Literal["residual_cosine", "pearson", "cosine", "adjusted_cosine"] = Field(
        "residual_cosine", description="How two items' ratings are compared."
    )
    centring: Literal["baseline", "means"] = Field(
        "baseline", description="What ratings are measured from in a prediction: the baseline, or each item's mean."
    )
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
        baseline = Baseline().fit(data, context)
        centre = baseline if self.centring == "baseline" else item_means(data)
        table = self._table(data, baseline, context)
        context.progress(0.7)
        ranker = self._ranker(data, context) if self.list_neighbors else None
        return ItemNeighborScorer(table, centre, self.neighbors, float(self.damping), ranker)

    def _table(self, data: Dataset, baseline: BiasScorer, context: FitContext) -> Sparse:
        if self.similarity == "residual_cosine":
            return cosine_table(baseline.residuals(data, data.spread), self.shrinkage, self.top_k, context)
        if self.similarity == "cosine":
            ratings = replace(data.ratings, values=data.ratings.values / np.float32(data.spread))
            return cosine_table(ratings, self.shrinkage, self.top_k, context)
        means, kind = (item_means, PEARSON) if self.similarity == "pearson" else (user_means, CO_RATED_COSINE)
        return co_rated_table(means(data).residuals(data, data.spread), kind, self.shrinkage, self.top_k, context)[0]

    def _ranker(self, data: Dataset, context: FitContext) -> SimilarityScorer:
        liked = data.feedback.select(data.feedback.values > 0)
        # Two likes by someone who likes everything say little about how alike the two items are.
        evidence = (np.maximum(liked.row_counts, 1) ** -0.25).astype(np.float32).repeat(liked.row_counts)
        table = cosine_table(replace(liked, values=evidence), 2, max(self.list_neighbors, 1), context)
        return SimilarityScorer(table, self.memory)
