"""Answers to requests for lists."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat
from typing import NamedTuple, TypeVar

import numpy as np

from app.config import usable_cores
from app.data.arrays import Mask, Numbers
from app.data.dataset import UNKNOWN
from app.errors import InvalidInput, NotFound
from app.ranking.diversity import varied
from app.ranking.fallbacks import ColdStart, RankedItems, fill, locate
from app.ranking.filters import Filters, Rule, broken_rule, eligible_items
from app.ranking.lists import UserContext, ratings_for, tiers_for
from app.ranking.predictions import rounded
from app.ranking.similar import likeness_models, tiers_like
from app.serving import replies
from app.serving.attribute_columns import load_columns
from app.serving.cold import ColdStarts
from app.serving.folding import LONG_HISTORY, Visit
from app.serving.histories import UserContexts
from app.serving.live_version import LiveVersion
from app.snapshots.folder import Snapshot
from app.store.ratings import off_scale

Result = TypeVar("Result")
Sieved = TypeVar("Sieved")

# Past either of these, the work takes long enough to be worth a thread, so that other requests need not wait.
_MAX_ITEMS, _MAX_LISTED = 50_000, 200

_RULES = {
    "unknown_item": "No rating, event or description has named this item.",
    "deleted": "The item was deleted.",
    "unavailable": "The item is marked as unavailable.",
    "seen": "The user has rated the item or has an event on it.",
    "excluded": "The request excludes the item.",
    "category": "The item is in none of the categories asked for.",
}


class ListRequest(NamedTuple):
    """What list is wanted."""

    page: range = range(10)
    model: str | None = None
    filters: Filters = Filters()
    diversity: float = 0.0
    explain: bool = False


class Recommender:
    def __init__(self, live: LiveVersion, subjects: UserContexts) -> None:
        self.sources: Counter[str] = Counter()
        """List entries given, by source."""
        self._live, self._subjects, self._cold = live, subjects, ColdStarts(live)
        self._directory, self._catalogue = live.store_cache.directory, live.store_cache.catalogue
        self._likeness: tuple[str | None, list[str]] = "", []
        # No more than can work at once, since each keeps the memory of several rows of scores.
        threads = max(usable_cores(), 2)
        self._threads, self._turns = ThreadPoolExecutor(threads, "lists"), asyncio.Semaphore(2 * threads)

    async def recommend(
        self, user_id: str | None, wish: ListRequest, history: Sequence[tuple[str, float | None]] = ()
    ) -> replies.Recommendations:
        """`history` adds item ids, with or without ratings, to the user's own for this one request."""
        snapshot = await self._live.current()
        model = snapshot.model_set.for_lists(wish.model)
        subject = await self._subjects.one(snapshot, self._directory.find(user_id) if user_id else UNKNOWN)
        if history:
            subject = await self._subjects.after(snapshot, Visit(subject, self._numbered(history)))
        cold = await self._cold.current(snapshot)
        sieve = partial(eligible_items, self._catalogue, wish.filters, subject)
        entries = await self._run(sieve, partial(self._list, subject, model, wish, cold), wish, subject)
        for entry in entries:
            self.sources[entry["source"]] += 1
        return {"user_id": user_id, "items": entries, "model": model, "model_version": snapshot.version}

    async def similar(self, item_id: str, wish: ListRequest) -> replies.SimilarItems:
        snapshot = await self._live.current()
        if not (item := self._catalogue.index.find(item_id)):
            raise NotFound(f"there is no item {item_id!r}", "item_not_found")
        model_set, able = snapshot.model_set, self._likeness_models(snapshot)
        model = model_set.choose(wish.model or able[0], able, "find similar items")
        cold = await self._cold.current(snapshot)

        def work(eligible: Mask) -> list[replies.Entry]:
            eligible[item] = False
            picks = fill(tiers_like(model_set, model, item, eligible, cold), eligible, wish.page.stop)
            return self._entries(picks.after(wish.page.start), None)

        entries = await self._run(partial(eligible_items, self._catalogue, wish.filters), work, wish)
        return {"item_id": item_id, "items": entries, "model": model, "model_version": snapshot.version}

    async def standing(self, user_id: str, item_id: str, wish: ListRequest) -> replies.Standing:
        """Where the item stands in the user's list, or what keeps it out."""
        snapshot = await self._live.current()
        model, catalogue = snapshot.model_set.for_lists(wish.model), self._catalogue
        subject = await self._subjects.one(snapshot, self._directory.find(user_id))
        cold = await self._cold.current(snapshot)
        item = catalogue.index.find(item_id)

        def sieve() -> tuple[Rule | None, Mask]:
            return broken_rule(catalogue, wish.filters, subject, item), eligible_items(catalogue, wish.filters, subject)

        def work(sieved: tuple[Rule | None, Mask]) -> replies.Standing:
            rule, eligible = sieved
            ratings = _predicted(subject, wish.model, np.array([item], np.int32))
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
                "model": model,
                "model_version": snapshot.version,
            }
            if title := catalogue.titles.texts([item])[0]:
                answer["title"] = title
            if not rule:
                ahead, picks = locate(tiers_for(subject, model, eligible, cold), eligible, item)
                answer["rank"], answer["detail"] = ahead + 1, f"The item is number {ahead + 1} in the user's list."
                answer["score"], answer["source"] = rounded(picks.scores)[0], picks.sources()[0]
                answer["because"] = replies.worded(catalogue, picks.reasons(catalogue.deleted))[0]
            return answer

        return await self._run(sieve, work, wish, subject)

    async def _run(
        self,
        sieve: Callable[[], Sieved],
        work: Callable[[Sieved], Result],
        wish: ListRequest,
        subject: UserContext | None = None,
    ) -> Result:
        """`sieve` runs on the event loop, and only once the work is about to: its mask is as long as the catalogue."""
        seen = len(subject.seen) if subject else 0
        if wish.filters.where:
            await load_columns(self._live.store_cache, wish.filters.where)
        if self._catalogue.size <= _MAX_ITEMS and wish.page.stop <= _MAX_LISTED and seen <= LONG_HISTORY:
            return work(sieve())
        async with self._turns:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, sieve())

    def _list(
        self, subject: UserContext, model: str, wish: ListRequest, cold: ColdStart, eligible: Mask
    ) -> list[replies.Entry]:
        tiers = tiers_for(subject, model, eligible, cold)
        if wish.diversity:
            picks = varied(subject.audience.model_set, cold.content, tiers, eligible, wish.page, wish.diversity)
        else:
            picks = fill(tiers, eligible, wish.page.stop).after(wish.page.start)
        entries = self._entries(picks, _predicted(subject, wish.model, picks.items))
        if wish.explain:
            reasons = replies.worded(self._catalogue, picks.reasons(self._catalogue.deleted))
            for entry, because in zip(entries, reasons, strict=True):
                entry["because"] = because
        return entries

    def _entries(self, picks: RankedItems, ratings: list[float] | None) -> list[replies.Entry]:
        items, catalogue = picks.items.tolist(), self._catalogue
        columns = catalogue.ids.texts(items), rounded(picks.scores), ratings or repeat(None), picks.sources()
        entries: list[replies.Entry] = [
            {"item_id": item_id, "score": score, "predicted_rating": rating, "source": source}
            for item_id, score, rating, source in zip(*columns, strict=False)
        ]
        replies.add_titles(catalogue, items, entries)
        return entries

    def _numbered(self, history: Sequence[tuple[str, float | None]]) -> list[tuple[int, float | None]]:
        """An item that the store has never heard of says nothing, and is left out."""
        scale, find = self._live.store_cache.scale, self._catalogue.index.find
        for place, (_, rating) in enumerate(history, 1):
            if rating is not None and not scale.low <= rating <= scale.high:
                raise InvalidInput(f"history, entry {place}, rating: {off_scale(rating, scale)}", "rating_off_scale")
        return [(item, rating) for item_id, rating in history if (item := find(item_id))]

    def _likeness_models(self, snapshot: Snapshot) -> list[str]:
        if self._likeness[0] != snapshot.version:
            self._likeness = snapshot.version, likeness_models(snapshot.model_set)
        return self._likeness[1]


def _predicted(subject: UserContext, asked: str | None, items: Numbers) -> list[float] | None:
    """By the model asked for if it predicts ratings, or else by the default; None if there is neither."""
    model_set = subject.audience.model_set
    model = asked if asked and model_set.scorers[asked].predicts else model_set.rating_model
    if not model or not len(items):
        return None
    return rounded(ratings_for(subject, model, items))
