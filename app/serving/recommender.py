"""Answers requests for lists: finds the user, runs the list pipeline, and turns numbers into ids."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat
from typing import TypeVar

import numpy as np

from app.config import usable_cores
from app.data.arrays import Mask, Numbers
from app.data.dataset import UNKNOWN
from app.errors import InvalidInput, NotFound
from app.ranking.audience import AudienceScorer
from app.ranking.filters import broken_rule, unknown_candidates
from app.ranking.pipeline import ListPipeline
from app.ranking.predictions import ratings_for, rounded
from app.ranking.ranked_items import RankedItems
from app.ranking.reasons import list_reasons
from app.ranking.request import ListRequest
from app.ranking.rules.in_force import RulesInForce
from app.ranking.scenarios import BUILT_IN, RERANK
from app.serving import replies, why_not
from app.serving.attribute_columns import load_columns
from app.serving.audience import best_audience
from app.serving.cold import ColdStarts
from app.serving.fold_in import LONG_HISTORY, Visit
from app.serving.list_options import RequestOptions, ScenarioSettings, list_request
from app.serving.live_version import LiveVersion
from app.serving.notices import notices
from app.serving.scenarios import ScenarioChoice, Scenarios
from app.serving.tracker import Tracker
from app.serving.user_contexts import UserContexts
from app.snapshots.folder import Snapshot
from app.store.ratings import off_scale

Result = TypeVar("Result")
History = Sequence[tuple[str, float | None]]  # item ids, each with a rating or none

# Past either of these, the work takes long enough to be worth a thread, so that other requests need not wait.
_MAX_ITEMS_ON_LOOP, _MAX_DEPTH_ON_LOOP = 50_000, 200


class Recommender:
    def __init__(self, live: LiveVersion, users: UserContexts, tracker: Tracker) -> None:
        self.sources: Counter[str] = Counter()
        """List entries given, by source."""
        self._live, self._users, self._cold = live, users, ColdStarts(live)
        self._scenarios, self._tracker = Scenarios(live.store_cache), tracker
        self._directory, self._catalogue = live.store_cache.directory, live.store_cache.catalogue
        # No more than can work at once, since each keeps the memory of several rows of scores.
        threads = max(usable_cores(), 2)
        self._threads, self._thread_slots = ThreadPoolExecutor(threads, "lists"), asyncio.Semaphore(2 * threads)

    async def recommend(
        self, user_id: str | None, options: RequestOptions, history: History = (), item_id: str | None = None
    ) -> replies.Recommendations:
        """List a user's top items. `history` adds item ids, rated or not, to their own for this one request.

        With `item_id` the list is about that item, as in `similar`.
        """
        listed = await self._list(options, user_id, history, item_id)
        for entry in listed["items"]:
            self.sources[entry["source"]] += 1
        return {"user_id": user_id, **listed}

    async def similar(self, item_id: str, options: RequestOptions) -> replies.SimilarItems:
        return {"item_id": item_id, **await self._list(options, None, (), item_id)}

    async def audience(self, item_id: str, n: int) -> replies.Audience:
        """List the users who should hear of an item."""
        snapshot = await self._current()
        if not (item := self._catalogue.index.find(item_id)) or self._catalogue.deleted[item]:
            raise NotFound(f"there is no item {item_id!r}", "item_not_found")
        pipeline = await self._pipeline(snapshot, ListRequest())
        scorer, changes = await asyncio.to_thread(AudienceScorer.of, pipeline, item), self._directory.changed
        users = await asyncio.to_thread(self._live.database.read, best_audience, snapshot, changes, scorer, n)
        return {"item_id": item_id, "users": users, "model_version": snapshot.version}

    async def check(self, scenario: ScenarioSettings) -> list[str]:
        """Raise if the live version could not answer under a scenario, and else return its notices."""
        snapshot, request = await self._current(), list_request(scenario, {})
        model_set = snapshot.model_set
        (model_set.for_similar if BUILT_IN[request.scenario].about_item else model_set.for_lists)(request.model)
        await load_columns(self._live.store_cache, request.attributes())
        return notices(self._catalogue, request)

    async def why_not(self, user_id: str, item_id: str, options: RequestOptions) -> replies.Standing:
        """Say where the item stands in the user's list, or what keeps it out."""
        snapshot = await self._current()
        choice, request = self._resolve(snapshot, options, user_id, None)
        request = await self._with_subject(snapshot, request, user_id, (), None)
        item = self._catalogue.index.find(item_id)
        depth = self._catalogue.size if request.rules or request.diversity else 1  # a deep page is given a thread
        request = request._replace(explain=True, fields=(), page=range(depth))
        pipeline = await self._pipeline(snapshot, request)
        model, rule = pipeline.model_for(request), broken_rule(self._catalogue, request, item)
        ratings = _predicted_ratings(request, np.array([item], np.int32))
        answer: replies.Standing = {
            "user_id": user_id,
            "item_id": item_id,
            "eligible": rule is None,
            "rule": rule,
            "detail": why_not.FILTERS[rule] if rule else "",
            "rank": None,
            "score": None,
            "predicted_rating": ratings[0] if ratings else None,
            "source": None,
            "because": [],
            "scenario": choice.asked,
            "model": model,
            "model_version": snapshot.version,
        }
        if found := notices(self._catalogue, request):
            answer["notices"] = found
        replies.add_arm(choice, answer)
        if title := self._catalogue.titles.texts([item])[0]:
            answer["title"] = title
        if rule:
            return answer
        location = await self._run(pipeline, request, partial(pipeline.locate, request, item))
        answer["rule"], answer["detail"] = why_not.describe(location, item)
        answer["eligible"], answer["rank"] = location.rank is not None, location.rank
        if location.entry:
            [entry] = self._entries(request, location.entry)
            answer["score"], answer["source"], answer["because"] = entry["score"], entry["source"], entry["because"]
        return answer

    async def _current(self) -> Snapshot:
        """Return the version to answer from, once everyone's latest writes are counted."""
        snapshot = await self._live.current()
        await self._users.count_recent_changes()
        return snapshot

    def _resolve(
        self, snapshot: Snapshot, options: RequestOptions, user_id: str | None, item_id: str | None
    ) -> tuple[ScenarioChoice, ListRequest]:
        """Return the scenario that answers, and its settings combined with the request's."""
        if base := options.get("base"):
            if options.get("scenario"):
                raise InvalidInput("base: give either this or `scenario`")
            return ScenarioChoice(base, base, tracked=False), list_request(
                {"base": base}, options, user_id or item_id or ""
            )
        asked = options.get("scenario") or ("similar" if item_id else "for_you")
        choice = self._scenarios.choose(asked, user_id, self._tracker.is_running and options.get("track", True))
        return choice, self._scenarios.request(choice.answering, options, snapshot, user_id or item_id or "")

    async def _with_subject(
        self, snapshot: Snapshot, request: ListRequest, user_id: str | None, history: History, item_id: str | None
    ) -> ListRequest:
        """Fill in whom and what the list is for. A scenario that is not about an item takes the item for a like."""
        visit = self._numbered(history) if history else []
        liked: list[tuple[int, float | None]] = []
        if item_id:
            if not (item := self._catalogue.index.find(item_id)):
                raise NotFound(f"there is no item {item_id!r}", "item_not_found")
            request = request._replace(item=item, explain=False)
            if not BUILT_IN[request.scenario].about_item:
                liked = [(item, None)]
            elif not (user_id or history):
                return request
        user = await self._users.one(snapshot, self._directory.find(user_id) if user_id else UNKNOWN)
        if history or liked:
            user = await self._users.after(snapshot, Visit(user, visit + liked))
            disliked = set(user.items[user.values < 0].tolist())
            request = request._replace(history=[item for item, _ in visit if item not in disliked])
        return request._replace(user=user)

    async def _pipeline(self, snapshot: Snapshot, request: ListRequest) -> ListPipeline:
        cold_start = await self._cold.current(snapshot)
        if request.filters.where or request.rules or request.fields:
            await load_columns(self._live.store_cache, request.attributes())
        return ListPipeline(snapshot.model_set, self._catalogue, cold_start, self._users.activity(snapshot))

    async def _list(
        self, options: RequestOptions, user_id: str | None, history: History, item_id: str | None
    ) -> replies.ItemList:
        snapshot = await self._current()
        choice, request = self._resolve(snapshot, options, user_id, item_id)
        request = await self._with_subject(snapshot, request, user_id, history, item_id)
        pipeline = await self._pipeline(snapshot, request)
        found = notices(self._catalogue, request)
        entries = await (self._reranked if request.scenario == RERANK else self._page)(pipeline, request)
        listed: replies.ItemList = {
            "items": entries,
            "scenario": choice.asked,
            "list_id": self._tracker.count(choice, snapshot.version, user_id) if choice.tracked else None,
            "model": pipeline.model_for(request),
            "model_version": snapshot.version,
        }
        if found:
            listed["notices"] = found
        replies.add_arm(choice, listed)
        return listed

    async def _page(self, pipeline: ListPipeline, request: ListRequest) -> list[replies.Entry]:
        return await self._run(
            pipeline, request, lambda eligible, rules: self._entries(request, pipeline.run(request, eligible, rules))
        )

    async def _reranked(self, pipeline: ListPipeline, request: ListRequest) -> list[replies.Entry]:
        """Return the page of a list that ends with the candidates which the catalogue does not know."""
        if not (candidates := request.filters.candidates):
            return await self._page(pipeline, request)
        page, length = request.page, min(request.page.stop, len(candidates))
        entries = await self._page(pipeline, request._replace(page=range(length)))
        unknown = unknown_candidates(self._catalogue, request.filters) if len(entries) < length else []
        for item_id in unknown[: length - len(entries)]:
            entries.append({"item_id": item_id, "score": 0.0, "predicted_rating": None, "source": "request"})
            if request.explain:
                entries[-1]["because"] = []
            if request.fields:
                entries[-1]["attributes"] = {}
        return entries[page.start :]

    async def _run(
        self, pipeline: ListPipeline, request: ListRequest, work: Callable[[Mask, RulesInForce | None], Result]
    ) -> Result:
        """Read the catalogue on the event loop, and do the `work` there too unless it would take long."""
        small = self._catalogue.size <= _MAX_ITEMS_ON_LOOP and request.page.stop <= _MAX_DEPTH_ON_LOOP
        if small and (not request.user or len(request.user.items) <= LONG_HISTORY):
            return work(pipeline.filter(request), pipeline.rules(request))
        async with self._thread_slots:  # before the filter, whose mask is as long as the catalogue
            given = pipeline.filter(request), pipeline.rules(request)
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, *given)

    def _entries(self, request: ListRequest, ranked: RankedItems) -> list[replies.Entry]:
        items, catalogue = ranked.items.tolist(), self._catalogue
        ratings = _predicted_ratings(request, ranked.items) or repeat(None)
        columns = catalogue.ids.texts(ranked.items), rounded(ranked.scores), ratings, ranked.source_names()
        entries: list[replies.Entry] = [
            {"item_id": item_id, "score": score, "predicted_rating": rating, "source": source}
            for item_id, score, rating, source in zip(*columns, strict=False)
        ]
        replies.add_titles(catalogue, ranked.items, entries)
        if request.fields:
            replies.add_attributes(catalogue, request.fields, items, entries)
        if moved_by := ranked.moved_by:
            for item, entry in zip(items, entries, strict=True):
                if item in moved_by:
                    entry["rule"] = moved_by[item]
        if request.explain and request.user:
            reasons = replies.with_ids(catalogue, list_reasons(ranked, request.user, catalogue.deleted))
            for entry, because in zip(entries, reasons, strict=True):
                entry["because"] = because
        return entries

    def _numbered(self, history: History) -> list[tuple[int, float | None]]:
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
