"""CSV and its kin.

Polars' own CSV reader takes one-byte separators only, pads short rows in silence and gives no line numbers, so
the text is cut with its string functions instead.
"""

from collections.abc import Iterator

import polars as pl

from app.files.formats.source import LONGEST_ROW, Text
from app.files.formats.table import FAULT, LINE
from app.files.parsing.column_mapping import ColumnMapping
from app.files.parsing.header import CELLS, Grid, Row, head, named_header, usual_width
from app.files.parsing.names import REQUIRED
from app.files.parsing.report import ReadReport, shown

# Rarer in text first: where two fit equally, that one is no accident.
_SEPARATORS = {"::": "'::'", "\t": "tabs", ";": "semicolons", ",": "commas", "|": "pipes", " ": "spaces"}
_IN_PROSE = (",", ";", " ")  # so a quoted text of several lines may look like rows by chance
_HEAD_CHARACTERS = 100_000

_OPENED = ' *"(?:[^"]|"")*'
_QUOTED = f'{_OPENED}" *'
_ESCAPED = r' *"(?:[^"\\\r\n]|\\[^\r\n])*" *'  # as MySQL writes a quote: \"
_BARE = r"[^\r\n]*?"
_LINE_END = r"\r\n|\r|\n"


def open_delimited(text: Text, separator: str | None, column_mapping: ColumnMapping, report: ReadReport) -> Grid:
    start = next(text.whole_lines(), "")
    sample = start[: start.find("\n", _HEAD_CHARACTERS) + 1 or None]
    heads = {each: head(_split(sample, each, 1)[0]) for each in ([separator] if separator else _SEPARATORS)}
    chosen = max(heads, key=lambda each: _fit(heads[each], column_mapping))
    report.note(f"Text in {text.encoding}, with {_SEPARATORS.get(chosen) or shown(chosen)} between cells.")
    grid = Grid(lambda: _frames(text, chosen), heads[chosen], column_mapping, report)
    grid.point_is_doubtful = chosen == ";"
    return grid


def _fit(rows: list[Row], column_mapping: ColumnMapping) -> tuple[int, bool, float]:
    """Score a separator: the right one reveals a header, or else gives most rows enough cells."""
    if header := named_header(rows, column_mapping):
        below = [len(row.cells) == len(header.cells) for row in rows if row.line >= header.line]
        if len(header.cells) > 1 or header is rows[0]:  # a lone name further down may be an id
            return len(column_mapping.fields(header.cells)), len(header.cells) > 1, sum(below) / len(below)
    if not rows:
        return 0, False, 0
    width, share = usual_width(rows)
    return 0, width >= (len(column_mapping.in_order) or max(2, len(REQUIRED[column_mapping.kind]))), round(share, 1)


def _frames(text: Text, separator: str) -> Iterator[pl.DataFrame]:
    line, rest = 1, ""
    for block in text.whole_lines():
        block = rest + block
        frame, rest, line = _split(block, separator, line, more=len(rest) < LONGEST_ROW)
        yield frame
    if rest:
        yield _split(rest, separator, line)[0]


def _split(text: str, separator: str, line: int, more: bool = False) -> tuple[pl.DataFrame, str, int]:
    """Split text into rows. Also return the rest, whose quoted cell may go on in `more`, and the rest's line."""
    if '"' in text:
        return _split_quoted(text, separator, line, more)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    rows = pl.Series([text[:-1]]).str.split("\n").explode()
    if separator == " ":
        rows = rows.str.strip_chars(" ").str.replace_all("  +", " ")
    frame = pl.DataFrame({CELLS: rows.str.split(separator)}).select(
        pl.int_range(line, line + len(rows)).alias(LINE),
        pl.lit(None, pl.String).alias(FAULT),
        pl.col(CELLS).list.eval(pl.element().replace("", None)) if _has_empty_cells(text, separator) else CELLS,
    )
    return frame, "", line + len(rows)


def _has_empty_cells(text: str, separator: str) -> bool:
    return pl.Series([text]).str.contains_any([separator * 2, f"{separator}\n"]).any()


def _split_quoted(text: str, separator: str, line: int, more: bool) -> tuple[pl.DataFrame, str, int]:
    """Split text that has quotes into rows.

    A quote counts only around a whole cell, so that `12" vinyl` and `"Heroes" (1977)` stay as they are.
    """
    between = " +" if separator == " " else pl.escape_regex(separator)
    escapes = '\\"' in text
    quoted = f"{_QUOTED}|{_ESCAPED}" if escapes else _QUOTED
    cell = f"(?:{quoted}|{_OPENED}\\z|{_BARE})" if more else f"(?:{quoted}|{_BARE})"
    end = f"{_LINE_END}|\\z" if more else _LINE_END
    rows = pl.Series([text]).str.extract_all(f"{cell}(?:{between}{cell})*(?:{end})").explode().drop_nulls()
    rest = ""
    if more:
        rows, rest = rows[:-1], rows[-1]
    spans = rows.str.count_matches(_LINE_END).cast(pl.Int64)
    rows = rows.str.strip_chars_end("\r\n")
    if separator == " ":
        rows = rows.str.strip_chars(" ")
    pieces = (rows + "\n").str.extract_all(f"(?:{quoted}|{_BARE})(?:{between}|\\n)")

    raw = pl.element().str.strip_suffix(separator).str.strip_suffix("\n").str.strip_chars(" ")
    inner = raw.str.strip_prefix('"').str.strip_suffix('"')
    readings = [pl.when(raw.str.contains(f"^{_QUOTED}$")).then(inner.str.replace_all('""', '"', literal=True))]
    if escapes:
        readings.append(pl.when(raw.str.contains(f"^{_ESCAPED}$")).then(inner.str.replace_all(r"""\\(["'\\])""", "$1")))
    unquoted = pl.coalesce(*readings, pl.when(raw != "").then(raw))
    unclosed = pl.col(CELLS).list.eval(pl.element().str.contains('^ *"[^"]*$')).list.any()
    fault: pl.Expr = pl.when(unclosed).then(pl.lit("has a quote that opens and never closes"))
    if separator not in _IN_PROSE and (spans > 1).any():
        cause = pl.format("has a quote that takes in the rows down to line {}", pl.col(LINE) + spans - 1)
        fault = pl.coalesce(fault, pl.when(_joins_rows(rows, separator, pieces.list.len())).then(cause))
    frame = pl.DataFrame({LINE: spans.cum_sum() - spans + line, CELLS: pieces})
    return frame.select(LINE, fault.alias(FAULT), pl.col(CELLS).list.eval(unquoted)), rest, line + int(spans.sum())


def _joins_rows(rows: pl.Series, separator: str, widths: pl.Series) -> pl.Series:
    """Whether a row's first and last lines are each a whole row, as when `"Heroes` is closed by a later `12"`."""
    first, last = (
        rows.str.extract(end).str.count_matches(separator, literal=True) + 1 == widths
        for end in (r"^([^\r\n]*)[\r\n]", r"[\r\n]([^\r\n]*)$")
    )
    return first & last
