"""The list tasks: what a recommender is told of a log, what it is then asked, and which answers are right."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks.logs import read_lines

_MAX_QUESTIONS = 6000
_VISIT_GAP = 1800  # seconds
_MAX_CART = 3  # items that are given


class Question(NamedTuple):
    wanted: Sequence[str]
    user: str | None = None
    history: Sequence[str] = ()  # of a visitor who has no id
    after: int | None = None  # that many rows of the log; by default all of them


class Task(NamedTuple):
    log: pl.DataFrame
    questions: list[Question]
    metrics: tuple[str, ...] = ("nDCG",)
    n: int = 10
    include_seen: bool = False
    candidates: list[str] | None = None
    scenario: str | None = None
    trainings: int = 1  # spread evenly over the questions


def replay(log: pl.DataFrame, _: Path) -> Task:
    """Ask at the start of each visit in the last tenth. A hit is an item that the user first meets in it, and likes."""
    pause = pl.col("time").diff().over("user_id").fill_null(math.inf)
    is_first = pl.struct("user_id", "item_id").is_first_distinct()
    visits = (
        log.with_columns(starts=pause > _VISIT_GAP, hit=pl.col("liked") & is_first)
        .with_columns(visit=pl.col("starts").cum_sum().over("user_id"))
        .group_by("user_id", "visit", maintain_order=True)
        .agg(pl.col("time").first(), wanted=pl.col("item_id").filter("hit"))
        .filter(pl.col("time") > _last_tenth(log), pl.col("wanted").list.len() > 0)
    )
    asked = visits.select("wanted", "user_id", log["time"].search_sorted(visits["time"], "left")).iter_rows()
    return Task(log, _thinned([Question(wanted, user, after=rows) for wanted, user, rows in asked]), trainings=8)


def next_basket(log: pl.DataFrame, _: Path) -> Task:
    """Hold out the last basket of each user who has three or more. Items that they bought before count."""
    time = pl.col("time")
    held = ((time == time.max()) & (time.n_unique() >= 3)).over("user_id")
    return Task(log.filter(~held), _by_user(log.filter(held)), ("Recall",), include_seen=True)


def buy_again(log: pl.DataFrame, folder: Path) -> Task:
    """Ask for the same baskets, from a list of the user's own items alone."""
    return next_basket(log, folder)._replace(scenario="buy_again")


def session(log: pl.DataFrame, folder: Path) -> Task:
    """Ask for the next view in the published test visits. Items that were viewed before count."""
    visits = read_lines(folder / "diginetica/cases.tsv.gz")
    questions = _thinned([Question(views[-1:], history=views[:-1]) for views in visits])
    return Task(log, questions, ("Recall", "MRR"), n=20, include_seen=True)


def cart(log: pl.DataFrame, _: Path) -> Task:
    """Give a few items of each order in the last tenth, and no user, and ask for the rest."""
    late, questions = pl.col("time") > _last_tenth(log), []
    orders = log.filter(late).group_by("time", "user_id").agg(pl.col("item_id").unique()).sort("time", "user_id")
    for _time, user, items in orders.iter_rows():
        if given := min(len(items) // 2, _MAX_CART):
            items.sort(key=lambda item, user=user: zlib.crc32(f"{user}{item}".encode()))
            questions.append(Question(items[given:], history=items[:given]))
    return Task(log.filter(~late), _thinned(questions), scenario="bought_together")


def next_item(log: pl.DataFrame, _: Path) -> Task:
    """Hold out each user's last item."""
    held = pl.col("user_id").is_last_distinct()
    return Task(log.filter(~held), _by_user(log.filter(held)))


def new_items(log: pl.DataFrame, _: Path) -> Task:
    """Hold out all that happened to a tenth of the items, and ask for each user's order of those."""
    new = [item for item in log["item_id"].unique().sort() if zlib.crc32(item.encode()) % 10 == 0]
    train = log.filter(~pl.col("item_id").is_in(new))
    held = log.filter(pl.col("item_id").is_in(new), "liked").join(train, "user_id", "semi", maintain_order="left")
    return Task(train, _thinned(_by_user(held)), candidates=new)


def _last_tenth(log: pl.DataFrame) -> float:
    return log["time"][len(log) * 9 // 10]


def _by_user(held: pl.DataFrame) -> list[Question]:
    wanted = held.group_by("user_id", maintain_order=True).agg(pl.col("item_id").unique())
    return [Question(items, user) for user, items in wanted.iter_rows()]


def _thinned(questions: list[Question]) -> list[Question]:
    return questions[:: math.ceil(len(questions) / _MAX_QUESTIONS)]
