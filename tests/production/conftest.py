import os

import pytest

from app.store import jobs
from app.store.engine.database import Database
from tests.support.server import Running, Server


@pytest.fixture
def long():
    """Whether to run the long form of a proof."""
    return bool(os.environ.get("LONG_TESTS"))


@pytest.fixture
def replicas(settings, database_url, tmp_path):
    replicas = Replicas(tmp_path, settings, database_url)
    yield replicas
    for each in replicas.started:
        each.kill()
    replicas.database.close()


class Replicas:
    """Servers and workers that share a database and a snapshot location, and each have a data folder."""

    def __init__(self, folder, settings, database_url):
        self.started, self._folder = [], folder
        self.database, self.versions = Database(settings), folder / "shared/versions"
        url = database_url or f"sqlite:///{settings.data_dir}/nextpick.db"
        self._shared = {"database_url": url, "snapshot_url": folder / "shared", "threads": 1, "forked": True}

    def serve(self, *arguments, **settings):
        return self._start(Server, arguments, settings)

    def worker(self, **settings):
        return self._start(Running, ["worker"], settings)

    def job(self, job_id):
        return self.database.read(jobs.get, job_id)

    def sql(self, statement):
        return self.database.read(lambda transaction: transaction.sql(statement).fetchall())

    def _start(self, kind, arguments, settings):
        data_dir = settings.pop("data_dir", self._folder / f"replica{len(self.started)}")
        self.started.append(kind(data_dir, *arguments, **self._shared | settings))
        return self.started[-1]
