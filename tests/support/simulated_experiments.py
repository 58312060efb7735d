"""Simulated experiments whose true lift is known, read once a day."""

from typing import NamedTuple

import numpy as np

from app.experiments.observations import RECENT_DAYS, Observations, Totals
from app.experiments.statistics import analyse

BUYERS = 0.15  # of the control's users; the others never buy


class Outcome(NamedTuple):
    """Of one experiment, over all its looks."""

    winners: set[int]
    covered: bool  # every interval held its arm's true lift at every look


def simulate(seed, measure, arms, lift, days, daily_users):
    """Users arrive over the days and buy repeatedly, each at their own rate and size. Half have a history.

    The last arm has `lift` more buyers or, for the measure `value`, orders that are `lift` larger. A user's size is
    Pareto with index 1.5, so revenue has no finite variance.
    """
    random, count = np.random.default_rng(seed), days * daily_users
    arm, arrival = random.integers(arms, size=count), np.arange(count) // daily_users
    gain = np.where(arm == arms - 1, 1 + lift, 1)
    rate, size, inclination = random.gamma(1, 0.05, count), 1 + random.pareto(1.5, count), random.random(count)
    buys = inclination < BUYERS * (1 if measure == "value" else gain)

    def orders(expected):
        users = np.repeat(np.arange(count), random.poisson(expected))
        return users, size[users] * random.lognormal(3, 1, len(users))

    past, past_values = orders((inclination < BUYERS) * (random.random(count) < 0.5) * rate * RECENT_DAYS)
    history = Totals(np.bincount(past, minlength=count), np.bincount(past, past_values, count))
    (first, first_values), (later, later_values) = orders(buys * 0.5), orders(buys * rate * (days - arrival))
    users, values = np.concatenate([first, later]), np.concatenate([first_values, later_values])
    order_days = np.concatenate([arrival[first], random.integers(arrival[later], days)])
    since = Totals(np.ones(len(users)), values * (gain[users] if measure == "value" else 1))
    return Observations(arm, arrival, history, history, history.events, users, order_days, since)


def watch(seed, measure, arms, lift=0.0, days=60, daily_users=200):
    observed = simulate(seed, measure, arms, lift, days, daily_users)
    winners, covered = set(), True
    for day in range(days):
        analysis = analyse(observed.sample(measure, day), [1 / arms] * arms)
        winners.add(analysis.winner)
        for arm, each in analysis.comparisons.items():
            covered &= not each.interval or each.interval.low <= lift * (arm == arms - 1) <= each.interval.high
    return Outcome(winners - {None}, covered)
