"""Model selection: choose the default for ratings, then the default for lists."""

import numpy as np

from app.data.sparse import Interactions
from app.training.fit import Fitter
from app.training.list_selection import select_list_model
from app.training.plan import TrainingInput, TrainingPlan
from app.training.rating_selection import select_rating_model
from app.training.selection_result import Figures, Findings, Selection

_RATINGS_DONE, _LISTS_DONE = 0.33, 0.55  # on the progress bar


def select(
    given: TrainingInput, plan: TrainingPlan, fitter: Fitter, earlier: Interactions | None = None
) -> tuple[Selection, Findings]:
    """Try the plan's models and choose the defaults. `earlier` is the live version's ratings."""
    data = given.data
    ratings = select_rating_model(data, plan, fitter, (0, _RATINGS_DONE), earlier)
    lists = select_list_model(given, plan, fitter, (_RATINGS_DONE, _LISTS_DONE), ratings.model)
    wanted = plan.kept | {ratings.model, lists.model, *(ratings.blend.weights if ratings.blend else ())}
    selection = Selection(
        figures=Figures(
            scale=data.scale,
            interactions=data.n_interactions,
            items=data.n_items,
            ordered=lists.ordered,
            squared_error=ratings.squared_error,
            baseline_squared_error=ratings.baseline_squared_error,
            variance=float(data.ratings.values.var(dtype=np.float64)) if len(data.ratings) else 0,
            known_squared_error=ratings.known_squared_error,
            arrivals=ratings.arrivals,
            ndcg_by_user=lists.ndcg_by_user,
        ),
        models={
            name: config.model_dump(mode="json", exclude_unset=True)
            for name, config in plan.configs.items()
            if name in wanted and name not in fitter.failures
        },
        rating_model=ratings.model,
        list_model=lists.model,
        rating_blend=ratings.blend,
        list_blend=lists.blend,
        ranker=lists.ranker,
        interval_shape=ratings.interval_shape,
        interval_factors=ratings.interval_factors,
        decided=given.read,
        written=given.written,
        named=given.named,
        added=plan.added,
        once=plan.once,
    )
    return selection, ratings.findings.merged(lists.findings).merged(Findings({}, dict(plan.left_out), []))
