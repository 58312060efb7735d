"""How often an experiment's report is wrong, in simulations, and what variance reduction saves on a real shop."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

import numpy as np
import polars as pl

from app.config import Settings
from app.data.fields import DAY
from app.experiments.definition import Definition
from app.experiments.observations import Observations, Sample, Totals
from app.experiments.statistics import analyse
from app.store import events, experiments, exposures
from app.store.engine.migration import open_store
from app.store.feeds.outcomes import observations
from benchmarks.report import Row
from tests.support.simulated_experiments import watch

_NULL_RUNS, _LIFTED_RUNS, _SPLITS = 1000, 200, 200
_SIMULATED_LIFTS = {"users": 0.4, "value": 0.8}
_SHOP_DAYS, _SHOP_LIFT = 90, 0.25


def run(options, scratch: Path) -> Iterator[Row]:
    if options.wants("simulations"):
        for measure, lift in _SIMULATED_LIFTS.items():
            for arms in (2, 4):
                yield _simulated(measure, arms, 0.0, _NULL_RUNS)
                yield _simulated(measure, arms, lift, _LIFTED_RUNS)
    if options.wants("online-retail"):
        yield from _reduction(_shop(options.data, scratch))


def _simulated(measure: str, arms: int, lift: float, runs: int) -> Row:
    outcomes = [watch(seed, measure, arms, lift) for seed in range(runs)]
    best = {arms - 1} if lift else set()
    return Row(
        {
            "Simulation": f"`{measure}`, {arms} arms, " + (f"a lift of {lift:.0%}" if lift else "no difference"),
            "Runs": f"{runs:,}",
            "Ever a wrong winner": f"{mean(bool(each.winners - best) for each in outcomes):.1%}",
            "The true winner found": f"{mean(best <= each.winners for each in outcomes):.1%}" if lift else "",
            "Covered at every look": f"{mean(each.covered for each in outcomes):.1%}",
        }
    )


def _shop(data: Path, scratch: Path) -> Observations:
    """Store online-retail's orders, and expose every customer who had bought before its last `_SHOP_DAYS` days."""
    lines = pl.read_csv(data / "online-retail/online_retail.csv.gz", infer_schema=False).drop_nulls("CustomerID")
    lines = lines.filter(pl.col("Quantity").cast(int) > 0).select(
        user_id="CustomerID",
        item_id="StockCode",
        type=pl.lit("purchase"),
        event_id=pl.int_range(pl.len()).cast(str),
        timestamp=pl.col("InvoiceDate").str.to_datetime().dt.epoch("ms"),
        value=pl.col("Quantity").cast(float) * pl.col("UnitPrice").cast(float),
    )
    start = (lines["timestamp"].max() // DAY - _SHOP_DAYS) * DAY
    arms = {name: {"share": 1, "scenario": "for_you"} for name in "ab"}
    definition = Definition(scenario="for_you", arms=arms, metric={"type": "purchase", "measure": "value"})
    database = open_store(Settings(data_dir=scratch, database_url=None))
    with database.writing() as transaction:
        events.add(transaction, lines.to_dicts())
        experiment = experiments.start(transaction, "shop", definition, start)
        customers = lines.filter(pl.col("timestamp") < start)["user_id"]
        exposures.add(transaction, "shop", start, dict.fromkeys(customers, (start, 0)))
        return observations(transaction, experiment)


def _reduction(shop: Observations) -> Iterator[Row]:
    """Split the customers at random, and raise one arm's spending. Users needed go with the interval's square."""
    saved, lifts, found, covered = [], [], [], []
    for seed in range(_SPLITS):
        arms = np.random.default_rng(seed).integers(2, size=len(shop.arms))
        since = Totals(shop.since.events, shop.since.value * (1 + _SHOP_LIFT * arms[shop.users]))
        sample = shop._replace(arms=arms, since=since).sample("value")
        both = [analyse(each, [0.5, 0.5]) for each in (_without_history(sample), sample)]
        plain, reduced = (each.comparisons[1].interval for each in both)
        saved.append(1 - ((reduced.high - reduced.low) / (plain.high - plain.low)) ** 2)
        lifts.append([each.comparisons[1].lift for each in both])
        found.append([each.winner == 1 for each in both])
        covered.append([each.low <= _SHOP_LIFT <= each.high for each in (plain, reduced)])
    for column, name in enumerate(["Without variance reduction", "With it"]):
        yield Row(
            {
                f"online-retail, {len(shop.arms):,} customers": name,
                "Mean lift reported": f"{np.mean(lifts, axis=0)[column]:.1%}",
                "Covered": f"{np.mean(covered, axis=0)[column]:.1%}",
                "Winner found": f"{np.mean(found, axis=0)[column]:.1%}",
                "Fewer users needed": f"{median(saved):.0%}" if column else "",
            }
        )


def _without_history(sample: Sample) -> Sample:
    return sample._replace(covariates=np.zeros_like(sample.covariates))
