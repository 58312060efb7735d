"""From a history to someone whom the models can score."""

import math
from collections.abc import Sequence

from app.data.features import Features
from app.data.sparse import Interactions
from app.ranking.ensemble import Audience, Ensemble
from app.ranking.lists import Subject
from app.store.interactions import Entry, Histories, single_history


def audience_of(ensemble: Ensemble, histories: Histories, features: Features | None = None) -> Audience:
    """`features` stand in for the histories' attributes."""
    data, (ratings, events, attributes) = ensemble.data, histories
    features = features or data.user_features.encode(ratings.n_rows, attributes)
    return Audience(ensemble, data.for_users(_within(ratings, data.n_items), _within(events, data.n_items), features))


def folded(ensemble: Ensemble, history: Histories, features: Features | None = None) -> Subject:
    audience = audience_of(ensemble, history, features)
    if history.ratings.n_columns == ensemble.data.n_items:
        return Subject.of(audience, 0)
    return Subject.of(audience, 0, ensemble.data.with_users(history.ratings, history.events, {}))


def extended(subject: Subject, more: Sequence[tuple[int, float | None]]) -> Subject:
    """The subject after also meeting those items in that order: each with a rating, or with None for a like."""
    data, trained = subject.history, subject.audience.ensemble.data
    ratings, events = _entries(data.ratings, subject.row), _entries(data.events, subject.row)
    # Timed from the data and not by the clock, so that a request always gets the same list.
    start = 0.0 if math.isnan(data.newest) else data.newest
    for step, (item, rating) in enumerate(more, 1):
        if rating is None:
            events[item] = item, (events[item][1] if item in events else 0) + 1, 1, start + step
        else:
            ratings[item] = item, rating, 1, start + step
    history = single_history(sorted(ratings.values()), sorted(events.values()), {}, trained.n_items)
    features = subject.audience.data.user_features.only(subject.row)
    return folded(subject.audience.ensemble, history, features)


def _entries(matrix: Interactions, row: int) -> dict[int, Entry]:
    span = matrix.span(row)
    if span.start == span.stop:
        return {}
    columns = (each[span].tolist() for each in (matrix.columns, matrix.values, matrix.weights, matrix.times))
    return {entry[0]: entry for entry in zip(*columns, strict=True)}


def _within(matrix: Interactions, size: int) -> Interactions:
    """Without the items that are newer than the models."""
    if matrix.n_columns == size:
        return matrix
    matrix = matrix.select(matrix.columns < size)
    return Interactions(matrix.indptr, matrix.columns, matrix.values, size, matrix.weights, matrix.times)
