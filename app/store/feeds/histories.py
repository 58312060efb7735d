"""Some users' histories as they are now, for serving.

Most changed users have only added to what a version was trained on. SQL then gives just those additions, and the
rest comes from the version's arrays. An index finds the events; a user's ratings lie together, and are scanned.
"""

from bisect import bisect_left
from collections.abc import Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import orjson

from app.data.arrays import Array
from app.data.dataset import UNKNOWN, Dataset
from app.data.event_log import EventLog, LoggedType
from app.data.event_types import TypeSetting
from app.data.sparse import no_entries
from app.store.engine.dialect import Dialect
from app.store.engine.transaction import Lookup, SqlRows
from app.store.feeds.packed import selections, unpack_log, unpack_ratings

_RATINGS, _EVENTS, _USER, _TYPE_SETTING = range(4)  # the kinds of row in the query
_IGNORED, _READ_WHOLE = 1, 2  # the flags in a user's row


class Histories(NamedTuple):
    data: Dataset  # row r is the r-th user asked for. Columns are added for items newer than the trained ones
    ignored: set[int]  # rows


def histories(dialect: Dialect, numbers: list[int], trained: Dataset, sequence: int) -> Lookup[Histories]:
    """Look up some users, whose `numbers` are distinct and ascending. `trained` was read at that sequence."""
    users = np.array(numbers)
    rows = trained.rows_of(users) if trained.has_whole_histories else np.zeros(len(users), np.int32)
    with_rows = users[rows != UNKNOWN].tolist()
    parameters = [with_rows, sequence, numbers, sequence, sequence]  # three for `asked`, and one for each addition
    return Lookup(_query(type(dialect)), parameters, partial(_read, dialect, users, trained, rows))


@cache
def _query(dialect: type[Dialect]) -> str:
    """Return one statement for everything about some users. Each row begins with its kind."""
    of_asked = "WHERE user_number IN (SELECT number FROM asked WHERE whole = {})"
    all_ratings, all_events = selections(dialect, of_asked.format(1))
    added_ratings, added_events = selections(dialect, f"{of_asked.format(0)} AND posted > ?")
    return f"""WITH asked AS (
        SELECT number, attributes, ignored, CASE WHEN number IN ? AND only_added_after <= ? THEN 0 ELSE 1 END AS whole
        FROM users WHERE number IN ?)
    SELECT {_RATINGS}, {all_ratings} UNION ALL SELECT {_EVENTS}, {all_events}
    UNION ALL SELECT {_RATINGS}, {added_ratings} UNION ALL SELECT {_EVENTS}, {added_events}
    UNION ALL SELECT {_USER}, CAST(attributes AS TEXT), number, CAST(ignored AS INTEGER) + {_READ_WHOLE} * whole,
    NULL, NULL, NULL, NULL FROM asked WHERE attributes IS NOT NULL OR ignored OR whole = 1
    UNION ALL SELECT {_TYPE_SETTING}, coalesce(meaning, '') || ',' || coalesce(hides, '') || ',' || type,
    0, 0, NULL, NULL, NULL, NULL FROM event_types"""


def _read(dialect: Dialect, users: Array, trained: Dataset, trained_rows: Array, found: SqlRows) -> Histories:
    by_kind: list[SqlRows] = [[], [], [], []]
    for row in sorted(found, key=lambda row: row[2]):
        by_kind[row[0]].append(row[1:])
    rated, logged, described, chosen = by_kind
    attributes, ignored, rows = {}, set(), trained_rows.copy()
    for text, number, flags, *_ in described:
        place = bisect_left(users.data, number)
        if text:
            attributes[place] = orjson.loads(text)
        if flags & _IGNORED:
            ignored.add(place)
        if flags & _READ_WHOLE:
            rows[place] = UNKNOWN
    settings, n_items = dict(_type_setting(row[0]) for row in chosen), trained.n_items
    ratings = unpack_ratings(dialect, users, n_items, [rated]) if rated else no_entries(len(users), n_items)
    log = unpack_log(dialect, users, n_items, [logged] if logged else [], settings)
    if rows.any():
        ratings = trained.ratings.take_rows(rows).overwritten_by(ratings)
        if len(trained.log):
            log = _under(settings, trained.log.take_rows(rows)).joined(log)
    width = max(ratings.n_columns, log.n_columns)
    return Histories(trained.with_users(ratings.resized(width), log.resized(width), attributes), ignored)


def _type_setting(text: str) -> tuple[str, TypeSetting]:
    meaning, hides, name = text.split(",", 2)
    return name, TypeSetting._make([meaning or None, hides or None])


def _under(settings: Mapping[str, TypeSetting], log: EventLog) -> EventLog:
    """Return the log with only the types that occur in it, each under today's settings."""
    occurs = np.zeros(len(log.types), bool)
    occurs[log.codes] = True
    names = (log.types[code].name for code in occurs.nonzero()[0].tolist())
    types = tuple(LoggedType.of(name, settings.get(name)) for name in names)
    codes = (occurs.cumsum(dtype=np.int32) - 1).take(log.codes)
    return EventLog(*log.arrays, log.n_columns, log.times, codes, types)
