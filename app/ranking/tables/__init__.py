"""What each retrain learns for the built-in scenarios, besides the models."""

from dataclasses import dataclass
from typing import Self

from app.data.arrays import Stored
from app.data.dataset import Dataset
from app.data.sparse import Sparse
from app.models.context import FitContext
from app.ranking.tables.arrivals import NO_ARRIVALS, Arrivals
from app.ranking.tables.orders import order_table
from app.ranking.tables.repurchases import NO_REPURCHASES, Repurchases


@dataclass(frozen=True, eq=False)
class ScenarioTables(Stored, tag="ScenarioTables"):
    """The defaults are for a version that was trained without them."""

    ordered_with: Sparse | None = None  # items by items; None if no order has two
    repurchases: Repurchases = NO_REPURCHASES
    arrivals: Arrivals = NO_ARRIVALS

    @classmethod
    def fit(cls, data: Dataset, context: FitContext) -> Self:
        return cls(order_table(data, context), Repurchases.fit(data), Arrivals.fit(data))
