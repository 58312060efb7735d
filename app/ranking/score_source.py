"""One way of scoring the items of a list."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from app.data.arrays import Floats, Numbers
from app.ranking.model_set import Source
from app.ranking.placement import Explain, Placement


class ScoreSource(NamedTuple):
    name: Source
    scores: Floats  # by item; −∞ or absent where it has no opinion
    explain: Explain | None = None
    placement: Placement | None = None  # if the scores include those of unlearnt items
    trending: Container[int] = ()  # the items that owe their scores to recent likes


def only_for(items: Numbers, scores: Floats, size: int) -> Floats:
    """Return scores for a catalogue of that size, in which only those items have one."""
    dense = np.empty(size, np.float32)
    dense.fill(-np.inf)  # `np.full` takes twice as long
    dense.put(items, scores)
    return dense
