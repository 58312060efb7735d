"""Small data whose right answers are known."""

import numpy as np

from app.data.dataset import Dataset
from app.data.sparse import Interactions

START = 1_600_000_000


def checkerboard(users=40, items=20, seed=0):
    """Ratings to post. Even users like even items and odd users odd ones; each has rated about two thirds."""
    random = np.random.default_rng(seed)
    return [
        {
            "user_id": f"u{user}",
            "item_id": f"i{item}",
            "rating": (4 if user % 2 == item % 2 else 1) + int(random.integers(2)),
            "timestamp": START + int(random.integers(10**7)),
        }
        for user in range(users)
        for item in range(items)
        if (user // 2 + item // 2) % 3
    ]


def dataset(rows, **options):
    """From (user, item, rating) triples, numbered from 1."""
    users, items, ratings = zip(*rows, strict=True)
    return Dataset.of(Interactions.from_pairs((max(users) + 1, max(items) + 1), users, items, ratings), **options)


def planted(users=300, items=80, density=0.4, seed=0):
    """Biases and three hidden tastes plus noise: a dataset, and held-out (users, items, ratings)."""
    random = np.random.default_rng(seed)
    tastes = random.normal(0, 0.7, (users, 3)) @ random.normal(0, 0.7, (3, items))
    truth = 3 + random.normal(0, 0.3, (users, 1)) + random.normal(0, 0.3, items) + tastes
    noisy = np.clip(truth + random.normal(0, 0.2, truth.shape), 0, 5).astype(np.float32)
    draw = random.random(truth.shape)
    (u, i), (v, j) = np.nonzero(draw < density), np.nonzero(draw > 0.9)
    times = START + random.integers(10**7, size=len(u))
    ratings = Interactions.from_pairs((users + 1, items + 1), u + 1, i + 1, noisy[u, i], times=times)
    return Dataset.of(ratings), ((v + 1).astype(np.int32), (j + 1).astype(np.int32), noisy[v, j])


def rmse(scorer, data, held_out):
    users, items, ratings = held_out
    predicted = scorer.predict(data, users, items, np.full(len(users), np.nan))
    return float(np.sqrt(np.mean((predicted - ratings) ** 2)))
