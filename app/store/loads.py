"""Ratings by the time at which they were received, for taking a bad load out."""

from app.store.engine.transaction import Read, Write
from app.store.numbering import touch_users

_RECEIVED = "FROM ratings WHERE received BETWEEN ? AND ?"


def count(transaction: Read, first: int, last: int) -> int:
    return int(transaction.scalar(f"SELECT count(*) {_RECEIVED}", first, last))


def delete(transaction: Write, first: int, last: int) -> int:
    """Both ends count. The users enter the change log, so that serving forgets those ratings at once."""
    affected = [user for (user,) in transaction.sql(f"SELECT DISTINCT user_number {_RECEIVED}", first, last)]
    if not affected:
        return 0
    touch_users(transaction, affected)
    return int(transaction.sql(f"DELETE {_RECEIVED}", first, last).rowcount)
