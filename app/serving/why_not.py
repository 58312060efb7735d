"""The rules that keep an item out of a list or move it, in words."""

from app.ranking.filters import Filter
from app.ranking.pipeline import Location
from app.serving.replies import Rule

FILTERS: dict[Filter, str] = {
    "unknown_item": "No rating, event or description has named this item.",
    "deleted": "The item was deleted.",
    "unavailable": "The item is marked as unavailable.",
    "seen": "The user has rated the item, or has an event that hides it.",
    "excluded": "The request or its scenario excludes the item.",
    "category": "The item is in none of the categories asked for.",
    "exclude_category": "The item is in an excluded category.",
    "described_only": "The item has no description, and only described items were asked for.",
    "candidates": "The item is not among the candidates.",
    "where": "The item fails a test in `where`.",
}
_MOVES = {
    "boost": "A boost applies to it",
    "pin": "It is pinned",
    "explore": "It was drawn for a place that `explore` keeps for items that few users have met",
}


def describe(found: Location, item: int) -> tuple[Rule | None, str]:
    """Name the rule that moved or removed an item which passes every filter, and say where the item stands."""
    if found.plain_rank is None:
        return "scenario", "The scenario does not list this item for this user."
    otherwise = f"without the rules it would be number {found.plain_rank}."
    if not found.entry:
        return "cap", f"The cap on {found.capped_by!r} is used up by other items; {otherwise}"
    detail = f"The item is number {found.rank} in the user's list."
    if rule := (found.entry.moved_by or {}).get(item):
        return rule, f"{detail} {_MOVES[rule]}; {otherwise}"
    if found.rank != found.plain_rank:
        return None, f"{detail} Rules have moved or removed other items; {otherwise}"
    return None, detail
