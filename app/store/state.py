"""The store's single row of state, and its counts."""

from typing import Any, NamedTuple

from sqlalchemy import select, update

from app.config import DEFAULT_SCALE, Scale
from app.errors import ConfigurationError
from app.store.engine.schema import state
from app.store.engine.transaction import Lookup, Read, Write


class Position(NamedTuple):
    """One state of the data. The sequence alone would not do: a copy of the database uses its numbers again."""

    timeline: str
    sequence: int


class State(NamedTuple):
    store_id: str
    timeline: str
    sequence: int
    written: int
    chosen_scale: Scale | None
    live_version: str | None
    pinned: bool
    last_tick: int | None
    next_tick: int | None

    @property
    def scale(self) -> Scale:
        return self.chosen_scale or DEFAULT_SCALE

    @property
    def position(self) -> Position:
        return Position(self.timeline, self.sequence)


class Counts(NamedTuple):
    ratings: int
    events: int
    users: int
    items: int


def get(transaction: Read) -> State:
    [(store_id, timeline, sequence, written, low, high, live, pinned, last_tick, next_tick)] = transaction.sql(
        """SELECT store_id, timeline, sequence, written, scale_low, scale_high, live_version, pinned, last_tick,
        next_tick FROM state"""
    ).fetchall()
    scale = None if low is None else Scale(low, high)
    return State(store_id, timeline, sequence, written, scale, live, bool(pinned), last_tick, next_tick)


def includes(position: Position) -> Lookup[bool]:
    """Whether the store still has every change up to that position. After a failover it may not."""
    statement = """SELECT sequence FROM state WHERE timeline = ?
        UNION ALL SELECT last_sequence FROM timelines WHERE timeline = ?"""
    return Lookup(statement, [position.timeline] * 2, lambda ends: position.sequence <= max(ends, default=(0,))[0])


def put(transaction: Write, /, **values: object) -> None:
    transaction.execute(update(state).values(**values))


def mark_scenarios_changed(transaction: Write) -> None:
    """Make every API worker read the scenarios and the running experiments again."""
    transaction.sql("UPDATE state SET scenarios_changed = ?", transaction.mark_changed())


def rating_span(transaction: Read) -> Scale | None:
    """Return the lowest and the highest rating, stored or staged, or None if there is none."""
    [(lowest, highest)] = transaction.sql(
        """SELECT min(low), max(high) FROM (SELECT min(rating) AS low, max(rating) AS high FROM ratings
        UNION ALL SELECT min(lowest), max(highest) FROM staged) AS held"""
    ).fetchall()
    return None if lowest is None else Scale(lowest, highest)


def set_scale(transaction: Write, scale: Scale) -> None:
    if span := rating_span(transaction):
        lowest, highest = span
        if lowest < scale.low or highest > scale.high:
            raise ConfigurationError(
                f"NEXTPICK_RATING_SCALE is {scale}, but the stored ratings run from {lowest:g} to {highest:g}"
            )
        transaction.mark_changed()  # predictions are clipped to the scale, so the next run must not be skipped
    put(transaction, scale_low=scale.low, scale_high=scale.high)


def added_models(transaction: Read) -> dict[str, dict[str, Any]]:
    """The models, with their settings, that retrain requests have added to every run."""
    return transaction.execute(select(state.c.added_models)).scalar() or {}


def counts(transaction: Read) -> Counts:
    tables = ("ratings", "events", "users WHERE user_id IS NOT NULL", "items WHERE NOT deleted")
    return Counts(*(transaction.scalar(f"SELECT count(*) FROM {table}") for table in tables))


def has_interactions(transaction: Read) -> bool:
    return any(transaction.scalar(f"SELECT 1 FROM {table} LIMIT 1") for table in ("ratings", "events"))
