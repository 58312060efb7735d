"""What goes into the same order as an item, or as a basket."""

from collections.abc import Iterator

import numpy as np

from app.data.arrays import Numbers
from app.data.sparse import Sparse
from app.kernels.neighbors.scoring import table_cells, weighted_rows
from app.ranking.activity import VISIT_GAP
from app.ranking.dislikes import demote_disliked
from app.ranking.scenarios.base import ListInputs
from app.ranking.scenarios.counted import best_sellers
from app.ranking.scenarios.modelled import similar
from app.ranking.score_source import ScoreSource
from app.ranking.sources import alike_items

_MAX_BASKET = 200  # the latest items
_LENDERS = 10


def bought_together(given: ListInputs) -> Iterator[ScoreSource]:
    """Yield the items that share orders with the basket's, and then the best sellers.

    An item that was in no order with another borrows from those like it. Where orders say nothing at all, as in a
    store of ratings, what the same people chose stands in.
    """
    table, basket = given.model_set.tables.ordered_with, _basket(given)
    if not len(basket):
        yield from best_sellers(given)
    elif table is None or (source := _partners(table, basket) or _borrowed(given, table, basket[-1:])) is None:
        yield from similar(given)
    else:
        user, sources = given.request.user, iter([source])
        yield from demote_disliked(sources, user, given.model, len(given.eligible)) if user else sources
        yield from best_sellers(given)


def _basket(given: ListInputs) -> Numbers:
    """Return the item asked about and the request's history, or else what the user chose in their latest visit."""
    request = given.request
    if named := [*request.history, *([request.item] if request.item else [])]:
        return np.array(list(dict.fromkeys(named))[-_MAX_BASKET:], np.int32)
    user = given.user
    liked = user.values > 0
    times = np.fmax(user.pairs.times[user.pairs.span(user.row)][liked], -np.inf)
    return user.items[liked].compress(times >= times.max(initial=-np.inf) - VISIT_GAP)[-_MAX_BASKET:]


def _partners(table: Sparse, basket: Numbers) -> ScoreSource | None:
    """Add up the table's rows for the basket. None if they are all empty."""
    rows = basket[basket < table.n_rows]
    if not table.row_counts.take(rows).any():
        return None
    scores = weighted_rows(table.arrays, rows, np.ones(len(rows), np.float32), table.n_columns)
    return ScoreSource("orders", scores, lambda items: (rows, table_cells(table.arrays, rows, items, len(scores)).T))


def _borrowed(given: ListInputs, table: Sparse, item: Numbers) -> ScoreSource | None:
    """Score the partners of the items most like one, given as an array. None if no item with partners is like it."""
    among = np.zeros(len(given.eligible), bool)
    among[: table.n_rows] = table.row_counts[: len(among)] > 0
    lenders, weights = alike_items(given.model_set, item.item(), among, _LENDERS, given.cold_start, given.activity)
    if not len(lenders):
        return None
    scores = weighted_rows(table.arrays, lenders, weights, table.n_columns)
    return ScoreSource("orders", scores, lambda items: (item, scores[items, None]))
