"""The store's ratings and events, gathered into as many bars as a chart can show."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.store import state
from app.store.engine.transaction import Read
from app.store.feeds import overview

_MAX_RATING_BARS = 21
_MAX_PERIODS = 100

Period = Literal["day", "week", "month", "year"]


class RatingCount(TypedDict):
    rating: Annotated[float, Field(description="Past 21 distinct ratings, the middle of a band.")]
    count: int


class PeriodCount(TypedDict):
    start: Annotated[str, Field(description="The period's first day, in UTC.")]
    ratings: int
    events: int


class Distributions(TypedDict):
    histogram: list[RatingCount]
    period: Period
    timeline: Annotated[list[PeriodCount], Field(description="Undated rows are left out.")]
    sampled: Annotated[bool, Field(description="From two million rows on, counts are estimated from some users.")]


def distributions(transaction: Read) -> Distributions:
    counts = state.counts(transaction)
    values = overview.by_rating(transaction, counts.ratings)
    ratings = overview.by_day(transaction, "ratings", counts.ratings)
    events = overview.by_day(transaction, "events", counts.events)
    period, timeline = _timeline(ratings, events)
    sampled = ratings.sampled or events.sampled
    return {"histogram": _histogram(values), "period": period, "timeline": timeline, "sampled": sampled}


def _histogram(tally: overview.Tally) -> list[RatingCount]:
    ratings, counts = np.reshape(tally.counts, (-1, 2)).T
    if len(ratings) > _MAX_RATING_BARS:
        counts, edges = np.histogram(ratings, _MAX_RATING_BARS - 1, weights=counts)
        ratings = (edges[:-1] + edges[1:]) / 2
    return [{"rating": float(rating), "count": round(count)} for rating, count in zip(ratings, counts, strict=True)]


def _timeline(*tallies: overview.Tally) -> tuple[Period, list[PeriodCount]]:
    """Count rows by the shortest period that keeps the bars few. Empty periods are kept."""
    days = [int(day) for tally in tallies for day, _ in tally.counts]
    if not days:
        return "day", []
    span = np.arange(min(days), max(days) + 1).astype("datetime64[D]")
    firsts = {
        "day": span,
        "week": np.busday_offset(span, 0, roll="backward", weekmask="Mon"),
        "month": span.astype("datetime64[M]"),
        "year": span.astype("datetime64[Y]"),
    }
    shorter: tuple[Period, ...] = "day", "week", "month"
    period: Period = next((each for each in shorter if len(np.unique(firsts[each])) <= _MAX_PERIODS), "year")
    starts = np.unique(firsts[period]).astype("datetime64[D]")
    edges = np.append(starts.astype(np.int64), max(days) + 1)
    columns = (np.reshape(tally.counts, (-1, 2)).T for tally in tallies)
    ratings, events = (np.histogram(day, edges, weights=count)[0] for day, count in columns)
    rows = zip(starts, ratings, events, strict=True)
    return period, [
        {"start": str(start), "ratings": round(rated), "events": round(seen)} for start, rated, seen in rows
    ]
