"""Which column holds what: as `--columns` says, or else by the columns' names and their first cells."""

import re
from collections.abc import Iterable, Sequence

from app.errors import InvalidInput
from app.files.options import EXPORTED, ReadOptions, UsedColumn
from app.files.parsing import orders
from app.files.parsing.column_choice import CONSTANT, LEFT_OUT, ColumnChoice
from app.files.parsing.contents import Column
from app.files.parsing.names import (
    LINE_LISTS,
    NAMES,
    NESTED,
    OFFERED,
    ONLINE,
    REQUIRED,
    TYPE_SUFFIX,
    WITHHELD,
    WITHHELD_SINCE,
    plain,
    recognise,
)
from app.files.parsing.report import ReadReport, question, shown

# Before the name of a column that becomes an attribute, and of a flag that offers or withholds an item.
EXTRA, OFFERS, WITHHOLDS = "+", "?", "!"

_INTERNAL = "clock", "amount", "mark", "bulk"
_USES = {EXTRA: "attribute", OFFERS: "available", WITHHOLDS: "available"}


class ColumnMapping:
    """The fields of one kind, as `--columns` amends them."""

    def __init__(self, options: ReadOptions, report: ReadReport) -> None:
        self.kind, self._options, self._report = report.kind, options, report
        self.keeps_extras = self.kind in ("items", "users")
        self.constants: dict[str, str] = {}
        self.is_export = False  # of this service, so every cell means what it says
        self.is_order_log = False
        self.lists_sales = False  # an order log with no types: a shop's own record, where a tracker's has retries
        self._settled: dict[str, str] = {}  # the choice so far, where a format may bring more columns later
        entries = [entry.strip() for entry in options.columns.split(",")] if options.columns else []
        by_header = next((at for at, entry in enumerate(entries) if "=" in entry), len(entries))
        self.in_order = entries[:by_header]
        pairs = re.split(",(?=[^,]*=)", ",".join(entries[by_header:])) if entries[by_header:] else []
        self._given = dict(map(self._pair, pairs))
        if self.in_order and (missing := self.missing(self.fields(self.in_order))):
            raise InvalidInput(f"--columns names no {' or '.join(missing)}")

    def _pair(self, entry: str) -> tuple[str, str]:
        name, _, header = map(str.strip, entry.partition("="))
        field = name if name in NAMES[self.kind] else next(iter(recognise(self.kind, [name])), None)
        if not header or not field:
            fields = ", ".join(name for name in NAMES[self.kind] if name not in _INTERNAL)
            raise InvalidInput(f"--columns: expected field=header with one of {fields}, not {shown(entry)}")
        return field, header

    def opens(self, path: str, is_list: bool = False) -> bool:
        """Whether the record under that key is read as columns `key.field`. A list of them gives a row for each."""
        if any(_spelt(header).startswith(f"{_spelt(path)}.") for header in self._given.values()):
            return not (is_list and self.keeps_extras)
        known = LINE_LISTS if is_list else NESTED
        return not self.keeps_extras and path.count(".") < 3 and plain(path.rpartition(".")[2]) in known

    def within_cells(self, names: Sequence[str]) -> dict[str, int]:
        """Return the given headers such as `details.sku` that name a field within a column, and its position."""
        places = {_spelt(name): at for at, name in enumerate(names)}
        roots = {header: _spelt(header).partition(".")[0] for header in self._given.values()}
        return {
            header: places[root] for header, root in roots.items() if root in places and _spelt(header) not in places
        }

    def _told(self, names: Sequence[str]) -> dict[str, int]:
        places = {_spelt(name): at for at, name in reversed(list(enumerate(names)))}
        given = {field: header for field, header in self._given.items() if header != LEFT_OUT}
        told = {field: places[_spelt(header)] for field, header in given.items() if _spelt(header) in places}
        return {field: names.index(name) for field, name in self._settled.items()} | told

    def fields(self, names: Sequence[str]) -> dict[str, int]:
        """Return the position of each field's column, going by the names alone."""
        told = self._told(names)
        found = recognise(self.kind, ["" if at in told.values() else name for at, name in enumerate(names)])
        return {field: at for field, at in found.items() if field not in self._given} | told

    def missing(self, fields: Iterable[str]) -> list[str]:
        """Return the fields that need a column and are not among those."""
        spared = {field for field, header in self._given.items() if header == LEFT_OUT or header[0] == CONSTANT}
        wanted = dict.fromkeys((*REQUIRED[self.kind], *self._given))
        return [field for field in wanted if field not in {*fields, *spared}]

    def assign(self, names: Sequence[str], rows: Sequence[Sequence[str]], header: Sequence[str] = ()) -> dict[str, int]:
        """Return the position of each field, attribute and flag, and note the choice in the report.

        `rows` are the first ones, as text. `header` is the file's own, if `names` were given in its place.
        """
        columns = [
            Column(at, name, [row[at] if at < len(row) else "" for row in rows]) for at, name in enumerate(names)
        ]
        self.is_export = list(names) == list(EXPORTED[self.kind])
        by_name = bool(self.in_order) or self.is_export
        choice = ColumnChoice(self.kind, columns, self.fields(names) if by_name else self._told(names), self._given)
        fields = choice.fields
        given = ((field, text) for field, text in self._given.items() if field not in fields)
        self.constants = {field: text[1:] for field, text in given if text.startswith(CONSTANT)}
        if not by_name:
            choice.complete()
        if missing := self.missing(fields):
            raise choice.ask_for(missing)
        self._settled = {field: column.name for field, column in fields.items()}
        for column in choice.others():
            first = columns[names.index(column.name)]
            if first is not column and (self.keeps_extras or first in fields.values()):
                raise question(f"two columns are named {shown(column.name)}: name the columns in order", "columns")
        if self.keeps_extras:
            fields |= self._from_log(choice) if self._is_log(choice) else _extras(choice)
        else:
            self.is_order_log = orders.choose_columns(fields, self._given, list(names))
            self.lists_sales = self.is_order_log and "type" not in fields
            if not by_name:
                choice.check_unused(has_event_type=bool(self._options.event_type))
        self._note(choice, header)
        return {field: column.at for field, column in fields.items()}

    def _is_log(self, choice: ColumnChoice) -> bool:
        """Whether a file of items is an order log. Raises an error for another log, which describes nothing."""
        names, key = [column.name for column in choice.columns], choice.fields.get(REQUIRED[self.kind][0])
        if not key or plain(key.name) == "id":
            return False
        log = recognise("events", names)
        if self.kind == "items" and log.keys() >= {"user_id", "quantity"}:
            self.is_order_log = "order_id" in log or any(column.holds_order_numbers() for column in choice.columns)
        pair = [choice.columns[log[field]] for field in ("user_id", "item_id") if field in log]
        is_paired = len(pair) == 2 and all(each.is_named_id() for each in pair) and len(choice.fields) == 1
        is_wrong = is_paired and (key.repeats() or "rating" in recognise("ratings", names))
        if is_wrong and not self.is_order_log and not self._options.columns:
            both = " with ".join(shown(each.name) for each in pair)
            raise InvalidInput(f"the file pairs {both}, so it holds ratings or events, not {self.kind}", "wrong_kind")
        return self.is_order_log

    def _from_log(self, choice: ColumnChoice) -> dict[str, Column]:
        """Return what else an order's line says of its product: its price, and its description as a title."""
        prices = [each for each in choice.others() if "unit_price" in recognise("events", [each.name])]
        title = {"title": choice.fields["text"]} if choice.is_open("title") and "text" in choice.fields else {}
        return title | {EXTRA + each.name.strip(): each for each in prices}

    def _note(self, choice: ColumnChoice, header: Sequence[str]) -> None:
        own = [(header[each.at] if each.at < len(header) else "") or each.name.strip() for each in choice.columns]
        self._report.headers = {field: own[column.at] for field, column in choice.fields.items()}
        used = sorted((column.at, _USES.get(field[0], field)) for field, column in choice.fields.items())
        listed = sorted([*used, *((each.at, None) for each in choice.others())], key=lambda each: each[0])
        self._report.columns = [UsedColumn(column=own[at], field=use) for at, use in listed]
        taken = [use if own[at] == use else f"{use} from {shown(own[at])}" for at, use in used if use != "attribute"]
        taken += [f"{field} is always {shown(text)}" for field, text in self.constants.items()]
        self._report.note(f"Columns: {', '.join(taken)}.")
        for fate, wanted in (("Attributes", "attribute"), ("Not used", None)):
            if names := [shown(own[at]) for at, use in listed if use == wanted]:
                self._report.note(f"{fate}: {', '.join(names[:50])}.")


def _extras(choice: ColumnChoice) -> dict[str, Column]:
    """Return a catalogue's other columns as attributes, and those that are stock or visibility flags as such too."""
    extras = {EXTRA + TYPE_SUFFIX.sub("", column.name.strip()): column for column in choice.others()}
    for column in choice.others() if choice.is_open("available") else ():
        for mark, names in ((OFFERS, OFFERED), (WITHHOLDS, WITHHELD)):
            if names.fullmatch(plain(column.name)) and column.holds_flags():
                extras[mark + column.name] = column
        if plain(column.name) == ONLINE:
            extras[OFFERS + column.name] = column
        elif WITHHELD_SINCE.fullmatch(plain(column.name)):
            extras[WITHHOLDS + column.name] = column
    return extras


def _spelt(header: str) -> str:
    return header.strip().casefold().replace(", ", ",")
