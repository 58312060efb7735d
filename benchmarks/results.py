"""The published figures. They are kept in `results.json`, from which the manual's tables are made."""

import json
import re
from pathlib import Path

from benchmarks.report import table

RESULTS = Path(__file__).with_name("results.json")
PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
_TABLES = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_FIGURE = re.compile(r"([-+]?[\d.,]+(%| MB)?)?")

Cells = dict[str, str]


def save(part: str, rows: list[Cells], whole: bool) -> None:
    """Record a run and rewrite the tables. A run that is not `whole` replaces only the rows that it measured."""
    results = json.loads(RESULTS.read_text())
    if not whole:
        rows = list({_subject(row): row for row in (*results.get(part, ()), *rows)}.values())
    results[part] = rows
    RESULTS.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n")
    PAGE.write_text(page())


def page() -> str:
    """Return the manual's page with the recorded tables in it."""
    results = json.loads(RESULTS.read_text())
    return _TABLES.sub(lambda found: f"{found[1]}{table(results.get(found[2], []))}\n{found[3]}", PAGE.read_text())


def _subject(row: Cells) -> tuple[str, ...]:
    """Return what a row is about: its columns, and those of its cells that are not figures."""
    return *row, *(cell for cell in row.values() if not _FIGURE.fullmatch(cell))
