"""Tells a bulk load of undated rows from a live site's writes, when they are stored.

An undated POST takes the present time. For a live site that is when it happened. For a load of old data it says
nothing, so those rows are marked `bulk`, and the models see them as undated.
"""

from collections.abc import Mapping, Sequence

from app.store.engine.transaction import Write

MODEL_TIME = "CASE WHEN bulk IS NULL THEN timestamp END"
"""The time that models see, or NULL, as SQL on `ratings` or `events`."""

BULK_ROWS = 100  # a request with this many undated rows is a batch
FEED_HOURS = 24  # once batches have come in more hours than this, they are a running feed, whose order is real
_HOUR = 3_600_000


def flags(transaction: Write, requests: Sequence[Sequence[Mapping[str, object]]]) -> list[bool | None]:
    """Return, for each row of the requests in turn, True if it is part of an undated bulk load and else None."""
    found: list[bool | None] = []
    for rows in requests:
        undated = [row.get("timestamp") is None or None for row in rows] if len(rows) >= BULK_ROWS else []
        is_load = undated.count(True) >= BULK_ROWS and not _is_feed(transaction)
        found += undated if is_load else [None] * len(rows)
    return found


def _is_feed(transaction: Write) -> bool:
    """Record that a batch came in this hour, and return whether the store has a running feed."""
    if transaction.scalar("SELECT count(*) FROM batch_hours") > FEED_HOURS:
        return True
    transaction.sql("INSERT INTO batch_hours (hour) VALUES (?) ON CONFLICT DO NOTHING", transaction.now // _HOUR)
    return False
