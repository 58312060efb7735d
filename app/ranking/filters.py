"""The pipeline's filter step: which items a list may hold."""

from collections.abc import Iterator
from itertools import compress, filterfalse
from typing import Literal

from app.data.arrays import Mask
from app.data.dataset import UNKNOWN
from app.ranking.catalogue import Catalogue
from app.ranking.request import Filters, ListRequest
from app.ranking.scenarios import BUILT_IN

Filter = Literal[
    "unknown_item",
    "deleted",
    "unavailable",
    "seen",
    "excluded",
    "category",
    "exclude_category",
    "described_only",
    "candidates",
    "where",
]


def eligible_items(catalogue: Catalogue, request: ListRequest) -> Mask:
    """Mark the items that pass every filter. The columns that a `where` tests must be in the catalogue."""
    *_, (_, eligible) = _apply_filters(catalogue, request)
    return eligible


def broken_rule(catalogue: Catalogue, request: ListRequest, item: int) -> Filter | None:
    """Name the first filter that keeps the item out, if any does."""
    if not item:
        return "unknown_item"
    if catalogue.deleted[item]:
        return "deleted"
    return next((rule for rule, eligible in _apply_filters(catalogue, request) if not eligible[item]), None)


def unknown_candidates(catalogue: Catalogue, filters: Filters) -> list[str]:
    """Return the candidates that the catalogue lacks, once each in the order given. They fail any test of an item."""
    if not filters.candidates or filters.categories or filters.where or filters.described_only:
        return []
    unknown = compress(filters.candidates, (catalogue.index.find_all(filters.candidates) == UNKNOWN).tolist())
    return list(filterfalse(set(filters.exclude).__contains__, dict.fromkeys(unknown)))


def _apply_filters(catalogue: Catalogue, request: ListRequest) -> Iterator[tuple[Filter, Mask]]:
    """Apply the filters one by one to a single mask, and yield it after each."""
    size, filters, user = catalogue.size, request.filters, request.user
    eligible = catalogue.listed[:size].copy()
    yield "unavailable", eligible
    if request.item:
        eligible[request.item] = False
        yield "excluded", eligible
    if request.history and BUILT_IN[request.scenario].history_is_basket:
        eligible.put(request.history, False)
        yield "excluded", eligible
    if user and not (filters.include_seen or BUILT_IN[request.scenario].keeps_seen):
        seen = user.history.hidden_items(user.row)  # a history can be a moment ahead of the catalogue
        eligible.put(seen if user.history.n_items <= size else seen[seen < size], False)
        yield "seen", eligible
    if filters.exclude:
        eligible.put(catalogue.index.find_all(filters.exclude), False)
        yield "excluded", eligible
    for names in filters.categories:
        eligible &= catalogue.content.in_categories(names, size)
        yield "category", eligible
    if filters.exclude_category:
        eligible &= ~catalogue.content.in_categories(filters.exclude_category, size)
        yield "exclude_category", eligible
    if filters.described_only:
        eligible &= catalogue.described[:size]
        yield "described_only", eligible
    if filters.candidates is not None:
        eligible &= catalogue.among(filters.candidates)
        yield "candidates", eligible
    for name, condition in filters.where:
        catalogue.columns[name].narrow(eligible, condition)
        yield "where", eligible
