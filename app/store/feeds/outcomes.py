"""What an experiment's users did before and since their first exposure."""

import numpy as np

from app.data.arrays import Array
from app.data.fields import DAY
from app.experiments.definition import Experiment
from app.experiments.observations import RECENT_DAYS, Observations, Totals
from app.store.engine.transaction import Read

# An event must have arrived after the exposure, and be dated no earlier. Its date may be cut to the whole second.
_SINCE = "received >= exposed AND timestamp > exposed - 1000"
_BEFORE = "coalesce(timestamp, received) < exposed AND NOT coalesce(" + _SINCE + ", false)"

_USERS = """SELECT coalesce(number, 0) AS owner, arm, exposed FROM exposures LEFT JOIN users USING (user_id)
    WHERE experiment = ? AND NOT coalesce(ignored, false)"""
# CROSS JOIN holds SQLite to looking up each user's events.
_EVENTS = """exposures CROSS JOIN users CROSS JOIN events
    WHERE experiment = ? AND users.user_id = exposures.user_id AND user_number = users.number AND NOT ignored"""
_HISTORIES = f"""SELECT owner, count(*) AS activity, sum(counts) AS events, sum(counts * amount) AS amount,
    sum(counts * recent) AS recent_events, sum(counts * recent * amount) AS recent_amount
    FROM (SELECT user_number AS owner, CASE WHEN type = ? THEN 1 ELSE 0 END AS counts, coalesce(value, 0) AS amount,
        CASE WHEN timestamp >= exposed - {RECENT_DAYS * DAY} THEN 1 ELSE 0 END AS recent
        FROM {_EVENTS} AND {_BEFORE}) AS earlier GROUP BY owner"""
_OUTCOMES = f"""SELECT user_number AS owner, timestamp / {DAY} AS day, count(*) AS events,
    coalesce(sum(value), 0) AS amount FROM {_EVENTS} AND type = ? AND {_SINCE} GROUP BY 1, 2"""


def observations(transaction: Read, experiment: Experiment) -> Observations:
    """Read every exposed user who is not ignored. Their events count whether or not they carry a list id."""
    name, event_type = experiment.name, experiment.definition.metric.type
    numbers, arms, exposed = _arrays(transaction, "owner arm exposed", _USERS, name)
    places = np.zeros(int(numbers.max(initial=0)) + 1, np.intp)
    places[numbers.astype(np.intp)] = np.arange(len(numbers))

    names = "owner activity events amount recent_events recent_amount"
    owners, *sums = _arrays(transaction, names, _HISTORIES, event_type, name)
    before = np.zeros((len(sums), len(numbers)))
    before[:, places[owners.astype(np.intp)]] = sums

    owners, days, *since = _arrays(transaction, "owner day events amount", _OUTCOMES, name, event_type)
    return Observations(
        arms=arms.astype(np.intp),
        exposure_days=exposed // DAY,
        recent=Totals(*before[3:]),
        earlier=Totals(*before[1:3]),
        earlier_activity=before[0],
        users=places[owners.astype(np.intp)],
        days=days,
        since=Totals(*since),
    )


def _arrays(transaction: Read, names: str, query: str, *parameters: object) -> list[Array]:
    """Return those columns of a query, which must hold no nulls. Fetching rows would keep the GIL from requests."""
    dialect = transaction.dialect
    packed = ", ".join(dialect.packed(name, whole=False) for name in names.split())
    [packs] = transaction.sql(f"SELECT {packed} FROM ({query}) AS found", *parameters).fetchall()
    return [dialect.unpacked([pack], whole=False) for pack in packs]
