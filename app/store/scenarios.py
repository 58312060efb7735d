"""Named scenarios. The store keeps each one's settings as JSON text, and does not look inside."""

from app.errors import Conflict
from app.store import experiments, state
from app.store.engine.transaction import Lookup, Read, Write

MAX_SCENARIOS = 1000

ALL: Lookup[dict[str, str]] = Lookup("SELECT name, settings FROM scenarios ORDER BY name", (), dict)
"""Looks up every scenario's settings, by name."""


def get_all(transaction: Read) -> dict[str, str]:
    return transaction.look_up(ALL)


def put(transaction: Write, name: str, settings: str) -> None:
    if transaction.scalar("SELECT settings FROM scenarios WHERE name = ?", name) == settings:
        return
    experiments.require_unused(transaction, name)
    transaction.sql("DELETE FROM scenarios WHERE name = ?", name)
    if transaction.scalar("SELECT count(*) FROM scenarios") >= MAX_SCENARIOS:
        raise Conflict(f"there are {MAX_SCENARIOS} scenarios already: delete one first", "too_many_scenarios")
    transaction.sql("INSERT INTO scenarios (name, settings) VALUES (?, ?)", name, settings)
    state.mark_scenarios_changed(transaction)


def delete(transaction: Write, name: str) -> None:
    if transaction.sql("DELETE FROM scenarios WHERE name = ?", name).rowcount:
        experiments.require_unused(transaction, name)
        state.mark_scenarios_changed(transaction)
