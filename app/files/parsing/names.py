"""The fields of each kind, and the names under which files have them."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from app.files.options import Kind

REQUIRED: dict[Kind, tuple[str, ...]] = {
    "ratings": ("user_id", "item_id", "rating"),
    "events": ("user_id", "item_id"),
    "items": ("item_id",),
    "users": ("user_id",),
}


def _each(words: str, *endings: str) -> str:
    return " ".join(word + ending for ending in endings for word in words.split())


def _ids(things: str) -> list[str]:
    return [_each(things, "id"), _each(things, "no", "number", "key", "code")]


_PEOPLE = "user customer member reviewer client account person profile reader buyer shopper player"
_THINGS = "item movie product book article film track song album artist game anime business recipe video"
_MORE_THINGS = "hotel restaurant place venue listing course job post story episode show beer wine app"
_ORDERS = "order invoice transaction receipt basket"
_LINES = "item product lineitem line"

_USER = [*_ids(_PEOPLE), "uid", _PEOPLE]
_VISITOR = " ".join([*_ids("visitor"), "visitor anonymousid distinctid userpseudoid cookieid"])
_ITEM = [*_ids(f"{_THINGS} content"), "iid isbn isbn13 asin sku stockcode imdbid tconst const", "parentasin", _THINGS]
_MORE_ITEM = ["handle slug", "*productid *sku", _each(_MORE_THINGS, "id")]
_THING_TITLES = _each(f"{_THINGS} content", "title", "name")
_LOG = {
    "user_id": ["userid", *_USER, f"username login email billingemail {_each(_PEOPLE, 'email')}", _VISITOR],
    "anonymous_id": [_VISITOR],  # stands in where a row has no user
    "item_id": ["itemid", *_ITEM, *_MORE_ITEM, f"*uri url title name content {_THING_TITLES}"],
    "timestamp": [
        "timestamp",
        "datetime ratedat unixreviewtime eventtime eventtimestamp",
        "date",
        "time ts epoch",
        "createdat created datecreated when",
        "*timestamp *date *time *edat *edon date*",
    ],
    "clock": ["time *time"],  # the time of day, where the date has a column of its own
    "bulk": ["bulkload"],
}

# A field's names stand in tiers, best first, in lower case and without punctuation. `*` is any text.
NAMES: dict[Kind, dict[str, list[str]]] = {
    "ratings": _LOG
    | {
        "rating": [
            f"rating ratings {_each('my your user', 'rating', 'score')}",
            "stars score overall",
            "*rating *stars",
            "rate grade vote value",
            "*score",
        ],
        "weight": ["weight confidence"],
    },
    "events": _LOG
    | {
        "type": [
            _each("event action feedback interaction behavior behaviour", "type", "name", "") + " activitytype type"
        ],
        "order_id": [*_ids(_ORDERS), _ORDERS],
        "weight": ["weight count plays playcount listencount strength"],
        "quantity": [
            _each("quantity qty units", "", "ordered", "purchased", "sold"),
            _each(f"{_LINES} order", "quantity", "qty"),
        ],
        "value": [
            "value linetotal linevalue lineamount rowtotal itemtotal itemrevenue productnetrevenue",
            "revenue sales salesvalue salesamount salesprice totalprice",
        ],
        "unit_price": [f"unitprice price {_each(_LINES, 'price')}"],
        "amount": ["amount"],  # money beside a quantity, and otherwise anything
        "status": ["orderstatus financialstatus status paymentstatus"],
        "event_id": ["eventid"],
        "list_id": ["listid"],
        "mark": ["repeatmark"],
    },
    "items": {
        "item_id": ["itemid", "id", *_ITEM, *_MORE_ITEM],
        "title": ["title", "lineitemname", "name", _THING_TITLES, "primarytitle posttitle prodname"],
        "text": [
            "text description plot overview synopsis summary abstract",
            "body bodyhtml productdescription detaildesc",
        ],
        "categories": ["categories category genres genre tags productcategory classtokenseq googleproductcategory"],
        "attributes": ["attributes"],
        "available": ["available isavailable"],
        "deleted": ["deleted"],
        "embedding": ["embedding"],
    },
    "users": {
        "user_id": ["userid", "id", *_USER, _VISITOR, "username"],
        "attributes": ["attributes"],
        "ignored": ["ignored"],
    },
}

# Flags that say an item may be offered, and flags that say it may not.
OFFERED = re.compile(
    "(is)?(instock|active|enabled|published|visible|forsale)|isopen|availability|visibility.*|(stock)?status"
)
WITHHELD = re.compile("(is)?(hidden|outofstock|soldout|discontinued|disabled|inactive|archived|unavailable)|isdeleted")
ONLINE = "productonline"  # Magento's, where 1 is enabled and 2 is disabled
WITHHELD_SINCE = re.compile("(deleted|archived|discontinued)(at|on)")  # empty while the item is offered
# A name that is about the item or the person, or is a length of time, does not count by its end alone.
OTHER_MEANING = re.compile(
    "average|avg|mean|predicted|helpful|release|publi|birth|signup|regist|joined|since|firsttouch"
    "|(user|account|customer)created|(watch|play|dwell|run|read|cook|prep)(ing)?time"
)
# A time of what came after the rating or event.
LATER = re.compile("updat|modif|ship|deliver|cancel|refund|fulfil|expir|paid|received|import|previous|^(end|due|sent)")
MONEY = re.compile("(price|cost|amount|msrp)(usd|eur|gbp)?$")

# Keys of nested records that add nothing to the names within: an event's details, and an order's lines.
_DETAILS = {"properties", "eventproperties", "params", "data", "payload", "attributes", "fields", "ecommerce"}
LINE_LISTS = {"items", "products", "lineitems", "lines"}
NESTED = _DETAILS | LINE_LISTS | {*_PEOPLE.split(), *_THINGS.split(), "content", "order", "ids"}

TYPE_SUFFIX = re.compile(r":(token|float)(_seq)?$")  # as in `genre:token_seq`, whose cells are lists
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")


class Rank(NamedTuple):
    tier: int
    place: int  # within all the field's names
    exact: bool  # and not by a `*`


def plain(name: str) -> str:
    return "".join(filter(str.isalnum, _UNIT.sub("", TYPE_SUFFIX.sub("", name[:256].casefold()))))


def outside_lines(header: str) -> str:
    """Return a nested field's name without the list of lines that it stands in: `order.sku` for `order.items.sku`."""
    *parents, last = header.split(".")
    return ".".join([*(parent for parent in parents if plain(parent) not in LINE_LISTS), last])


@cache
def _ranks(kind: Kind, field: str) -> tuple[dict[str, Rank], list[tuple[re.Pattern[str], Rank]]]:
    names = [(tier, name) for tier, names in enumerate(NAMES[kind][field]) for name in names.split()]
    ranks = [(name, Rank(tier, place, "*" not in name)) for place, (tier, name) in enumerate(names)]
    patterns = [(re.compile(name.replace("*", ".*")), rank) for name, rank in ranks if not rank.exact]
    return {name: rank for name, rank in reversed(ranks) if rank.exact}, patterns


@lru_cache(8192)
def _meanings(kind: Kind, header: str) -> dict[str, Rank]:
    """Return every field that a column of that name may hold."""
    *parents, last = header.split(".")
    if kind in ("ratings", "events"):
        parents = [parent for parent in parents if plain(parent) not in _DETAILS | LINE_LISTS]
    name, found = plain(".".join([*parents, last])), {}
    with_suffix = plain(header.replace(":", ""))
    for field in NAMES[kind]:
        exact, patterns = _ranks(kind, field)
        rank = exact.get(name) or exact.get(with_suffix)
        rank = rank or next((rank for pattern, rank in patterns if pattern.fullmatch(name)), None)
        if rank and (rank.exact or not OTHER_MEANING.search(name)):
            found[field] = rank
    return found


def candidates(kind: Kind, names: Sequence[str]) -> dict[str, dict[int, Rank]]:
    """Return, for each field, the positions of the columns that are named like it, best first."""
    found: dict[str, dict[int, Rank]] = {field: {} for field in NAMES[kind]}
    for at, name in enumerate(names):
        for field, rank in _meanings(kind, name[:256]).items():
            found[field][at] = rank
    return {field: dict(sorted(ranks.items(), key=lambda each: each[1])) for field, ranks in found.items() if ranks}


def recognise(kind: Kind, names: Sequence[str]) -> dict[str, int]:
    """Return the position of each field's column, going by the names alone."""
    found: dict[str, int] = {}
    for field, ranks in candidates(kind, names).items():
        if free := [at for at in ranks if at not in found.values()]:
            found[field] = free[0]
    return found
