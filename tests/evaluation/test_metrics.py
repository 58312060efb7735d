"""Metrics against values worked out on paper."""

import math

import numpy as np
import pytest

from app.data.sparse import Interactions
from app.evaluation.list_metrics import eval_users, list_change, score_lists
from app.evaluation.metrics import Estimate, estimate
from app.evaluation.rating_metrics import score_ratings
from app.models.baselines.baseline import BiasScorer
from app.models.baselines.popular import PriorScorer
from app.models.confidence import Confidence
from app.ranking.model_set import ModelSet
from app.ranking.pipeline import ListPipeline
from tests.support.samples import dataset

# Four users and six items. Item 1 has four raters, item 2 two, and the others one each.
TRAIN = dataset(
    [(1, 1, 5), (2, 1, 4), (2, 2, 1), (3, 1, 5), (3, 2, 5), (3, 3, 4), (3, 4, 2), (4, 1, 4), (4, 5, 3), (4, 6, 5)]
)


def held(*rows):
    return Interactions.from_pairs((6, 7), *zip(*rows, strict=True))


def listing(*scores):
    return ListPipeline.of(ModelSet(TRAIN, {"popular": PriorScorer(np.float32([9, *scores]))}, None, "popular"))


def test_rating_errors_are_those_of_the_clipped_predictions():
    item_bias, user_bias = np.float32([3, 3, 3, 4, 2, 3, 3]), np.float32([0, 2, -0.5, 0, 0])
    scorer = BiasScorer(item_bias, user_bias, 0, Confidence("weight", 1))
    batch = ModelSet(TRAIN, {"baseline": scorer}, "baseline", "baseline").trained
    # Predicted: 6 clipped to 5, then 4, then 3.5.
    scores = score_ratings(batch, "baseline", held((1, 3, 4), (1, 4, 4), (2, 3, 5)))
    assert scores.errors.tolist() == [1, 0, -1.5]
    assert scores.metrics == pytest.approx({"rmse": math.sqrt(3.25 / 3), "mae": 2.5 / 3})


def test_list_metrics():
    # Without what they have seen, user 1 is shown 2, 3, 4 and user 2 is shown 3, 4, 5. A 0 is not liked.
    wanted = held((1, 2, 0), (1, 3, 1), (1, 6, 1), (2, 3, 1), (2, 5, 1), (2, 6, 1), (3, 5, 0))
    scores = score_lists(listing(6, 5, 4, 3, 2, 1), "popular", wanted, np.int32([1, 2]), n=3)
    second = 1 / math.log2(3)
    ndcg = [second / (1 + second), (1 + 0.5) / (1 + second + 0.5)]
    assert scores.ndcg == pytest.approx(ndcg)
    assert scores.metrics == pytest.approx(
        {
            "ndcg": sum(ndcg) / 2,
            "precision": (1 / 3 + 2 / 3) / 2,
            "recall": (1 / 2 + 2 / 3) / 2,
            "coverage": 4 / 6,
            "novelty": (1 + 5 * 2) / 6,
        }
    )


def test_a_short_list_counts_its_gaps_as_misses():
    scores = score_lists(listing(6, 5, 4, 3, 2, 1), "popular", held((3, 6, 1)), np.int32([3]), n=4)
    assert (scores.metrics["precision"], scores.metrics["recall"]) == (1 / 4, 1)


def test_lists_are_judged_by_known_users_who_liked_something():
    wanted = Interactions.from_pairs((5, 7), [0, 1, 2, 4], [2, 2, 3, 2], [1, 1, 0, 1])
    assert sorted(eval_users(TRAIN, wanted, 10)) == [1, 4]
    assert len(eval_users(TRAIN, wanted, 1)) == 1


def test_an_unavailable_item_is_no_hit():
    pipeline, wanted = listing(6, 5, 4, 3, 2, 1), held((1, 2, 1))
    assert score_lists(pipeline, "popular", wanted, np.int32([1])).metrics["recall"] == 1
    pipeline.catalogue.listed[2] = False
    assert score_lists(pipeline, "popular", wanted, np.int32([1])).metrics["recall"] == 0


def test_list_change_is_the_share_of_new_entries():
    before, after = listing(6, 5, 4, 3, 2, 1), listing(6, 5, 4, 2, 3, 1)
    # The four lists of two go from 23, 34, 56, 23 to 23, 35, 56, 23.
    assert list_change(before, after, 10, n=2) == 1 / 8
    assert list_change(before, before, 10) == 0


def test_the_error_of_a_mean_counts_users_and_not_their_ratings():
    values = np.array([1.0, 1, 3, 3])
    assert estimate(values) == pytest.approx((2, math.sqrt(4 / 3) / 2))
    assert estimate(values, np.array([7, 7, 9, 9])) == pytest.approx((2, 1))
    assert Estimate(2.1, 0.3).exceeds(Estimate(1, 0.4)) and not Estimate(1.9, 0.3).exceeds(Estimate(1, 0.4))
