"""The operator's settings for types of events."""

from app.data.event_types import TypeSetting
from app.store.engine.transaction import Read, Write


def settings(transaction: Read) -> dict[str, TypeSetting]:
    """Return the setting of each type that has one."""
    rows = transaction.sql("SELECT type, meaning, hides FROM event_types")
    return {name: TypeSetting(meaning, hides) for name, meaning, hides in rows}


def summaries(transaction: Read) -> list[tuple[str, int, TypeSetting]]:
    """Return the name, number of events and setting of each type that has events or a setting, by name."""
    counts = dict(transaction.sql("SELECT type, count(*) FROM events GROUP BY type").fetchall())
    chosen = settings(transaction)
    return [(name, counts.get(name, 0), chosen.get(name, TypeSetting())) for name in sorted(counts | chosen)]


def count(transaction: Read, name: str) -> int:
    return int(transaction.scalar("SELECT count(*) FROM events WHERE type = ?", name))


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
