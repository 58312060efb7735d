"""Times as people write them, as epoch milliseconds. A time that names no zone is UTC."""

from datetime import UTC, datetime

import polars as pl

from app.data.fields import DAY, MILLISECONDS_FROM, latest
from app.files.formats.table import LINE, Table
from app.files.options import DateOrder, ReadOptions
from app.files.parsing.report import ReadReport, question, shown

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: number for number, name in enumerate(_MONTH_NAMES, 1)}
_PART = r"[0-9]{1,4}|(?:" + "|".join(_MONTH_NAMES) + ")[a-z]{0,6}"
_GAP = r"(?:st|nd|rd|th)?(?:[-/]|[.,]? |\.)"
_SPELT = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>{_PART}){_GAP}(?P<b>{_PART}){_GAP}(?P<c>[0-9]{{1,4}})"
    r"(?:(?:t|,? +| at )(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<part>[0-9]+))?)?"
    r" ?(?P<half>am|pm)? ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>[01][0-9]):?(?P<minutes>[0-5][0-9])?"
    r"(?: [a-z]{2,5}| \([a-z ]+\)| [+-][0-9]+)?)?)?$"  # a zone's name after its offset
)
_CLOCK_BEFORE_YEAR = r"^((?:[a-z]{3} )?[a-z]{3} [0-9]{1,2}) ([0-9]{1,2}:.*) ([0-9]{4})$"  # as C's ctime has it
_YEAR_LAST = r"^([0-9]{1,2})([-/. ]) ?([0-9]{1,2})[-/., ] ?[0-9]{2}"
_THREE_NUMBERS = r"^(?P<a>[0-9]{1,2})[-/. ] ?(?P<b>[0-9]{1,2})[-/., ] ?(?P<c>[0-9]+)"
_COMPACT = r"^((?:19|20)[0-9]{2})(0[1-9]|1[0-2])([0-3][0-9])(?:([0-2][0-9])([0-5][0-9])([0-5][0-9]))?$"
_COMMON = ("%Y-%m-%dT%H:%M:%S%.fZ", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d")
_SPREADSHEET_1970 = 25_569  # in a spreadsheet's count of days
_LIKELY_DAYS = 32_874, 54_789  # 1990 and 2050
_YEAR_OR_MONTH = r"^(19[5-9]|20[0-4])[0-9](0[1-9]|1[0-2])?$"
_LIKELY_SECONDS_FROM = 100_000_000  # 1973
_DAY_OR_MONTH = {"dmy": "day first", "mdy": "month first"}
_EPOCH = {"epoch": "seconds from 1970"}


class Times:
    """Reads one column. Its other cells settle what 03/04/2021 means."""

    def __init__(self, table: Table, options: ReadOptions, report: ReadReport) -> None:
        self._table, self._report = table, report
        self._order, self._unit = options.date_order, options.time_unit
        self._year_in_doubt = options.date_order is None

    def parse(self, cells: pl.Series) -> pl.Series:
        """Return the cells as epoch milliseconds, or null. Each step parses only what the earlier ones left."""
        times = pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)
        for step in (self._counted, _iso, self._spelt):
            left = (times.is_null() & cells.is_not_null()).arg_true()
            if len(left) == len(cells):
                times = step(cells)
            elif len(left):
                times = times.scatter(left, step(cells.gather(left)))
        return times

    def _counted(self, cells: pl.Series) -> pl.Series:
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() == len(numbers):
            return numbers.cast(pl.Int64)
        if self._unit is None:
            if numbers.is_between(*_LIKELY_DAYS).all():
                cell = shown(cells[numbers.is_not_null().arg_true()[0]])
                text = f"column {self._report.column('timestamp')}: what does a time such as {cell} count?"
                raise question(text, "time_unit", {"days": "a spreadsheet's days"} | _EPOCH)
            counts = cells.filter(numbers.is_not_null())
            if counts.str.contains(_YEAR_OR_MONTH).all():
                raise question(
                    f"column {self._report.column('timestamp')}: {shown(counts[0])} looks like a year or a month,"
                    " which is too coarse. Leave it out with timestamp=- among the columns, unless it counts seconds",
                    "time_unit",
                    _EPOCH,
                )
            if counts.str.contains(_COMPACT).all():
                self._report.note("Times such as 20210314 are read as dates.")
                return self._spelt(cells.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6").str.strip_suffix(" ::"))
            if numbers.is_between(0, _LIKELY_SECONDS_FROM).all():
                self._report.note(f"Times such as {shown(counts[0])} are read as seconds from 1970.")
            self._unit = "epoch"
        number = pl.lit(numbers)
        epoch = (
            pl.when(number < MILLISECONDS_FROM)
            .then(number * 1000)
            .when(number < MILLISECONDS_FROM * 1e3)
            .then(number)
            .when(number < MILLISECONDS_FROM * 1e6)
            .then(number / 1e3)
            .otherwise(number / 1e6)
        )
        days = ((number - _SPREADSHEET_1970) * (DAY / 1000)).round() * 1000
        return pl.select((days if self._unit == "days" else epoch).round().cast(pl.Int64, strict=False)).to_series()

    def _spelt(self, cells: pl.Series) -> pl.Series:
        distinct = cells.unique().drop_nulls()
        plain = distinct.str.to_lowercase().str.replace_all(r"\s+", " ").str.replace(_CLOCK_BEFORE_YEAR, "$1 $3 $2")
        parts = plain.str.extract_groups(_SPELT).struct.unnest()
        a, b, c = (pl.col(name).cast(pl.Int64, strict=False) for name in "abc")
        told_first = pl.lit(self._order == "ymd") & (pl.col("c").str.len_bytes() <= 2)
        year_first = pl.col("a").str.contains("^[0-9]{4}$") | (told_first & pl.col("a").str.contains("^[0-9]{2}$"))
        unsure = ~year_first & a.is_not_null() & b.is_not_null()
        if self._year_in_doubt and parts.select((unsure & (c < 100)).any()).item():
            self._rule_out_year_first()
            self._year_in_doubt = False
        if self._order != "ymd" and parts.select((unsure & (a != b)).any()).item():
            self._order = self._order or self._settle()
            self._report.note(f"Dates have the {'day' if self._order == 'dmy' else 'month'} first.")
        month_first = ~year_first & (a.is_null() | (unsure & pl.lit(self._order == "mdy")))
        named = pl.coalesce(pl.col(name).str.head(3).replace_strict(_MONTHS, default=None) for name in "ab")
        year = _year(pl.when(year_first).then("a").otherwise("c"))
        month = pl.coalesce(named, pl.when(month_first).then(a).otherwise(b))
        day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
        date = pl.format("{}-{}-{}", year, month, day).str.to_datetime("%Y-%m-%d", time_unit="ms", strict=False)
        clear = ~(unsure & pl.lit(self._order == "ymd"))
        times = parts.select(pl.when(clear).then(date.dt.epoch("ms") + _since_midnight())).to_series()
        return cells.replace_strict(distinct, times, default=None, return_dtype=pl.Int64)

    def _rule_out_year_first(self) -> None:
        """Refuse dates such as 21/03/14 as ambiguous, unless some date makes sense only with the year last."""
        a, b, c = (pl.col(name) for name in "abc")
        first = (a.str.len_bytes() == 2) & _is_past(a, b, c)
        last = (c.str.len_bytes() == 4) | _is_past(c, b, a) | _is_past(c, a, b)
        doubtful = None
        for cells in self._table.column("timestamp"):
            cells = cells.hstack(cells["cell"].str.extract_groups(_THREE_NUMBERS).struct.unnest())
            if len(cells.filter(last & ~first)):
                return
            doubtful = doubtful or next(cells.filter(first & (a != c)).select(LINE, "cell").iter_rows(), None)
        if doubtful:
            text = f"{self._report.where(doubtful[0], 'timestamp')}: {shown(doubtful[1])} may begin with its year"
            raise question(text, "date_order", _DAY_OR_MONTH | {"ymd": "year first"})

    def _settle(self) -> DateOrder:
        doubtful, dotted = None, True
        for cells in self._table.column("timestamp"):
            groups = cells["cell"].str.extract_groups(_YEAR_LAST).struct.rename_fields(["a", "gap", "b"])
            cells = cells.hstack(groups.struct.unnest()).cast({"a": pl.Int8, "b": pl.Int8})
            a, b = pl.col("a"), pl.col("b")
            dmy, mdy, either = (
                next(cells.filter(test).select(LINE, "cell").iter_rows(), None)
                for test in ((a > 12) & (b <= 12), (b > 12) & (a <= 12), a != b)
            )
            if dmy and mdy:
                text = f"line {dmy[0]} has the day first, in {shown(dmy[1])}"
                text += f", and line {mdy[0]} the month, in {shown(mdy[1])}"
                raise question(text, "date_order", _DAY_OR_MONTH)
            if dmy or mdy:
                return "dmy" if dmy else "mdy"
            doubtful, dotted = doubtful or either, dotted and (cells["gap"] == ".").all()
        if doubtful and dotted:  # wherever dates are written with dots, the day comes first
            return "dmy"
        where = (
            f"{self._report.where(doubtful[0], 'timestamp')}: in {shown(doubtful[1])}" if doubtful else "in the dates"
        )
        raise question(f"{where} day and month cannot be told apart", "date_order", _DAY_OR_MONTH)


def _year(digits: pl.Expr) -> pl.Expr:
    year = digits.cast(pl.Int64, strict=False)
    century = pl.when(year + 2000 > datetime.now(UTC).year + 1).then(1900).otherwise(2000)
    return pl.when(digits.str.len_bytes() == 2).then(year + century).when(year >= 1000).then(year)


def _is_past(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """Whether this is a date from 1969 to today, for a year of two digits."""
    date = pl.format("{}-{}-{}", year, month, day).str.to_datetime("%y-%m-%d", time_unit="ms", strict=False)
    return (date.dt.epoch("ms") <= latest()).fill_null(False)


def _iso(cells: pl.Series) -> pl.Series:
    """Parse the cells that have the first cell's ISO form, which is far faster than trying every form."""
    for form in _COMMON:
        if cells.drop_nulls().head(1).str.to_datetime(form, strict=False).null_count() == 0:
            times = cells.str.to_datetime(form, time_unit="ms", strict=False, cache=False).dt.epoch("ms")
            return pl.select(pl.when(pl.lit(cells).str.contains("^[0-9]{4}-")).then(times)).to_series()
    return pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)


def _since_midnight() -> pl.Expr:
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half")
    valid = (hour < pl.when(half.is_null()).then(24).otherwise(13)) & (minute < 60) & (second < 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "pm") * 12)
    zone = (hours * 60 + minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    milliseconds = (pl.col("part") + "00").str.head(3).cast(pl.Int64).fill_null(0)
    return pl.when(valid).then(((hour * 60 + minute - zone) * 60 + second) * 1000 + milliseconds)
