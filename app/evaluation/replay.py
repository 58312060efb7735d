"""A replay of the store's own past: moments at which a list could have been shown, and what the user then chose."""

from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers
from app.data.dataset import Dataset
from app.data.feedback import rating_values
from app.data.votes import all_votes
from app.evaluation.splits import draws
from app.ranking.activity import VISIT_GAP, ItemActivity
from app.ranking.model_set import ModelSet, UserBatch
from app.ranking.user_context import UserContext

STRETCH = 0.1  # of all interactions
_MAX_STRETCH = 300_000
_MAX_HELD, _HELD_ONE_IN = 5, 5
_NEXT_FEW, _NEXT_DECAY = 5, 0.6
_CASES_AT_ONCE = 128


class Kind(IntEnum):
    VISIT = 0  # the first list of a visit, judged by all of the visit
    CLICK = 1  # a list within a visit, judged by the next few choices, the very next most
    LAST = 2  # a list for someone who has not come back, judged by their last choices, which training did not see


class Case(NamedTuple):
    kind: Kind
    user: int
    time: float  # only what came before is known; −∞ if the data has no order
    items: Numbers  # what the user went on to like, ascending
    gains: Floats  # from 0 to 1


class Replay(NamedTuple):
    data: Dataset
    train: Dataset
    start: float  # of the last stretch of time, which `train` lacks; ∞ if the data has no order
    cases: list[Case]  # in time order


class _Entries(NamedTuple):
    """Ratings and events, by user and then by time."""

    users: Array
    items: Array
    times: Array
    liked: Array

    def where(self, chosen: Array) -> "_Entries":
        return _Entries(*(each[chosen] for each in self))


def make_replay(data: Dataset, ordered: bool, max_cases: int, share: float = STRETCH) -> Replay:
    """Hold out the last stretch of time, and some other users' last few choices. Each kind has at most `max_cases`.

    Without an order there is no stretch, and a user's last few choices are drawn at random.
    """
    start = _stretch_start(data, share) if ordered else np.inf
    late = _entries(data, data.ratings.times >= start, data.log.times >= start)
    pairs, lots = data.pairs, draws(data.user_numbers, 1)
    earlier = pairs.row_counts - np.bincount(pairs.rows()[pairs.times >= start], minlength=data.n_users)
    others = (earlier >= 2) & (earlier == pairs.row_counts)
    others &= lots * np.count_nonzero(others) < max_cases
    of_ratings, of_log = _last_few(data, np.flatnonzero(others), ordered)
    train = data.with_interactions(
        data.ratings.select(~(of_ratings | (data.ratings.times >= start))),
        data.log.select(~(of_log | (data.log.times >= start))),
    )
    cases = [
        *_last_cases(_entries(data, of_ratings, of_log), train, late.times),
        *_stretch_cases(late, train, max_cases),
    ]
    return Replay(data, train, start, sorted(cases, key=lambda case: case.time))


def replay_of_visits(data: Dataset, max_cases: int, share: float) -> Replay:
    """Hold out the last stretch of time and nothing else. The data must have an order."""
    start = _stretch_start(data, share)
    of_ratings, of_log = data.ratings.times >= start, data.log.times >= start
    train = data.with_interactions(data.ratings.select(~of_ratings), data.log.select(~of_log))
    cases = _stretch_cases(_entries(data, of_ratings, of_log), train, max_cases)
    return Replay(data, train, start, sorted(cases, key=lambda case: case.time))


def play(replay: Replay, model_set: ModelSet, activity: ItemActivity, cases: list[Case]) -> Iterator[UserContext]:
    """Yield each case's user as they were then, with `activity` brought up to that moment. `cases` are in order."""
    data, (items, values, times, bought) = replay.data, all_votes(_stretch(replay))
    order = times.argsort()
    votes, counted = np.array([items[order], values[order], np.minimum(times[order], data.newest), bought[order]]), 0
    for first in range(0, len(cases), _CASES_AT_ONCE):
        some = cases[first : first + _CASES_AT_ONCE]
        histories = _histories(replay, some)
        batch = UserBatch(model_set, histories)
        for row, case in enumerate(some):
            if (until := int(votes[2].searchsorted(case.time))) > counted:
                activity.advance(votes[2, until - 1])
                activity.add(votes[:, counted:until])
                counted = until
            yield UserContext.of(model_set.trained, case.user) if case.kind is Kind.LAST else UserContext.of(batch, row)


def _stretch(replay: Replay) -> Dataset:
    data, start = replay.data, replay.start
    late = data.with_interactions(
        data.ratings.select(data.ratings.times >= start), data.log.select(data.log.times >= start)
    )
    return replace(late, visitors=data.visitors.select(data.visitors.times >= start))


def _histories(replay: Replay, cases: list[Case]) -> Dataset:
    """Return a row for each case with the user's interactions before it."""
    data, times = replay.data, np.array([case.time for case in cases])
    users = np.array([0 if case.kind is Kind.LAST else case.user for case in cases])
    ratings, log = data.ratings.take_rows(users), data.log.take_rows(users)
    features = data.user_features.take_rows(users)
    return replay.train.for_users(
        ratings.select(~(ratings.times >= times.repeat(ratings.row_counts))),
        log.select(~(log.times >= times.repeat(log.row_counts))),
        features,
    )


def _stretch_start(data: Dataset, share: float) -> float:
    """Return the time from which about that share of the interactions happened; ∞ if ties leave too little before."""
    times = np.concatenate([data.ratings.times, data.log.times])
    times = times[~np.isnan(times)]
    place = len(times) - max(min(int(share * len(times)), _MAX_STRETCH), 1)
    start = float(np.partition(times, place)[place])
    return (
        start if 2 * np.count_nonzero(times < start) >= len(times) else float(times[times > start].min(initial=np.inf))
    )


def _entries(data: Dataset, of_ratings: Mask, of_log: Mask) -> _Entries:
    ratings, log = (
        data.ratings.select(of_ratings),
        data.log.select(of_log & (data.log.type_values[data.log.codes] != 0)),
    )
    rated = _Entries(ratings.rows(), ratings.columns, ratings.times, rating_values(ratings.values, data.thresholds) > 0)
    logged = _Entries(log.rows(), log.columns, log.times, log.type_values[log.codes] > 0)
    entries = _Entries(*(np.concatenate(both) for both in zip(rated, logged, strict=True)))
    return entries.where(np.lexsort((entries.times, entries.users)))


def _last_few(data: Dataset, users: Array, ordered: bool) -> tuple[Mask, Mask]:
    """Mark those users' last few ratings and events: whole baskets where there is an order, or else random items."""
    pairs, parts = data.pairs.take_rows(users), (data.ratings, data.log)
    counts, rows = np.clip(pairs.row_counts // _HELD_ONE_IN, 1, _MAX_HELD), pairs.rows()
    keys = users[rows].astype(np.int64) * data.n_items + pairs.columns
    ranks = np.fmax(pairs.times, -np.inf) if ordered else draws(keys, 0)
    ranks = ranks[(order := np.lexsort((ranks, rows)))]
    since = ranks[pairs.indptr[1:] - counts]
    if not ordered:
        held = keys[order][ranks >= since[rows]]
        return np.isin(parts[0].pair_keys(), held), np.isin(parts[1].pair_keys(), held)
    starts = np.full(data.n_users, np.inf)
    starts[users] = np.where(since > ranks[pairs.indptr[:-1]], since, np.inf)  # something must be left to go on
    of_ratings, of_log = (part.times >= starts.repeat(part.row_counts) for part in parts)
    return of_ratings, of_log


def _last_cases(held: _Entries, train: Dataset, moments: Array) -> Iterator[Case]:
    """Yield a case for each user, at one of the `moments`, so that the counts do not tell these cases from visits.

    An item counts only as far as people still choose it: nobody wants last year's news.
    """
    pairs, currency = train.pairs, np.ones(train.n_items)
    if len(dated := pairs.times[~np.isnan(pairs.times)]):
        lately = pairs.times >= np.quantile(dated[:: 1 + len(dated) // 100_000], 0.8)
        currency = np.minimum(2 * (pairs.column_sums(lately) + 0.05) / (pairs.column_counts * lately.mean() + 0.5), 1)
    held = held.where(held.liked)
    users, firsts = np.unique(held.users, return_index=True)
    times = np.random.default_rng(0).choice(moments if len(moments) else [-np.inf], len(users))
    for user, time, items in zip(users.tolist(), times.tolist(), np.split(held.items, firsts[1:]), strict=False):
        items = np.unique(items)
        yield Case(Kind.LAST, user, time, items, currency[items].astype(np.float32))


def _stretch_cases(late: _Entries, train: Dataset, max_cases: int) -> Iterator[Case]:
    if not len(late.users):
        return
    before = np.where(np.diff(late.users, prepend=-1) > 0, train.pairs.latest[late.users], np.roll(late.times, 1))
    new_visit = ~(late.times - before <= VISIT_GAP)
    bounds = np.flatnonzero(new_visit | (np.diff(late.users, prepend=-1) > 0))
    ends = np.append(bounds[1:], len(new_visit)).repeat(np.diff(bounds, append=len(new_visit)))
    likes = np.append(0, late.liked.cumsum())
    worthwhile = likes[ends] > likes[:-1]
    random = np.random.default_rng(0)
    for kind, possible in (Kind.VISIT, new_visit), (Kind.CLICK, ~new_visit & (late.times > before)):
        for at in random.permutation(np.flatnonzero(possible & worthwhile))[:max_cases].tolist():
            items, times, liked = (each[at : ends[at]] for each in late[1:])
            steps = times.searchsorted(times) * (kind is Kind.CLICK)
            wanted = liked & (steps < _NEXT_FEW)
            items, firsts = np.unique(items[wanted], return_index=True)
            if len(items):
                yield Case(
                    kind,
                    int(late.users[at]),
                    times[0],
                    items,
                    np.float32(_NEXT_DECAY) ** steps[wanted][firsts].astype(np.float32),
                )
