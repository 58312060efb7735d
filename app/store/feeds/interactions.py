"""Everything that a model may learn from, as arrays."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import or_, select

from app.data.dataset import Dataset
from app.data.features import CATEGORIES
from app.store import event_types, state
from app.store.engine import schema
from app.store.engine.transaction import Read, SqlRows
from app.store.feeds.packed import selections, unpack_log, unpack_ratings
from app.store.numbering import last_number

_USERS_AT_A_TIME = 1000


def dataset(transaction: Read, liked_from: float | None = None, with_texts: bool = False) -> Dataset:
    """Read everything that a model may learn from."""
    dialect, users, items = transaction.dialect, schema.users.c, schema.items.c
    numbers, n_items = np.arange(last_number(transaction, schema.users) + 1), last_number(transaction, schema.items) + 1

    def batches(selection: str) -> Iterator[SqlRows]:
        return transaction.batches(f"SELECT {selection} ORDER BY user_number", _USERS_AT_A_TIME)

    of_ratings, of_events = selections(type(dialect), "", by_order=True)
    described = select(items.number, items.categories, items.attributes).where(
        or_(items.categories.is_not(None), items.attributes.is_not(None))
    )
    texts = transaction.execute(select(items.text).order_by(items.number)).scalars() if with_texts else None
    return Dataset.of(
        unpack_ratings(dialect, numbers, n_items, batches(of_ratings)),
        unpack_log(dialect, numbers, n_items, batches(of_events), event_types.settings(transaction)),
        dict(transaction.execute(select(users.number, users.attributes).where(users.attributes.is_not(None))).all()),
        {
            number: {**(held or {}), CATEGORIES: categories or []}
            for number, categories, held in transaction.execute(described)
        },
        state.get(transaction).scale,
        liked_from,
        ("", *(text or "" for text in texts)) if texts else (),
        transaction.execute(select(users.number).where(users.ignored)).scalars().all(),
        compact=True,
    )
