"""Reads an attribute of every item from the store, the first time that a list names it."""

from collections.abc import Collection

from app.errors import Unavailable
from app.ranking.column import AttributeColumn
from app.serving.store_cache import StoreCache
from app.store.feeds import changes

_MAX_CACHED = 1024  # only the attributes that items really have take memory, so this bounds mistyped names


async def load_columns(cache: StoreCache, names: Collection[str]) -> dict[str, AttributeColumn]:
    """Return a whole column for each name. The catalogue keeps them current from then on."""
    catalogue, columns = cache.catalogue, {}
    for name in names:
        cached = catalogue.columns.pop(name, None)  # put back as the most recently used
        column = cached if cached and not cached.bloated else AttributeColumn(catalogue.size)
        columns[name] = catalogue.columns[name] = column
    while len(catalogue.columns) > _MAX_CACHED:
        del catalogue.columns[next(iter(catalogue.columns))]
    while any(column.loaded_to is not None for column in columns.values()):
        # Under the lock, a page is at least as new as the catalogue, and each later change follows it in order.
        async with cache.changing:
            await _load_page(cache, columns)
    return columns


async def _load_page(cache: StoreCache, columns: dict[str, AttributeColumn]) -> None:
    """Read the next page for the columns that are furthest behind."""
    positions = {name: column.loaded_to for name, column in columns.items() if column.loaded_to is not None}
    if not positions:
        return
    after = min(positions.values())
    names = [name for name in positions if positions[name] == after]
    if not cache.reachable:
        raise Unavailable(f"the database is unavailable, and the attribute {names[0]!r} is not yet in memory")
    numbers, attributes = await cache.read(changes.attribute_page(after))
    present = set[str]().union(*attributes)
    for name in names:
        if name in present:
            columns[name].put(numbers, [each.get(name) for each in attributes])
        columns[name].loaded_to = numbers[-1] if len(numbers) == changes.PAGE_ROWS else None
