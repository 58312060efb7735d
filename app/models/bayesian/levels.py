"""The rating scale as ordered levels, and the cuts between them on the line of latent scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np

from app.data.arrays import Array, Floats, Stored
from app.kernels.bayesian.ordinal import linearise

SPREAD = 1.3  # the standard deviation of latent scores: the unit that the sampler's constants are in
_MAX_LEVELS = 32
_FAR = 1e4


@dataclass(frozen=True, eq=False)
class Levels(Stored, tag="Levels"):
    """Level k holds the ratings from floors[k − 1] up, and the latent scores between cuts[k] and cuts[k + 1]."""

    floors: Floats
    values: Floats  # each level's mean rating
    shares: Array  # of the ratings, below each inner cut
    cuts: Floats

    @classmethod
    def learn(cls, ratings: Floats, weights: Floats, otherwise: float) -> Self:
        """A level for each distinct rating. A finer scale is binned, both by quantile and evenly."""
        if not weights.any():
            ratings, weights = np.array([otherwise], np.float32), np.ones(1, np.float32)
        distinct = np.unique(ratings[weights > 0])
        middles = (distinct[:-1].astype(np.float64) + distinct[1:]) / 2
        if len(distinct) > _MAX_LEVELS:
            steps = np.linspace(0, 1, _MAX_LEVELS // 2 + 1)[1:-1]
            wanted = np.append(np.quantile(ratings, steps), distinct[0] + steps * np.ptp(distinct))
            middles = middles[np.unique(middles.searchsorted(wanted).clip(max=len(middles) - 1))]
        above = np.nextafter(distinct[distinct.searchsorted(middles) - 1], np.float32(np.inf))
        floors = np.maximum(middles, above).astype(np.float32)  # a middle may round down onto the rating below
        levels = floors.searchsorted(ratings, "right")
        total_weights = np.maximum(np.bincount(levels, weights, len(floors) + 1), 1e-30)
        values = (np.bincount(levels, weights * ratings, len(total_weights)) / total_weights).astype(np.float32)
        shares = (np.cumsum(total_weights)[:-1] / total_weights.sum()).clip(1e-9, 1 - 1e-9)
        cuts = [-_FAR, *map(NormalDist(0, SPREAD).inv_cdf, shares), _FAR]
        return cls(floors, values, shares, np.array(cuts, np.float32))

    def of(self, ratings: Floats) -> Array:
        return self.floors.searchsorted(ratings, "right").astype(np.uint8)

    def matched(self, latent_scores: Floats, pace: float) -> Self:
        """Move the cuts towards those that give each level its true share of these simulated latent scores."""
        ordered = np.sort(latent_scores)
        wanted = (ordered[(self.shares * len(ordered)).astype(int)] - ordered.mean()) * (SPREAD / ordered.std())
        cuts = self.cuts.copy()
        cuts[1:-1] += pace * (wanted - cuts[1:-1])
        return replace(self, cuts=cuts)

    @cached_property
    def link(self) -> Floats:
        """Each level's lower cut, and how far its rating is above the one below."""
        return np.array([self.cuts[:-1], np.diff(self.values, prepend=0)], np.float32)

    @cached_property
    def _as_normal(self) -> tuple[Floats, Floats]:
        each = np.arange(len(self.values), dtype=np.uint8)
        return linearise(self.cuts, each, np.zeros(len(each), np.float32), np.ones(len(each), np.float32))

    @property
    def curvatures(self) -> Floats:
        """How much each level tells of a latent score, as a share of what the latent score itself would."""
        return self._as_normal[0]

    @property
    def latent_scores(self) -> Floats:
        """The latent score that each level stands for, before anything is known of the pair."""
        return self._as_normal[1]
