"""Which items a list may hold. Every list, and every answer to "why not?", comes through `sieve`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from app.data.arrays import Mask
from app.ranking.catalogue import Catalogue
from app.ranking.lists import UserContext
from app.ranking.where import Condition

Rule = Literal["unknown_item", "deleted", "unavailable", "seen", "excluded", "category", "candidates", "where"]


class Filters(NamedTuple):
    category: Sequence[str] = ()
    exclude: Sequence[str] = ()
    include_seen: bool = False
    candidates: Sequence[str] | None = None
    where: Mapping[str, Condition] | None = None


def sieve(catalogue: Catalogue, filters: Filters, subject: UserContext | None) -> Iterator[tuple[Rule, Mask]]:
    """Apply the rules one by one to a single mask, yielding it after each. The `where` columns must be loaded."""
    size = catalogue.size
    eligible = catalogue.listed[:size].copy()
    yield "unavailable", eligible
    if subject and not filters.include_seen:
        seen = subject.seen  # a history can be a moment ahead of the catalogue
        eligible.put(seen if subject.history.n_items <= size else seen[seen < size], False)
        yield "seen", eligible
    if filters.exclude:
        eligible.put(catalogue.index.find_all(filters.exclude), False)
        yield "excluded", eligible
    if filters.category:
        eligible &= catalogue.content.in_categories(filters.category, size)
        yield "category", eligible
    if filters.candidates is not None:
        offered = np.zeros(size, bool)
        offered.put(catalogue.index.find_all(filters.candidates), True)
        eligible &= offered
        yield "candidates", eligible
    for name, condition in (filters.where or {}).items():
        catalogue.columns[name].narrow(eligible, condition)
        yield "where", eligible


def eligible_items(catalogue: Catalogue, filters: Filters, subject: UserContext | None = None) -> Mask:
    *_, (_, eligible) = sieve(catalogue, filters, subject)
    return eligible


def broken_rule(catalogue: Catalogue, filters: Filters, subject: UserContext, item: int) -> Rule | None:
    """The first rule that keeps the item out."""
    if not item:
        return "unknown_item"
    if catalogue.deleted[item]:
        return "deleted"
    return next((rule for rule, eligible in sieve(catalogue, filters, subject) if not eligible[item]), None)
