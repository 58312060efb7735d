import numpy as np
import pytest

from app.experiments.definition import Definition, Experiment
from app.experiments.observations import Sample, capped
from app.experiments.statistics import analyse
from app.experiments.verdict import verdict
from tests.support.simulated_experiments import simulate, watch


def sample_of(*arms):
    """Each arm is its number of users, and how many of them have each amount. The others have none."""
    amounts = [np.repeat([*some, 0.0], [*some.values(), users - sum(some.values())]) for users, some in arms]
    measured = np.concatenate(amounts)
    places = np.repeat(range(len(arms)), [users for users, _ in arms])
    return Sample(places, measured, capped(measured), np.zeros((len(places), 1)))


def experiment_of(measure, shares, name="test"):
    arms = {arm: {"share": share, "scenario": "for_you"} for arm, share in zip("ABCD", shares, strict=False)}
    return Experiment(name, Definition(scenario="home", arms=arms, metric={"type": "purchase", "measure": measure}), 0)


def verdict_on(*arms, measure="users", days=10):
    experiment = experiment_of(measure, [1] * len(arms))
    return verdict(experiment, analyse(sample_of(*arms), experiment.shares), days, stopped=False)


# The figures are those of SequentialTwoSidedTTest in gbstats 0.8.0, with alpha 0.05 / 3 for four arms.
@pytest.mark.parametrize(
    ("arms", "low", "high"),
    [
        ([(4000, {1: 200}), (4100, {1: 260})], -0.08505282616713206, 0.6216381920207905),
        ([(300, {10: 40, 55: 20, 200: 5}), (900, {10: 100, 55: 90, 200: 12})], -0.6947792016936496, 0.9214458683603164),
        ([(50_000, {1: 2000, 3: 500}), *[(50_000, {1: 1900, 3: 450})] * 3], -0.182586654682467, 0.03972951182532404),
    ],
)
def test_without_history_the_interval_is_that_of_gbstats(arms, low, high):
    analysis = analyse(sample_of(*arms), [1 / len(arms)] * len(arms))
    assert analysis.comparisons[1].interval == pytest.approx((low, high), rel=1e-9)


@pytest.mark.parametrize(("measure", "arms"), [("users", 2), ("value", 4)])
def test_reading_daily_seldom_finds_a_difference_where_there_is_none(measure, arms):
    """The benchmarks run this a thousand times, for 60 days."""
    outcomes = [watch(seed, measure, arms, days=25, daily_users=120) for seed in range(100)]
    assert sum(bool(each.winners) for each in outcomes) <= 5
    assert sum(each.covered for each in outcomes) >= 93


def test_a_planted_lift_is_covered_and_its_arm_wins():
    outcomes = [watch(seed, "users", 4, lift=0.5, days=10, daily_users=1500) for seed in range(20)]
    assert sum(each.winners == {3} and each.covered for each in outcomes) >= 18


def test_history_narrows_the_interval_and_corrects_a_lucky_split():
    sample = simulate(0, "value", 2, 0, days=30, daily_users=400).sample("value")
    big_spenders = sample.covariates[:, 0] > 0
    lucky = sample._replace(arms=np.where(big_spenders & (np.arange(len(sample.arms)) % 2 == 0), 1, sample.arms))
    plain, reduced = (
        analyse(each, [0.5, 0.5]).comparisons[1] for each in (lucky._replace(covariates=0 * lucky.covariates), lucky)
    )
    assert abs(reduced.lift) < plain.lift / 2 and np.ptp(reduced.interval) < 0.9 * np.ptp(plain.interval)


def test_one_wholesaler_decides_nothing():
    usual = {20: 400, 50: 100}
    analysis = analyse(sample_of((5000, usual), (5000, usual | {1e7: 1})), [0.5, 0.5])
    assert abs(analysis.comparisons[1].lift) < 0.01


def test_a_small_arm_with_no_buyer_yet_has_not_lost():
    assert analyse(sample_of((4000, {1: 200}), (40, {})), [0.99, 0.01]).winner is None


def test_verdicts_say_what_was_found():
    low, high = (20_000, {1: 2000}), (20_000, {1: 2500})
    assert verdict_on(low, high, measure="value") == "B earns 25.0% more a user (13.6% to 36.4%)"
    assert verdict_on(high, low, measure="events").startswith("A is best: B gets 20.0% fewer purchase events a user (")
    assert verdict_on(low, low, high).startswith("C gets 25.0% more of its users to a purchase event (")
    assert verdict_on(*[(200_000, {1: 20_000})] * 2).startswith("no clear difference from A (B -")
    assert verdict_on((50, {1: 2}), (50, {})).startswith("too early: each arm needs")
    assert verdict_on(low, (22_000, {1: 4000})).startswith("do not trust this experiment")
    assert analyse(sample_of(low, (22_000, {1: 4000})), [0.5, 0.5]).winner is None


def test_the_days_that_a_verdict_asks_for_are_enough():
    def after(days):
        return verdict_on(*[(1000 * days, {1: 100 * days})] * 2, days=days)

    wait = int(after(10).removeprefix("too early: about ").removesuffix(" more days to see a change of 5%"))
    assert after(10 + wait - 2).startswith("too early") and after(10 + wait).startswith("no clear difference")


def test_users_are_split_by_the_shares_and_afresh_for_each_experiment():
    one, other = (experiment_of("users", [1, 3], name) for name in ("one", "other"))
    cells = np.bincount([2 * one.arm_of(str(user)) + other.arm_of(str(user)) for user in range(16_000)])
    assert cells.tolist() == pytest.approx([1000, 3000, 3000, 9000], rel=0.08)
    released = [1, 0, 1, 1, 1, 0, 0, 1, 1, 0, 1, 0]  # an upgrade must move nobody
    assert [one.arm_of(str(user)) for user in range(12)] == released
