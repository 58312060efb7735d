"""Results as a Markdown table and a chart."""

from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    cells: dict[str, str]
    label: str = ""  # a row with a label and a ratio is drawn
    ratio: float | None = None


def table(rows: list[dict[str, str]]) -> str:
    """Format rows as Markdown. Those with the same columns share a table."""
    tables: dict[tuple[str, ...], str] = {}
    for row in rows:
        head = f"\n| {' | '.join(row)} |\n|{'---|' * len(row)}\n"
        tables[tuple(row)] = tables.get(tuple(row), head) + f"| {' | '.join(row.values())} |\n"
    return "".join(tables.values())


def chart(rows: list[Row], axis: str, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    drawn = [row for row in rows if row.ratio is not None]
    ratios = [row.ratio for row in drawn]
    figure = Figure(figsize=(7.5, 0.8 + 0.26 * len(drawn)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([row.label for row in drawn], ratios, color="#3b6fd4")
    axes.bar_label(bars, [f"{ratio:.3g}" for ratio in ratios], padding=3)
    axes.set(xlabel=axis, xscale="log" if max(ratios) > 30 * min(ratios) else "linear", ymargin=0.01, xmargin=0.1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "fixed"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
