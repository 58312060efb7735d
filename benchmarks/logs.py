"""The public logs as tables of events in time order, and the descriptions of their items."""

import gzip
from pathlib import Path

import polars as pl

from benchmarks import datasets

DAY = 86_400
_END = 1_600_000_000  # the last moment of a log that was published with an order and no times
_RETAIL = "online-retail/online_retail.csv.gz"


def read_log(folder: Path, name: str) -> pl.DataFrame:
    """Return user_id, item_id, time in seconds, liked, and either type or rating."""
    if name in datasets.FILES:
        log = datasets.ratings(folder, name).select("user_id", "item_id", "rating", time="timestamp")
        log = log.with_columns(liked=pl.col("rating") >= 0.8 * pl.col("rating").max())
    else:
        log = _READERS[name](folder).select("user_id", "item_id", "type", "time", liked=True)
    return log.cast({"time": pl.Float64}).sort("time", maintain_order=True)


def read_items(folder: Path, name: str) -> list[dict]:
    """Return the records for `POST /items`; none if the log has no descriptions."""
    if name.startswith("ml-1m"):
        plots = {item: " ".join(plot.split())[:8000] for item, plot in datasets.plots(folder).items()}
        films = (line.split("::") for line in (folder / "ml-1m/movies.dat").read_text("latin-1").splitlines())
        return [
            {"item_id": item, "title": title, "categories": genres.split("|"), "text": plots.get(item)}
            for item, title, genres in films
        ]
    if name == "beauty":
        titles = pl.read_csv(folder / "beauty/items.csv.gz", infer_schema=False)
    elif name == "online-retail":
        titles = _online_retail(folder).unique("item_id", keep="last", maintain_order=True)
    else:
        return []
    return titles.select("item_id", pl.col("title").str.strip_chars()).filter(pl.col("title") != "").to_dicts()


def read_lines(file: Path) -> list[list[str]]:
    """Return the words of each line of a gzipped file."""
    return [line.split() for line in gzip.decompress(file.read_bytes()).decode().splitlines()]


def _deskdrop(folder: Path) -> pl.DataFrame:
    table = pl.read_csv(folder / "deskdrop/interactions.csv.gz", infer_schema=False)
    return table.select(user_id="personId", item_id="contentId", type="eventType", time="timestamp")


def _online_retail(folder: Path) -> pl.DataFrame:
    """Guests and returns are left out."""
    table = pl.read_csv(folder / _RETAIL, infer_schema=False)
    return table.filter(pl.col("CustomerID").str.contains(r"^\d+$"), pl.col("Quantity").cast(int) > 0).select(
        user_id="CustomerID",
        item_id="StockCode",
        title="Description",
        type=pl.lit("purchase"),
        time=pl.col("InvoiceDate").str.to_datetime().dt.epoch("s"),
    )


def _watched(folder: Path) -> pl.DataFrame:
    """Every rating of MovieLens 1M is an event. Those of one user and second keep the file's order."""
    place = pl.int_range(pl.len()).over("user_id", "timestamp")
    return datasets.ratings(folder).with_columns(type=pl.lit("watch"), time=pl.col("timestamp") + place / 1000)


def _baskets(file: Path) -> pl.DataFrame:
    """Each line is a user and then their baskets. Everyone's last is on the same day, and the others a day apart."""
    rows = [(words[0], words[1:]) for words in read_lines(file)]
    table = pl.DataFrame(rows, ["user_id", "item_id"], orient="row").explode("item_id")
    age = (pl.len() - 1 - pl.int_range(pl.len())).over("user_id")
    dated = table.with_columns(pl.col("item_id").str.split(","), type=pl.lit("purchase"), time=_END - DAY * age)
    return dated.explode("item_id")


def _diginetica(folder: Path) -> pl.DataFrame:
    """Each line is a visit. One begins every minute, and has a view every 30 seconds."""
    visits = pl.DataFrame({"item_id": read_lines(folder / "diginetica/sessions.txt.gz")})
    views = visits.with_columns(visit=pl.int_range(-pl.len().cast(int), 0)).explode("item_id")
    time = _END + 60 * pl.col("visit") + 30 * pl.int_range(pl.len()).over("visit")
    return views.with_columns(user_id=pl.format("visit{}", "visit"), type=pl.lit("view"), time=time)


_READERS = {
    "deskdrop": _deskdrop,
    "online-retail": _online_retail,
    "ml-1m-watched": _watched,
    "beauty": lambda folder: _baskets(folder / "beauty/sequences.txt.gz"),
    "tafeng": lambda folder: _baskets(folder / "tafeng/baskets.txt.gz"),
    "diginetica": _diginetica,
}
