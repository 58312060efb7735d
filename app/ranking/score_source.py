"""One way of scoring the items of a list."""

from collections.abc import Container
from typing import NamedTuple

from app.data.arrays import Floats
from app.ranking.model_set import Source
from app.ranking.placement import Explain, Placement


class ScoreSource(NamedTuple):
    name: Source
    scores: Floats  # by item; −∞ or absent where it has no opinion
    explain: Explain | None = None
    placement: Placement | None = None  # if the scores include those of unlearnt items
    trending: Container[int] = ()  # the items that owe their scores to recent likes
