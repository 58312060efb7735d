"""What lists led to: how many were served, and the events that are credited to them.

Credit is worked out when it is read, so it costs a write nothing, and follows deletes, merges and late arrivals.
"""

from collections.abc import Mapping
from typing import NamedTuple

from app.data.event_types import names_purchase, resolve
from app.data.fields import DAY
from app.data.list_ids import ListOrigin, origin_number
from app.store import event_types
from app.store.engine import schema
from app.store.engine.transaction import Read, Write

WINDOW_DAYS = 7

_KNOWN_ORIGIN = "list_origin IS NOT NULL AND list_origin IN (SELECT origin FROM list_origins)"
_TIME = "coalesce(timestamp, received)"
# The events with a real list id, between two times. Each half can use the index.
_FROM_LISTS = f"""SELECT user_number, item_number, type, value, list_origin, timestamp AS moment FROM events
    WHERE {_KNOWN_ORIGIN} AND timestamp BETWEEN ? AND ?
    UNION ALL SELECT user_number, item_number, type, value, list_origin, received FROM events
    WHERE {_KNOWN_ORIGIN} AND timestamp IS NULL AND received BETWEEN ? AND ?"""
# Some users' other events between two times. The users come as a list: with stale statistics, PostgreSQL would
# join the two kinds of events by a nested loop.
_OTHERS = f"events AS later WHERE user_number IN ? AND timestamp BETWEEN ? AND ? AND NOT ({_KNOWN_ORIGIN})"
_LAST_ORIGIN = f"""SELECT list_origin FROM events
    WHERE user_number = later.user_number AND item_number = later.item_number AND {_KNOWN_ORIGIN}
    AND {_TIME} BETWEEN later.timestamp - {WINDOW_DAYS * DAY} AND later.timestamp + 999
    AND ({_TIME} <= later.timestamp OR received < later.received) ORDER BY {_TIME} DESC, number DESC LIMIT 1"""
_LATER_PURCHASES = f"""SELECT type, value, ({_LAST_ORIGIN}) AS list_origin, timestamp AS moment
    FROM {_OTHERS} AND type IN ?"""


class Served(NamedTuple):
    origin: ListOrigin
    day: int
    lists: int


class Credited(NamedTuple):
    origin: ListOrigin
    day: int
    type: str
    events: int
    value: float  # negative for returns


def add_lists(transaction: Write, counts: Mapping[tuple[ListOrigin, int], int]) -> None:
    """Add to the counts of lists, which are by origin and day."""
    if not counts:
        return
    origins, days = zip(*counts, strict=True)
    numbers = list(map(origin_number, origins))
    names = dict(zip(ListOrigin._fields, zip(*origins, strict=True), strict=True))
    transaction.insert(schema.list_origins, {"origin": numbers, **names}, "ON CONFLICT DO NOTHING")
    transaction.insert(
        schema.list_counts,
        {"day": days, "origin": numbers, "lists": list(counts.values())},
        "ON CONFLICT (day, origin) DO UPDATE SET lists = list_counts.lists + excluded.lists",
    )


def served(transaction: Read, days: range, by_version: bool) -> list[Served]:
    """Return the lists of those days. Unless `by_version`, all versions count as one, whose name is empty."""
    rows = transaction.sql(
        f"""SELECT {_origin(by_version)}, day, sum(lists) FROM list_counts JOIN list_origins USING (origin)
        WHERE day >= ? AND day < ? GROUP BY 1, 2, 3, 4, 5""",
        days.start,
        days.stop,
    )
    return [Served(ListOrigin(*origin), day, int(lists)) for *origin, day, lists in rows]


def credited(transaction: Read, days: range, by_version: bool) -> list[Credited]:
    """Return the events of those days that carry a list id, and the purchases that followed one in the window.

    Such a purchase goes to the list of its user's last event with an id on that item.
    """
    first, last = days.start * DAY, days.stop * DAY - 1
    query = f"SELECT DISTINCT user_number FROM ({_FROM_LISTS}) AS found"
    users = [user for (user,) in transaction.sql(query, *(first - WINDOW_DAYS * DAY, last) * 2)]
    if not users:
        return []
    settings = event_types.settings(transaction)
    types = transaction.sql(f"SELECT DISTINCT type FROM {_OTHERS}", users, first, last).fetchall()
    parts: list[tuple[str, tuple[object, ...]]] = [(_FROM_LISTS, (first, last) * 2)]
    positive = (name for (name,) in types if resolve(name, settings.get(name)).meaning == "positive")
    if purchases := list(filter(names_purchase, positive)):
        parts.append((_LATER_PURCHASES, (users, first, last, purchases)))
    found = []
    for events, parameters in parts:
        for *origin, day, name, count, value, size in transaction.sql(
            f"""SELECT {_origin(by_version)}, day, type, sum(events), sum(value), sum(size)
            FROM (SELECT list_origin, moment / {DAY} AS day, type, count(*) AS events, sum(value) AS value,
                sum(abs(value)) AS size FROM ({events}) AS found GROUP BY 1, 2, 3) AS added
            JOIN list_origins ON origin = list_origin GROUP BY 1, 2, 3, 4, 5, 6""",
            *parameters,
        ):
            is_return = size and resolve(name, settings.get(name)).is_return  # its value may have either sign
            found.append(Credited(ListOrigin(*origin), day, name, int(count), -size if is_return else value or 0.0))
    return found


def _origin(by_version: bool) -> str:
    return f"scenario, {'model_version' if by_version else 'substr(model_version, 1, 0)'}, experiment, arm"
