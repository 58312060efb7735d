"""What the fork server of `forked.py` loads once: the modules and the kernels. No thread pool may be used here."""

import errno
import gc
from importlib import import_module
from multiprocessing import reduction

from app.cli.background import TASKS
from app.models.context import FitContext
from app.models.registry import configure
from app.ranking.model_set import ModelSet
from app.ranking.warmup import warm_up_catalogue, warm_up_models
from tests.support.samples import planted

_LIBRARIES = ("alembic.command", "psycopg", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "uvicorn")
_OURS = ("app.api.application", "app.cli.main", "app.store.engine.migration", "app.jobs.scheduler")
_MORE = ("app.files.importing.stage", "app.files.export", "tests.support.load")
for _module in (*_LIBRARIES, *_OURS, *_MORE, *(task.partition(":")[0] for task in TASKS.values())):
    import_module(_module)

_data, _ = planted(30, 20)
_configs = configure({"popular": {}, "baseline": {}, "bias_svd": {}})
_scorers = {name: config.fit(_data, FitContext()) for name, config in _configs.items()}
warm_up_models(ModelSet(_data, _scorers, "bias_svd", "bias_svd"))
warm_up_catalogue()
gc.freeze()


def _receive_unless_killed(*arguments, receive=reduction.recvfds):
    """The fork server would end when a client is killed in mid-request, but it passes over this error."""
    try:
        return receive(*arguments)
    except EOFError:
        raise OSError(errno.ECONNABORTED, "the client is gone") from None


reduction.recvfds = _receive_unless_killed
