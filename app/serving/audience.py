"""Finds who should hear of an item: unchanged users from the snapshot, and changed ones from the database."""

import numpy as np

from app.data.arrays import Floats, Numbers, Offsets
from app.ranking.audience import AudienceScorer, top_users
from app.ranking.predictions import rounded
from app.serving.replies import AudienceMember
from app.snapshots.folder import Snapshot
from app.store import users
from app.store.engine.transaction import Read
from app.store.feeds.histories import histories

_LATEST_CHANGED, _READ_AT_ONCE = 10_000, 500  # users


def best_audience(
    transaction: Read, snapshot: Snapshot, changes: Offsets, scorer: AudienceScorer, n: int
) -> list[AudienceMember]:
    """Return the best `n` users, given when each last changed. Of the changed, the latest and the best are read."""
    trained = snapshot.model_set.data
    numbers, scores = trained.user_numbers, scorer.scores(snapshot.model_set.trained_pairs)
    stale = changes.take(numbers, mode="clip") > snapshot.sequence  # as the erased are
    changed = np.flatnonzero(changes > snapshot.sequence)
    latest = changed[changes[changed].argsort(kind="stable")[-_LATEST_CHANGED:]]
    to_read = np.union1d(latest, top_users(numbers[stale], scores[stale], 2 * n)[0])
    found = [top_users(numbers[~stale], scores[~stale], n)]
    for first in range(0, len(to_read), _READ_AT_ONCE):
        some = to_read[first : first + _READ_AT_ONCE]
        found.append((some, _present_scores(transaction, snapshot, scorer, some)))
    numbers, scores = (np.concatenate(each) for each in zip(*found, strict=True))
    numbers, scores = top_users(numbers, scores, n)
    ids = users.ids_of(transaction, numbers.tolist())
    best_first = zip(numbers.tolist(), rounded(scores), strict=True)
    return [{"user_id": ids[number], "score": score} for number, score in best_first if number in ids]


def _present_scores(transaction: Read, snapshot: Snapshot, scorer: AudienceScorer, numbers: Numbers) -> Floats:
    """Score those users by their stored histories. The ignored and the too busy get none."""
    trained = snapshot.model_set.data
    present, ignored = transaction.look_up(histories(transaction.dialect, numbers.tolist(), trained, snapshot.sequence))
    pairs = present.pairs
    scores = scorer.scores(pairs)
    scores[list(ignored)] = scores[pairs.row_counts > trained.max_user_items] = -np.inf
    return scores
