"""Summaries for the dashboard and the metrics, at a cost that does not grow with the store."""

from collections import Counter
from itertools import takewhile
from typing import Literal, NamedTuple

from app.data.fields import DAY, EARLIEST
from app.store import jobs, state, versions
from app.store.engine.transaction import Read

_SAMPLE_ROWS = 1_000_000
_SAMPLE_USERS = 100_000


class Training(NamedTuple):
    live: versions.StoredVersion | None
    untrained: int  # ratings and events stored since the live version's data was read
    pinned: bool
    jobs: Counter[tuple[str, ...]]  # by kind and status
    since_success: Counter[str]  # retrains by status


class Tally(NamedTuple):
    """Counts by a value, in its order. From a sample they are scaled up to the whole."""

    counts: list[tuple[float, float]]
    sampled: bool


def training(transaction: Read) -> Training:
    current, live = state.get(transaction), versions.live(transaction)
    rows = transaction.sql("SELECT kind, status FROM jobs ORDER BY number DESC").fetchall()
    retrains = (status for kind, status in rows if kind == jobs.RETRAIN)
    since_success = Counter(takewhile("succeeded".__ne__, retrains))
    untrained = current.written - (live.written if live else 0)
    return Training(live, untrained, current.pinned, Counter(map(tuple, rows)), since_success)


def by_rating(transaction: Read, total: int) -> Tally:
    """Count the ratings of each value. `total` is how many ratings the store holds."""
    return _tally(transaction, "ratings", "rating", total)


def by_day(transaction: Read, table: Literal["ratings", "events"], total: int) -> Tally:
    """Count the dated rows of each day. Days are numbered from 1970."""
    # Division rounds towards zero, so it is done on times made positive.
    return _tally(transaction, table, f"(timestamp + {-EARLIEST}) / {DAY} - {-EARLIEST // DAY}", total)


def _tally(transaction: Read, table: str, value: str, total: int) -> Tally:
    """Count rows by a value. A large table is sampled by evenly spaced users, whom its index finds with no scan."""
    grouped = f"SELECT {value} AS value, count(*) FROM {table} {{}} GROUP BY 1"
    if sampled := total >= 2 * _SAMPLE_ROWS:
        last = transaction.scalar("SELECT max(number) FROM users")
        users = list(range(1, last + 1, max(total // _SAMPLE_ROWS, last // _SAMPLE_USERS)))
        rows = transaction.sql(grouped.format("WHERE user_number IN ?"), users).fetchall()
    else:
        rows = transaction.sql(grouped.format("")).fetchall()
    weight = total / max(1, sum(count for _, count in rows))
    return Tally(sorted((key, count * weight) for key, count in rows if key is not None), sampled)
