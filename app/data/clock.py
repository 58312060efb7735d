"""What counts as now. It comes from the data and not the wall clock, so that an old log works as well as a new one."""

import math

import numpy as np

from app.data.arrays import Times

LATEST_USERS = 12
"""`newest_time` depends only on this many users, those who were active last."""

_MAX_STRAYS = 2
_MIN_TOLERANCE = 3600.0


def newest_time(latest: Times) -> float:
    """Return the newest of the users' latest times, leaving out one or two that lie far ahead of all the others.

    Far is more than an hour, and more than it took the last dozen users to appear. NaN if nobody has a time.
    """
    times = latest[~np.isnan(latest)]
    if len(times) > LATEST_USERS:
        times = np.partition(times, -LATEST_USERS)[-LATEST_USERS:]
    times = np.sort(times)
    if len(times) <= 2 * _MAX_STRAYS:
        return float(times[-1]) if len(times) else math.nan
    trusted = times[-1 - _MAX_STRAYS]
    return float(times[times <= trusted + max(trusted - times[0], _MIN_TOLERANCE)][-1])
