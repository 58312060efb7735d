"""The diversity rule, which trades a little relevance for variety."""

import numpy as np

from app.data.arrays import Floats, Numbers
from app.data.dataset import UNKNOWN
from app.kernels.ranking.diversity import spread_out
from app.ranking.content import Content
from app.ranking.model_set import ModelSet
from app.ranking.ranked_items import RankedItems

POOL = 150
"""The plain list is reordered within stretches of this length, so the order is the same however it is paged."""

_LANDMARKS = 16
# By rank, not by score: scores differ in scale between models, and between the sources of one list.
_RELEVANCE = (1 - np.log1p(np.arange(POOL)) / np.log(POOL + 1)).astype(np.float32)


def depth(page: range) -> int:
    """Return how many items of the plain list that page of the diverse list is drawn from."""
    return -(-page.stop // POOL) * POOL


def diverse_page(
    ranked: RankedItems, page: range, diversity: float, model_set: ModelSet, content: Content
) -> RankedItems:
    """Reorder the plain list for variety, and return that page of it."""
    places: list[int] = []
    for first in range(page.start // POOL * POOL, len(ranked.items), POOL):
        items = ranked.items[first : first + POOL]
        wanted = min(len(items), page.stop - first)
        order = spread_out(items, _RELEVANCE, _tastes(model_set, items), content.categories.arrays, diversity, wanted)
        places += (order[max(0, page.start - first) :] + first).tolist()
    return ranked.at(places)


def _tastes(model_set: ModelSet, items: Numbers) -> Floats:
    """A model's vectors for the items or, failing that, each item's likeness to the first few."""
    items = np.where(items < model_set.data.n_items, items, np.int32(UNKNOWN))
    scorers = [model_set.scorers[model_set.list_model], *model_set.scorers.values()]
    for scorer in scorers:
        if (vectors := scorer.taste_vectors(items)) is not None:
            return np.ascontiguousarray(vectors, np.float32)
    vectors = np.zeros((len(items), _LANDMARKS), np.float32)
    for scorer in scorers:
        for place, landmark in enumerate(items[:_LANDMARKS].tolist()):
            if (likeness := scorer.similar(landmark)) is None:
                break
            vectors[:, place] = np.fmax(likeness[items], 0)
            vectors[place, place] = vectors[:, place].max()
        else:
            break
    return vectors
