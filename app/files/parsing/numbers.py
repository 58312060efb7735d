"""Numbers as people write them: 4.5, 4,5, 1,234.5, 1.234,5 and 1 234,5."""

import math
import re
import unicodedata

import polars as pl

from app.files.formats.table import LINE, Table
from app.files.options import DecimalMark
from app.files.parsing.report import ReadReport, question, shown

TWO_READINGS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_CODES = "USD|EUR|GBP|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|TRY|RUB|BRL|MXN|ZAR|JPY|CNY|KRW|INR|SGD|HKD"
_SIGN = f"(?:(?:US|CA|AU|R)?[$]|[€£¥₹₩₽₺]|kr|zł|Kč|{_CODES})"
CURRENCY = rf"^{_SIGN}\s?|\s?{_SIGN}$"
_LEADING_OR_TRAILING_SIGN = re.compile(f"(?<=^-){_SIGN}|{CURRENCY}")


def without_currency(text: str) -> str:
    return _LEADING_OR_TRAILING_SIGN.sub("", text, 1)


def _grammar(mark: str, group: str) -> str:
    digits = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '’][0-9]{{3}})+)"
    return f"^[+-]?(?:{digits}(?:[{mark}][0-9]+)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


_GRAMMARS: dict[DecimalMark, str] = {"point": _grammar(".", ","), "comma": _grammar(",", ".")}
_MATCHERS = {mark: re.compile(grammar) for mark, grammar in _GRAMMARS.items()}
_PLAIN = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,2})?")
_TO_PLAIN = {"point": str.maketrans("", "", ", '’"), "comma": str.maketrans(",", ".", ". '’")}


def _readings(text: str) -> dict[DecimalMark, float]:
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    found = {mark: float(text.translate(_TO_PLAIN[mark])) for mark, form in _MATCHERS.items() if form.fullmatch(text)}
    return {mark: number for mark, number in found.items() if math.isfinite(number)}


def is_number(text: str) -> bool:
    return bool(_readings(text))


def are_numbers(cells: pl.Expr) -> pl.Expr:
    """`is_number`, for a column."""
    return cells.str.normalize("NFKC").str.replace("−", "-", literal=True).str.contains("|".join(_GRAMMARS.values()))


class Numbers:
    """Reads one column. Its other cells settle what 1,234 means."""

    def __init__(self, table: Table, column: str, mark: DecimalMark | None, report: ReadReport) -> None:
        self._table, self._column, self._mark, self._report = table, column, mark, report

    def parse(self, text: str) -> float:
        if _PLAIN.fullmatch(text):
            return float(text)
        readings = _readings(text)
        if not readings:
            raise ValueError("is not a number")
        if len(set(readings.values())) > 1:
            self._mark = self._mark or self._settle()
            readings = {self._mark: readings[self._mark]}
        if "point" not in readings:
            self._report.note(f"The column '{self._report.column(self._column)}' has decimal commas.")
        return next(iter(readings.values()))

    def _settle(self) -> DecimalMark:
        doubtful = None
        for cells in self._table.column(self._column) if not self._table.typed else ():
            cells = cells.with_columns(pl.col("cell").str.replace(CURRENCY, ""))
            point, comma = (cells["cell"].str.contains(grammar) for grammar in _GRAMMARS.values())
            if (points := (point & ~comma).sum()) != (commas := (comma & ~point).sum()):
                return "point" if points > commas else "comma"
            unsure = cells.filter(pl.col("cell").str.contains(TWO_READINGS))
            if not self._table.point_is_doubtful:
                unsure = unsure.filter(pl.col("cell").str.contains(","))
            doubtful = doubtful or next(unsure.select(LINE, "cell").iter_rows(), None)
        if doubtful:
            where = self._report.where(doubtful[0], self._column)
            text = (
                f"{where}: {shown(doubtful[1])} may have a decimal mark or a thousands mark. Which is the decimal mark?"
            )
            raise question(text, "decimal", {"point": "as in 1,234.5", "comma": "as in 1.234,5"})
        return "point"
