"""The ranker's scoring function: a linear term plus one hidden layer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.data.arrays import Floats, Stored
from app.kernels.ranking.network import lift_surges, network_scores
from app.ranking.ranker.features import FEATURES

SURGING = np.array([FEATURES.index(name) for name in ("likes_1h", "likes_6h", "likes_1d", "likes_5d")])
_ARRAYS = "low", "high", "linear", "hidden", "bias", "output", "surge_from"
_IS_STRANGER, _IN_A_VISIT = FEATURES.index("is_stranger"), FEATURES.index("in_a_visit")


def is_returning(features: Floats) -> bool:
    """Whether these are the candidates of a user who has a history and is not in the middle of a visit."""
    return not (features.item(0, _IS_STRANGER) or features.item(0, _IN_A_VISIT))


@dataclass(frozen=True, eq=False)
class Network(Stored, tag="Network"):
    """score = x · linear + max(x · hidden + bias, 0) · output, with each feature held to the range seen in training.

    Beyond that range a recent count still raises the score, so an item that surges is shown on a site that has never
    had a surge.
    """

    features: tuple[str, ...]
    low: Floats
    high: Floats
    linear: Floats
    hidden: Floats
    bias: Floats
    output: Floats
    surge_from: Floats  # for each of SURGING
    anchor: float = 0  # times the first stage's score is added, for a known user at the start of a visit

    def __post_init__(self) -> None:
        if self.features != FEATURES:
            raise TypeError("the ranker was fitted to another release's features")

    def scores(self, features: Floats) -> Floats:
        scores = network_scores(features, self.low, self.high, (self.linear, self.hidden, self.bias, self.output))
        if self.anchor and is_returning(features):
            scores += np.float32(self.anchor) * features[:, 0]
        lift_surges(features, SURGING, self.surge_from, scores)
        return scores

    def as_json(self) -> dict[str, Any]:
        return {"features": list(self.features), "anchor": self.anchor} | {
            name: getattr(self, name).astype(float).round(5).tolist() for name in _ARRAYS
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        arrays = {name: np.array(stored[name], np.float32) for name in _ARRAYS}
        return cls(tuple(stored["features"]), **arrays, anchor=stored["anchor"])


@dataclass(frozen=True, eq=False)
class Ranker(Stored, tag="Ranker"):
    """The network, which model selection learns, and what each fit counts for it afresh."""

    network: Network
    repeat_rates: Floats
