"""Fitting the ranker's network to a replay: a softmax over each case's candidates, by Adam."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers
from app.evaluation.replay import Case, Kind, Replay, play
from app.ranking.activity import ItemActivity
from app.ranking.pipeline import ListPipeline
from app.ranking.ranker.candidates import candidates
from app.ranking.ranker.features import FEATURES
from app.ranking.ranker.network import SURGING, Network, is_returning
from app.ranking.request import Filters, ListRequest
from app.ranking.sources import first_stage

HIDDEN = 32
_PRIOR = {"first_stage": 1.0, "likes_1d": 0.1, "likes_5d": 0.1}  # what is left where a replay shows nothing
_BATCH, _EPOCHS, _MAX_STEPS = 32, 12, 2000
_RATE = 0.007
_PULL = 4.0  # towards the prior, in cases
_MIN_SPREAD = 0.02
_ANCHORS, _MIN_ANCHOR_CASES = np.array([0, 0.25, 0.5, 1]), 100
_KIND_WEIGHTS = {Kind.VISIT: 1.0, Kind.CLICK: 0.3, Kind.LAST: 0.2}
_DISCOUNTS = 1 / np.log2(np.arange(10) + 2)
_MET = FEATURES.index("met")
_UNBOUNDED = np.float32(1e4)


class Example(NamedTuple):
    """One case of a replay."""

    kind: Kind
    features: Floats  # a row for each candidate
    new_gains: Floats  # what each would add at the top of a list without the user's own items
    all_gains: Floats  # and of one with them


def collect_examples(replay: Replay, cases: list[Case], pipeline: ListPipeline, repeat_rates: Floats) -> list[Example]:
    """Describe the candidates that serving would have had at each case."""
    activity, examples = ItemActivity(pipeline.model_set.trained_counts), []
    filters = Filters(include_seen=len(repeat_rates) > 0)
    for case, user in zip(cases, play(replay, pipeline.model_set, activity, cases), strict=True):
        eligible = pipeline.filter(ListRequest(filters=filters, user=user))
        first = first_stage(user, eligible, pipeline.cold_start)
        items, features, _ = candidates(
            user, first.scores, eligible, activity, pipeline.catalogue.content, repeat_rates
        )
        places = case.items.searchsorted(items).clip(max=len(case.items) - 1)
        gains = np.where(case.items[places] == items, case.gains[places], np.float32(0))
        new_gains = gains * (features[:, _MET] == 0) / _ideal(case.gains[~_among(case.items, user.items)])
        weight = _KIND_WEIGHTS[case.kind]
        examples.append(
            Example(case.kind, features, weight * new_gains, np.float32(weight / _ideal(case.gains)) * gains)
        )
    return examples


def _among(items: Numbers, ascending: Numbers) -> Mask:
    """Mark the items that are in an ascending array, faster than `np.isin` does for a few."""
    return np.asarray(ascending.searchsorted(items, "right") > ascending.searchsorted(items))


def _ideal(gains: Floats) -> float:
    """Return the DCG of a perfect list, so that each case counts as it does in nDCG. It is at least 1."""
    best = np.sort(gains)[: -len(_DISCOUNTS) - 1 : -1]
    return max(float(best @ _DISCOUNTS[: len(best)]), 1)


def fit_network(examples: list[Example], max_vote: float = 1) -> Network:
    """Return the network that best foresees the gains. With few examples it stays close to the first stage's order.

    `max_vote` is the most that one user can add to an item's likes in a day, which must never count as a surge.
    """
    random, prior = np.random.default_rng(0), np.array([_PRIOR.get(name, 0) for name in FEATURES], np.float32)
    examples = [each for each in examples if each.all_gains.any()]
    width = max((len(each.features) for each in examples), default=1)
    inputs = np.zeros((len(examples), width, len(FEATURES)), np.float32)
    gains, present = np.zeros((len(examples), 2, width), np.float32), np.zeros((len(examples), 2, width), bool)
    for row, (_, features, new_gains, all_gains) in enumerate(examples):
        size, met = len(features), features[:, _MET] > 0
        inputs[row, :size], gains[row, 0, :size], gains[row, 1, :size] = features, new_gains, all_gains
        present[row, 0, :size], present[row, 1, :size] = ~met, True

    sample = np.concatenate([each.features for each in examples[:: 1 + len(examples) // 2000]] or [inputs.sum(axis=0)])
    low, high = sample.min(axis=0), sample.max(axis=0)
    centre, spread = sample.mean(axis=0), np.maximum(sample.std(axis=0), _MIN_SPREAD)
    np.clip(inputs, low, high, out=inputs)
    inputs -= centre
    inputs /= spread
    start = [
        prior * spread,
        random.normal(0, 0.5 * len(FEATURES) ** -0.5, (len(FEATURES), HIDDEN)).astype(np.float32),
        np.zeros(HIDDEN, np.float32),
        np.zeros(HIDDEN, np.float32),
    ]
    linear, hidden, bias, output = _descend(start, inputs, gains, present, random)
    low[0], high[0] = -_UNBOUNDED, _UNBOUNDED  # so that the first stage always breaks ties
    hidden = hidden / spread[:, None]
    surge_from = np.maximum(high[SURGING], np.float32(np.log(max_vote + 2)))
    return Network(FEATURES, low, high, linear / spread, hidden, bias - centre @ hidden, output, surge_from)


def choose_anchor(network: Network, unseen: list[Example]) -> float:
    """Return the most weight that the first stage can be given back, for returning users, at no loss.

    In a replay the first stage is up to a tenth of the log out of date, so the network trusts it less than it
    deserves in service. `unseen` are examples that the network did not learn from.
    """
    examples = [each for each in unseen if each.all_gains.any() and is_returning(each.features)]
    if len(examples) < _MIN_ANCHOR_CASES:
        return 0
    gains = np.zeros((len(Kind), 2, len(_ANCHORS)))  # by kind of case, then without and with the user's own items
    for kind, features, new_gains, all_gains in examples:
        scores = network.scores(features) + _ANCHORS[:, None] * features[:, 0]
        for row, (own, each) in enumerate([(features[:, _MET] * _UNBOUNDED, new_gains), (0, all_gains)]):
            top = each[np.argsort(own - scores)[:, : len(_DISCOUNTS)]]
            gains[kind, row] += top @ _DISCOUNTS[: top.shape[1]]
    changes = (gains - gains[:, :, :1]) / np.maximum(gains[:, :, :1], 1e-9)
    harmless = (changes[Kind.VISIT] >= 0).all(axis=0) & (changes.sum(axis=(0, 1)) >= 0)
    return float(_ANCHORS[harmless][-1])


def _descend(
    start: list[Floats], inputs: Floats, gains: Floats, present: Mask, random: np.random.Generator
) -> list[Floats]:
    """Run Adam (Kingma and Ba 2015) with a step size that falls to zero."""
    weights, steps = [each.copy() for each in start], min(_EPOCHS * len(inputs) // _BATCH, _MAX_STEPS)
    means, squares = [np.zeros_like(each) for each in start], [np.zeros_like(each) for each in start]
    gains = gains / gains.sum(axis=(1, 2)).mean() if steps else gains
    for step in range(1, steps + 1):
        batch = random.integers(len(inputs), size=_BATCH)
        rate = _RATE * (1 - (step - 1) / steps) * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for k, gradient in enumerate(_gradients(weights, inputs[batch], gains[batch], present[batch])):
            gradient += _PULL / len(inputs) * (weights[k] - (start[k] if k == 0 else 0))
            means[k] += 0.1 * (gradient - means[k])
            squares[k] += 0.001 * (gradient * gradient - squares[k])
            weights[k] -= rate * means[k] / (np.sqrt(squares[k]) + 1e-8)
    return weights


def _gradients(weights: list[Floats], inputs: Floats, gains: Floats, present: Mask) -> list[Array]:
    """Return the gradient of −Σ gain · log softmax(score), over both lists of each case."""
    (linear, hidden, bias, output), flat = weights, inputs.reshape(-1, inputs.shape[2])
    units = np.maximum(flat @ hidden + bias, 0)
    scores = np.where(present, (flat @ linear + units @ output).reshape(len(inputs), 1, -1), -_UNBOUNDED)
    shares = np.exp(np.maximum(scores - scores.max(axis=2, keepdims=True), -30)) * present
    shares *= gains.sum(axis=2, keepdims=True) / np.maximum(shares.sum(axis=2, keepdims=True), 1e-20)
    by_score = (shares - gains).sum(axis=1).ravel() / len(inputs)
    by_unit = (units > 0) * by_score[:, None]
    return [by_score @ flat, (flat.T @ by_unit) * output, by_unit.sum(axis=0) * output, by_score @ units]
