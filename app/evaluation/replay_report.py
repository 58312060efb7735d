"""The figures of a replay, as a retrain and `nextpick evaluate` report them."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict


class CountComparison(TypedDict):
    """One model's lists beside those of simply counting likes, at the same moments."""

    cases: Annotated[int, Field(description="How many lists were graded.")]
    users: Annotated[int, Field(description="How many users they were for.")]
    ndcg: float
    counts: Annotated[dict[str, float], Field(description="The nDCG of the most liked items, by half-life.")]
    best_count: str
    lift: Annotated[float | None, Field(description="`ndcg` over the best count's, less 1. Null if that is 0.")]
    low: Annotated[float, Field(description="From `low` to `high` is the lift's 95% interval.")]
    high: float
    outcome: Annotated[Literal["better", "unclear", "worse"], Field(description="Unclear if the interval holds 0.")]


class ReplayReport(TypedDict):
    """A part is null if the replay had too few cases of its kind."""

    model: str
    first_list: Annotated[CountComparison | None, Field(description="At the start of a visit.")]
    next_click: Annotated[CountComparison | None, Field(description="Within a visit.")]
