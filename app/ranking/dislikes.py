"""The rule that pushes a user's disliked items, and those like them, down their list.

List models never see a dislike, and the rule is not learnt: people go on rating what they dislike, so a model that
is fitted to what they did next would bring more of it.
"""

from collections.abc import Iterator

from app.data.sparse import Sparse, no_entries
from app.kernels.ranking.dislikes import dislike_penalties, penalised
from app.ranking.model_set import POPULAR, ModelSet
from app.ranking.score_source import ScoreSource
from app.ranking.user_context import UserContext


def demote_disliked(sources: Iterator[ScoreSource], user: UserContext, model: str, size: int) -> Iterator[ScoreSource]:
    """Yield the sources with those items' scores lowered. `size` covers the catalogue."""
    model_set = user.batch.model_set
    has_dislikes = len(user.values) and user.values.item(user.values.argmin()) < 0  # quicker than `min`
    if not has_dislikes or (table := _neighbor_table(model_set, model)) is None:
        return sources
    penalties = dislike_penalties(table.arrays, user.items, user.values, max(size, table.n_columns))
    return (source._replace(scores=penalised(source.scores, penalties)) for source in sources)


def _neighbor_table(model_set: ModelSet, model: str) -> Sparse | None:
    """Return the model's own table of alike items, or else another's. None if the rule does not apply to the model."""
    scorer = model_set.scorers[model]
    if (own := scorer.neighbor_table) is not None:
        return own
    if scorer.predicts or model == POPULAR != model_set.list_model:  # a predicted rating has the dislikes in it
        return None
    tables = (each.neighbor_table for each in model_set.scorers.values())
    return next((table for table in tables if table is not None), no_entries(0, 0))
