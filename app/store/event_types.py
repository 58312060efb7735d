"""The operator's settings for types of events."""

from app.data.event_types import TypeSetting
from app.store.engine.transaction import Read, Write


def settings(transaction: Read) -> dict[str, TypeSetting]:
    """Return the setting of each type that has one."""
    rows = transaction.sql("SELECT type, meaning, hides FROM event_types")
    return {name: TypeSetting(meaning, hides) for name, meaning, hides in rows}


def counts(transaction: Read) -> dict[str, int]:
    """Return how many events of each type are stored."""
    return dict(transaction.sql("SELECT type, count(*) FROM events GROUP BY type").fetchall())


def put(transaction: Write, name: str, setting: TypeSetting) -> None:
    """Replace a type's setting, and enter the users who have such events in the change log."""
    if settings(transaction).get(name, TypeSetting()) == setting:
        return
    transaction.sql("DELETE FROM event_types WHERE type = ?", name)
    if any(setting):
        transaction.sql("INSERT INTO event_types (type, meaning, hides) VALUES (?, ?, ?)", name, *setting)
    transaction.sql(
        "UPDATE users SET changed = ? WHERE number IN (SELECT user_number FROM events WHERE type = ?)",
        transaction.mark_changed(),
        name,
    )
