"""Running every model once, so that no request waits for a kernel to compile or load."""

import numpy as np

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.data.votes import votes_of
from app.kernels.neighbors.scoring import table_cells, weighted_rows
from app.kernels.ranking.boosts import apply_boost, lifts
from app.kernels.ranking.cold_start import add_likes
from app.kernels.ranking.dislikes import dislike_penalties, penalised
from app.kernels.ranking.diversity import spread_out
from app.kernels.ranking.scenarios import above_zero, due_scores, rises
from app.kernels.ranking.terms import favour_popular
from app.kernels.support.compiler import Uncached as Uncached
from app.kernels.support.compiler import only_cached_kernels as only_cached_kernels
from app.models.baselines.popular import Popular
from app.models.blends.list_blend import ListRecipe
from app.models.context import FitContext
from app.ranking.activity import ItemActivity, TrainedCounts, changed_votes
from app.ranking.content import Content
from app.ranking.model_set import LIST_BLEND, POPULAR, ModelSet, UserBatch
from app.ranking.pipeline import ListPipeline
from app.ranking.placement import Placement
from app.ranking.predictions import predict
from app.ranking.reasons import top_reasons
from app.ranking.request import Filters, ListRequest
from app.ranking.scenarios import BUILT_IN
from app.ranking.user_context import UserContext


def warm_up_models(model_set: ModelSet) -> None:
    data = model_set.data
    batch = UserBatch(model_set, data.only(int(np.argmax(data.ratings.row_counts + data.events.row_counts > 0))))
    data.active_items  # noqa: B018 (counted now, not in the first request)
    first, pipeline = np.zeros(1, np.int32), ListPipeline.of(model_set)
    if placement := model_set.placement:
        _warm_up_placement(placement)
    pipeline.run(ListRequest(filters=Filters(include_seen=True), user=UserContext.of(batch, 0)))
    for scenario in BUILT_IN:
        pipeline.run(ListRequest(user=UserContext.of(batch, 0), scenario=scenario))
    if (table := model_set.tables.ordered_with) is not None:
        weighted_rows(table.arrays, first, np.ones(1, np.float32), table.n_columns)
        table_cells(table.arrays, first, first, table.n_columns)
    for name, scorer in model_set.scorers.items():
        pipeline.run(ListRequest(range(1), name, user=UserContext.of(batch, 0)))
        if (likeness := scorer.similar(0)) is not None:
            pipeline.cold_start.placement.similar(likeness, 0, pipeline.catalogue.content)
        batch.scorer(name).explain(batch.data, 0, first)
        if scorer.predicts:
            predict(batch, name, first, first, np.full(1, np.nan))
            batch.scorer(name).explain_rating(batch.data, 0, first)


def _warm_up_placement(placement: Placement) -> None:
    """Score with the rows that the version holds, and with a row that is read afresh."""
    content, size = Content(), len(placement.users)
    content.reserve(size + 1)
    content.put(np.array([size]), [""], [""], ["a"], [""])
    for each in (placement, placement.updated(content)):
        each.scores(np.ones(size, np.float32))
        each.similar(np.ones(size, np.float32), 0, content)


def warm_up_lists() -> None:
    """The same for fitting and serving the default list, on made-up likes."""
    users, items = np.nonzero(np.tri(6, k=-1))
    data = Dataset.of(Interactions.from_pairs((6, 6), users, items + 1, np.ones(len(users)), times=items))
    scorers = {LIST_BLEND: ListRecipe().fit(data, FitContext()), POPULAR: Popular().fit(data, FitContext())}
    warm_up_models(ModelSet(data, scorers, None, LIST_BLEND))


def warm_up_catalogue() -> None:
    """The same for the kernels that compare, filter, vary and explain, on three made-up items."""
    data = Dataset.of(Interactions.from_pairs((2, 3), [1], [1], [5]))
    content, items, ones = Content(), np.arange(3, dtype=np.int32), np.ones(3, np.float32)
    content.reserve(3)
    content.put(items, *([each] * 3 for each in ('["a"]', "", "a", "a", "[1]")))
    content.in_categories(["a"], 3)
    favour_popular(content.likeness(items, ones, np.ones(3, bool)), ones, 0.0)
    add_likes(data.ratings.arrays, 0.0, items[:1], ones, ones)
    spread_out(items, ones, np.eye(3, dtype=np.float32), content.categories.arrays, 0.5, 1)
    penalised(ones, dislike_penalties(data.ratings.arrays, items[:0], ones[:0], 3))
    ItemActivity(TrainedCounts.of(data)).add(changed_votes(votes_of(data), votes_of(data), 1)[0])
    rises(np.ones(3), np.ones(3), np.ones(3), np.ones(2))
    above_zero(np.ones(3))
    apply_boost(np.ones(3), np.ones(3, bool), 1.0)
    lifts(np.ones(3), np.ones(3, bool))
    due_scores(items, items, np.ones(3), 1.0, ones, ones)
    top_reasons(items, np.eye(3, dtype=np.float32), np.zeros(3, bool))
