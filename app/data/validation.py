"""Validation failures in words."""

from pydantic import ValidationError

_SHOWN = 3
_PLAINER = {"missing": "is required", "extra_forbidden": "is not a known name"}


def describe(error: ValidationError) -> str:
    """Name the row, the field and the cause. Inputs are never echoed: they may be huge, secret or not JSON."""
    faults = []
    for fault in error.errors(include_url=False, include_context=False, include_input=False)[:_SHOWN]:
        path = list(fault["loc"])
        place = []
        for depth, step in enumerate(path):
            if isinstance(step, int):
                place.append(f"{'entry' if depth else 'row'} {step + 1}")
            else:
                place.append(step[:64])
        cause = _PLAINER.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
        faults.append(f"{', '.join(place)}: {cause}" if place else cause)
    more = error.error_count() - _SHOWN
    return "; ".join(faults) + (f"; and {more} more" if more > 0 else "")
