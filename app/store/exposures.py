"""Each user's first exposure to an experiment: when they first got one of its lists, and in which arm."""

from collections.abc import Iterable, Mapping

from app.data.fields import DAY
from app.data.hashing import stable_hash
from app.store.engine import schema
from app.store.engine.dialect import Columns
from app.store.engine.transaction import Write

Exposure = tuple[int, int]
"""Its time and its arm."""


def add(transaction: Write, name: str, started: int, exposures: Mapping[str, Exposure]) -> None:
    """Store exposures by user id, if the experiment of that name and start still runs. A user's earliest stays."""
    query = "SELECT 1 FROM experiments WHERE name = ? AND started = ? AND report IS NULL"
    if exposures and transaction.scalar(query, name, started):
        _keep_earliest(transaction, name, _after_erasures(transaction, exposures))


def merge(transaction: Write, user_id: str, from_user_id: str) -> None:
    """Give the user the other's exposures, where those came first. `erase` must follow, for the other."""
    query = "SELECT experiment, exposed, arm FROM exposures WHERE experiment IN (SELECT name FROM experiments)"
    for name, exposed, arm in transaction.sql(f"{query} AND user_id = ?", from_user_id).fetchall():
        _keep_earliest(transaction, name, {user_id: (exposed, arm)})


def erase(transaction: Write, user_id: str, heir_number: int | None = None) -> None:
    """Remove the user's exposures. Those that workers still hold will be dropped, or go to the heir of a merge."""
    # Naming the experiments lets the primary key find the rows.
    transaction.sql("DELETE FROM exposures WHERE experiment IN (SELECT name FROM experiments) AND user_id = ?", user_id)
    if transaction.scalar("SELECT 1 FROM experiments WHERE report IS NULL LIMIT 1"):
        row: Columns = {"erased": [transaction.now], "digest": [stable_hash(user_id)], "heir_number": [heir_number]}
        transaction.insert(schema.recent_erasures, row, "ON CONFLICT DO NOTHING")


def expire_erasures(transaction: Write) -> None:
    transaction.sql("DELETE FROM recent_erasures WHERE erased < ?", transaction.now - DAY)


def _after_erasures(transaction: Write, exposures: Mapping[str, Exposure]) -> Mapping[str, Exposure]:
    """Return the exposures without those of users who have been erased since, and with merged ones under the heir."""
    rows: Iterable[tuple[int, int, str | None]] = transaction.sql(
        """SELECT digest, erased, user_id FROM recent_erasures LEFT JOIN users ON number = heir_number
        WHERE erased >= ? ORDER BY erased""",
        min(exposures.values())[0],
    )
    erasures: dict[int, list[tuple[int, str | None]]] = {}
    for digest, erased, heir in rows:
        erasures.setdefault(digest, []).append((erased, heir))
    if not erasures:
        return exposures
    remaining: dict[str, Exposure] = {}
    for user_id, exposure in exposures.items():
        heirs = (heir for erased, heir in erasures.get(stable_hash(user_id), ()) if erased >= exposure[0])
        if owner := next(heirs, user_id):
            remaining[owner] = min(exposure, remaining.get(owner, exposure))
    return remaining


def _keep_earliest(transaction: Write, name: str, exposures: Mapping[str, Exposure]) -> None:
    query = "SELECT user_id, exposed FROM exposures WHERE experiment = ? AND user_id IN ?"
    held = dict(transaction.sql(query, name, list(exposures)).fetchall())
    if first := {user: each for user, each in exposures.items() if user not in held or each[0] < held[user]}:
        times, arms = zip(*first.values(), strict=True)
        transaction.insert(
            schema.exposures,
            {"experiment": [name] * len(first), "user_id": list(first), "exposed": times, "arm": arms},
            "ON CONFLICT (experiment, user_id) DO UPDATE SET exposed = excluded.exposed, arm = excluded.arm",
        )
