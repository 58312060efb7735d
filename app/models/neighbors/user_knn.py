from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from app.data.arrays import Floats, Mask, Numbers, Times
from app.data.dataset import Dataset
from app.data.sparse import Sparse, offsets_of
from app.kernels.neighbors.scoring import peer_offsets, peer_row
from app.kernels.neighbors.similarity import CO_RATED_COSINE, PEARSON
from app.models.base import RatingModel, Scorer
from app.models.baselines.baseline import Baseline, BiasScorer, user_means
from app.models.context import FitContext, Shard
from app.models.neighbors.similarity import STRANGERS, CoRated, flipped, neighbor_table, thinned

_NO_CENTRES = np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class UserNeighborScorer(Scorer, tag="UserNeighborScorer"):
    """The table leads from each user to `peers`: the training users' residuals, in units of `unit`."""

    table: Sparse
    centres: Floats  # each neighbour's mean over the items shared with the user; empty unless those are used
    peers: Sparse
    erased: Mask
    comparison: CoRated
    centre: BiasScorer
    unit: float
    top_k: int
    neighbors: int
    damping: float

    @property
    def predicts(self) -> bool:
        return True

    def fold_in(self, data: Dataset) -> Self:
        centre, limits = self.centre.fold_in(data), np.full(data.n_users, self.top_k)
        rows = centre.residuals(data, self.unit)
        counts, *entries, centres = self.comparison.nearest(Shard(rows.indptr, rows.arrays[1:], (limits,), STRANGERS))
        table = Sparse(offsets_of(counts), entries[0], entries[1], self.peers.n_rows)
        return replace(self, table=table, centres=_used(centres, self.comparison), centre=centre)

    def without(self, users: Numbers) -> Self:
        erased = self.erased.copy()
        erased[users] = True
        return replace(self, erased=erased)

    @property
    def _neighborhood(self) -> tuple[Any, Floats, Any, int, float]:
        return self.table.arrays, self.centres, (*self.peers.arrays, self.erased), self.neighbors, self.damping

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        offsets = peer_offsets(*self._neighborhood, users, items)
        return np.asarray(self.centre.predict(data, users, items, at) + self.unit * offsets, np.float32)

    def scores(self, data: Dataset, user: int) -> Floats:
        offsets = peer_row(*self._neighborhood, user, data.n_items)
        return np.asarray(self.centre.item_bias + self.centre.user_bias[user] + self.unit * offsets, np.float32)


def _used(centres: Floats, comparison: CoRated) -> Floats:
    return centres if comparison.kind == PEARSON else _NO_CENTRES


class UserKNN(RatingModel):
    """r̂ = r̄_u + Σ ρ_uv (r_vi − r̄_v) / Σ|ρ_uv|, with Pearson's ρ over co-rated items (Resnick et al. 1994).

    By default the baseline's b_ui and b_vi stand in for the means. An unknown user gets the baseline.
    """

    neighbors: int = Field(40, ge=1, le=5000, description="How many other users' ratings one prediction rests on.")
    top_k: int = Field(500, ge=1, le=5000, description="Similarities kept for each user.")
    shrinkage: float = Field(100, ge=0, le=1e6, description="λ in n/(n + λ): distrusts users with few items in common.")
    damping: float = Field(
        0.3, ge=0, le=100, description="Added to Σ|ρ|, so that weak neighbours move a prediction little."
    )
    centring: Literal["baseline", "means", "co_rated"] = Field(
        "baseline",
        description="What ratings are measured from: the baseline, each user's mean, or that over co-rated items.",
    )
    negative_neighbors: bool = Field(False, description="Whether users of opposite taste count too.")

    def fit(self, data: Dataset, context: FitContext) -> UserNeighborScorer:
        centre = Baseline().fit(data, context) if self.centring == "baseline" else user_means(data)
        peers = centre.residuals(data, data.spread)
        kind = PEARSON if self.centring == "co_rated" else CO_RATED_COSINE
        comparison = CoRated(thinned(flipped(peers)), float(self.shrinkage), kind, self.negative_neighbors)
        table, centres = neighbor_table(peers, comparison, self.top_k, context)
        settings = self.top_k, self.neighbors, float(self.damping)
        centres, erased = _used(centres, comparison), np.zeros(data.n_users, bool)
        return UserNeighborScorer(table, centres, peers, erased, comparison, centre, data.spread, *settings)
