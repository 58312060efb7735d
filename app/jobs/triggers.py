"""NEXTPICK_RETRAIN_EVERY as an APScheduler trigger. Times are UTC."""

import re
from datetime import UTC, datetime

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger

from app.errors import ConfigurationError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SHORTHAND = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def parse_trigger(text: str) -> BaseTrigger | None:
    """None for `off`."""
    text = text.strip().lower()
    if text == "off":
        return None
    try:
        if re.fullmatch(r"(\d{1,6} ?[smhd] ?)+", text):
            seconds = sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+) ?([smhd])", text))
            if not 0 < seconds <= 366 * _SECONDS["d"]:
                raise ValueError("an interval runs from 1s to 366d")
            # Counting from a fixed moment makes every replica tick together, and a restart delays nothing.
            return IntervalTrigger(seconds=seconds, start_date=datetime.fromtimestamp(0, UTC), timezone=UTC)
        return _cron(_SHORTHAND.get(text, text))
    except ValueError as error:
        raise ConfigurationError(
            f"NEXTPICK_RETRAIN_EVERY: expected an interval such as 15m, a cron line or off ({error})"
        ) from None


def _cron(line: str) -> BaseTrigger:
    """APScheduler numbers weekdays from Monday and wants day and weekday both to match; cron does neither."""
    if len(line.split()) != 5:
        raise ValueError("a cron line has five fields")
    minute, hour, day, month, weekday = line.split()
    clock = {
        "minute": _joined(_values(minute, 0, 59)),
        "hour": _joined(_values(hour, 0, 23)),
        "month": _joined(_values(month, 1, 12, _MONTHS)),
        "timezone": UTC,
    }
    days = {"day": _joined(_values(day, 1, 31))}
    weekdays = {"day_of_week": ",".join(_DAYS[number % 7] for number in _values(weekday, 0, 7, _DAYS))}
    if day.startswith("*") or weekday.startswith("*"):
        trigger = CronTrigger(**clock, **days, **weekdays)
    else:
        trigger = OrTrigger([CronTrigger(**clock, **days), CronTrigger(**clock, **weekdays)])
    if trigger.get_next_fire_time(None, datetime.now(UTC)) is None:
        raise ValueError("that date never comes")
    return trigger


def _values(field: str, lowest: int, highest: int, names: tuple[str, ...] = ()) -> list[int]:
    values: set[int] = set()
    for part in field.split(","):
        span, _, step = part.partition("/")
        ends = (
            [lowest, highest]
            if span == "*"
            else [lowest + names.index(end) if end in names else int(end) for end in span.split("-", 1)]
        )
        first, last = ends[0], highest if step and len(ends) == 1 else ends[-1]
        if names is _DAYS and last == 0 < first:
            last = 7  # as in fri-sun
        if not lowest <= first <= last <= highest or int(step or 1) < 1:
            raise ValueError(f"{part} is not within {lowest}-{highest}")
        values.update(range(first, last + 1, int(step or 1)))
    return sorted(values)


def _joined(values: list[int]) -> str:
    return ",".join(map(str, values))
