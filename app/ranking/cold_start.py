"""What scores the items and the users that the models have not learnt."""

from typing import NamedTuple, Self

import numpy as np

from app.data.arrays import Mask
from app.ranking.content import Content
from app.ranking.model_set import ModelSet
from app.ranking.peers import Peers
from app.ranking.placement import Placement


class ColdStart(NamedTuple):
    content: Content
    placement: Placement
    peers: Peers
    erased: Mask  # by user number

    @classmethod
    def of(cls, model_set: ModelSet, content: Content) -> Self:
        """Build it for the descriptions as they are now, with no user erased."""
        data = model_set.data
        placement = (model_set.placement or Placement.empty(data)).updated(content)
        return cls(content, placement, Peers(data), np.zeros(data.user_numbers[-1] + 1, bool))
