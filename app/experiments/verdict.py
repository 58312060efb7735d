"""Says in a sentence what an experiment shows."""

import math

from app.experiments.definition import Experiment, Metric
from app.experiments.statistics import MIN_ACTIVE_USERS, MIN_USERS, Analysis, ArmComparison, half_width

_CHANGE = 0.05  # the smallest that is thought worth waiting for
_MAX_DAYS = 365


def verdict(experiment: Experiment, analysis: Analysis, days: float, stopped: bool) -> str:
    """`days` is how long the experiment has run."""
    names, comparisons, winner = experiment.arm_names, analysis.comparisons, analysis.winner
    if not analysis.split_ok:
        sizes = ", ".join(f"{name} has {arm.users:,}" for name, arm in zip(names, analysis.arms, strict=True))
        return f"do not trust this experiment: its arms' users do not fit their shares ({sizes})"
    if winner is not None:
        shown = winner or max(comparisons, key=lambda arm: analysis.arms[arm].mean)
        finding = _finding(names[shown], experiment.definition.metric, comparisons[shown])
        return finding if winner else f"{names[0]} is best: {finding}"

    opening = "stopped too early" if stopped else "too early"
    undecided = {arm: each for arm, each in comparisons.items() if not each.sign}
    intervals = {arm: each.interval for arm, each in undecided.items() if each.interval}
    if len(intervals) < len(undecided) or min(arm.users for arm in analysis.arms) < MIN_USERS:
        event = experiment.definition.metric.type
        amount = " with a value" if experiment.definition.metric.measure == "value" else ""
        return f"{opening}: each arm needs {MIN_USERS} users, and {MIN_ACTIVE_USERS} who have a {event} event{amount}"
    wait = max(
        _days_needed(comparisons[arm].users, (high - low) / 2, days, analysis.alpha)
        for arm, (low, high) in intervals.items()
    )
    if not wait:
        ranges = "; ".join(f"{names[arm]} {low:+.1%} to {high:+.1%}" for arm, (low, high) in intervals.items())
        return f"no clear difference from {names[0]} ({ranges})"
    time = "more than a year" if wait > _MAX_DAYS else f"about {wait} more day{'s' * (wait > 1)}"
    return f"{opening}: {time} to see a change of {_CHANGE:.0%}"


def _finding(name: str, metric: Metric, comparison: ArmComparison) -> str:
    better = comparison.sign > 0
    size = bounds = ""
    if comparison.interval and comparison.lift is not None:
        near, far = sorted(map(abs, comparison.interval))
        size, bounds = f"{abs(comparison.lift):.1%} ", f" ({near:.1%} to {far:.1%})"
    if metric.measure == "value":
        return f"{name} earns {size}{'more' if better else 'less'} a user{bounds}"
    change = size + ("more" if better else "fewer")
    if metric.measure == "events":
        return f"{name} gets {change} {metric.type} events a user{bounds}"
    return f"{name} gets {change} of its users to a {metric.type} event{bounds}"


def _days_needed(users: int, margin: float, days: float, alpha: float) -> int:
    """Return the days until an interval's half-width is down to `_CHANGE`, if users go on arriving as they have."""
    deviation = margin / half_width(users, alpha) * math.sqrt(users)
    daily = users / max(days, 1 / 24)
    for wait in range(_MAX_DAYS + 1):
        then = users + wait * daily
        if deviation / math.sqrt(then) * half_width(then, alpha) <= _CHANGE:
            return wait
    return _MAX_DAYS + 1
