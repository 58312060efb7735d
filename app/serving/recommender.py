"""Answers to requests for lists."""

from collections.abc import Sequence

import numpy as np

from app.data.dataset import UNKNOWN
from app.ranking.lists import rank
from app.ranking.predictions import predict
from app.serving import replies
from app.serving.histories import Subjects
from app.serving.live import Live
from app.serving.predictor import rounded


class Recommender:
    def __init__(self, live: Live, subjects: Subjects) -> None:
        self._live, self._subjects = live, subjects

    async def recommend(
        self, user_id: str, n: int, offset: int, model: str | None, include_seen: bool
    ) -> replies.Recommendations:
        snapshot = await self._live.current()
        ensemble, catalogue = snapshot.ensemble, self._live.catalogue
        asked, model = model, ensemble.for_lists(model)
        subject = await self._subjects.one(snapshot, self._live.directory.numbers.get(user_id, UNKNOWN))
        eligible = catalogue.listed.copy()
        if not include_seen:
            eligible[subject.seen[subject.seen < len(eligible)]] = False
        ranked = rank(subject.audience, model, subject.row, eligible, offset + n)
        items, scores, sources = ranked.items[offset:], ranked.scores[offset:], ranked.sources[offset:]

        ratings: Sequence[float | None] = [None] * len(items)
        if rating_model := model if asked and ensemble.scorers[model].predicts else ensemble.rating_model:
            rows, at = np.full(len(items), subject.row, np.int32), np.full(len(items), np.nan)
            ratings = rounded(predict(subject.audience, rating_model, rows, items, at).ratings)
        entries: list[replies.Entry] = []
        for item, score, rating, source in zip(items.tolist(), rounded(scores), ratings, sources, strict=True):
            entry: replies.Entry = {
                "item_id": catalogue.ids[item],
                "score": score,
                "predicted_rating": rating,
                "source": source,
            }
            if (title := catalogue.titles[item]) is not None:
                entry["title"] = title
            entries.append(entry)
        return {"user_id": user_id, "items": entries, "model": model, "model_version": snapshot.version}
