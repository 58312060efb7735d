"""Reads NEXTPICK_RETRAIN_EVERY. Times are UTC."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from app.data.fields import DAY, now
from app.errors import ConfigurationError

Schedule = Callable[[int], int]
"""Gives the first tick after a moment, both in epoch milliseconds."""

_MILLISECONDS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": DAY}
_SHORTHAND = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_RANGE_TO_SUNDAY = re.compile(r"\b([1-6]|mon|tue|wed|thu|fri|sat)-(0|sun)\b(?=\S*$)")  # cronsim takes only 5-7


def parse_schedule(text: str) -> Schedule | None:
    """Return the schedule of an interval or a cron line, or None for `off`."""
    text = text.strip().lower()
    if text == "off":
        return None
    try:
        return _interval(text) if re.fullmatch(r"(\d{1,6} ?[smhd] ?)+", text) else _cron(_SHORTHAND.get(text, text))
    except (ValueError, CronSimError) as error:
        raise ConfigurationError(
            f"NEXTPICK_RETRAIN_EVERY: expected an interval such as 15m, a cron line or off ({error})"
        ) from None


def _interval(text: str) -> Schedule:
    step = sum(int(count) * _MILLISECONDS[unit] for count, unit in re.findall(r"(\d+) ?([smhd])", text))
    if not 0 < step <= 366 * DAY:
        raise ValueError("an interval runs from 1s to 366d")
    # Counting from the epoch makes every replica tick together, and a restart delays nothing.
    return lambda moment: (moment // step + 1) * step


def _cron(line: str) -> Schedule:
    if len(line.split()) != 5:
        raise ValueError("a cron line has five fields")
    line = _RANGE_TO_SUNDAY.sub(r"\1-7", line)

    def next_tick(moment: int) -> int:
        if tick := next(CronSim(line, datetime.fromtimestamp(moment // 1000, UTC)), None):
            return round(tick.timestamp() * 1000)
        raise ValueError("that date never comes")

    next_tick(now())
    return next_tick
