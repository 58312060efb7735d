"""Answers to `/predict`."""

from collections.abc import Sequence
from itertools import repeat
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from app.data.arrays import Array, Floats
from app.data.dataset import UNKNOWN
from app.data.fields import Id, Moment
from app.data.records import closed
from app.errors import Unavailable
from app.ranking.ensemble import Audience
from app.ranking.predictions import predict
from app.serving import replies
from app.serving.histories import Subjects
from app.serving.live import Live
from app.snapshots.folder import Snapshot

_FEW = 8  # changed users in a request are looked up one by one, through the cache, up to this many


@closed
class Pair(TypedDict):
    user_id: Id
    item_id: Id
    at: NotRequired[Moment | None]


def rounded(values: Floats) -> list[float]:
    """Without the digits that float32 never had."""
    return (np.rint(values.astype(np.float64) * 1e4) / 1e4).tolist()  # type: ignore[no-any-return]


class Predictor:
    def __init__(self, live: Live, subjects: Subjects) -> None:
        self._live, self._subjects = live, subjects

    async def predict(self, pairs: Sequence[Pair], model: str | None) -> replies.Predictions:
        snapshot = await self._live.current()
        if snapshot.version is None:
            raise Unavailable(
                self._live.fault or "no model has been trained yet: post ratings, then POST /admin/retrain", "no_model"
            )
        model = snapshot.ensemble.for_ratings(model)
        user_number, item_number = self._live.directory.numbers.get, self._live.catalogue.numbers.get
        users = [user_number(pair["user_id"], UNKNOWN) for pair in pairs]
        items = np.array([item_number(pair["item_id"], UNKNOWN) for pair in pairs], np.int32)
        at = np.array([pair.get("at") for pair in pairs], np.float64) / 1000

        answers: list[replies.Prediction] = [None] * len(pairs)  # type: ignore[list-item]
        for audience, places, rows in await self._groups(snapshot, users):
            found = predict(audience, model, rows, items[places], at[places])
            lows, highs = (repeat(None) if end is None else rounded(end) for end in (found.low, found.high))
            for place, rating, low, high, source in zip(
                places.tolist(), rounded(found.ratings), lows, highs, found.sources, strict=False
            ):
                pair = pairs[place]
                answers[place] = {
                    "user_id": pair["user_id"],
                    "item_id": pair["item_id"],
                    "rating": rating,
                    "low": low,
                    "high": high,
                    "source": source,
                    "model": model,
                    "model_version": snapshot.version,
                }
        return {"predictions": answers, "model": model, "model_version": snapshot.version}

    async def _groups(self, snapshot: Snapshot, numbers: list[int]) -> list[tuple[Audience, Array, Array]]:
        """The audiences that cover those users: each with its places in the request, and its rows for them."""
        users = np.array(numbers, np.int32)
        fresh = sorted(number for number in set(numbers) if self._subjects.is_fresh(snapshot, number))
        if not fresh:
            return [(snapshot.ensemble.trained, np.arange(len(users)), users)]
        is_fresh = np.isin(users, fresh)
        groups = (
            [(snapshot.ensemble.trained, np.flatnonzero(~is_fresh), users[~is_fresh])] if not is_fresh.all() else []
        )
        if len(fresh) > _FEW and (audience := await self._subjects.many(snapshot, fresh)):
            rows = np.searchsorted(fresh, users[is_fresh]).astype(np.int32)
            return [*groups, (audience, np.flatnonzero(is_fresh), rows)]
        for number in fresh:
            subject, places = await self._subjects.one(snapshot, number), np.flatnonzero(users == number)
            groups.append((subject.audience, places, np.full(len(places), subject.row, np.int32)))
        return groups
