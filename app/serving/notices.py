"""Points out the names in a request that match nothing in the catalogue, which are usually typing mistakes."""

from itertools import chain

from app.ranking.catalogue import Catalogue
from app.ranking.request import ListRequest


def notices(catalogue: Catalogue, request: ListRequest) -> list[str]:
    """Return a sentence for each such attribute, test, category, pin and boost. The columns must be loaded."""
    filters, rules = request.filters, request.rules
    if not (filters.where or filters.categories or filters.exclude_category or rules or request.fields):
        return []
    boosts, pins = (rules.boost, rules.pin) if rules else ((), ())
    categories = chain(*filters.categories, filters.exclude_category, *(each.get("category", ()) for each in boosts))
    columns, find = catalogue.columns, catalogue.index.find
    boosted = (each["item_ids"] for each in boosts if each.get("item_ids"))
    found = [
        *(f"No item has the attribute {name!r}." for name in request.attributes() if not columns[name].filled),
        *(
            f"No item's {name!r} is {kind}, as the value in its test is."
            for name, condition in filters.where
            if columns[name].filled and (kind := columns[name].mismatch(condition))
        ),
        *(f"No item is in the category {name!r}." for name in categories if not catalogue.content.has_category(name)),
        *(f"There is no item {pin['item_id']!r} to pin." for pin in pins if not find(pin["item_id"])),
        *(f"There is no item {ids[0]!r} to boost." for ids in boosted if not any(map(find, ids))),
    ]
    return list(dict.fromkeys(found))
