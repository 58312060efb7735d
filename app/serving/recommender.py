"""Answers requests for lists: finds the user, runs the list pipeline, and turns numbers into ids."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import TypeVar

import numpy as np

from app.config import usable_cores
from app.data.arrays import Mask, Numbers
from app.data.dataset import UNKNOWN
from app.errors import InvalidInput, NotFound
from app.ranking.filters import broken_rule
from app.ranking.pipeline import ListPipeline
from app.ranking.predictions import ratings_for, rounded
from app.ranking.ranked_items import RankedItems
from app.ranking.reasons import list_reasons
from app.ranking.request import ListRequest
from app.ranking.scenarios import BUILT_IN
from app.serving import replies
from app.serving.attribute_columns import load_columns
from app.serving.cold import ColdStarts
from app.serving.fold_in import LONG_HISTORY, Visit
from app.serving.live_version import LiveVersion
from app.serving.scenarios import resolve
from app.serving.user_contexts import UserContexts
from app.snapshots.folder import Snapshot
from app.store.ratings import off_scale

Result = TypeVar("Result")

# Past either of these, the work takes long enough to be worth a thread, so that other requests need not wait.
_MAX_ITEMS_ON_LOOP, _MAX_DEPTH_ON_LOOP = 50_000, 200

_RULES = {
    "unknown_item": "No rating, event or description has named this item.",
    "deleted": "The item was deleted.",
    "unavailable": "The item is marked as unavailable.",
    "seen": "The user has rated the item, or has an event that hides it.",
    "excluded": "The request excludes the item.",
    "category": "The item is in none of the categories asked for.",
}


class Recommender:
    def __init__(self, live: LiveVersion, users: UserContexts) -> None:
        self.sources: Counter[str] = Counter()
        """List entries given, by source."""
        self._live, self._users, self._cold = live, users, ColdStarts(live)
        self._directory, self._catalogue = live.store_cache.directory, live.store_cache.catalogue
        # No more than can work at once, since each keeps the memory of several rows of scores.
        threads = max(usable_cores(), 2)
        self._threads, self._thread_slots = ThreadPoolExecutor(threads, "lists"), asyncio.Semaphore(2 * threads)

    async def recommend(
        self, user_id: str | None, request: ListRequest, history: Sequence[tuple[str, float | None]] = ()
    ) -> replies.Recommendations:
        """List a user's top items. `history` adds item ids, rated or not, to their own for this one request."""
        snapshot = await self._current()
        user = await self._users.one(snapshot, self._directory.find(user_id) if user_id else UNKNOWN)
        if history:
            visit = self._numbered(history)
            user = await self._users.after(snapshot, Visit(user, visit))
            disliked = set(user.items[user.values < 0].tolist())
            request = request._replace(history=[item for item, _ in visit if item not in disliked])
        model, entries = await self._list(snapshot, resolve(request)._replace(user=user))
        for entry in entries:
            self.sources[entry["source"]] += 1
        return {
            "user_id": user_id,
            "items": entries,
            "scenario": request.scenario,
            "model": model,
            "model_version": snapshot.version,
        }

    async def similar(self, item_id: str, request: ListRequest) -> replies.SimilarItems:
        snapshot = await self._current()
        if not (item := self._catalogue.index.find(item_id)):
            raise NotFound(f"there is no item {item_id!r}", "item_not_found")
        if not BUILT_IN[resolve(request).scenario].about_item:
            stranger = await self._users.one(snapshot, UNKNOWN)
            request = request._replace(user=await self._users.after(snapshot, Visit(stranger, [(item, None)])))
        model, entries = await self._list(snapshot, request._replace(item=item))
        return {
            "item_id": item_id,
            "items": entries,
            "scenario": request.scenario,
            "model": model,
            "model_version": snapshot.version,
        }

    async def why_not(self, user_id: str, item_id: str, request: ListRequest) -> replies.Standing:
        """Say where the item stands in the user's list, or what keeps it out."""
        snapshot = await self._current()
        user = await self._users.one(snapshot, self._directory.find(user_id))
        request, item = resolve(request)._replace(user=user, explain=True), self._catalogue.index.find(item_id)
        pipeline = await self._pipeline(snapshot, request)
        model, rule = pipeline.model_for(request), broken_rule(self._catalogue, request, item)
        ratings = _predicted_ratings(request, np.array([item], np.int32))
        answer: replies.Standing = {
            "user_id": user_id,
            "item_id": item_id,
            "eligible": rule is None,
            "rule": rule,
            "detail": _RULES[rule] if rule else "",
            "rank": None,
            "score": None,
            "predicted_rating": ratings[0] if ratings else None,
            "source": None,
            "because": [],
            "scenario": request.scenario,
            "model": model,
            "model_version": snapshot.version,
        }
        if title := self._catalogue.titles.texts([item])[0]:
            answer["title"] = title
        if not rule:
            ahead, ranked = await self._run(
                pipeline, request, lambda eligible: pipeline.locate(request, item, eligible)
            )
            [entry] = self._entries(request, ranked)
            answer["rank"], answer["detail"] = ahead + 1, f"The item is number {ahead + 1} in the user's list."
            answer["score"], answer["source"], answer["because"] = entry["score"], entry["source"], entry["because"]
        return answer

    async def _current(self) -> Snapshot:
        """Return the version to answer from, once everyone's latest writes are counted."""
        snapshot = await self._live.current()
        await self._users.count_recent_changes()
        return snapshot

    async def _pipeline(self, snapshot: Snapshot, request: ListRequest) -> ListPipeline:
        cold_start = await self._cold.current(snapshot)
        if request.filters.where:
            await load_columns(self._live.store_cache, request.filters.where)
        return ListPipeline(snapshot.model_set, self._catalogue, cold_start, self._users.activity(snapshot))

    async def _list(self, snapshot: Snapshot, request: ListRequest) -> tuple[str, list[replies.Entry]]:
        """Return the model that answered, and the entries."""
        pipeline = await self._pipeline(snapshot, request)
        entries = await self._run(
            pipeline, request, lambda eligible: self._entries(request, pipeline.run(request, eligible))
        )
        return pipeline.model_for(request), entries

    async def _run(self, pipeline: ListPipeline, request: ListRequest, work: Callable[[Mask], Result]) -> Result:
        """Filter on the event loop, and do the `work` there too unless it would take long."""
        small = self._catalogue.size <= _MAX_ITEMS_ON_LOOP and request.page.stop <= _MAX_DEPTH_ON_LOOP
        if small and (not request.user or len(request.user.items) <= LONG_HISTORY):
            return work(pipeline.filter(request))
        async with self._thread_slots:  # before the filter, whose mask is as long as the catalogue
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, pipeline.filter(request))

    def _entries(self, request: ListRequest, ranked: RankedItems) -> list[replies.Entry]:
        items, catalogue = ranked.items.tolist(), self._catalogue
        ratings = _predicted_ratings(request, ranked.items) or repeat(None)
        columns = catalogue.ids.texts(items), rounded(ranked.scores), ratings, ranked.source_names()
        entries: list[replies.Entry] = [
            {"item_id": item_id, "score": score, "predicted_rating": rating, "source": source}
            for item_id, score, rating, source in zip(*columns, strict=False)
        ]
        replies.add_titles(catalogue, items, entries)
        if request.explain and request.user:
            reasons = replies.with_ids(catalogue, list_reasons(ranked, request.user, catalogue.deleted))
            for entry, because in zip(entries, reasons, strict=True):
                entry["because"] = because
        return entries

    def _numbered(self, history: Sequence[tuple[str, float | None]]) -> list[tuple[int, float | None]]:
        """Replace ids with numbers. An item that the store has never heard of says nothing, and is left out."""
        scale, find = self._live.store_cache.scale, self._catalogue.index.find
        for place, (_, rating) in enumerate(history, 1):
            if rating is not None and not scale.low <= rating <= scale.high:
                raise InvalidInput(f"history, entry {place}, rating: {off_scale(rating, scale)}", "rating_off_scale")
        return [(item, rating) for item_id, rating in history if (item := find(item_id))]


def _predicted_ratings(request: ListRequest, items: Numbers) -> list[float] | None:
    """Predict by the model asked for if it can, or else by the default. None if there is no such model or no user."""
    if not (user := request.user) or not len(items):
        return None
    model_set, asked = user.batch.model_set, request.model
    model = asked if asked and model_set.scorers[asked].predicts else model_set.rating_model
    return rounded(ratings_for(user.batch, user.row, model, items)) if model else None
