"""Accuracy as a client sees it: ratings are posted, the service retrains, and its answers are graded."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import datasets
from benchmarks.report import Row
from tests.support.server import Server

AXIS = "nDCG@10, as a multiple of popularity's"

RATINGS = [(name, "u1" if name == "ml-100k" else "random") for name in datasets.FILES] + [("ml-1m", "last5")]
LISTS = [(name, "last5") for name in datasets.FILES if name != "ml-100k"] + [("ml-1m", "time")]
MODELS = "baseline user_knn item_knn slope_one svd funk_svd pmf als nmf bias_svd svdpp time_svdpp conv_mf bayes_mf"
_BATCH = 10_000
_DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def split(table: pl.DataFrame, how: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Train and test parts. A pair's checksum stands in for chance, so that any tool can repeat a split."""
    chance = pl.Series([zlib.crc32(pair.encode()) for pair in table["user_id"] + ":" + table["item_id"]])
    held = {
        "random": pl.col("chance") % 10 == 0,
        "u1": pl.int_range(pl.len()) < 20_000,
        "last5": (pl.len().over("user") >= 10)
        & (pl.struct("timestamp", "chance").rank("ordinal", descending=True).over("user") <= 5),
        "time": pl.col("timestamp") > table["timestamp"].sort()[len(table) * 9 // 10],
    }[how]
    table = table.with_columns(chance=chance)
    return table.filter(~held), table.filter(held)


def run(options, scratch: Path) -> Iterator[Row]:
    tasks = [(*each, "ratings") for each in RATINGS] + [(*each, "lists") for each in LISTS]
    for name, how, task in [*tasks, ("ml-1m", "random", "models")]:
        if not (options.wants(name) or options.wants(task)):
            continue
        table = datasets.ratings(options.data, name)
        top = 10 if table["rating"].max() > 5 else 5
        train, test = split(table, how)
        server, cells = Server(scratch / f"{name}-{how}-{task}", rating_scale=f"0..{top}"), {"Data": name, "Split": how}
        try:
            for part in train.select("user_id", "item_id", "rating", "timestamp").iter_slices(_BATCH):
                server.call("POST", "/ratings", part.to_dicts())
            if task == "models":
                rated, plots = set(table["item_id"]), datasets.plots(options.data)
                server.call(
                    "POST", "/items", [{"item_id": item, "text": plots[item]} for item in plots if item in rated]
                )
                server.retrain(models={model: {} for model in MODELS.split()}, only=True, force=True)
                for model in MODELS.split():
                    yield Row({"Model": f"`{model}`", "RMSE": grade_ratings(server, test, model)["RMSE"]})
            else:
                server.retrain()
                grades = grade_ratings(server, test) if task == "ratings" else grade_lists(server, train, test, top)
                gain = float(grades["nDCG@10"]) / float(grades["Popularity"]) if task == "lists" else None
                yield Row(cells | grades, f"{name}, {how}", gain)
        finally:
            server.stop()


def grade_ratings(server: Server, test: pl.DataFrame, model: str | None = None) -> dict[str, str]:
    """The default is asked as users ask it. A named model is also told each rating's time."""
    pairs = test.select("user_id", "item_id", at="timestamp") if model else test.select("user_id", "item_id")
    answers = pl.concat(
        pl.DataFrame(server.call("POST", "/predict", {"pairs": part.to_dicts(), "model": model})["predictions"])
        for part in pairs.iter_slices(_BATCH)
    )
    truth = test["rating"].cast(pl.Float64)
    grades = {"RMSE": f"{((answers['rating'] - truth) ** 2).mean() ** 0.5:.4f}"}
    if not model:
        grades["Inside the 80% interval"] = f"{((answers['low'] <= truth) & (truth <= answers['high'])).mean():.1%}"
    return grades


def grade_lists(server: Server, train: pl.DataFrame, test: pl.DataFrame, top: int) -> dict[str, str]:
    liked = pl.col("rating") >= 0.8 * top
    seen = {user: set(items) for user, items in train.group_by("user_id").agg("item_id").iter_rows()}
    likes = train.filter(liked).group_by("item_id", maintain_order=True).len()
    popular = likes.sort("len", descending=True, maintain_order=True)["item_id"].to_list()
    gains = []
    for user, wanted in test.filter(liked).group_by("user_id").agg("item_id").iter_rows():
        if user in seen:
            unseen = [item for item in popular[: len(seen[user]) + 10] if item not in seen[user]][:10]
            ideal = _DISCOUNTS[: len(wanted)].sum()
            gains.append([_DISCOUNTS @ np.isin(items, wanted) / ideal for items in (server.listed(user), unseen)])
    ours, plain = np.mean(gains, axis=0)
    return {"nDCG@10": f"{ours:.4f}", "Popularity": f"{plain:.4f}"}
