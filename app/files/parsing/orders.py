"""Order logs: which columns describe an order's lines, and what the lines are stored as."""

import re
from collections.abc import Container

import polars as pl

from app.data.event_types import names_purchase, resolve
from app.files.parsing.batch import Batch
from app.files.parsing.contents import Column
from app.files.parsing.names import outside_lines, plain
from app.files.parsing.report import ReadReport

PURCHASE, RETURN = "purchase", "return"

_OF_THE_ORDER = "user_id", "timestamp", "status"
_AMAZON = {"itemtax", "purchasedate"}  # columns of its order reports
_CALLED_OFF = r"(?i)^(\w+-)?(cancell?ed|failed|void(ed)?|refunded|declined)$"


def choose_columns(fields: dict[str, Column], given: Container[str], names: list[str]) -> bool:
    """Amend the fields of a file of events, and return whether it is an order log.

    `given` are the fields that `--columns` names, and `names` those of all the file's columns.
    """
    order, user, price = fields.get("order_id"), fields.get("user_id"), fields.get("unit_price")
    if order and user and "order_id" not in given and plain(order.name) == "order" and not user.follows(order):
        del fields["order_id"]  # users share its numbers, so it is a position
    quantity, amount = fields.pop("quantity", None), fields.pop("amount", None)
    if amount and quantity and not price and "value" not in given:
        fields.setdefault("value", amount)
    if price and "unit_price" not in given and plain(price.name) == "itemprice" and set(map(plain, names)) >= _AMAZON:
        fields.setdefault("value", fields.pop("unit_price"))  # in Amazon's reports it is for the whole quantity
    has_returns = quantity and any(cell[0] == "-" for cell in quantity.filled)
    is_order_log = "order_id" in fields or bool(quantity and (price or "value" in fields or has_returns))
    is_preferred = is_order_log or "quantity" in given  # to a weight, which may be in grams
    if quantity and "weight" not in given and (is_preferred or "weight" not in fields):
        fields["weight"] = quantity
    if "value" in fields and "value" not in given and _is_order_total(fields, names):
        del fields["value"]
    status = fields.get("status")
    may_be_type = status and status.holds_actions() and not status.mostly(re.compile(_CALLED_OFF).match)
    if not is_order_log or "type" in fields or (may_be_type and "status" not in given):
        fields.pop("status", None)
    return is_order_log


def _is_order_total(fields: dict[str, Column], names: list[str]) -> bool:
    """Whether the value stands outside the list of lines, or is the same on lines of different price or quantity."""
    value, order = fields["value"], fields.get("order_id")
    if any(outside_lines(name) != name for name in names):
        return outside_lines(value.name) == value.name
    if not order or "unit_price" not in fields:
        return False
    factors = (fields[name] for name in ("unit_price", "weight") if name in fields)
    return value.follows(order) and not all(factor.follows(order) for factor in factors)


class OrderFiller:
    """Gives an order's later lines its customer, time and status, which some shops write only on the first."""

    def __init__(self) -> None:
        self._last: list[pl.DataFrame] = []  # the line before this frame

    def fill(self, frame: pl.DataFrame) -> pl.DataFrame:
        names = [name for name in _OF_THE_ORDER if name in frame.columns]
        if "order_id" not in frame.columns or frame.is_empty():
            return frame
        lines = pl.concat([*self._last, frame.select("order_id", *names)], how="diagonal")
        order = pl.col("order_id")
        gaps = [pl.col(name) for name in names if frame[name].has_nulls()]
        lines = lines.with_columns(
            pl.when(order == order.shift()).then(each.forward_fill().over(order.rle_id())).otherwise(each)
            for each in gaps
        )
        self._last = [lines.tail(1)]
        return frame.with_columns(lines.tail(len(frame)).select(names))


def leave_out_unsold(batch: Batch, quantity: pl.Series, report: ReadReport) -> None:
    """Leave out the lines that sold nothing. A return stays, whatever its order's status."""
    called_off = batch.cells("status").str.contains(_CALLED_OFF) & (quantity.fill_null(1) > 0)
    report.tally("Lines left out as cancelled, failed or refunded", batch.leave_out(called_off))
    report.tally("Lines left out for a quantity of 0", batch.leave_out(quantity == 0))


def with_returns(types: pl.Series, weight: pl.Series, report: ReadReport) -> tuple[pl.Series, pl.Series]:
    """Return the types and weights, with each purchase of a negative quantity as a return."""
    negative = (weight < 0).fill_null(False)
    names = types.filter(negative).unique().to_list()
    returns = [name for name in names if resolve(name).is_return]
    bought = negative & types.is_in([name for name in names if names_purchase(name) and name not in returns])
    report.tally("Lines with a negative quantity, stored as returns", int(bought.sum()))
    return types.set(bought, RETURN), weight.abs().zip_with(bought | types.is_in(returns), weight)
