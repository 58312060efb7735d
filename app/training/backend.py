"""Where a run's fits are done: on this machine, or also on the Ray cluster of NEXTPICK_RAY_ADDRESS."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from app.config import Settings
from app.errors import ConfigurationError
from app.models.context import FitContext


@contextmanager
def fit_context(settings: Settings) -> Iterator[FitContext]:
    if not settings.ray_address:
        yield FitContext(settings.training_threads())
        return
    if not find_spec("ray"):
        raise ConfigurationError("NEXTPICK_RAY_ADDRESS is set, but Ray is not installed: install the `cluster` extra")
    from app.training.ray_cluster import connect

    with connect(settings.ray_address) as cluster:
        yield FitContext(settings.training_threads(), cluster=cluster)
