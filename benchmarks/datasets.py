"""The public data sets as tables, and tables as datasets. Every benchmark takes their folder as an argument."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl

from app.config import Scale
from app.data.dataset import Dataset
from app.data.sparse import Interactions

FILES = {
    "ml-100k": ("u.data", b"\t"),
    "ml-1m": ("ratings.dat.gz", b"::"),
    "ml-latest-small": ("ratings.csv", b","),
    "movietweetings": ("ratings.dat", b"::"),
    "amazon-music": ("ratings.csv", b","),
}
_COLUMNS = {"user_id": pl.String, "item_id": pl.String, "rating": pl.Float32, "timestamp": pl.Int64}


def ratings(folder: Path, name: str = "ml-1m") -> pl.DataFrame:
    """user_id, item_id, rating and timestamp, with `user` and `item` numbered from 1."""
    file, separator = FILES[name]
    content = (folder / name / file).read_bytes()
    content = (gzip.decompress(content) if file.endswith(".gz") else content).replace(separator, b",")
    table = pl.read_csv(content, has_header=False, skip_rows=content.startswith(b"userId"), schema=_COLUMNS)
    return table.with_columns(
        user=pl.col("user_id").rank("dense").cast(pl.Int32), item=pl.col("item_id").rank("dense").cast(pl.Int32)
    )


def plots(folder: Path) -> dict[str, str]:
    """The plots of MovieLens 1M's films, and of others, by item id."""
    with gzip.open(folder / "ml-1m/plots.dat.gz", "rt", encoding="utf-8") as lines:
        return dict(line.split("::", 1) for line in lines)


def random_split(table: pl.DataFrame, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Nine tenths to train on, and the rest."""
    held = pl.Series(np.random.default_rng(seed).random(len(table)) < 0.1)
    return table.filter(~held), table.filter(held)


def interactions(part: pl.DataFrame, whole: pl.DataFrame) -> Interactions:
    """`whole` gives the shape, so that every part of a table numbers users and items alike."""
    shape = whole["user"].max() + 1, whole["item"].max() + 1
    weights = part["weight"] if "weight" in part.columns else None
    return Interactions.from_pairs(shape, part["user"], part["item"], part["rating"], weights, part["timestamp"])


def dataset(part: pl.DataFrame, whole: pl.DataFrame, **options) -> Dataset:
    scale = Scale(whole["rating"].min(), whole["rating"].max())
    return Dataset.of(interactions(part, whole), scale=scale, **options)
