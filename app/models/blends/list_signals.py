"""What the default list weighs besides its models: parts of a history, and traits of users and items."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.data.arrays import Floats, Mask, Stored, Times
from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.kernels.blends.list_blend import standardise, user_traits
from app.kernels.linear.timeline import recency, time_order
from app.models.linear.ease import Interest
from app.models.linear.next_item import decay_of

PROFILES = ("last_2", "last_8", "last_24", "disliked_lately", "whole_history")
USER_TRAITS = ("constant", "history_length", "staleness", "freshness", "tenure", "visit_length")
ITEM_TRAITS = ("popularity", "like_rate", "trend_short", "trend_medium", "trend_long", "newness")

_MEMORIES = np.array([2.0, 8.0, 24.0])
_DECAYS = np.array([decay_of(memory) for memory in _MEMORIES])
_SIZES = np.sqrt(_MEMORIES, dtype=np.float32)[:, None]
# Ages are shares of all interactions, not days, so that they suit a news site and a film archive alike.
_TREND_HALF_LIVES = (0.003, 0.02, 0.12)
_NEW_FOR = 0.1
_TICKS = 1024
_PRIOR_USES = 5


@dataclass(frozen=True, eq=False)
class Signals(Stored, tag="Signals"):
    interest: Interest
    clock: Times  # evenly spaced quantiles of the dated interactions' times
    trait_bounds: Floats  # the low, middle and high value of each user trait in training
    item_traits: Floats  # one row for each of ITEM_TRAITS
    active: Mask

    @classmethod
    def learn(cls, data: Dataset, interest: Interest) -> Self:
        feedback = data.feedback
        dated = np.sort(feedback.times[~np.isnan(feedback.times)])
        clock = dated[np.linspace(0, len(dated) - 1, min(_TICKS, len(dated))).astype(np.int64)]
        bounds = np.zeros((3, len(USER_TRAITS)), np.float32)
        for k, trait in enumerate(user_traits(feedback.indptr, feedback.times, clock)[feedback.row_counts > 0].T):
            if len(known := trait[~np.isnan(trait)]):
                bounds[:, k] = np.quantile(known, 0.01), known.mean(), np.quantile(known, 0.99)
        return cls(interest, clock, bounds, _item_traits(data.pairs, clock, interest), feedback.column_counts > 0)

    def user_traits(self, feedback: Interactions) -> Floats:
        """One row per user. A user unlike any in training counts as the nearest kind that there was."""
        traits = user_traits(feedback.indptr, feedback.times, self.clock)
        standardise(traits, self.trait_bounds)
        return traits

    def profiles(self, feedback: Interactions) -> Floats:
        """One row for each of PROFILES and a column per entry. A user's part of a row has a length of about 1."""
        profiles = np.zeros((len(PROFILES), len(feedback)), np.float32)
        recency(feedback.indptr, feedback.times, time_order(feedback.indptr, feedback.times), _DECAYS, profiles)
        profiles[:3] /= _SIZES
        profiles[:3] *= np.sqrt(np.maximum(feedback.values, 1))  # a strong type of event counts for more
        profiles[3] = profiles[1] * (feedback.values == 0)
        profiles[4] = self.interest.weights(feedback) / np.sqrt(feedback.row_counts).repeat(feedback.row_counts)
        return profiles


def _item_traits(pairs: Interactions, clock: Times, interest: Interest) -> Floats:
    traits = np.zeros((len(ITEM_TRAITS), pairs.n_columns), np.float32)
    if not (liked := pairs.values > 0).any():
        return traits
    uses, net_likes = pairs.column_counts, pairs.column_sums(pairs.values)
    traits[0] = np.sign(net_likes) * np.log1p(np.abs(net_likes))
    traits[1] = np.log((pairs.column_sums(liked) / liked.mean() + _PRIOR_USES) / (uses + _PRIOR_USES))
    if len(clock):
        ticks = clock.searchsorted(np.nan_to_num(pairs.times, nan=-np.inf), side="right")
        ages = (1 - ticks / len(clock)).astype(np.float32)
        votes = np.where(pairs.values == 0, np.float32(interest.disliked), np.maximum(pairs.values, 0))
        shares = pairs.column_sums(votes) / votes.sum(dtype=np.float64)
        for k, half_life in enumerate(_TREND_HALF_LIVES, 2):
            lately = pairs.column_sums(votes * np.exp2(-np.minimum(ages / half_life, 60)))
            traits[k] = np.log((lately + 1) / (shares * lately.sum() + 1))
        oldest = np.zeros(pairs.n_columns, np.float32)
        np.maximum.at(oldest, pairs.columns, ages)
        traits[5] = np.exp(-oldest / _NEW_FOR)
    return traits
