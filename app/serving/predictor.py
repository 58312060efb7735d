"""Answers to `/predict`."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from app.data.arrays import Array, Numbers
from app.data.dataset import UNKNOWN
from app.data.fields import Id, Moment, now
from app.data.records import closed
from app.errors import Unavailable
from app.ranking.model_set import UserBatch
from app.ranking.predictions import predict, predict_one, rounded
from app.ranking.reasons import top_reasons
from app.serving import replies
from app.serving.live_version import LiveVersion
from app.serving.user_contexts import UserContexts
from app.snapshots.folder import Snapshot

_FEW_USERS = 8  # changed users in a request are looked up one by one, through the cache, up to this many
_USERS_AT_ONCE = 500  # bounds the histories in memory
# An `at` from this many milliseconds ago onwards asks what no `at` asks: the user's next rating. It allows for
# a client's clock, and for times cut to whole seconds.
_STILL_NOW = 60_000
_MAX_ON_LOOP = 500  # pairs; more are worth a thread, so that other requests need not wait


@closed
class Pair(TypedDict):
    user_id: Id
    item_id: Id
    at: NotRequired[Moment | None]


class Predictor:
    def __init__(self, live: LiveVersion, contexts: UserContexts) -> None:
        self.sources: Counter[str] = Counter()
        """Predictions given, by source."""
        self._live, self._contexts = live, contexts
        self._directory, self._catalogue = live.store_cache.directory, live.store_cache.catalogue

    async def one(
        self, user_id: str, item_id: str, at: int | None, model: str | None, explain: bool
    ) -> replies.Prediction:
        snapshot = await self._live.current()
        version, model = self._version(snapshot), snapshot.model_set.for_ratings(model)
        number, item = self._directory.find(user_id), self._catalogue.index.find(item_id)
        batch, row = snapshot.model_set.trained, snapshot.trained_row(number, self._directory.changed.item(number))
        if row is None:
            context = self._contexts.cached(snapshot, number) or await self._contexts.one(snapshot, number)
            batch, row = context.batch, context.row
        moment = math.nan if at is None or at >= now() - _STILL_NOW else at / 1000
        rating, low, high, source = predict_one(batch, model, row, item, moment)
        self.sources[source] += 1
        answer: replies.Prediction = {
            "user_id": user_id,
            "item_id": item_id,
            "rating": round(rating * 1e4) / 1e4,
            "low": low and round(low * 1e4) / 1e4,
            "high": high and round(high * 1e4) / 1e4,
            "source": source,
            "model": model,
            "model_version": version,
        }
        if explain:
            answer["because"] = [] if source == "baseline" else self._because(batch, model, row, item)
        return answer

    def _because(self, batch: UserBatch, model: str, row: int, item: int) -> list[replies.Reason]:
        own, parts = batch.scorer(model).explain_rating(batch.data, row, np.array([item], np.int32))
        return replies.with_ids(self._catalogue, top_reasons(own, parts, self._catalogue.deleted, signed=True))[0]

    async def many(self, pairs: Sequence[Pair], model: str | None) -> replies.Predictions:
        snapshot = await self._live.current()
        version, name = self._version(snapshot), snapshot.model_set.for_ratings(model)
        user_ids, item_ids = [pair["user_id"] for pair in pairs], [pair["item_id"] for pair in pairs]
        users, items = self._directory.find_all(user_ids), self._catalogue.index.find_all(item_ids)
        at = np.array([pair.get("at", math.nan) for pair in pairs], np.float64)
        at = np.where(at >= now() - _STILL_NOW, np.nan, at / 1000)
        ratings, lows, highs = np.full((3, len(pairs)), np.nan, np.float32)
        sources = np.empty(len(pairs), object)

        def score(batch: UserBatch, places: Array, rows: Numbers) -> None:
            found = predict(batch, name, rows, items[places], at[places])
            ratings[places], sources[places] = found.ratings, found.sources
            if found.low is not None:
                lows[places], highs[places] = found.low, found.high

        def word() -> list[replies.Prediction]:
            # A NaN, where there is no interval, is sent as null.
            columns = user_ids, item_ids, rounded(ratings), rounded(lows), rounded(highs), sources.tolist()
            return [
                {
                    "user_id": user_id,
                    "item_id": item_id,
                    "rating": rating,
                    "low": low,
                    "high": high,
                    "source": source,
                    "model": name,
                    "model_version": version,
                }
                for user_id, item_id, rating, low, high, source in zip(*columns, strict=True)
            ]

        async for batch, places, rows in self._groups(snapshot, users):
            if len(places) > _MAX_ON_LOOP or (batch.source == "fold_in" and batch.data.n_users > _FEW_USERS):
                await asyncio.to_thread(score, batch, places, rows)
            else:
                score(batch, places, rows)
        answers = await asyncio.to_thread(word) if len(pairs) > _MAX_ON_LOOP else word()
        self.sources.update(sources.tolist())
        return {"predictions": answers, "model": name, "model_version": version}

    def _version(self, snapshot: Snapshot) -> str:
        if snapshot.version is None:
            advice = "no model has been trained yet: post ratings, then POST /admin/retrain"
            raise Unavailable(self._live.fault or advice, "no_model")
        return snapshot.version

    async def _groups(self, snapshot: Snapshot, users: Numbers) -> AsyncIterator[tuple[UserBatch, Array, Numbers]]:
        """The batches that cover those users: each with its places in the request, and its rows for them."""
        trained_rows = snapshot.model_set.data.rows_of(users)
        is_fresh = (self._directory.changed[users] > snapshot.sequence) | (
            (trained_rows == UNKNOWN) & (users != UNKNOWN)
        )
        if len(places := np.flatnonzero(~is_fresh)):
            yield snapshot.model_set.trained, places, trained_rows[places]
        places = np.flatnonzero(is_fresh)
        places = places[users[places].argsort()]
        fresh, starts, rows = np.unique(users[places], return_index=True, return_inverse=True)
        starts = np.append(starts, len(places))
        for first in range(0, len(fresh), _USERS_AT_ONCE):
            numbers = fresh[first : first + _USERS_AT_ONCE].tolist()
            if len(numbers) > _FEW_USERS and (batch := await self._contexts.many(snapshot, numbers)):
                span = slice(starts[first], starts[first + len(numbers)])
                yield batch, places[span], (rows[span] - first).astype(np.int32)
                continue
            for nth, number in enumerate(numbers, first):
                context, own = await self._contexts.one(snapshot, number), places[starts[nth] : starts[nth + 1]]
                yield context.batch, own, np.full(len(own), context.row, np.int32)
