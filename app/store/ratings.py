"""One rating per user and item."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from app.config import DEFAULT_SCALE, Scale
from app.data.coded import Coded
from app.data.records import Rating, RatingColumns
from app.errors import InvalidInput
from app.store import bulk_loads, history, kept_rows, state
from app.store.engine import schema
from app.store.engine.transaction import Read, Write
from app.store.numbering import find_user, origin_column, pair_numbers, touch_users

USUAL_SCALES = DEFAULT_SCALE, Scale(0, 10), Scale(-10, 10), Scale(0, 100)  # from which an imported file picks

# The newest timestamp wins, then the later arrival; undated is older than any date. A repeat writes nothing.
_NEWEST_WINS = """
ON CONFLICT (user_number, item_number) DO UPDATE
SET rating = excluded.rating, timestamp = excluded.timestamp, bulk = excluded.bulk,
    weight = coalesce(excluded.weight, ratings.weight), received = excluded.received,
    import_number = excluded.import_number, posted = excluded.posted
WHERE excluded.timestamp > ratings.timestamp
   OR (ratings.timestamp IS NULL AND excluded.timestamp IS NOT NULL)
   OR ((ratings.timestamp IS NULL OR excluded.timestamp = ratings.timestamp)
       AND (excluded.rating <> ratings.rating OR excluded.weight <> coalesce(ratings.weight, 1)))
"""


class StoredRating(NamedTuple):
    position: int
    item_id: str
    rating: float
    timestamp: int | None
    weight: float
    title: str | None


def off_scale(rating: float, scale: Scale) -> str:
    return f"{rating:.15g} is outside the scale {scale}, which NEXTPICK_RATING_SCALE sets"


def post(transaction: Write, requests: Sequence[Sequence[Rating]]) -> int:
    """Store the ratings of some requests, the undated ones at the present time. Returns how many were stored."""
    batch = RatingColumns.of([row for request in requests for row in request], undated=transaction.now)
    return upsert(transaction, batch._replace(bulk=bulk_loads.flags(transaction, requests)))


def upsert(transaction: Write, batch: RatingColumns, import_number: int | None = None) -> int:
    """Store the ratings that are new, or that win over the one held, and return how many."""
    if not batch.ratings:
        return 0
    _check_scale(Coded.of(batch.ratings), state.get(transaction).scale)
    users, items = pair_numbers(transaction, batch.user_ids, batch.item_ids, import_number)
    given: dict[str, Sequence[Any]] = {"rating": batch.ratings, "timestamp": batch.timestamps, "weight": batch.weights}
    if any(batch.bulk):
        given["bulk"] = batch.bulk
    in_order = _in_key_order(users, items, *map(Coded.of, given.values()))
    columns = dict(zip(("user_number", "item_number", *given), in_order, strict=True))
    columns["received"] = [transaction.now] * len(in_order[0])
    columns |= origin_column(transaction, len(in_order[0]), import_number)
    if written := transaction.insert(schema.ratings, columns, _NEWEST_WINS):
        transaction.written += written
        touch_users(transaction, users.values, only_added=not import_number)
    if written < len(in_order[0]):
        kept_rows.keep_dropped(transaction, "ratings", columns, import_number)
    return written


def _check_scale(ratings: Coded[float], scale: Scale) -> None:
    if min(ratings.values) < scale.low or max(ratings.values) > scale.high:
        row = next(row for row, rating in enumerate(ratings) if not scale.low <= rating <= scale.high)
        raise InvalidInput(f"row {row + 1}, rating: {off_scale(ratings[row], scale)}", "rating_off_scale")


def _in_key_order(users: Coded[int], items: Coded[int], *others: Coded[Any]) -> Sequence[Sequence[Any]]:
    """Return the columns with one row for each pair, sorted so that storing visits each page of the table once."""
    keys = users.integers() << 32 | items.integers()
    order = keys.argsort(kind="stable")
    columns = [column[order] for column in (users, items, *others)]
    return columns if np.diff(keys[order]).all() else _one_per_pair(columns)


def _one_per_pair(columns: Sequence[Sequence[Any]]) -> Sequence[Sequence[Any]]:
    """Apply the rule of _NEWEST_WINS within a batch: PostgreSQL lets one statement touch a key only once."""
    kept: dict[tuple[int, int], tuple[Any, ...]] = {}
    for user, item, rating, timestamp, weight, *rest in zip(*columns, strict=True):
        held_timestamp, held_weight = kept[user, item][3:5] if (user, item) in kept else (None, None)
        if held_timestamp is None or (timestamp is not None and timestamp >= held_timestamp):
            kept[user, item] = user, item, rating, timestamp, weight or held_weight, *rest
    return list(zip(*kept.values(), strict=True))


def any_stored(transaction: Read) -> bool:
    return bool(transaction.scalar("SELECT 1 FROM ratings LIMIT 1"))


def page(transaction: Read, user_id: str, after: int, limit: int, newest_first: bool = False) -> list[StoredRating]:
    """Return a page of the user's ratings, by default in the order of item numbers."""
    columns = "item_id, rating, timestamp, coalesce(weight, 1.0), title"
    rows = history.page(transaction, "ratings", "item_number", columns, user_id, after, limit, newest_first)
    return list(map(StoredRating._make, rows))


def delete(transaction: Write, user_id: str, item_id: str) -> None:
    condition = "item_number = (SELECT number FROM items WHERE item_id = ?)"
    kept_rows.delete(transaction, "ratings", find_user(transaction, user_id) or 0, condition, item_id)
