"""What an experiment's users did, and the outcome and covariates that the statistics take from it."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Array
from app.experiments.definition import Measure

RECENT_DAYS = 30
_CAP_QUANTILE = 0.99


class Totals(NamedTuple):
    """Counts of the metric's events, and their summed values."""

    events: Array
    value: Array


class Sample(NamedTuple):
    """A row for each user, at one look."""

    arms: Array
    measured: Array
    outcome: Array  # `measured`, capped
    covariates: Array  # columns of what the user did before their exposure


class Observations(NamedTuple):
    """Days are counted from 1970, in UTC."""

    # For each user:
    arms: Array
    exposure_days: Array
    recent: Totals  # of the `RECENT_DAYS` before their exposure
    earlier: Totals  # of all time before it
    earlier_activity: Array  # their events of any type before it
    # For each user and day with the metric's events since their exposure:
    users: Array  # the user's place in the arrays above
    days: Array
    since: Totals

    def sample(self, measure: Measure, last_day: float = np.inf) -> Sample:
        """Return the users who were exposed by the end of that day, with what they had done by then."""
        exposed, happened = self.exposure_days <= last_day, self.days <= last_day
        sums = (np.bincount(self.users[happened], each[happened], len(self.arms)) for each in self.since)
        measured, recent, earlier = (
            _measured(totals, measure)[exposed] for totals in (Totals(*sums), self.recent, self.earlier)
        )
        counts = (np.log1p(each[exposed]) for each in (self.earlier.events, self.earlier_activity))
        covariates = np.array([capped(recent), capped(earlier), *counts]).T
        return Sample(self.arms[exposed], measured, capped(measured), covariates)


def _measured(totals: Totals, measure: Measure) -> Array:
    amounts = {"users": totals.events > 0, "events": totals.events, "value": totals.value}
    return np.asarray(amounts[measure], np.float64)


def capped(amounts: Array) -> Array:
    """Cut the largest hundredth of the amounts that are not zero, and at least the largest one, down to the next."""
    sizes = np.abs(amounts[amounts != 0])
    if not len(sizes):
        return amounts
    place = int(_CAP_QUANTILE * (len(sizes) - 1))
    cap = np.partition(sizes, place)[place]
    return np.asarray(amounts.clip(-cap, cap))
