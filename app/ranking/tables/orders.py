"""Which items go into the same order."""

from dataclasses import replace

import numpy as np

from app.data.arrays import Times, run_starts
from app.data.dataset import Dataset
from app.data.event_log import EventLog
from app.data.sparse import Sparse, offsets_of
from app.models.context import FitContext
from app.models.neighbors.similarity import Cosine, flipped, neighbor_table, thinned

_PARTNERS = 400  # kept for each item
_HALF_LIFE, _LASTING = 0.25, 0.2  # an order's age is the share of orders that came after it
_PRIOR_ORDERS = 10
_POPULARITY_DISCOUNT = 0.25
_SHRINKAGE = 1.0


def order_table(data: Dataset, context: FitContext) -> Sparse | None:
    """Return table[i, j] = n_ij / (n_i + 10) / (n_j + 10)^¼, for n orders. None if no order has two items.

    That is the chance that an order with i also has j, discounted for what is in every order. Recent orders count
    for more, large ones for less, and a pair that few orders share is shrunk.
    """
    orders, times = _orders(_order_lines(data.log))
    if not len(orders):
        return None
    ages = 1 - np.sort(times).searchsorted(times, side="right") / len(times)
    weights = (_LASTING + np.exp2(-ages / _HALF_LIFE)) / np.sqrt(orders.row_counts)
    by_item = flipped(replace(orders, values=(weights / weights.mean()).astype(np.float32).repeat(orders.row_counts)))
    counts = by_item.row_sums(by_item.values) + _PRIOR_ORDERS
    discounts = (counts**-_POPULARITY_DISCOUNT).astype(np.float32)
    # `Cosine` multiplies by both items' discounts, so that of i is divided out.
    shares = by_item.values / (counts * discounts).astype(np.float32).repeat(by_item.row_counts)
    comparison = Cosine(thinned(orders), _SHRINKAGE, discounts)
    return neighbor_table(replace(by_item, values=shares), comparison, _PARTNERS, context)[0]


def _order_lines(log: EventLog) -> EventLog:
    """Select the purchases, and the positive events with an order id. Failing those, any dated positive event."""
    positive, lines = log.type_values[log.codes] > 0, log.purchase_types[log.codes]
    if log.orders is not None:
        lines |= positive & (log.orders != 0)
    return log.select(lines if lines.any() else positive & ~np.isnan(log.times))


def _orders(lines: EventLog) -> tuple[Sparse, Times]:
    """Return a row of ones for each order with several items, and its time.

    An order is a user's lines with one order id, or those with none and one time.
    """
    users, items, times = lines.rows(), lines.columns, np.fmax(lines.times, -np.inf)
    keys = [users, times]
    if lines.orders is not None:
        order = np.lexsort((items, np.where(lines.orders == 0, times, 0), lines.orders, users))
        ids, items, times = lines.orders[order], items[order], times[order]
        keys = [users, ids, np.where(ids == 0, times, 0)]
    starts = run_starts(*keys)
    distinct = starts | run_starts(items)
    sizes = np.bincount(starts.cumsum()[distinct] - 1)
    several = sizes > 1
    items = items[distinct][several.repeat(sizes)]
    orders = Sparse(offsets_of(sizes[several]), items, np.ones(len(items), np.float32), lines.n_columns)
    return orders, times[starts][several]
