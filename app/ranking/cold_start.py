"""What scores the items and the users that the models have not learnt."""

from typing import NamedTuple, Self

import numpy as np

from app.data.arrays import Mask
from app.data.dataset import Dataset
from app.ranking.content import Content
from app.ranking.peers import Peers
from app.ranking.placement import Placement


class ColdStart(NamedTuple):
    content: Content
    placement: Placement
    peers: Peers
    erased: Mask  # by user number

    @classmethod
    def of(cls, data: Dataset, content: Content) -> Self:
        """Build it for a catalogue that will not change, as in an evaluation."""
        return cls(content, Placement.of(data, content), Peers(data), np.zeros(data.n_users, bool))
