"""Which column holds what: the fields of each kind, and the names under which files have them."""

import re
from collections.abc import Sequence

from app.errors import InvalidInput
from app.files.options import Kind
from app.files.parsing.report import ReadReport, ambiguous, shown

EXTRA = "+"  # before the name of a column that becomes an attribute

_PEOPLE = "user customer member reviewer visitor client account person profile reader buyer shopper player"
_THINGS = "item movie product book article film artist track song album game anime business recipe video content"


def _ids(things: str, codes: str = "") -> list[str]:
    numbered = [f"{thing}{suffix}" for suffix in ("id", "no", "number", "key", "code") for thing in things.split()]
    return [*numbered, *codes.split(), *things.split()]


_USER, _ITEM = _ids(_PEOPLE, "uid"), _ids(_THINGS, "iid isbn isbn13 asin parentasin sku stockcode imdbid")
_TIME = "timestamp datetime ratedat unixreviewtime eventtime date time ts epoch createdat created updatedat when"
_ORDERS = "order invoice transaction receipt basket"
_VALUE = "value linetotal linevalue lineamount revenue salesvalue salesamount salesprice totalprice"
_PAIR = {"user_id": [*_USER, "username", "login", "email"], "item_id": [*_ITEM, "title"]}
_WHEN = {"timestamp": _TIME.split(), "clock": ["time"]}  # the time of day, where the date has a column of its own

# Of a field's names, the earliest that a file has is taken.
_NAMES: dict[Kind, dict[str, list[str]]] = {
    "ratings": _PAIR
    | {"rating": ["rating", "ratings", "stars", "score", "overall", "rate", "grade", "vote", "value"]}
    | _WHEN
    | {"weight": ["weight", "confidence"], "bulk": ["bulkload"]},
    "events": _PAIR
    | {"type": ["type", "eventtype", "event", "eventname", "action", "behavior", "behaviour", "interaction"]}
    | _WHEN
    | {"weight": ["weight", "count", "plays", "playcount", "listencount", "quantity", "qty", "strength"]}
    | {"event_id": ["eventid"], "mark": ["repeatmark"], "bulk": ["bulkload"]}
    | {"order_id": _ids(_ORDERS), "value": _VALUE.split(), "unit_price": ["unitprice", "price", "itemprice"]},
    "items": {
        "item_id": [_ITEM[0], "id", *_ITEM[1:]],
        "title": ["title", "name", *(f"{thing}{end}" for end in ("title", "name") for thing in _THINGS.split())],
        "text": ["text", "description", "plot", "overview", "synopsis", "summary", "abstract"],
        "categories": ["categories", "category", "genres", "genre", "tags"],
        "attributes": ["attributes"],
        "available": ["available", "isavailable"],
        "deleted": ["deleted"],
        "embedding": ["embedding"],
    },
    "users": {"user_id": [_USER[0], "id", *_USER[1:], "username"], "attributes": ["attributes"]}
    | {"ignored": ["ignored"]},
}
# Failing those, a name such as `Book-Rating` or `purchase_date` says it by its end.
_ENDINGS = {"rating": ("rating", "stars", "score"), "timestamp": ("timestamp", "date", "datetime", "time", "edat")}
# Unless it is about the item or the person, or is a length of time.
_OTHER_MEANING = re.compile(
    "average|avg|mean|predicted|helpful|release|publi|birth|signup|(watch|play|dwell|run|read|cook|prep)(ing)?time"
)
_UNIT = re.compile(r"\(.*?\)|\[.*?\]|:(token|float)$")

REQUIRED: dict[Kind, tuple[str, ...]] = {
    "ratings": ("user_id", "item_id", "rating"),
    "events": ("user_id", "item_id"),
    "items": ("item_id",),
    "users": ("user_id",),
}


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, _UNIT.sub("", name[:256].casefold())))


def recognise(kind: Kind, names: Sequence[str]) -> dict[int, str]:
    """Return the field of each column whose name is a usual one, by position."""
    left = {at: name for at, name in enumerate(map(_plain, names)) if not name.isdigit()}
    found = {}
    for field, known in _NAMES[kind].items():
        fitting = [(known.index(name), at) for at, name in left.items() if name in known]
        fitting = fitting or [(0, at) for at in _by_ending(field, left)]
        if fitting:
            found[at := min(fitting)[1]] = field
            del left[at]
    return found


def _by_ending(field: str, names: dict[int, str]) -> list[int]:
    ends = _ENDINGS.get(field, ())
    fitting = [at for at, name in names.items() if name.endswith(ends) and not _OTHER_MEANING.search(name)]
    return [] if field == "rating" and len(fitting) > 1 else fitting  # which of several is for --columns to say


class ColumnMapping:
    """The fields of one kind, as `--columns` amends them."""

    def __init__(self, kind: Kind, columns: str | None, report: ReadReport) -> None:
        self.kind, self._report = kind, report
        self.keeps_extras = kind in ("items", "users")
        entries = [entry.strip() for entry in columns.split(",")] if columns else []
        self.in_order = [] if any("=" in entry for entry in entries) else entries
        self._by_header = {} if self.in_order else dict(map(self._pair, entries))
        if self.in_order and (missing := self.missing(recognise(kind, self.in_order))):
            raise InvalidInput(f"--columns names no {missing}")

    def _pair(self, entry: str) -> tuple[str, str]:
        name, _, header = entry.partition("=")
        if not header or not (field := recognise(self.kind, [name]).get(0)):
            fields = ", ".join(name for name in _NAMES[self.kind] if name not in ("clock", "mark", "bulk"))
            raise InvalidInput(f"--columns: expected field=header with one of {fields}, not {shown(entry)}")
        return header.strip().casefold(), field

    def fields(self, names: Sequence[str]) -> dict[int, str]:
        told = {at: field for at, name in enumerate(names) if (field := self._by_header.get(name.strip().casefold()))}
        found = recognise(self.kind, ["" if at in told else name for at, name in enumerate(names)])
        return {at: field for at, field in found.items() if field not in self._by_header.values()} | told

    def missing(self, fields: dict[int, str]) -> str:
        wanted = dict.fromkeys((*REQUIRED[self.kind], *self._by_header.values()))
        return " or ".join(field for field in wanted if field not in fields.values())

    def assign(self, names: Sequence[str]) -> dict[int, str]:
        """Return each used column's field, or `EXTRA` and its attribute's name, and note the choice in the report."""
        fields = self.fields(names)
        if missing := self.missing(fields):
            raise self.unnamed(missing, names)
        others = {at: name.strip() for at, name in enumerate(names) if at not in fields and _is_named(name)}
        for at, name in others.items():
            if names.index(names[at]) != at and (self.keeps_extras or names.index(names[at]) in fields):
                raise ambiguous(f"two columns are named {shown(name)}: name them in order with --columns")
        taken = (name if names[at] == name else f"{name} from {shown(names[at])}" for at, name in fields.items())
        self._report.note(f"Columns: {', '.join(taken)}.")
        if others:
            fate = "Attributes" if self.keeps_extras else "Not used"
            self._report.note(f"{fate}: {', '.join(map(shown, list(others.values())[:50]))}.")
        return fields | ({at: EXTRA + name for at, name in others.items()} if self.keeps_extras else {})

    def unnamed(self, missing: str, names: Sequence[str]) -> InvalidInput:
        return ambiguous(
            f"no column is named as the {missing} among {', '.join(map(shown, names[:12]))}: say what the columns"
            f" hold with --columns, in order ({','.join(REQUIRED[self.kind])},…) or by header (field=header)"
        )


def _is_named(name: str) -> bool:
    """Whether a column has a real name. A data frame's index is saved with none, or with one of these."""
    return name.strip() not in ("", "-", "_", "Unnamed: 0", "__index_level_0__")
