"""Ratings and events of any size, with long-tailed users and items and planted tastes."""

from pathlib import Path

import numpy as np
import polars as pl

_TASTES, _GROUPS = 8, 50
_ROWS_AT_A_TIME = 2_000_000


def write_items(path: Path, items: int, seed: int = 0) -> None:
    """Each has one of 40 categories, and a title of four words out of 30,000, some far more common than others."""
    random, words = np.random.default_rng(seed), pl.Series([f"w{7919 * word:x}" for word in range(30_000)])
    title = pl.concat_str([pl.lit(words[random.zipf(1.2, items) % len(words)]) for _ in range(4)], separator=" ")
    category = pl.format("c{}", pl.lit(random.integers(40, size=items)))
    pl.select(item_id=pl.int_range(items), title=title, categories=category).write_csv(path)


def write_ratings(path: Path, ratings: int, users: int, items: int, seed: int = 0) -> int:
    """Write about that many ratings as CSV, and return how many. Every item is rated at least once.

    Items follow Zipf's law, and half of a user's choices come from one favourite group of items.
    """
    random = np.random.default_rng(seed)
    activity = random.lognormal(0, 1.1, users)
    counts = np.clip(activity * ratings / activity.sum(), 2, items / 4).round().astype(np.int64)
    fame = np.cumsum(1 / (np.arange(items) + 20.0))
    centres = random.normal(0, 0.35, (_GROUPS, _TASTES))
    user_tastes = (centres[np.arange(users) % _GROUPS] + random.normal(0, 0.3, (users, _TASTES))).astype(np.float32)
    item_tastes = (centres[np.arange(items) % _GROUPS] + random.normal(0, 0.3, (items, _TASTES))).astype(np.float32)
    user_bias, item_bias = random.normal(0, 0.4, users), random.normal(0, 0.4, items)
    reader_of_item, written = random.integers(users, size=items), 0

    with path.open("wb") as file:
        for part in np.array_split(np.arange(users), -(-ratings // _ROWS_AT_A_TIME)):
            user = part.repeat(3 * counts[part])  # spare draws, since repeats are dropped
            item = fame.searchsorted(random.random(len(user)) * fame[-1])
            item = np.where(random.random(len(user)) < 0.5, (item - item % _GROUPS + user % _GROUPS) % items, item)
            owed = np.flatnonzero((reader_of_item >= part[0]) & (reader_of_item <= part[-1]))
            pairs = pl.DataFrame({"user": np.append(reader_of_item[owed], user), "item": np.append(owed, item)})
            pairs = pairs.unique(maintain_order=True).with_columns(place=pl.int_range(pl.len()).over("user"))
            user, item, place = (column.to_numpy() for column in pairs)
            kept = random.permutation(np.flatnonzero((place < counts[user]) | (np.arange(len(user)) < len(owed))))
            user, item = user[kept], item[kept]
            stars = (
                3.3 + user_bias[user] + item_bias[item] + np.einsum("nk,nk->n", user_tastes[user], item_tastes[item])
            )
            columns = {
                "user_id": user,
                "item_id": item,
                "rating": np.clip(np.rint(stars + random.normal(0, 0.6, len(user))), 1, 5).astype(np.int8),
                "timestamp": random.integers(1_500_000_000, 1_700_000_000, len(user)),
            }
            pl.DataFrame(columns).write_csv(file, include_header=not written)
            written += len(user)
    return written


def write_events(path: Path, events: int, visitors: int, items: int, seed: int = 0) -> int:
    """Write about that many events of 90 days as CSV, and return how many. Over half the visitors have only one.

    A visitor's events lie a minute apart, and most are on one group of items. One in twenty is a purchase.
    """
    random = np.random.default_rng(seed)
    activity = random.lognormal(0, 1.6, visitors)
    counts = 1 + random.poisson(np.minimum(activity * (events - visitors) / activity.sum(), 500))
    user = np.arange(visitors).repeat(counts)
    fame = np.cumsum(1 / (np.arange(items) + 20.0))
    item, first = (fame.searchsorted(random.random(size) * fame[-1]) for size in (len(user), visitors))
    item = np.where(random.random(len(user)) < 0.7, (first[user] + random.integers(20, size=len(user))) % items, item)
    steps = np.arange(len(user)) - (counts.cumsum() - counts)[user]
    times = np.sort(random.integers(1_700_000_000, 1_700_000_000 + 90 * 86_400, visitors))[user] + 60 * steps
    kind = pl.Series(["view", "purchase"])[(random.random(len(user)) < 0.05).astype(np.uint8)]
    pl.DataFrame({"user_id": user, "item_id": item, "type": kind, "timestamp": times}).write_csv(path)
    return len(user)
