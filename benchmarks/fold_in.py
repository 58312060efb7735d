"""What a new user gets with no retrain, beside what a retrain gives them.

500 users of MovieLens 1M are left out of training and then posted. Each one's last five ratings grade their list,
and a tenth of the others their predictions. Short histories are the ratings just before those five.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import datasets
from benchmarks.accuracy import split
from benchmarks.report import Row
from benchmarks.stores import Store
from tests.support.server import Server

AXIS = "nDCG@10, as a multiple of popularity's"

_NEWCOMERS, _LENGTHS, _LIKED = 500, (1, 3, 5, 20), 4
_DISCOUNTS = 1 / np.log2(np.arange(2, 12))
_POSTED = "user_id", "item_id", "rating", "timestamp"


def run(options, scratch: Path) -> Iterator[Row]:
    ratings = datasets.ratings(options.data)
    chosen = np.random.default_rng(0).choice(ratings["user"].max(), _NEWCOMERS, replace=False) + 1
    is_new = pl.col("user").is_in(chosen.tolist())
    earlier, last = split(ratings.filter(is_new), "last5")
    known, hidden = split(earlier, "random")
    grader = _Grader(earlier, last, hidden)

    with Store(scratch / "fold-in").serving() as server:
        _post(server, ratings.filter(~is_new))
        server.retrain()
        age = pl.struct("timestamp", "chance").rank("ordinal", descending=True).over("user")
        popular = grader.grade(server, "popular")
        yield _row("none: popularity and item averages", popular, popular)
        for length in _LENGTHS:
            _post(server, known.filter(age <= length))
            yield _row(f"{length}, no retrain", grader.grade(server, "fold_in"), popular)
        _post(server, known)
        folded = grader.grade(server, "fold_in")
        yield _row("all, no retrain", folded, popular)
        server.retrain()
        retrained = grader.grade(server, "model")
        yield _row("all, after a retrain", retrained, popular)
    gaps = [f"{ours / theirs - 1:+.1%}" for ours, theirs in zip(folded, retrained, strict=True)]
    yield Row({"Ratings known": "no retrain, against a retrain", "nDCG@10": gaps[0], "RMSE": gaps[1]})


class _Grader:
    def __init__(self, earlier: pl.DataFrame, last: pl.DataFrame, hidden: pl.DataFrame) -> None:
        self._earlier = dict(earlier.group_by("user_id").agg("item_id").iter_rows())
        self._wanted = dict(last.filter(pl.col("rating") >= _LIKED).group_by("user_id").agg("item_id").iter_rows())
        self._hidden = hidden

    def grade(self, server: Server, source: str) -> tuple[float, float]:
        """Every list excludes all the user's earlier items, so that short histories are graded on the same choice."""
        gains, sources = [], []
        for user, wanted in self._wanted.items():
            entries = server.call("POST", "/recommendations", {"user_id": user, "exclude": self._earlier[user]})[
                "items"
            ]
            hits = [entry["item_id"] in wanted for entry in entries]
            gains.append(_DISCOUNTS @ hits / _DISCOUNTS[: len(wanted)].sum())
            sources.append(entries[0]["source"])
        expected = sources.count(source) + sources.count("trending")
        assert sources.count(source) and expected > 0.95 * len(sources), f"these lists should come from {source}"
        pairs = self._hidden.select("user_id", "item_id", at="timestamp").to_dicts()
        predicted = [each["rating"] for each in server.call("POST", "/predict", {"pairs": pairs})["predictions"]]
        return float(np.mean(gains)), float(np.sqrt(np.mean((self._hidden["rating"].to_numpy() - predicted) ** 2)))


def _post(server: Server, ratings: pl.DataFrame) -> None:
    for part in ratings.select(_POSTED).iter_slices(10_000):
        server.call("POST", "/ratings", part.to_dicts())


def _row(label: str, grades: tuple[float, float], popular: tuple[float, float]) -> Row:
    cells = {"Ratings known": label, "nDCG@10": f"{grades[0]:.4f}", "RMSE": f"{grades[1]:.4f}"}
    return Row(cells, label, grades[0] / popular[0])
