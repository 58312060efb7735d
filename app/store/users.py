"""Users and their attributes."""

from collections.abc import Sequence

from app.data.records import User
from app.store import schema
from app.store.numbering import user_numbers
from app.store.records import revise
from app.store.transaction import Write


def upsert(transaction: Write, rows: Sequence[User]) -> None:
    """Change only the fields given."""
    numbers = user_numbers(transaction, [row["user_id"] for row in rows])
    revise(transaction, schema.users, {"attributes": {}}, numbers, rows)
