"""The models that retrain requests add to every run."""

from app.store import state
from app.store.engine.transaction import Read, Write


def remove(transaction: Write, name: str) -> bool:
    """Remove an added model, and return whether it was there."""
    added = state.added_models(transaction)
    if added.pop(name, None) is None:
        return False
    state.put(transaction, added_models=added)
    transaction.mark_changed()  # the next scheduled run must not be skipped, or the model would stay live
    return True


def has_text(transaction: Read) -> bool:
    """Whether a model that reads the items' text would find any."""
    return bool(transaction.scalar("SELECT 1 FROM items WHERE text <> '' LIMIT 1"))
