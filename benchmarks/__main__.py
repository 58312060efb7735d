"""Run a part of the benchmarks and print its results as Markdown. Nothing else should run meanwhile."""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import results
from benchmarks.report import chart, table

PARTS = (
    "accuracy", "lists", "fitting", "serving", "writing", "growth", "retraining", "fold_in", "churn", "extensions",
    "experiments", "routes",
)  # fmt: skip


class Options(argparse.Namespace):
    def wants(self, name: str) -> bool:
        return not self.only or name in self.only


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="just those models, tasks, data sets or sizes")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="where the peers are; '' for none")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="default: both")
    parser.add_argument("--thorough", action="store_true", help="include the runs that take many minutes")
    parser.add_argument("--chart", type=Path, help="also draw the results to this SVG file")
    parser.add_argument("--save", action="store_true", help="publish the figures in results.json and the manual")
    options = parser.parse_args(namespace=Options())

    part, rows = import_module(f"benchmarks.{options.part}"), []
    with tempfile.TemporaryDirectory() as scratch:
        for row in part.run(options, Path(scratch)):
            print(*row.cells.values(), sep="  ", file=sys.stderr, flush=True)
            rows.append(row)
    cells = [row.cells for row in rows]
    print(table(cells))
    if options.save:
        results.save(options.part, cells, whole=not (options.only or options.database))
    if options.chart and hasattr(part, "AXIS"):
        chart(rows, part.AXIS, options.chart)


main()
