"""Chooses among a file's columns by their names and their first cells, or asks."""

from collections.abc import Mapping

from app.errors import InvalidInput
from app.files.options import Kind
from app.files.parsing.contents import Column, merit
from app.files.parsing.names import NAMES, OTHER_MEANING, REQUIRED, Rank, candidates, plain, recognise
from app.files.parsing.numbers import is_number
from app.files.parsing.report import question, shown

LEFT_OUT, CONSTANT = "-", "@"  # in place of a header in `--columns`

_OFFERED_COLUMNS = 4
_UNNAMED = "", "-", "_", "Unnamed: 0", "__index_level_0__"  # as a data frame's index is saved


class ColumnChoice:
    """The column of each field, in `fields`. `given` has the headers that `--columns` names, by field."""

    def __init__(self, kind: Kind, columns: list[Column], known: Mapping[str, int], given: Mapping[str, str]) -> None:
        self.kind, self.columns, self._given = kind, columns, given
        self.fields = {field: columns[at] for field, at in known.items()}
        self._is_log = kind in ("ratings", "events")

    def others(self) -> list[Column]:
        """Return the named columns that hold no field."""
        return [each for each in self.columns if each not in self.fields.values() and each.name.strip() not in _UNNAMED]

    def is_open(self, field: str) -> bool:
        return field in NAMES[self.kind] and field not in self.fields and field not in self._given

    def complete(self) -> None:
        """Choose a column for each field that has none."""
        named = candidates(self.kind, [column.name for column in self.columns])
        chooses_item = self._is_log and self.is_open("item_id")
        for field, ranks in named.items():
            free = {each: ranks[at] for at in ranks if (each := self.columns[at]) not in self.fields.values()}
            if field == "user_id":  # a visitor's id only fills the gaps of a user's, however many those are
                free = {
                    each: rank for each, rank in free.items() if each.at not in named.get("anonymous_id", ())
                } or free
            if self.is_open(field) and free and (best := self._best(field, free)):
                self.fields[field] = best
        if (given := self.fields.get("attributes")) and "attributes" not in self._given and given.holds_lists():
            del self.fields["attributes"]  # they are no JSON objects, so the column is one attribute
        others = self.others()
        is_last = self.is_open("rating") and len(others) == 1
        if is_last and others[0].holds_ratings() and not recognise("events", [others[0].name]):
            self.fields["rating"] = others.pop()
        orders = [each for each in others if each.holds_order_numbers()]
        has_order = "order_id" in self._given or ("order_id" in self.fields and self.fields["order_id"].filled)
        if self.kind == "events" and orders and not has_order:
            self.fields["order_id"] = orders[0]
        if chooses_item and (item := self.fields.get("item_id")):
            # A title or a link may be the review's own. It is the item only if nothing else could be.
            is_title = named["item_id"][item.at].tier == len(NAMES[self.kind]["item_id"]) - 1
            is_personal = self._given.get("user_id", "").startswith(CONSTANT)
            if is_title and any(each.is_named_id() or not is_personal for each in others):
                del self.fields["item_id"]

    def _best(self, field: str, ranks: dict[Column, Rank]) -> Column | None:
        """Return the best of the columns that are named like the field. Raises a question where two would do."""
        merits = {column: merit(field, column, rank, is_key=not self._is_log) for column, rank in ranks.items()}
        best = max(merits, key=merits.__getitem__)
        if not merits[best][0]:  # a usual name still counts: its cells may come later, or be reported as bad
            if field in ("user_id", "item_id"):
                return best if best.may_be_ids() or best.is_named_id() else None
            return best if field != "clock" and (ranks[best].exact or not best.filled or field == "rating") else None
        others = [column for column in ranks if column is not best and merits[column][0]]
        if field == "item_id" and self._is_log and best.may_number_rows():
            ids = [each for each in others if each.is_named_id() or plain(each.name).endswith("sku")]
            has_orders = "order_id" in recognise(self.kind, [column.name for column in self.columns])
            if any(each.repeats() or (has_orders and ranks[best].tier == 0) for each in ids):
                text = f"{shown(best.name)} may only number the lines: which is the item?"
                raise self._ask(text, field, [*ids, best])
        if field in ("user_id", "item_id") and not best.filled and (filled := [each for each in others if each.filled]):
            raise self._ask(f"{shown(best.name)} is empty at first: which is the {field}?", field, [*filled, best])
        rivals = [each for each in others if merits[each] == merits[best] and each.cells != best.cells]
        if field in ("user_id", "item_id", "type"):
            rivals = [each for each in rivals if not best.groups_like(each)]
        if field == "timestamp":  # a finer time stands in for a better name only if it is the same time
            better_named = (each for each in others if ranks[each].tier < ranks[best].tier and merits[each][1])
            rivals += [each for each in better_named if not best.has_days_of(each)]
        if rivals and field in (*REQUIRED[self.kind], "type", "timestamp"):
            raise self._ask(f"several columns could be the {field}: which is it?", field, [best, *rivals])
        return best

    def check_unused(self, has_event_type: bool) -> None:
        """Raise a question if a column of dates or of types would go unused."""
        unknown = [each for each in self.others() if not recognise(self.kind, [each.name])]
        time, type_ = self.fields.get("timestamp"), self.fields.get("type")
        if "timestamp" not in self._given and not (time and time.filled):
            dates = [each for each in unknown if each.holds_dates() and not OTHER_MEANING.search(plain(each.name))]
            if dates:
                text = f"{shown(dates[0].name)} holds dates: are they the time of each row?"
                raise self._ask(text, "timestamp", dates, {LEFT_OUT: "no, the rows are undated"})
        has_types = has_event_type or (type_ and (type_.distinct > 1 or type_.holds_actions()))
        if self.kind == "events" and "type" not in self._given and not has_types:
            types = [each for each in self.others() if each.holds_actions() and not recognise("items", [each.name])]
            if types:
                text = f"{shown(types[0].name)} holds words such as {shown(types[0].filled[0])}: is it the type?"
                raise self._ask(text, "type", [*types, type_] if type_ else types, {LEFT_OUT: "no column is"})

    def ask_for(self, missing: list[str]) -> InvalidInput:
        """Return the question for the first of the needed fields that have no column."""
        field, among = missing[0], ", ".join(shown(column.name) for column in self.columns[:12])
        name = f"{shown(self._given[field])}, for" if field in self._given else "as"
        text = f"no column is named {name} the {field} among {among}: which is it?"
        free = [each for each in self.others() if each.filled and each.may_be_ids()]
        if field == "rating":
            return self._ask(text, field, [each for each in free if each.holds_ratings()] or free)
        free.sort(key=lambda each: (self._is_log and each.counts_rows(), not each.is_named_id()))
        if field != "user_id" or not self._is_log:
            return self._ask(text, field, free)
        if len(self.fields) > 1 and len(free) > 1:  # the names are of a known kind, and most describe the item
            free = [each for each in free if each.is_named_id() or (each.repeats() and not each.mostly(is_number))]
        guests = {LEFT_OUT: "none: each order is a guest's"} if "order_id" in self.fields else {}
        return self._ask(text, field, free, guests | {f"{CONSTANT}me": "the file is one person's, whose id is me"})

    def _ask(self, text: str, field: str, columns: list[Column], more: Mapping[str, str] = {}) -> InvalidInput:
        """Return a question whose answers are whole values of `--columns`, with what was given before."""
        names = [each.name.strip() for each in columns if len(each.name) < 100 and each.name.isprintable()]
        before = "".join(f"{other}={header}," for other, header in self._given.items() if other != field)
        answers = {**{name: name for name in names[:_OFFERED_COLUMNS]}, **more}
        return question(text, "columns", {f"{before}{field}={answer}": label for answer, label in answers.items()})
