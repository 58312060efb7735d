"""What events, attributes, time, weights and text are worth: each model with one of them off and on."""

import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.models.context import FitContext
from app.models.registry import MODELS
from benchmarks import datasets
from benchmarks.datasets import dataset, interactions, random_split, ratings
from benchmarks.report import Row


def error(model: str, data: Dataset, test: pl.DataFrame, **settings) -> float:
    """The RMSE of the model with its default settings, on one thread so that every machine gives the same."""
    scorer = MODELS[model](**settings).fit(data, FitContext())
    users, items = (test[name].to_numpy(writable=True) for name in ("user", "item"))
    predicted = scorer.predict(data, users, items, test["timestamp"].to_numpy().astype(float))
    return float(np.sqrt(np.mean((np.clip(predicted, *data.scale) - test["rating"].to_numpy()) ** 2)))


def compared(experiment: str, model: str, off: float, on: float) -> Row:
    return Row({"Experiment": experiment, "Model": f"`{model}`", "RMSE without": f"{off:.4f}", "With": f"{on:.4f}"})


def chosen(count: int, share: float) -> np.ndarray:
    return np.random.default_rng(1).random(count) < share


def withheld(whole: pl.DataFrame, column: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Without any rating of a tenth of the users or items, and those ratings."""
    held = chosen(whole[column].max() + 1, 0.1)[whole[column].to_numpy()]
    return whole.filter(~held), whole.filter(held)


def events(folder: Path) -> list[Row]:
    """Four fifths of the training ratings are dropped, or else sent as views."""
    train, test = random_split(whole := ratings(folder))
    kept = chosen(len(train), 0.2)
    views = interactions(train.filter(~kept).with_columns(rating=1.0), whole)
    errors = (error("svdpp", dataset(train.filter(kept), whole, events=each), test) for each in (None, views))
    return [compared("Events", "svdpp", *errors)]


def attributes(folder: Path) -> list[Row]:
    """Users with no ratings, without and with everyone's sex, age group and occupation."""
    train, test = withheld(whole := ratings(folder), "user")
    numbers = dict(whole.select("user_id", "user").unique().iter_rows())
    records = (line.split("::") for line in (folder / "ml-1m/users.dat").read_text().splitlines())
    users = {numbers[user]: {"sex": sex, "age": age, "occupation": job} for user, sex, age, job, _ in records}
    errors = (error("svdpp", dataset(train, whole, users=each), test) for each in (None, users))
    return [compared("Attributes", "svdpp", *errors)]


def time(folder: Path) -> list[Row]:
    """The training ratings undated, and dated."""
    train, test = random_split(whole := ratings(folder))
    dated = dataset(train, whole)
    undated = replace(dated, ratings=replace(dated.ratings, times=np.full(len(train), np.nan)))
    return [compared("Time", "time_svdpp", *(error("time_svdpp", each, test) for each in (undated, dated)))]


def weights(folder: Path) -> list[Row]:
    """Three tenths of the training ratings become random stars, with weight 1 or else 0.1."""
    train, test = random_split(whole := ratings(folder))
    noise, stars = chosen(len(train), 0.3), np.random.default_rng(2).integers(1, 6, len(train))
    noisy = train.with_columns(rating=np.where(noise, stars, train["rating"]))
    both = dataset(noisy, whole), dataset(noisy.with_columns(weight=np.where(noise, 0.1, 1)), whole)
    return [compared("Weights", model, *(error(model, each, test) for each in both)) for model in ("bias_svd", "als")]


def text(folder: Path) -> list[Row]:
    """Films with no ratings, when the plots are shuffled among the films and when they are right."""
    train, test = withheld(whole := ratings(folder), "item")
    known = datasets.plots(folder)
    plots = [known.get(item_id, "") for item_id in whole.unique("item").sort("item")["item_id"]]
    shuffled = [plots[place] for place in np.random.default_rng(2).permutation(len(plots))]
    errors = (error("conv_mf", dataset(train, whole, texts=("", *each)), test) for each in (shuffled, plots))
    return [
        compared("Text", "conv_mf", *errors),
        Row({"The same films": "`baseline`", "RMSE": f"{error('baseline', dataset(train, whole), test):.4f}"}),
    ]


def _peak_megabytes(model: str, items: int, users: int = 150_000) -> float:
    random = np.random.default_rng(0)
    pairs = np.arange(1, users + 1).repeat(2), 1 + random.integers(items // 2, size=2 * users) * 2 + [0, 1] * users
    data = Dataset.of(Interactions.from_pairs((users + 1, items + 1), *pairs, random.integers(1, 6, 2 * users)))
    MODELS[model]().fit(data, FitContext())
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def memory(_: Path) -> list[Row]:
    """150,000 users with two ratings each: the peak memory of a fresh process that fits one model."""
    rows = []
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as fresh:
        for model in ("user_knn", "slope_one"):
            peaks = {items: fresh.submit(_peak_megabytes, model, items).result() for items in (200, 20_000)}
            rows.append(Row({"Model": f"`{model}`"} | {f"{n:,} items": f"{peak:.0f} MB" for n, peak in peaks.items()}))
    return rows


EXPERIMENTS = {each.__name__: each for each in (events, attributes, time, weights, text, memory)}


def run(options, scratch: Path) -> Iterator[Row]:
    for name, experiment in EXPERIMENTS.items():
        if options.wants(name):
            yield from experiment(options.data)
