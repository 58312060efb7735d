import os
from pathlib import Path

import hypothesis
import pytest
import scipy.linalg  # noqa: F401 (brings a BLAS of its own, which can be limited only once it is loaded)
from threadpoolctl import threadpool_limits

from app.config import Settings
from app.store.engine.migration import open_store
from tests.support.postgres import Cluster, find_binaries
from tests.support.server import Server

threadpool_limits(1)  # as in a retrain: idle BLAS threads spin, and stall the other test processes
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
hypothesis.settings.load_profile("seeded")

REAL_DATA = os.environ.get("NEXTPICK_TEST_DATA")
for _name in [name for name in os.environ if name.startswith("NEXTPICK_") and name != "NEXTPICK_TEST_DATA"]:
    del os.environ[_name]  # a developer's own store must be out of the tests' reach


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA:
        pytest.skip("set NEXTPICK_TEST_DATA to a folder of the public data sets")
    return Path(REAL_DATA)


@pytest.fixture(scope="session")
def postgres():
    if not find_binaries():
        pytest.skip("PostgreSQL is not installed")
    cluster = Cluster(fsync=False)
    yield cluster
    cluster.remove()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """An empty database of each kind; None is the default SQLite."""
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def settings(tmp_path, database_url):
    return Settings(data_dir=tmp_path / "data", database_url=database_url)


@pytest.fixture
def database(settings):
    database = open_store(settings)
    yield database
    database.close()


@pytest.fixture
def serve(tmp_path):
    """Starts servers, by default all on one data folder, and stops them after the test."""
    started = []

    def start(*arguments, data_dir=tmp_path / "data", **settings):
        started.append(Server(data_dir, *arguments, **settings))
        return started[-1]

    yield start
    for server in started:
        server.stop()
